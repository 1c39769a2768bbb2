"""A column as its distinct values and a code for each row, so that each value is read once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Categorical(Sequence[Value]):
    """`values` are in the order in which they first appear, and each does appear."""

    values: list[Value]
    codes: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[Value]:
        return map(self.values.__getitem__, self.codes.tolist())

    def __contains__(self, value: object) -> bool:
        return value in self.values

    def __getitem__(self, at: Any) -> Any:
        return list(self)[at] if isinstance(at, slice) else self.values[self.codes[at]]


def mapped(convert: Callable[[Any], Value], column: Sequence[Any]) -> Sequence[Value]:
    if isinstance(column, Categorical):
        return Categorical(list(map(convert, column.values)), column.codes)
    return list(map(convert, column))


def as_array(column: Sequence[Any], kind: type) -> NDArray[Any]:
    if isinstance(column, Categorical):
        return as_array(column.values, kind).take(column.codes)
    return np.fromiter(column, kind, len(column))

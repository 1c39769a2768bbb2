"""One column of a table's first rows, and what its cells look like."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tastesim.importing.headers import is_a, meaning
from tastesim.importing.layout.cells import CellError, RatingReader
from tastesim.importing.layout.dates import is_date
from tastesim.text import quoted

Kind = float | Literal["unrated", "mark", "text"]

_NEAR_NUMBER = re.compile(r"(?i)[~<>+-]?(\d([.,]\d)? ?([-/+?]|or|to) ?\d?|inf|nan|#.*!)")
_UNIX_TIME = re.compile(r"\d{9,10}(\d{3})?(\.\d+)?")


class Kinds(dict[str, Kind]):
    """Maps a cell to its number, or to what else it is. A mark is a yes or a no."""

    def __init__(self, missing: Iterable[str]) -> None:
        self._number = RatingReader(missing, decimal_comma=True)
        self._mark = RatingReader(likes=True)

    def __missing__(self, cell: str) -> Kind:
        self[cell] = kind = self._work_out(cell)
        return kind

    def _work_out(self, cell: str) -> Kind:
        try:
            number = self._number(cell)
        except CellError:
            try:
                self._mark(cell)
            except CellError:
                return "text"
            return "mark" if not any(map(str.isdigit, cell)) else "text"
        return "unrated" if number is None else number

    def has_number(self, row: Iterable[str]) -> bool:
        return any(isinstance(self[cell], float) for cell in row)


@dataclass(eq=False)
class Column:
    index: int
    header: str
    cells: Sequence[str]
    kinds: Kinds

    @property
    def name(self) -> str:
        return self.header or f"column {self.index + 1}"

    @property
    def shown(self) -> str:
        """For a message."""
        return f"column {self.index + 1}" + (f" ({quoted(self.header)})" if self.header else "")

    @cached_property
    def role(self) -> str | None:
        return meaning(self.header)[0]

    @cached_property
    def rank(self) -> int:
        return meaning(self.header)[1]

    @cached_property
    def filled(self) -> list[str]:
        return list(filter(None, map(str.strip, self.cells)))

    @cached_property
    def numbers(self) -> list[float]:
        return [kind for cell in self.filled if isinstance(kind := self.kinds[cell], float)]

    @cached_property
    def texts(self) -> list[str]:
        return [cell for cell in self.filled if self.kinds[cell] == "text"]

    @cached_property
    def marks(self) -> int:
        return Counter(map(self.kinds.__getitem__, self.filled))["mark"]

    @property
    def is_numeric(self) -> bool:
        return bool(self.numbers) and len(self.numbers) >= len(self.texts)

    @property
    def has_only_near_numbers(self) -> bool:
        """Whether all its text, such as "3-4", was meant as ratings."""
        return all(map(_NEAR_NUMBER.fullmatch, self.texts))

    @property
    def is_small(self) -> bool:
        """Whether the numbers could be on a scale of up to ten."""
        return all(abs(number) <= 10 for number in self.numbers)

    @cached_property
    def spells_dates(self) -> bool:
        first = self.filled[:20]
        return 2 * sum(map(is_date, first)) > len(first)

    @property
    def holds_unix_times(self) -> bool:
        first = self.filled[:20]
        return 2 * sum(1 for cell in first if _UNIX_TIME.fullmatch(cell)) > len(first)

    @property
    def repeats(self) -> bool:
        """Whether so many cells repeat that they cannot each name a row."""
        return 4 * len(set(self.filled)) <= 3 * len(self.filled) and bool(self.filled)

    @cached_property
    def counts_rows(self) -> bool:
        numbers = self.numbers
        return (
            self.is_numeric
            and numbers[0] in (0, 1)
            and numbers == list(range(int(numbers[0]), int(numbers[0]) + len(numbers)))
        )

    @property
    def is_row_number(self) -> bool:
        """Whether the header is that of a row's number or id. pandas leaves it empty."""
        if not self.header:
            return self.index == 0 and self.is_numeric
        return self.header == "#" or is_a("row_number", self.header)

    @property
    def is_fact(self) -> bool:
        return is_a("fact", self.header) or is_a("last_name", self.header) or self.is_time

    @property
    def is_time(self) -> bool:
        """A "Time" above small numbers is a title."""
        return self.role == "time" and not (self.is_numeric and self.is_small)

"""Rows as CSV and JSON, written as they come."""

import csv
import json
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from types import SimpleNamespace
from typing import Any

from tastesim.results import Answer, envelope
from tastesim.text import guard_formula

Write = Callable[[str], object]
_BATCH = 2_000


def write_csv(write: Write, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    # Before Python 3.11.8, csv quotes a bare carriage return only if lines end with one.
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lambda line: lines.append(line[:-2] + "\n")))
    remaining = iter(rows)
    batch = [columns, *islice(remaining, _BATCH)]
    while batch:
        writer.writerows(zip(*map(_safe, zip(*batch, strict=True)), strict=True))
        write("".join(lines))
        lines.clear()
        batch = list(islice(remaining, _BATCH))


def write_json(write: Write, answer: Answer[Any]) -> None:
    """`answer.as_json()`, without holding its rows."""
    rows, started = answer.values(), False
    opening = to_json(envelope([])).partition("]")[0]
    while batch := [dict(zip(answer.columns, row, strict=True)) for row in islice(rows, _BATCH)]:
        write((", " if started else opening) + to_json(batch)[1:-1])
        started = True
    # A stream's reason is known only now.
    write(to_json(envelope([], answer.reason)).removeprefix(opening if started else "") + "\n")


def to_json(value: Any) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False)
    except ValueError:  # JSON has no infinity or NaN, which `sql` can select: write them as text
        return json.dumps(json.loads(json.dumps(value, default=_plain), parse_constant=str))


def as_text(value: Any) -> str:
    """Bytes are written as SQL writes them."""
    return f"X'{value.hex().upper()}'" if isinstance(value, bytes) else str(value)


def _plain(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    return as_text(value)


def _safe(column: Sequence[Any]) -> Iterable[Any]:
    """A column of numbers needs no look, and one of names only a look at each distinct one."""
    kinds = set(map(type, column)) - {type(None)}
    if kinds <= {int, float}:
        return column
    if kinds == {str}:
        return map({value: _cell(value) for value in set(column)}.__getitem__, column)
    return map(_cell, column)


def _cell(value: Any) -> Any:
    if isinstance(value, str | bytes):
        return guard_formula(as_text(value))
    return to_json(value) if isinstance(value, tuple | list | dict) else value

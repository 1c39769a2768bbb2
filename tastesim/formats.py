"""Rows as CSV and JSON, written as they come."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from types import SimpleNamespace
from typing import Any

from tastesim.results import Answer, Reason, envelope
from tastesim.text import guard_formula, time_text

Write = Callable[[str], object]
_BATCH = 2_000

# The headers of exports, by which an import knows that nothing in a file needs a guess.
RATING_COLUMNS = ("user_name", "item_name", "rating", "rated_at")
EVENT_COLUMNS = ("user_name", "item_name", "kind", "amount", "occurred_at")
CATALOG_COLUMNS = ("item_name", "title", "tags", "outside_ids")  # and then the attributes
GRID_CORNER = "user_name \\ item_name"


def write_csv(write: Write, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    for piece in csv_pieces(columns, rows):
        write(piece)


def write_json(write: Write, answer: Answer[Any]) -> None:
    """`answer.as_json()`, without holding its rows."""
    for piece in json_pieces(answer.columns, answer.values(), lambda: answer.reason):
        write(piece)


def csv_pieces(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], at_once: int = _BATCH
) -> Iterator[str]:
    # Before Python 3.11.8, csv quotes a bare carriage return only if lines end with one.
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lambda line: lines.append(line[:-2] + "\n")))
    remaining = iter(rows)
    batch = [columns, *islice(remaining, at_once)]
    while batch:
        writer.writerows(zip(*map(_safe, zip(*batch, strict=True)), strict=True))
        yield "".join(lines)
        lines.clear()
        batch = list(islice(remaining, at_once))


def json_pieces(
    columns: Sequence[str],
    rows: Iterator[Sequence[Any]],
    reason: Callable[[], Reason | None] = lambda: None,
) -> Iterator[str]:
    """`reason` is asked after the last row, since a stream's is known only then."""
    opening, started = to_json(envelope([])).partition("]")[0], False
    while batch := [dict(zip(columns, row, strict=True)) for row in islice(rows, _BATCH)]:
        yield (", " if started else opening) + to_json(batch)[1:-1]
        started = True
    yield to_json(envelope([], reason())).removeprefix(opening if started else "") + "\n"


def to_json(value: Any) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False)
    except ValueError:  # JSON has no infinity or NaN, which `sql` can select: write them as text
        return json.dumps(json.loads(json.dumps(value, default=_plain), parse_constant=str))


def as_text(value: Any) -> str:
    """Bytes are written as SQL writes them, and a time as SQLite stores it."""
    if isinstance(value, datetime) and value.microsecond % 1000 == 0:
        return time_text(value)
    return f"X'{value.hex().upper()}'" if isinstance(value, bytes) else str(value)


def _plain(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    return as_text(value)


def _safe(column: Sequence[Any]) -> Iterable[Any]:
    """Make a column safe for spreadsheets. Numbers are safe, and each text is checked once."""
    kinds = set(map(type, column)) - {type(None)}
    if kinds <= {int, float}:
        return column
    if kinds == {str}:
        return map({value: _cell(value) for value in set(column)}.__getitem__, column)
    return map(_cell, column)


def _cell(value: Any) -> Any:
    if isinstance(value, str | bytes | datetime):
        return guard_formula(as_text(value))
    return to_json(value) if isinstance(value, tuple | list | dict) else value

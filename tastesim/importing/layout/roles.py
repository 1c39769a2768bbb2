"""Choices that long tables and grids share: who a row is, and when it is."""

from collections.abc import Sequence

from tastesim.importing.headers import WEAK, is_a, key, words_in
from tastesim.importing.layout.cells import CellError
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.dates import (
    DateReader,
    UnclearDateError,
    day_comes_first,
    ends_with_year,
)
from tastesim.importing.layout.layouts import LeftOut, Times
from tastesim.importing.layout.sample import Sample

_COUNTS_SECONDS = ("stamp", "unix", "epoch", "ts")


def with_last_name(sample: Sample, name: Column) -> tuple[Column, ...]:
    """A first name's column with the last name's nearest to it."""
    if name.role != "user" or is_a("email", name.header) or name.rank < WEAK:
        return (name,)
    lasts = [c for c in sample.free() if is_a("last_name", c.header) and c.texts and c is not name]
    if not lasts or "full" in key(name.header):
        return (name,)
    return name, min(lasts, key=lambda column: abs(column.index - name.index))


def find_times(sample: Sample, candidates: Sequence[Column] | None = None) -> Times | None:
    """The first of the candidates that holds dates; by default, those that look like times."""
    if given := sample.given.get("time"):
        return Times(given, _date_reader(sample, given))
    if candidates is None:
        named = (c for c in sample.free() if c.role == "time" or c.is_time or _is_dated(c, sample))
        candidates = sorted(named, key=lambda c: (not c.filled, c.role != "time", c.rank))
    for column in candidates:
        read = _date_reader(sample, column)
        if reason := _why_unreadable(column, read):
            sample.reasons[column] = reason
        else:
            return Times(column, read)
    return None


def _is_dated(column: Column, sample: Sample) -> bool:
    """Whether the header is like "OrderDate", and not about a birth or a release."""
    words = set(words_in(column.header))
    is_other = any(word.startswith(("birth", "releas", "publi")) for word in words)
    if words & {"date", "time", "timestamp", "at"}:
        return not is_other and (column.spells_dates or column.holds_unix_times)
    return (
        not is_other and bool(sample.options.kind or "kind" in sample.given) and column.spells_dates
    )


def _date_reader(sample: Sample, column: Column) -> DateReader:
    counts_seconds = not column.header or any(
        word in key(column.header) for word in _COUNTS_SECONDS
    )
    serials = all(20_000 <= number < 80_000 for number in map(_number, column.filled) if number)
    day_first = day_comes_first(column.filled)
    if day_first is None and any(map(ends_with_year, column.filled[:20])):
        day_first = day_comes_first(sample.further(column))  # a busy log starts with one day
    return DateReader(day_first, counts_seconds, serials)


def _number(cell: str) -> float:
    return float(cell) if cell.isdecimal() else 0.0


def _why_unreadable(column: Column, read: DateReader) -> LeftOut | None:
    if column.holds_unix_times:
        return None
    faults = 0
    for cell in column.filled:
        try:
            read(cell)
        except UnclearDateError:
            return LeftOut.UNCLEAR_DATES
        except CellError:
            faults += 1
    return LeftOut.NO_DATES if 2 * faults > len(column.filled) else None

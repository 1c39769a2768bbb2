"""Which column says when each row happened, and how its dates are spelled."""

from collections.abc import Sequence
from typing import NamedTuple

from tastesim.importing.headers import key, words_in
from tastesim.importing.layout import dates
from tastesim.importing.layout.cells import CellError
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.dates import DateReader
from tastesim.importing.layout.sample import LeftOut, Sample

_COUNTS_SECONDS = ("stamp", "unix", "epoch", "ts")


class Times(NamedTuple):
    column: Column
    read: DateReader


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
    return not is_other and sample.is_log and column.spells_dates


def _date_reader(sample: Sample, column: Column) -> DateReader:
    counts_seconds = not column.header or any(
        word in key(column.header) for word in _COUNTS_SECONDS
    )
    serials = all(
        20_000 <= n < 80_000 for n in map(float, filter(str.isdecimal, column.filled)) if n
    )
    day_first = dates.day_comes_first(column.filled)
    if day_first is None and any(map(dates.ends_with_year, column.filled[:20])):
        # The first rows of a busy log are all of one day.
        day_first = dates.day_comes_first(sample.further(column))
    return DateReader(day_first, counts_seconds, serials)


def _why_unreadable(column: Column, read: DateReader) -> LeftOut | None:
    if column.holds_unix_times:
        return None
    faults = 0
    for cell in column.filled:
        try:
            read(cell)
        except dates.UnclearDateError:
            return LeftOut.UNCLEAR_DATES
        except CellError:
            faults += 1
    return LeftOut.NO_DATES if 2 * faults > len(column.filled) else None

"""Which column says when each row happened, and how its dates are spelled."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tastesim.importing.headers import is_a, key, words_in
from tastesim.importing.layout import dates
from tastesim.importing.layout.cells import CellError, Memo
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.dates import DateReader
from tastesim.importing.layout.sample import LeftOut, Sample

_DAY = 86_400
_COUNTS_SECONDS = ("stamp", "unix", "epoch", "ts")


class Times(NamedTuple):
    column: Column
    read: DateReader
    clock: Column | None = None  # the time of day, where it has a column of its own


def find_times(sample: Sample, candidates: Sequence[Column] | None = None) -> Times | None:
    """The first of the candidates that holds dates; by default, those that look like times."""
    if (given := sample.given.get("time")) and not given.holds_clocks:
        return _finest(sample, given, _date_reader(sample, given))
    if candidates is None:
        named = (c for c in sample.free() if c.role == "time" or c.is_time or _is_dated(c, sample))
        candidates = sorted(named, key=lambda c: (not c.filled, c.role != "time", c.rank))
    for column in candidates:
        read = _date_reader(sample, column)
        if reason := _why_unreadable(column, read):
            sample.reasons[column] = reason
        else:
            return _finest(sample, column, read)
    return None


def _finest(sample: Sample, column: Column, read: DateReader) -> Times:
    """Dates alone give way to a column of times on those days, or are joined with a time of day."""
    if zone := dates.unknown_zone("".join(column.filled[:1])):
        sample.notes.append(f"The zone {zone} cannot be placed, so its times are stored as UTC.")
    days = Memo(read).of(column.cells)
    if not any(days) or any(day % _DAY for day in days if day):
        return Times(column, read)
    others = [c for c in sample.columns if sample.reasons.get(c) is not LeftOut.IGNORED]
    for other in sorted(others, key=lambda other: abs(other.index - column.index)):
        words = set(words_in(other.header))
        is_named = not words or any(is_a("clock", word) for word in words)
        # A "Time" that stands elsewhere may be the length of a track.
        is_beside = abs(other.index - column.index) == 1 or words & set(words_in(column.header))
        if other.holds_clocks and ((is_named and is_beside) or other in sample.given.values()):
            return Times(column, read, other)
        if "time" not in sample.given and (other.spells_dates or other.holds_numeric_times):
            finer = _date_reader(sample, other)
            pairs = zip(days, Memo(finer).of(other.cells), strict=True)
            gaps = [time - day if time else math.inf for day, time in pairs if day]
            # The dates may be local ones, up to 14 hours from UTC.
            near = [gap for gap in gaps if -0.6 * _DAY < gap < 1.6 * _DAY]
            if len(near) >= 0.95 * len(gaps) and any(gap % _DAY for gap in near):
                return Times(other, finer)
    return Times(column, read)


def _is_dated(column: Column, sample: Sample) -> bool:
    """Whether the header is like "OrderDate", and not about a birth or a release."""
    words = set(words_in(column.header))
    is_other = any(word.startswith(("birth", "releas", "publi")) for word in words)
    if words & {"date", "time", "timestamp", "at"}:
        return not is_other and (column.spells_dates or column.holds_numeric_times)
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
    if column.holds_numeric_times:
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

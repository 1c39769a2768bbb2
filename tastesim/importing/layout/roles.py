"""Choices that long tables and grids share: who a row is, when it is, what is no rating."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from tastesim.importing.headers import WEAK, is_a, key
from tastesim.importing.layout.cells import CellError
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.dates import DateReader, UnclearDateError, day_comes_first
from tastesim.importing.layout.layouts import Times
from tastesim.importing.layout.sample import Sample

UNCLEAR_DATES = "day and month cannot be told apart, so no time is stored"

_MARKERS = (99.0, 999.0, -99.0, -999.0, -1.0, 0.0)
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
    """The first of the candidates that holds dates; by default, those whose header says so."""
    if given := sample.given.get("time"):
        return Times(given, _date_reader(given))
    if candidates is None:
        named = (column for column in sample.free() if column.role == "time")
        candidates = sorted(named, key=lambda column: (not column.filled, column.rank))
    for column in candidates:
        read = _date_reader(column)
        if reason := _why_unreadable(column, read):
            sample.reasons[column] = reason
        else:
            return Times(column, read)
    return None


def _date_reader(column: Column) -> DateReader:
    counts_seconds = not column.header or any(
        word in key(column.header) for word in _COUNTS_SECONDS
    )
    serials = all(20_000 <= number < 80_000 for number in map(_number, column.filled) if number)
    return DateReader(day_comes_first(column.filled), counts_seconds, serials)


def _number(cell: str) -> float:
    return float(cell) if cell.isdecimal() else 0.0


def _why_unreadable(column: Column, read: DateReader) -> str | None:
    if column.holds_unix_times:
        return None
    faults = 0
    for cell in column.filled:
        try:
            read(cell)
        except UnclearDateError:
            return UNCLEAR_DATES
        except CellError:
            faults += 1
    return "not dates in a known spelling" if 2 * faults > len(column.filled) else None


def check_for_marker(sample: Sample, columns: Sequence[Column], is_grid: bool = False) -> None:
    """Stop at a number that stands apart from the scale as a code for "unrated" would."""
    if sample.options.missing or sample.options.likes or sample.is_own or sample.table.ordered:
        return
    counts = Counter(chain.from_iterable(column.numbers for column in columns))
    is_full = all(len(column.numbers) == len(column.cells) for column in columns)
    for marker in _MARKERS:
        rest = counts.keys() - {marker}
        if marker not in counts or not rest:
            continue
        large = sum(counts[number] for number in rest if abs(number) > 10)
        # A grid may have a column of counts beside its ratings, as Jester's has.
        if large and not (is_grid and 10 * large < counts.total() - counts[marker]):
            continue
        is_below = min(rest) > 0 and max(rest) >= 4
        is_filler = is_grid and is_full and 2 * counts[marker] > counts.total()
        if marker == 0 and is_below and not is_grid and 3 * counts[0] > counts.total():
            sample.notes.append("Many ratings are 0. If 0 means unrated, give --missing 0.")
        if abs(marker) > 10 or (is_below and (marker == -1 or is_filler)):
            raise sample.unclear(
                f"{marker:g} stands apart from the other ratings. If it means unrated, give "
                f"--missing {marker:g}; if it is a rating, give --missing none."
            )

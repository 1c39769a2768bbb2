"""The usual spellings of a date and time, to seconds since 1970 in UTC."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tastesim.importing.layout.cells import CellError
from tastesim.text import quoted

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)
_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800
_SERIAL_OF_EPOCH = 25_569  # spreadsheets count days from 1899-12-30
_NO_TIME = {"", "null", "na", "n/a", "#n/a", "none", "nat", "nan", "-", "\\n", "0"}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_ZONES = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "wib": 7,
    "wita": 8,
    "wit": 9,
    "sgt": 8,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"\d{1,19}([.,]\d+)?")
_CLOCK = re.compile(
    r"(?:t|,? (?:at )?)(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    rf"(?: ?(?P<half>[ap])\.?m\.?)? ?(?P<zone>(?:{'|'.join(_ZONES)})\b)?"
    r"(?: ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?(?= |$)"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[,.]? ")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)(?:[-/.,] ?(?=\d{4})|[/.])(\d{4}|\d\d)")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_NAMED = [
    re.compile(rf"{first}[ /-]{second},?[ /-](?P<year>\d{{4}}|\d\d)")
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]


class UnclearDateError(CellError):
    """A date whose day and month cannot be told apart."""


@dataclass(frozen=True, slots=True)
class DateReader:
    day_first: bool | None = None
    counts_seconds: bool = False  # the header says so, so even a small number is a time
    serials: bool = False  # numbers count days, as in a spreadsheet

    def __call__(self, cell: str) -> int | None:
        try:
            seconds = self._seconds(cell.strip())
            if seconds is None or _YEAR_1 <= seconds < _YEAR_10000:
                return seconds
        except (ValueError, OverflowError):
            pass
        raise CellError(f"{quoted(cell)} is not a date like the others. Write it as 2024-03-09")

    def _seconds(self, text: str) -> int | None:
        if _ISO.match(text):
            try:
                moment = datetime.fromisoformat(text)
                return (
                    (moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH
                ) // _SECOND
            except ValueError:
                pass
        if text.casefold() in _NO_TIME:
            return None
        if _NUMBER.fullmatch(text):
            return self._from_number(text)
        date, seconds = _split_clock(text)
        return (datetime(*self._date(date), tzinfo=UTC) - _EPOCH) // _SECOND + seconds

    def _from_number(self, text: str) -> int | None:
        number = float(text.replace(",", "."))
        if self.serials and 20_000 <= number < 80_000:
            return round((number - _SERIAL_OF_EPOCH) * 86_400)
        if re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d(\d{6})?", text):
            return self._seconds(f"{text[:4]}-{text[4:6]}-{text[6:8]}T{text[8:] or '00'}")
        if number < 1e8 and not self.counts_seconds:
            raise ValueError
        whole = int(re.split("[.,]", text)[0])
        while whole >= 10**11:  # milli-, micro- or nanoseconds
            whole //= 1_000
        return whole

    def _date(self, text: str) -> tuple[int, int, int]:
        if found := _YEAR_FIRST.fullmatch(text):
            return int(found[1]), int(found[2]), int(found[3])
        if found := _YEAR_LAST.fullmatch(text):
            first, second = int(found[1]), int(found[3])
            day_first = self.day_first
            if day_first is None and (day_first := _day_first(found)) is None and first != second:
                raise UnclearDateError(
                    f"The day and month of {quoted(text)} cannot be told apart. "
                    "Write it as 2024-03-09"
                )
            return _year(found[4]), *((second, first) if day_first else (first, second))
        for pattern in _NAMED:
            if found := pattern.fullmatch(text):
                return _year(found["year"]), _MONTHS.index(found["month"]) + 1, int(found["day"])
        raise ValueError


def _year(text: str) -> int:
    return int(text) + (0 if len(text) == 4 else 2000 if int(text) < 69 else 1900)


def _day_first(date: re.Match[str]) -> bool | None:
    if int(date[3]) > 12:
        return False
    return True if int(date[1]) > 12 or date[2] == "." else None  # points go with day first


def _split_clock(cell: str) -> tuple[str, int]:
    """The date's text, and the seconds from its midnight in UTC."""
    text = " ".join(unicodedata.normalize("NFKC", cell[:100]).casefold().split())
    text = _WEEKDAY.sub("", text)
    clock = _CLOCK.search(text)
    if not clock:
        return text, 0
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if hour > 23 or minute > 59 or second > 60:
        return text, 0
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    offset = int(clock["hours"] or 0) * 60 + int(clock["minutes"] or 0)
    if clock["sign"] == "-":
        offset = -offset
    elif not clock["sign"]:
        offset = _ZONES[clock["zone"] or "utc"] * 60
    return text[: clock.start()] + text[clock.end() :], (hour * 60 + minute - offset) * 60 + second


def is_date(cell: str) -> bool:
    """Whether a cell spells a date. A bare number does not."""
    if not any(map(str.isdigit, cell[:100])) or _NUMBER.fullmatch(cell.strip()):
        return False
    try:
        return DateReader()(cell) is not None
    except CellError as error:
        return isinstance(error, UnclearDateError)


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """What the first date that can tell says."""
    dates = (_YEAR_LAST.fullmatch(_split_clock(cell)[0]) for cell in cells if not cell.isdigit())
    return next((order for date in dates if date and (order := _day_first(date)) is not None), None)


def unix_times(cells: Sequence[str]) -> list[int | None] | None:
    """A column of plain Unix times at once, since they are too many to remember."""
    if not "".join(cells).isdecimal() or not set(map(len, cells)) <= {9, 10}:
        return None
    return list(map(int, cells))

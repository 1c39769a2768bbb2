"""The usual spellings of a date and time, to seconds since 1970 in UTC.

dateutil reads the spellings. It would guess at 01/02/2024 and fill in a missing day, so those
two decisions are made here.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from tastesim.importing.layout.cells import BLANKS, CellError
from tastesim.text import quoted

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_YEAR_1, _YEAR_10000 = -62_135_596_800, 253_402_300_800
_SERIAL_OF_EPOCH = 25_569  # spreadsheets count days from 1899-12-30
_NO_TIME = {*BLANKS, "na", "none", "nat", "nan", "-", "0"}
_ZONES = {  # hours east of UTC, as forms abbreviate them
    "UTC": 0, "GMT": 0, "WET": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "EST": -5,
    "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "WIB": 7,
    "WITA": 8, "WIT": 9, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
}  # fmt: skip
CLOCK = re.compile(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?\D{0,12}")
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = re.compile(r"\d{1,19}([.,]\d+)?")
_WEEKDAY = re.compile(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[,.]? ")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?(?=[ ,T]|$)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?)(?:[-/.,] ?(?=\d{4})|[/.])(\d{4}|\d\d)(?=[ ,]|$)")
_MONTH = re.compile(r"JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC")
_RESPELLINGS = [
    (re.compile(r"(?<![A-Z])([AP])\. ?M\.?"), r"\1M"),
    (re.compile(r"(GMT|UTC) ?(?=[+-])"), " "),  # dateutil takes GMT-3 for three hours east
    (re.compile(r"(?:^T|(?<= )(?=\d\d?\.\d\d))(\d\d?)[:.]"), r"\1:"),  # 18.02.11
    (re.compile(r"(?<![\d:])(\d\d?:\d\d)\.(?=\d\d\b)"), r"\1:"),
]


class UnclearDateError(CellError):
    """A date whose day and month cannot be told apart."""


@dataclass(frozen=True, slots=True)
class DateReader:
    day_first: bool | None = None
    counts_seconds: bool = False  # whether even a small number is a Unix time
    serials: bool = False  # numbers count days, as in a spreadsheet

    def __call__(self, cell: str) -> float | None:
        with suppress(ValueError, ArithmeticError):
            seconds = self._seconds(cell.strip())
            if seconds is None or _YEAR_1 <= seconds < _YEAR_10000:
                return seconds
        raise CellError(f"{quoted(cell)} is not a date like the others.", "Write it as 2024-03-09.")

    def _seconds(self, text: str) -> float | None:
        if _ISO.match(text):
            with suppress(ValueError):
                return _since_1970(datetime.fromisoformat(text))
        if text.casefold() in _NO_TIME:
            return None
        if _NUMBER.fullmatch(text):
            return self._from_number(text)
        text = _plain(text)
        if found := _YEAR_FIRST.match(text):
            date = int(found[1]), int(found[2]), int(found[3])
        elif found := _YEAR_LAST.match(text):
            date = self._in_order(found)
        elif _MONTH.search(text) and (whole := _parsed(text, 1970)) == _parsed(text, 1972):
            return whole  # two defaults gave one date, so the text lacks no part
        else:
            raise ValueError(text)
        clock = text[found.end() :]
        if clock and not re.match(r"[ ,T]*(AT )?\d\d?[:.]\d\d", clock):
            raise ValueError(text)
        return _since_1970(datetime(*date, tzinfo=UTC)) + (_parsed(clock, 1970) if clock else 0)

    def _from_number(self, text: str) -> float | None:
        number = float(text.replace(",", "."))
        if self.serials and 20_000 <= number < 80_000:
            return round((number - _SERIAL_OF_EPOCH) * 86_400)
        if re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d(\d{6})?", text):
            return self._seconds(f"{text[:4]}-{text[4:6]}-{text[6:8]}T{text[8:] or '00'}")
        if number < 1e8 and not self.counts_seconds:
            raise ValueError(text)
        milliseconds = int(Decimal(text.replace(",", ".")) * 1_000)
        while milliseconds >= 10**14:  # the number counted milli-, micro- or nanoseconds
            milliseconds //= 1_000
        return milliseconds / 1_000

    def _in_order(self, date: re.Match[str]) -> tuple[int, int, int]:
        first, second, year = int(date[1]), int(date[3]), int(date[4])
        day_first = _day_first(date) if self.day_first is None else self.day_first
        if day_first is None and first != second:
            cause = f"The day and month of {quoted(date[0])} cannot be told apart."
            raise UnclearDateError(cause, "Write it as 2024-03-09.")
        year += 0 if len(date[4]) == 4 else 2000 if year < 69 else 1900  # as strptime does
        return year, *((second, first) if day_first else (first, second))


def _plain(cell: str) -> str:
    return _WEEKDAY.sub("", " ".join(unicodedata.normalize("NFKC", cell[:100]).upper().split()))


def _since_1970(moment: datetime) -> float:
    placed = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return (placed - _EPOCH) // _MILLISECOND / 1_000


@lru_cache(maxsize=100_000)  # dateutil is slow, and this holds every second of a day
def _parsed(text: str, year: int) -> float:
    """The parts that the text lacks come from a default date: 1970-01-01 or 1972-03-03."""
    from dateutil.parser import parse  # slow to import, and most files never need it

    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    default = datetime(year, year - 1969, year - 1969)
    return _since_1970(parse(text, default=default, tzinfos=_zone))


def _zone(name: str | None, offset: int | None) -> int:
    return _ZONES.get(name or "UTC", 0) * 3_600 if offset is None else offset


def unknown_zone(cell: str) -> str | None:
    """A zone that is read as UTC because it cannot be placed. AST is in Canada and in Arabia."""
    found = re.search(r":\d\d.* ([A-Z]{3,5})\b", cell)
    return found[1] if found and found[1] not in _ZONES else None


def read_clock(cell: str) -> float | None:
    """A time of day, as seconds since midnight."""
    if cell.strip().casefold() in _NO_TIME:
        return None
    with suppress(ValueError, ArithmeticError):
        if CLOCK.fullmatch(cell.strip()):
            return _parsed(_plain(cell), 1970)
    raise CellError(f"{quoted(cell)} is not a time of day.", "Write it as 18:02:11.")


def _day_first(date: re.Match[str]) -> bool | None:
    if int(date[3]) > 12:
        return False
    return True if int(date[1]) > 12 or date[2] == "." else None  # 1.2.2024 is 1 February


def is_date(cell: str) -> bool:
    """Whether a cell spells a date. A bare number does not."""
    if not any(map(str.isdigit, cell[:100])) or _NUMBER.fullmatch(cell.strip()):
        return False
    try:
        return DateReader()(cell) is not None
    except CellError as error:
        return isinstance(error, UnclearDateError)


def ends_with_year(cell: str) -> re.Match[str] | None:
    return _YEAR_LAST.match(_plain(cell))


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """Whether the day comes before the month, by the first date that is not ambiguous."""
    dates = (ends_with_year(cell) for cell in cells if not cell.isdigit())
    return next((order for date in dates if date and (order := _day_first(date)) is not None), None)


def unix_times(cells: Sequence[str]) -> list[float | None] | None:
    """Read a whole column of Unix times. They hardly repeat, so a `Memo` would not help."""
    if not "".join(cells).isdecimal() or not set(map(len, cells)) <= {9, 10}:
        return None
    return list(map(int, cells))

"""One cell to a name or a rating, remembered so that each spelling is worked out once."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import TypeVar

from tastesim.errors import InputError
from tastesim.importing.table import NESTED
from tastesim.text import clean_name, quoted, unguard_formula

T = TypeVar("T")

_MEMORY = 100_000  # spellings
_UNRATED = {"", "null", "na", "n/a", "n.a.", "#n/a", "none", "\\n", "-", "--", "?", ".", "<na>"}
_NOT_KNOWN = re.compile(
    r"(i )?(have |'ve )?(never|not|haven'?t|didn'?t|did not) (yet )?"
    r"(heard|seen|see|read|watch|tried|try|played|listened|been|rated|applicable)\D*"
    r"|(i )?(don'?t|do not) know\D*|no (opinion|answer|rating)|un(rated|seen|read)|skip(ped)?"
    r"|not familiar\D*|n/a\W\D*|(belum pernah|tidak tahu)\D*"
)
_YES = {"x", "y", "yes", "true", "t", "like", "liked", "✓", "✔", "✅", "👍", "ya", "checked"}
_NO = {"n", "no", "false", "f", "dislike", "disliked", "👎", "tidak", "unchecked"}

_NUMBER = r"(?P<number>[+-]?(?:\d++(?:[.,]\d++)?|[.,]\d++))"
# Beside words only a small number is a rating: "Dune (2021)" and "300: Rise" are titles.
_SMALL = r"(?P<number>[+-]?(?:10|\d(?:[.,]\d\d?)?))"
_VERDICTS = (
    "(dis)?liked?|loved?|hated?|very|really|not|ok|okay|good|great|bad|poor|fair|neutral|meh"
    "|excellent|awful|terrible|amazing|strongly|somewhat|(dis)?agree"
)
_SPELLINGS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<number>[+-]?(?:\d++(?:[.,]\d*+)?|[.,]\d++)(?:e[+-]?\d++)?)",
        _NUMBER + r" ?(?:/|out of|of) ?(?P<top>5|10|20|100)(?: stars)?",
        _NUMBER + r"(?: ?(?:stars?|points?|pts|bintang|[*★⭐])\.?)",
        _SMALL + r"(?: stars?)?(?: ?[:=(]|[.,)] | ?- | -) ?(?P<words>(?!or |to )[^\d\s.+-].*)",
        _SMALL + rf" (?P<words>(?:{_VERDICTS})\b\D*)",
        r"(?P<words>[^\W\d]\D*?) ?\(" + _SMALL + r"\)",
    )
]
_STARS = re.compile("([★⭐]*)(\\.5)?☆*")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_TEXT_FORMULA = re.compile('="([^"]*)"')
_PLAIN = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2014": "-", "\u2019": "'", "\ufe0f": ""})


class CellError(Exception):
    """A cell that cannot be read. The text says why; whoever knows the place adds it."""


class Memo(dict[str, T | None]):
    """Maps a cell to its value, or to None where it has none or `read` refuses it."""

    def __init__(self, read: Callable[[str], T | None]) -> None:
        self.read = read
        self.has_gaps = False  # whether any cell so far had no value
        self.has_faults = False  # or was refused

    def __missing__(self, cell: str) -> T | None:
        try:
            value = self.read(cell)
        except CellError:
            value, self.has_faults = None, True
        self.has_gaps |= value is None
        if len(self) >= _MEMORY:
            self.clear()
        if len(cell) <= 200:
            self[cell] = value
        return value

    def of(self, cells: Iterable[str]) -> list[T | None]:
        return list(map(self.__getitem__, cells))

    def fault(self, cell: str) -> str | None:
        try:
            self.read(cell)
        except CellError as error:
            return str(error)
        return None


def read_name(cell: str, kind: str, guarded: bool) -> str:
    """`guarded` text comes from CSV, where names are written so that spreadsheets keep them."""
    if cell.startswith(NESTED):
        raise CellError(f"The {kind} is a list or not text. Give one name")
    if guarded:
        formula = _TEXT_FORMULA.fullmatch(cell)
        cell = formula[1] if formula else unguard_formula(cell)
    try:
        return clean_name(cell, kind)
    except InputError as error:
        raise CellError(str(error).removesuffix(".")) from None


def _plain(cell: str) -> str:
    text = unicodedata.normalize("NFKC", unguard_formula(cell).replace("½", ".5"))
    return " ".join(text.translate(_PLAIN).casefold().split()).replace(" .5", ".5")


def _parse(text: str) -> re.Match[str] | None:
    if len(text) > 400:
        return None
    return next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)


class RatingReader:
    """Reads a cell as a rating, or as None where it says "unrated"."""

    def __init__(
        self,
        missing: Iterable[str] = (),
        likes: bool = False,
        decimal_comma: bool = False,
        scale: tuple[float, float] | None = None,
    ) -> None:
        self._missing = _UNRATED | set(map(_plain, missing))
        self._missing_numbers = {
            float(found[0].replace(",", "."))
            for found in map(_SPELLINGS[0].fullmatch, self._missing)
            if found
        }
        self._likes, self._decimal_comma, self._scale = likes, decimal_comma, scale
        self._top: str | None = None

    def __call__(self, cell: str) -> float | None:
        text = _plain(cell)
        if text in self._missing or _NOT_KNOWN.fullmatch(text):
            return None
        if text in _YES or text in _NO:
            if not self._likes:
                raise CellError(
                    f"{quoted(cell)} is not a rating. Give --likes if it marks a like, "
                    f"--missing {quoted(cell)} if it means unrated, or correct it"
                )
            return 1.0 if text in _YES else None
        value = self._number(cell, text)
        if value is None or value in self._missing_numbers:
            return None
        if self._scale and not self._scale[0] <= value <= self._scale[1]:
            raise CellError(f"{quoted(cell)} is outside this site's scale. Correct it")
        if self._likes:
            return 1.0 if value > 0 else None
        return value

    def _number(self, cell: str, text: str) -> float | None:
        shown = quoted(cell.replace(NESTED, "[...] ", 1))
        if stars := _STARS.fullmatch(text):
            return len(stars[1]) + (0.5 if stars[2] else 0.0) or None
        found = _parse(text)
        if not found or not math.isfinite(value := float(found["number"].replace(",", "."))):
            raise CellError(
                f"{shown} is not a rating: one finite number is needed. Correct it, or give "
                f"--missing {shown} if it means unrated"
            )
        if _THOUSANDS.fullmatch(found["number"]) and not (self._decimal_comma or self._likes):
            raise CellError(f"The comma in {shown} may mark thousands or decimals. Use a point")
        parts = found.groupdict()
        if top := parts.get("top"):
            self._top = self._top or top
            if top != self._top:
                raise CellError(f"{shown} is not out of {self._top} like the others. Correct it")
        words = parts.get("words", "").strip("() ")
        return None if _NOT_KNOWN.fullmatch(words) or words == "n/a" else value

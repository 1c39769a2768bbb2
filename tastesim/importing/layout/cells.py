"""One cell to a name, a rating or a kind of event. Each spelling is worked out once."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypeVar

from tastesim.errors import InputError
from tastesim.importing.headers import is_a, key
from tastesim.importing.read_options import give
from tastesim.importing.table import NESTED, UNCALCULATED
from tastesim.messages import hint
from tastesim.text import clean_name, quoted, unguard_formula

T = TypeVar("T")

_MEMORY = 100_000  # how many spellings a `Memo` keeps
BLANKS = {"", "null", "n/a", "#n/a", "\\n", "<na>"}  # what programs write for an empty cell
_UNRATED = {*BLANKS, "na", "n.a.", "none", "-", "--", "?", "."}
_NOT_KNOWN = re.compile(
    r"(i )?(have |'ve )?(never|not|haven'?t|didn'?t|did not) (yet )?"
    r"(heard|seen|see|read|watch|tried|try|played|listened|been|rated|applicable)\D*"
    r"|(i )?(don'?t|do not) know\D*|no (opinion|answer|rating)|un(rated|seen|read)|skip(ped)?"
    r"|(not |un)familiar\D*|\D*\bn/a\b\D*|(belum pernah|tidak tahu)\D*"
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
        r"[\[(]" + _SMALL + r"[\])] ?(?P<words>\D+)",
        r"(?P<words>[^\W\d]\D*?) ?\(" + _SMALL + r"\)",
    )
]
_STARS = re.compile("([★⭐]*)(\\.5)?☆*")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_TEXT_FORMULA = re.compile('="([^"]*)"')
_PLAIN = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2014": "-", "\u2019": "'", "\ufe0f": ""})
_WHOLE_FLOAT = re.compile(r"\s*(-?\d+)\.0\s*")

# Each kind of event, with its spellings in shops' logs and public data sets.
_KINDS = {
    spelling: kind
    for kind, spellings in {
        "view": "viewed pv pageview viewitem productview detail detailview",
        "click": "clicked clicks",
        "cart": "addtocart addedtocart addcart carts",
        "wishlist": "addtowishlist wish fav favorite favourite",
        "purchase": "purchased transaction buy bought order ordered orders",
        "watch": "watched",
        "play": "played listen listened",
        "read": "",
        "like": "liked",
        "remove_from_cart": "removefromcart removedfromcart",
        "refund": "refunded return returned",
        "dislike": "disliked",
        "rating": "rate rated",
    }.items()
    for spelling in (kind, *spellings.split())
}


class CellError(InputError):
    """A cell that cannot be read. The caller adds its line and column."""


class Memo(dict[str, T | None]):
    """Maps a cell to its value, or to None where it has none or `read` refuses it."""

    def __init__(self, read: Callable[[str], T | None]) -> None:
        self.read = read
        self.has_faults = False  # whether any cell so far was refused
        self.unrated: dict[str, None] = {}  # the first spellings that meant "no value"

    def __missing__(self, cell: str) -> T | None:
        if len(self) >= _MEMORY:
            self.clear()
        try:
            value = self.read(cell)
            if value is None and cell.strip() and len(self.unrated) < 10:
                self.unrated[cell.strip()[:80]] = None
        except CellError:
            value, self.has_faults = None, True
        if len(cell) <= 200:
            self[cell] = value
        return value

    def of(self, cells: Iterable[str]) -> list[T | None]:
        return list(map(self.__getitem__, cells))

    def fault(self, cell: str) -> str | None:
        """Why a cell is refused, if it is."""
        try:
            if self[cell] is None and self.has_faults:
                self.read(cell)
        except CellError as error:
            return error.message
        return None


def read_name(cell: str, kind: str, guarded: bool, floats: bool = False) -> str:
    """`guarded` text comes from CSV, where '=a and ="007" protect a name from spreadsheets."""
    if cell == UNCALCULATED:
        raise _unreadable(cell, "")
    if cell.startswith(NESTED):
        raise CellError(f"The {kind} is a list or not text.", "Give one name.")
    if floats and (whole := _WHOLE_FLOAT.fullmatch(cell)):
        return whole[1]
    if guarded:
        formula = _TEXT_FORMULA.fullmatch(cell)
        cell = formula[1] if formula else unguard_formula(cell)
    try:
        return clean_name(cell, kind)
    except InputError as error:
        raise CellError(error.cause, *error.hints) from None


def is_nobody(cell: str) -> bool:
    """Whether a cell is one of the usual markers for a missing name."""
    return cell.strip().casefold() in (*_UNRATED, "-1") or is_a("nobody", cell)


def are_float_ids(cells: Sequence[str]) -> bool:
    """pandas saves the id 550 as 550.0 where its column has a gap."""
    return bool(cells) and all(map(_WHOLE_FLOAT.fullmatch, cells))


def read_kind(cell: str) -> str:
    return _KINDS.get(key(cell)) or read_name(cell, "kind", guarded=False).casefold()


def is_kind(cell: str) -> bool:
    return key(cell) in _KINDS


def _plain(cell: str) -> str:
    text = unicodedata.normalize("NFKC", unguard_formula(cell).replace("½", ".5"))
    return " ".join(text.translate(_PLAIN).casefold().split()).replace(" .5", ".5")


def _parse(text: str) -> re.Match[str] | None:
    if len(text) > 400:
        return None
    return next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)


class RatingReader:
    """Reads a cell as a rating, a like or an amount, or as None where it says "unrated"."""

    def __init__(
        self,
        missing: Iterable[str] = (),
        wanted: Literal["rating", "like", "amount", "value"] = "rating",
        decimal_marks: str = ".",
        scale: Sequence[float] | None = None,
        words: Sequence[str] = (),
    ) -> None:
        self._missing = _UNRATED | set(map(_plain, missing))
        self._missing_numbers = {
            float(found[0].replace(",", "."))
            for found in map(_SPELLINGS[0].fullmatch, self._missing)
            if found
        }
        self._words = {_plain(word): float(place) for place, word in enumerate(words, 1)}
        self._wanted, self._decimal_marks, self._scale = wanted, decimal_marks, scale
        self._top: str | None = None
        self.refusal: Callable[..., CellError] = _unreadable

    def __call__(self, cell: str) -> float | None:
        text = _plain(cell)
        if text in self._words:
            return self._words[text]
        if text in self._missing or _NOT_KNOWN.fullmatch(text.strip("[]()")):
            return None
        if self._words:
            raise self.refusal(cell, "is not one of the answers", give("for each one", words=None))
        if (text in _YES or text in _NO) and self._wanted != "value":
            if self._wanted == "rating":
                raise self.refusal(cell, "is not a rating", give("if it marks a like", likes=True))
            return 1.0 if text in _YES else None
        value = self._number(cell, text)
        if value is None or value in self._missing_numbers:
            return None
        if self._scale:
            worst, best = self._scale
            if not min(worst, best) <= value <= max(worst, best):
                raise self.refusal(cell, f"is outside the scale of {worst:g} to {best:g}")
            value = value if worst < best else worst + best - value
        if self._wanted == "like":
            return 1.0 if value > 0 else None
        return value if value or self._wanted != "amount" else None

    def _number(self, cell: str, text: str) -> float | None:
        if stars := _STARS.fullmatch(text):
            return len(stars[1]) + (0.5 if stars[2] else 0.0) or None
        found = _parse(text)
        if not found or not math.isfinite(value := float(found["number"].replace(",", "."))):
            what = {"amount": "an amount", "value": "a value"}.get(self._wanted, "a rating")
            raise self.refusal(cell, f"is not {what}: one finite number is needed")
        grouped = _THOUSANDS.fullmatch(found["number"])
        if grouped and grouped[1] not in self._decimal_marks and self._wanted != "like":
            cause = f'The "{grouped[1]}" in {quoted(cell)} may mark thousands or decimals.'
            raise CellError(cause, "Write a thousand as 1000, and one and a half as 1.5.")
        parts = found.groupdict()
        if top := parts.get("top"):
            self._top = self._top or top
            if top != self._top:
                raise self.refusal(cell, f"is not out of {self._top} like the others")
        return None if _NOT_KNOWN.fullmatch(parts.get("words", "").strip("() ")) else value


def _unreadable(cell: str, why: str, *fixes: str) -> CellError:
    if cell == UNCALCULATED:
        return CellError(
            "This formula has no stored value.", "Open and save the file in a spreadsheet program."
        )
    shown = quoted(cell.replace(NESTED, "[...] ", 1))
    if cell.isprintable() and len(cell) <= 80:
        fixes = (*fixes, give("if it means unrated", missing=cell.strip()))
    return CellError(f"{shown} {why}.", hint("correct it", *fixes))

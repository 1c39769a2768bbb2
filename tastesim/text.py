"""How names are stored, and how they stay text in terminals and spreadsheets."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime

from tastesim.errors import InputError, LimitError

MAX_NAME_LENGTH = 1_000

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile("'*[=+\\-@\t\r]")


def clean_name(name: str, kind: str = "name") -> str:
    """The stored form of a name: trimmed, in Unicode NFC."""
    # NFC can lengthen a name, and is slow on a huge one.
    cleaned = (
        name if len(name) > 4 * MAX_NAME_LENGTH else unicodedata.normalize("NFC", name).strip()
    )
    if len(cleaned) > MAX_NAME_LENGTH:
        raise LimitError(
            f"The {kind} {quoted(name)} has {len(cleaned):,} characters. "
            f"Shorten it to {MAX_NAME_LENGTH:,} or fewer."
        )
    refuse_unstorable(name, kind)
    if not cleaned:
        raise InputError(f"The {kind} is empty. Give a name with at least one character.")
    return cleaned


def refuse_unstorable(text: str, kind: str) -> None:
    if _UNSTORABLE.search(text):
        raise InputError(f"The {kind} {quoted(text)} holds a byte that is not text. Remove it.")


def can_be_name(kind: type) -> bool:
    """Whether a type's values print as names. One that prints as its address in memory does not."""
    has_no_text = all(getattr(kind, f) is getattr(object, f) for f in ("__str__", "__repr__"))
    return issubclass(kind, str) or not (has_no_text or issubclass(kind, Iterable | bool | None))


def checked_name(name: object, kind: str = "name") -> str:
    """`clean_name` for a caller's value, which may be an id such as 17 or a UUID."""
    if isinstance(name, str):
        return clean_name(str(name), kind)
    # NaN comes from an empty cell, and would otherwise be added as someone named "nan".
    if not can_be_name(type(name)) or (isinstance(name, float) and math.isnan(name)):
        raise InputError(f"The {kind} is missing or is not text.", "Give text or a number.")
    return clean_name(str(name), kind)


def folded(name: str) -> str:
    """The same for names that differ only in case."""
    return unicodedata.normalize("NFC", name).casefold()


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a terminal obeys none of them."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def quoted(text: str) -> str:
    """A user's text, for a message."""
    return f'"{printable(text[:80])}{"..." if len(text) > 80 else ""}"'


def guard_formula(cell: str) -> str:
    """A CSV cell that a spreadsheet will not run. `unguard_formula` is its exact inverse."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguard_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def time_text(time: datetime) -> str:
    """A time as it is stored and shown: cut to the millisecond, with a fraction only if it has one.

    Such texts sort as their times do, and each time has just one.
    """
    return time.isoformat(" ", "milliseconds").replace(".000", "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

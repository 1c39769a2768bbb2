"""Validated options. Nothing here is slow to import."""

import math
import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from tastesim.errors import InputError, LimitError, OptionError
from tastesim.messages import hint, option
from tastesim.text import can_be_name, quoted

Names = str | int | Iterable[str | int]

# Each method is a module of its name. Importing them would import SQLAlchemy.
_METHOD_FILES = os.listdir(os.path.join(os.path.dirname(__file__), "recommend", "sql", "methods"))
METHODS = ("auto", *sorted(f[:-3] for f in _METHOD_FILES if f.endswith(".py") and f[0].isalpha()))
MAX_VALUE = 1e12  # of an event
MAX_RATING = 1e9
MAX_NAMES = 10_000  # in one group, or in one option that names items
MAX_TAGS = 50
_ALL = 2**31 - 1  # more rows than any list has, and an integer on every engine


def as_number(value: Any) -> float:
    """`value` as a number, or NaN if it is none. `float` alone would take True, b"1" and "1_0"."""
    if isinstance(value, bool | bytes) or (isinstance(value, str) and "_" in value):
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def quoted_value(value: object) -> str:
    """A caller's value, for a message. Python refuses to print a very large whole number."""
    is_huge = isinstance(value, int) and value.bit_length() > 200
    return "that is so large" if is_huge else quoted(str(value))


def finite_rating(value: Any) -> float:
    number = as_number(value)
    if not abs(number) <= MAX_RATING:
        shown = quoted_value(value)
        raise InputError(
            f"The rating {shown} is not a finite number of at most {MAX_RATING:,.0f} in size. "
            "Give one such as 4 or 3.5, with a point for decimals."
        )
    return number


def whole_number(value: Any, name: str, least: int) -> int:
    """The value of the option `name`."""
    try:
        number = operator.index(value)
    except TypeError:
        number = least - 1
    if number < least:
        raise OptionError(option(name) + f" must be a whole number, {least} or more.")
    return min(number, _ALL)


def names_in(names: Names, name: str, most: int) -> tuple[str, ...]:
    """One name or several, as text, from the option `name`."""
    if type(names) is str:
        return (names,)
    several = isinstance(names, Iterable) and not isinstance(names, str | bytes)
    listed: tuple[Any, ...] = tuple(islice(names, most + 1)) if several else (names,)  # type: ignore[arg-type]
    if len(listed) > most:
        raise LimitError(option(name) + f" takes at most {most:,} names.", hint("give fewer"))
    for kind in set(map(type, listed)) - {str}:
        if not can_be_name(kind):
            raise OptionError(
                option(name) + f" takes names, not {kind.__name__}.",
                hint("give a name", "a list of names"),
            )
    return tuple(map(str, listed))


@dataclass(frozen=True, slots=True)
class Page:
    """The ranks after `offset`, up to and including `last`."""

    offset: int
    last: int

    @classmethod
    def of(cls, n: int, offset: int = 0) -> "Page":
        skipped = whole_number(offset, "offset", 0)
        return cls(skipped, min(skipped + whole_number(n, "n", 1), _ALL))

    @classmethod
    def within(cls, options: Mapping[str, Any]) -> "Page":
        """From options that have been checked."""
        return cls(options["offset"], min(options["offset"] + options["n"], _ALL))


def method_name(name: str) -> str:
    """One of `METHODS`."""
    name = str(name).strip().lower()
    if name not in METHODS:
        raise OptionError(f"There is no method {quoted(name)}.", hint("use " + ", ".join(METHODS)))
    return name


def given_ratings(pairs: Iterable[str]) -> dict[str, float]:
    """A visitor's ratings, from text of the form ITEM=RATING."""
    given: dict[str, float] = {}
    for pair in pairs:
        item, _, text = pair.rpartition("=")
        if not item:
            raise OptionError(
                f"{quoted(pair)} is not ITEM=RATING. Write it as in Phoenix=5, or =1 for a like."
            )
        if given.setdefault(item, finite_rating(text)) != finite_rating(text):
            raise InputError(f"{quoted(item)} is given two ratings. Keep one.")
    return given

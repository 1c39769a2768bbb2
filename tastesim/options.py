"""Validated options. Nothing here is slow to import."""

import math
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from tastesim.errors import InputError, LimitError, OptionError
from tastesim.text import quoted

METHODS = ("auto", "nearest", "users", "items", "popular")
MAX_RATING = 1e9
MAX_NAMES = 10_000  # in one group, --given or --exclude
MAX_TAGS = 50
_ALL = 2**31 - 1  # more rows than any list has, and an integer on every engine


def finite_rating(value: Any) -> float:
    try:
        number = math.nan if isinstance(value, bool) or "_" in str(value) else float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) <= MAX_RATING:
        shown = "that is so large" if isinstance(value, int) and value > 1 else quoted(str(value))
        raise InputError(
            f"The rating {shown} is not a finite number of at most {MAX_RATING:,.0f} in size. "
            "Give one such as 4 or 3.5, with a point for decimals."
        )
    return number


def whole_number(value: Any, option: str, least: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = least - 1
    if number < least:
        raise OptionError(f"{option} must be a whole number, {least} or more.")
    return min(number, _ALL)


def names_in(names: str | int | Iterable[str | int], option: str, most: int) -> tuple[str, ...]:
    """One name or several, as text."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    listed = tuple(map(str, islice(names, most + 1))) if several else (str(names),)  # type: ignore[arg-type]
    if len(listed) > most:
        raise LimitError(f"{option} takes at most {most:,} names. Give fewer.")
    return listed


@dataclass(frozen=True, slots=True)
class Page:
    """The ranks after `offset`, up to and including `last`."""

    offset: int
    last: int

    @classmethod
    def of(cls, n: int, offset: int = 0) -> "Page":
        skipped = whole_number(offset, "--offset", 0)
        return cls(skipped, min(skipped + whole_number(n, "-n", 1), _ALL))


@dataclass(frozen=True, slots=True)
class Method:
    """A method, with the options that only `nearest` takes."""

    name: str = "auto"
    metric: str | None = None
    k: int | None = None
    min_shared: int | None = None

    @classmethod
    def of(
        cls,
        name: str = "auto",
        metric: str | None = None,
        k: int | None = None,
        min_shared: int | None = None,
    ) -> "Method":
        name = str(name).strip().lower()
        if name not in METHODS:
            raise OptionError(f"There is no method {quoted(name)}. Use {', '.join(METHODS)}.")
        given = {"--metric": metric, "--k": k, "--min-shared": min_shared}
        for option, value in given.items():
            if value is not None and name not in ("auto", "nearest"):
                raise OptionError(
                    f"The {name} method cannot use {option}. Leave it out, or use --method nearest."
                )
        return cls(
            "nearest" if any(value is not None for value in given.values()) else name,
            metric,
            None if k is None else whole_number(k, "--k", 1),
            None if min_shared is None else whole_number(min_shared, "--min-shared", 1),
        )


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

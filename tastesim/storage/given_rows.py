"""Checking the events and ratings that a program hands over, before any database is touched."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any

from tastesim.errors import InputError
from tastesim.options import finite_rating
from tastesim.text import checked_name, clean_name, quoted

MAX_AMOUNT = 1e9
Time = datetime | date | str | float
Event = tuple[str, str, str, float, str | None]
"""User, item, kind, amount, and the time as it is stored, or None for now."""
Rating = tuple[str, str, float | None, str | None]
"""User, item, the rating or None for a like, and the time as for an `Event`."""

_EPOCH = datetime(1970, 1, 1)
_STORED_TIME = re.compile(r"\d{4}-\d\d-\d\d ([01]\d|2[0-3]):\d\d:\d\d", re.ASCII)
_EVENT_FIELDS = ("user", "item", "kind", "amount", "at")


def fields_of(rows: object, names: Sequence[str], required: int) -> Iterator[Sequence[Any]]:
    """Each row's values for `names`, from a tuple or a mapping. Those left out are None."""
    shape = f"tuples or dicts of {', '.join(names)}"
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise InputError("The rows are not a list.", f"Give a list of {shape}.")
    for number, row in enumerate(rows, 1):
        if type(row) is not tuple:
            if isinstance(row, Mapping):
                row = tuple(map(row.get, names)) if row.keys() <= {*names} else ()
            else:
                is_row = isinstance(row, Iterable) and not isinstance(row, str | bytes)
                row = tuple(row) if is_row else ()
        if not required <= len(row) <= len(names):
            raise InputError(
                f"Row {number:,} is not of the right form.",
                f"Give {shape}, with at least the first {required}.",
            )
        yield row + (None,) * (len(names) - len(row))


def checked_ratings(rows: object) -> list[Rating]:
    latest = _latest_time()
    return [
        (
            checked_name(user, "user name"),
            checked_name(item, "item name"),
            None if rating is None else finite_rating(rating),
            None if at is None else _time(at, latest),
        )
        for user, item, rating, at in fields_of(rows, ("user", "item", "rating", "at"), 2)
    ]


def checked_events(rows: object) -> list[Event]:
    latest = _latest_time()
    names: dict[str, str] = {}  # a log repeats its names and kinds many times
    kinds: dict[str, str] = {}

    def name(value: Any, what: str) -> str:
        if type(value) is not str:
            return checked_name(value, what)
        return names.get(value) or names.setdefault(value, checked_name(value, what))

    def kind_of(value: Any) -> str:
        if type(value) is not str:
            return kind_name(value)
        return kinds.get(value) or kinds.setdefault(value, kind_name(value))

    return [
        (
            name(user, "user name"),
            name(item, "item name"),
            kind_of(kind),
            1.0 if amount is None else _amount(amount),
            None if at is None else _time(at, latest),
        )
        for user, item, kind, amount, at in fields_of(rows, _EVENT_FIELDS, 3)
    ]


def kind_name(kind: object) -> str:
    """The stored form of a kind's name."""
    if not isinstance(kind, str):
        raise InputError("The kind of event is missing or is not text.", "Give one such as view.")
    return clean_name(kind, "kind of event").lower()


def number(value: Any) -> float:
    """`value` as a number, or NaN."""
    if isinstance(value, bool | bytes) or (isinstance(value, str) and "_" in value):
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def shown(value: object) -> str:
    """Python refuses to print a very large whole number."""
    is_huge = isinstance(value, int) and value.bit_length() > 200
    return "that is so large" if is_huge else quoted(str(value))


def _amount(value: object) -> float:
    amount = number(value)
    if 0 <= amount <= MAX_AMOUNT:
        return amount
    raise InputError(
        f"The amount {shown(value)} is not a finite number from 0 to {MAX_AMOUNT:,.0f}.",
        "To take something back, add a refund or a remove_from_cart with a positive amount."
        if -math.inf < amount < 0
        else "Give one such as 2 or 1.5.",
    )


def _latest_time() -> str:
    """A day ahead, which leaves room for a wrong clock or a time zone that was left out."""
    return f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%d %H:%M:%S}"


def _time(value: Any, latest: str) -> str:
    stored = _stored_time(value)
    if stored > latest:
        raise InputError(
            f"The time {shown(value)} is more than a day in the future.",
            "Give the time at which it happened, or leave it out to use the present time.",
        )
    return stored


def _stored_time(value: Any) -> str:
    try:
        if type(value) is str and _STORED_TIME.fullmatch(value) and datetime.fromisoformat(value):
            return value
        moment = _moment(value)
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
        return moment.isoformat(" ", "seconds")
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"The time {shown(value)} is no time.",
            "Give one such as 2024-03-09 or 2024-03-09 18:02:11, or the seconds since 1970.",
        ) from None


def _moment(value: Any) -> datetime:
    if isinstance(value, datetime) and value == value:  # pandas' NaT does not
        return value
    if isinstance(value, str):
        # Up to eight digits are a date, such as 20240309, or a slip.
        if len(value) <= 8 or not value.replace(".", "", 1).isdigit():
            return datetime.fromisoformat(value.strip())
    elif isinstance(value, bool) or not isinstance(value, Real):
        return datetime.fromisoformat(str(value))  # a date, or NumPy's time
    return _EPOCH + timedelta(seconds=float(value))

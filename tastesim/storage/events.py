"""Storing events, and the kinds of event that a database knows."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection, select

from tastesim.errors import ConflictError, InputError
from tastesim.messages import Placeholder, command, hint
from tastesim.options import MAX_VALUE, as_number, quoted_value
from tastesim.results import Change
from tastesim.storage import bulk_writes
from tastesim.storage.bulk_writes import add_events
from tastesim.storage.names.lookup import Found, add_all, add_new
from tastesim.storage.schema.tables import (
    MAX_KIND_LENGTH,
    MAX_WEIGHT,
    event_kinds,
    events,
    items,
    users,
)
from tastesim.storage.statements import fetch
from tastesim.storage.store import Store
from tastesim.storage.writes import (
    change_of,
    checked_time,
    fields_of,
    latest_time,
    present_time,
)
from tastesim.text import checked_name, clean_name, quoted

MAX_AMOUNT = 1e9
Event = tuple[str, str, str, float, str | None, float | None]
"""User, item, kind, amount, the time as it is stored or None for now, and the value."""

PAST = {
    "view": ("viewed", ""),
    "click": ("clicked", ""),
    "cart": ("put", " in the cart"),
    "wishlist": ("put", " on the wishlist"),
    "purchase": ("bought", ""),
    "watch": ("watched", ""),
    "play": ("played", ""),
    "read": ("read", ""),
    "like": ("liked", ""),
    "dislike": ("disliked", ""),
}
"""The words of a reason before and after its item. Other kinds read as "your download of Mug"."""

BUILT_IN: dict[str, str | None] = dict.fromkeys(PAST)
BUILT_IN |= {"remove_from_cart": "cart", "refund": "purchase"}
"""The kinds of a new database, each with the kind that it cancels."""

_ROW = event_kinds.c
_NAMES = select(_ROW.kind).order_by(_ROW.kind)


@dataclass(frozen=True, slots=True)
class EventKind:
    """A kind of event.

    Attributes:
        kind: Its name.
        weight: How much interest one event shows. A purchase is 1, and below 0 counts against.
        consumes: Whether the item then leaves the user's lists.
        cancels: The kind from whose amount it subtracts, if any. Its own weight is then unused.
    """

    kind: str
    weight: float
    consumes: bool
    cancels: str | None


def read(connection: Connection, kind: str | None = None) -> list[EventKind]:
    """Every kind, or one."""
    query = select(event_kinds).order_by(_ROW.cancels.is_not(None), _ROW.weight, _ROW.kind)
    if kind is not None:
        require_among([kind], names(connection))
        query = query.where(_ROW.kind == kind)
    return [EventKind(*row) for row in connection.execute(query)]


def names(connection: Connection) -> Sequence[str]:
    return [kind for (kind,) in fetch(connection, _NAMES)]


def kind_name(kind: object) -> str:
    """The stored form of a kind's name."""
    if not isinstance(kind, str):
        raise InputError("The kind of event is missing or is not text.", "Give one such as view.")
    return clean_name(kind, "kind of event").lower()


def require_among(kinds: Iterable[str], known: Collection[str]) -> None:
    for kind in dict.fromkeys(kinds):
        if kind not in known:
            raise unknown_kind(kind, known)


def unknown_kind(kind: str, known: Iterable[str]) -> InputError:
    cause = f"There is no kind of event named {quoted(kind)}."
    if kind == "rating":
        return InputError(cause, hint("store a rating with " + command("rate")))
    adding = command("kinds", kind[:MAX_KIND_LENGTH], Placeholder("WEIGHT"))
    return InputError(cause, f"The kinds are {', '.join(known)}.", hint("add it with " + adding))


def set_kind(store: Store, kind: str, weight: object, consumes: bool | None) -> None:
    """Add a kind or change one. With `consumes` None, a kind keeps what it has."""
    if kind == "rating" or len(kind) > MAX_KIND_LENGTH or re.search(r"[^\w .:/-]", kind):
        raise InputError(
            f"{quoted(kind)} cannot name a kind of event.",
            f"Give up to {MAX_KIND_LENGTH} letters, digits or _, other than rating, as in share.",
        )
    if not abs(as_number(weight)) <= MAX_WEIGHT:
        raise InputError(
            f"The weight {quoted_value(weight)} is not a number "
            f"from -{MAX_WEIGHT} to {MAX_WEIGHT}.",
            "Give one such as 0.5, which is half a purchase.",
        )
    values = {"weight": as_number(weight)} | ({} if consumes is None else {"consumes": consumes})
    with store.writing() as connection:
        if cancelled := connection.scalar(select(_ROW.cancels).where(_ROW.kind == kind)):
            raise ConflictError(
                f"{quoted(kind)} subtracts from {quoted(cancelled)}, and has no weight of its own.",
                hint("change that with " + command("kinds", cancelled, Placeholder("WEIGHT"))),
            )
        if not connection.execute(event_kinds.update().where(_ROW.kind == kind), values).rowcount:
            connection.execute(event_kinds.insert(), {"kind": kind, **values})


def checked_events(rows: object) -> list[Event]:
    latest, fields = latest_time(), ("user", "item", "kind", "amount", "at", "value")
    return [
        (
            checked_name(user, "user name"),
            checked_name(item, "item name"),
            kind_name(kind),
            1.0 if amount is None else _number(amount, "amount", MAX_AMOUNT),
            checked_time(at, latest),
            None if value is None else _number(value, "value", MAX_VALUE),
        )
        for user, item, kind, amount, at, value in fields_of(rows, fields, 3)
    ]


def _number(given: object, noun: str, most: float) -> float:
    number = as_number(given)
    if 0 <= number <= most:
        return number
    raise InputError(
        f"The {noun} {quoted_value(given)} is not a finite number from 0 to {most:,.0f}.",
        f"To take something back, add a refund or a remove_from_cart with a positive {noun}."
        if -math.inf < number < 0
        else "Give one such as 2 or 1.5.",
    )


# From this many rows on, it is quicker to turn the triggers off and update the totals afterwards.
# SQLite's triggers run for each row. PostgreSQL's run once for a statement, and turning them off
# keeps other writers waiting.
_BULK_FROM = {"sqlite": 200, "postgresql": 10_000}


def add(store: Store, rows: Sequence[Event]) -> list[Change]:
    """Store the events in one transaction."""
    user_names, item_names, kind_names, amounts, times, values = (
        zip(*rows, strict=True) if rows else [()] * 6
    )
    if not store.exists():  # a refused call creates no database
        require_among(kind_names, BUILT_IN)
    is_bulk = len(rows) >= _BULK_FROM[store.engine.dialect.name]
    with ExitStack() as stack:
        opened = bulk_writes.loading(store) if is_bulk else store.writing_for(user_names)
        connection = stack.enter_context(opened)
        require_among(kind_names, names(connection))
        if is_bulk:
            stack.enter_context(store.without_triggers(connection))
        adding = partial(add_all, insert=partial(add_new, store)) if is_bulk else add_all
        actors = adding(connection, users, user_names)
        things = adding(connection, items, item_names)
        moment = present_time()
        columns: bulk_writes.Columns = {
            "user_id": [row.id for row, _ in actors],
            "item_id": [row.id for row, _ in things],
            "kind": kind_names,
            "amount": amounts,
            "occurred_at": [time or moment for time in times],
            "value": values,
        }
        if is_bulk:
            add_events(store, connection, [columns], len(rows))
        elif rows:
            store.insert_many(connection, events, columns)
    return [
        change_of("event", user, item, _described(user, item, kind, amount))
        for user, item, kind, amount in zip(actors, things, kind_names, amounts, strict=True)
    ]


def _described(user: Found, item: Found, kind: str, amount: float) -> str:
    times = "" if amount == 1 else f" ({amount:.15g})"
    return f"Stored {user[0].name}'s {kind} of {item[0].label}{times}."

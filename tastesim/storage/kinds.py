"""The kinds of event, as `kinds` shows and sets them."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from tastesim.errors import ConflictError, InputError
from tastesim.messages import Placeholder, command, hint
from tastesim.storage.given_rows import number, shown
from tastesim.storage.schema.event_tables import MAX_KIND_LENGTH, MAX_WEIGHT
from tastesim.storage.schema.tables import event_kinds
from tastesim.storage.statements import fetch
from tastesim.storage.store import Store
from tastesim.text import quoted

BUILT_IN: dict[str, str | None] = {
    **dict.fromkeys(("view", "click", "cart", "wishlist", "purchase", "watch", "play", "read")),
    **dict.fromkeys(("like", "dislike")),
    "remove_from_cart": "cart",
    "refund": "purchase",
}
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
    if not abs(number(weight)) <= MAX_WEIGHT:
        raise InputError(
            f"The weight {shown(weight)} is not a number from -{MAX_WEIGHT} to {MAX_WEIGHT}.",
            "Give one such as 0.5, which is half a purchase.",
        )
    values = {"weight": number(weight)} | ({} if consumes is None else {"consumes": consumes})
    with store.writing() as connection:
        if cancelled := connection.scalar(select(_ROW.cancels).where(_ROW.kind == kind)):
            raise ConflictError(
                f"{quoted(kind)} subtracts from {quoted(cancelled)}, and has no weight of its own.",
                hint("change that with " + command("kinds", cancelled, Placeholder("WEIGHT"))),
            )
        if not connection.execute(event_kinds.update().where(_ROW.kind == kind), values).rowcount:
            connection.execute(event_kinds.insert(), {"kind": kind, **values})

"""The kinds of event, as `kinds` shows and sets them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, select

from tastesim.errors import ConflictError, InputError
from tastesim.messages import Placeholder, command, hint
from tastesim.storage.schema.event_tables import MAX_KIND_LENGTH
from tastesim.storage.schema.tables import event_kinds
from tastesim.text import clean_name, quoted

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


def kind_name(kind: object) -> str:
    """The stored form of a kind's name."""
    if not isinstance(kind, str):
        raise InputError("The kind of event is missing or is not text.", "Give one such as view.")
    return clean_name(kind, "kind of event").lower()


def read(connection: Connection, kind: str | None = None) -> list[EventKind]:
    """Every kind, or one."""
    query = select(event_kinds).order_by(_ROW.cancels.is_not(None), _ROW.weight, _ROW.kind)
    if kind is not None:
        require_known(connection, [kind])
        query = query.where(_ROW.kind == kind)
    return [EventKind(*row) for row in connection.execute(query)]


def require_known(connection: Connection, kinds: Iterable[str]) -> None:
    known = connection.scalars(_NAMES).all()
    for kind in kinds:
        if kind not in known:
            raise unknown_kind(kind, known)


def unknown_kind(kind: str, known: Iterable[str]) -> InputError:
    cause = f"There is no kind of event named {quoted(kind)}."
    if kind == "rating":
        return InputError(cause, hint("store a rating with " + command("rate")))
    adding = command("kinds", kind[:MAX_KIND_LENGTH], Placeholder("WEIGHT"))
    return InputError(cause, f"The kinds are {', '.join(known)}.", hint("add it with " + adding))


def store(connection: Connection, kind: str, weight: float, consumes: bool | None) -> None:
    """Add a kind or change one. With `consumes` None, a kind keeps what it has."""
    if kind == "rating" or len(kind) > MAX_KIND_LENGTH or re.search(r"[^\w .:/-]", kind):
        raise InputError(
            f"{quoted(kind)} cannot name a kind of event.",
            f"Give up to {MAX_KIND_LENGTH} letters, digits or _, other than rating, as in share.",
        )
    if cancelled := connection.scalar(select(_ROW.cancels).where(_ROW.kind == kind)):
        raise ConflictError(
            f"{quoted(kind)} subtracts from {quoted(cancelled)}, and has no weight of its own.",
            hint("change that with " + command("kinds", cancelled, Placeholder("WEIGHT"))),
        )
    values = {"weight": weight} | ({} if consumes is None else {"consumes": consumes})
    if not connection.execute(event_kinds.update().where(_ROW.kind == kind), values).rowcount:
        connection.execute(event_kinds.insert(), {"kind": kind, **values})

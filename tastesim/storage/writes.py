"""Small writes: ratings, hidden items and users. Names are exact, as `lookup` takes them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Table, bindparam, func, select, text

from tastesim.errors import InputError, OptionError
from tastesim.messages import hint
from tastesim.results import Change
from tastesim.storage import bulk_writes, list_tables
from tastesim.storage.dialects import Expression
from tastesim.storage.given_rows import Rating
from tastesim.storage.names.lookup import Named, add_all, find_item, find_user
from tastesim.storage.scale import SET_SCALE, inlier_range, read_scale
from tastesim.storage.schema.scale_rules import STORED_FROM
from tastesim.storage.schema.tables import events, hidden_items, items, ratings, users
from tastesim.storage.statements import fetch
from tastesim.storage.store import Store
from tastesim.text import counted

Found = tuple[Named, bool]
"""A user or an item, and whether this write added it."""


def _is_pair(table: Table) -> Expression:
    return (table.c.user_id == bindparam("user")) & (table.c.item_id == bindparam("item"))


_STORED_RATING = select(ratings.c.rating).where(_is_pair(ratings))
# As text, which both stores take, and which leaves the time in the form that is stored.
_SET_RATING = text(
    "INSERT INTO ratings (user_id, item_id, rating, rated_at) VALUES (:user, :item, :rating, :at) "
    "ON CONFLICT (user_id, item_id) "
    "DO UPDATE SET rating = excluded.rating, rated_at = excluded.rated_at"
)


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)


def missing_rating() -> OptionError:
    return OptionError("The rating is missing. Only a like needs none.", "Give one such as 4.")


def _pair(user: Named, item: Named) -> dict[str, int]:
    return {"user": user.id, "item": item.id}


def change_of(
    action: str,
    user: Found,
    item: Found,
    message: str,
    rating: float | None = None,
    previous: float | None = None,
) -> Change:
    """What a write did that may have added its user or its item."""
    added: tuple[str, ...] = ()
    if user[1] or item[1]:
        for (row, is_new), kind in ((user, "user"), (item, "item")):
            if is_new:
                added += (row.name,)
                message += f" Added {row.name} as a new {kind}."
    changed = rating is None or rating != previous
    return Change(action, user[0].name, item[0].name, rating, previous, changed, message, added)


def rate(store: Store, connection: Connection, rows: Sequence[Rating]) -> list[Change]:
    """Store ratings, where None is a like. Of several for one pair, the last stands."""
    scale = read_scale(connection)
    if not scale.likes and any(row[2] is None for row in rows):
        raise missing_rating()
    values = [1.0 if row[2] is None else row[2] for row in rows]
    for value in dict.fromkeys(values):
        scale.check(value)
    raters = add_all(connection, users, [row[0] for row in rows])
    rated = add_all(connection, items, [row[1] for row in rows])
    latest: dict[tuple[int, int], dict[str, Any]] = {}
    changes, present = [], str(now())
    for user, item, rating, (*_, at) in zip(raters, rated, values, rows, strict=True):
        key, pair = (user[0].id, item[0].id), _pair(user[0], item[0])
        if key in latest:
            previous = latest[key]["rating"]
        else:
            previous = None if user[1] or item[1] else _stored_rating(connection, pair)
        latest[key] = {**pair, "rating": rating, "at": at or present}
        was = "" if previous in (None, rating) else f" (it was {previous:g})"
        message = f"{user[0].name} rated {item[0].label} {rating:g}{was}."
        changes.append(change_of("rate", user, item, message, rating, previous))
    if len(latest) > 1 and not (scale.likes or scale.configured or scale.accepted):
        _rate_first(store, connection, [*latest.values()])
    elif len(latest) > 1:
        connection.execute(_SET_RATING, [*latest.values()])
    elif latest:
        fetch(connection, _SET_RATING, *latest.values())
    return changes


def _stored_rating(connection: Connection, pair: dict[str, int]) -> float | None:
    return next((rating for (rating,) in fetch(connection, _STORED_RATING, pair)), None)


def _rate_first(store: Store, connection: Connection, rows: list[dict[str, Any]]) -> None:
    """Ratings that may settle the scale do so together, as an import's do."""
    stored = connection.scalars(select(ratings.c.rating).limit(STORED_FROM)).all()
    values = [row["rating"] for row in rows]
    low, high = inlier_range([*stored, *values], len(stored) + len(values))
    if far := [value for value in values if not low <= value <= high]:
        raise InputError(
            f"The rating {far[0]:g} lies far from the rest, which run from {low:g} to {high:g}.",
            hint("correct it", "set the scale with " + SET_SCALE),
        )
    # SQLite's triggers would settle it on the first fifty. PostgreSQL's wait for the commit.
    settles = len(stored) < STORED_FROM < len(stored) + len(values)
    if settles and connection.dialect.name == "sqlite":
        with bulk_writes.without_triggers(store, connection):
            connection.execute(_SET_RATING, rows)
            bulk_writes.renew(store, connection)
            bulk_writes.count_changes(connection, len(rows))
    else:
        connection.execute(_SET_RATING, rows)


def unrate(connection: Connection, user_name: str, item_name: str) -> Change:
    user, item = find_user(connection, user_name), find_item(connection, item_name)
    removal = ratings.delete().where(_is_pair(ratings)).returning(ratings.c.rating)
    removed = connection.scalar(removal, _pair(user, item))
    if removed is None:
        message = f"{user.name} has not rated {item.label}, so nothing changed."
        return Change("unrate", user.name, item.name, None, None, False, message)
    message = f"Removed {user.name}'s rating of {item.label} ({removed:g})."
    return Change("unrate", user.name, item.name, None, float(removed), True, message)


def set_hidden(connection: Connection, user_name: str, item_name: str, *, hidden: bool) -> Change:
    user, item = find_user(connection, user_name), find_item(connection, item_name)
    removal = hidden_items.delete().where(_is_pair(hidden_items))
    was_hidden = connection.execute(removal, _pair(user, item)).rowcount > 0
    if hidden:
        connection.execute(hidden_items.insert(), {"user_id": user.id, "item_id": item.id})
    changed = was_hidden != hidden
    state = ("now" if changed else "already") if hidden else ("no longer" if changed else "not")
    message = f"{item.label} is {state} hidden from {user.name}."
    return Change(
        "hide" if hidden else "unhide", user.name, item.name, None, None, changed, message
    )


def forget(connection: Connection, user_name: str, schema: str | None) -> Change:
    user = find_user(connection, user_name)
    rated, logged = (
        connection.scalar(select(func.count()).where(table.c.user_id == user.id)) or 0
        for table in (ratings, events)
    )
    connection.execute(users.delete().where(users.c.id == user.id))
    list_tables.forget(connection, user.name, schema)
    erased = [counted(rated, "rating")] if rated or not logged else []
    erased += [counted(logged, "event")] if logged else []
    message = f"Erased {user.name} and their {' and '.join(erased)}."
    return Change("forget", user.name, None, None, None, True, message)

"""Single writes: ratings, hidden items and users."""

from datetime import UTC, datetime

from sqlalchemy import Connection, Table, bindparam, select

from tastesim.results import Change
from tastesim.storage import list_tables
from tastesim.storage.dialects import Expression
from tastesim.storage.lookup import Named, find_item, find_or_add, find_user
from tastesim.storage.scale import read_scale
from tastesim.storage.schema.tables import hidden_items, items, ratings, user_totals, users
from tastesim.text import counted


def _is_pair(table: Table) -> Expression:
    return (table.c.user_id == bindparam("user")) & (table.c.item_id == bindparam("item"))


_STORED_RATING = select(ratings.c.rating).where(_is_pair(ratings))
_ADD_RATING = ratings.insert()
_CHANGE_RATING = ratings.update().where(_is_pair(ratings))


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)


def _pair(user: Named, item: Named) -> dict[str, int]:
    return {"user": user.id, "item": item.id}


def rate(connection: Connection, user_name: str, item_name: str, rating: float) -> Change:
    read_scale(connection).check(rating)
    user, new_user = find_or_add(connection, users, user_name)
    item, new_item = find_or_add(connection, items, item_name)
    previous = connection.scalar(_STORED_RATING, _pair(user, item))
    values = {"rating": rating, "rated_at": now()}
    if previous is None:
        connection.execute(_ADD_RATING, {"user_id": user.id, "item_id": item.id, **values})
    else:
        connection.execute(_CHANGE_RATING, {**_pair(user, item), **values})
    message = f"{user.name} rated {item.label} {rating:g}"
    message += "." if previous in (None, rating) else f" (it was {previous:g})."
    added = {"user": user.name} if new_user else {}
    added |= {"item": item.name} if new_item else {}
    message += "".join(f" Added {name} as a new {kind}." for kind, name in added.items())
    changed = previous != rating
    return Change(
        "rate", user.name, item.name, rating, previous, changed, message, (*added.values(),)
    )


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
    count = connection.scalar(select(user_totals.c.ratings).where(user_totals.c.user_id == user.id))
    connection.execute(users.delete().where(users.c.id == user.id))
    list_tables.forget(connection, user.name, schema)
    message = f"Erased {user.name} and their {counted(count or 0, 'rating')}."
    return Change("forget", user.name, None, None, None, True, message)

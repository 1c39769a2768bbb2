"""Single writes of ratings and hidden items, and the checks on the rows that a program gives."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select, text

from tastesim.errors import InputError, OptionError
from tastesim.messages import hint
from tastesim.options import finite_rating, quoted_value
from tastesim.results import Change
from tastesim.storage import bulk_writes
from tastesim.storage.dialects import Expression
from tastesim.storage.names.lookup import Found, Named, add_all, find_item, find_user
from tastesim.storage.scale import SET_SCALE, inlier_range, read_scale
from tastesim.storage.schema.scale_rules import STORED_FROM
from tastesim.storage.schema.tables import hidden_items, items, ratings, users
from tastesim.storage.statements import fetch
from tastesim.storage.store import Store
from tastesim.text import checked_name, time_text

Time = datetime | date | str | float
Rating = tuple[str, str, float | None, str | None]
"""User, item, the rating or None for a like, and the time as it is stored or None for now."""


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
    latest = latest_time()
    return [
        (
            checked_name(user, "user name"),
            checked_name(item, "item name"),
            None if rating is None else finite_rating(rating),
            checked_time(at, latest),
        )
        for user, item, rating, at in fields_of(rows, ("user", "item", "rating", "at"), 2)
    ]


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None, microsecond=0)


def present_time() -> str:
    """The time of a rating or an event that names none."""
    return time_text(datetime.now(UTC).replace(tzinfo=None))


def latest_time() -> datetime:
    """A day ahead, which leaves room for a wrong clock or a time zone that was left out."""
    return now() + timedelta(days=1)


def checked_time(value: object, latest: datetime) -> str | None:
    """A caller's time as it is stored: as text, in UTC."""
    if value is None:
        return None
    try:
        moment = _moment(value)
        if moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"The time {quoted_value(value)} is no time.",
            "Give one such as 2024-03-09 or 2024-03-09 18:02:11, or the seconds since 1970.",
        ) from None
    if moment > latest:
        raise InputError(
            f"The time {quoted_value(value)} is more than a day in the future.",
            "Give the time at which it happened, or leave it out to use the present time.",
        )
    return time_text(moment)


def _moment(value: Any) -> datetime:
    if isinstance(value, datetime) and value == value:  # false for pandas' missing time, NaT
        return value
    if isinstance(value, str):
        # Up to eight digits are a date such as 20240309, or a mistake, and not seconds since 1970.
        if len(value) <= 8 or not value.replace(".", "", 1).isdigit():
            return datetime.fromisoformat(value.strip())
    elif isinstance(value, bool) or not isinstance(value, Real):
        return datetime.fromisoformat(str(value))  # a date, or NumPy's time
    return datetime(1970, 1, 1) + timedelta(seconds=float(value))


def _is_pair(table: Table) -> Expression:
    return (table.c.user_id == bindparam("user")) & (table.c.item_id == bindparam("item"))


_STORED_RATING = select(ratings.c.rating).where(_is_pair(ratings))
# Plain text, since SQLAlchemy builds an upsert for one dialect only, and would reformat the time.
_SET_RATING = text(
    "INSERT INTO ratings (user_id, item_id, rating, rated_at) VALUES (:user, :item, :rating, :at) "
    "ON CONFLICT (user_id, item_id) "
    "DO UPDATE SET rating = excluded.rating, rated_at = excluded.rated_at"
)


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
    """The result of a write that may have added its user or its item."""
    added: tuple[str, ...] = ()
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
    changes, present = [], present_time()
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
    elif len(latest) == 1:  # This saves a tenth of the time of one rating and the next list.
        fetch(connection, _SET_RATING, *latest.values())
    elif latest:
        connection.execute(_SET_RATING, [*latest.values()])
    return changes


def _stored_rating(connection: Connection, pair: dict[str, int]) -> float | None:
    return next((rating for (rating,) in fetch(connection, _STORED_RATING, pair)), None)


def _rate_first(store: Store, connection: Connection, rows: list[dict[str, Any]]) -> None:
    """Store ratings while the scale is not yet fixed. All of them together decide it."""
    stored = connection.scalars(select(ratings.c.rating).limit(STORED_FROM)).all()
    values = [row["rating"] for row in rows]
    low, high = inlier_range([*stored, *values], len(stored) + len(values))
    if far := [value for value in values if not low <= value <= high]:
        raise InputError(
            f"The rating {far[0]:g} lies far from the rest, which run from {low:g} to {high:g}.",
            hint("correct it", "set the scale with " + SET_SCALE),
        )
    # SQLite's triggers would fix the scale as soon as there are enough ratings, halfway through
    # these rows. PostgreSQL's wait for the commit.
    settles = len(stored) < STORED_FROM < len(stored) + len(values)
    if settles and connection.dialect.name == "sqlite":
        with store.without_triggers(connection):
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

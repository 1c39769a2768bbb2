"""What the page stores: sessions, guests' names, the questionnaire, and undone ratings."""

import hashlib
import hmac
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import count

from sqlalchemy import Connection, Table, Text, cast, exists, or_, select, text

from tastesim.errors import ConflictError, InputError, UnknownNameError
from tastesim.results import Change
from tastesim.storage.dialects import Expression, Query, ordered_join
from tastesim.storage.names.lookup import (
    Named,
    case_twins,
    find_item,
    find_or_add,
    find_user,
    match,
)
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import (
    items,
    pins,
    questionnaire,
    ratings,
    released_users,
    sessions,
    users,
)
from tastesim.storage.store import Store
from tastesim.storage.writes import checked_ratings, now, rate
from tastesim.text import MAX_NAME_LENGTH, quoted

_USES = (
    *(ratings, tables.events, tables.hidden_items, tables.impressions, sessions, questionnaire),
    *(tables.item_tags, tables.item_attributes, tables.item_content),
)


def is_unused(table: Table, row_id: int | Expression) -> Expression:
    """Whether a user or an item is only a name."""
    keys = (key for each in _USES for key in each.foreign_keys if key.references(table))
    uses = [exists().where(key.parent == row_id) for key in keys]
    if table is items:
        titled = items.alias("titled")
        uses.append(exists().where(titled.c.id == row_id, titled.c.title.is_not(None)))
    return ~or_(*uses)


def remove_if_unused(connection: Connection, table: Table, row_id: int) -> bool:
    removal = table.delete().where(table.c.id == row_id, is_unused(table, row_id))
    return connection.execute(removal).rowcount > 0


def is_new_name(connection: Connection, table: Table, name: str) -> bool:
    try:
        return not (match(connection, table, name) or case_twins(connection, table, name))
    except UnknownNameError:  # it is the title of several items
        return False


def rating_time(connection: Connection, user_name: str, item_name: str) -> str | None:
    user, item = match(connection, users, user_name), match(connection, items, item_name)
    if not (user and item):
        return None
    pair = (ratings.c.user_id == user.id) & (ratings.c.item_id == item.id)
    return connection.scalar(select(cast(ratings.c.rated_at, Text)).where(pair))


# As text, so that the time is stored in the very form in which `rating_time` read it.
_SET_TIME = text("UPDATE ratings SET rated_at = :at WHERE user_id = :user AND item_id = :item")


def restore_rating(
    store: Store, connection: Connection, user: str, item: str, rating: float, at: str | None
) -> Change:
    pair = {"user": find_user(connection, user).id, "item": find_item(connection, item).id}
    [change] = rate(store, connection, checked_ratings([(user, item, rating)]))
    connection.execute(_SET_TIME, {**pair, "at": at})
    return change


UNCLAIMED_KEPT = timedelta(days=30)  # a session with a claim is kept as long as its person
CODE_LENGTH = 6


@dataclass(frozen=True, slots=True)
class Session:
    """A signed-in browser.

    Attributes:
        role: "host" or "guest".
        code: A short label, by which the host tells apart two guests who ask for one name.
        user_name: The person whom it has claimed.
        wanted: A name in use, for which it has asked the host.
    """

    role: str
    code: str
    user_name: str | None
    wanted: str | None


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _seal(secret: str, token: str) -> str:
    """A hash of the token, keyed by the browser's secret so that the database cannot reveal it."""
    key, text = (each.encode(errors="replace") for each in (secret, token))
    return hmac.digest(key, text, "sha256").hex()


def _is(secret: str) -> Expression:
    return sessions.c.secret_hash == _hash(secret)


def _listing() -> Query:
    wanted = users.alias("wanted")
    named = sessions.outerjoin(users).outerjoin(wanted, wanted.c.id == sessions.c.wanted_id)
    columns = (sessions.c.role, sessions.c.code, users.c.name, wanted.c.name.label("wanted"))
    return select(*columns, sessions.c.secret_hash, sessions.c.token_seal).select_from(named)


_LISTING = _listing()


def open_session(connection: Connection, role: str, token: str, earlier: Sequence[str]) -> str:
    stale = sessions.c.user_id.is_(None) & (sessions.c.opened_at < now() - UNCLAIMED_KEPT)
    connection.execute(sessions.delete().where(stale))
    own = sessions.c.secret_hash.in_([*map(_hash, earlier)]) & (sessions.c.role == role)
    claims = connection.scalars(sessions.delete().where(own).returning(sessions.c.user_id)).all()
    secret = secrets.token_urlsafe(32)
    taken = set(connection.scalars(select(sessions.c.code)))
    while (code := secrets.token_hex(CODE_LENGTH // 2).upper()) in taken:
        pass
    row = {
        "secret_hash": _hash(secret),
        "token_seal": _seal(secret, token),
        "role": role,
        "code": code,
        "user_id": next(filter(None, claims), None),
        "opened_at": now(),
    }
    connection.execute(sessions.insert(), row)
    return secret


def find_sessions(
    connection: Connection, held: Sequence[str], tokens: Mapping[str, str]
) -> dict[str, Session]:
    by_hash = {_hash(secret): secret for secret in held}
    found = {}
    for row in connection.execute(_LISTING.where(sessions.c.secret_hash.in_(by_hash))):
        secret = by_hash[row.secret_hash]
        if row.role in tokens and row.token_seal == _seal(secret, tokens[row.role]):
            found[secret] = Session(*row[:4])
    return found


def end_sessions(connection: Connection, held: Sequence[str] | None) -> None:
    which = sessions.c.role == "guest"
    if held is not None:
        which = sessions.c.secret_hash.in_([*map(_hash, held)])
    connection.execute(sessions.delete().where(which))


def guests(connection: Connection) -> list[Session]:
    query = _LISTING.where(sessions.c.role == "guest").order_by(users.c.id, sessions.c.code)
    return [Session(*row[:4]) for row in connection.execute(query)]


def released(connection: Connection) -> list[str]:
    query = select(users.c.name).where(users.c.id.in_(select(released_users.c.user_id)))
    return list(connection.scalars(query.order_by(users.c.id)))


def claim(connection: Connection, secret: str, name: str) -> bool:
    session = connection.execute(_LISTING.where(_is(secret) & (sessions.c.role == "guest"))).first()
    if session is None:
        raise InputError("Only a signed-in guest can claim a name.", "Open the guests' link.")
    if session.name == name:
        return True
    if session.name is not None:
        raise ConflictError(f"This browser has claimed {quoted(session.name)} already.")
    user, is_new = find_or_add(connection, users, name)
    is_released = exists().where(released_users.c.user_id == user.id)
    # A customer with no rows will have some, and a sync may bring a customer of any name.
    is_free = ~exists().where(tables.settings.c.synced_at.is_not(None))
    if not is_new:
        is_free &= is_unused(users, user.id) & ~exists().select_from(tables.events)
    if connection.scalar(select(is_released | is_free)):
        _give(connection, _is(secret), user)
        return True
    connection.execute(sessions.update().where(_is(secret)).values(wanted_id=user.id))
    return False


def start_afresh(connection: Connection, name: str, rename: Callable[[str, str], object]) -> str:
    """A name for a newcomer who shares this one. Nobody's ratings are lost or passed on."""
    user, stem = find_user(connection, name), name[: MAX_NAME_LENGTH - 20]

    def first_unused(names: Iterable[str]) -> str:
        return next(each for each in names if is_new_name(connection, users, each))

    if connection.scalar(select(exists().where(sessions.c.user_id == user.id))):
        numbered = first_unused(f"{stem} {n}" for n in count(2))  # that guest is still here
        return find_or_add(connection, users, numbered)[0].name
    earlier = first_unused(f"{stem} (earlier{f' {n}' if n > 1 else ''})" for n in count(1))
    _take_away(connection, user)
    rename(user.name, earlier)
    renewed, _ = find_or_add(connection, users, user.name)
    asking = sessions.c.wanted_id == user.id
    connection.execute(sessions.update().where(asking).values(wanted_id=renewed.id))
    return user.name


def release(connection: Connection, name: str) -> None:
    user = find_user(connection, name)
    _take_away(connection, user)
    if not remove_if_unused(connection, users, user.id):
        connection.execute(released_users.insert(), {"user_id": user.id})


def hand_over(connection: Connection, code: str, name: str) -> None:
    user, guest = find_user(connection, name), sessions.c.code == code
    held = connection.execute(select(sessions.c.user_id).where(guest, sessions.c.role == "guest"))
    if (before := held.first()) is None:
        raise InputError("That guest has signed out.", "Ask them to open the guests' link again.")
    _give(connection, guest, user)
    if before.user_id not in (None, user.id):
        remove_if_unused(connection, users, before.user_id)


def _take_away(connection: Connection, user: Named) -> None:
    connection.execute(sessions.update().where(sessions.c.user_id == user.id).values(user_id=None))
    connection.execute(released_users.delete().where(released_users.c.user_id == user.id))


def _give(connection: Connection, session: Expression, user: Named) -> None:
    _take_away(connection, user)
    connection.execute(sessions.update().where(session).values(user_id=user.id, wanted_id=None))


MAX_QUESTIONS = 100  # more than anyone rates on one screen


@dataclass(frozen=True, slots=True)
class Question:
    item_name: str
    title: str | None


@dataclass(frozen=True, slots=True)
class Lesson:
    """The page's questionnaire, and its method and metric where they are pinned."""

    questions: tuple[Question, ...]
    method: str | None
    metric: str | None


_QUESTIONS = (
    select(items.c.name, items.c.title)
    .select_from(ordered_join(questionnaire, items, items.c.id == questionnaire.c.item_id))
    .order_by(questionnaire.c.place)
)


def read_lesson(connection: Connection) -> Lesson:
    pinned = {row.name: row.value for row in connection.execute(select(pins))}
    questions = tuple(Question(*row) for row in connection.execute(_QUESTIONS))
    return Lesson(questions, pinned.get("method"), pinned.get("metric"))


def set_questions(connection: Connection, names: Sequence[str]) -> None:
    earlier = connection.execute(questionnaire.delete().returning(questionnaire)).all()
    added = {row.item_id for row in earlier if row.added}
    asked_at = {row.item_id: row.asked_at for row in earlier}
    # SQLite compares times as text, and a rating of this very instant must come after it.
    just_now = now() - timedelta(microseconds=1)
    rows: dict[int, dict[str, object]] = {}
    for name in names:
        twins = case_twins(connection, items, name)  # `phoenix` means Phoenix
        item, is_new = find_or_add(connection, items, twins[0] if twins else name)
        row = {"item_id": item.id, "place": len(rows), "added": is_new or item.id in added}
        rows.setdefault(item.id, row | {"asked_at": asked_at.get(item.id, just_now)})
    if rows:
        connection.execute(questionnaire.insert(), list(rows.values()))
    for item_id in added - rows.keys():  # a typo leaves nothing behind
        remove_if_unused(connection, items, item_id)


def set_pins(connection: Connection, **values: str | None) -> None:
    connection.execute(pins.delete())
    if rows := [{"name": name, "value": value} for name, value in values.items() if value]:
        connection.execute(pins.insert(), rows)

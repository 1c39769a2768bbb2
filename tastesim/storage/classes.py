"""Ending one class and starting the next. The earlier class is saved as a database of its own."""

import hmac
import secrets
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, select

from tastesim.errors import ConflictError, MissingDatabaseError, StorageError
from tastesim.messages import hint, option
from tastesim.progress import silent
from tastesim.storage import list_tables
from tastesim.storage.backup import back_up
from tastesim.storage.classroom import end_sessions, is_new_name, is_unused
from tastesim.storage.opening import store_at
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import earlier_classes, events, items, settings, users
from tastesim.storage.store import Store
from tastesim.storage.writes import now
from tastesim.text import quoted


@dataclass(frozen=True, slots=True)
class EarlierClass:
    """`saved_in` is a file beside the database, or on PostgreSQL a schema. The time is in UTC."""

    ended_at: datetime
    people: int
    saved_in: str


def why_no_class(connection: Connection) -> str | None:
    """What shows that an application uses this database, whose people must not be cleared."""
    if connection.scalar(select(settings.c.synced_at)):
        return "This database follows an application's tables, so it is no class."
    if someone := connection.scalar(select(users.c.name).join(events).limit(1)):
        return f"This database holds events, such as those of {quoted(someone)}, so it is no class."
    return None


def earlier(connection: Connection) -> list[EarlierClass]:
    listing = select(*earlier_classes.c["ended_at", "people", "saved_in"])
    return [EarlierClass(*row) for row in connection.execute(listing.order_by("number"))]


def _place_of(store: Store, saved_in: str) -> tuple[str, str | None]:
    """A saved class's file or URL, and its schema."""
    if store.path:
        return str(store.path.with_name(saved_in)), None
    if not (address := store.address()):
        raise ConflictError("This database is in memory, so there is nowhere to save the class.")
    return address, saved_in


def start_new(store: Store, token: str) -> EarlierClass:
    # The write lock is held from before the copy, so no rating can fall between the two classes.
    with store.writing() as connection:
        if reason := why_no_class(connection):
            raise ConflictError(reason, "Nothing was changed.")
        number, ended_at = len(earlier(connection)) + 1, now()
        saved_in = f"{(store.schema or 'tastesim')[:30]}_class_{number}_{ended_at:%Y%m%d_%H%M%S}"
        if store.path:
            saved_in = f"{store.path.stem}.class-{number}-{ended_at:%Y%m%d-%H%M%S}.db"
        back_up(store, *_place_of(store, saved_in), silent)
        people = connection.scalar(select(func.count()).select_from(users)) or 0
        _clear(store, connection)
        salt = secrets.token_hex(16)
        row = {"number": number, "ended_at": ended_at, "people": people, "saved_in": saved_in}
        row |= {"salt": salt, "ended_token": _mixed(salt, "ended", token)}
        connection.execute(earlier_classes.insert(), row)
    return EarlierClass(ended_at, people, saved_in)


def _clear(store: Store, connection: Connection) -> None:
    """Remove everyone, and all that came of them. The questionnaire and the catalogue stay."""
    end_sessions(connection, None)
    for table in (users, tables.undo_imports, tables.undo_items, *tables.MODEL_TABLES):
        connection.execute(table.delete())
    connection.execute(items.delete().where(is_unused(items, items.c.id)))
    connection.execute(settings.update().where(settings.c.method == "items").values(method=None))
    for name in list_tables.own_outputs(connection, store.schema):
        connection.execute(list_tables.output_table(name).delete())


def _mixed(salt: str, purpose: str, token: str) -> str:
    return hmac.digest(salt.encode(), (purpose + token).encode(errors="replace"), "sha256").hex()


def guest_token(connection: Connection, token: str) -> str:
    """The server's token, unless a class that used it has ended. Then it is one made from it.

    So every process agrees on the present link, also after a restart, and none is stored.
    """
    rows = connection.execute(select(earlier_classes).order_by("number")).all()
    has_ended = any(row.ended_token == _mixed(row.salt, "ended", token) for row in rows)
    return _mixed(rows[-1].salt, "next", token)[:24] if has_ended else token


def saved_with(store: Store, name: str) -> list[str]:
    """Sentences that name the saved classes with a user of this name, who may be someone else."""

    def may_hold(saved_in: str) -> bool:
        place, schema = _place_of(store, saved_in)
        copy = store_at(place, store.views, schema=schema, create=False, read_only=True)
        try:
            with closing(copy), copy.reading() as connection:
                return not is_new_name(connection, users, name)
        except StorageError as error:  # one that has been deleted holds nothing
            return not isinstance(error, MissingDatabaseError)

    with store.reading() as connection:
        saved = [each.saved_in for each in earlier(connection)]
    holding = ", ".join(map(quoted, filter(may_hold, saved))) if store.address() else ""
    if not holding:
        return []
    return [
        f"An earlier class may have someone of that name, and was left alone. It is in {holding}.",
        hint("to erase them too, name it with " + option("db" if store.path else "schema")),
    ]

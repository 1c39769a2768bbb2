"""Connecting to PostgreSQL, also behind a pooler or across a fork, and explaining its errors."""

import os
import re
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import psycopg
from psycopg.sql import Identifier
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import ArgumentError

from tastesim.errors import (
    LimitError,
    MissingDatabaseError,
    OptionError,
    ReadOnlyError,
    StorageError,
    TastesimError,
    UnavailableError,
)
from tastesim.messages import hint, location, option
from tastesim.storage import failures
from tastesim.text import printable

CONNECT_SECONDS = 10
engines: WeakSet[Engine] = WeakSet()
"""All that tastesim has used. An application's may outlive the `Database` that it was given to."""


def driver(connection: Connection) -> psycopg.Connection[Any]:
    found = connection.connection.dbapi_connection
    assert isinstance(found, psycopg.Connection)
    return found


def identifier(*parts: str) -> str:
    return Identifier(*parts).as_string()


def new_engine(url: URL) -> Engine:
    defaults = {"connect_timeout": str(CONNECT_SECONDS), "fallback_application_name": "tastesim"}
    query = {**defaults, **url.query, "client_encoding": "utf8"}
    try:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg", query=query),
            isolation_level="AUTOCOMMIT",  # the store opens each transaction itself
            pool_pre_ping=True,
            pool_use_lifo=True,
            pool_size=8,
            max_overflow=24,
        )
    except ArgumentError:
        raise OptionError(
            "The hosts and ports of the database URL cannot be read.",
            "Write them as HOST:PORT,HOST:PORT.",
        ) from None
    event.listen(engine, "connect", _prepare_only_if_direct, insert=True)
    return engine


def _prepare_only_if_direct(raw: psycopg.Connection[Any], _: object) -> None:
    """A pooler runs each transaction in any session, which may not know a prepared statement.

    A pooler can be told by the process id that it reports, which is not the server's.
    """
    if raw.execute("SELECT pg_backend_pid()").fetchone() != (raw.info.backend_pid,):
        raw.prepare_threshold = None
    raw.rollback()


def disconnect(connection: Connection) -> None:
    """In a forked child, cut a connection off from the socket that it shares with the parent."""
    with suppress(Exception), open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), driver(connection).fileno())


def _forget_connections() -> None:
    for engine in list(engines):
        engine.dispose(close=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_connections)


def explained(error: BaseException, label: str) -> TastesimError:
    place, state = location(label), getattr(error, "sqlstate", None) or ""
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    detail = printable((primary or str(error)).partition("\n")[0]).rstrip(".")
    if state.startswith(("08", "57P")) or (
        not state and isinstance(error, psycopg.OperationalError)
    ):
        return _unreached(place, detail)
    if state in ("55P03", "40001", "40P01"):
        return failures.busy(label)
    if state == "57014":
        return UnavailableError(
            place + f" stopped the statement ({detail}), so nothing was changed.",
            "Try again, or raise the server's statement_timeout.",
        )
    if state == "25006":
        return ReadOnlyError(
            place + " is read-only, so nothing was changed.", "Connect to the primary server."
        )
    if state == "42501":
        return ReadOnlyError(
            place + f" refused this role ({detail}), so nothing was changed.",
            "Connect as the owner of the tables, or have the owner run the grants under "
            '"Roles on PostgreSQL" in docs/operations.md.',
        )
    if state.startswith("53"):
        return StorageError(
            "The server of " + place + f" ran out of room ({detail}), so nothing was changed.",
            "Free some there, then try again.",
        )
    if state.startswith("54") and "index row" in detail:
        return LimitError("PostgreSQL takes a name or a tag of up to 2,600 bytes.", "Shorten it.")
    if state.startswith("54"):
        return LimitError(f"That is past a limit of PostgreSQL ({detail}).", "Give less at once.")
    if isinstance(error, psycopg.DataError | psycopg.IntegrityError):
        return failures.refused(detail)
    if state == "2BP01" and isinstance(error, psycopg.Error):
        which = printable((error.diag.message_detail or "").partition("\n")[0])
        return StorageError(
            place + f" was left as it was: {detail} ({which}).",
            "Drop those, try again, and create them anew.",
        )
    if state in ("XX001", "XX002"):
        return StorageError(place + f" is damaged ({detail}).", "Restore a backup.")
    return failures.unforeseen(label, detail)


def _unreached(place: str, detail: str) -> TastesimError:
    """A failure to connect has no code, so its text has to tell."""
    cause = re.split("FATAL: +|failed: ", detail)[-1]
    if re.search("password|authentication|pg_hba|role .* does not exist", cause):
        return StorageError(
            place + f" refused the login ({cause}).",
            "Check the user and the password, in the URL, PGPASSWORD or ~/.pgpass.",
        )
    if re.search("database .* does not exist|no such database", cause):
        return MissingDatabaseError(
            "There is no database at " + place + ".",
            hint("create an empty one with `createdb`", "name another with " + option("db")),
        )
    if re.match("connection (failed|timeout|is bad)|failed to resolve|\\[Errno", detail):
        return UnavailableError(
            place + f" cannot be reached ({cause}).",
            "Check the host and the port, and that the server is running.",
        )
    return UnavailableError(
        "The connection to " + place + " was lost. A write is stored whole or not at all.",
        "Try again once the server is back.",
    )

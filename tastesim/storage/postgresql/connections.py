"""Connecting to PostgreSQL, directly or behind a pooler such as PgBouncer, and across a fork."""

import os
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import psycopg
from psycopg.sql import Identifier
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import ArgumentError

from tastesim.errors import OptionError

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
    """A pooler gives each transaction any session, where a prepared statement is unknown.

    It greets its clients with a process id of its own making, which gives it away.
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

"""The answer to a SELECT on another database, as a table. That database is only read."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from tastesim.errors import InputError, OptionError
from tastesim.importing.readers.objects import row_text
from tastesim.importing.table import Table, TextRow, chunked
from tastesim.messages import hint, option
from tastesim.storage.opening import MEANT_AS_URL, label_of, read_url
from tastesim.storage.statements import run_text
from tastesim.text import printable

_SELECT = re.compile(r"(?is)(?:[\s(]|--[^\n]*+|/\*.*?\*/)*+(?:select|with|values|table)\b")


class UnreachableError(InputError):
    """The source cannot be read just now, whatever the query."""


def is_select(query: str) -> bool:
    return bool(_SELECT.match(query))


def read_query(source: Any, query: str, stack: ExitStack) -> Table:
    if not is_select(query):
        raise OptionError(option("query") + " only reads.", "Give a SELECT statement.")
    database, fix = SourceDatabase(source), hint("check " + option("query"))
    connection = database.connect(stack)
    with database.explained("The query on", fix):
        result = run_text(connection, query, stream_results=True)
        stack.callback(result.close)
        header = row_text(result.keys())

    def rows() -> Iterator[TextRow]:
        with database.explained("The query on", fix):
            yield from map(row_text, chain.from_iterable(result.partitions(1_000)))

    return Table(database.label, chunked(enumerate(rows(), 1)), "row", header, ordered=True)


class SourceDatabase:
    """Another program's database, by its URL, its path or an engine. `label` has no password."""

    def __init__(self, source: Any) -> None:
        self._engine = source if isinstance(source, sa.Engine) else None
        self._url = url = self._engine.url if self._engine else _url(source)
        is_sqlite = url.get_backend_name() == "sqlite"
        self.label = printable(url.database or "the database") if is_sqlite else label_of(url)

    def connect(self, stack: ExitStack) -> sa.Connection:
        """A connection that cannot write. The stack closes it, which rolls back."""
        path = _file_of(self._url)
        if path is not None and not os.path.isfile(path):
            raise InputError(f"There is no database at {self.label}.", "Check the path.")
        with self.explained("The connection to", "Check the URL."):
            url = _read_only(self._url, path)
            engine = self._engine or sa.create_engine(url, poolclass=sa.NullPool)
        with self.explained("The connection to", "Check the URL and the server.", UnreachableError):
            connection = stack.enter_context(engine.connect())
            _forbid_writes(connection, stack)
        return connection

    @contextmanager
    def explained(self, step: str, fix: str, kind: type[InputError] = InputError) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise InputError(
                f"Reading {self.label} needs the package {error.name}.", "Install it."
            ) from None
        except (sa.exc.SQLAlchemyError, sqlite3.Error, ValueError, TypeError) as error:
            cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
            passwords = (self._url.password, *self._url.normalized_query.get("password", ()))
            for secret in filter(None, passwords):
                cause = cause.replace(str(secret), "***")
            if getattr(error, "connection_invalidated", False) or cause == "database is locked":
                kind, fix = UnreachableError, "Try again."
            cause = printable(cause[:300]).rstrip(".")
            raise kind(f"{step} {self.label} failed: {cause}.", fix) from None


def _url(source: Any) -> sa.URL:
    if not isinstance(source, str | os.PathLike | sa.URL) or source == "-":
        raise OptionError(
            option("query") + " reads from a database.", "Give its URL or an SQLite file's path."
        )
    if not isinstance(source, sa.URL) and not MEANT_AS_URL.search(str(source)):
        return sa.URL.create("sqlite", database=os.fspath(source))
    return read_url(source if isinstance(source, sa.URL) else str(source))


def _file_of(url: sa.URL) -> str | None:
    """The file that connecting would create if it were missing."""
    if url.get_backend_name() not in ("sqlite", "duckdb") or url.query.get("mode") == "memory":
        return None
    path = (url.database or "").removeprefix("file:" if "uri" in url.query else "")
    return None if path in ("", ":memory:") else path


def _read_only(url: sa.URL, path: str | None) -> sa.URL:
    if path is None or url.get_backend_name() != "sqlite":
        return url
    url = url.set(database=Path(path).absolute().as_uri())
    return url.update_query_dict({"mode": "ro", "uri": "true"})


def _forbid_writes(connection: sa.Connection, stack: ExitStack) -> None:
    """On a server, every query then also sees the same state."""
    if connection.dialect.name == "postgresql":
        connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
    elif connection.dialect.name in ("mysql", "mariadb"):
        connection.execution_options(isolation_level="REPEATABLE READ")
        connection.exec_driver_sql("START TRANSACTION READ ONLY")
    elif connection.dialect.name == "sqlite":
        before = connection.exec_driver_sql("PRAGMA query_only").scalar()
        connection.exec_driver_sql("PRAGMA query_only = 1")
        stack.callback(connection.exec_driver_sql, f"PRAGMA query_only = {before}")

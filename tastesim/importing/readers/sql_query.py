"""The answer to a SELECT on another database, as a table. That database is only read."""

import os
import re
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
from tastesim.storage.opening import label_of, read_url
from tastesim.storage.statements import run_text
from tastesim.text import printable

_SELECT = re.compile(r"(?is)(?:[\s(]|--[^\n]*+|/\*.*?\*/)*+(?:select|with|values|table)\b")


def read_query(source: Any, query: str, stack: ExitStack) -> Table:
    if not _SELECT.match(query):
        raise OptionError(option("query") + " only reads.", "Give a SELECT statement.")
    url = source.url if isinstance(source, sa.Engine) else _url(source)
    label = (
        printable(url.database or "the database")
        if url.get_backend_name() == "sqlite"
        else label_of(url)
    )
    path = _file_of(url)
    if path is not None and not os.path.isfile(path):
        raise InputError(f"There is no database at {label}.", "Check the path.")
    with _explained(label, url):
        engine = source
        if not isinstance(source, sa.Engine):
            engine = sa.create_engine(_read_only(url, path), poolclass=sa.NullPool)
        connection = stack.enter_context(engine.connect())  # closing it rolls back
        _forbid_writes(connection, stack)
        result = run_text(connection, query, stream_results=True)
        stack.callback(result.close)
        header = row_text(result.keys())

    def rows() -> Iterator[TextRow]:
        with _explained(label, url):
            yield from map(row_text, chain.from_iterable(result.partitions(1_000)))

    return Table(label, chunked(enumerate(rows(), 1)), "row", header, ordered=True)


def _url(source: Any) -> sa.URL:
    if not isinstance(source, str | os.PathLike | sa.URL) or source == "-":
        raise OptionError(
            option("query") + " reads from a database.", "Give its URL or an SQLite file's path."
        )
    if not isinstance(source, sa.URL) and "://" not in str(source):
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
    if connection.dialect.name == "postgresql":
        connection.execution_options(isolation_level="READ COMMITTED", postgresql_readonly=True)
    elif connection.dialect.name in ("mysql", "mariadb"):
        connection.exec_driver_sql("START TRANSACTION READ ONLY")
    elif connection.dialect.name == "sqlite":
        before = connection.exec_driver_sql("PRAGMA query_only").scalar()
        connection.exec_driver_sql("PRAGMA query_only = 1")
        stack.callback(connection.exec_driver_sql, f"PRAGMA query_only = {before}")


@contextmanager
def _explained(label: str, url: sa.URL) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"Reading {label} needs the package {error.name}.", "Install it."
        ) from None
    except (sa.exc.SQLAlchemyError, ValueError, TypeError) as error:
        cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        for secret in filter(None, (url.password, *url.normalized_query.get("password", ()))):
            cause = cause.replace(str(secret), "***")
        raise InputError(
            f"The query on {label} failed: {printable(cause[:300]).rstrip('.')}.",
            hint("check the URL and " + option("query")),
        ) from None

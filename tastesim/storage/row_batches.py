"""Working through many names or rows, a bounded number at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Connection, Table, func, select

from tastesim.storage.bulk_writes import REBUILT_FROM, indexed_afterwards
from tastesim.storage.packed_rows import among
from tastesim.storage.store import Store

Value = TypeVar("Value")

_AT_ONCE = 10_000  # values in one IN list; SQLite takes 32,766


def in_chunks(values: Iterable[Value]) -> Iterator[list[Value]]:
    remaining = iter(values)
    while chunk := list(islice(remaining, _AT_ONCE)):
        yield chunk


def delete_owned(connection: Connection, table: Table, ids: Iterable[int], *only: Any) -> None:
    """Delete the rows whose first column is one of `ids`."""
    for chunk in in_chunks(ids):
        connection.execute(table.delete().where(among(table.c[0], chunk), *only))


def insert_rows(
    store: Store, connection: Connection, table: Table, rows: Iterable[Sequence[Any]], about: int
) -> None:
    """Insert `about` so many rows. On PostgreSQL, rebuilding an index would lock readers out."""
    is_bulk = about >= REBUILT_FROM and connection.dialect.name == "sqlite"
    stored = connection.scalar(select(func.count()).select_from(table)) if is_bulk else 0
    indexing = indexed_afterwards(connection, stored=stored or 0, added=about, table=table)
    with indexing if is_bulk else nullcontext():
        for chunk in in_chunks(rows):
            columns = zip(table.c.keys(), zip(*chunk, strict=True), strict=True)
            store.insert_many(connection, table, dict(columns))

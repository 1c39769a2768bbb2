"""Writing many ratings at once. The caller has checked them, so the tables need not."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from sqlalchemy import Column, Connection, Integer, MetaData, Table, select, tuple_

from tastesim.storage.schema.tables import ratings, ratings_by_item
from tastesim.storage.schema.totals import recount
from tastesim.storage.sqlite.driver import driver, pragma
from tastesim.storage.store import Store

Columns = Mapping[str, Sequence[Any]]
_CACHE_KIB = 16_384  # it also bounds the sorter, so memory does not grow with the file
REBUILT_FROM = 20_000  # rows; fewer are quicker to add to the index than it is to rebuild


@contextmanager
def loading(store: Store) -> Iterator[Connection]:
    """`store.writing()`, in which SQLite leaves foreign keys to the triggers or the caller."""
    if store.engine.dialect.name != "sqlite":
        with store.writing() as connection:
            yield connection
        return
    store.require_writable()
    store.open()
    with store.connection() as connection:
        raw = driver(connection)
        with (
            pragma(raw, "foreign_keys", 0),  # it cannot change within a transaction
            pragma(raw, "cache_size", -_CACHE_KIB),
            connection.begin(),
        ):
            store.begin(connection, write=True)
            yield connection


@contextmanager
def without_triggers(store: Store, connection: Connection) -> Iterator[None]:
    """The caller must `renew_totals` and count its changes. A rollback restores the triggers."""
    store.drop_triggers(connection)
    yield
    store.install_triggers(connection)


@contextmanager
def indexed_afterwards(connection: Connection, *, stored: int, added: int) -> Iterator[None]:
    """Set the index by item aside while rows are added, where building it anew is quicker."""
    if added < max(stored / 2, REBUILT_FROM):
        yield
    elif connection.dialect.name == "sqlite":
        ratings_by_item.drop(connection)
        yield
        ratings_by_item.create(connection)
    else:
        with _postgres_first_load(connection, is_empty=not stored):
            yield


@contextmanager
def _postgres_first_load(connection: Connection, *, is_empty: bool) -> Iterator[None]:
    """Check foreign keys once, not row by row. That locks readers out, so only while empty."""

    def run(statement: str) -> Any:
        return connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    owns = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'ratings'::regclass"
    if not (is_empty and run(owns).scalar()):
        yield
        return
    keys = run(
        "SELECT quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint "
        "WHERE conrelid = 'ratings'::regclass AND contype = 'f'"
    ).all()
    for name, _ in keys:
        run(f"ALTER TABLE ratings DROP CONSTRAINT {name}")
    ratings_by_item.drop(connection)
    yield
    ratings_by_item.create(connection)
    for name, definition in keys:
        run(f"ALTER TABLE ratings ADD CONSTRAINT {name} {definition}")


@contextmanager
def staged(
    store: Store, connection: Connection, parts: Iterable[Columns], *columns: Column[Any]
) -> Iterator[Table]:
    """Rows in a temporary table, for one statement to join."""
    table = Table("tastesim_staged", MetaData(), *columns, prefixes=["TEMPORARY"])
    table.create(connection)
    for part in parts:
        store.insert_many(connection, table, part)
    yield table
    table.drop(connection)


def remove_ratings(store: Store, connection: Connection, pairs: Iterable[Columns]) -> None:
    keys = Column("user_id", Integer), Column("item_id", Integer)
    with staged(store, connection, pairs, *keys) as gone:
        connection.execute(ratings.delete().where(tuple_(*ratings.primary_key).in_(select(gone))))


def renew_totals(
    store: Store, connection: Connection, totals: Table, ids: Sequence[int] | None
) -> None:
    """Count the ratings of `ids` afresh, or everyone's."""
    key = Column("id", Integer)
    with nullcontext() if ids is None else staged(store, connection, [{"id": ids}], key) as listed:
        for statement in recount(totals, None if listed is None else select(listed)):
            connection.execute(statement)

"""Writing many ratings or events at once, with the triggers off. The caller has checked them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    Dialect,
    Double,
    FromClause,
    Index,
    Integer,
    MetaData,
    Table,
    UpdateBase,
    bindparam,
    cast,
    func,
    literal,
    null,
    select,
    true,
    tuple_,
)

from tastesim.storage.dialects import Query
from tastesim.storage.scale import ENDS, inlier_range, read_scale
from tastesim.storage.schema import interests, scale_rules, totals
from tastesim.storage.schema.tables import (
    event_interests,
    event_totals,
    events,
    item_totals,
    ratings,
    settings,
    user_totals,
)
from tastesim.storage.sqlite.file import pragma
from tastesim.storage.sqlite.pools import driver
from tastesim.storage.statements import fetch, run_text
from tastesim.storage.store import Store

Columns = Mapping[str, Sequence[Any]]
_CACHE_KIB = 16_384  # it also bounds the sorter, so memory does not grow with the file
_SORTED_KIB = 2_048  # sorted at a time for an index, which is little enough for a CPU's cache
REBUILT_FROM = 20_000  # rows; fewer are quicker to add to the index than it is to rebuild


@contextmanager
def loading(store: Store) -> Iterator[Connection]:
    """`store.writing()` for a bulk write. On SQLite it does not check foreign keys."""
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
def indexed_afterwards(
    connection: Connection,
    *,
    stored: int,
    added: int,
    table: Table = ratings,
    unaffected: Collection[Index] = (),
) -> Iterator[None]:
    """Set a table's indexes aside while rows are added, where building them anew is quicker."""
    indexes = sorted(table.indexes - {*unaffected}, key=lambda index: str(index.name))
    if added < max(stored / 2, REBUILT_FROM):
        yield
    elif connection.dialect.name == "sqlite":
        with ExitStack() as sorting, _without_indexes(connection, indexes):
            yield
            sorting.enter_context(pragma(driver(connection), "cache_size", -_SORTED_KIB))
    else:
        with _postgres_first_load(connection, table, indexes, is_empty=not stored):
            yield


@contextmanager
def _without_indexes(connection: Connection, indexes: Sequence[Index]) -> Iterator[None]:
    for index in indexes:
        index.drop(connection)
    yield
    for index in indexes:
        index.create(connection)


@contextmanager
def _postgres_first_load(
    connection: Connection, table: Table, indexes: Sequence[Index], *, is_empty: bool
) -> Iterator[None]:
    """Check foreign keys once, not row by row. It blocks readers, so only for an empty table."""

    def run(statement: str) -> Any:
        return run_text(connection, statement)

    owns = f"SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = '{table}'::regclass"
    if not (is_empty and run(owns).scalar()):
        yield
        return
    keys = run(
        "SELECT quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint "
        f"WHERE conrelid = '{table}'::regclass AND contype = 'f'"
    ).all()
    # Even a paused trigger tests its condition for each row. `tgtype` is odd for such triggers.
    paused = run(
        f"SELECT tgname FROM pg_trigger WHERE tgrelid = '{table}'::regclass AND tgtype & 1 = 1 "
        "AND starts_with(tgname, 'tastesim_') "
        "AND current_setting('tastesim.paused', true) = txid_current()::text"
    ).all()
    for (name,) in paused:
        run(f"ALTER TABLE {table} DISABLE TRIGGER {name}")
    for name, _ in keys:
        run(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
    with _without_indexes(connection, indexes):
        yield
    for (name,) in paused:
        run(f"ALTER TABLE {table} ENABLE TRIGGER {name}")
    for name, definition in keys:
        run(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")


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


def _pair_columns() -> tuple[Column[int], Column[int]]:
    return Column("user_id", Integer), Column("item_id", Integer)


def remove_ratings(store: Store, connection: Connection, pairs: Iterable[Columns]) -> None:
    with staged(store, connection, pairs, *_pair_columns()) as gone:
        connection.execute(ratings.delete().where(tuple_(*ratings.primary_key).in_(select(gone))))


def renew(
    store: Store,
    connection: Connection,
    user_ids: Sequence[int] | None = None,
    item_ids: Sequence[int] | None = None,
) -> None:
    """Do the triggers' work after ratings were written: renew the totals, interests and scale.

    The ids name every user and item whose ratings were written. None stands for all.
    """
    with _staged_ids(store, connection, user_ids) as listed:
        if connection.scalar(select(event_totals.c.kind).limit(1)):
            pairs = select(event_totals.c.user_id, event_totals.c.item_id)
            some = None if listed is None else pairs.where(event_totals.c.user_id.in_(listed))
            _run(connection, interests.renew_interests(some))
        theirs = true() if listed is None else ratings.c.user_id.in_(listed)
        values = connection.scalars(
            select(ratings.c.rating).where(theirs).distinct().limit(ENDS)
        ).all()
        are_all = len(values) < ENDS and listed is None
        exact = are_all and all(map(totals.sums_exactly, values))
        _run(connection, totals.recount(user_totals, listed, exact=exact))
        if len(values) == ENDS:
            ends = select(func.min(ratings.c.rating), func.max(ratings.c.rating))
            values = connection.execute(ends.where(theirs)).one()
    with _staged_ids(store, connection, item_ids) as listed:
        _run(connection, totals.recount(item_totals, listed, exact=exact))
    _renew_scale(connection, values, are_all=are_all)


def store_first_totals(
    store: Store, connection: Connection, sums: Iterable[Columns], values: Sequence[float]
) -> None:
    """`renew` for a first load, from the sums by user and by item that `totals.from_sums` takes.

    `values` are every distinct rating. It saves reading the ratings three times.
    """
    for table, rows in zip(totals.TOTALS, sums, strict=True):
        columns = (Column(name, Integer if name in ("id", "ratings") else Double) for name in rows)
        with staged(store, connection, [rows], *columns) as listed:
            connection.execute(totals.from_sums(table, listed))
    _renew_scale(connection, values, are_all=True)


def count_changes(connection: Connection, count: int) -> None:
    connection.execute(settings.update().values(changes=settings.c.changes + count))


def _renew_scale(connection: Connection, values: Sequence[float], *, are_all: bool) -> None:
    """`values` hold the lowest and highest new rating, and with `are_all` every stored value."""
    low, high = min(values, default=None), max(values, default=None)
    count = connection.scalar(select(func.sum(user_totals.c.ratings))) or 0
    ends = literal(low, Double), literal(high, Double)
    connection.execute(
        scale_rules.update_counters(literal(0), count - settings.c.stored_ratings, *ends)
    )
    if count >= scale_rules.STORED_FROM and read_scale(connection).accepted:
        return
    # Where no value lies far from the next, the search for outliers need not read every rating.
    is_even = are_all and bool(values) and inlier_range(values, count) == (low, high)
    _run(connection, scale_rules.renewals(has_outliers=not is_even))


def _run(connection: Connection, statements: Iterable[UpdateBase]) -> None:
    for statement in statements:
        connection.execute(statement)


@contextmanager
def _staged_ids(
    store: Store, connection: Connection, ids: Sequence[int] | None
) -> Iterator[Query | None]:
    if ids is None:
        yield None
        return
    with staged(store, connection, [{"id": ids}], Column("id", Integer)) as listed:
        yield select(listed)


def add_events(store: Store, connection: Connection, parts: Iterable[Columns], count: int) -> None:
    """Store `count` events, and count them as changes.

    Each part has `user_id`, `item_id`, `kind`, and perhaps `amount` and `occurred_at`, whose times
    are text such as 2024-03-09 18:02:11, or None.
    """
    last = connection.scalar(select(func.max(events.c.id))) or 0
    with indexed_afterwards(connection, stored=last, added=count, table=events):
        for part in parts:
            store.insert_many(connection, events, part)
    is_first = connection.scalar(select(event_totals.c.kind).limit(1)) is None
    rebuilt = count if is_first else 0
    with indexed_afterwards(connection, stored=0, added=rebuilt, table=event_interests):
        dialect: Any = type(connection.dialect)
        for statement in _statements_after_adding(dialect, is_first=is_first):
            fetch(connection, statement, {"last": last})
    count_changes(connection, count)


@cache  # building them takes as long as storing 3,000 events
def _statements_after_adding(kind: type[Dialect], *, is_first: bool) -> list[UpdateBase]:
    dialect = kind()
    added = select(events).where(events.c.id > bindparam("last")).subquery("added")
    return [
        interests.add_to_event_totals(dialect, added, literal(1)),
        *_renew_pairs(dialect, None if is_first else _pairs(added)),
    ]


def remove_events(store: Store, connection: Connection, ids: Sequence[int]) -> None:
    """Delete the events with these ids, and count them as changes."""
    with staged(store, connection, [{"id": ids}], Column("id", events.c.id.type)) as listed:
        is_listed = events.c.id.in_(select(listed))
        gone = select(events).where(is_listed).subquery("gone")
        connection.execute(interests.add_to_event_totals(connection.dialect, gone, literal(-1)))
        pairs = connection.execute(_pairs(gone).distinct()).all()
        connection.execute(events.delete().where(is_listed))
    columns = {"user_id": [pair[0] for pair in pairs], "item_id": [pair[1] for pair in pairs]}
    with staged(store, connection, [columns], *_pair_columns()) as touched:
        _run(connection, _renew_pairs(connection.dialect, select(touched)))
    count_changes(connection, len(ids))


def _pairs(rows: FromClause) -> Query:
    return select(rows.c.user_id, rows.c.item_id)


def _renew_pairs(dialect: Dialect, pairs: Query | None) -> list[UpdateBase]:
    """Take the pairs' interests off the totals, renew them, and put them on again."""

    def count(sign: int) -> list[UpdateBase]:
        rows = _pairs(event_interests).add_columns(
            literal(sign).label("sign"),
            cast(null(), Double).label("rating"),
            event_interests.c.interest,
        )
        if pairs is not None:
            rows = rows.where(tuple_(*event_interests.primary_key).in_(pairs))
        added = totals.differences(rows.subquery("changed")).subquery("added")
        return totals.add_to_totals(dialect, added, one_row=False)

    return [*count(-1), *interests.renew_interests(pairs), *count(1)]

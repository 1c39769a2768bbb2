"""Writing many events at once, within `bulk_writes.without_triggers`. The caller has checked them.

The derived tables follow by the triggers' own statements, run once for all the rows. So the cost
goes by the rows that are written, and not by those that are stored.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    Dialect,
    Double,
    FromClause,
    UpdateBase,
    bindparam,
    cast,
    func,
    literal,
    null,
    select,
    tuple_,
)

from tastesim.storage.bulk_writes import Columns, count_changes, indexed_afterwards, staged
from tastesim.storage.dialects import Query
from tastesim.storage.schema import interests, totals
from tastesim.storage.schema.tables import event_interests, event_totals, events
from tastesim.storage.statements import fetch
from tastesim.storage.store import Store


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
        for statement in _adding(dialect, is_first=is_first):
            fetch(connection, statement, {"last": last})
    count_changes(connection, count)


@cache  # building them takes as long as storing 3,000 events
def _adding(kind: type[Dialect], *, is_first: bool) -> list[UpdateBase]:
    dialect = kind()
    added = select(events).where(events.c.id > bindparam("last")).subquery("added")
    return [
        interests.add_to_event_totals(dialect, added, literal(1)),
        *_renewing(dialect, None if is_first else _pairs(added)),
    ]


def remove_events(store: Store, connection: Connection, ids: Sequence[int]) -> None:
    """Delete the events with these ids, and count them as changes."""
    with staged(store, connection, [{"id": ids}], Column("id", events.c.id.type)) as listed:
        is_listed = events.c.id.in_(select(listed))
        gone = select(events).where(is_listed).subquery("gone")
        connection.execute(interests.add_to_event_totals(connection.dialect, gone, literal(-1)))
        pairs = connection.execute(_pairs(gone).distinct()).all()
        connection.execute(events.delete().where(is_listed))
    key = [Column(column.name, column.type) for column in event_interests.primary_key]
    parts = [{column.name: [pair[place] for pair in pairs] for place, column in enumerate(key)}]
    with staged(store, connection, parts, *key) as touched:
        for statement in _renewing(connection.dialect, select(touched)):
            connection.execute(statement)
    count_changes(connection, len(ids))


def _pairs(rows: FromClause) -> Query:
    return select(rows.c.user_id, rows.c.item_id)


def _renewing(dialect: Dialect, pairs: Query | None) -> list[UpdateBase]:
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

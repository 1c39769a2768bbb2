"""Adding events by name, as an application does while they happen."""

from collections.abc import Sequence

from sqlalchemy import Connection, Table

from tastesim.results import Change
from tastesim.storage import bulk_writes, kinds
from tastesim.storage.bulk_events import add_events
from tastesim.storage.given_rows import Event
from tastesim.storage.lookup import add_all
from tastesim.storage.schema.tables import events, items, users
from tastesim.storage.store import Store
from tastesim.storage.writes import Found, change_of, now

# SQLite's triggers go row by row, and from 200 rows it is quicker to set them aside. PostgreSQL's
# take a whole statement, and to set them aside keeps other writers waiting.
_BULK_FROM = {"sqlite": 200, "postgresql": 10_000}


def add(store: Store, rows: Sequence[Event]) -> list[Change]:
    """Store the events in one transaction."""
    user_names, item_names, kind_names, amounts, times = (
        zip(*rows, strict=True) if rows else [()] * 5
    )
    if not store.exists():  # a refused call creates no database
        kinds.require_among(kind_names, kinds.BUILT_IN)
    is_bulk = len(rows) >= _BULK_FROM[store.engine.dialect.name]
    with bulk_writes.loading(store) if is_bulk else store.writing_for(user_names) as connection:
        kinds.require_among(kind_names, kinds.names(connection))
        actors, things = (
            _found(connection, users, user_names),
            _found(connection, items, item_names),
        )
        moment = str(now())
        columns: bulk_writes.Columns = {
            "user_id": [row.id for row, _ in actors],
            "item_id": [row.id for row, _ in things],
            "kind": kind_names,
            "amount": amounts,
            "occurred_at": [time or moment for time in times],
        }
        if is_bulk:
            with bulk_writes.without_triggers(store, connection):
                add_events(store, connection, [columns], len(rows))
        elif rows:
            store.insert_many(connection, events, columns)
    return [
        change_of("event", user, item, _described(user, item, kind, amount))
        for user, item, kind, amount in zip(actors, things, kind_names, amounts, strict=True)
    ]


def _found(connection: Connection, table: Table, names: Sequence[str]) -> list[Found]:
    """`add_all`, which a log's repeated names need not trouble."""
    distinct = list(dict.fromkeys(names))
    first = dict(zip(distinct, add_all(connection, table, distinct), strict=True))
    again = {name: (row, False) for name, (row, _) in first.items()}
    return [first.pop(name, None) or again[name] for name in names]


def _described(user: Found, item: Found, kind: str, amount: float) -> str:
    times = "" if amount == 1 else f" ({amount:.15g})"
    return f"Stored {user[0].name}'s {kind} of {item[0].label}{times}."

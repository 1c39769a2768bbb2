"""Adding events by name, as an application does while they happen."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from sqlalchemy import Connection, Table, func, select

from tastesim.results import Change
from tastesim.storage import bulk_writes, kinds, name_keys
from tastesim.storage.bulk_events import add_events
from tastesim.storage.given_rows import Event
from tastesim.storage.lookup import Named, add_all, match_all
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
    with ExitStack() as stack:
        opened = bulk_writes.loading(store) if is_bulk else store.writing_for(user_names)
        connection = stack.enter_context(opened)
        kinds.require_among(kind_names, kinds.names(connection))
        if is_bulk:
            stack.enter_context(bulk_writes.without_triggers(store, connection))
        adding = partial(_add_in_bulk, store) if is_bulk else add_all
        actors = _each_mention(user_names, partial(adding, connection, users))
        things = _each_mention(item_names, partial(adding, connection, items))
        moment = str(now())
        columns: bulk_writes.Columns = {
            "user_id": [row.id for row, _ in actors],
            "item_id": [row.id for row, _ in things],
            "kind": kind_names,
            "amount": amounts,
            "occurred_at": [time or moment for time in times],
        }
        if is_bulk:
            add_events(store, connection, [columns], len(rows))
        elif rows:
            store.insert_many(connection, events, columns)
    return [
        change_of("event", user, item, _described(user, item, kind, amount))
        for user, item, kind, amount in zip(actors, things, kind_names, amounts, strict=True)
    ]


def _each_mention(names: Sequence[str], find: Callable[[list[str]], list[Found]]) -> list[Found]:
    """Look each name up once. Only its first mention adds it."""
    distinct = list(dict.fromkeys(names))
    first = dict(zip(distinct, find(distinct), strict=True))
    again = {name: (row, False) for name, (row, _) in first.items()}
    return [first.pop(name, again[name]) for name in names]


def _add_in_bulk(
    store: Store, connection: Connection, table: Table, names: list[str]
) -> list[Found]:
    """`add_all` for distinct, clean names, while the triggers are off."""
    found = dict(zip(names, match_all(connection, table, names), strict=True))
    last = connection.scalar(select(func.max(table.c.id))) or 0
    store.insert_many(connection, table, {"name": [name for name in names if not found[name]]})
    rows = connection.execute(name_keys.listing(table).where(table.c.id > last)).all()
    name_keys.replace(store, connection, table, rows)
    added = {row[1]: Named(*row) for row in rows}
    return [(row, False) if row else (added[name], True) for name, row in found.items()]


def _described(user: Found, item: Found, kind: str, amount: float) -> str:
    times = "" if amount == 1 else f" ({amount:.15g})"
    return f"Stored {user[0].name}'s {kind} of {item[0].label}{times}."

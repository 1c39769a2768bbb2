"""Leaving every user's list in a table."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from tastesim.messages import Message
from tastesim.progress import Progress
from tastesim.results import Reason, Recommendation, Stream
from tastesim.storage import list_tables
from tastesim.storage.names.name_keys import Named
from tastesim.storage.schema.tables import items, users
from tastesim.storage.store import Store
from tastesim.storage.temporary_files import spooled
from tastesim.text import counted, quoted


@dataclass(frozen=True, slots=True)
class Stored:
    """`reason` says why there are no rows."""

    table: str
    rows: int
    reason: Reason | None
    message: str


def store_lists(
    store: Store, lists: Stream[Recommendation], name: str, progress: Progress
) -> Stored:
    """Compute the lists first, so that other writers wait only while the rows are swapped."""

    def user_names(connection: Connection) -> set[str]:
        return {user for (user,) in store.stream(connection, select(users.c.name))}

    def all_items(connection: Connection) -> dict[str, Named]:
        rows = store.stream(connection, select(items.c.id, items.c.name, items.c.title))
        return {row[1]: Named(*row) for row in rows}

    store.require_writable()
    with store.reading() as connection:
        list_tables.free_name(store, connection, name)
        known, known_items = user_names(connection), all_items(connection)
    rows = 0
    with spooled(lists.batches()) as batches, store.writing() as connection:
        progress("Storing the lists", None)
        table = list_tables.emptied(store, connection, name)
        for batch in batches:
            columns = zip(*batch, strict=True)
            store.insert_many(connection, table, dict(zip(lists.columns, columns, strict=True)))
            rows += len(batch)
        for forgotten in known - user_names(connection):  # while the lists were computed
            rows -= list_tables.erase(connection, table, forgotten)
        for forgotten in known_items.keys() - all_items(connection).keys():
            rows -= list_tables.erase_item(connection, table, known_items[forgotten])
    message = f"Stored {counted(rows, 'row')} in the table {quoted(table.name)}."
    return Stored(table.name, rows, lists.reason, Message(message, lists.note or ""))

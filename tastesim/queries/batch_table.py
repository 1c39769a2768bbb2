"""Leaving every user's list in a table."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from tastesim.progress import Progress
from tastesim.results import Reason, Recommendation, Stream
from tastesim.storage import list_tables
from tastesim.storage.row_spool import spooled
from tastesim.storage.schema.tables import users
from tastesim.storage.store import Store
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

    store.require_writable()
    with store.reading() as connection:
        list_tables.free_name(store, connection, name)
        known = user_names(connection)
    rows = 0
    with spooled(lists.batches()) as batches, store.writing() as connection:
        progress("Storing the lists", None)
        table = list_tables.emptied(store, connection, name)
        for batch in batches:
            columns = dict(zip(lists.columns, zip(*batch, strict=True), strict=True))
            store.insert_many(connection, table, columns)
            rows += len(batch)
        for forgotten in known - user_names(connection):  # while the lists were computed
            rows -= list_tables.erase(connection, table, forgotten)
    message = f"Stored {counted(rows, 'row')} in the table {quoted(table.name)}."
    return Stored(table.name, rows, lists.reason, f"{message} {lists.note or ''}".strip())

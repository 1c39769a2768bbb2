"""Ratings from sources into the tables, all or nothing."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Table, select

from tastesim.importing.options import ReadOptions
from tastesim.importing.sources import open_catalog, open_ratings
from tastesim.storage import tables
from tastesim.storage.store import Store
from tastesim.storage.totals import TOTALS, recount


def _ids(
    store: Store, connection: Connection, table: Table, names: Iterable[str]
) -> dict[str, int]:
    listing = select(table.c.name, table.c.id)
    known = dict(store.stream(connection, listing))
    new = [name for name in dict.fromkeys(names) if name not in known]
    store.insert_many(connection, table, {"name": new})
    return dict(store.stream(connection, listing))


def load(store: Store, sources: Iterable[Any], options: ReadOptions) -> int:
    found: dict[tuple[str, str], tuple[float, int | None]] = {}
    for source in sources:
        with open_ratings(source, options) as reading:
            for b in reading.batches():
                values = zip(b.ratings, b.times or [None] * len(b.users), strict=True)
                found.update(zip(zip(b.users, b.items, strict=True), values, strict=True))
    with store.writing() as connection:
        store.drop_triggers(connection)
        users = _ids(store, connection, tables.users, (user for user, _ in found))
        items = _ids(store, connection, tables.items, (item for _, item in found))
        stored = set(store.stream(connection, select(*tables.ratings.primary_key)))
        rows = sorted(
            (*pair, rating, at and f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S}")
            for (user, item), (rating, at) in found.items()
            if (pair := (users[user], items[item])) not in stored
        )
        if rows:
            columns = zip(tables.ratings.c.keys(), zip(*rows, strict=True), strict=True)
            store.insert_many(connection, tables.ratings, dict(columns))
        for totals in TOTALS:
            for statement in recount(totals, None):
                connection.execute(statement)
        changes = tables.settings.c.changes + len(rows)
        connection.execute(tables.settings.update().values(changes=changes))
        store.install_triggers(connection)
    return len(rows)


def load_catalog(store: Store, source: Any, options: ReadOptions) -> int:
    with open_catalog(source, options) as found:
        entries = list(found)
    with store.writing() as connection:
        ids = _ids(store, connection, tables.items, (entry.name for entry in entries))
        for entry in entries:
            item = ids[entry.name]
            titled = tables.items.update().values(title=entry.title)
            connection.execute(titled.where(tables.items.c.id == item))
            connection.execute(tables.item_tags.delete().where(tables.item_tags.c.item_id == item))
            tags = {"item_id": [item] * len(entry.tags), "tag": entry.tags}
            store.insert_many(connection, tables.item_tags, tags)
    return len(entries)

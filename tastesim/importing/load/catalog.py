"""Titles and tags into the tables. What an entry leaves blank stays as it is."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import Column, Connection, Integer, Text, select

from tastesim.importing.rows import CatalogEntry
from tastesim.storage import name_keys
from tastesim.storage.bulk_writes import Columns, staged
from tastesim.storage.schema.tables import item_tags, items
from tastesim.storage.store import Store

Catalog = dict[str, CatalogEntry]


@dataclass(frozen=True, slots=True)
class CatalogChanges:
    """The titles and the sets of tags that differ from those stored, by item id."""

    titles: dict[int, str]
    tags: dict[int, tuple[str, ...]]


def gathered(entries: Iterable[CatalogEntry]) -> Catalog:
    """One entry for each item, with its last title and all its tags."""
    catalog: Catalog = {}
    for entry in entries:
        if earlier := catalog.get(entry.name):
            tags = tuple(dict.fromkeys(earlier.tags + entry.tags))
            entry = CatalogEntry(entry.name, entry.title or earlier.title, tags)
        catalog[entry.name] = entry
    return catalog


def compare_catalog(
    entries: Iterable[tuple[int, CatalogEntry]],
    titles: Mapping[str, str | None],
    tags: Mapping[int, set[str]],
) -> CatalogChanges:
    changes = CatalogChanges({}, {})
    for item, entry in entries:
        if entry.title and entry.title != titles.get(entry.name):
            changes.titles[item] = entry.title
        if entry.tags and set(entry.tags) != tags.get(item):
            changes.tags[item] = entry.tags
    return changes


def write_catalog(
    store: Store, connection: Connection, changes: CatalogChanges, real_id: Mapping[int, int]
) -> None:
    def key() -> Column[int]:
        return Column("id", Integer, primary_key=True, autoincrement=False)

    if changes.titles:
        rows: Columns = {
            "id": [real_id[item] for item in changes.titles],
            "title": [*changes.titles.values()],
        }
        with staged(store, connection, [rows], key(), Column("title", Text)) as new:
            connection.execute(
                items.update().values(title=new.c.title).where(items.c.id == new.c.id)
            )
            titled = name_keys.listing(items).where(items.c.id.in_(select(new.c.id)))
            name_keys.replace(store, connection, items, connection.execute(titled).all())
    if changes.tags:
        ids = [real_id[item] for item in changes.tags]
        with staged(store, connection, [{"id": ids}], key()) as new:
            connection.execute(item_tags.delete().where(item_tags.c.item_id.in_(select(new))))
        tagged = [real_id[item] for item, tags in changes.tags.items() for _ in tags]
        flat = [tag for tags in changes.tags.values() for tag in tags]
        store.insert_many(connection, item_tags, {"item_id": tagged, "tag": flat})

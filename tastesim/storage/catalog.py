"""Reading and writing what is known of items: their titles, tags and attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, select

from tastesim.errors import LimitError
from tastesim.storage import name_keys
from tastesim.storage.attributes import MAX_ATTRIBUTES, Value, attribute_names
from tastesim.storage.name_keys import Named
from tastesim.storage.row_batches import delete_owned, in_chunks, insert_rows
from tastesim.storage.schema.attribute_values import AVAILABLE
from tastesim.storage.schema.tables import item_attributes, item_tags, items
from tastesim.storage.store import Store
from tastesim.text import folded

Stored = int | float | str
"""An attribute's value as it is written."""


@dataclass(slots=True)
class Details:
    """An item's tags and attributes, as stored."""

    tags: set[str] = field(default_factory=set)
    attributes: dict[str, Stored] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class CatalogChanges:
    """By item name, what differs from what is stored. None clears a title or a value."""

    titles: dict[str, str | None] = field(default_factory=dict)
    tags: dict[str, Sequence[str]] = field(default_factory=dict)
    attributes: dict[str, dict[str, Stored | None]] = field(default_factory=dict)  # by attribute

    def __len__(self) -> int:
        return len(self.titles) + len(self.tags) + sum(map(len, self.attributes.values()))

    def names(self) -> set[str]:
        return {*self.titles, *self.tags}.union(*self.attributes.values())

    def set_value(self, item: str, name: str, old: Stored | None, new: Value | None) -> None:
        value = ("yes" if new else "no") if isinstance(new, bool) else new
        if (old is None) != (value is None) or str(old) != str(value):
            self.attributes.setdefault(name, {})[item] = value


def read_details(connection: Connection, found: Sequence[Named]) -> dict[int, Details]:
    details = {item.id: Details() for item in found}
    for ids in in_chunks(list(details)):
        for item, tag in connection.execute(select(item_tags).where(item_tags.c.item_id.in_(ids))):
            details[item].tags.add(tag)
        values = select(item_attributes).where(item_attributes.c.item_id.in_(ids))
        for item, name, value in connection.execute(values):
            details[item].attributes[name] = value
    return details


def stored_spellings(connection: Connection | None, names: Sequence[str]) -> list[str]:
    """Attribute names as they are to be written: "Price" joins a stored "price"."""
    stored = attribute_names(connection) if connection and names else []
    known = {folded(name): name for name in [*stored, AVAILABLE]}
    before = len(known)
    spelled = [name if name in stored else known.setdefault(folded(name), name) for name in names]
    if len(known) > max(before, MAX_ATTRIBUTES + 1):
        raise LimitError(
            f"That would make {len(known) - 1:,} attributes, and the limit is {MAX_ATTRIBUTES}.",
            "Leave some out, or make tags of them.",
        )
    return spelled


def write_catalog(
    store: Store, connection: Connection, changes: CatalogChanges, ids: Mapping[str, int]
) -> None:
    """Every change that tastesim makes to titles, tags and attributes goes through here."""
    if changes.titles:
        retitle = items.update().where(items.c.id == bindparam("item"))
        for chunk in in_chunks(changes.titles.items()):
            connection.execute(retitle, [{"item": ids[name], "title": new} for name, new in chunk])
        rows = [(ids[name], name, title) for name, title in changes.titles.items()]
        name_keys.replace(store, connection, items, rows)
    delete_owned(connection, item_tags, (ids[name] for name in changes.tags))
    tagged = ((ids[name], tag) for name, tags in changes.tags.items() for tag in tags)
    insert_rows(store, connection, item_tags, tagged, len(changes.tags))
    for name, values in changes.attributes.items():
        is_named = item_attributes.c.name == name
        delete_owned(connection, item_attributes, (ids[item] for item in values), is_named)
    has_types = connection.dialect.name == "sqlite"
    valued = (
        (ids[item], name, value if has_types else str(value))
        for name, values in changes.attributes.items()
        for item, value in values.items()
        if value is not None
    )
    count = sum(map(len, changes.attributes.values()))
    insert_rows(store, connection, item_attributes, valued, count)

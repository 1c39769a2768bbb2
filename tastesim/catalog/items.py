"""Reading and writing what is known of items: their titles, tags, attributes and content."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from numbers import Real

from sqlalchemy import Connection, bindparam, select

from tastesim.catalog import content
from tastesim.catalog.content import DESCRIPTION, VECTOR
from tastesim.errors import InputError, LimitError
from tastesim.messages import Placeholder, command, hint
from tastesim.storage.attributes import (
    MAX_ATTRIBUTES,
    Kind,
    Value,
    as_stored,
    attribute_names,
    is_usable_name,
    kind_of,
    read_as,
    stored_kind,
    typed,
    yes_or_no,
)
from tastesim.storage.names import lookup, name_keys
from tastesim.storage.names.name_keys import Named
from tastesim.storage.row_batches import delete_owned, in_chunks, insert_rows
from tastesim.storage.schema import AVAILABLE
from tastesim.storage.schema.tables import (
    item_attributes,
    item_content,
    item_marks,
    item_tags,
    items,
)
from tastesim.storage.store import Store
from tastesim.text import checked_name, counted, folded, quoted

Stored = int | float | str
"""An attribute's value as it is written."""


@dataclass(slots=True)
class Details:
    """An item's tags, attributes, description and vector, as stored."""

    tags: set[str] = field(default_factory=set)
    attributes: dict[str, Stored] = field(default_factory=dict)
    content: dict[str, str] = field(default_factory=dict)  # by field


@dataclass(frozen=True, slots=True)
class CatalogChanges:
    """By item name, what differs from what is stored. None clears a title or a value."""

    titles: dict[str, str | None] = field(default_factory=dict)
    tags: dict[str, Sequence[str]] = field(default_factory=dict)
    attributes: dict[str, dict[str, Stored | None]] = field(default_factory=dict)  # by attribute
    marks: dict[str, dict[str, str | None]] = field(default_factory=dict)  # by site
    content: dict[str, dict[str, str | None]] = field(default_factory=dict)  # by field

    def __len__(self) -> int:
        groups = self.attributes, self.marks, self.content
        values = sum(len(changes) for group in groups for changes in group.values())
        return len(self.titles) + len(self.tags) + values

    def names(self) -> set[str]:
        return {*self.titles, *self.tags}.union(*self.attributes.values(), *self.content.values())

    def set_content(self, item: str, name: str, old: Details, new: str | None) -> None:
        if new != old.content.get(name):
            self.content.setdefault(name, {})[item] = new

    def described(self) -> set[str]:
        """The items of which a model would read something else. It does not read the stock."""
        values = (each for name, each in self.attributes.items() if name != AVAILABLE)
        return {*self.titles, *self.tags}.union(*values, *self.content.values())

    def set_value(self, item: str, name: str, old: Stored | None, new: Value | None) -> None:
        value = None if new is None else as_stored(new)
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
        texts = select(item_content).where(item_content.c.item_id.in_(ids))
        for item, name, text in connection.execute(texts):
            details[item].content[name] = text
    return details


def stored_spellings(connection: Connection, names: Sequence[str]) -> list[str]:
    """Attribute names as they are to be written: "Price" joins a stored "price"."""
    stored = attribute_names(connection) if names else []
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
    """Every change that tastesim makes to the catalogue goes through here."""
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
    for table, by_key in ((item_marks, changes.marks), (item_content, changes.content)):
        for key, texts in by_key.items():
            delete_owned(connection, table, map(ids.__getitem__, texts), table.c[1] == key)
            given = ((ids[item], key, text) for item, text in texts.items() if text is not None)
            insert_rows(store, connection, table, given, len(texts))


@dataclass(frozen=True, slots=True)
class Item:
    """An item of the catalogue. Each attribute is a number, text, or True or False."""

    name: str
    title: str | None
    tags: tuple[str, ...]
    attributes: dict[str, Value]
    description: str | None = field(default=None, kw_only=True)
    vector: list[float] | None = field(default=None, kw_only=True)


@dataclass(frozen=True, slots=True)
class ItemChange(Item):
    """An item as a write left it."""

    added: bool
    changed: bool
    message: str


@dataclass(frozen=True, slots=True)
class ItemEdit:
    """What to change. An empty title, or a value of None, clears it."""

    title: str | None
    tags: Sequence[str]
    untags: Sequence[str]
    values: Mapping[str, str | None]
    content: Mapping[str, str | None]

    @classmethod
    def of(
        cls,
        title: str | None,
        tags: Sequence[str],
        untags: Sequence[str],
        values: object,
        description: object,
        vector: object,
    ) -> "ItemEdit":
        if not isinstance(values, Mapping):
            raise InputError("The attributes to set must map each name to its value.")
        given = (
            {} if description is None else {DESCRIPTION: content.checked_description(description)}
        )
        given |= {} if vector is None else {VECTOR: content.checked_vector(vector)}
        return cls(
            title if title in (None, "") else checked_name(title, "title"),
            [checked_name(tag, "tag") for tag in tags],
            [checked_name(tag, "tag") for tag in untags],
            {_checked_attribute(name): _as_text(name, value) for name, value in values.items()},
            given,
        )

    def __bool__(self) -> bool:
        return self.title is not None or bool(
            self.tags or self.untags or self.values or self.content
        )


def _checked_attribute(given: object) -> str:
    name = checked_name(given, "attribute name")
    if not is_usable_name(name):
        raise InputError(
            f"{quoted(name)} cannot name an attribute.",
            "Use up to 100 characters, and none of = ! < >.",
        )
    return name


def _as_text(name: str, value: object) -> str | None:
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    if isinstance(value, bool):
        return str(as_stored(value))
    if isinstance(value, Real) and not isinstance(value, int) and not math.isfinite(value):
        raise InputError(f"The value of {quoted(str(name))} is not a finite number. Give one.")
    return checked_name(value, f"value of {quoted(str(name))}")


def read_items(connection: Connection, found: Sequence[Named]) -> list[Item]:
    details = read_details(connection, found)

    @cache
    def kind(name: str) -> Kind:
        return stored_kind(connection, name) or "text"

    return [
        Item(
            item.name,
            item.title,
            tuple(sorted(details[item.id].tags)),
            {k: read_as(kind(k), v) for k, v in sorted(details[item.id].attributes.items())},
            description=details[item.id].content.get(DESCRIPTION),
            vector=content.numbers_of(details[item.id].content.get(VECTOR, "")),
        )
        for item in found
    ]


def described(item: Item, *, added: bool = False, changed: bool = False) -> ItemChange:
    lead = "Added " if added else "Changed " if changed else ""
    message = lead + item.name + (f", {quoted(item.title)}." if item.title else ".")
    if item.tags:
        message += f" Tags: {', '.join(item.tags)}."
    if values := [f"{name}={as_stored(value)}" for name, value in item.attributes.items()]:
        message += f" Attributes: {', '.join(values)}."
    if item.description:
        message += f" Description: {quoted(item.description)}."
    if item.vector:
        message += f" Vector: {counted(len(item.vector), 'number')}."
    own = {each.name: getattr(item, each.name) for each in fields(Item)}
    return ItemChange(**own, added=added, changed=changed, message=message)


def edit_item(store: Store, connection: Connection, name: str, edit: ItemEdit) -> ItemChange:
    item, added = lookup.find_or_add(connection, items, name)
    stored, changes = read_details(connection, [item])[item.id], CatalogChanges()
    title = item.title if edit.title is None else edit.title or None
    if title != item.title:
        changes.titles[item.name] = title
    tags = {folded(tag): tag for tag in edit.tags} | {folded(tag): tag for tag in stored.tags}
    removed = set(map(folded, edit.untags))
    kept = {tag for tag in {*stored.tags, *tags.values()} if folded(tag) not in removed}
    if kept != stored.tags:
        changes.tags[item.name] = sorted(kept)
    spelled = stored_spellings(connection, list(edit.values))
    for attribute, text in zip(spelled, edit.values.values(), strict=True):
        value = None if text is None else _fitted(connection, item, attribute, text)
        changes.set_value(item.name, attribute, stored.attributes.get(attribute), value)
    for part, text in edit.content.items():
        changes.set_content(item.name, part, stored, text)
    content.require_one_length(connection, changes.content.get(VECTOR, {}), {})
    write_catalog(store, connection, changes, {item.name: item.id})
    (written,) = read_items(connection, [Named(item.id, item.name, title)])
    return described(written, added=added, changed=added or bool(changes))


def _fitted(connection: Connection, item: Named, name: str, text: str) -> Value:
    """Require the kind of value that other items have, since no filter would match "2,50"."""
    kind = stored_kind(connection, name, but_for_item=item.id)
    if kind == "text":
        return text
    if kind == "yes/no" and (answer := yes_or_no(text)) is not None:
        return answer
    if kind is None or kind == kind_of([text]):
        return typed(text)
    wanted = "a number such as 2.5" if kind == "number" else "yes or no"
    as_text = "make it text with " + command("import_catalog", Placeholder("FILE"))
    raise InputError(
        f"The attribute {quoted(name)} takes {wanted}, not {quoted(text)}. Nothing was changed.",
        hint("correct the value", *([] if name == AVAILABLE else [as_text])),
    )

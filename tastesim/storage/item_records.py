"""One item as a whole: reading it, and adding or changing it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Real

from sqlalchemy import Connection

from tastesim.errors import InputError
from tastesim.messages import Placeholder, command, hint
from tastesim.storage import lookup
from tastesim.storage.attributes import (
    Kind,
    Value,
    is_usable_name,
    kind_of,
    read_as,
    stored_kind,
    typed,
    yes_or_no,
)
from tastesim.storage.catalog import CatalogChanges, read_details, stored_spellings, write_catalog
from tastesim.storage.name_keys import Named
from tastesim.storage.schema.attribute_values import AVAILABLE
from tastesim.storage.schema.tables import items
from tastesim.storage.store import Store
from tastesim.text import checked_name, folded, quoted


@dataclass(frozen=True, slots=True)
class Item:
    """An item of the catalogue. Each attribute is a number, text, or True or False."""

    name: str
    title: str | None
    tags: tuple[str, ...]
    attributes: dict[str, Value]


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

    @classmethod
    def of(
        cls, title: str | None, tags: Sequence[str], untags: Sequence[str], values: object
    ) -> "ItemEdit":
        if not isinstance(values, Mapping):
            raise InputError("The attributes to set must map each name to its value.")
        return cls(
            title if title in (None, "") else checked_name(title, "title"),
            [checked_name(tag, "tag") for tag in tags],
            [checked_name(tag, "tag") for tag in untags],
            {_checked_attribute(name): _as_text(name, value) for name, value in values.items()},
        )

    def __bool__(self) -> bool:
        return self.title is not None or bool(self.tags or self.untags or self.values)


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
        return "yes" if value else "no"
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
        )
        for item in found
    ]


def described(item: Item, *, added: bool = False, changed: bool = False) -> ItemChange:
    lead = "Added " if added else "Changed " if changed else ""
    message = lead + item.name + (f", {quoted(item.title)}." if item.title else ".")
    if item.tags:
        message += f" Tags: {', '.join(item.tags)}."
    shown = {
        name: ("yes" if value else "no") if isinstance(value, bool) else value
        for name, value in item.attributes.items()
    }
    if shown:
        message += f" Attributes: {', '.join(f'{k}={v}' for k, v in shown.items())}."
    return ItemChange(item.name, item.title, item.tags, item.attributes, added, changed, message)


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
    write_catalog(store, connection, changes, {item.name: item.id})
    (written,) = read_items(connection, [Named(item.id, item.name, title)])
    return described(written, added=added, changed=added or bool(changes))


def _fitted(connection: Connection, item: Named, name: str, text: str) -> Value:
    """A value of the kind that other items have. A price of "2,50" would escape every filter."""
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

"""The index that finds a name or a title however it is spelled, without reading them all.

SQL cannot fold accents, so the keys are computed here. When any client adds, renames or retitles
a row, a trigger replaces its keys with the one key PENDING. Readers work such rows out for
themselves, and tastesim's next write of a name stores their keys.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import starmap
from typing import Any, TypeVar

from sqlalchemy import Column, Connection, Table, bindparam, null, select, union_all

from tastesim.storage.dialects import Query
from tastesim.storage.schema.tables import item_keys, user_keys, users
from tastesim.storage.store import Store
from tastesim.storage.titles import KEY_LENGTH, Title

Value = TypeVar("Value")

PENDING = ""
_AT_ONCE = 10_000  # values in one IN list; SQLite takes 32,766
_NEIGHBORS = 50  # keys on each side of a misspelled one, from each end


@dataclass(frozen=True, slots=True)
class Named:
    id: int
    name: str
    title: str | None

    @property
    def label(self) -> str:
        return self.title or self.name


def keys_table(table: Table) -> Table:
    return user_keys if table is users else item_keys


def owner_of(table: Table) -> Column[int]:
    return keys_table(table).c[0]


@cache
def listing(table: Table) -> Query:
    """Users or items, as the fields of `Named`."""
    title: Any = table.c.get("title", null().label("title"))
    return select(table.c.id, table.c.name, title)


def keys_of(name: str, title: str | None) -> set[str]:
    """A number has one spelling, so a numeric id needs no key."""
    if name.isascii() and name.isalnum():
        keys = set() if name.isdigit() else {name.lower()[:KEY_LENGTH]}
    else:
        keys = Title.of(name).all_keys()
    return keys | Title.of(title).all_keys() if title else keys


def in_chunks(values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    return (values[start : start + _AT_ONCE] for start in range(0, len(values), _AT_ONCE))


@cache
def _by_key(table: Table) -> Query:
    keys = keys_table(table)
    wanted = select(owner_of(table)).where(keys.c.key.in_(bindparam("keys", expanding=True)))
    return listing(table).where(table.c.id.in_(wanted)).order_by(table.c.id)


def with_keys(connection: Connection, table: Table, keys: Iterable[str]) -> list[Named]:
    """Every row that may have one of the keys."""
    found = (
        connection.execute(_by_key(table), {"keys": chunk})
        for chunk in in_chunks([PENDING, *set(keys)])
    )
    return list(dict.fromkeys(Named(*row) for rows in found for row in rows))


@cache
def _neighbors(table: Table) -> Query:
    keys, owner = keys_table(table), owner_of(table)
    sides = [select(owner).where(keys.c.key == PENDING)]
    for column in (keys.c.key, keys.c.backwards):
        sides.append(select(owner).where(column >= bindparam(column.name)).order_by(column))
        before = (column < bindparam(column.name)) & (column > PENDING)
        sides.append(select(owner).where(before).order_by(column.desc()))
    limited = (select(side.limit(_NEIGHBORS).subquery()) for side in sides)
    return listing(table).where(table.c.id.in_(union_all(*limited))).order_by(table.c.id)


def near_key(connection: Connection, table: Table, key: str) -> list[Named]:
    """A bounded number of rows that start or end most like `key`. A typo leaves one end whole."""
    found = connection.execute(_neighbors(table), {"key": key, "backwards": key[::-1]})
    return list(starmap(Named, found))


def replace(store: Store, connection: Connection, table: Table, rows: Sequence[Any]) -> None:
    """Store the keys for rows of id, name and title, just written with the triggers on or off."""
    for chunk in in_chunks(rows):
        if new := _cleared(connection, table, chunk):
            columns = zip(keys_table(table).c.keys(), zip(*new, strict=True), strict=True)
            store.insert_many(connection, keys_table(table), dict(columns))


def renew(connection: Connection, table: Table) -> None:
    """Store the keys of the pending rows."""
    # The lock keeps a title as it was read. A row that another writer holds stays pending.
    locking = _by_key(table).with_for_update(of=table, key_share=True, skip_locked=True)
    keys = keys_table(table)
    for chunk in in_chunks(connection.execute(locking, {"keys": [PENDING]}).all()):
        if new := _cleared(connection, table, chunk):
            rows = [dict(zip(keys.c.keys(), row, strict=True)) for row in new]
            connection.execute(keys.insert(), rows)


def _cleared(connection: Connection, table: Table, rows: Sequence[Any]) -> list[tuple[Any, ...]]:
    """Remove these rows' keys, and return their new ones."""
    ids = [row[0] for row in rows]
    connection.execute(keys_table(table).delete().where(owner_of(table).in_(ids)))
    return [(id_, key, key[::-1]) for id_, name, title in rows for key in keys_of(name, title)]

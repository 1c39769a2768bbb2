"""The index that finds a name or a title however it is spelled, without reading them all.

SQL cannot fold accents, so the keys are computed here. When any client adds, renames or retitles
a row, a trigger replaces its keys with the one key PENDING. Every search includes the pending
rows and checks them in Python, and tastesim's next write of a name stores their keys.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import starmap
from typing import Any

from sqlalchemy import Column, Connection, Table, bindparam, null, select, union_all

from tastesim.storage.dialects import Query
from tastesim.storage.names.titles import KEY_LENGTH, Title
from tastesim.storage.row_batches import delete_owned, in_chunks, insert_rows
from tastesim.storage.schema.tables import item_keys, user_keys, users
from tastesim.storage.store import Store

PENDING = ""
_NEIGHBORS = 50  # keys read before and after a misspelled one, forwards and backwards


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
    """A bounded number of rows that start or end most like `key`. A typo spoils only one end."""
    found = connection.execute(_neighbors(table), {"key": key, "backwards": key[::-1]})
    return list(starmap(Named, found))


def replace(store: Store, connection: Connection, table: Table, rows: Sequence[Any]) -> None:
    """Store the keys for rows of id, name and title, just written with the triggers on or off."""
    delete_owned(connection, keys_table(table), (row[0] for row in rows))
    keyed = [row for row in rows if row[2] or not row[1].isdigit()]
    insert_rows(store, connection, keys_table(table), _key_rows(keyed), len(keyed))


def renew(connection: Connection, table: Table, limit: int | None = None) -> int:
    """Store the keys of the pending rows, or of `limit` of them. Returns how many there were."""
    # The lock stops a title from changing meanwhile. A row that another writer holds stays pending.
    locking = _by_key(table).with_for_update(of=table, key_share=True, skip_locked=True)
    rows = connection.execute(locking.limit(limit), {"keys": [PENDING]}).all()
    keys = keys_table(table)
    delete_owned(connection, keys, (row.id for row in rows))
    for chunk in in_chunks(_key_rows(rows)):
        new = [dict(zip(keys.c.keys(), row, strict=True)) for row in chunk]
        connection.execute(keys.insert(), new)
    return len(rows)


def _key_rows(rows: Iterable[Any]) -> Iterator[tuple[int, str, str]]:
    return ((id_, key, key[::-1]) for id_, name, title in rows for key in keys_of(name, title))

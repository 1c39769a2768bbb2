"""Which stored user or item each incoming name means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, Table, func, select

from tastesim.storage import name_keys
from tastesim.storage.store import Store

_ARTICLE_LAST = re.compile(r"(.+), (the|an?)( \(.*\))?")


@dataclass(frozen=True, slots=True)
class Matched:
    """`ids` has an id for each incoming name. From `first_new` on, they stand for `new`."""

    ids: list[int]
    new: list[str]
    first_new: int


def match(names: Iterable[str], stored: Mapping[str, int]) -> Matched:
    names = list(names)
    first_new = max(stored.values(), default=0) + 1
    new = [name for name in dict.fromkeys(names) if name not in stored]
    ids = {**stored, **{name: first_new + place for place, name in enumerate(new)}}
    return Matched([ids[name] for name in names], new, first_new)


def add_new(store: Store, connection: Connection, table: Table, matched: Matched) -> list[int]:
    """Store the new names, in order, and return the ids that the database gave them."""
    if not matched.new:
        return []
    last = connection.scalar(select(func.max(table.c.id))) or 0
    store.insert_many(connection, table, {"name": matched.new})
    rows = connection.execute(
        name_keys.listing(table).where(table.c.id > last).order_by("id")
    ).all()
    name_keys.replace(store, connection, table, rows)
    return [row.id for row in rows]


def by_title(names: Iterable[str], titles: Mapping[str, str | None]) -> dict[str, str]:
    """For each name that is no item's but is the title of exactly one, that item's name.

    `titles` has every known item.
    """
    names = list(names)
    unknown = [name for name in names if name not in titles]
    if not unknown:
        return {}
    exact, alike = defaultdict(list), defaultdict(list)
    for name, title in titles.items():
        if title and _plain(title) != _plain(name):
            exact[title].append(name)
            alike[_plain(title)].append(name)
    fitting = ((name, exact.get(name) or alike.get(_plain(name), [])) for name in unknown)
    found = {name: items[0] for name, items in fitting if len(items) == 1} if exact else {}
    # Among ids, 1984 is one more id and not the book.
    numbers = sum(map(str.isdigit, names))
    if numbers > len(names) / 2:
        return {name: item for name, item in found.items() if not name.isdigit()}
    return found


def _plain(title: str) -> str:
    """The same for "Matrix, The (1999)" and "the matrix (1999)"."""
    title = title.casefold()
    moved = _ARTICLE_LAST.fullmatch(title)
    return f"{moved[2]} {moved[1]}{moved[3] or ''}" if moved else title


def case_twins(names: Iterable[str], stored: Iterable[str]) -> list[tuple[str, ...]]:
    """Groups of names that differ only in case, at least one of them incoming."""
    incoming = dict.fromkeys(names)
    first: dict[str, str] = {}
    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys([*stored, *incoming]):
        key = name.casefold()
        if first.setdefault(key, name) != name:
            groups.setdefault(key, [first[key]]).append(name)
    return [tuple(group) for group in groups.values() if not incoming.keys().isdisjoint(group)]

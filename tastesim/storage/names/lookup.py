"""Finding users and items by name.

A program's names, and those of any write, are strict: a user's name is exact, and an item goes by
its exact name or its title. Only `resolve`, for a question that a person typed, is looser.
"""

import json
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Insert, Table, Text, bindparam, func, select

from tastesim.errors import InputError, UnknownNameError
from tastesim.messages import command, hint
from tastesim.storage.dialects import Query, json_texts
from tastesim.storage.names import name_keys
from tastesim.storage.names.name_keys import Named, listing
from tastesim.storage.names.titles import (
    SUGGESTIONS,
    Title,
    best_matches,
    closest,
    dated,
    did_you_mean,
)
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.schema.tables import events, item_attributes, items, users
from tastesim.storage.statements import fetch, prepared
from tastesim.storage.store import Store
from tastesim.text import checked_name, folded, quoted

__all__ = ["Named"]

Found = tuple[Named, bool]
"""A user or an item, and whether this write added it."""
Inserter = Callable[[Connection, Table, list[str]], dict[str, int]]

YEAR_ATTRIBUTES = ("year", "release year", "release_year", "startyear")
_FEW = 2  # up to this many names, a query for each is quicker than one for all
_SAMPLED = 50  # names that are read to tell whether items go by numbers


def find_user(connection: Connection, name: str) -> Named:
    return find(connection, users, name)


def find_item(connection: Connection, name: str) -> Named:
    return find(connection, items, name)


def find(connection: Connection, table: Table, name: str) -> Named:
    return find_all(connection, table, [name])[0]


def find_all(connection: Connection, table: Table, names: Sequence[str]) -> list[Named]:
    """The row for each name. An unknown one is an error."""
    found = match_all(connection, table, names)
    for name, row in zip(names, found, strict=True):
        if row is None:
            raise _unknown(connection, table, _cleaned(table, name))
    return [row for row in found if row]


def match(connection: Connection, table: Table, name: str) -> Named | None:
    return match_all(connection, table, [name])[0]


def match_all(connection: Connection, table: Table, names: Sequence[str]) -> list[Named | None]:
    """The row for each name, or None, in a few queries. A title of several items is an error."""
    cleaned = [_cleaned(table, name) for name in names]
    # Try each name as it was given too, since raw SQL can store one that is not clean.
    exact = exact_matches(connection, table, {*map(str, names), *cleaned})
    found = [exact.get(str(a)) or exact.get(b) for a, b in zip(names, cleaned, strict=True)]
    unknown = {name for name, row in zip(cleaned, found, strict=True) if row is None}
    if table is users or not unknown:
        return found
    fitting = titled(connection, unknown, candidates(connection, items, unknown))
    return [
        row or only(table, name, fitting.get(name, []))
        for name, row in zip(cleaned, found, strict=True)
    ]


def exact_matches(connection: Connection, table: Table, names: Iterable[str]) -> dict[str, Named]:
    """The rows with exactly these names. "17" also finds a stored "17.0", as pandas writes ids."""
    names = list(names)
    found = _named(connection, table, names)
    if len(found) == len(names):
        return found
    numbers = (name for name in names if name not in found and name.removeprefix("-").isdigit())
    with_zero = _named(connection, table, [f"{name}.0" for name in numbers])
    return found | {name.removesuffix(".0"): row for name, row in with_zero.items()}


def _named(connection: Connection, table: Table, names: Sequence[str]) -> dict[str, Named]:
    rows: Iterable[Sequence[Any]]
    if len(names) <= _FEW:
        rows = (row for name in names for row in fetch(connection, _exact(table), {"name": name}))
    else:
        rows = fetch(connection, _among(table), {"names": json.dumps(names, ensure_ascii=False)})
    return {row[1]: Named(*row) for row in rows}


@cache
def _exact(table: Table) -> Query:
    return prepared(listing(table).where(table.c.name == bindparam("name")))


@cache
def _among(table: Table) -> Query:
    """The names travel as one JSON text, so that one statement serves any number of them."""
    given = json_texts(bindparam("names", type_=Text))
    return listing(table).where(table.c.name.bool_op("IN")(given))


def resolve(connection: Connection, table: Table, text: str) -> tuple[Named, bool]:
    """The row that a person means by `text`, and whether only the looser rules found it."""
    if found := match(connection, table, text):
        return found, False
    name = _cleaned(table, text)
    rows = candidates(connection, table, [name])
    fitting = [row for row in rows if folded(row.name) == folded(name)]
    if table is items and not fitting:
        fitting = by_title([name], rows, years_of(connection, rows), any_name=True).get(name, [])
    if found := only(table, name, fitting):
        return found, True
    raise _unknown(connection, table, name)


def case_twins(connection: Connection, table: Table, name: str) -> list[str]:
    """For a name that a write would add, the stored ones that differ from it only in case."""
    if match(connection, table, name):
        return []
    name = _cleaned(table, name)
    rows = candidates(connection, table, [name])
    return [row.name for row in rows if folded(row.name) == folded(name)]


def _insert(connection: Connection, table: Table, names: list[str]) -> dict[str, int]:
    """Store a few new names. On PostgreSQL, another client's event may have just added one."""
    is_sqlite = connection.dialect.name == "sqlite"
    insert = table.insert() if is_sqlite else _postgres_insert(table)
    connection.execute(insert, [{"name": name} for name in names])
    name_keys.renew(connection, table)
    return {name: row.id for name, row in _named(connection, table, names).items()}


@cache
def _postgres_insert(table: Table) -> Insert:
    from sqlalchemy.dialects.postgresql import insert  # slow to import

    return insert(table).on_conflict_do_nothing()


def add_new(
    store: Store,
    connection: Connection,
    table: Table,
    names: list[str],
    titled: Container[str] = (),
) -> dict[str, int]:
    """Store many new names in order, and return their ids. The triggers may be off.

    The `titled` are left without search keys, which they get together with their titles.
    """
    if not names:
        return {}
    last = connection.scalar(select(func.max(table.c.id))) or 0
    store.insert_many(connection, table, {"name": names})
    ids = dict(store.stream(connection, select(table.c.name, table.c.id).where(table.c.id > last)))
    untitled = [(ids[name], name, None) for name in names if name not in titled]
    name_keys.replace(store, connection, table, untitled)
    return ids


def add_all(
    connection: Connection, table: Table, names: Sequence[str], insert: Inserter = _insert
) -> list[Found]:
    """The row for each clean name. An unknown one is added, which only its first mention tells."""
    distinct = list(dict.fromkeys(names))
    found = dict(zip(distinct, match_all(connection, table, distinct), strict=True))
    new = [name for name in distinct if found[name] is None]
    ids = insert(connection, table, new) if new else {}
    rows = {name: row or Named(ids[name], name, None) for name, row in found.items()}
    return [(rows[name], ids.pop(name, None) is not None) for name in names]


def find_or_add(connection: Connection, table: Table, name: str) -> Found:
    return add_all(connection, table, [_cleaned(table, name)])[0]


def lookalikes(connection: Connection, table: Table, name: str, cutoff: int = 70) -> list[str]:
    """The names or titles for which `name` may be a typo."""
    name = _cleaned(table, name)
    rows = name_keys.near_key(connection, table, Title.of(name).key)
    texts = [text for row in rows for text in (row.name, row.title) if text and text != name]
    return closest(name, texts, cutoff)


def ids_by_name(connection: Connection, table: Table) -> dict[str, int]:
    return dict(connection.execute(select(table.c.name, table.c.id)).all())


def kind_of(table: Table) -> str:
    return "user" if table is users else "item"


def _cleaned(table: Table, name: object) -> str:
    return checked_name(name, f"{kind_of(table)} name")


def only(table: Table, name: str, fitting: Sequence[Named]) -> Named | None:
    """The one row that fits a name, if any. Several are an error."""
    if len(fitting) < 2:
        return next(iter(fitting), None)
    shown = fitting[:SUGGESTIONS]
    listed = (quoted(r.name) + (f" for {quoted(r.title)}" if r.title else "") for r in shown)
    raise UnknownNameError(
        f"{quoted(name)} fits {len(fitting)} {table.name}.",
        f"Name one exactly: {', '.join(listed)}.",
        suggestions=[row.name for row in shown],
    )


def _unknown(connection: Connection, table: Table, name: str) -> InputError:
    other = users if table is items else items
    if suggestions := lookalikes(connection, table, name, cutoff=60):
        advice = did_you_mean(suggestions)
    elif exact_matches(connection, other, [name]):
        advice = f"That is the name of one of the {other.name}."
    else:
        search = command("search", items=True) if table is items else command("search")
        adding = "event" if connection.scalar(select(events.c.id).limit(1)) else "rate"
        advice = hint("find names with " + search, "add one with " + command(adding))
    cause = f"There is no {kind_of(table)} named {quoted(name)}."
    return UnknownNameError(cause, advice, suggestions=suggestions)


def candidates(connection: Connection, table: Table, names: Iterable[str]) -> list[Named]:
    """The rows that any of the names may mean, and perhaps others."""
    keys = (key for name in names for key in Title.of(name).all_keys())
    return name_keys.with_keys(connection, table, keys)


def titled(
    connection: Connection, names: Iterable[str], rows: Sequence[Named]
) -> dict[str, list[Named]]:
    """Like `by_title`. But where items go by numbers, "1984" is a new id and not the book."""
    return {
        name: fitting
        for name, fitting in by_title(names, rows, years_of(connection, rows)).items()
        if not (name.isdigit() and (fitting[0].name.isdigit() or _has_numeric_ids(connection)))
    }


def years_of(connection: Connection, rows: Iterable[Named]) -> dict[str, object]:
    """By name, the year of each item that has one as an attribute and not in its title."""
    undated = {row.id: row.name for row in rows if not row.label.endswith(")")}
    stored = item_attributes.c
    query = select(stored.item_id, stored.value).where(func.lower(stored.name).in_(YEAR_ATTRIBUTES))
    return {
        undated[item]: year
        for ids in in_chunks(list(undated))
        for item, year in connection.execute(query.where(stored.item_id.in_(ids)))
    }


def by_title(
    names: Iterable[str],
    rows: Iterable[Named],
    years: Mapping[str, object],
    *,
    any_name: bool = False,
) -> dict[str, list[Named]]:
    """For each name that is the title of some of the rows, those that it fits best.

    An item with no title goes by its name, if that reads as a title or `any_name` is set.
    """
    index: dict[str, list[tuple[Title, Named]]] = {}
    for row in rows:
        title = Title.of(dated(row.label, years.get(row.name)))
        for key in title.all_keys():
            index.setdefault(key, []).append((title, row))
    found = {}
    for name in names if index else ():
        given = Title.of(name)
        near = {
            row: title
            for key in given.all_keys()
            for title, row in index.get(key, ())
            if row.label != row.name or any_name or _reads_as_title(name, row.name)
        }
        fitting = [row for row in near if row.title == name]
        if fitting := fitting or best_matches(given, ((near[row], row) for row in near)):
            found[name] = sorted(fitting, key=lambda row: row.id)
    return found


def _reads_as_title(name: str, stored: str) -> bool:
    """Whether two names may be matched as loosely as titles are.

    That takes a year, or several words. A single word may be an id such as AB-12, and names that
    differ only in case stay apart.
    """
    is_respelled = " " in name and " " in stored and folded(name) != folded(stored)
    return is_respelled or bool(Title.of(stored).year or Title.of(name).year)


def _has_numeric_ids(connection: Connection) -> bool:
    names = connection.scalars(select(items.c.name).order_by(items.c.id).limit(_SAMPLED)).all()
    return sum(name.removesuffix(".0").isdigit() for name in names) > len(names) / 2

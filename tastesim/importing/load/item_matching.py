"""Which stored item each incoming name means. Users' names are exact."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, Table, exists, func, or_, select

from tastesim.importing.load.catalog_plan import CatalogEntries
from tastesim.importing.load.marks import Mark, holders_of, outside_ids, place_works, write_marks
from tastesim.importing.rows import Work
from tastesim.messages import Placeholder, command, hint
from tastesim.storage.names import lookup, name_keys
from tastesim.storage.names.name_keys import Named
from tastesim.storage.names.titles import Title, dated
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.schema.tables import event_interests, items, ratings, users
from tastesim.storage.store import Store
from tastesim.text import counted, folded, quoted

_LISTED = 20


@dataclass(frozen=True, slots=True)
class ItemMatches:
    """`meant` has the incoming names that stand for an item of another name."""

    meant: dict[str, str]
    catalog: CatalogEntries  # under the stored names
    notes: list[str]
    matched_by_title: int
    marks: dict[str, Mark]

    def write_marks(self, store: Store, connection: Connection, ids: Mapping[str, int]) -> None:
        write_marks(store, connection, {ids[name]: mark for name, mark in self.marks.items()})


def match_items(
    connection: Connection | None,
    names: Sequence[str],
    catalog: CatalogEntries | None,
    works: Mapping[str, Work],
) -> ItemMatches:
    """Match a source's items, and a catalogue's. `connection` is None with no database."""
    if connection and connection.scalar(select(items.c.id).limit(1)) is None:
        connection = None
    catalog = catalog or CatalogEntries()
    # An entry with a title of its own is named by its id.
    untitled = [name for name, entry in catalog.entries.items() if not entry.title]
    catalog = catalog.renamed(_names(_by_title(connection, untitled, CatalogEntries())))
    found = _by_title(connection, [name for name in names if name not in works], catalog)
    titles = list(dict.fromkeys(work.title for work in works.values()))
    of_works = _by_title(connection, titles, catalog, any_name=True)
    listed = outside_ids(catalog.columns)
    placed, marks = place_works(connection, works, _names(of_works), listed)
    found |= {name: row for name, row in of_works.items() if placed.get(name) == row.name}
    meant = _names(found) | {name: item for name, item in placed.items() if item != name}

    notes = _title_notes(found)
    moved = {name: item for name, item in meant.items() if name not in found}
    apart = {name: item for name, item in moved.items() if item.startswith(f"{name} (")}
    if by_id := [(name, item) for name, item in moved.items() if name not in apart]:
        notes.append(_matched("by their ids or authors", len(by_id), *by_id[0]))
    for name, item in list(apart.items())[:_LISTED]:
        notes.append(f"Several works are named {quoted(name)}: this one is {quoted(item)}.")
    return ItemMatches(meant, catalog, notes + _twin_notes(connection, listed), len(found), marks)


def _names(found: Mapping[str, Named]) -> dict[str, str]:
    return {name: row.name for name, row in found.items()}


def _by_title(
    connection: Connection | None,
    names: list[str],
    catalog: CatalogEntries,
    *,
    any_name: bool = False,
) -> dict[str, Named]:
    """For each name that is no item's but is the title of exactly one, that item."""
    are_ids = not any_name and sum(map(str.isdigit, names)) > len(names) / 2
    # Among ids, 1984 is one more id and not the book.
    unknown = [n for n in names if n not in catalog.entries and not (are_ids and n.isdigit())]
    rows: dict[str, Named] = {}
    if connection and unknown:
        exact = lookup.exact_matches(connection, items, unknown)
        unknown = [name for name in unknown if name not in exact]
        rows = {row.name: row for row in lookup.candidates(connection, items, unknown)}
    for name, entry in catalog.entries.items() if unknown else ():
        if entry.title or name not in rows:
            rows[name] = Named(0, name, entry.title)
    years = lookup.years_of(connection, rows.values()) if connection else {}
    for column in catalog.columns.attributes:
        years |= column.values if column.name.lower() in lookup.YEAR_ATTRIBUTES else {}
    fitting = lookup.by_title(unknown, rows.values(), years, any_name=any_name)
    found = {
        name: replace(row, title=row.title and dated(row.title, years.get(row.name)))
        for name, (row, *others) in fitting.items()
        if not others
    }

    # A source that lists an item and a near title too holds two works: Saw (2003) and Saw (2004).
    listed = set(names)
    plain = {name for name, row in found.items() if _is_same_spelling(name, row.label)}
    taken = listed | {found[name].name for name in plain}
    claims = Counter(row.name for row in found.values())
    return {
        name: row
        for name, row in found.items()
        if (row.title or row.name not in listed)
        and (name in plain or (row.name not in taken and claims[row.name] == 1))
    }


def _is_same_spelling(name: str, label: str) -> bool:
    """Whether they differ at most in case, punctuation, bracketed titles or the article's place."""
    first, second = Title.of(name), Title.of(label)
    return first.year == second.year and not first.names.items().isdisjoint(second.names.items())


def _matched(how: str, count: int, name: str, item: str) -> str:
    return f"Matched {counted(count, 'name')} {how}: {quoted(name)} is the item {quoted(item)}."


def _title_notes(found: Mapping[str, Named]) -> list[str]:
    if not found:
        return []
    name, row = next(iter(found.items()))
    notes = [_matched("to stored items by title", len(found), name, row.name)]
    near = [(name, row) for name, row in found.items() if not _is_same_spelling(name, row.label)]
    return notes + [f"  Took {quoted(n)} for {quoted(row.label)}." for n, row in near[:_LISTED]]


def _twin_notes(connection: Connection | None, listed: Mapping[str, Mark]) -> list[str]:
    holders = holders_of(connection, listed.values())
    twins = [(holders[m], name) for name, m in listed.items() if holders.get(m, name) != name]
    if not twins:
        return []
    cause = f"{counted(len(twins), 'stored item')} had the IMDb id of an item in the catalogue. "
    return [cause + hint("join each as in " + command("merge", *twins[0], items=True))]


def unshared_note(connection: Connection | None, user: str, names: Sequence[str]) -> list[str]:
    """How many of one person's items nobody else has. None where there is nobody else."""
    others = users.c.name != user
    if connection is None or not names or not connection.scalar(select(exists().where(others))):
        return []
    theirs = (
        exists().where(table.c.item_id == items.c.id, table.c.user_id == users.c.id, others)
        for table in (ratings, event_interests)
    )
    query, distinct = select(items.c.name).where(or_(*theirs)), list(dict.fromkeys(names))
    shared = {
        name
        for chunk in in_chunks(distinct)
        for name in connection.scalars(query.where(items.c.name.in_(chunk)))
    }
    alone = [name for name in distinct if name not in shared]
    note = f"{len(alone):,} of {user}'s {counted(len(distinct), 'title')} matched nobody else's"
    if not alone:
        return [f"{note}."]
    mend = command("merge", Placeholder("OLD"), Placeholder("NEW"), items=True)
    examples = ", ".join(map(quoted, alone[:3]))
    return [f"{note}, such as {examples}. " + hint("if one has two names, join them with " + mend)]


def add_new(
    store: Store,
    connection: Connection,
    table: Table,
    names: Sequence[str],
    titled: Container[str] = (),
) -> list[int]:
    """Store new names, in order, and return their ids. The `titled` get keys with their titles."""
    if not names:
        return []
    last = connection.scalar(select(func.max(table.c.id))) or 0
    store.insert_many(connection, table, {"name": names})
    added = dict(
        store.stream(connection, select(table.c.name, table.c.id).where(table.c.id > last))
    )
    untitled = [(added[name], name, None) for name in names if name not in titled]
    name_keys.replace(store, connection, table, untitled)
    return [added[name] for name in names]


def case_twins(
    connection: Connection | None, table: Table, names: Iterable[str]
) -> list[tuple[str, ...]]:
    """Groups of names that differ only in case, at least one of them incoming."""
    incoming = dict.fromkeys(name for name in names if not name.isdigit())
    stored = []
    if connection and connection.scalar(select(table.c.id).limit(1)):
        stored = [row.name for row in lookup.candidates(connection, table, incoming)]
    first: dict[str, str] = {}
    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys([*stored, *incoming]):
        key = folded(name)
        if first.setdefault(key, name) != name:
            groups.setdefault(key, [first[key]]).append(name)
    return [tuple(group) for group in groups.values() if not incoming.keys().isdisjoint(group)]

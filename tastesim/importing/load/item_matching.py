"""Which stored item each incoming name means: by name, by title or by mark. Users' names are exact.

A mark is a site's id for a work, or a book's author. An id joins one work's titles in any language,
and either keeps different works of one title apart.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, select

from tastesim.importing.headers import key
from tastesim.importing.load.stored import last_id
from tastesim.importing.rows import Catalog, Work
from tastesim.messages import command, hint
from tastesim.storage.names import lookup
from tastesim.storage.names.name_keys import Named
from tastesim.storage.names.titles import Title, dated, words_of
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.schema.tables import item_marks, items
from tastesim.text import clean_name, counted, quoted

_LISTED = 20
_IMDB = "IMDb"  # as in sites.toml
_IMDB_HEADERS = ("imdbid", "tconst", "const")
_IMDB_ID = re.compile(r"(?:tt)?([0-9]{1,9})")

Marks = dict[tuple[str, str], str]
"""By item name and site."""


@dataclass(frozen=True, slots=True)
class ItemMatches:
    """`meant` has the incoming names that stand for an item of another name."""

    meant: dict[str, str]
    catalog: Catalog  # under the stored names
    notes: list[str]
    matched_by_title: int
    marks: Marks  # those that items gain
    titled: dict[str, str]  # for each work's name, the item that its title alone would mean


def match_items(
    connection: Connection, names: Sequence[str], catalog: Catalog, works: Mapping[str, Work]
) -> ItemMatches:
    """Match a source's items, and a catalogue's."""
    # An entry with a title of its own is named by its id.
    untitled = [name for name, entry in catalog.entries.items() if not entry.title]
    catalog = catalog.renamed(_names(_by_title(connection, untitled, Catalog())))
    marked = {name: work for name, work in works.items() if work.site}
    found = _by_title(connection, [name for name in names if name not in marked], catalog)
    titles = list(dict.fromkeys(work.title for work in works.values()))
    of_works = _by_title(connection, titles, catalog, any_name=True)
    listed = _catalog_marks(catalog)
    by_title = _names(of_works)
    titled = {name: by_title.get(work.title, work.title) for name, work in works.items()}
    placed, marks = _place_works(connection, marked, titled, listed)
    found |= {name: row for name, row in of_works.items() if placed.get(name) == row.name}
    meant = _names(found) | {name: item for name, item in placed.items() if item != name}

    notes = _title_notes(found)
    moved = {name: item for name, item in meant.items() if name not in found}
    apart = {name: item for name, item in moved.items() if item.startswith(f"{name} (")}
    if by_id := [(name, item) for name, item in moved.items() if name not in apart]:
        notes.append(_matched("by their ids or authors", len(by_id), *by_id[0]))
    for name, item in list(apart.items())[:_LISTED]:
        notes.append(f"Several works are named {quoted(name)}: this one is {quoted(item)}.")
    notes += _twin_notes(connection, listed)
    return ItemMatches(meant, catalog, notes, len(found), marks, titled)


def _names(found: Mapping[str, Named]) -> dict[str, str]:
    return {name: row.name for name, row in found.items()}


def _by_title(
    connection: Connection, names: list[str], catalog: Catalog, *, any_name: bool = False
) -> dict[str, Named]:
    """For each name that is no item's but is the title of exactly one, that item."""
    are_ids = not any_name and sum(map(str.isdigit, names)) > len(names) / 2
    # Among ids, 1984 is one more id and not the book.
    unknown = [n for n in names if n not in catalog.entries and not (are_ids and n.isdigit())]
    rows: dict[str, Named] = {}
    if unknown and last_id(connection, items):
        exact = lookup.exact_matches(connection, items, unknown)
        unknown = [name for name in unknown if name not in exact]
        rows = {row.name: row for row in lookup.candidates(connection, items, unknown)}
    for name, entry in catalog.entries.items() if unknown else ():
        if entry.title or name not in rows:
            rows[name] = Named(0, name, entry.title)
    years = lookup.years_of(connection, rows.values())
    for column in catalog.attributes:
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


def _twin_notes(connection: Connection, listed: Marks) -> list[str]:
    ids = {name: mark for (name, site), mark in listed.items() if site == _IMDB}
    holders = _holders(connection, list(ids.values()))
    twins = [(holders[id_], name) for name, id_ in ids.items() if holders.get(id_, name) != name]
    if not twins:
        return []
    cause = f"{counted(len(twins), 'stored item')} had the IMDb id of an item in the catalogue. "
    return [cause + hint("join each as in " + command("merge", *twins[0], items=True))]


def _catalog_marks(catalog: Catalog) -> Marks:
    """An export's marks, and any column of IMDb ids. MovieLens writes tt0114709 as 0114709."""
    marks = {
        (name, site): mark
        for name, entry in catalog.entries.items()
        for site, _, mark in (each.partition(":") for each in entry.marks)
    }
    return marks | {
        (name, _IMDB): f"tt{found[1]:0>7}"
        for column in catalog.attributes
        if key(column.name) in _IMDB_HEADERS
        for name, value in column.values.items()
        if (found := _IMDB_ID.fullmatch(str(value)))
    }


def _holders(connection: Connection, imdb_ids: list[str]) -> dict[str, str]:
    """The item that has each id, as its mark or as its name. Of several, the oldest."""
    found = {name: name for name in lookup.exact_matches(connection, items, imdb_ids)}
    query = select(item_marks.c.mark, items.c.name).join(items).order_by(items.c.id.desc())
    for chunk in in_chunks(imdb_ids):
        marked = query.where(item_marks.c.site == _IMDB, item_marks.c.mark.in_(chunk))
        found |= dict(connection.execute(marked).all())
    return found


def _stored_marks(connection: Connection, names: Iterable[str]) -> Marks:
    query = select(items.c.name, item_marks.c.site, item_marks.c.mark).join(item_marks)
    return {
        (name, site): mark
        for chunk in in_chunks(names)
        for name, site, mark in connection.execute(query.where(items.c.name.in_(chunk)))
    }


def _place_works(
    connection: Connection, works: Mapping[str, Work], titled: Mapping[str, str], listed: Marks
) -> tuple[dict[str, str], Marks]:
    """The item that each work's name means, and the marks that items gain.

    `works` are by incoming name, which is the full name if the source has namesakes. `listed` has
    the marks in a catalogue of the same import.
    """
    full_names = {name: clean_name(work.full_name, "item") for name, work in works.items()}
    apart = lookup.exact_matches(connection, items, full_names.values())
    holders = _holders(connection, [work.mark for work in works.values() if work.site == _IMDB])
    holders |= {mark: name for (name, site), mark in listed.items() if site == _IMDB}
    names = [titled[name] for name in works]
    stored = _stored_marks(connection, [*names, *(name for name, _ in listed)])
    marks, placed = stored | listed, {}
    for (name, work), plain in zip(works.items(), names, strict=True):
        held = marks.get((plain, work.site))
        if work.site == _IMDB and work.mark in holders:
            placed[name] = holders[work.mark]
        elif held is not None and "".join(words_of(held)) == "".join(words_of(work.mark)):
            placed[name] = plain
        else:
            is_namesake = held is not None or name != work.title or full_names[name] in apart
            placed[name] = full_names[name] if is_namesake else plain
            if full_names[name] not in apart:
                marks[placed[name], work.site] = work.mark
    return placed, {key: mark for key, mark in marks.items() if stored.get(key) != mark}

"""Marks: a site's id for a work, or a book's author.

An id joins one work's titles in any language. Either keeps different works of one title apart.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, select

from tastesim.importing.headers import key
from tastesim.importing.rows import CatalogColumns, Work
from tastesim.storage.names import lookup
from tastesim.storage.names.titles import words_of
from tastesim.storage.row_batches import delete_owned, in_chunks, insert_rows
from tastesim.storage.schema.tables import item_marks, items
from tastesim.storage.store import Store
from tastesim.text import clean_name

IMDB = "IMDb"  # as in sites.toml
_IMDB_HEADERS = ("imdbid", "tconst", "const")
_IMDB_ID = re.compile(r"(?:tt)?([0-9]{1,9})")


class Mark(NamedTuple):
    site: str
    mark: str


def outside_ids(columns: CatalogColumns) -> dict[str, Mark]:
    """By item name, the IMDb ids in a catalogue. MovieLens writes tt0114709 as 0114709."""
    return {
        name: Mark(IMDB, f"tt{found[1]:0>7}")
        for column in columns.attributes
        if key(column.name) in _IMDB_HEADERS
        for name, value in column.values.items()
        if (found := _IMDB_ID.fullmatch(str(value)))
    }


def write_marks(store: Store, connection: Connection, marks: Mapping[int, Mark]) -> None:
    for site in {mark.site for mark in marks.values()}:
        ids = (item for item, mark in marks.items() if mark.site == site)
        delete_owned(connection, item_marks, ids, item_marks.c.site == site)
    rows = ((item, *mark) for item, mark in marks.items())
    insert_rows(store, connection, item_marks, rows, len(marks))


def holders_of(connection: Connection | None, marks: Iterable[Mark]) -> dict[Mark, str]:
    """The item that has each IMDb id, as its mark or its name. Of several, the oldest."""
    ids = [mark.mark for mark in marks if mark.site == IMDB]
    if connection is None:
        return {}
    found = {Mark(IMDB, name): name for name in lookup.exact_matches(connection, items, ids)}
    for chunk in in_chunks(ids):
        marked = (item_marks.c.site == IMDB) & item_marks.c.mark.in_(chunk)
        query = select(item_marks.c.mark, items.c.name).join(items).where(marked)
        rows = connection.execute(query.order_by(items.c.id.desc()))
        found |= {Mark(IMDB, mark): name for mark, name in rows}
    return found


def _marks_of(connection: Connection | None, names: list[str]) -> dict[tuple[str, str], str]:
    """By item name and site."""
    query = select(items.c.name, item_marks.c.site, item_marks.c.mark).join(item_marks)
    return {
        (name, site): mark
        for chunk in in_chunks(names)
        if connection
        for name, site, mark in connection.execute(query.where(items.c.name.in_(chunk)))
    }


def place_works(
    connection: Connection | None,
    works: Mapping[str, Work],
    titled: Mapping[str, str],
    listed: Mapping[str, Mark],
) -> tuple[dict[str, str], dict[str, Mark]]:
    """The item that each work's name means, and the marks that items gain.

    Args:
        connection: None where there is no database yet.
        works: By incoming item name, which is the full name if the source has namesakes.
        titled: The known item that a title means.
        listed: By item name, the ids in a catalogue that comes with the works.
    """
    wanted = {name: Mark(work.site, work.mark) for name, work in works.items()}
    full_names = {name: clean_name(work.full_name, "item") for name, work in works.items()}
    holders = holders_of(connection, wanted.values()) | {m: name for name, m in listed.items()}
    apart = lookup.exact_matches(connection, items, full_names.values()) if connection else {}
    marks = _marks_of(connection, [titled.get(w.title, w.title) for w in works.values()])
    marks |= {(name, site): mark for name, (site, mark) in listed.items()}
    placed, gained = {}, {}
    for name, work in works.items():
        plain = titled.get(work.title, work.title)
        held = marks.get((plain, work.site))
        if wanted[name] in holders:
            placed[name] = holders[wanted[name]]
        elif held is not None and "".join(words_of(held)) == "".join(words_of(work.mark)):
            placed[name] = plain
        else:
            is_namesake = held is not None or name != work.title or full_names[name] in apart
            placed[name] = full_names[name] if is_namesake else plain
            if full_names[name] not in apart:
                gained[placed[name]], marks[placed[name], work.site] = wanted[name], work.mark
    return placed, gained

"""Finding the stored items that a title may mean."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, Table, func, select

from tastesim.storage.names import name_keys
from tastesim.storage.names.name_keys import Named
from tastesim.storage.names.titles import Title, best_matches, dated
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.schema.tables import item_attributes, items
from tastesim.text import folded

YEAR_ATTRIBUTES = ("year", "release year", "release_year", "startyear")
_SAMPLED = 50  # names, to tell whether the ids are numbers


def candidates(connection: Connection, table: Table, names: Iterable[str]) -> list[Named]:
    """The rows that any of the names may mean, and perhaps others."""
    keys = (key for name in names for key in Title.of(name).all_keys())
    return name_keys.with_keys(connection, table, keys)


def titled(
    connection: Connection, names: Iterable[str], rows: Sequence[Named]
) -> dict[str, list[Named]]:
    """`by_title`, except that among numeric ids, 1984 is one more id and not the book."""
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

    An item with no title has its name for one, if that reads as a title, or with `any_name`.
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
    """With no year, one word may be an id such as AB-12, and a change of case is another name."""
    is_respelled = " " in name and " " in stored and folded(name) != folded(stored)
    return is_respelled or bool(Title.of(stored).year or Title.of(name).year)


def _has_numeric_ids(connection: Connection) -> bool:
    names = connection.scalars(select(items.c.name).order_by(items.c.id).limit(_SAMPLED)).all()
    return sum(name.removesuffix(".0").isdigit() for name in names) > len(names) / 2

"""Finding tags, at a cost that does not grow with the items that have them."""

from sqlalchemy import Column, Connection, bindparam, func, select

from tastesim.storage.dialects import Query
from tastesim.storage.names.suggestions import not_in_catalog
from tastesim.storage.schema.tables import item_tags
from tastesim.storage.statements import fetch
from tastesim.text import checked_name, folded

_TAG = item_tags.c.tag
_SUGGESTED_FROM = 500  # tags


def distinct_values(column: Column[str], start: str = "", most: int | None = None) -> Query:
    """An indexed column's values from `start` on, each found by one seek. DISTINCT reads all."""

    def least(condition: object) -> Query:
        return select(column).where(condition).order_by(column).limit(1)  # type: ignore[arg-type]

    walk = select(least(column >= start).scalar_subquery().label("value")).cte(recursive=True)
    following = least(column > walk.c.value).scalar_subquery()
    walk = walk.union_all(select(following).where(walk.c.value.is_not(None)))
    return select(walk.c.value).where(walk.c.value.is_not(None)).limit(most)


def all_tags(connection: Connection) -> list[str]:
    return sorted(connection.scalars(distinct_values(_TAG)))


_NEXT_SPELLING = (
    select(_TAG)
    .where(func.lower(_TAG) == func.lower(bindparam("tag")), bindparam("after") < _TAG)
    .order_by(_TAG)
    .limit(1)
)


def find_tag(connection: Connection, tag: str) -> list[str]:
    """Every stored spelling of a tag."""
    tag, found = checked_name(tag, "tag"), set()
    # SQL's lower() is sure only of ASCII, so other letters are tried in their usual cases.
    usual = (
        {tag} if tag.isascii() else {tag, tag.lower(), tag.upper(), tag.title(), tag.capitalize()}
    )
    for spelling in usual:
        last = ""
        while rows := fetch(connection, _NEXT_SPELLING, {"tag": spelling, "after": last}):
            [(last,)] = rows
            found.add(last)
    if found:
        return sorted(found)
    starts = {"", tag[:2].lower(), tag[:2].title()}
    queries = (distinct_values(_TAG, start, _SUGGESTED_FROM) for start in starts)
    known = sorted({each for query in queries for each in connection.scalars(query)})
    if spellings := [each for each in known if folded(each) == folded(tag)]:
        return spellings
    raise not_in_catalog("tag", tag, known)

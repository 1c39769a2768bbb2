"""The counts and sums that are kept for each user and item."""

from sqlalchemy import FromClause, Table, UpdateBase, func, select

from tastesim.storage.dialects import Query
from tastesim.storage.schema.tables import item_totals, ratings, user_totals

TOTALS = (user_totals, item_totals)


def summed(rated: FromClause, key: str) -> Query:
    """The rows of a totals table, counted afresh from `rated`."""
    rating = rated.c.rating
    return select(
        rated.c[key],
        func.count().label("ratings"),
        func.sum(rating).label("total"),
        func.sum(rating * rating).label("squares"),
        func.min(rating).label("low"),
        func.max(rating).label("high"),
    ).group_by(rated.c[key])


def recount(totals: Table, ids: Query | None) -> list[UpdateBase]:
    """Statements that renew the rows of `ids`, or every row.

    Counting afresh cannot drift, as adding and subtracting would.
    """
    key = totals.c[0]
    stale, fresh = totals.delete(), summed(ratings, key.name)
    if ids is not None:
        stale, fresh = stale.where(key.in_(ids)), fresh.where(ratings.c[key.name].in_(ids))
    return [stale, totals.insert().from_select(totals.c.keys(), fresh)]

"""The edges of a method whose sources are users: those users' ratings and events."""

from collections.abc import Callable

from sqlalchemy import CTE, Double, case, func, literal, select, union_all

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import is_liked, stored_interests
from tastesim.recommend.sql.terms import Edges
from tastesim.storage.dialects import Expression, ordered_join


def their_interests(
    stats: GlobalStats, sources: CTE, worth: Callable[[Expression], Expression]
) -> Edges:
    """Each term is a source's `strength` times the `worth` of their interest.

    Each source is doubled, to meet one table and then the other. With a join for each table, a
    SQLite view would search for the neighbours twice.
    """
    rated, acted = stored_interests(stats, "their")
    sides = union_all(select(literal(0).label("side")), select(literal(1))).subquery("sides")
    rows = ordered_join(sources, sides)
    for side, table in enumerate((rated.table, acted.table)):
        rows = rows.outerjoin(
            table, table.c.user_id == case((sides.c.side == side, sources.c.source_id))
        )
    interest = func.coalesce(acted.interest, rated.interest, type_=Double)
    target = func.coalesce(rated.table.c.item_id, acted.table.c.item_id)
    # A source with nothing in a table leaves a row with no target, which no item matches.
    return Edges(
        rows=rows,
        target=target,
        term=sources.c.strength * worth(interest),
        liked=is_liked(interest),
        rating=rated.rating,
        kind=acted.kind,
        interest=interest,
    )

"""A bound on what a bestseller or a bot costs in the `users` method's search for neighbours.

With it, a user's list costs in proportion to their own items, however large the database. The
numbers are set so that few MovieLens users reach them, and nDCG there stays as it was.
"""

from typing import Any

from sqlalchemy import Alias, FromClause, case, func, select

from tastesim.recommend.sql.interests import pairs_in
from tastesim.recommend.sql.subjects import Subjects
from tastesim.storage.dialects import Expression, Query, ordered_join
from tastesim.storage.schema.tables import item_totals

RATERS_PER_ITEM = 1_000  # read on average, for each of a user's items
SAMPLED_RATERS = 300  # the newest users of an item past that budget
MOST_ITEMS = 3_000  # of one user's, rarest first
SIZE_RATIO = 100  # a neighbour has at most so many items for each of the user's, and five more


def within_budget(subjects: Subjects, own: Query) -> Query:
    """The rows of `own`, with `sampled` for an item whose raters are not all read.

    The rarest items say most about a taste, so they get the budget first.
    """
    mine, totals = own.subquery("all_mine"), item_totals.alias("popularity")
    raters, each = pairs_in(totals), subjects.keys(mine) or None
    window: dict[str, Any] = {"partition_by": each, "order_by": [raters, mine.c.item_id]}
    budget = func.count().over(partition_by=each) * RATERS_PER_ITEM
    is_past = (func.sum(raters).over(**window) > budget) & (raters > RATERS_PER_ITEM)
    counted = (
        select(
            mine,
            case((is_past, 1), else_=0).label("sampled"),
            func.row_number().over(**window).label("number"),
        )
        .select_from(ordered_join(mine, totals, totals.c.item_id == mine.c.item_id))
        .subquery("rarest_first")
    )
    return select(counted).where(counted.c.number <= MOST_ITEMS)


def first_rater(
    subjects: Subjects, mine: FromClause, theirs: FromClause
) -> tuple[FromClause, Expression]:
    """`mine` joined as is needed, and for each row the lowest user id to read in `theirs`."""
    assert isinstance(theirs, Alias)
    raters, rows = theirs.element.alias(), mine
    newest_first = raters.c.user_id.desc()
    first: Expression
    if subjects.batch:
        crowded = select(item_totals.c.item_id).where(pairs_in(item_totals) > RATERS_PER_ITEM)
        number = func.row_number().over(partition_by=raters.c.item_id, order_by=newest_first)
        numbered = select(raters.c.item_id, raters.c.user_id, number.label("number"))
        row = numbered.where(raters.c.item_id.in_(crowded)).subquery().c
        cut = select(row.item_id, row.user_id).where(row.number == SAMPLED_RATERS).subquery()
        rows, first = mine.outerjoin(cut, cut.c.item_id == mine.c.item_id), cut.c.user_id
    else:
        ids = select(raters.c.user_id).where(raters.c.item_id == mine.c.item_id).correlate(mine)
        first = ids.order_by(newest_first).limit(1).offset(SAMPLED_RATERS - 1).scalar_subquery()
    return rows, func.coalesce(case((mine.c.sampled == 1, first)), 0)


def is_comparable_in_size(own: FromClause, other: FromClause) -> Expression:
    """Whether the other user is no bot beside this one, going by their rows of totals."""
    return pairs_in(other) <= (pairs_in(own) + 5) * SIZE_RATIO

"""The self-join: who shares ratings with whom, and how close they are."""

from types import SimpleNamespace
from typing import Any

from sqlalchemy import Alias, FromClause, case, func, select, union_all

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import pairs_in, stored_interests
from tastesim.recommend.sql.metrics import Metric, Pair
from tastesim.recommend.sql.subjects import Subjects, comparable
from tastesim.storage.dialects import Expression, Query, as_double, constant, ordered_join
from tastesim.storage.schema.tables import item_totals, ratings

# These bound what a bestseller or a bot costs the `users` method, so that a list's cost follows
# the user's own items. Few MovieLens users reach them, and nDCG there stays as it was.
RATERS_PER_ITEM = 1_000  # The search reads this many raters for each item, on average.
SAMPLED_RATERS = 300  # Past that budget, an item gives only this many of its newest users.
MOST_ITEMS = 3_000  # Only this many of a user's items are searched, rarest first.
SIZE_RATIO = 100  # A user with this many times more items is a bot, and no neighbour.


def measured(
    stats: GlobalStats,
    subjects: Subjects,
    metric: Metric,
    *,
    only: Expression | None = None,
    min_shared: Expression | None = None,
    implicit: bool = False,
    bounded: bool = False,
    agreeing: bool = False,
    mutual: bool = False,
) -> Query:
    """`other_id`, `shared` and `value` for all others who share a rating, or `only` for one.

    Args:
        implicit: Read events too, as likes. The metric must suit likes.
        bounded: With `implicit`, keep to the bounds above.
        agreeing: With `implicit`, leave out those who on average differ by over half the scale.
        mutual: Without `implicit`, measure just the subjects against each other, each pair once.
    """
    axis = subjects.axis
    if implicit:
        both = _shared_interests(stats, subjects, bounded).subquery("both_sides")
        pair = Pair(both.c.a, both.c.b, constant(0), constant(1))
        keys, other_id, joined = subjects.keys(both), both.c.other_id, both
        grouped = select().select_from(joined).where(other_id != subjects.of(both))
    else:
        mine, theirs = subjects.rated().subquery("mine"), ratings.alias("theirs")
        means = axis.shared_totals.alias("means")
        centre = means.c.total / as_double(means.c.ratings)
        pair = Pair(mine.c.rating, theirs.c.rating, centre, stats.span)
        keys, other_id = subjects.keys(mine), theirs.c[axis.key]
        rows: FromClause = mine
        if means in select(*metric.sums(pair).values()).columns_clause_froms:
            rows = ordered_join(rows, means, means.c[axis.shared_key] == mine.c.shared_id)
        rows = ordered_join(rows, theirs, theirs.c[axis.shared_key] == mine.c.shared_id)
        grouped = select().select_from(rows)
        grouped = grouped.where(other_id != subjects.of(mine) if only is None else other_id == only)
        if mutual:
            grouped = grouped.where(subjects.covers(other_id), other_id + 0 > subjects.of(mine))
    grouped = grouped.add_columns(
        *keys,
        other_id.label("other_id"),
        func.count().label("shared"),
        *(value.label(name) for name, value in metric.sums(pair).items()),
    ).group_by(*keys, other_id)
    if min_shared is not None:
        grouped = grouped.having(func.count() >= min_shared)
    if agreeing:
        grouped = grouped.having(func.avg(func.abs(pair.a - pair.b)) < constant(0.5 + 1e-9))
    sums = grouped.cte("sums")
    own, other = subjects.totals.alias("own_totals"), axis.totals.alias("other_totals")
    sizes: list[Any] = [_as_likes(totals) if implicit else totals.c for totals in (own, other)]
    # An engine drops an outer join that the metric does not read.
    values = select(
        *subjects.keys(sums),
        sums.c.other_id,
        sums.c.shared,
        metric.value(sums.c, *sizes).label("value"),
    ).select_from(
        sums.outerjoin(own, own.c[axis.key] == subjects.of(sums)).outerjoin(
            other, other.c[axis.key] == sums.c.other_id
        )
    )
    return values.where(_is_comparable_in_size(own, other)) if bounded else values


def _as_likes(totals: FromClause) -> SimpleNamespace:
    return SimpleNamespace(ratings=pairs_in(totals), squares=as_double(pairs_in(totals)))


def _shared_interests(stats: GlobalStats, subjects: Subjects, bounded: bool) -> Any:
    """`other_id` and the two opinions `a` and `b`, for each thing that is shared."""
    key, shared = subjects.axis.key, subjects.axis.shared_key
    own = subjects.interests(stats, "opinion").subquery("own")
    needed = select(*subjects.keys(own), own.c[shared], own.c.opinion)
    mine = (_within_budget(subjects, needed) if bounded else needed).cte("mine")
    parts = []
    for side in stored_interests(stats, "their"):
        theirs = side.table
        rows: FromClause = mine
        is_shared = theirs.c[shared] == mine.c[shared]
        if bounded:
            rows, first = _first_rater(subjects, mine, theirs)
            is_shared &= theirs.c.user_id >= first
        columns = [
            theirs.c[key].label("other_id"),
            mine.c.opinion.label("a"),
            side.opinion.label("b"),
        ]
        parts.append(
            select(*subjects.keys(mine), *columns).select_from(
                ordered_join(rows, theirs, is_shared)
            )
        )
    return union_all(*parts)


def closest_first(metric: Metric, rows: FromClause) -> list[Expression]:
    value = comparable(rows.c.value)
    return [value if metric.smaller_is_closer else value.desc(), rows.c.other_id]


def closest(
    subjects: Subjects, metric: Metric, others: FromClause, count: Expression, *first: Expression
) -> Query:
    """The `count` closest rows of `measured`. Any `first` orders them before the metric does."""
    defined = select(others).where(others.c.value.is_not(None))
    return subjects.best(defined, [*first, *closest_first(metric, others)], count)


def _within_budget(subjects: Subjects, own: Query) -> Query:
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


def _first_rater(
    subjects: Subjects, mine: FromClause, theirs: FromClause
) -> tuple[FromClause, Expression]:
    """For each row of `mine`, the lowest user id to read in `theirs`, and the join that has it."""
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


def _is_comparable_in_size(own: FromClause, other: FromClause) -> Expression:
    """Whether the other user is no bot beside this one, going by their rows of totals."""
    return pairs_in(other) <= (pairs_in(own) + 5) * SIZE_RATIO

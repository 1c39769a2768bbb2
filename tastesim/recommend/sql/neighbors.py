"""The self-join: who shares ratings with whom, and how close they are."""

from types import SimpleNamespace
from typing import Any

from sqlalchemy import (
    Dialect,
    FromClause,
    Integer,
    bindparam,
    case,
    func,
    literal,
    select,
    union_all,
)

from tastesim.recommend.sql.global_stats import LIVE_STATS, GlobalStats
from tastesim.recommend.sql.interests import pairs_in, stored_interests
from tastesim.recommend.sql.metrics import METRICS, Metric, Pair
from tastesim.recommend.sql.search_budget import first_rater, is_comparable_in_size, within_budget
from tastesim.recommend.sql.subjects import Subjects, comparable
from tastesim.storage.dialects import Expression, Query, as_double, constant, ordered_join, probed
from tastesim.storage.schema.tables import ratings, user_totals, users

OTHER = bindparam("other", type_=Integer)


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
        bounded: With `implicit`, keep to `search_budget`.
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
    return values.where(is_comparable_in_size(own, other)) if bounded else values


def _as_likes(totals: FromClause) -> SimpleNamespace:
    return SimpleNamespace(ratings=pairs_in(totals), squares=as_double(pairs_in(totals)))


def _shared_interests(stats: GlobalStats, subjects: Subjects, bounded: bool) -> Any:
    """`other_id` and the two opinions `a` and `b`, for each thing that is shared."""
    key, shared = subjects.axis.key, subjects.axis.shared_key
    own = subjects.interests(stats, "opinion").subquery("own")
    needed = select(*subjects.keys(own), own.c[shared], own.c.opinion)
    mine = (within_budget(subjects, needed) if bounded else needed).cte("mine")
    parts = []
    for side in stored_interests(stats, "their"):
        theirs = side.table
        rows: FromClause = mine
        is_shared = theirs.c[shared] == mine.c[shared]
        if bounded:
            rows, first = first_rater(subjects, mine, theirs)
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


def _closest_first(metric: Metric, rows: FromClause) -> list[Expression]:
    value = comparable(rows.c.value)
    return [value if metric.smaller_is_closer else value.desc(), rows.c.other_id]


def closest(
    subjects: Subjects, metric: Metric, others: FromClause, count: Expression, *first: Expression
) -> Query:
    """The `count` closest rows of `measured`. Any `first` orders them before the metric does."""
    defined = select(others).where(others.c.value.is_not(None))
    return subjects.best(defined, [*first, *_closest_first(metric, others)], count)


def ranked_neighbors(subjects: Subjects, metric: Metric, others: Query, count: Expression) -> Query:
    """`rank`, `other_id`, `shared` and `value`."""
    near = closest(subjects, metric, others.cte("measured"), count).cte("closest")
    return select(subjects.rank(near, _closest_first(metric, near)).label("rank"), near)


def distance(subjects: Subjects, metric: Metric) -> Query:
    """One row, also where nothing is shared."""
    found = measured(LIVE_STATS, subjects, metric, only=OTHER).cte("measured")
    first, second = subjects.axis.names.alias("a"), subjects.axis.names.alias("b")
    return (
        select(
            first.c.name,
            second.c.name.label("other_name"),
            literal(metric.name).label("metric"),
            func.coalesce(found.c.shared, 0).label("shared"),
            found.c.value,
        )
        .select_from(
            first.join(second, second.c.id == OTHER).outerjoin(found, found.c.other_id == OTHER)
        )
        .where(subjects.covers(first.c.id))
    )


def all_distances(dialect: Dialect, metric_name: str) -> Query:
    """Every pair of users, for a metric that needs only the two ratings, in either order.

    Neither store pushes a join into a GROUP BY. So this is a plain join, which may start from
    either name. It keeps each pair at the first item that they share, and sums for that row alone.
    Both steps read the ratings of the user who has fewer, so a bot costs no more than the others.
    """
    metric = METRICS[metric_name]
    user, other = users.alias("a"), users.alias("b")
    mine, theirs = ratings.alias("mine"), ratings.alias("theirs")
    x, y = ratings.alias("x"), ratings.alias("y")

    # On PostgreSQL, a user has no totals until their first ratings are committed.
    own, their = user_totals.alias("a_totals"), user_totals.alias("b_totals")
    fewer = case((own.c.ratings <= their.c.ratings, mine.c.user_id), else_=theirs.c.user_id)
    more = case((own.c.ratings <= their.c.ratings, theirs.c.user_id), else_=mine.c.user_id)

    shared, found = probed(dialect, x, y, (y.c.user_id == more) & (y.c.item_id == x.c.item_id))

    def over_shared(value: Expression) -> Query:
        rows = select(value).select_from(shared)
        return rows.where(x.c.user_id == fewer).correlate(mine, theirs, own, their)

    nothing: Expression = literal(None)
    sums = metric.sums(Pair(x.c.rating, found.c.rating, nothing, nothing))
    value = metric.value(SimpleNamespace(**sums), None, None)
    earlier = over_shared(x.c.item_id).where(x.c.item_id < mine.c.item_id)
    previous = earlier.order_by(x.c.item_id.desc()).limit(1).scalar_subquery()
    return (
        select(
            user.c.name.label("user_name"),
            other.c.name.label("other_name"),
            over_shared(func.count()).scalar_subquery().label("shared"),
            over_shared(value).scalar_subquery().label("distance"),
        )
        .select_from(
            user.join(mine, mine.c.user_id == user.c.id)
            .join(theirs, theirs.c.item_id == mine.c.item_id)
            .join(other, other.c.id == theirs.c.user_id)
            .outerjoin(own, own.c.user_id == mine.c.user_id)
            .outerjoin(their, their.c.user_id == theirs.c.user_id)
        )
        .where(mine.c.user_id != theirs.c.user_id, previous.is_(None))
    )

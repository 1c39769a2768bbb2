"""The self-join: who shares ratings with whom, and how close they are."""

from types import SimpleNamespace

from sqlalchemy import FromClause, Integer, bindparam, func, literal, select

from tastesim.scoring.global_stats import LIVE_STATS, GlobalStats
from tastesim.scoring.metrics import METRICS, Metric, Pair
from tastesim.scoring.subjects import Subjects, comparable
from tastesim.storage.dialects import Expression, Query, as_double, ordered_join
from tastesim.storage.schema.tables import ratings, users

OTHER = bindparam("other", type_=Integer)


def measured(
    stats: GlobalStats,
    subjects: Subjects,
    metric: Metric,
    *,
    only: Expression | None = None,
    min_shared: Expression | None = None,
) -> Query:
    """`other_id`, `shared` and `value` for all others who share a rating, or `only` for one."""
    axis = subjects.axis
    mine, theirs = subjects.rated().subquery("mine"), ratings.alias("theirs")
    other_id, means = theirs.c[axis.key], axis.shared_totals.alias("means")
    pair = Pair(
        mine.c.rating, theirs.c.rating, means.c.total / as_double(means.c.ratings), stats.span
    )
    aggregates = [value.label(name) for name, value in metric.sums(pair).items()]
    joined: FromClause = mine
    if means in select(*aggregates).columns_clause_froms:
        joined = ordered_join(joined, means, means.c[axis.shared_key] == mine.c.shared_id)
    grouped = (
        select(*subjects.keys(mine), other_id.label("other_id"), func.count().label("shared"))
        .add_columns(*aggregates)
        .select_from(ordered_join(joined, theirs, theirs.c[axis.shared_key] == mine.c.shared_id))
        .where(other_id != subjects.of(mine) if only is None else other_id == only)
        .group_by(*subjects.keys(mine), other_id)
    )
    if min_shared is not None:
        grouped = grouped.having(func.count() >= min_shared)
    sums = grouped.cte("sums")
    own, other = subjects.totals.alias("own_totals"), axis.totals.alias("other_totals")
    # An engine drops an outer join that the metric does not read.
    return select(
        *subjects.keys(sums),
        sums.c.other_id,
        sums.c.shared,
        metric.value(sums.c, own.c, other.c).label("value"),
    ).select_from(
        sums.outerjoin(own, own.c[axis.key] == subjects.of(sums)).outerjoin(
            other, other.c[axis.key] == sums.c.other_id
        )
    )


def _closest_first(metric: Metric, rows: FromClause) -> list[Expression]:
    value = comparable(rows.c.value)
    return [value if metric.smaller_is_closer else value.desc(), rows.c.other_id]


def closest(
    stats: GlobalStats,
    subjects: Subjects,
    metric: Metric,
    count: Expression,
    min_shared: Expression | None,
) -> Query:
    values = measured(stats, subjects, metric, min_shared=min_shared).cte("measured")
    defined = select(values).where(values.c.value.is_not(None))
    return subjects.best(defined, _closest_first(metric, values), count)


def ranked_neighbors(
    subjects: Subjects, metric: Metric, count: Expression, min_shared: Expression | None = None
) -> Query:
    """`rank`, `other_id`, `shared` and `value`."""
    near = closest(LIVE_STATS, subjects, metric, count, min_shared).cte("closest")
    return select(subjects.place(near, _closest_first(metric, near)).label("rank"), near)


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


def all_distances(metric_name: str) -> Query:
    """Every pair of users, as one flat aggregate, so that a filter on either name reaches inside.

    For metrics that need only the two ratings.
    """
    metric = METRICS[metric_name]
    user, other = users.alias("a"), users.alias("b")
    mine, theirs = ratings.alias("mine"), ratings.alias("theirs")
    nothing: Expression = literal(None)
    sums = metric.sums(Pair(mine.c.rating, theirs.c.rating, nothing, nothing))
    return (
        select(
            user.c.name.label("user_name"),
            other.c.name.label("other_name"),
            func.count().label("shared"),
            metric.value(SimpleNamespace(**sums), None, None).label("distance"),
        )
        .select_from(
            user.join(mine, mine.c.user_id == user.c.id)
            .join(theirs, theirs.c.item_id == mine.c.item_id)
            .join(other, other.c.id == theirs.c.user_id)
        )
        .where(mine.c.user_id != theirs.c.user_id)
        .group_by(other.c.name, user.c.name)  # the usual filter leaves one user: sort by the rest
    )

"""A metric between two users, term by term."""

from types import SimpleNamespace

from sqlalchemy import Double, FromClause, func, select

from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.metrics import Metric, Pair
from tastesim.recommend.sql.neighbors import OTHER, measured
from tastesim.recommend.sql.subjects import A_USER
from tastesim.storage.dialects import Expression, Query, as_double, constant, ordered_join
from tastesim.storage.schema.tables import item_totals, items, ratings


def comparison(metric: Metric) -> Query:
    """The rows of `compare`: one for each item that both users rated."""
    mine, theirs = ratings.alias("mine"), ratings.alias("theirs")
    same_item = (theirs.c.user_id == OTHER) & (theirs.c.item_id == mine.c.item_id)
    shared = (
        select(mine.c.item_id, mine.c.rating.label("a"), theirs.c.rating.label("b"))
        .select_from(ordered_join(mine, theirs, same_item))
        .where(A_USER.covers(mine.c.user_id))
        .cte("shared")
    )
    item_mean = item_totals.c.total / as_double(item_totals.c.ratings)
    pair = Pair(shared.c.a, shared.c.b, item_mean, LIVE_STATS.span)
    whole = measured(LIVE_STATS, A_USER, metric, only=OTHER).subquery("measured")
    named = ordered_join(shared, items, items.c.id == shared.c.item_id)
    return (
        select(
            items.c.name.label("item_name"),
            items.c.title,
            shared.c.a.label("rating"),
            shared.c.b.label("other_rating"),
            func.abs(shared.c.a - shared.c.b).label("difference"),
            select(whole.c.value).scalar_subquery().label("total"),
            _largest(metric, shared).label("largest"),
            metric.term.value(pair).label("term"),
        )
        .select_from(ordered_join(named, item_totals, item_totals.c.item_id == items.c.id))
        .order_by(items.c.id)
    )


def _largest(metric: Metric, shared: FromClause) -> Expression:
    """The distance if every two shared ratings were at opposite ends of the scale."""
    if not metric.smaller_is_closer:
        return constant(1)
    span = func.coalesce(LIVE_STATS.span, 0, type_=Double)
    spans = select(span.label("span")).select_from(shared).correlate(None).subquery("spans")
    sums = metric.sums(Pair(spans.c.span, constant(0), constant(0), spans.c.span))
    value = metric.value(SimpleNamespace(shared=func.count(), **sums), None, None)
    return select(value).scalar_subquery()

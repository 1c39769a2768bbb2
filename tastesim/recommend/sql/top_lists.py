"""Ranked answers other than recommendations: neighbours, similar items, the top, what to ask."""

from sqlalchemy import FromClause, Integer, case, func, select

from tastesim.recommend.sql.filters import Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS, mostly_events
from tastesim.recommend.sql.interests import pairs_in
from tastesim.recommend.sql.metrics import METRICS, Metric
from tastesim.recommend.sql.neighbors import measured, ranked_neighbors
from tastesim.recommend.sql.ranking import LAST, SKIPPED, is_new, popular_items
from tastesim.recommend.sql.subjects import A_USER, Subjects, comparable
from tastesim.recommend.sql.terms import Scorer
from tastesim.storage.dialects import Expression, Query, as_double, ordered_join
from tastesim.storage.schema.tables import item_totals, items, users


def neighbors(metric: Metric, min_shared: Expression, *, implicit: bool) -> Query:
    """The rows of `neighbors`."""
    others = measured(LIVE_STATS, A_USER, metric, min_shared=min_shared, implicit=implicit)
    near = ranked_neighbors(A_USER, metric, others, LAST).cte("listed")
    return (
        select(near.c.rank, users.c.name.label("other_name"), near.c.shared, near.c.value)
        .select_from(ordered_join(near, users, users.c.id == near.c.other_id))
        .where(near.c.rank > SKIPPED)
        .order_by(near.c.rank)
    )


def similarities(
    item: Subjects, metric: Metric | None, min_shared: Expression | None, *, implicit: bool = True
) -> Query:
    """`item_id`, `shared` and `score`. With no metric, the affinity of those that do not clash."""
    others = measured(
        LIVE_STATS,
        item,
        metric or METRICS["affinity"],
        min_shared=min_shared,
        implicit=implicit,
        agreeing=metric is None,
    ).cte("measured")
    row = others.c
    return select(row.other_id.label("item_id"), row.shared, row.value.label("score")).where(
        row.value.is_not(None)
    )


def top(filters: Filters, last: Expression | None = LAST) -> Query:
    """Mean ratings, drawn toward the overall mean by as many ratings as an average item has.

    With likes, or with more events than ratings, the score is popularity.
    """
    stats, row = LIVE_STATS, item_totals.c
    damped = (row.total + stats.mean_raters * stats.mean) / (
        as_double(row.ratings) + stats.mean_raters
    )
    is_counted = stats.span.is_(None) | mostly_events()
    scores = select(
        row.item_id,
        case((is_counted, stats.popularity(item_totals)), else_=damped).label("score"),
        case((is_counted, pairs_in(item_totals)), else_=row.ratings).label("ratings"),
    ).where(is_counted | (row.ratings > 0))
    return named(scores, filters, last, "score", "ratings")


def to_rate(filters: Filters) -> Query:
    """Items that the user most likely both knows and likes, since likings are what move a list."""
    known = popular_items(LIVE_STATS, Scorer("popular"), filters).subquery("known")
    scores = select(known).where(*is_new(A_USER, known, or_consumed=filters.only))
    return named(scores, Filters(caps=filters.caps), LAST)


def ranked_items(
    scores: Query, filters: Filters, last: Expression | None, *, ascending: bool = False
) -> Query:
    """`rank` and the columns of `scores`, which has `item_id` and `score`, under the filters.

    With `only`, the allowed items that have no score follow: it is NULL, and their counts are 0.
    """

    def in_order(rows: FromClause) -> list[Expression]:
        score = comparable(rows.c.score)
        unscored = [rows.c.score.is_(None)] if filters.only else []
        return [*unscored, score if ascending else score.desc(), rows.c.item_id]

    found = scores.subquery("scores")
    allowed = select(found).where(*filters.allow(found.c.item_id))
    if filters.only:
        columns = (
            (func.coalesce(c, 0) if isinstance(c.type, Integer) else c).label(c.name)
            for c in found.c
            if c.name != "item_id"
        )
        allowed = (
            select(items.c.id.label("item_id"), *columns)
            .outerjoin_from(items, found, found.c.item_id == items.c.id)
            .where(*filters.allow(items.c.id))
        )
    best = filters.capped(allowed, in_order).subquery("allowed")
    if last is not None:
        best = select(best).order_by(*in_order(best)).limit(last).subquery("best")
    return select(func.row_number(type_=Integer).over(order_by=in_order(best)).label("rank"), best)


def named(
    scores: Query, filters: Filters, last: Expression | None, *shown: str, ascending: bool = False
) -> Query:
    """`rank`, `item_name`, `title` and the `shown` columns: one page, or all with no `last`."""
    listed = ranked_items(scores, filters, last, ascending=ascending).subquery("listed")
    rows = (
        select(listed.c.rank, items.c.name.label("item_name"), items.c.title)
        .add_columns(*(listed.c[name] for name in shown))
        .select_from(ordered_join(listed, items, items.c.id == listed.c.item_id))
        .order_by(listed.c.rank)
    )
    return rows if last is None else rows.where(listed.c.rank > SKIPPED)

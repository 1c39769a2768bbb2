"""Ranked answers other than recommendations: neighbours, similar items, the top, what to ask."""

from sqlalchemy import case, func, select

from tastesim.scoring.filters import Filters
from tastesim.scoring.global_stats import LIVE_STATS
from tastesim.scoring.metrics import METRICS, Metric
from tastesim.scoring.neighbors import ranked_neighbors
from tastesim.scoring.ranking import LAST, SKIPPED, best_first, is_new
from tastesim.scoring.subjects import A_USER, ITEMS, Subjects
from tastesim.storage.dialects import Expression, Query, as_double, ordered_join
from tastesim.storage.schema.tables import item_totals, items

SIMILAR_METRIC = METRICS["affinity"]


def neighbors(subjects: Subjects, metric: Metric, min_shared: Expression) -> Query:
    """The rows of `neighbors`, or of `similar` for an item."""
    near, names = (
        ranked_neighbors(subjects, metric, LAST, min_shared).cte("listed"),
        subjects.axis.names,
    )
    naming = [names.c.name.label("other_name")]
    if subjects.axis is ITEMS:
        naming = [names.c.name.label("item_name"), names.c.title.label("title")]
    return (
        select(near.c.rank, *naming, near.c.shared, near.c.value)
        .select_from(ordered_join(near, names, names.c.id == near.c.other_id))
        .where(near.c.rank > SKIPPED)
        .order_by(near.c.rank)
    )


def top(filters: Filters, last: Expression | None = LAST) -> Query:
    """Mean ratings, drawn toward the overall mean by as many ratings as an average item has.

    Where all ratings are equal, as likes are, the score is their number.
    """
    count = as_double(item_totals.c.ratings)
    damped = (item_totals.c.total + LIVE_STATS.mean_raters * LIVE_STATS.mean) / (
        count + LIVE_STATS.mean_raters
    )
    score = case((LIVE_STATS.span.is_(None), count), else_=damped)
    scores = select(item_totals.c.item_id, score.label("score"), item_totals.c.ratings)
    return _named(scores.where(*filters.allow(item_totals.c.item_id)), last, "score", "ratings")


def to_rate(filters: Filters) -> Query:
    """Items that the user most likely both knows and likes, since likings are what move a list."""
    score = LIVE_STATS.popularity(item_totals)
    scores = select(item_totals.c.item_id, score.label("score")).where(
        *filters.allow(item_totals.c.item_id), *is_new(A_USER, item_totals)
    )
    return _named(scores, LAST)


def _named(scores: Query, last: Expression | None, *shown: str) -> Query:
    """`rank`, `item_name`, `title` and the `shown` columns: one page, or all with no `last`."""
    if last is not None:
        columns = scores.selected_columns
        scores = scores.order_by(*best_first(columns.score, columns.item_id)).limit(last)
    best = scores.subquery("best")
    rank = func.row_number().over(order_by=best_first(best.c.score, best.c.item_id))
    listed = select(rank.label("rank"), best).subquery("listed")
    named = (
        select(listed.c.rank, items.c.name.label("item_name"), items.c.title)
        .add_columns(*(listed.c[name] for name in shown))
        .select_from(ordered_join(listed, items, items.c.id == listed.c.item_id))
        .order_by(listed.c.rank)
    )
    return named if last is None else named.where(listed.c.rank > SKIPPED)

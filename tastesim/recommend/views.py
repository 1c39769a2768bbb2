"""The views, from the same builders as every other interface."""

from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Dialect, Integer, Table, case, exists, literal, literal_column, select, true

from tastesim.list_options import TRENDING_DAYS
from tastesim.recommend import similar
from tastesim.recommend.browse import top_items
from tastesim.recommend.distances import all_distances
from tastesim.recommend.filters import Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS, mostly_events
from tastesim.recommend.sql.lists import named, ranked_items, with_reasons
from tastesim.recommend.sql.methods import REGISTRY, automatic_method
from tastesim.recommend.sql.metrics import default_metric
from tastesim.recommend.sql.ranking import candidates, method_label, ranked
from tastesim.recommend.sql.subjects import ITEMS, USERS, Axis, Subjects, one, round_score
from tastesim.recommend.sql.terms import Scorer
from tastesim.recommend.sql.trending import trend_scores
from tastesim.storage.attributes import item_numbers
from tastesim.storage.dialects import Expression, Query, for_each_row, unmerged
from tastesim.storage.schema import VIEW_ROWS
from tastesim.storage.schema.tables import (
    events,
    impressions,
    in_use,
    items,
    model_views,
    ratings,
    stored_table,
    users,
)

ROWS_EACH = literal(VIEW_ROWS)
# The lists use these numbers over a hundred times. PostgreSQL would plan a subquery for each use,
# and SQLite would parse one, so a view reads them once, in a row named `stats`.
_READ_ONCE = {name: getattr(LIVE_STATS, name) for name in ("likes", "has_events", "low", "span")}
_STATS = replace(
    LIVE_STATS,
    **{name: literal_column(f"stats.{name}", value.type) for name, value in _READ_ONCE.items()},
)
_SCORERS = {name: Scorer(name, automatic=True) for name in REGISTRY} | {
    "nearest_by_likes": Scorer("nearest", default_metric(likes=True), implicit=True, automatic=True)
}


def view_definitions(dialect: Dialect) -> dict[str, Query]:
    top = top_items(Filters(), last=None)
    trend = trend_scores(LIVE_STATS, literal(TRENDING_DAYS))
    return {
        **{name: _in_use(view) for name, view in model_views.tables.items()},
        "named_ratings": _named_ratings(),
        "named_events": _named_events(),
        "named_impressions": _named_impressions(),
        "item_numbers": item_numbers(),
        "manhattan_distances": all_distances("manhattan"),
        "euclidean_distances": all_distances("euclidean"),
        "recommendations": _recommendations(dialect),
        "scores": _scores(dialect),
        "similar_items": _similar_items(dialect),
        "top_items": top.with_only_columns(*list(top.selected_columns)[:-1]),
        "trending_items": named(trend, Filters(), None, "score"),
    }


def _in_use(view: Table) -> Query:
    return select(*stored_table(view).c[tuple(view.c.keys())]).where(in_use(view))


def _named_ratings() -> Query:
    return (
        select(
            users.c.name.label("user_name"),
            items.c.name.label("item_name"),
            ratings.c.rating,
            ratings.c.rated_at,
        )
        .join_from(ratings, users, users.c.id == ratings.c.user_id)
        .join(items, items.c.id == ratings.c.item_id)
    )


def _named_events() -> Query:
    names = users.c.name.label("user_name"), items.c.name.label("item_name")
    row = events.c["kind", "amount", "occurred_at", "value"]
    return select(*names, *row).join_from(events, users).join(items)


def _named_impressions() -> Query:
    names, row = (users.c.name.label("user_name"), items.c.name.label("item_name")), impressions.c
    listed = select(row.shelf, row.arm, *names, row.rank, row.shown_at)
    return listed.join_from(impressions, users).outerjoin(items)


def _subject(axis: Axis) -> Subjects:
    # Written as text, the outer row brings no FROM of its own into the statements that read it.
    return one(literal_column("subject.id", Integer), axis, varies=True)


def _looked_up(table: Table, column: str, key: Expression) -> Expression:
    # With a join here, the planner could put the table first and compute a list for each row of it.
    return (
        select(table.c[column]).where(table.c.id == key).correlate_except(table).scalar_subquery()
    )


def _for_each_user(
    dialect: Dialect, build: Callable[[Subjects, Scorer], Query]
) -> tuple[Query, dict[str, Expression]]:
    """Each user's name, joined to their rows by the method that `auto` stands for."""
    subjects, subject = _subject(USERS), users.alias("subject")
    method = automatic_method(exists().where(ratings.c.user_id == subjects.id))
    by_likes = (method == "nearest") & (_STATS.likes | mostly_events())
    choice = case((by_likes, "nearest_by_likes"), else_=method)
    lists = {name: build(subjects, scorer) for name, scorer in _SCORERS.items()}
    stats = unmerged(select(*(value.label(name) for name, value in _READ_ONCE.items())), "stats")
    joined, row = for_each_row(dialect, stats.join(subject, true()), choice, lists)
    return select(subject.c.name.label("user_name")).select_from(joined), row


def _recommendations(dialect: Dialect) -> Query:
    def build(subjects: Subjects, scorer: Scorer) -> Query:
        listed = ranked(_STATS, subjects, scorer, Filters(), ROWS_EACH).cte("listed")
        return with_reasons(_STATS, subjects, scorer, listed)

    by_name, row = _for_each_user(dialect, build)
    return by_name.add_columns(
        row["rank"],
        _looked_up(items, "name", row["item_id"]).label("item_name"),
        _looked_up(items, "title", row["item_id"]).label("title"),
        row["score"],
        row["method"],
        row["because"],
    )


def _scores(dialect: Dialect) -> Query:
    def build(subjects: Subjects, scorer: Scorer) -> Query:
        row = candidates(_STATS, subjects, scorer, Filters(), None).subquery().c
        return select(row.item_id, round_score(row.score), method_label(scorer, row.filled))

    by_name, row = _for_each_user(dialect, build)
    item_name = _looked_up(items, "name", row["item_id"]).label("item_name")
    return by_name.add_columns(item_name, row["score"], row["method"])


def _similar_items(dialect: Dialect) -> Query:
    subject = items.alias("subject")
    item_id = literal_column("subject.id", Integer)
    scores = {
        "learned": similar.by_edges(item_id),
        "live": similar.by_raters(_subject(ITEMS), None, None),
    }
    lists = {name: ranked_items(s, Filters(), ROWS_EACH) for name, s in scores.items()}
    choice = case((similar.is_modelled(item_id), "learned"), else_="live")
    joined, row = for_each_row(dialect, subject, choice, lists)
    return select(
        subject.c.name.label("item_name"),
        row["rank"],
        _looked_up(items, "name", row["item_id"]).label("other_name"),
        row["score"].label("value"),
    ).select_from(joined)

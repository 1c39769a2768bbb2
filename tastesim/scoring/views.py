"""The views, from the same builders as every other interface."""

from sqlalchemy import Dialect, Integer, Table, case, literal, literal_column, select

from tastesim.scoring import top_lists
from tastesim.scoring.filters import Filters
from tastesim.scoring.global_stats import LIVE_STATS
from tastesim.scoring.methods import automatic_method, terms_for
from tastesim.scoring.metrics import default_metric
from tastesim.scoring.neighbors import all_distances, ranked_neighbors
from tastesim.scoring.ranking import ranked
from tastesim.scoring.recommend import recommendations
from tastesim.scoring.subjects import ITEMS, USERS, Axis, Subjects, one
from tastesim.scoring.terms import Scorer
from tastesim.storage.attributes import item_numbers
from tastesim.storage.dialects import Expression, Query, for_each_row, render
from tastesim.storage.schema.revision import STATEMENTS_VIEW
from tastesim.storage.schema.tables import events, items, ratings, users

ROWS_EACH = literal(100)
_PLANS = {
    "nearest": Scorer("nearest", default_metric(likes=False)),
    "nearest_by_likes": Scorer("nearest", default_metric(likes=True)),
    **{name: Scorer(name) for name in ("users", "items", "popular")},
}


def view_definitions(dialect: Dialect) -> dict[str, Query]:
    top = top_lists.top(Filters(), last=None)
    own = {STATEMENTS_VIEW: _statements(dialect)} if dialect.name == "sqlite" else {}
    return own | {
        "named_ratings": named_ratings(),
        "named_events": named_events(),
        "item_numbers": item_numbers(),
        "manhattan_distances": all_distances("manhattan"),
        "euclidean_distances": all_distances("euclidean"),
        "recommendations": _recommendations(dialect),
        "similar_items": _similar_items(dialect),
        "top_items": top.with_only_columns(*list(top.selected_columns)[:-1]),
    }


def named_ratings() -> Query:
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


def named_events() -> Query:
    names = users.c.name.label("user_name"), items.c.name.label("item_name")
    row = events.c
    return (
        select(*names, row.kind, row.amount, row.occurred_at).join_from(events, users).join(items)
    )


def _subject(axis: Axis) -> Subjects:
    # Written as text, the outer row brings no FROM of its own into the statements that read it.
    return one(literal_column("subject.id", Integer), axis, varies=True)


def _looked_up(table: Table, column: str, key: Expression) -> Expression:
    # With a join here, the planner could put the table first and compute a list for each row of it.
    return (
        select(table.c[column]).where(table.c.id == key).correlate_except(table).scalar_subquery()
    )


def _automatic_plan() -> Expression:
    """A key of `_PLANS`."""
    method = automatic_method()
    return case(((method == "nearest") & LIVE_STATS.likes, "nearest_by_likes"), else_=method)


def _statements(dialect: Dialect) -> Query:
    """The text of `recommend USER` for the usual plans, which spares that command the builders."""
    subject, skipped, last = (
        literal_column(f":{name}", Integer) for name in ("subject", "skipped", "last")
    )
    texts = {
        name: render(
            recommendations(LIVE_STATS, one(subject), _PLANS[name], Filters(), skipped, last),
            dialect,
        )
        for name in ("nearest", "users", "items")
    }
    statement = case(texts, value=_automatic_plan()).label("statement")
    return select(users.c.name.label("user_name"), users.c.id.label("user_id"), statement)


def _recommendations(dialect: Dialect) -> Query:
    subjects, subject = _subject(USERS), users.alias("subject")
    lists = {
        name: ranked(
            LIVE_STATS,
            subjects,
            scorer,
            terms_for(LIVE_STATS, subjects, scorer),
            Filters(),
            ROWS_EACH,
        )
        for name, scorer in _PLANS.items()
    }
    joined, row = for_each_row(dialect, subject, _automatic_plan(), lists)
    return select(
        subject.c.name.label("user_name"),
        row["rank"],
        _looked_up(items, "name", row["item_id"]).label("item_name"),
        _looked_up(items, "title", row["item_id"]).label("title"),
        row["score"],
        row["method"],
    ).select_from(joined)


def _similar_items(dialect: Dialect) -> Query:
    subject = items.alias("subject")
    near = ranked_neighbors(_subject(ITEMS), top_lists.SIMILAR_METRIC, ROWS_EACH)
    joined, row = for_each_row(dialect, subject, literal("similar"), {"similar": near})
    return select(
        subject.c.name.label("item_name"),
        row["rank"],
        _looked_up(items, "name", row["other_id"]).label("other_name"),
        row["value"],
    ).select_from(joined)

"""Lists that need no method: `top`, `trending`, and what to `ask` a user to rate."""

from functools import lru_cache

from sqlalchemy import Integer, bindparam, case, select

from tastesim.messages import command, hint, option
from tastesim.options import Page
from tastesim.recommend.context import Options, QueryContext, Subject
from tastesim.recommend.filters import BoundFilters, Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS, mostly_events
from tastesim.recommend.sql.interests import pairs_in
from tastesim.recommend.sql.lists import named
from tastesim.recommend.sql.ranking import LAST, is_new, popular_items
from tastesim.recommend.sql.subjects import A_USER
from tastesim.recommend.sql.terms import Scorer
from tastesim.recommend.sql.trending import MOST_DAYS, trend_scores
from tastesim.results import ItemToRate, Row, Rows, TopItem, TrendingItem
from tastesim.storage.dialects import Expression, Query, as_double
from tastesim.storage.schema.tables import item_totals, users
from tastesim.text import counted


@lru_cache(maxsize=64)
def top_items(filters: Filters, last: Expression | None = LAST) -> Query:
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


@lru_cache(maxsize=64)
def _to_rate(filters: Filters) -> Query:
    """Items that the user most likely both knows and likes, since likings are what move a list."""
    known = popular_items(LIVE_STATS, Scorer("popular"), filters).subquery("known")
    scores = select(known).where(*is_new(A_USER, known, allow_consumed=filters.only))
    return named(scores, Filters(caps=filters.caps), LAST)


def top(context: QueryContext, options: Options) -> Rows[TopItem]:
    bound = context.bound_filters(options)
    rows = context.filtered(TopItem, top_items, bound, Page.within(options))
    known = context.in_words("has a rating", "anyone has tried")
    return _explained(context, rows, bound, f"No item that {known} is available.")


@lru_cache(maxsize=64)
def _trending(filters: Filters) -> Query:
    scores = trend_scores(LIVE_STATS, bindparam("days", type_=Integer))
    return named(scores, filters, LAST, "score")


def trending(context: QueryContext, options: Options) -> Rows[TrendingItem]:
    bound, days = context.bound_filters(options), min(options["days"], MOST_DAYS)
    rows = context.filtered(TrendingItem, _trending, bound, Page.within(options), days=days)
    if not (rows or rows.reason):
        if context.connection.scalar(select(LIVE_STATS.newest)) is None:
            advice = hint("import a file with a time column", "use " + command("top"))
            rows.because("no-ratings", "No rating or event has a time yet.", advice)
        else:
            cause = f"Nobody liked an available item in the data's last {counted(days, 'day')}."
            rows.because("nothing-new", cause, hint("try more " + option("days")))
    bound.note_unknown(rows)
    return rows


def to_rate(context: QueryContext, user_name: str, options: Options) -> Rows[ItemToRate]:
    bound = context.bound_filters(options)
    user = Subject.user(*bound.find(users, [user_name]))
    rows = context.filtered(ItemToRate, _to_rate, bound, Page.within(options), **user.values)
    had = context.in_words("rated", "had")
    return _explained(context, rows, bound, f"{user.label} has {had} or hidden everything.")


def _explained(
    context: QueryContext, rows: Rows[Row], bound: BoundFilters, cause: str
) -> Rows[Row]:
    if not (rows or rows.reason):
        if no_data := context.why_no_data():
            rows.because("no-ratings", no_data)
        else:
            rows.because("nothing-new", cause, hint("add more items"))
    bound.note_unknown(rows)
    return rows

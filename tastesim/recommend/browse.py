"""Looking around: the top and trending items, what to rate next, and someone's ratings."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sqlalchemy import Integer, bindparam, select

from tastesim.messages import command, hint, option
from tastesim.options import Page
from tastesim.recommend.context import NEWCOMER, QueryContext, Subject
from tastesim.recommend.filters import BoundFilters
from tastesim.recommend.search import matches
from tastesim.recommend.sql import top_lists
from tastesim.recommend.sql.filters import Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.ranking import LAST, SKIPPED
from tastesim.recommend.sql.subjects import A_USER, ITEMS
from tastesim.recommend.sql.trending import MOST_DAYS, newest_time, trend_scores
from tastesim.recommend.sql.views import named_ratings
from tastesim.results import ItemToRate, Match, Rating, Row, Rows, TopItem, TrendingItem
from tastesim.storage.dialects import Query
from tastesim.storage.names.lookup import find_item, find_user
from tastesim.storage.schema.tables import hidden_items, items, ratings, users
from tastesim.text import counted

_top = lru_cache(maxsize=64)(top_lists.top)
_to_rate = lru_cache(maxsize=64)(top_lists.to_rate)


def top(context: QueryContext, options: Mapping[str, Any]) -> Rows[TopItem]:
    bound = context.bound_filters(options)
    rows = context.filtered(TopItem, _top, bound, Page.within(options))
    return _explained(
        context,
        rows,
        bound,
        context.in_words(
            "No item that has a rating is available.", "No item that anyone has tried is available."
        ),
    )


@lru_cache(maxsize=64)
def _trending(filters: Filters) -> Query:
    scores = trend_scores(LIVE_STATS, bindparam("days", type_=Integer))
    return top_lists.named(scores, filters, LAST, "score")


def trending(context: QueryContext, options: Mapping[str, Any]) -> Rows[TrendingItem]:
    bound, days = context.bound_filters(options), min(options["days"], MOST_DAYS)
    rows = context.filtered(TrendingItem, _trending, bound, Page.within(options), days=days)
    if not (rows or rows.reason):
        if context.connection.scalar(select(newest_time())) is None:
            advice = hint("import a file with a time column", "use " + command("top"))
            rows.because("no-ratings", "No rating or event has a time yet.", advice)
        else:
            cause = f"Nobody liked an available item in the data's last {counted(days, 'day')}."
            rows.because("nothing-new", cause, hint("try more " + option("days")))
    bound.note_unknown(rows)
    return rows


def to_rate(context: QueryContext, user_name: str, options: Mapping[str, Any]) -> Rows[ItemToRate]:
    bound = context.bound_filters(options)
    [found] = bound.find(users, [user_name])
    user = Subject.stored(A_USER, found) if found else NEWCOMER
    rows = context.filtered(ItemToRate, _to_rate, bound, Page.within(options), **user.values)
    return _explained(
        context,
        rows,
        bound,
        f"{user.label} has {context.in_words('rated', 'had')} or hidden everything.",
    )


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


def ratings_of(
    context: QueryContext, user_name: str | None, item_name: str | None, page: Page
) -> Rows[Rating]:
    query = named_ratings().with_only_columns(
        users.c.name.label("user_name"),
        items.c.name.label("item_name"),
        items.c.title,
        ratings.c.rating,
    )
    if user_name is not None:
        query = query.where(ratings.c.user_id == find_user(context.connection, user_name).id)
    if item_name is not None:
        query = query.where(ratings.c.item_id == find_item(context.connection, item_name).id)
    query = query.order_by(ratings.c.rating.desc(), ratings.c.item_id, ratings.c.user_id)
    rows = context.page(Rating, query.limit(LAST - SKIPPED).offset(SKIPPED), page)
    if rows or rows.reason:
        return rows
    advice = context.in_words(
        hint("add one with " + command("rate")), "Events are not listed here."
    )
    return rows.because("no-ratings", "There is no such rating yet.", advice)


def hidden(context: QueryContext, user_name: str) -> Rows[Match]:
    user = find_user(context.connection, user_name)
    theirs = select(hidden_items.c.item_id).where(hidden_items.c.user_id == user.id)
    return context.rows(Match, matches(ITEMS).where(items.c.id.in_(theirs)).order_by(items.c.id))

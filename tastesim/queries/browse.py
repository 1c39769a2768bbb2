"""Looking around: the top items, what to rate next, someone's ratings, names like a search."""

import re
from functools import lru_cache

from sqlalchemy import case, func, literal, null, or_, select

from tastesim.options import Page
from tastesim.queries.context import (
    FILTERED_OUT,
    NO_RATINGS,
    UNFILTERED,
    QueryContext,
)
from tastesim.queries.filters import BoundFilters
from tastesim.results import ItemToRate, Match, Rating, Row, Rows, TopItem
from tastesim.scoring import top_lists
from tastesim.scoring.ranking import LAST, SKIPPED
from tastesim.scoring.subjects import ITEMS, Axis
from tastesim.scoring.views import named_ratings
from tastesim.storage.dialects import Query, UserText
from tastesim.storage.lookup import find_item, find_user
from tastesim.storage.schema.tables import hidden_items, item_totals, items, ratings, users
from tastesim.text import clean_name

_top = lru_cache(maxsize=64)(top_lists.top)
_to_rate = lru_cache(maxsize=64)(top_lists.to_rate)
_LIKE_SIGN = re.compile("(?=[%_/])")


def top(context: QueryContext, bound_filters: BoundFilters, page: Page) -> Rows[TopItem]:
    rows = context.page(TopItem, _top(bound_filters.filters), page, **bound_filters.values)
    return rows if rows or rows.reason else _explained(context, rows, bound_filters, "")


def to_rate(
    context: QueryContext, user_name: str, bound_filters: BoundFilters, page: Page
) -> Rows[ItemToRate]:
    user = find_user(context.connection, user_name)
    rows = context.page(
        ItemToRate, _to_rate(bound_filters.filters), page, subject=user.id, **bound_filters.values
    )
    note = f"{user.name} has rated or hidden everything. Add more items."
    return rows if rows or rows.reason else _explained(context, rows, bound_filters, note)


def _explained(
    context: QueryContext, rows: Rows[Row], bound_filters: BoundFilters, exhausted: str
) -> Rows[Row]:
    if context.connection.scalar(select(item_totals.c.item_id).limit(1)) is None:
        return rows.because("no-ratings", NO_RATINGS)
    if bound_filters != UNFILTERED:
        return rows.because("filtered-out", FILTERED_OUT)
    return rows.because("nothing-new", exhausted)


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
    return rows.because("no-ratings", "There is no such rating yet. Add one with `tastesim rate`.")


def hidden(context: QueryContext, user_name: str) -> Rows[Match]:
    user = find_user(context.connection, user_name)
    theirs = select(hidden_items.c.item_id).where(hidden_items.c.user_id == user.id)
    return context.rows(Match, _matches(ITEMS).where(items.c.id.in_(theirs)).order_by(items.c.id))


def search(context: QueryContext, axis: Axis, text: str, page: Page) -> Rows[Match]:
    """Names and titles that hold every word: an exact one first, then the most rated."""
    query = _matches(axis)
    labels = [axis.names.c[name] for name in ("name", "title") if name in axis.names.c]
    order = [query.selected_columns.ratings.desc(), axis.names.c.id]
    if text.strip():
        text = clean_name(text, "search")
        for word in text.split()[:10]:
            # SQLite folds the case of ASCII only, so the usual spellings are tried.
            spellings = (
                {word} if word.isascii() else {word, word.lower(), word.title(), word.upper()}
            )
            patterns = [
                literal(f"%{_LIKE_SIGN.sub('/', s)}%", UserText()) for s in sorted(spellings)
            ]
            query = query.where(or_(*(c.ilike(p, escape="/") for c in labels for p in patterns)))
        exact = or_(*(func.lower(c) == func.lower(literal(text, UserText())) for c in labels))
        order.insert(0, case((exact, 0), else_=1))
    rows = context.page(Match, query.order_by(*order).limit(LAST - SKIPPED).offset(SKIPPED), page)
    if rows or rows.reason:
        return rows
    return rows.because("filtered-out", "No name holds those words. Try fewer letters.")


def _matches(axis: Axis) -> Query:
    names, totals = axis.names, axis.totals
    return select(
        names.c.name,
        names.c.get("title", null().label("title")),
        func.coalesce(totals.c.ratings, 0).label("ratings"),
    ).outerjoin_from(names, totals, totals.c[axis.key] == names.c.id)

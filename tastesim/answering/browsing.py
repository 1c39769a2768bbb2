"""Looking around: the top items, what to rate next, someone's ratings, names like a search."""

import re
from functools import lru_cache

from sqlalchemy import case, func, literal, null, or_, select

from tastesim.answering.asking import FILTERED_OUT, NO_RATINGS, UNFILTERED, Asking, Narrowing
from tastesim.options import Page
from tastesim.results import ItemToRate, Match, Rating, Row, Rows, TopItem
from tastesim.scoring import browsing
from tastesim.scoring.lists import LAST, SKIPPED
from tastesim.scoring.views import named_ratings
from tastesim.scoring.whom import ITEMS, Axis
from tastesim.storage.dialects import Query, UserText
from tastesim.storage.names import find_item, find_user
from tastesim.storage.tables import hidden_items, item_totals, items, ratings, users
from tastesim.text import clean_name

_top = lru_cache(maxsize=64)(browsing.top)
_to_rate = lru_cache(maxsize=64)(browsing.to_rate)
_LIKE_SIGN = re.compile("(?=[%_/])")


def top(ask: Asking, narrowing: Narrowing, page: Page) -> Rows[TopItem]:
    rows = ask.page(TopItem, _top(narrowing.filters), page, **narrowing.values)
    return rows if rows or rows.reason else _explained(ask, rows, narrowing, "")


def to_rate(ask: Asking, user_name: str, narrowing: Narrowing, page: Page) -> Rows[ItemToRate]:
    user = find_user(ask.connection, user_name)
    rows = ask.page(
        ItemToRate, _to_rate(narrowing.filters), page, subject=user.id, **narrowing.values
    )
    note = f"{user.name} has rated or hidden everything. Add more items."
    return rows if rows or rows.reason else _explained(ask, rows, narrowing, note)


def _explained(ask: Asking, rows: Rows[Row], narrowing: Narrowing, exhausted: str) -> Rows[Row]:
    if ask.connection.scalar(select(item_totals.c.item_id).limit(1)) is None:
        return rows.because("no-ratings", NO_RATINGS)
    if narrowing != UNFILTERED:
        return rows.because("filtered-out", FILTERED_OUT)
    return rows.because("nothing-new", exhausted)


def ratings_of(
    ask: Asking, user_name: str | None, item_name: str | None, page: Page
) -> Rows[Rating]:
    query = named_ratings().with_only_columns(
        users.c.name.label("user_name"),
        items.c.name.label("item_name"),
        items.c.title,
        ratings.c.rating,
    )
    if user_name is not None:
        query = query.where(ratings.c.user_id == find_user(ask.connection, user_name).id)
    if item_name is not None:
        query = query.where(ratings.c.item_id == find_item(ask.connection, item_name).id)
    query = query.order_by(ratings.c.rating.desc(), ratings.c.item_id, ratings.c.user_id)
    rows = ask.page(Rating, query.limit(LAST - SKIPPED).offset(SKIPPED), page)
    if rows or rows.reason:
        return rows
    return rows.because("no-ratings", "There is no such rating yet. Add one with `tastesim rate`.")


def hidden(ask: Asking, user_name: str) -> Rows[Match]:
    user = find_user(ask.connection, user_name)
    theirs = select(hidden_items.c.item_id).where(hidden_items.c.user_id == user.id)
    return ask.rows(Match, _matches(ITEMS).where(items.c.id.in_(theirs)).order_by(items.c.id))


def search(ask: Asking, axis: Axis, text: str, page: Page) -> Rows[Match]:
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
    rows = ask.page(Match, query.order_by(*order).limit(LAST - SKIPPED).offset(SKIPPED), page)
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

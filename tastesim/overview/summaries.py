"""What is stored, in figures and rows that are quick to fetch. `stats.py` is the thorough check."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from sqlalchemy import exists, func, select

from tastesim.catalog.search import matches
from tastesim.messages import command, hint
from tastesim.options import Page
from tastesim.recommend.context import QueryContext
from tastesim.recommend.sql.ranking import LAST, SKIPPED
from tastesim.recommend.sql.subjects import ITEMS
from tastesim.results import Match, Rating, Rows
from tastesim.storage.dialects import Query
from tastesim.storage.names.lookup import find_item, find_user
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import items, questionnaire, ratings, sessions, settings, users

STEP_SAMPLE = 2_000  # ratings


@dataclass(frozen=True, slots=True)
class State:
    """`method` is what `auto` stands for. `changes` grows with every rating or event written."""

    method: str
    likes: bool
    changes: int
    is_empty: bool
    is_dated: bool
    has_events: bool
    has_tags: bool
    has_attributes: bool
    trained_at: str | None
    model_lag: int | None


@dataclass(frozen=True, slots=True)
class Counts:
    """`event_pairs` counts the pairs of a user and an item with events and no rating."""

    users: int
    items: int
    ratings: int
    event_pairs: int


@dataclass(frozen=True, slots=True)
class Profile:
    """`given` holds the user's ratings of the items that were asked about, by their names."""

    ratings: int
    has_events: bool
    given: dict[str, float]


@dataclass(frozen=True, slots=True)
class RatingCount:
    rating: float
    ratings: int
    total: float


@dataclass(frozen=True, slots=True)
class LoggedEvent:
    user_name: str
    item_name: str
    title: str | None
    kind: str
    amount: float
    occurred_at: datetime | None


@cache
def _state_query() -> Query:
    model, interests = tables.models.c, tables.event_interests.c
    trained = select(model.trained_at).where(model.name == "items")
    return select(
        settings.c.likes,
        settings.c.changes,
        ~exists().select_from(tables.user_totals),
        exists().where(ratings.c.rated_at.is_not(None))
        | exists().where(interests.latest_at.is_not(None)),
        exists().select_from(tables.events),
        exists().select_from(tables.item_tags),
        exists().select_from(tables.item_attributes),
        trained.scalar_subquery(),
        settings.c.changes - trained.with_only_columns(model.changes).scalar_subquery(),
    )


def state(context: QueryContext) -> State:
    likes, changes, *has, trained_at, lag = context.connection.execute(_state_query()).one()
    empty, dated, events, tags, attributes = map(bool, has)
    method, when = context.scorer().method, trained_at and str(trained_at)
    return State(method, likes, changes, empty, dated, events, tags, attributes, when, lag)


def counts(context: QueryContext) -> Counts:
    counted = (select(func.count()).select_from(t) for t in (users, items, tables.event_interests))
    query = select(*(each.scalar_subquery() for each in counted), settings.c.stored_ratings)
    user_count, item_count, pairs, rated = list(context.connection.execute(query).one())
    return Counts(user_count, item_count, rated, pairs)


def profile(context: QueryContext, user_name: str, item_names: Sequence[str]) -> Profile:
    connection, totals = context.connection, tables.user_totals.c
    user = find_user(connection, user_name).id
    count = select(totals.ratings).where(totals.user_id == user).scalar_subquery()
    rated, acted = connection.execute(
        select(count, exists().where(tables.events.c.user_id == user))
    ).one()
    given = select(items.c.name, ratings.c.rating).join(ratings).where(ratings.c.user_id == user)
    rows = connection.execute(given.where(items.c.name.in_(item_names)))
    return Profile(rated or 0, bool(acted), {row.name: row.rating for row in rows})


def events_of(context: QueryContext, user_name: str, most: int) -> Rows[LoggedEvent]:
    log = tables.events.c
    names = (users.c.name.label("user_name"), items.c.name.label("item_name"), items.c.title)
    query = (
        select(*names, log.kind, log.amount, log.occurred_at)
        .select_from(tables.events.join(users).join(items))
        .where(log.user_id == find_user(context.connection, user_name).id)
        .order_by(log.occurred_at.desc().nulls_last(), log.id.desc())
    )
    return context.rows(LoggedEvent, query.limit(most))


def rating_counts(context: QueryContext, item_name: str) -> Rows[RatingCount]:
    rating = ratings.c.rating
    theirs = ratings.c.item_id == find_item(context.connection, item_name).id
    query = select(rating, func.count().label("ratings"), func.sum(rating).label("total"))
    return context.rows(RatingCount, query.where(theirs).group_by(rating).order_by(rating.desc()))


def answer_counts(context: QueryContext) -> dict[str, int]:
    asked = ratings.c.item_id.in_(select(questionnaire.c.item_id))
    count = select(func.count()).where(ratings.c.user_id == users.c.id, asked).scalar_subquery()
    claimed = select(users.c.name, count).where(users.c.id.in_(select(sessions.c.user_id)))
    return {row[0]: row[1] for row in context.connection.execute(claimed)}


def rating_step(context: QueryContext) -> float | None:
    sample = select(ratings.c.rating).limit(STEP_SAMPLE).subquery()
    values = context.connection.scalars(select(sample.c.rating).distinct()).all()
    return next((step for step in (1.0, 0.5) if all(v % step == 0 for v in values)), None)


def ratings_of(
    context: QueryContext, user_name: str | None, item_name: str | None, page: Page
) -> Rows[Rating]:
    query = select(
        users.c.name.label("user_name"),
        items.c.name.label("item_name"),
        items.c.title,
        ratings.c.rating,
    ).select_from(ratings.join(users).join(items))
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
    theirs = select(tables.hidden_items.c.item_id).where(tables.hidden_items.c.user_id == user.id)
    return context.rows(Match, matches(ITEMS).where(items.c.id.in_(theirs)).order_by(items.c.id))

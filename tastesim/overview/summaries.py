"""What is stored, in figures and rows that are quick to fetch. `stats.py` is the thorough check."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import Table, exists, func, literal, null, select, union_all

from tastesim.catalog.search import matches
from tastesim.messages import command, hint
from tastesim.model.upkeep import read_due
from tastesim.options import Page
from tastesim.recommend.context import QueryContext, Row
from tastesim.recommend.sql.ranking import LAST, SKIPPED
from tastesim.recommend.sql.subjects import ITEMS
from tastesim.results import Match, Rating, Rows
from tastesim.storage import attributes
from tastesim.storage.dialects import Expression, Query, as_double, as_text
from tastesim.storage.names.lookup import find_all, find_item, find_user
from tastesim.storage.schema import AVAILABLE, tables
from tastesim.storage.schema.tables import items, questionnaire, ratings, sessions, settings, users

STEP_SAMPLE = 2_000  # ratings
OFFERED_VALUES = 50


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


@dataclass(frozen=True, slots=True)
class ModelStatus:
    """`model_lag` counts the rows, and `edited_items` the catalogue's entries, changed since.

    `is_manual` is true under `config training manual`.
    """

    trained_at: str | None
    model_lag: int | None
    edited_items: int | None
    model_due: bool
    is_manual: bool

    @property
    def will_train(self) -> bool:
        """Whether the next import, sync or look of a server trains."""
        return self.model_due and not self.is_manual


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


@dataclass(frozen=True, slots=True)
class StoredRow:
    """`kind` is "rating", "hidden", or an event's kind."""

    user_name: str
    item_name: str
    title: str | None
    rating: float | None
    kind: str
    amount: float | None
    occurred_at: datetime | None


@dataclass(frozen=True, slots=True)
class Favourite:
    item_name: str
    title: str | None
    score: float
    ratings: int


@cache
def _state_query() -> Query:
    interests = tables.event_interests.c
    return select(
        settings.c.likes,
        settings.c.changes,
        ~exists().select_from(tables.user_totals),
        exists().where(ratings.c.rated_at.is_not(None))
        | exists().where(interests.latest_at.is_not(None)),
        exists().select_from(tables.events),
        exists().select_from(tables.item_tags),
    )


def state(context: QueryContext) -> State:
    likes, changes, *has = context.connection.execute(_state_query()).one()
    empty, dated, events, tags = map(bool, has)
    return State(context.scorer().method, likes, changes, empty, dated, events, tags)


def model_status(context: QueryContext) -> ModelStatus:
    model = tables.models.c
    query = select(
        model.trained_at,
        settings.c.changes - model.changes,
        model.edited_items,
        settings.c.training,
    ).outerjoin_from(settings, tables.models, model.name == "items")
    trained_at, lag, edited, training = context.connection.execute(query).one()
    when = trained_at and str(trained_at)
    return ModelStatus(when, lag, edited, read_due(context.connection), training == "manual")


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


def _with_times(context: QueryContext, row_type: type[Row], query: Query) -> Rows[Row]:
    """As `context.rows`, which would leave a time as the text that SQLite holds."""
    return context.answer(row_type, context.connection.execute(query), lambda: query, {})


def events_of(context: QueryContext, user_name: str, most: int) -> Rows[LoggedEvent]:
    log = tables.events.c
    names = (users.c.name.label("user_name"), items.c.name.label("item_name"), items.c.title)
    query = (
        select(*names, log.kind, log.amount, log.occurred_at)
        .select_from(tables.events.join(users).join(items))
        .where(log.user_id == find_user(context.connection, user_name).id)
        .order_by(log.occurred_at.desc().nulls_last(), log.id.desc())
    )
    return _with_times(context, LoggedEvent, query.limit(most))


def rating_counts(context: QueryContext, item_name: str) -> Rows[RatingCount]:
    rating = ratings.c.rating
    theirs = ratings.c.item_id == find_item(context.connection, item_name).id
    query = select(rating, func.count().label("ratings"), func.sum(rating).label("total"))
    return context.rows(RatingCount, query.where(theirs).group_by(rating).order_by(rating.desc()))


def answer_counts(context: QueryContext) -> dict[str, int]:
    asked = questionnaire.c
    answers = ratings.join(questionnaire, asked.item_id == ratings.c.item_id)
    count = select(func.count()).select_from(answers).where(ratings.c.user_id == users.c.id)
    # Whoever rated a stored item before it was asked, as the sample's people did, has not answered.
    is_answer = asked.added | (ratings.c.rated_at >= asked.asked_at)
    answered = select(ratings.c.user_id).select_from(answers).where(is_answer)
    members = users.c.id.in_(answered.union(select(sessions.c.user_id)))
    query = select(users.c.name, count.scalar_subquery()).where(members).order_by(users.c.id)
    return {row[0]: row[1] for row in context.connection.execute(query)}


def is_asked(item_id: Expression) -> Expression:
    """Whether an item is on the questionnaire. With no questionnaire, every item is."""
    return item_id.in_(select(questionnaire.c.item_id)) | ~exists().select_from(questionnaire)


def favourites(context: QueryContext, names: Sequence[str], most: int) -> Rows[Favourite]:
    members = [user.id for user in find_all(context.connection, users, names)]
    rated = (
        select(ratings.c.item_id, func.avg(ratings.c.rating).label("mean"))
        .add_columns(func.count().label("ratings"))
        .where(ratings.c.user_id.in_(members), is_asked(ratings.c.item_id))
        .group_by(ratings.c.item_id)
        .cte("rated")
    )
    # A plain average can be checked by hand. Few raters would decide it, so such items wait.
    is_known = 2 * rated.c.ratings >= select(func.max(rated.c.ratings)).scalar_subquery()
    query = (
        select(items.c.name.label("item_name"), items.c.title, rated.c.mean, rated.c.ratings)
        .join_from(rated, items, items.c.id == rated.c.item_id)
        .where(is_known)
        .order_by(rated.c.mean.desc(), rated.c.ratings.desc(), items.c.id)
    )
    return context.rows(Favourite, query.limit(most))


def everything_about(context: QueryContext, user_name: str) -> Rows[StoredRow]:
    user = find_user(context.connection, user_name)

    def rows_of(table: Table, *values: Any) -> Query:
        named = select(users.c.name.label("user_name"), items.c.name.label("item_name"))
        theirs = named.select_from(table.join(users).join(items)).where(users.c.id == user.id)
        return theirs.add_columns(items.c.title, *values)

    log, no_number = tables.events.c, as_double(null())
    query = union_all(
        rows_of(ratings, ratings.c.rating, literal("rating"), no_number, ratings.c.rated_at),
        rows_of(tables.hidden_items, no_number, literal("hidden"), no_number, null()),
        rows_of(tables.events, no_number, log.kind, log.amount, log.occurred_at),
    )
    return _with_times(
        context, StoredRow, select(query.subquery()).order_by("item_name", "rated_at")
    )


def filterable(context: QueryContext) -> dict[str, str]:
    connection = context.connection
    kinds = {attributes.YEAR: "number"} if attributes.years_are_in_titles(connection) else {}
    for name in attributes.attribute_names(connection):
        kinds[name] = attributes.stored_kind(connection, name) or "text"
    kinds.pop(AVAILABLE, None)  # no list holds what is unavailable
    return kinds


def attribute_values(context: QueryContext, name: str, start: str) -> list[str]:
    row = tables.item_attributes.c
    value = as_text(row.value)
    query = select(value).where(row.name == name, value.icontains(start, autoescape=True))
    commonest = query.group_by(value).order_by(func.count().desc(), value)
    return list(context.connection.scalars(commonest.limit(OFFERED_VALUES)))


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

"""`stats`: the size of the data, the state of its models, and what in it hurts answers.

Each check reads totals and indexes, and not every row.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, Table, exists, func, select, union_all

from tastesim.messages import Message, Placeholder, command, hint
from tastesim.model.upkeep import DUE_FROM
from tastesim.overview.summaries import ModelStatus, model_status
from tastesim.recommend.context import QueryContext
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.interests import pairs_in
from tastesim.results import Stats
from tastesim.storage.dialects import Expression, Query, ordered_join
from tastesim.storage.following import read_status
from tastesim.storage.names import name_keys
from tastesim.storage.names.lookup import candidates
from tastesim.storage.scale import SET_SCALE, Scale, outside, read_scale
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import (
    event_interests,
    item_totals,
    items,
    ratings,
    settings,
    user_totals,
    users,
)
from tastesim.text import counted, quoted


def stats(context: QueryContext, size: int, *, health: bool = True) -> Stats:
    connection = context.connection
    users, items, hidden, events, tags, rated = connection.execute(_counts()).one()
    scale, method = read_scale(connection), context.scorer().method
    low, high = scale.range or (None, None)
    total = connection.scalar(
        select(func.sum((user_totals if users < items else item_totals).c.total))
    )
    predictor = connection.execute(_predictor()).first()
    found = _check(connection, scale, has_fewer_users=users < items) if health else Health()

    synced_at, sync_error = read_status(connection)

    advice: list[str] = []
    if (status := model_status(context)).model_due:
        advice.append(_about_training(status, events))
    if predictor and predictor.lag > DUE_FROM * predictor.ratings:
        training = command("train", predictor=True)
        advice.append(
            Message(
                f"{_changed(predictor.lag, events)} since the last " + training + ".",
                "Run it again.",
            )
        )
    return Stats(
        users=users,
        items=items,
        ratings=rated,
        hidden=hidden,
        tags=tags,
        density=rated / (users * items) if rated else None,
        mean_rating=total / rated if rated else None,
        scale_low=low,
        scale_high=high,
        likes=scale.likes,
        method=method,
        trained_at=status.trained_at,
        model_lag=status.model_lag,
        predictor_lag=predictor.lag if predictor else None,
        isolated_users=found.isolated_users,
        constant_raters=found.constant_raters,
        near_duplicate_names=found.near_duplicate_names,
        bytes=size,
        advice=(*advice, *found.advice),
        events=events,
        outliers=found.outliers,
        synced_at=synced_at,
        sync_error=sync_error,
        model_due=status.model_due,
    )


def _about_training(status: ModelStatus, events: int) -> Message:
    cause = "The model is due for training."
    if status.model_lag:
        cause = f"{_changed(status.model_lag, events)} since the last training."
    if status.is_manual:
        return Message(cause, hint("run " + command("train") + " for better and faster lists"))
    return Message(
        cause,
        "A running server trains by itself, as do imports and syncs.",
        hint("without those, schedule " + command("train", if_due=True)),
    )


def _changed(count: int, events: int) -> str:
    return counted(count, "rating") + (" or events" if events else "") + " changed"


def _counts() -> Query:
    counted_tables = (tables.users, tables.items, tables.hidden_items, tables.events)
    counts = [select(func.count()).select_from(table) for table in counted_tables]
    counts.append(select(func.count(tables.item_tags.c.tag.distinct())))
    return select(*(count.scalar_subquery() for count in counts), settings.c.stored_ratings)


def _predictor() -> Query:
    changes, model = select(settings.c.changes).scalar_subquery(), tables.models.c
    lag = (changes - model.changes).label("lag")
    return select(model.ratings, lag).where(model.name == "predictor")


CONSTANT_FROM = 3  # A user with this many ratings, all equal, is a constant rater.
_NAMED = 3  # Advice gives this many examples of each finding.
_FEW_PENDING = 1_000  # If more names lack search keys, reading every name is quicker.
_NOISE = re.compile(r"[\s.,'\u2019_\-\u0300-\u036f]+")


@dataclass(frozen=True)
class Health:
    isolated_users: int | None = None
    constant_raters: int | None = None
    near_duplicate_names: int | None = None
    outliers: int | None = None
    advice: tuple[str, ...] = ()


def _check(connection: Connection, scale: Scale, *, has_fewer_users: bool) -> Health:
    isolated = _isolated_users() if has_fewer_users else _isolated_by_items()
    alone = connection.scalars(isolated.order_by(users.c.id)).all()
    constant = [] if scale.likes else connection.scalars(_constant_raters()).all()
    twins = [*_near_duplicates(connection, users), *_near_duplicates(connection, items)]
    outliers, advice = _outliers(connection, scale)
    if alone:
        cause = f"Users who share no item with anyone have no neighbours: {_some(alone)}."
        asking = command("ask", Placeholder("USER")) + " suggests what they should rate."
        is_shop = connection.scalar(select(LIVE_STATS.has_events))
        advice.append(Message(cause, "They get popular items." if is_shop else asking))
    if constant:
        advice.append(
            f"Users who give everything one rating say little of their taste: {_some(constant)}."
        )
    if twins:
        pairs = "; ".join(" and ".join(map(quoted, names[:_NAMED])) for names in twins[:_NAMED])
        advice.append(
            Message(
                f"Names that look alike may split one user or item in two: {pairs}.",
                hint("join them with " + command("merge", Placeholder("OLD"), Placeholder("NEW"))),
            )
        )
    return Health(len(alone), len(constant), len(twins), outliers, tuple(advice))


def _outliers(connection: Connection, scale: Scale) -> tuple[int, list[str]]:
    """Ratings outside the scale, from before it was stored."""
    if not (scale.range and scale.stored):
        return 0, []
    low, high = scale.range
    if low <= scale.stored[0] and scale.stored[1] <= high:
        return 0, []
    rows = select(users.c.name, func.coalesce(items.c.title, items.c.name), ratings.c.rating)
    joined = ordered_join(ratings, users, users.c.id == ratings.c.user_id)
    joined = ordered_join(joined, items, items.c.id == ratings.c.item_id)
    far = rows.select_from(joined).where(~ratings.c.rating.between(low, high))
    found = connection.execute(far.order_by(*ratings.primary_key)).all()
    named = "; ".join(f"{quoted(u)} rated {quoted(i)} {value:g}" for u, i, value in found[:_NAMED])
    advice = Message(
        f"Outside the scale of {low:g} to {high:g}: {counted(len(found), 'rating')} ({named}).",
        hint("list them with " + outside(low, high) + " and correct them", "use " + SET_SCALE),
    )
    return len(found), [advice] if found else []


def _isolated_users() -> Query:
    """Each user is passed over at their first shared item."""

    def shares(table: Table) -> Expression:
        others = select(pairs_in(item_totals)).where(item_totals.c.item_id == table.c.item_id)
        return exists().where(table.c.user_id == users.c.id, others.scalar_subquery() > 1)

    return select(users.c.name).where(~shares(ratings), ~shares(event_interests))


def _isolated_by_items() -> Query:
    """The same users, found from the items that only one of them has."""
    lone = union_all(
        *(
            select(table.c.user_id)
            .select_from(ordered_join(item_totals, table, table.c.item_id == item_totals.c.item_id))
            .where(pairs_in(item_totals) == 1)
            for table in (ratings, event_interests)
        )
    ).subquery("lone")
    own = select(pairs_in(user_totals)).where(user_totals.c.user_id == lone.c.user_id)
    only_lone = select(lone).group_by(lone.c.user_id).having(func.count() == own.scalar_subquery())
    with_none = select(users.c.id).except_(select(user_totals.c.user_id)).subquery("with_none")
    return select(users.c.name).where(users.c.id.in_(union_all(only_lone, select(with_none))))


def _constant_raters() -> Query:
    row = user_totals.c
    # Ratings are all equal when their variance is 0, to within the rounding of these products.
    is_even = row.total * row.total >= row.squares * row.ratings * (1 - 1e-14)
    even = select(row.user_id).where(row.ratings >= CONSTANT_FROM, is_even)
    return select(users.c.name).where(users.c.id.in_(even)).order_by(users.c.id)


def _near_duplicates(connection: Connection, table: Table) -> list[list[str]]:
    """Names that differ only in case, accents, spacing or punctuation."""
    spellings = defaultdict(list)
    for _, name in sorted(_sharing_keys(connection, table)):
        plain = _NOISE.sub("", unicodedata.normalize("NFKD", name)).casefold()
        spellings[name if plain.isdigit() else plain].append(name)
    return [names for names in spellings.values() if len(names) > 1]


def _sharing_keys(connection: Connection, table: Table) -> set[tuple[int, str]]:
    """The ids and names that look-ups may take for one another."""
    key, owner = name_keys.keys_table(table).c.key, name_keys.owner_of(table)

    def having(condition: Expression) -> Query:
        return select(table.c.id, table.c.name).where(
            table.c.id.in_(select(owner).where(condition))
        )

    pending = connection.execute(having(key == name_keys.PENDING).limit(_FEW_PENDING)).all()
    if len(pending) == _FEW_PENDING:
        return {*connection.execute(select(table.c.id, table.c.name)).tuples()}
    shared = select(key).group_by(key).having(func.count() > 1).correlate(None)
    found = {*map(tuple, connection.execute(having(key.in_(shared))))}
    return found | {(r.id, r.name) for r in candidates(connection, table, [n for _, n in pending])}


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(map(quoted, names[:_NAMED])) + more

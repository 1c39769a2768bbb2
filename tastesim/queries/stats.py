"""The size of the data, and what in it hurts answers."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, Table, exists, func, select

from tastesim.queries.context import QueryContext
from tastesim.results import Stats
from tastesim.scoring.global_stats import LIVE_STATS
from tastesim.scoring.methods import STALE_FROM
from tastesim.storage.dialects import Query
from tastesim.storage.scale import read_scale
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import item_totals, ratings, user_totals, users
from tastesim.text import counted, quoted

CONSTANT_FROM = 3  # equal ratings, before a rater counts as constant
_NOISE = re.compile(r"[\s.,'’_\-\u0300-\u036f]+")  # noqa: RUF001


def stats(context: QueryContext, size: int) -> Stats:
    connection = context.connection
    counts = [
        select(func.count()).select_from(t) for t in (users, tables.items, tables.hidden_items)
    ]
    counts.append(select(func.count(tables.item_tags.c.tag.distinct())))
    counts.append(select(func.sum(item_totals.c.ratings)))
    user_count, item_count, hidden, tags, rated = (connection.scalar(c) or 0 for c in counts)
    scale, method = read_scale(connection), context.scorer().method
    low, high = scale.range or (None, None)
    models = {row.name: row for row in connection.execute(_models())}
    model, predictor = models.get("items"), models.get("predictor")
    isolated = connection.scalars(_isolated_users()).all()
    constant = [] if scale.likes else connection.scalars(_constant_raters()).all()
    twins = [*_near_duplicates(connection, users), *_near_duplicates(connection, tables.items)]

    advice = []
    if method == "users" and not model:
        advice.append("Run `tastesim train` for better and faster lists.")
    for name, command in (("items", "train"), ("predictor", "train --predictor")):
        if name in models and models[name].lag > STALE_FROM * models[name].ratings:
            changes = counted(models[name].lag, "rating")
            advice.append(f"{changes} changed since the last `tastesim {command}`. Run it again.")
    if isolated:
        advice.append(
            f"Users who share no item with anyone have no neighbours: {_some(isolated)}. "
            "`tastesim ask USER` suggests what they should rate."
        )
    if constant:
        advice.append(
            f"Users who give everything one rating say little of their taste: {_some(constant)}."
        )
    if twins:
        pairs = "; ".join(" and ".join(map(quoted, names[:3])) for names in twins[:3])
        advice.append(
            f"Names that look alike may split one user or item in two: {pairs}. "
            "Merge them with an UPDATE of named_ratings."
        )
    return Stats(
        users=user_count,
        items=item_count,
        ratings=rated,
        hidden=hidden,
        tags=tags,
        density=rated / (user_count * item_count) if rated else None,
        mean_rating=connection.scalar(select(LIVE_STATS.mean)),
        scale_low=low,
        scale_high=high,
        likes=scale.likes,
        method=method,
        trained_at=str(model.trained_at) if model else None,
        model_lag=model.lag if model else None,
        predictor_lag=predictor.lag if predictor else None,
        isolated_users=len(isolated),
        constant_raters=len(constant),
        near_duplicate_names=len(twins),
        bytes=size,
        advice=tuple(advice),
    )


def _models() -> Query:
    changes = select(tables.settings.c.changes).scalar_subquery()
    return select(tables.models, (changes - tables.models.c.changes).label("lag"))


def _isolated_users() -> Query:
    raters = select(item_totals.c.ratings).where(item_totals.c.item_id == ratings.c.item_id)
    shares = exists().where(ratings.c.user_id == users.c.id, raters.scalar_subquery() > 1)
    return select(users.c.name).where(~shares).order_by(users.c.id)


def _constant_raters() -> Query:
    row = user_totals.c
    even = (row.total * row.total >= row.squares * row.ratings * (1 - 1e-14)) & (
        row.ratings >= CONSTANT_FROM
    )
    return select(users.c.name).join(user_totals).where(even).order_by(users.c.id)


def _near_duplicates(connection: Connection, table: Table) -> list[list[str]]:
    """Names that differ only in case, accents, spacing or punctuation."""
    spellings = defaultdict(list)
    for name in connection.scalars(select(table.c.name).order_by(table.c.id)):
        plain = _NOISE.sub("", unicodedata.normalize("NFKD", name)).casefold()
        spellings[name if plain.isdigit() else plain].append(name)
    return [names for names in spellings.values() if len(names) > 1]


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(map(quoted, names[:3])) + more

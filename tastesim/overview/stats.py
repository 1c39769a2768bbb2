"""The size of the data, and the state of its models."""

from sqlalchemy import func, select

from tastesim.messages import Message, command, hint
from tastesim.overview.health import Health, check
from tastesim.recommend.context import QueryContext
from tastesim.recommend.sql.methods import STALE_FROM
from tastesim.results import Stats
from tastesim.storage.dialects import Query
from tastesim.storage.scale import read_scale
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import item_totals, settings, user_totals
from tastesim.text import counted

_TRAINING = {"items": command("train"), "predictor": command("train", predictor=True)}


def stats(context: QueryContext, size: int, *, health: bool = True) -> Stats:
    connection = context.connection
    users, items, hidden, events, tags, rated = connection.execute(_counts()).one()
    scale, method = read_scale(connection), context.scorer().method
    low, high = scale.range or (None, None)
    total = connection.scalar(
        select(func.sum((user_totals if users < items else item_totals).c.total))
    )
    models = {row.name: row for row in connection.execute(_models())}
    model, predictor = models.get("items"), models.get("predictor")
    found = check(connection, scale, has_fewer_users=users < items) if health else Health()

    advice: list[str] = []
    if method == "users" and not model:
        advice.append(hint("run " + command("train") + " for better and faster lists"))
    for name, training in _TRAINING.items():
        if name in models and models[name].lag > STALE_FROM * models[name].ratings:
            changes = counted(models[name].lag, "rating") + (" or events" if events else "")
            advice.append(
                Message(f"{changes} changed since the last " + training + ".", "Run it again.")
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
        trained_at=str(model.trained_at) if model else None,
        model_lag=model.lag if model else None,
        predictor_lag=predictor.lag if predictor else None,
        isolated_users=found.isolated_users,
        constant_raters=found.constant_raters,
        near_duplicate_names=found.near_duplicate_names,
        bytes=size,
        advice=(*advice, *found.advice),
        events=events,
        outliers=found.outliers,
    )


def _counts() -> Query:
    counted_tables = (tables.users, tables.items, tables.hidden_items, tables.events)
    counts = [select(func.count()).select_from(table) for table in counted_tables]
    counts.append(select(func.count(tables.item_tags.c.tag.distinct())))
    return select(*(count.scalar_subquery() for count in counts), settings.c.stored_ratings)


def _models() -> Query:
    changes = select(settings.c.changes).scalar_subquery()
    return select(tables.models, (changes - tables.models.c.changes).label("lag"))

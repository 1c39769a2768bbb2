"""`train`: read the data, learn the models, and store them."""

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Table, func, select

from tastesim.messages import Message, Placeholder, command, hint
from tastesim.model.blend import FittedBlend
from tastesim.model.head_start import HeadStart
from tastesim.model.item_model import Settings, item_model
from tastesim.model.new_items import link_new_items, new_version
from tastesim.model.reading import read_catalog, read_pairs
from tastesim.model.storing import ShortWrites
from tastesim.model.upkeep import has_catalog, renew_if_due
from tastesim.progress import Progress, within
from tastesim.results import Training
from tastesim.storage.arrays import Columns, read_ratings
from tastesim.storage.names import name_keys
from tastesim.storage.scale import widen_to_usual_scale
from tastesim.storage.schema import tables
from tastesim.storage.store import Store
from tastesim.storage.writes import now
from tastesim.text import counted

_NOTHING = Message(
    "There are no ratings or events to learn from yet.",
    hint("add some with " + command("import_ratings", Placeholder("FILE"))),
)


REFITTED_FROM = 0.1
"""A blend is fitted anew once this share of its rows has changed, since seasons change it."""
_LINKED_AT_ONCE, _KEYED_AT_ONCE = 20, 2_000  # Each takes a small part of a turn at writing.
_MODEL, _ITEM = tables.models.c, tables.items.c


class _Learned(NamedTuple):
    rows_of: Mapping[Table, Columns]
    record: dict[str, Any]
    """Its row of `tastesim_models`."""


def train(
    store: Store,
    *,
    predictor: bool,
    progress: Progress,
    settings: Mapping[str, Any] | None = None,
    head_start: HeadStart | None = None,
) -> Training:
    """Wait for any other training to end, then train. New `settings` are stored with the model."""
    store.require_writable()
    store.open()
    with store.exclusively("train"):
        return train_now(store, predictor, progress, settings or {}, head_start)


def train_now(
    store: Store,
    predictor: bool,
    progress: Progress,
    settings: Mapping[str, Any],
    head_start: HeadStart | None,
) -> Training:
    """`train`, for a caller who holds its lock."""
    started = time.perf_counter()
    widen_to_usual_scale(store)
    progress("Reading the ratings", None)
    with store.reading() as connection:
        stored = connection.execute(select(tables.settings)).one()
        before = {row.name: row for row in connection.execute(select(tables.models))}
        newest_item = select(func.coalesce(func.max(_ITEM.id), 0)).scalar_subquery()
        last_item, is_catalogued = connection.execute(select(newest_item, has_catalog())).one()
        begun = head_start if head_start and head_start.is_current(connection) else None
        pairs, ratings = (
            (begun.pairs, stored.stored_ratings) if begun else read_pairs(store, connection)
        )
        catalog = begun.catalog if begun else read_catalog(connection, pairs["item_id"])
        both = predictor and ratings > 0 and not stored.likes
        rated = read_ratings(store, connection) if both else None
    count = len(pairs["interest"])
    if not count and catalog.is_described().sum() < 2:
        return Training(False, 0, 0, 0, False, 0.0, _NOTHING)

    chosen = {**stored._asdict(), **settings}
    old = before.get("items")
    last = FittedBlend.from_json(old.blend) if old and old.blend else None
    if last and stored.changes >= (last.expires or 0):
        last = last._replace(expires=None)
    wanted = Settings(chosen["regularization"], chosen["recency"])
    solving = within(progress, 0.1, 0.5 if both else 0.9)
    lists = begun.model(solving) if begun else item_model(pairs, catalog, wanted, solving, last)
    blend = lists.blend
    if blend and blend.expires is None:
        blend = blend._replace(expires=stored.changes + round(REFITTED_FROM * count))
    as_of = dict.fromkeys(("changes", "renewed"), stored.changes)
    record = {
        "ratings": count,
        "blend": blend and blend.to_json(),
        "has_trends": bool(blend and blend.popularity.half_lives),
        "has_catalog": is_catalogued,
        "last_item": last_item,
    }
    models = {"items": _Learned(lists.tables, as_of | record)}
    if rated:
        from tastesim.model.predictor import predictor_tables

        rows_of = predictor_tables(rated, catalog.ids, within(progress, 0.5, 0.9))
        models["predictor"] = _Learned(rows_of, as_of | {"ratings": ratings})

    progress("Storing the model", 0.9)
    with ShortWrites(store) as writes:
        spare = {name: 1 - before[name].generation if name in before else 0 for name in models}
        for name, model in models.items():
            writes.fill(model.rows_of, spare[name])
        connection = writes.turn()  # All of the switch is in this one transaction.
        for name, model in models.items():
            _switch(connection, name, model.record | {"generation": spare[name]}, before.get(name))
        connection.execute(tables.item_curve.delete())
        connection.execute(tables.item_curve.insert(), lists.curve)
        if settings:
            connection.execute(tables.settings.update().values(**settings))
        with writes.tidying():
            _catch_up(writes, last_item)
            for name, model in models.items():
                writes.clear(model.rows_of, 1 - spare[name])
    renew_if_due(store)

    items = len(lists.tables[tables.item_priors]["prior"])
    weights = len(lists.tables[tables.item_weights]["weight"])
    data = [counted(ratings, "rating")] if ratings else []
    data += [f"{counted(count - ratings, 'pair')} with events"] if count > ratings else []
    cause = (
        f"Learned {counted(weights, 'weight')} for {counted(items, 'item')}"
        f"{', and the predictor,' if both else ''} from {' and '.join(data) or 'the catalogue'}."
    )
    notes: list[str] = [*lists.findings]
    if predictor and not both:
        kind = "Likes" if ratings else "Events"
        notes.append(f"{kind} have no rating to predict, so there is no predictor.")
    elif not both and "predictor" in before and before["predictor"].changes < stored.changes:
        notes += ["The predictor is older.", command("train", predictor=True) + " renews both."]
    seconds = time.perf_counter() - started
    return Training(True, count, items, weights, both, seconds, Message(cause, *notes))


def _switch(
    connection: Connection, name: str, record: dict[str, Any], before: Row[Any] | None
) -> None:
    # The new model has not read the edits that came during the training, so they still count.
    edited = connection.scalar(select(_MODEL.edited_items).where(_MODEL.name == name)) or 0
    edited -= before.edited_items if before else 0
    connection.execute(tables.models.delete().where(_MODEL.name == name))
    stamps = {"trained_at": now(), "version": new_version(), "edited_items": max(edited, 0)}
    connection.execute(tables.models.insert(), {"name": name, **record, **stamps})


def _catch_up(writes: ShortWrites, last_item: int) -> None:
    """Link the items that came during the training, and key the names that raw SQL has added."""
    newer = writes.turn().scalars(select(_ITEM.id).where(_ITEM.id > last_item)).all()
    for start in range(0, len(newer), _LINKED_AT_ONCE):
        link_new_items(writes.store, writes.turn(), newer[start : start + _LINKED_AT_ONCE])
    for table in (tables.users, tables.items):
        while name_keys.renew(writes.turn(), table, _KEYED_AT_ONCE) == _KEYED_AT_ONCE:
            pass

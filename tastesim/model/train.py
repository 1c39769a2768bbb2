"""`train`: read the data, solve, and swap the models in."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from tastesim.messages import Message, Placeholder, command, hint
from tastesim.model.item_model import Model, Problem, item_model, predictor_model
from tastesim.model.new_items import link_new_items, new_version
from tastesim.model.reading import as_pairs, read_catalog, read_event_pairs
from tastesim.progress import Progress, within
from tastesim.results import Training
from tastesim.storage.arrays import read_columns, read_ratings, write_columns
from tastesim.storage.names import name_keys
from tastesim.storage.scale import read_scale, widen_to_usual_scale
from tastesim.storage.schema import tables
from tastesim.storage.store import Store
from tastesim.storage.writes import now
from tastesim.text import counted

_NOTHING = Message(
    "There are no ratings or events to learn from yet.",
    hint("add some with " + command("import_ratings", Placeholder("FILE"))),
)


def train(
    store: Store,
    *,
    predictor: bool,
    progress: Progress,
    settings: Mapping[str, Any] | None = None,
) -> Training:
    """New `settings` are used, and stored together with the model."""
    started = time.perf_counter()
    store.require_writable()
    widen_to_usual_scale(store)
    progress("Reading the ratings", None)
    with store.reading() as connection:
        scale, stored = read_scale(connection), connection.execute(select(tables.settings)).one()
        chosen = {**stored._asdict(), **(settings or {})}
        problem = Problem(chosen["regularization"], chosen["recency"])
        events = read_event_pairs(store, connection)
        event_pairs = len(events["interest"])
        last_item = connection.scalar(
            select(tables.items.c.id).order_by(tables.items.c.id.desc()).limit(1)
        )
        rated = read_ratings(store, connection, times=True)
        pairs = as_pairs(rated, scale.range or (0, 1), events)
        ratings, catalog = len(rated["rating"]), read_catalog(connection, pairs["item_id"])
    if not ratings + event_pairs:
        return Training(False, 0, 0, 0, False, 0.0, _NOTHING)

    both = predictor and ratings > 0 and not scale.likes
    solving = within(progress, 0.1, 0.5 if both else 0.9)
    lists = item_model(pairs, catalog, problem, solving)
    models = {"items": (lists, ratings + event_pairs)}
    if both:
        models["predictor"] = predictor_model(rated, catalog, within(progress, 0.5, 0.9)), ratings

    progress("Storing the model", 0.9)
    with store.writing() as connection:
        ages = {row.name: row.changes for row in connection.execute(select(tables.models))}
        with store.without_triggers(connection):
            for name, (model, count) in models.items():
                # Another train, of newer ratings, may have finished first.
                if settings or ages.get(name, 0) <= stored.changes:
                    _swap(store, connection, name, model, count, stored.changes)
        meanwhile = select(tables.items.c.id).where(tables.items.c.id > last_item)
        link_new_items(store, connection, connection.scalars(meanwhile).all())
        if settings:
            connection.execute(tables.settings.update().values(**settings))
        for table in (tables.users, tables.items):  # names that raw SQL added have no keys yet
            name_keys.renew(connection, table)

    items = len(lists.tables[tables.item_priors]["prior"])
    weights = len(lists.tables[tables.item_weights]["weight"])
    data = [counted(ratings, "rating")] if ratings else []
    data += [f"{counted(event_pairs, 'pair')} with events"] if event_pairs else []
    cause = (
        f"Learned {counted(weights, 'weight')} for {counted(items, 'item')}"
        f"{', and the predictor,' if both else ''} from {' and '.join(data)}."
    )
    notes: list[str] = [*lists.findings]
    if predictor and not both:
        kind = "Likes" if ratings else "Events"
        notes.append(f"{kind} have no rating to predict, so there is no predictor.")
    elif not both and ages.get("predictor", stored.changes) < stored.changes:
        notes += ["The predictor is older.", command("train", predictor=True) + " renews both."]
    seconds = time.perf_counter() - started
    return Training(
        True, ratings + event_pairs, items, weights, both, seconds, Message(cause, *notes)
    )


def _swap(
    store: Store, connection: Connection, name: str, model: Model, ratings: int, changes: int
) -> None:
    alive = read_columns(store, connection, select(tables.items.c.id))["id"]
    connection.execute(tables.models.delete().where(tables.models.c.name == name))
    for table, columns in model.tables.items():
        # Another client may have deleted an item meanwhile.
        for key in columns.keys() & {"item_id", "source_id"}:
            if not (kept := np.isin(columns[key], alive)).all():
                columns = {name: values[kept] for name, values in columns.items()}
        connection.execute(table.delete())
        write_columns(store, connection, table, columns)
    row = {"name": name, "trained_at": now(), "ratings": ratings, "changes": changes}
    connection.execute(tables.models.insert(), row | {"version": new_version()})

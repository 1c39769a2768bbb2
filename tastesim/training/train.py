"""`train`: read the ratings, solve, and swap the models in."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from tastesim.progress import Progress, within
from tastesim.results import Training
from tastesim.storage.arrays import read_columns, read_ratings, write_columns
from tastesim.storage.scale import read_scale
from tastesim.storage.schema import tables
from tastesim.storage.store import Store
from tastesim.storage.writes import now
from tastesim.text import counted
from tastesim.training.background import BackgroundTraining
from tastesim.training.models import Model, Problem, item_model, predictor_model


def train(
    store: Store,
    *,
    predictor: bool,
    progress: Progress,
    settings: Mapping[str, Any] | None = None,
    background: BackgroundTraining | None = None,
) -> Training:
    """New `settings` are used, and stored together with the model."""
    started = time.perf_counter()
    store.require_writable()
    progress("Reading the ratings", None)
    with store.reading() as connection:
        scale, stored = read_scale(connection), connection.execute(select(tables.settings)).one()
        regularization = (settings or stored._mapping)["regularization"]
        problem = Problem(stored.changes, scale.range, regularization)
        started_on = background and background.ratings_for(problem)
        rated = {} if started_on and not predictor else read_ratings(store, connection)
    count = started_on or len(rated["rating"])
    if scale.range is None or not count:
        message = "There are no ratings to learn from yet. Add some with `tastesim import`."
        return Training(False, 0, 0, 0, False, 0.0, message)

    both = predictor and not scale.likes
    solving = within(progress, 0.1, 0.4 if both else 0.9)
    if background and started_on:
        lists = background.model_for(problem, solving)
    else:
        lists = item_model(rated, scale.range, regularization, solving)
    models = {"items": lists}
    if both:
        models["predictor"] = predictor_model(rated, within(progress, 0.4, 0.9))

    progress("Storing the model", 0.9)
    with store.writing() as connection:
        ages = {row.name: row.changes for row in connection.execute(select(tables.models))}
        for name, model in models.items():
            # Another train, of newer ratings, may have finished first.
            if settings or ages.get(name, 0) <= stored.changes:
                _swap(store, connection, name, model, count, stored.changes)
        if settings:
            connection.execute(tables.settings.update().values(**settings))

    items = len(lists[tables.item_priors]["prior"])
    weights = len(lists[tables.item_weights]["weight"])
    message = (
        f"Learned {counted(weights, 'weight')} for {counted(items, 'item')}"
        f"{', and the predictor,' if both else ''} from {counted(count, 'rating')}."
    )
    if predictor and not both:
        message += " Likes have no rating to predict, so there is no predictor."
    elif not both and ages.get("predictor", stored.changes) < stored.changes:
        message += " The predictor is older. `tastesim train --predictor` renews both."
    return Training(True, count, items, weights, both, time.perf_counter() - started, message)


def _swap(
    store: Store, connection: Connection, name: str, model: Model, ratings: int, changes: int
) -> None:
    alive = read_columns(store, connection, select(tables.items.c.id))["id"]
    for table, columns in model.items():
        if "item_id" in columns:  # another client may have deleted an item meanwhile
            kept = np.isin(columns["item_id"], alive)
            columns = {key: values[kept] for key, values in columns.items()}
        connection.execute(table.delete())
        write_columns(store, connection, table, columns)
    connection.execute(tables.models.delete().where(tables.models.c.name == name))
    row = {"name": name, "trained_at": now(), "ratings": ratings, "changes": changes}
    connection.execute(tables.models.insert(), row)

"""`train`: read the ratings, solve, and swap the model in."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Table, select

from tastesim.progress import Progress
from tastesim.results import Training
from tastesim.storage import tables
from tastesim.storage.arrays import Columns, read_columns, read_ratings, write_columns
from tastesim.storage.scale import read_scale
from tastesim.storage.store import Store
from tastesim.storage.writes import now
from tastesim.text import counted
from tastesim.training.item_weights import solve_item_weights

Model = Mapping[Table, Columns]


def within(progress: Progress, start: float, end: float) -> Progress:
    """Reports a part of a job as its share of the whole."""
    return lambda step, done: progress(step, start + (end - start) * (done or 0))


def on_scale(ratings: NDArray[Any], low: float, high: float) -> NDArray[np.float64]:
    """z, as the scoring SQL has it."""
    return (ratings - low) / (high - low) if high > low else np.ones(len(ratings))


def item_model(rated: Columns, z: NDArray[Any], regularization: float, progress: Progress) -> Model:
    solved = solve_item_weights(
        rated["user_id"], rated["item_id"], z, regularization=regularization, progress=progress
    )
    weights = {"source_id": solved.source, "target_id": solved.target, "weight": solved.weight}
    return {
        tables.item_weights: weights,
        tables.item_priors: {"item_id": solved.item, "prior": solved.prior},
    }


def train(
    store: Store, *, predictor: bool, progress: Progress, settings: Mapping[str, Any] | None = None
) -> Training:
    """New `settings` are used, and stored together with the model."""
    started = time.perf_counter()
    store.require_writable()
    progress("Reading the ratings", None)
    with store.reading() as connection:
        scale, rated = read_scale(connection).range, read_ratings(store, connection)
        stored = {**connection.execute(select(tables.settings)).one()._mapping, **(settings or {})}
    count = len(rated["rating"])
    if scale is None or not count:
        message = "There are no ratings to learn from yet. Add some with `tastesim import`."
        return Training(False, 0, 0, 0, False, 0.0, message)
    model = item_model(
        rated, on_scale(rated["rating"], *scale), stored["regularization"] or 1, progress
    )
    progress("Storing the model", None)
    with store.writing() as connection:
        _swap(store, connection, "items", model, count, stored["changes"])
        if settings:
            connection.execute(tables.settings.update().values(**settings))
    items, weights = (len(model[t][t.c[0].name]) for t in (tables.item_priors, tables.item_weights))
    message = (
        f"Learned {counted(weights, 'weight')} for {counted(items, 'item')} "
        f"from {counted(count, 'rating')}."
    )
    return Training(True, count, items, weights, predictor, time.perf_counter() - started, message)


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

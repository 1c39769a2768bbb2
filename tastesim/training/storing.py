"""`train`: read the ratings, solve, and swap the models in."""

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

Model = Mapping[Table, Columns]


def within(progress: Progress, start: float, end: float) -> Progress:
    """Reports a part of a job as its share of the whole."""
    return lambda step, done: progress(step, start + (end - start) * (done or 0))


def _on_scale(ratings: NDArray[Any], low: float, high: float) -> NDArray[np.float64]:
    """z, as the scoring SQL has it."""
    return (ratings - low) / (high - low) if high > low else np.ones(len(ratings))


def item_model(
    rated: Columns, scale: tuple[float, float], regularization: float | None, progress: Progress
) -> Model:
    from tastesim.training.item_weights import solve_item_weights

    z = _on_scale(rated["rating"], *scale)
    solved = solve_item_weights(
        rated["user_id"], rated["item_id"], z, regularization=regularization or 1, progress=progress
    )
    weights = {"source_id": solved.source, "target_id": solved.target, "weight": solved.weight}
    return {
        tables.item_weights: weights,
        tables.item_priors: {"item_id": solved.item, "prior": solved.prior},
        tables.item_curve: {"power": np.array([solved.power], np.float64)},
    }


def predictor_model(rated: Columns, progress: Progress) -> Model:
    """In the ratings' own units, so that it stays right when the scale changes."""
    from tastesim.training.predictor import solve_predictor

    low, high = rated["rating"].min(), rated["rating"].max()
    z = _on_scale(rated["rating"], low, high)
    solved = solve_predictor(rated["user_id"], rated["item_id"], z, progress=progress)
    expected = low + (high - low) * (solved.mean + solved.bias)
    items, factors = solved.loading.shape
    return {
        tables.predictor_items: {"item_id": solved.item, "expected": expected},
        tables.predictor_factors: {
            "item_id": np.repeat(solved.item, factors),
            "factor": np.tile(np.arange(factors), items),
            "loading": solved.loading.ravel(),
            "information": solved.information.ravel(),
        },
    }


def train(
    store: Store, *, predictor: bool, progress: Progress, settings: Mapping[str, Any] | None = None
) -> Training:
    """New `settings` are used, and stored together with the model."""
    started = time.perf_counter()
    store.require_writable()
    progress("Reading the ratings", None)
    with store.reading() as connection:
        scale, rated = read_scale(connection), read_ratings(store, connection)
        stored = connection.execute(select(tables.settings)).one()
    count = len(rated["rating"])
    if scale.range is None or not count:
        message = "There are no ratings to learn from yet. Add some with `tastesim import`."
        return Training(False, 0, 0, 0, False, 0.0, message)

    both = predictor and not scale.likes
    regularization = (settings or stored._mapping)["regularization"]
    solving = within(progress, 0.1, 0.4 if both else 0.9)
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

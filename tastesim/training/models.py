"""From ratings to the rows of a model's tables."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Table

from tastesim.progress import Progress
from tastesim.storage.arrays import Columns
from tastesim.storage.schema import tables

Model = Mapping[Table, Columns]


class Problem(NamedTuple):
    """All that the model for lists depends on. The count of changes stands for the ratings."""

    changes: int
    scale: tuple[float, float] | None
    regularization: float | None


def _on_scale(ratings: NDArray[Any], low: float, high: float) -> NDArray[np.float64]:
    """z, as the scoring SQL has it."""
    return (ratings - low) / (high - low) if high > low else np.ones(len(ratings))


def item_model(
    rated: Columns, scale: tuple[float, float], regularization: float | None, progress: Progress
) -> Model:
    from tastesim.training.ease import solve_item_weights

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
    from tastesim.training.factorization import solve_predictor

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

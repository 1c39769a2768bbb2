"""Learn item-to-item weights for the `items` method."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tastesim.progress import Progress, silent

Ids = NDArray[np.int64]
Values = NDArray[np.float64]
HEAD = 4000
BLOCK = 2048


@dataclass(frozen=True)
class ItemWeights:
    """Weights sorted by source, then target, and one prior for each rated item."""

    source: Ids
    target: Ids
    weight: Values
    item: Ids
    prior: Values


def solve_item_weights(
    users: Ids,
    items: Ids,
    z: Values,
    *,
    regularization: float = 1.0,
    keep: int = 80,
    progress: Progress = silent,
) -> ItemWeights:
    """Regress each item on the others (EASE; Steck, 2019) and keep the largest weights."""
    _, row, per_user = np.unique(users, return_inverse=True, return_counts=True)
    item, column, per_item = np.unique(items, return_inverse=True, return_counts=True)
    head = np.sort(np.argsort(-per_item, kind="stable")[:HEAD])
    x = z**1.5 * (per_user / per_user.mean())[row] ** -0.15
    gram = np.zeros((len(head), len(head)), np.float32)
    in_head = np.isin(column, head)
    for start in range(0, len(per_user), BLOCK):
        progress("Comparing items", start / len(per_user) / 2)
        chosen = in_head & (row >= start) & (row < start + BLOCK)
        block = np.zeros((BLOCK, len(head)), np.float32)
        block[row[chosen] - start, np.searchsorted(head, column[chosen])] = x[chosen]
        gram += block.T @ block
    np.fill_diagonal(gram, gram.diagonal() + regularization * (100 + 0.3 * gram.diagonal()))
    progress("Solving", 0.5)
    inverse = np.linalg.inv(gram)
    weights = -inverse / inverse.diagonal()
    np.fill_diagonal(weights, 0)
    best = np.sort(np.argsort(-np.abs(weights), axis=1)[:, :keep], axis=1)
    kept = np.take_along_axis(weights, best, axis=1)
    source, place = np.nonzero(kept)
    popularity = np.bincount(column, z)
    return ItemWeights(
        item[head[source]],
        item[head[best[source, place]]],
        kept[source, place].astype(np.float64),
        item,
        0.001 * popularity / max(popularity.max(), 1e-9),
    )

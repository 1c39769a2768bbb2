"""A short vector for each item, which tells of pairs that nobody has had together yet.

The vectors span the leading eigenvectors of a graph of items, found by subspace iteration. On
sparse data they gained more than two-step walks over the same graph.
"""

from typing import NamedTuple

import numpy as np

from tastesim.model.matrices import Dense, Sparse, scaled, sparse, unit_rows

# On validation rows of two public sets, up to 256 dimensions and other shares did no better.
DIMENSIONS = 64
STEPS = 4
SIDE_WEIGHT = 0.3  # of shared terms, and of staying in place, beside a step along the graph
OWN_SHARE = 0.2  # of an item's own vector in those of what follows and precedes it
DAMPING = 3


class Embedding(NamedTuple):
    """Rows of unit length. `leaving[i] @ arriving[j]` is high where j could follow i."""

    own: Dense
    leaving: Dense
    arriving: Dense


def embed(near: Sparse, after: Sparse, users: Sparse, terms: Sparse) -> Embedding:
    """From items by items, twice, then items by users and items by terms."""
    graph, by_user, by_term = _normalised(near), _normalised(users), _normalised(terms)
    of_users = np.float32(SIDE_WEIGHT if near.nnz else 1)

    def step(vectors: Dense) -> Dense:
        side = vectors + by_term @ (by_term.T @ vectors)
        shared = by_user @ (by_user.T @ vectors)
        moved: Dense = graph @ vectors + np.float32(SIDE_WEIGHT) * side + of_users * shared
        return moved

    count = near.shape[0]
    size = min(DIMENSIONS, max(count // 8, 2), count)
    vectors = np.random.default_rng(0).standard_normal((count, size), np.float32)
    for _ in range(STEPS):
        vectors = step(step(vectors))
        lengths, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
        vectors = vectors @ (axes / np.maximum(lengths, 1e-6 * lengths[-1]) ** 0.5).astype("f")
    own = unit_rows(step(vectors))
    share = 1 / (near.sum(axis=1) + DAMPING)
    leaving, arriving = (
        unit_rows(scaled(links, share) @ own + np.float32(OWN_SHARE) * own)
        for links in (after, after.T.tocsr())
    )
    return Embedding(own, leaving, arriving)


def nearest(sources: Dense, targets: Dense, count: int) -> Sparse:
    """For each source, a little over `count` targets with the largest positive products."""
    products = sources @ targets.T
    groups = len(targets) // 8
    least = np.full(len(sources), 1e-6, np.float32)
    if groups > count:  # the best of each eight give a bound for an eighth of the work
        best = products[:, : 8 * groups].reshape(len(sources), 8, groups).max(axis=1)
        least = np.maximum(least, np.partition(best, -count, axis=1)[:, -count])
    cells = np.flatnonzero(products >= least[:, None])
    return sparse(products.ravel()[cells], *np.divmod(cells, len(targets)), *products.shape)


def _normalised(links: Sparse) -> Sparse:
    return scaled(links, *((links.sum(axis=axis) + DAMPING) ** -0.5 for axis in (1, 0)))

"""How many users two items share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastesim.training.interactions import Interactions
from tastesim.training.matrices import BLOCK_CELLS, Indices, sparse, values_at

PRODUCT_COST = 10  # about how many steps on bits take the time of one step of a sparse product
_SOURCES_AT_ONCE = 2_000


def shared_users(rows: Interactions, source: NDArray[Any], target: NDArray[Any]) -> Indices:
    """For each pair, sorted by source.

    A product costs each user the square of their rows, and a bit costs them a 64th of the pairs.
    Each user is counted in the cheaper way.
    """
    is_heavy = rows.count**2 > len(source) / 64 / PRODUCT_COST
    return _by_product(rows.take(~is_heavy), source, target) + _by_bits(
        rows.take(is_heavy), source, target
    )


def _by_product(rows: Interactions, source: NDArray[Any], target: NDArray[Any]) -> Indices:
    shape = rows.user.max(initial=0) + 1, rows.items
    by_user = sparse(np.ones(len(rows)), rows.user, rows.item, *shape)
    by_item, shared = by_user.T.tocsr(), np.zeros(len(source), np.int32)
    for first in range(0, rows.items, _SOURCES_AT_ONCE):
        pairs = slice(
            *np.searchsorted(source, np.array([0, _SOURCES_AT_ONCE], source.dtype) + first)
        )
        together = by_item[first : first + _SOURCES_AT_ONCE] @ by_user
        shared[pairs] = values_at(together, source[pairs] - first, target[pairs])
    return shared


def _by_bits(rows: Interactions, source: NDArray[Any], target: NDArray[Any]) -> Indices:
    user = np.cumsum(np.diff(rows.user, prepend=rows.user[:1]) > 0)
    bits = np.zeros((rows.items, user.max(initial=0) // 64 + 1), np.uint64)
    np.add.at(
        bits.ravel(),
        rows.item * np.int64(bits.shape[1]) + user // 64,
        np.uint64(1) << (user % 64).astype(np.uint64),
    )
    shared, step = np.zeros(len(source), np.int32), BLOCK_CELLS // 64 // bits.shape[1] + 1
    for at in range(0, len(source), step):
        pairs = slice(at, at + step)
        shared[pairs] = np.bitwise_count(bits[source[pairs]] & bits[target[pairs]]).sum(axis=1)
    return shared

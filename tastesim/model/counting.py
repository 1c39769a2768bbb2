"""How many users two items share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastesim.model.interactions import Interactions
from tastesim.model.matrices import BLOCK_CELLS, Indices, sparse, values_at

PRODUCT_COST = 10  # about how many steps on bits take the time of one step of a sparse product
_SOURCES_AT_ONCE = 2_000
_ROWS_AT_ONCE = 500_000


def shared_users(rows: Interactions, source: NDArray[Any], target: NDArray[Any]) -> Indices:
    """For each pair, sorted by source.

    A product costs each user the square of their rows, and a bit costs them a 64th of the pairs.
    Each user is counted in the cheaper way.
    """
    is_heavy = np.bincount(rows.user) ** 2 > len(source) / 64 / PRODUCT_COST
    light = rows.take(~is_heavy[rows.user])
    return _by_product(light, source, target) + _by_bits(rows, is_heavy, source, target)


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


def _by_bits(
    rows: Interactions, is_counted: NDArray[np.bool_], source: NDArray[Any], target: NDArray[Any]
) -> Indices:
    number = np.cumsum(is_counted) - 1
    bits = np.zeros((rows.items, np.count_nonzero(is_counted) // 64 + 1), np.uint64)
    for at in range(0, len(rows), _ROWS_AT_ONCE):
        user, item = rows.user[at : at + _ROWS_AT_ONCE], rows.item[at : at + _ROWS_AT_ONCE]
        counted = is_counted[user]
        word, bit = np.divmod(number[user[counted]], 64)
        cells = item[counted] * np.int64(bits.shape[1]) + word
        np.add.at(bits.ravel(), cells, np.uint64(1) << bit.astype(np.uint64))
    shared, step = np.zeros(len(source), np.int32), BLOCK_CELLS // 64 // bits.shape[1] + 1
    for at in range(0, len(source), step):
        pairs = slice(at, at + step)
        shared[pairs] = np.bitwise_count(bits[source[pairs]] & bits[target[pairs]]).sum(axis=1)
    return shared

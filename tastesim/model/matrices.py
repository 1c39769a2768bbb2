"""The matrix steps that the solvers share."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.sparse import csr_array

from tastesim.storage.arrays import position_finder

Ids: TypeAlias = NDArray[np.int64]
Indices: TypeAlias = NDArray[np.int32]
Values: TypeAlias = NDArray[np.float64]
Dense: TypeAlias = NDArray[np.float32]
Sparse: TypeAlias = "csr_array[np.float32, tuple[int, int]]"
Part = TypeVar("Part")
Result = TypeVar("Result")

BLOCK_CELLS = 4_000_000
"""The most cells that a working block holds."""

DENSE_SPEEDUP = 300
"""About how many dense multiplications take the time of one sparse one."""


@dataclass(frozen=True)
class Layout:
    """Where each rating lies in a users-by-items matrix whose most-rated items come first."""

    item: Ids
    """The database id of each column."""
    column: NDArray[np.int32]
    """The column of each rating."""
    per_user: Ids
    per_item: Ids

    @classmethod
    def of(cls, users: Ids | Indices, items: Ids | Indices) -> "Layout":
        """Lay out ratings that are sorted by user."""
        _, per_user = np.unique(users, return_counts=True)
        item, per_item = np.unique(items, return_counts=True)
        most_rated = np.argsort(-per_item, kind="stable")
        column = positions(item[most_rated], items)
        return cls(item[most_rated].astype(np.int64), column, per_user, per_item[most_rated])

    def matrix(self, values: Values | Dense) -> Sparse:
        """The matrix that holds one value for each rating."""
        starts = np.concatenate([[0], np.cumsum(self.per_user)]).astype(np.int32)
        shape = len(self.per_user), len(self.item)
        return csr_array((values.astype(np.float32), self.column.copy(), starts), shape=shape)

    def item_sums(self, values: Values | Dense) -> Values:
        return np.bincount(self.column, values).astype(np.float64)

    def user_sums(self, values: Values | Dense) -> Values:
        return np.add.reduceat(values, np.cumsum(self.per_user) - self.per_user, dtype=np.float64)

    def spread(self, by_user: Values) -> Dense:
        """Repeat each user's value for each of their ratings."""
        return np.repeat(by_user.astype(np.float32), self.per_user)


def positions(ids: NDArray[Any], wanted: NDArray[Any]) -> Indices:
    """Where each of `wanted` stands in `ids`, which has them all."""
    return position_finder(ids, np.int32)(wanted)


def prefetch_map(work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
    """Like `map`, but two parts are worked on at once, since a sparse product uses one core."""
    with ThreadPoolExecutor(2) as threads:
        started = deque[Future[Result]]()
        for part in parts:
            started.append(threads.submit(work, part))
            if len(started) > 2:
                yield started.popleft().result()
        yield from map(Future.result, started)


def gram(matrix: Sparse) -> Dense:
    """The dot product of every two columns. Each row is multiplied in the cheaper way."""
    width = matrix.shape[1]
    is_long = np.diff(matrix.indptr) * DENSE_SPEEDUP**0.5 > width
    short, long = matrix[~is_long], np.flatnonzero(is_long)
    total: Dense = (short.T.tocsr() @ short).toarray()
    step = BLOCK_CELLS // width
    for start in range(0, len(long), step):
        block = matrix[long[start : start + step]].toarray()
        total += block.T @ block
    return total


def invert(positive_definite: Dense) -> Dense:
    factor, failed = lapack.spotrf(positive_definite.T)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    inverse, _ = lapack.spotri(factor, overwrite_c=True)
    return _mirror(inverse.T)


def _mirror(lower: Dense) -> Dense:
    """Complete a symmetric matrix whose upper triangle is zero."""
    lower += np.tril(lower, -1).T
    return lower


def sparse(values: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any], *shape: int) -> Sparse:
    """The matrix of these entries. Those of one cell add up, and zeros are left out."""
    cells = rows.astype(np.int32), columns.astype(np.int32)
    matrix = csr_array((values.astype(np.float32), cells), shape=(shape[0], shape[-1]))
    matrix.eliminate_zeros()
    return matrix


def sums_by(keys: NDArray[Any], values: NDArray[Any], count: int) -> Values:
    """The sum of the values that have each key, for the keys below `count`."""
    return np.asarray(np.bincount(keys, values, count), np.float64)


def row_of(matrix: Sparse) -> Indices:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_values(matrix: Sparse, values: NDArray[Any]) -> Sparse:
    """Other values in the same cells. The two matrices share their indices."""
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def scaled(
    matrix: Sparse, rows: NDArray[Any] | None = None, columns: NDArray[Any] | None = None
) -> Sparse:
    """Each row and each column times its own number."""
    result = matrix.astype(np.float32)
    if rows is not None:
        result.data *= np.repeat(rows.astype(np.float32), np.diff(result.indptr))
    if columns is not None:
        result.data *= columns.astype(np.float32)[result.indices]
    return result


def only(matrix: Sparse, kept: NDArray[np.bool_]) -> Sparse:
    """The matrix of some of the stored entries."""
    places = np.flatnonzero(kept)
    starts = np.searchsorted(places, matrix.indptr).astype(np.int32)
    return csr_array((matrix.data[places], matrix.indices[places], starts), shape=matrix.shape)


def is_largest(matrix: Sparse, count: int | NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each entry is positive, and among the `count` largest of its row.

    Entries that tie across the cut are all left out.
    """
    # Positive floats sort as their bits do, so one sort of integers orders every row.
    bits = np.maximum(matrix.data, 0, dtype=np.float32).view(np.int32)
    rows, ends = row_of(matrix), matrix.indptr[1:]
    ordered = np.sort(rows.astype(np.int64) << 32 | np.maximum(bits, 0))
    is_long = np.diff(matrix.indptr) > count
    cut = np.zeros(len(ends), np.int32)
    cut[is_long] = ordered[(ends - count - 1)[is_long]] & 0x7FFFFFFF
    return bits > cut[rows]


def largest(
    matrix: Sparse, count: int | NDArray[Any], preference: NDArray[Any] | None = None
) -> Sparse:
    """Each row's `count` largest entries. A `preference` for each column also breaks ties."""
    if preference is None:
        return only(matrix, is_largest(matrix, count))
    preferred = (preference * tie_breaks(len(preference))).astype(np.float32)
    ranked = with_values(matrix, matrix.data * preferred[matrix.indices])
    return only(matrix, is_largest(ranked, count))


@lru_cache(maxsize=4)
def tie_breaks(count: int) -> Dense:
    """Factors just above 1 that differ from column to column."""
    return (1 + 1e-3 * np.random.default_rng(0).random(count)).astype(np.float32)


def values_at(matrix: Sparse, rows: NDArray[Any], columns: NDArray[Any]) -> Dense:
    """The value in each of these cells."""
    if not len(rows) or not matrix.nnz:
        return np.zeros(len(rows), np.float32)
    if not matrix.has_sorted_indices and np.prod(matrix.shape) < 20 * matrix.nnz:
        return np.asarray(matrix.toarray()[rows, columns])  # Sorting a full matrix is slower.
    matrix.sum_duplicates()  # Sorted rows are searched, and others would be scanned.
    return np.asarray(matrix[rows, columns])


def row_products(left: Dense, of_left: Indices, right: Dense, of_right: Indices) -> Dense:
    """The dot product of each pair of rows, in steps that fit in the processor's cache."""
    products, step = np.zeros(len(of_left), np.float32), 2**17 // max(left.shape[1], 1)
    for at in range(0, len(products), step):
        pairs = slice(at, at + step)
        products[pairs] = np.vecdot(left.take(of_left[pairs], 0), right.take(of_right[pairs], 0))
    return products


def unit_rows(vectors: Dense) -> Dense:
    units: Dense = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-12))
    return units

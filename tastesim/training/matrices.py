"""The matrix steps that both solvers share."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.sparse import csr_array

Ids: TypeAlias = NDArray[np.int64]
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
    def of(cls, users: Ids, items: Ids) -> "Layout":
        """Lay out ratings that are sorted by user."""
        _, per_user = np.unique(users, return_counts=True)
        item, per_item = np.unique(items, return_counts=True)
        most_rated = np.argsort(-per_item, kind="stable")
        column = np.argsort(most_rated).astype(np.int32)[np.searchsorted(item, items)]
        return cls(item[most_rated], column, per_user, per_item[most_rated])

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


def ahead(work: Callable[[Part], Result], parts: Iterable[Part]) -> Iterator[Result]:
    """`map` in threads that stay two parts ahead, since a sparse product uses only one core."""
    with ThreadPoolExecutor(2) as threads:
        started = deque[Future[Result]]()
        for part in parts:
            started.append(threads.submit(work, part))
            if len(started) > 2:
                yield started.popleft().result()
        yield from map(Future.result, started)


def gram(matrix: Sparse) -> Dense:
    """The dot product of every two columns."""
    height, width = matrix.shape
    pairs = np.square(np.diff(matrix.indptr), dtype=np.float64).sum()
    if pairs * DENSE_SPEEDUP < height * width**2:
        return (matrix.T.tocsr() @ matrix).toarray()
    total = np.zeros((width, width), np.float32)
    step = BLOCK_CELLS // width
    for start in range(0, height, step):
        block = matrix[start : start + step].toarray()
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

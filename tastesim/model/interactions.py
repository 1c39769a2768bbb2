"""What users did, as the solvers see it: one row for each pair of a user and an item."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tastesim.model.matrices import BLOCK_CELLS, Ids, Indices, Values, positions, sparse, values_at
from tastesim.recommend.sql.recency_weights import UNDATED
from tastesim.recommend.sql.trending import DAY, ENOUGH_PEOPLE
from tastesim.storage.arrays import Columns, distinct

LEAST_DATED = 0.1
"""With a smaller share of dated rows, times say too little to learn from."""
COLUMNS = ("user", "item", "interest", "time", "first_time")


@dataclass(frozen=True)
class Interactions:
    """Sorted by user, and then oldest first. Users and items are numbered from 0."""

    user: Indices
    item: Indices
    interest: Values
    time: Values
    first_time: Values
    """When the pair began, which is before `time` where it was repeated."""
    items: int

    def __len__(self) -> int:
        return len(self.user)

    def take(self, rows: NDArray[Any]) -> Self:
        def taken(column: NDArray[Any]) -> NDArray[Any]:
            is_one_value = column.strides == (0,)  # Such a column comes from `no_times`.
            return np.broadcast_to(column[:1], user.shape) if is_one_value else column[rows]

        user = self.user[rows]
        others: dict[str, Any] = {
            name: taken(getattr(self, name)) for name in COLUMNS if name != "user"
        }
        return replace(self, user=user, **others)

    def before(self, cut: float) -> Self:
        """The rows as they stood at a time."""
        then = replace(self, time=np.where(self.time > cut, self.first_time, self.time))
        order = np.lexsort((then.time, then.user))
        return then.take(order[self.first_time[order] <= cut])

    @cached_property
    def count(self) -> Ids:
        """For each row, how many rows its user has."""
        return np.bincount(self.user)[self.user]

    @cached_property
    def later(self) -> Ids:
        """For each row, how many of its user's rows follow it."""
        return np.cumsum(np.bincount(self.user))[self.user] - 1 - np.arange(len(self))

    @cached_property
    def places(self) -> tuple[Ids, Ids]:
        """For each row, how many of its user's rows are newer, and how many share its time."""
        is_last = self.later == 0
        is_last[:-1] |= self.time[1:] != self.time[:-1]
        ends = np.flatnonzero(is_last)
        sizes = np.diff(ends, prepend=-1)
        return np.repeat(self.later[ends], sizes), np.repeat(sizes, sizes)

    @cached_property
    def visit_times(self) -> Values:
        """When each visit ended, oldest first. A visit is one user's rows of one day."""
        day = self.time // DAY
        is_last = self.later == 0
        is_last[:-1] |= day[1:] != day[:-1]
        return np.sort(self.time[is_last & (self.time > UNDATED)])

    @property
    def visit_from(self) -> float:
        """A user with a row from this time on may still be in the middle of their visit."""
        newest = self.visit_times[-ENOUGH_PEOPLE:]
        return float(min(newest[0], newest[-1] - 3600)) if len(newest) else UNDATED

    @property
    def span(self) -> float:
        """The seconds over which most visits are spread. A few stray dates do not stretch it."""
        if not len(self.visit_times):
            return 0
        start, end = np.quantile(self.visit_times, [0.02, 0.98], method="nearest")
        return float(end - start)

    @cached_property
    def has_times(self) -> bool:
        dated = self.time[self.time > UNDATED]
        return len(dated) > LEAST_DATED * len(self) and bool(dated.min() < dated.max())

    def without_times(self) -> Self:
        undated = no_times(len(self))
        return replace(self, time=undated, first_time=undated)


def no_times(count: int) -> Values:
    """A column of `UNDATED` that takes no memory."""
    return np.broadcast_to(np.float64(UNDATED), count)


def arrange(pairs: Columns, item_order: NDArray[Any]) -> tuple[Interactions, Ids]:
    """Number and sort the rows. Returns them, and the database's id for each item number.

    Ids depend on the order in which rows were imported, which must not change the model. So items
    are numbered as in `item_order`, and users by a hash of their rows.
    """
    ids = item_order[np.isin(item_order, pairs["item_id"])].astype(np.int64)
    item = positions(ids, pairs["item_id"])
    time = pairs["time"] if "time" in pairs else no_times(len(item))
    first_time = pairs.get("first_time", time)
    user = positions(distinct(pairs["user_id"]), pairs["user_id"])
    rows = Interactions(
        user, item, np.asarray(pairs["interest"], np.float64), time, first_time, len(ids)
    )
    rows = rows if rows.has_times else rows.without_times()
    del time, first_time

    of_row = _hash(_hash(item.astype(np.uint64)) ^ rows.interest.view(np.uint64))
    of_user = np.zeros(user.max() + 1, np.uint64)
    np.add.at(of_user, user, _hash(of_row ^ rows.time.view(np.uint64)))
    rows = replace(rows, user=np.argsort(np.argsort(of_user)).astype(np.int32)[user])
    # A user's rows of one time are shuffled, so that names make no order among them.
    shuffle = (_hash(of_row ^ of_user[user]) >> np.uint64(24)).astype(np.int64)
    spare_bits = 63 - len(of_user).bit_length()
    order = np.argsort(
        rows.user.astype(np.int64) << spare_bits | shuffle >> max(40 - spare_bits, 0)
    )
    del of_row, shuffle
    if rows.has_times:
        order = order[np.lexsort((rows.time[order], rows.user[order]))]
    return rows.take(order), ids


def _hash(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014)."""
    mixed: NDArray[np.uint64] = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, odd in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(odd)
    mixed ^= mixed >> np.uint64(31)
    return mixed


PRODUCT_COST = 10  # One step of a sparse product takes about as long as this many steps on bits.
_SOURCES_AT_ONCE = 2_000
_ROWS_AT_ONCE = 500_000


def shared_users(rows: Interactions, source: NDArray[Any], target: NDArray[Any]) -> Indices:
    """How many users had both items of each pair. The pairs must be sorted by source.

    A sparse product is slow for users with very many rows. Those are counted apart: each item gets
    a bit for each such user, and a pair's count is the number of bits that its items share.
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

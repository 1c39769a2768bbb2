"""Every rating and event of a database, as arrays for a split to divide."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Double, case, func, literal, select

from tastesim.storage.arrays import distinct, read_columns
from tastesim.storage.dialects import Expression, as_double, constant, epoch_seconds
from tastesim.storage.schema.tables import event_interests, events, ratings
from tastesim.storage.store import Store

Mask = NDArray[np.bool_]
UNDATED = -1e15  # before any date
LIKED, CONSUMED = 1, 2  # the outcomes of a pair's events: some interest, or also a purchase
_NEUTRAL = constant(0.5)  # an interest above this is a liking


def pair_keys(users: NDArray[Any], items: NDArray[Any]) -> NDArray[np.int64]:
    """One number for each pair."""
    return np.asarray((users.astype(np.int64) << 32) + items)


def _compact(column: NDArray[Any]) -> NDArray[Any]:
    """A column of one value, as where there are no times or no events, needs no memory."""
    is_one_value = len(column) > 0 and (column == column[0]).all()
    return np.broadcast_to(column[0], len(column)) if is_one_value else column


@dataclass(frozen=True)
class History:
    """One entry for each rating, and then for each event."""

    user: NDArray[np.int32]
    item: NDArray[np.int32]
    time: NDArray[np.float64]  # seconds since 1970, or UNDATED
    rating: NDArray[np.float64]  # NaN for an event
    event_id: NDArray[np.int32]  # 0 for a rating
    outcome: NDArray[np.int32]  # for an event's pair: CONSUMED, LIKED or 0

    @classmethod
    def read(cls, store: Store, connection: Connection) -> Self:
        def time(column: Expression) -> Expression:
            seconds = as_double(epoch_seconds(column))
            return func.coalesce(seconds, constant(UNDATED), type_=Double).label("time")

        pair = event_interests.c
        outcome = case(
            (pair.interest > _NEUTRAL, case((pair.consumed, CONSUMED), else_=LIKED)), else_=0
        )
        same_pair = (pair.user_id == events.c.user_id) & (pair.item_id == events.c.item_id)
        queries = (
            select(ratings.c.user_id, ratings.c.item_id, time(ratings.c.rated_at), ratings.c.rating)
            .add_columns(literal(0).label("id"), literal(0).label("outcome"))
            .order_by(ratings.c.user_id, ratings.c.item_id),
            select(events.c.user_id, events.c.item_id, time(events.c.occurred_at))
            .add_columns(constant(0).label("rating"), events.c.id, outcome.label("outcome"))
            .outerjoin_from(events, event_interests, same_pair),
        )
        rated, done = (read_columns(store, connection, query) for query in queries)
        done["rating"][:] = np.nan
        return cls(*(_compact(np.concatenate([rated[name], done[name]])) for name in rated))

    def __len__(self) -> int:
        return len(self.user)

    @property
    def pair(self) -> NDArray[np.int64]:
        return pair_keys(self.user, self.item)

    def raters(self, rows: Mask | slice) -> tuple[NDArray[Any], NDArray[Any]]:
        """The items of these rows, and how many users each has."""
        items, counts = np.unique(distinct(self.pair[rows]) & 0xFFFFFFFF, return_counts=True)
        return items, counts

    @property
    def is_dated(self) -> bool:
        """Whether most rows have a time."""
        return bool(2 * np.count_nonzero(self.time > UNDATED) > len(self))

    @property
    def noun(self) -> str:
        """What a row is called."""
        if not self.event_id.any():
            return "rating"
        return "event" if self.event_id.all() else "row"

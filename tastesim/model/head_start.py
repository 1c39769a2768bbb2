"""Solving for a first import's ratings in a thread, while the database is still storing them.

Each of the two leaves a core mostly idle, so together they end sooner than one after the other.
The training that follows uses the result only if the database then holds what was solved for.
"""

import json
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sqlalchemy import Column, Connection, Double, Integer, exists, func, literal, select

from tastesim.memory import is_limited
from tastesim.progress import Progress
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.interests import interest_in
from tastesim.storage.dialects import constant
from tastesim.storage.row_batches import json_table
from tastesim.storage.scale import Range, read_scale
from tastesim.storage.schema import tables

if TYPE_CHECKING:  # These load NumPy, which is done only when there is something to solve.
    from tastesim.model.item_model import Model
    from tastesim.storage.arrays import Columns

_MOST_VALUES = 10_000  # The interest in each distinct rating is asked of the database.


class HeadStart(ExitStack):
    """Leaving its context stops the thread. With `only_if_automatic`, `training manual` holds."""

    def __init__(self, *, only_if_automatic: bool) -> None:
        super().__init__()
        self._only_if_automatic, self._is_stopped = only_if_automatic, False
        self._solves_for: tuple[Any, ...] | None = None
        self._step: tuple[str, float | None] = ("Solving", None)

    def begin(self, connection: Connection, rated: "Columns", scale: Range) -> None:
        """`rated` has the `user_id`, `item_id` and `rating` of all that the database will hold.

        None of them is stored yet, or has a time. `scale` is the one that they will give it.
        """
        import numpy as np

        from tastesim.model.item_model import Settings, item_model
        from tastesim.model.reading import read_catalog
        from tastesim.storage.arrays import distinct

        stored, values = (
            connection.execute(select(tables.settings)).one(),
            distinct(rated["rating"]),
        )
        is_manual = self._only_if_automatic and stored.training
        has_model = connection.scalar(select(exists().select_from(tables.models)))
        if is_manual or has_model or len(values) > _MOST_VALUES or is_limited():
            return
        self._solves_for = scale, *_state(connection, later_changes=len(rated["rating"]))
        self.catalog = read_catalog(connection, rated["item_id"])
        interests = _interests(connection, values.tolist(), scale)
        self.pairs = {name: rated[name] for name in ("user_id", "item_id")}
        self.pairs["interest"] = np.take(interests, values.searchsorted(rated["rating"]))

        settings = Settings(stored.regularization, stored.recency)
        thread = self.enter_context(ThreadPoolExecutor(1))
        self._solving = thread.submit(item_model, self.pairs, self.catalog, settings, self._note)
        self.callback(setattr, self, "_is_stopped", True)

    def is_current(self, connection: Connection) -> bool:
        """False if it has not begun, or if another client has changed something since."""
        return self._solves_for == (read_scale(connection).range, *_state(connection))

    def model(self, progress: Progress) -> "Model":
        while wait([self._solving], timeout=0.1).not_done:
            progress(*self._step)
        return self._solving.result()

    def _note(self, step: str, done: float | None) -> None:
        if self._is_stopped:
            raise CancelledError
        self._step = step, done


def _state(connection: Connection, later_changes: int = 0) -> tuple[Any, ...]:
    row, last_item = tables.settings.c, select(func.max(tables.items.c.id)).scalar_subquery()
    query = select(row.changes + later_changes, row.regularization, row.recency, last_item)
    return tuple(connection.execute(query).one())


def _interests(connection: Connection, ratings: list[float], scale: Range) -> list[float]:
    low, high = map(constant, scale)
    stats = replace(LIVE_STATS, low=low, span=func.nullif(high - low, 0, type_=Double))
    columns = Column("place", Integer), Column("rating", Double)
    given = json_table(literal(json.dumps([*enumerate(ratings)])), *columns).subquery().c
    return [*connection.scalars(select(interest_in(stats, given.rating)).order_by(given.place))]

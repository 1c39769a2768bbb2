"""What a caller brings to `evaluate`: rows to test on, and other systems' lists."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from tastesim.errors import InputError
from tastesim.evaluation.metrics import Lists
from tastesim.evaluation.splits import (
    CONSUMED,
    LIKED,
    UNDATED,
    HeldOut,
    History,
    Mask,
    Split,
    pair_keys,
)
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.rows import RatingBatch
from tastesim.importing.sources import open_pairs, open_ratings
from tastesim.recommend.predict_pairs import NameColumn
from tastesim.storage import events
from tastesim.storage.arrays import distinct, is_in
from tastesim.storage.scale import read_scale
from tastesim.storage.schema import tables
from tastesim.text import quoted

_NEARLY_ALL = 0.9


class GivenFiles:
    """Names that the database lacks get the same ids in every file."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._users, self._items = NameColumn(), NameColumn()

    def test_split(self, history: History, source: Any, options: ReadOptions) -> Split:
        """Hold out the file's rows, and any stored copy of them."""
        scale = read_scale(self._connection)
        if history.noun == "event":  # rows with no kind are order lines, and may be refunds
            amounts = options.rating_col
            options = replace(options, kind="purchase", rating_col=None, amount_col=amounts)
        else:
            options = replace(options, likes=scale.likes)
        ratings: list[float] = []
        outcomes: list[int] = []
        times: list[float | None] = []
        outcome_of = _outcomes(self._connection)
        with open_ratings(source, replace(options, prefers_kind_col=True)) as reading:
            for batch in reading.batches():
                size = len(batch.users)
                self._users.extend(batch.users)
                self._items.extend(batch.items)
                times += batch.times or [None] * size
                if isinstance(batch, RatingBatch):
                    ratings += batch.ratings
                    outcomes += [0] * size
                else:
                    ratings += [np.nan] * size
                    outcomes += [outcome_of.get(kind, LIKED) for kind in batch.kinds]
        if not ratings:
            raise InputError("The test file holds no rows.", "Give rows of user, item and rating.")
        test = HeldOut.of(*self._ids(0), np.array(ratings, np.float64), np.array(outcomes))
        for rating in np.unique(test.rating[~np.isnan(test.rating)]):
            scale.check(rating, "In the test file: ")
        stored_too = _stored_copies(history, test, np.array(times, np.float64), likes=scale.likes)
        described = "from the test file"
        if unknown := np.count_nonzero((test.user < 0) | (test.item < 0)):
            described += f" ({unknown:,} with a user or an item that is not stored)"
        if left_out := np.count_nonzero(stored_too):
            described += f". Left out of the learning, since the file has them too: {left_out:,}"
        return Split("test", stored_too, test, f"{described}.")

    def lists(self, sources: Mapping[str, Any]) -> dict[str, Lists]:
        return {name: self._lists(name, source) for name, source in sources.items()}

    def _lists(self, name: str, source: Any) -> Lists:
        start = len(self._users)
        with open_pairs(source, ReadOptions(user_col="user_name", item_col="item_name")) as pairs:
            for user, item in pairs:
                self._users.add(user)
                self._items.add(item)
        users, items = self._ids(start)
        if not (users > 0).any():
            raise InputError(
                f"The lists of {quoted(name)} are for no stored user.",
                "Give rows of user_name and item_name, with the names that tastesim has.",
            )
        return Lists.in_order(users, items)

    def _ids(self, start: int) -> tuple[Any, Any]:
        return (
            self._users.ids(self._connection, tables.users)[start:],
            self._items.ids(self._connection, tables.items)[start:],
        )


def _outcomes(connection: Connection) -> dict[str, int]:
    """What an event of each kind says of its item."""
    return {
        each.kind: 0 if each.cancels or each.weight <= 0 else CONSUMED if each.consumes else LIKED
        for each in events.read(connection)
    }


def _stored_copies(history: History, test: HeldOut, times: NDArray[Any], *, likes: bool) -> Mask:
    """The stored rows that are the test file's own. `times` are the file's, with NaN for none.

    People buy things again, so a stored row with a pair of the file may just be the user's past.
    That must stay: without it, an item that they already own would count as a find.
    """
    pairs, pair = np.unique(pair_keys(test.user, test.item), return_inverse=True)
    first_time = np.full(len(pairs), np.nan)
    np.fmin.at(first_time, pair, np.floor(times))
    stored = history.pair
    copies = is_in(stored, pairs)
    cut, time = first_time[pairs.searchsorted(stored[copies])], history.time[copies]
    # Where times cannot tell, a pair has only one rating. Events and likes repeat, so they are
    # copies only if the whole file seems to have come from the database.
    is_rating = (history.event_id[copies] == 0) & (not likes)
    is_from_here = len(distinct(stored[copies])) >= _NEARLY_ALL * len(pairs)
    has_times = ~np.isnan(cut) & (time > UNDATED)
    copies[copies.copy()] = np.where(has_times, time >= cut, is_rating | is_from_here)
    return copies

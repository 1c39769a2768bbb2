"""What a caller brings to `evaluate`: rows to test on, and other systems' lists."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from tastesim.errors import InputError
from tastesim.evaluation.history import History, pair_keys
from tastesim.evaluation.ranking_metrics import Lists
from tastesim.evaluation.splits import HeldOut, Split
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.rows import RatingBatch
from tastesim.importing.sources import open_pairs, open_ratings
from tastesim.recommend.predict_pairs import NameColumn
from tastesim.storage.arrays import distinct, is_in
from tastesim.storage.scale import read_scale
from tastesim.storage.schema import tables
from tastesim.text import quoted


class GivenFiles:
    """Names that the database lacks get the same ids in every file."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._users, self._items = NameColumn(), NameColumn()

    def test_split(self, history: History, source: Any, options: ReadOptions) -> Split:
        """The file's rows. Its pairs that are stored too are not learned from."""
        scale, kinds = read_scale(self._connection), tables.event_kinds.c
        liking = select(kinds.kind).where(kinds.weight > 0, kinds.cancels.is_(None))
        likings = set(self._connection.scalars(liking))
        events_only = history.noun == "event"
        ratings: list[float] = []
        is_liked: list[bool] = []
        with open_ratings(source, replace(options, likes=scale.likes or events_only)) as reading:
            for batch in reading.batches():
                self._users.extend(batch.users)
                self._items.extend(batch.items)
                if isinstance(batch, RatingBatch) and not events_only:
                    ratings += batch.ratings
                    is_liked += [False] * len(batch.users)
                else:
                    named = [] if isinstance(batch, RatingBatch) else batch.kinds
                    ratings += [np.nan] * len(batch.users)
                    is_liked += [kind in likings for kind in named] or [True] * len(batch.users)
        if not ratings:
            raise InputError("The test file holds no rows.", "Give rows of user, item and rating.")
        test = HeldOut(*self._ids(0), np.array(ratings, np.float64), np.array(is_liked))
        for rating in np.unique(test.rating[~np.isnan(test.rating)]):
            scale.check(rating, "In the test file: ")
        stored_too = is_in(history.pair, distinct(pair_keys(test.user, test.item)))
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

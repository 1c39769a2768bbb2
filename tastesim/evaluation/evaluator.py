"""Runs the real `train`, `recommend --all` and `predict` on a copy that lacks the held-out rows.

Those rows are not there to leak, into a model, a count, a trend or the scale.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, literal, select, union_all

from tastesim.evaluation.metrics import Lists, RankingMetrics
from tastesim.evaluation.splits import History, Split, divide, pair_keys, split_named
from tastesim.list_options import TRENDING_DAYS, RecommendOptions, checked
from tastesim.messages import Message, command, hint, option
from tastesim.model.train import train
from tastesim.options import finite_rating, whole_number
from tastesim.progress import Progress, within
from tastesim.recommend.predict_pairs import predict_ids
from tastesim.recommend.service import BatchRecommendations
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.methods import REGISTRY
from tastesim.recommend.sql.ranking import best_first
from tastesim.recommend.sql.trending import trend_scores
from tastesim.storage import bulk_writes
from tastesim.storage.arrays import distinct, is_in, read_columns
from tastesim.storage.backup import back_up
from tastesim.storage.dialects import Query
from tastesim.storage.names.lookup import ids_by_name
from tastesim.storage.opening import store_at
from tastesim.storage.row_batches import delete_owned
from tastesim.storage.schema import AVAILABLE, scale_rules, tables
from tastesim.storage.store import Store

MIN_ROWS = 100
MIN_USERS = 5


@dataclass(frozen=True)
class HoldOutOptions:
    """The options that `evaluate` and `tune` share, checked."""

    n: int
    seed: int
    liked_from: float | None
    split: Any

    @classmethod
    def of(cls, n: int, seed: int, liked_from: float | None, split: object) -> "HoldOutOptions":
        return cls(
            whole_number(n, "n", 1),
            whole_number(seed, "seed", 0),
            None if liked_from is None else finite_rating(liked_from),
            split_named(split),
        )


@contextmanager
def private_copy(store: Store, progress: Progress) -> Iterator[tuple[Store, History]]:
    """A SQLite copy of the database, in a temporary folder, and its history."""
    with TemporaryDirectory(prefix="tastesim-") as folder:
        path = Path(folder, "copy.db")
        back_up(store, path, None, progress)
        with closing(
            store_at(path, store.views, schema=None, create=False, read_only=False)
        ) as copy:
            with copy.reading() as connection:
                history = History.read(copy, connection)
            yield copy, history


class Evaluator:
    """Takes the held-out rows out of a private copy, and measures methods on the rest."""

    def __init__(
        self, copy: Store, history: History, options: HoldOutOptions, split: Split | None = None
    ) -> None:
        self.copy, self.history = copy, history
        self.split = split or divide(history, options.split, options.seed)
        with bulk_writes.loading(copy) as connection:
            self._remove_held_out(connection)
            self._ids = [ids_by_name(connection, side) for side in (tables.users, tables.items)]
            consumed = self._pairs(connection, *_consumed())
        self.metrics = RankingMetrics(history, self.split, consumed, options.n, options.liked_from)

    def _remove_held_out(self, connection: Connection) -> None:
        history, split = self.history, self.split
        if split.removed.any():
            rated = split.removed & (history.event_id == 0)
            pairs = {
                "user_id": history.user[rated].tolist(),
                "item_id": history.item[rated].tolist(),
            }
            with self.copy.without_triggers(connection):
                bulk_writes.remove_ratings(self.copy, connection, [pairs])
                event_ids = history.event_id[split.removed & ~rated].tolist()
                bulk_writes.remove_events(self.copy, connection, event_ids)
                connection.execute(scale_rules.forget_scale())
                bulk_writes.renew(self.copy, connection)
        # An item that only held-out rows mention would give the future away, and so would today's
        # stock. A split by date also drops the items that have no row at all.
        suspects = history.item
        if split.kind == "date":
            suspects = np.fromiter(connection.scalars(select(tables.items.c.id)), np.int32)
        unseen = np.setdiff1d(distinct(suspects), distinct(history.item[~split.removed]))
        delete_owned(connection, tables.items, unseen.tolist())
        if split.kind != "test":
            attributes = tables.item_attributes
            connection.execute(attributes.delete().where(attributes.c.name == AVAILABLE))
        # The stored model has seen the held-out rows, and so has its blend.
        connection.execute(tables.models.delete())
        if split.kind == "random":  # the held-out rows are not the latest, so order misleads
            connection.execute(tables.settings.update().values(recency=False))

    def configure(self, settings: Mapping[str, Any]) -> None:
        with self.copy.writing() as connection:
            connection.execute(tables.settings.update().values(**settings))

    def lists(self, options: Mapping[str, Any], progress: Progress) -> Lists:
        """The lists of `recommend --all` with these options, after `train` if they need it."""
        progress("Ranking", 0)
        if options["method"] == "trending":
            return self._trending(progress)
        if REGISTRY[options["method"]].needs_model:
            train(self.copy, predictor=False, progress=within(progress, 0, 0.7))
            progress = within(progress, 0.7, 1)
        users, items = self._ids
        names = None
        if self.split.sample is not None:
            sampled = set(self.split.sample.tolist())
            names = [name for name, user in users.items() if user in sampled]
        chosen = checked(RecommendOptions, {**options, "n": self.metrics.n})
        rows = BatchRecommendations(self.copy, names, chosen, progress).values()
        listed = np.fromiter(((users[r[0]], items[r[2]], r[1]) for r in rows), "3i4")
        return Lists(*listed.T)

    def _trending(self, progress: Progress) -> Lists:
        """For each user, the trending items that are new to them, and then the popular ones."""
        popular = self.lists({"method": "popular"}, progress)
        trend = trend_scores(LIVE_STATS, literal(TRENDING_DAYS)).subquery("trend").c
        hidden = select(tables.hidden_items.c.user_id, tables.hidden_items.c.item_id)
        with self.copy.reading() as connection:
            seen = self._pairs(connection, *_consumed(), hidden)
            in_order = select(trend.item_id).order_by(*best_first(trend.score, trend.item_id))
            head = np.fromiter(connection.scalars(in_order), np.int32)
        users = np.unique(popular.user)
        # A user needs only the first n trending items, and one more for each that they have seen.
        lengths = (
            np.diff(np.searchsorted(seen >> 32, [users, users + 1]), axis=0)[0] + self.metrics.n
        )
        lengths = np.minimum(lengths, len(head))
        user = np.repeat(users, lengths)
        item = head[np.arange(len(user)) - np.repeat(np.cumsum(lengths) - lengths, lengths)]
        is_new = ~is_in(pair_keys(user, item), seen)
        return Lists.in_order(
            np.concatenate([user[is_new], popular.user]),
            np.concatenate([item[is_new], popular.item]),
        )

    def rmse(self, method: str, progress: Progress) -> float:
        if method == "trained":
            train(self.copy, predictor=True, progress=within(progress, 0, 0.8))
            progress = within(progress, 0.8, 1)
        test = self.split.test
        rated = ~np.isnan(test.rating)
        found = predict_ids(self.copy, test.user[rated], test.item[rated], method, progress)
        return float(np.sqrt(np.mean((found.rating - test.rating[rated]) ** 2)))

    def shortage(self, *, of_lists: bool = True) -> Message | None:
        """Why there is too little data to measure with, if so."""
        history, users, is_file = self.history, len(self.metrics.users), self.split.kind == "test"
        opening = "There is too little data to measure with: "
        if not is_file and len(history) < MIN_ROWS:
            cause = f"it takes {MIN_ROWS} {history.noun}s, and there are {len(history)}."
            return Message(opening + cause, hint("add more with " + command("import_ratings")))
        if self.split.removed.all():
            other = "import rows that the test file lacks" if is_file else "give a later date"
            return Message("There is too little data to learn from.", hint(other))
        least = 1 if is_file else MIN_USERS
        if not len(self.split.test.user) or (of_lists and users < least):
            liking, fixes = "item that they liked", ["add more data"]
            if history.noun == "rating":
                liking = f"rating of {self.metrics.liked_from:g} or more"
                fixes.append("lower " + option("liked_from"))
            if self.split.kind == "date":
                fixes.append("give an earlier date")
            cause = f"it takes {least} of the users to have a held-out {liking}, and {users} do."
            return Message(opening + cause, hint(*fixes))
        return None

    def _pairs(self, connection: Connection, *queries: Query) -> NDArray[np.int64]:
        every = select(union_all(*queries).subquery())
        return distinct(pair_keys(*read_columns(self.copy, connection, every).values()))


def _consumed() -> tuple[Query, Query]:
    pair = tables.event_interests.c
    return (
        select(tables.ratings.c.user_id, tables.ratings.c.item_id),
        select(pair.user_id, pair.item_id).where(pair.consumed),
    )


def steps(progress: Progress, names: Sequence[str]) -> Iterator[Progress]:
    """An equal share of the whole for each name."""

    def titled(name: str) -> Progress:
        return lambda step, done: progress(f"{name}: {step.lower()}", done)

    for index, name in enumerate(names):
        yield within(titled(name), index / len(names), (index + 1) / len(names))

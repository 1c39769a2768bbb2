"""LensKit's ItemKNN and EASE. Every rating counts as one interaction."""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lenskit import batch, recommend, topn_pipeline
from lenskit.data import ItemList, RecQuery, from_interactions_df
from lenskit.knn import EASEScorer, ItemKNNScorer
from lenskit.parallel import get_parallel_config

from benchmarks.peers.system import Lists, System

SCORERS = {
    # With all neighbours kept, which is the default, a list takes longer and is hardly better.
    "knn": lambda: ItemKNNScorer(feedback="implicit", save_nbrs=100),
    # The default of 1 gives far worse lists in the same time.
    "ease": lambda: EASEScorer(regularization=500),
}


class Adapter(System):
    def build(self, ratings: Path) -> None:
        frame = pd.read_csv(ratings, usecols=["user", "item"], engine="pyarrow")
        pipeline = topn_pipeline(SCORERS[self.variant]())
        pipeline.train(from_interactions_df(frame))
        with self.model.open("wb") as file:
            pickle.dump(pipeline, file, pickle.HIGHEST_PROTOCOL)

    def load(self) -> None:
        with self.model.open("rb") as file:
            self.pipeline = pickle.load(file)

    def top(self, user: int, n: int = 10) -> list[int]:
        items: list[int] = recommend(self.pipeline, user, n).ids().tolist()
        return items

    def rate_then_top(self, user: int, item: int, rating: float) -> list[int]:
        stored = self.pipeline.run("history-lookup", query=user).history_items
        query = RecQuery(user, history_items=ItemList(np.append(stored.ids(), item)))
        items: list[int] = recommend(self.pipeline, query, 10).ids().tolist()
        return items

    def batch_routes(self, users: list[int]) -> dict[str, Callable[[], Lists]]:
        def in_processes(count: int) -> Lists:
            lists = batch.recommend(self.pipeline, users, 10, n_jobs=count)
            return {int(key.user_id): items.ids().tolist() for key, items in lists}

        counts = {1, get_parallel_config().processes}
        return {f"n_jobs={count}": partial(in_processes, count) for count in counts}

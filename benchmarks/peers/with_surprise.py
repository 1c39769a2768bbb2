"""Surprise's user-based kNN, and its quick predictors, with their default settings."""

import heapq
from contextlib import suppress
from pathlib import Path
from typing import Any

from surprise import SVD, BaselineOnly, Dataset, KNNBasic, PredictionImpossible, Reader, dump

from benchmarks.peers.system import System


class Adapter(System):
    def build(self, ratings: Path) -> None:
        dump.dump(str(self.model), algo=KNNBasic(verbose=False).fit(_trainset(ratings)))

    def load(self) -> None:
        _, self.knn = dump.load(str(self.model))
        self.known = self.knn.trainset

    def top(self, user: int, n: int = 10) -> list[int]:
        """Surprise makes no lists, so this ranks its predictions, as its FAQ does."""
        inner, scores = self.known.to_inner_uid(str(user)), {}
        for item in set(self.known.all_items()) - {item for item, _ in self.known.ur[inner]}:
            with suppress(PredictionImpossible):
                scores[item] = self.knn.estimate(inner, item)[0]
        best = heapq.nlargest(n, scores, key=scores.__getitem__)
        return [int(self.known.to_raw_iid(item)) for item in best]

    def rate_then_top(self, user: int, item: int, rating: float) -> list[int]:
        """Surprise learns of a rating only by fitting again."""
        row, column = self.known.to_inner_uid(str(user)), self.known.to_inner_iid(str(item))
        self.known.ur[row].append((column, rating))
        self.known.ir[column].append((row, rating))
        self.known.n_ratings += 1
        self.knn.fit(self.known)
        return self.top(user)


def predictions(train: Path, test: list[tuple[str, str, float]]) -> dict[str, list[float]]:
    known = _trainset(train)
    values = {rating for _, _, rating in known.all_ratings()}
    known.rating_scale = min(values), max(values)
    predictors = {"baseline": BaselineOnly(verbose=False), "SVD": SVD(random_state=0)}
    return {name: [p.est for p in each.fit(known).test(test)] for name, each in predictors.items()}


def _trainset(ratings: Path) -> Any:
    reader = Reader(line_format="user item rating", sep=",", skip_lines=1)
    return Dataset.load_from_file(str(ratings), reader).build_full_trainset()

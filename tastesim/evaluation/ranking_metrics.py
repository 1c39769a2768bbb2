"""How good lists are, and whether a difference between two methods is more than chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from tastesim.evaluation.splits import Split, pair_keys

LIKED_FROM = 0.75  # of the way up the training ratings' range
RESAMPLES = 2_000
ALPHA = 0.05
TRUSTED_FROM = 20  # users; a bootstrap of fewer is too sure of itself

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Judged:
    """A method's lists, measured. `each_ndcg` has one value for each judged user."""

    each_ndcg: Values
    recall: float
    coverage: float
    seconds: float

    @property
    def ndcg(self) -> float:
        return float(self.each_ndcg.mean())


class RankingMetrics:
    """Judges the users who have a training rating and a liked item among their held-out ones."""

    def __init__(self, split: Split, n: int, liked_from: float | None) -> None:
        known, test = split.training, split.test
        if liked_from is None:
            low, high = (
                f(known["rating"]) if len(known["rating"]) else 0 for f in (np.min, np.max)
            )
            liked_from = float(low + LIKED_FROM * (high - low))
        self.n, self.liked_from = n, liked_from
        liked = (test["rating"] >= liked_from) & np.isin(test["user_id"], known["user_id"])
        users = test["user_id"][liked]
        self._liked, first = np.unique(pair_keys(users, test["item_id"][liked]), return_index=True)
        self.users, self._wanted = np.unique(users[first], return_counts=True)
        self._catalogue = len(np.unique(known["item_id"]))

    def hits(self, users: NDArray[Any], items: NDArray[Any], ranks: NDArray[Any]) -> Values:
        """For some listed rows: each user's discounted gain, and number of liked items."""
        hit = np.isin(pair_keys(users, items), self._liked)
        places, size = np.searchsorted(self.users, users[hit]), len(self.users)
        return np.array([np.bincount(places, w, size) for w in (_gain(ranks[hit]), None)], float)

    def judged(self, hits: Values, items_shown: int, seconds: float) -> Judged:
        reachable = np.minimum(self._wanted, self.n)
        ideal = np.cumsum(_gain(np.arange(1, reachable.max() + 1)))[reachable - 1]
        recall = float((hits[1] / self._wanted).mean())
        return Judged(hits[0] / ideal, recall, items_shown / self._catalogue, seconds)


def _gain(ranks: NDArray[Any]) -> Values:
    return np.asarray(1 / np.log2(ranks + 1.0))


@dataclass(frozen=True)
class PairedDifference:
    """A mean difference in nDCG, with the range in which chance could put it."""

    gain: float
    low: float
    high: float
    is_clear: bool


def lead(first: Judged, second: Judged, *, picked_from: int, seed: int) -> PairedDifference:
    """A paired bootstrap over users.

    The best of several is likelier to lead by luck, so the range widens with `picked_from`.
    """
    gaps, random = first.each_ndcg - second.each_ndcg, np.random.default_rng(seed)
    means = [gaps[random.integers(len(gaps), size=len(gaps))].mean() for _ in range(RESAMPLES)]
    tail = ALPHA / 2 / max(picked_from, 1)
    # Percentiles are too narrow where few users differ, by about Student's t over the normal.
    stretch = stdtrit(max(int(np.count_nonzero(gaps)) - 1, 1), tail) / ndtri(tail)
    gain = float(gaps.mean())
    ends = gain + stretch * (np.quantile(means, [tail, 1 - tail]) - gain)
    low, high = map(float, ends.clip(-1, 1))
    return PairedDifference(gain, low, high, low > 1e-9 and len(gaps) >= TRUSTED_FROM)

"""How good lists are, and whether a difference between two methods is more than chance."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from tastesim.evaluation.splits import TRUSTED_FROM, History, Split, pair_keys
from tastesim.storage.arrays import distinct, is_in

LIKED_FROM = 0.75  # of the way up the training ratings' range
POPULAR_SHARE = 0.01  # of the items, by their number of raters
RESAMPLES = 2_000
ALPHA = 0.05

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Lists:
    """Many users' lists, with an entry for each row."""

    user: NDArray[Any]
    item: NDArray[Any]
    rank: NDArray[Any]

    @classmethod
    def in_order(cls, users: NDArray[Any], items: NDArray[Any]) -> Self:
        """Rank each user's items as they come. An item counts once."""
        first = np.sort(np.unique(pair_keys(users, items), return_index=True)[1])
        order = first[np.argsort(users[first], kind="stable")]
        users, items = users[order], items[order]
        return cls(users, items, np.arange(len(users)) - np.searchsorted(users, users) + 1)


@dataclass(frozen=True)
class ListQuality:
    """A method's lists, measured. `each_ndcg` has one value for each judged user."""

    each_ndcg: Values
    recall: float = 0
    precision: float = 0
    coverage: float = 0
    popularity: float | None = None

    @property
    def ndcg(self) -> float:
        return float(self.each_ndcg.mean())


class RankingMetrics:
    """Judges the users who have a training row, and a liked held-out item that is new to them."""

    def __init__(
        self,
        history: History,
        split: Split,
        consumed: NDArray[np.int64],
        n: int,
        liked_from: float | None,
    ) -> None:
        """`consumed` has the sorted keys of the pairs that no list can hold."""
        kept, test = ~split.removed, split.test
        if liked_from is None:
            known = history.rating[kept & (history.event_id == 0)]
            liked_from = known.min() + LIKED_FROM * np.ptp(known) if len(known) else np.inf
        self.n, self.liked_from = n, float(liked_from)
        # Only these users' lists count. The others are not sampled, or have only held-out rows.
        self._known = distinct(history.user[kept] if split.sample is None else split.sample)
        pairs = pair_keys(test.user, test.item)
        liked = (test.rating >= liked_from) | test.is_liked_event
        liked &= is_in(test.user, self._known) & ~is_in(pairs, consumed)
        self._liked, first = np.unique(pairs[liked], return_index=True)
        self.users, self._wanted = np.unique(test.user[liked][first], return_counts=True)
        self._items, raters = history.raters(kept)
        head = np.argsort(-raters, kind="stable")[: int(np.ceil(POPULAR_SHARE * len(raters)))]
        self._popular = self._items[head]

    def measure(self, lists: Lists) -> ListQuality:
        listed = (lists.rank <= self.n) & is_in(lists.user, self._known)
        user, item, rank = lists.user[listed], lists.item[listed], lists.rank[listed]
        hit = is_in(pair_keys(user, item), self._liked)
        index, size = np.searchsorted(self.users, user[hit]), len(self.users)
        hits, reachable = np.bincount(index, minlength=size), np.minimum(self._wanted, self.n)
        ideal = np.cumsum(_gain(np.arange(1, reachable.max() + 1)))[reachable - 1]
        return ListQuality(
            np.bincount(index, _gain(rank[hit]), size) / ideal,
            recall=float((hits / self._wanted).mean()),
            precision=float(hits.mean() / self.n),
            coverage=float(np.isin(self._items, item).mean()),
            popularity=float(np.isin(item, self._popular).mean()) if len(item) else None,
        )


def _gain(ranks: NDArray[Any]) -> Values:
    return np.asarray(1 / np.log2(ranks + 1.0))


@dataclass(frozen=True)
class PairedDifference:
    """A mean difference in nDCG, with the range in which chance could put it."""

    gain: float
    low: float
    high: float
    is_clear: bool


def paired_difference(
    first: ListQuality, second: ListQuality, *, picked_from: int, seed: int
) -> PairedDifference:
    """A paired bootstrap over users.

    The best of several is likelier to lead by luck, so the range widens with `picked_from`.
    """
    gaps, random = first.each_ndcg - second.each_ndcg, np.random.default_rng(seed)
    means = [gaps[random.integers(len(gaps), size=len(gaps))].mean() for _ in range(RESAMPLES)]
    tail = ALPHA / 2 / max(picked_from, 1)
    # Where few users differ, a bootstrap's range is too narrow. Widen it as a t-test would.
    stretch = stdtrit(max(int(np.count_nonzero(gaps)) - 1, 1), tail) / ndtri(tail)
    gain = float(gaps.mean())
    ends = gain + stretch * (np.quantile(means, [tail, 1 - tail]) - gain)
    low, high = map(float, ends.clip(-1, 1))
    return PairedDifference(gain, low, high, low > 1e-9 and len(gaps) >= TRUSTED_FROM)

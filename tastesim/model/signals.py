"""Whether the data's times and catalogue have anything to teach.

Times that are noise, such as those of a bulk upload, cost about 5% of nDCG if they are fitted to.
So they are tested against chance first. Data that is too small to test is given the benefit.
"""

from typing import NamedTuple

import numpy as np

from tastesim.model.interactions import Interactions
from tastesim.model.matrices import Indices, Sparse
from tastesim.recommend.sql.recency_weights import UNDATED
from tastesim.recommend.sql.trending import DAY

SURE_FROM = 4  # standard deviations
SHUFFLES = 6
TESTED_ROWS = 300_000
LEAST_REPEATS = 100  # of neighbouring pairs by chance; with fewer, a real order could be missed
LEAST_ROWS = 1_000


class Signals(NamedTuple):
    """What there is to learn from, beyond who had what."""

    ordered: bool
    dated: bool
    described: bool


def find_signals(rows: Interactions, terms: Sparse) -> Signals:
    return Signals(
        ordered=rows.has_times and _has_order(rows),
        dated=rows.span > DAY and _has_fashions(rows),
        described=bool(np.bincount(terms.indices).max(initial=0) > 1),
    )


def _has_order(rows: Interactions) -> bool:
    """Whether the same items stand side by side in more histories than if each were shuffled."""
    dated = np.flatnonzero(rows.time > UNDATED)[:TESTED_ROWS]
    user, item = rows.user[dated].astype(np.int64), rows.item[dated]
    is_pair = user[1:] == user[:-1]

    def repeats(items: Indices) -> float:
        low, high = np.minimum(items[1:], items[:-1]), np.maximum(items[1:], items[:-1])
        _, counts = np.unique((low.astype(np.int64) << 32 | high)[is_pair], return_counts=True)
        return float(counts @ (counts - 1) / 2)

    random = np.random.default_rng(0)
    orders = (np.argsort(user << 32 | random.permutation(len(user))) for _ in range(SHUFFLES))
    by_chance = [repeats(item[order]) for order in orders]
    mean = float(np.mean(by_chance))
    # A few shuffles may understate the spread, which is at least that of a Poisson count.
    spread = max(float(np.std(by_chance, ddof=1)), mean**0.5)
    return mean < LEAST_REPEATS or repeats(item) > mean + SURE_FROM * spread


def _has_fashions(rows: Interactions) -> bool:
    """Whether items differ in when they were had: the test of Kruskal and Wallis (1952)."""
    dated = rows.take(rows.time > UNDATED)
    times = np.sort(dated.time)
    rank = np.searchsorted(times, dated.time) + np.searchsorted(times, dated.time, "right")
    standard = (rank - rank.mean()) / rank.std()
    counts = np.bincount(dated.item)
    sums, counts = np.bincount(dated.item, standard)[counts > 0], counts[counts > 0]
    statistic, freedom = float((sums**2 / counts).sum()), len(counts) - 1
    return len(dated) < LEAST_ROWS or bool(statistic > freedom + SURE_FROM * (2 * freedom) ** 0.5)

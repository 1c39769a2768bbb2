"""The pairs of items that may get an edge, and the evidence about each pair.

The evidence is counted from the rows: who had both items, which followed which, and how alike the
two are in their users and their words. `blend.py` turns it into a weight.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tastesim.model import content
from tastesim.model.ease import solve_item_weights
from tastesim.model.interactions import Interactions
from tastesim.model.likeness import strongest
from tastesim.model.matrices import (
    BLOCK_CELLS,
    Dense,
    Indices,
    Sparse,
    Values,
    largest,
    only,
    prefetch_map,
    row_of,
    row_products,
    scaled,
    sparse,
    tie_breaks,
    unit_rows,
    values_at,
)
from tastesim.model.popularity import all_liking, late_liking
from tastesim.model.signals import Signals
from tastesim.recommend.sql.recency_weights import (
    LASTING_POWER,
    MOST_SOURCES,
    RATES,
    SHORT_HISTORY,
    UNDATED,
)

# These were set by hand. A slower decay gained nothing on validation rows.
WINDOW = 10  # rows after an item that count as following it
DECAY = 0.7  # for each row between the two
SESSION = 1800  # seconds
_ROWS_AT_ONCE = 150_000


def strengths(
    rows: Interactions, power: float, *, ordered: bool, visit_from: Values | float = UNDATED
) -> Dense:
    """Each row's strength as a source in each channel, as `recency_weights.py` defines it."""
    liking, count = rows.interest**power, rows.count
    whole = liking * count / (count + SHORT_HISTORY)
    if not ordered:
        return whole.astype(np.float32)[:, None]
    newer, tied = rows.places
    fading = [np.sqrt(liking) * (rate**newer - rate ** (newer + tied)) / tied for rate in RATES]
    fading[0] *= rows.time >= visit_from
    lasting = ((newer + tied + 1) ** LASTING_POWER - (newer + 1) ** LASTING_POWER) / tied
    lasting *= liking / ((count + 1) ** LASTING_POWER - 1)
    return (np.array([whole, *fading, lasting]) * (newer < MOST_SOURCES)).T.astype(np.float32)


class Transitions(NamedTuple):
    """Items by items, summed over users, and counting less the more rows lie between the two."""

    next: Sparse
    """The column's item came straight after the row's."""
    after: Sparse
    """The column's item came later than the row's."""
    near: Sparse
    """In either order, or at one time."""
    session: Sparse
    """In either order, and within one visit."""


def transitions(rows: Interactions, liking: Dense) -> Transitions:
    starts = range(0, len(rows), _ROWS_AT_ONCE)
    parts = prefetch_map(partial(_transitions_from, rows, liking), starts)
    next_, after, near, session = reduce(lambda sums, more: [*map(add, sums, more)], parts)
    return Transitions(next_, after, (near + near.T).tocsr(), (session + session.T).tocsr())


def _transitions_from(rows: Interactions, liking: Dense, start: int) -> list[Sparse]:
    """The sums of `Transitions`, in one direction only, for the pairs that begin in one block."""
    first = np.arange(start, min(start + _ROWS_AT_ONCE, len(rows)), dtype=np.int32)
    first = first[rows.time[first] > UNDATED]
    steps = np.arange(1, WINDOW + 1, dtype=np.int32)
    second = np.minimum(first[:, None] + steps, len(rows) - 1)
    newer, tied = rows.places
    place = (newer + (tied - 1) / 2).astype(np.float32)  # Rows of one time share their mean place.
    gap = place[first, None] - place[second]
    is_own = steps <= rows.later[first, None]  # Past a user's last row come the next user's.
    weight = np.sqrt(liking[first, None]) * liking[second] * np.float32(DECAY) ** abs(gap) * is_own
    rows_of_item = sparse(
        np.ones(len(first)), rows.item[first], np.arange(len(first)), rows.items, len(first)
    )

    def summed(is_counted: Any) -> Sparse:
        ends = np.arange(len(first) + 1, dtype=np.int32) * WINDOW
        cells = (weight * is_counted).ravel(), followers, ends
        sums: Sparse = rows_of_item @ csr_array(cells, shape=(len(first), rows.items))
        return sums.tocsc().tocsr()  # This sorts each row, and is quicker than `sort_indices`.

    followers = rows.item[second].ravel()
    is_soon = rows.time[second] - rows.time[first, None] < SESSION
    return [*map(summed, ((gap == 1) & (steps == 1), gap > 0, True, is_soon))]


# On validation rows of two public sets, up to 256 dimensions and other shares did no better.
DIMENSIONS = 64
STEPS = 4
SIDE_WEIGHT = 0.3  # of shared terms, and of staying in place, beside a step along the graph
OWN_SHARE = 0.2  # of an item's own vector in those of what follows and precedes it
DAMPING = 3


class Embedding(NamedTuple):
    """Rows of unit length. `leaving[i] @ arriving[j]` is high where j could follow i."""

    own: Dense
    leaving: Dense
    arriving: Dense


def embed(near: Sparse, after: Sparse, users: Sparse, terms: Sparse) -> Embedding:
    """Give close vectors to items that share users or words, or that come near one another.

    This is a truncated SVD, found by subspace iteration. It tells of pairs that nobody has had yet.
    `near` and `after` are items by items, `users` is items by users, and `terms` is items by terms.
    """
    graph, by_user, by_term = _normalised(near), _normalised(users), _normalised(terms)
    of_users = np.float32(SIDE_WEIGHT if near.nnz else 1)

    def step(vectors: Dense) -> Dense:
        side = vectors + by_term @ (by_term.T @ vectors)
        shared = by_user @ (by_user.T @ vectors)
        moved: Dense = graph @ vectors + np.float32(SIDE_WEIGHT) * side + of_users * shared
        return moved

    count = near.shape[0]
    size = min(DIMENSIONS, max(count // 8, 2), count)
    vectors = np.random.default_rng(0).standard_normal((count, size), np.float32)
    for _ in range(STEPS):
        vectors = step(step(vectors))
        lengths, axes = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
        vectors = vectors @ (axes / np.maximum(lengths, 1e-6 * lengths[-1]) ** 0.5).astype("f")
    own = unit_rows(step(vectors))
    share = 1 / (near.sum(axis=1) + DAMPING)
    leaving, arriving = (
        unit_rows(scaled(links, share) @ own + np.float32(OWN_SHARE) * own)
        for links in (after, after.T.tocsr())
    )
    return Embedding(own, leaving, arriving)


def nearest(sources: Dense, targets: Dense, count: int) -> Sparse:
    """For each source, a little over `count` targets with the largest positive products."""
    products = sources @ targets.T
    groups = len(targets) // 8
    least = np.full(len(sources), 1e-6, np.float32)
    if groups > count:  # Ranking only the best of every eight gives a cut-off more cheaply.
        best = products[:, : 8 * groups].reshape(len(sources), 8, groups).max(axis=1)
        least = np.maximum(least, np.partition(best, -count, axis=1)[:, -count])
    cells = np.flatnonzero(products >= least[:, None])
    return sparse(products.ravel()[cells], *np.divmod(cells, len(targets)), *products.shape)


def _normalised(links: Sparse) -> Sparse:
    return scaled(links, *((links.sum(axis=axis) + DAMPING) ** -0.5 for axis in (1, 0)))


NOMINEES = 25  # targets that each kind of evidence puts forward for a source; 45 did no better
EASE_WEIGHTS = 100  # for a usual source; half as many did 1% worse on validation rows
POSTINGS = 300  # items searched for one term
EMBEDDED_TARGETS = 10_000  # Comparing every item's vector with every other's would take too long.
SAMPLED_SOURCES = 400  # Their pairs give each feature's mean and standard deviation.
OUTLYING = 20  # A feature is cut off at this many standard deviations.


class Pairs(NamedTuple):
    """Sorted by source and then target. `features` has a column for each of `Evidence.names`."""

    source: Indices
    target: Indices
    ease: Dense
    features: Dense


class Evidence:
    """Everything that is counted from a set of rows, before anything is fitted."""

    def __init__(
        self,
        rows: Interactions,
        profiles: content.Profiles,
        signals: Signals,
        power: float,
        regularization: float,
    ) -> None:
        terms = strongest(profiles.terms)
        self.signals, self.profiles, self.terms = signals, profiles, terms
        liking = (rows.interest**power).astype(np.float32)
        self.raters = np.bincount(rows.item, minlength=rows.items)
        self.lateness = np.log((late_liking(rows, power) + 1) / (all_liking(rows, power) + 3))
        # A user's pairs grow with the square of their rows, so only the newest are paired.
        newest = liking * (rows.later < MOST_SOURCES)
        self.by_user = sparse(newest, rows.user, rows.item, rows.user[-1] + 1, rows.items)
        by_item = self.by_user.T.tocsr()
        self.by_item = scaled(by_item, columns=(self.by_user.sum(axis=1) + 3) ** -0.5)
        solve = partial(solve_item_weights, regularization=regularization, keep=EASE_WEIGHTS)
        with ThreadPoolExecutor(1) as other_core:
            solving = other_core.submit(solve, rows.user, rows.item, rows.interest)
            self.moves = transitions(rows if signals.ordered else rows.without_times(), liking)
            self.before = self.moves.after.T.tocsr()
            self.vectors = embed(self.moves.near, self.moves.after, by_item, terms)
        solved = solving.result()
        self.ease = sparse(solved.weight, solved.source, solved.target, rows.items)
        self.usual_ease = float(abs(self.ease.data).sum()) / max(self.ease.nnz, 1) + 1e-12
        self.postings = content.top_postings(terms, self.raters, POSTINGS)
        self.preference = (self.raters + 1) ** 0.1 * tie_breaks(rows.items) * (self.raters > 0)
        self.head = np.sort(np.argsort(-self.preference)[:EMBEDDED_TARGETS])
        self.head_vectors = (self.vectors.arriving * self.preference[:, None])[self.head].astype(
            "f"
        )
        self.names = list(self._features(*np.zeros((3, 0), np.int32)))
        sources = np.flatnonzero(self.raters).astype(np.int32)
        sample = self._counted(sources[:: len(sources) // SAMPLED_SOURCES + 1]).features
        sample = sample if len(sample) else np.zeros((1, len(self.names)), "f")
        self._mean, self._spread = sample.mean(axis=0), sample.std(axis=0) + np.float32(0.01)

    def pairs(self, sources: Indices) -> Iterator[Pairs]:
        """The pairs of these sorted sources, a block at a time, with standardised features."""
        step = BLOCK_CELLS // max(len(self.head), 4000)
        return prefetch_map(self._standardised, np.split(sources, range(step, len(sources), step)))

    def _standardised(self, sources: Indices) -> Pairs:
        pairs = self._counted(sources)
        features = (pairs.features - self._mean) / self._spread
        return pairs._replace(features=features.clip(-OUTLYING, OUTLYING, out=features))

    def _counted(self, sources: Indices) -> Pairs:
        """Each kind of evidence nominates its best targets, and all of those get every feature."""
        together = self.by_item[sources] @ self.by_user
        damping = (self.raters + 5.0) ** -0.25
        close = nearest(self.vectors.leaving[sources], self.head_vectors, NOMINEES)
        shape = together.shape
        nominated = abs(self.ease[sources])
        nominated = nominated + sparse(close.data, row_of(close), self.head[close.indices], *shape)
        for kind, preference in (
            (together, damping),
            (self.moves.after[sources], damping),
            (self.terms[sources] @ self.postings, self.preference),
        ):
            nominated = nominated + largest(kind, NOMINEES, preference)
        nominated.sum_duplicates()
        nominated = only(nominated, sources[row_of(nominated)] != nominated.indices)
        rows, target = row_of(nominated), nominated.indices
        features = self._features(sources[rows], target, values_at(together, rows, target))
        ease = values_at(self.ease, sources[rows], target)
        return Pairs(sources[rows], target, ease, np.array([*features.values()], "f").T.copy())

    def _features(self, source: Indices, target: Indices, together: Dense) -> dict[str, Dense]:
        """Counts are taken as logarithms, since an edge's weight is the exponential of a sum."""

        def count(matrix: Sparse, times: float) -> Dense:
            return np.log1p(times * np.maximum(values_at(matrix, source, target), 0))

        def both_ends(name: str, values: Dense) -> dict[str, Dense]:
            ends = values[source], values[target]
            gap = abs(ends[0] - ends[1])
            return {f"source_{name}": ends[0], f"target_{name}": ends[1], f"{name}_gap": gap}

        own, leaving, arriving = self.vectors
        raters = np.log1p(self.raters, dtype=np.float32)
        features = {
            "together": np.log1p(5 * together),
            "ease": count(self.ease, 2 / self.usual_ease),
            "close": row_products(own, source, own, target),
            **both_ends("raters", raters),
        }
        if self.signals.ordered:
            features |= {
                "next": count(self.moves.next, 3),
                "after": count(self.moves.after, 3),
                "before": count(self.before, 3),
                "onward": row_products(leaving, source, arriving, target),
                "backward": row_products(arriving, source, leaving, target),
                "session": count(self.moves.session, 3),
                **both_ends("lateness", self.lateness),
            }
        if self.signals.described:
            alike = np.sqrt(self.profiles.cosines(source, target))
            features |= {"alike": alike, "alike_if_rare": alike / (1 + raters[source])}
        return features

"""The pairs of items that may get an edge, and the evidence about each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tastesim.model import content, embedding, sequences
from tastesim.model.ease import solve_item_weights
from tastesim.model.interactions import Interactions
from tastesim.model.matrices import (
    BLOCK_CELLS,
    Dense,
    Indices,
    Sparse,
    ahead,
    largest,
    only,
    row_of,
    scaled,
    sparse,
    tie_breaks,
    values_at,
)
from tastesim.model.signals import Signals
from tastesim.recommend.sql.recency_weights import MOST_SOURCES

NOMINEES = 45  # targets that each kind of evidence puts forward for a source
CHAMPIONS = 300  # items searched for one term
EMBEDDED_TARGETS = 10_000  # the most-rated; comparing all with all would grow with the square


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
        terms: Sparse,
        signals: Signals,
        power: float,
        regularization: float,
    ) -> None:
        self.signals, self.terms = signals, terms
        liking = (rows.interest**power).astype(np.float32)
        self.raters = np.bincount(rows.item, minlength=rows.items)
        self.popularity = sequences.popularity(
            rows, liking, ordered=signals.ordered, dated=signals.dated
        )
        solved = solve_item_weights(
            rows.user, rows.item, rows.interest, regularization=regularization
        )
        self.ease = sparse(solved.weight, solved.source, solved.target, rows.items)
        self.usual_ease = float(abs(self.ease.data).sum()) / max(self.ease.nnz, 1) + 1e-12
        self.moves = sequences.transitions(
            rows if signals.ordered else rows.without_times(), liking
        )
        self.before = self.moves.after.T.tocsr()

        # A user's pairs grow with the square of their rows, so only the newest are paired.
        newest = liking * (rows.later < MOST_SOURCES)
        self.by_user = sparse(newest, rows.user, rows.item, rows.user[-1] + 1, rows.items)
        by_item = self.by_user.T.tocsr()
        self.by_item = scaled(by_item, columns=(self.by_user.sum(axis=1) + 3) ** -0.5)
        self.vectors = embedding.embed(self.moves.near, self.moves.after, by_item, terms)
        self.champions = content.champions(terms, self.raters, CHAMPIONS)
        self.fame = (self.raters + 1) ** 0.1 * tie_breaks(rows.items) * (self.raters > 0)
        self.head = np.sort(np.argsort(-self.fame)[:EMBEDDED_TARGETS])
        self.head_vectors = (self.vectors.arriving * self.fame[:, None])[self.head].astype("f")
        self.names = list(self._features(*np.zeros((3, 0), np.int32)))

    def pairs(self, sources: Indices) -> Iterator[Pairs]:
        """In blocks, for sorted sources."""
        step = BLOCK_CELLS // max(len(self.head), 4000)
        return ahead(self._block, np.split(sources, range(step, len(sources), step)))

    def _block(self, sources: Indices) -> Pairs:
        together = self.by_item[sources] @ self.by_user
        damping = (self.raters + 5.0) ** -0.25
        close = embedding.nearest(self.vectors.leaving[sources], self.head_vectors, NOMINEES)
        shape = together.shape
        nominated = abs(self.ease[sources])
        nominated = nominated + sparse(close.data, row_of(close), self.head[close.indices], *shape)
        for kind, preference in (
            (together, damping),
            (self.moves.after[sources], damping),
            (self.terms[sources] @ self.champions, self.fame),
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

        def product(of_source: Dense, of_target: Dense) -> Dense:
            products: Dense = np.einsum("ij,ij->i", of_source[source], of_target[target])
            return products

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
            "close": product(own, own),
            **both_ends("raters", raters),
        }
        if self.signals.ordered:
            lateness = np.log((self.popularity[:, 1] + 1) / (self.popularity[:, 0] + 3))
            features |= {
                "next": count(self.moves.next, 3),
                "after": count(self.moves.after, 3),
                "before": count(self.before, 3),
                "onward": product(leaving, arriving),
                "backward": product(arriving, leaving),
                "session": count(self.moves.session, 3),
                **both_ends("lateness", lateness),
            }
        if self.signals.described:
            alike = np.sqrt(content.cosines(self.terms, source, target))
            features |= {"alike": alike, "alike_if_rare": alike / (1 + raters[source])}
        return features

"""Fitting the blend: the softmax likelihood of what came next, among a case's candidates."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array, hstack, vstack

from tastesim.model.blend import Blend
from tastesim.model.features import Pairs
from tastesim.model.matrices import (
    BLOCK_CELLS,
    Dense,
    Ids,
    Sparse,
    Values,
    largest,
    only,
    prefetch_map,
    row_of,
    sparse,
    values_at,
    with_values,
)
from tastesim.model.signals import Signals

CANDIDATES = 70
STEPS = 30
FAINT = 1e-4  # a strength that is not worth multiplying by
SOFTNESS = 1e-4  # EASE can make a score negative, so its logarithm is of a smooth max(score, 0)
PENALTY = {
    "level": 0.3,
    "ease": 0.3,
    "slopes": 5,
    "own_slopes": 30,
    "shares": 0.3,
    "powers": 8,
    "sharpness": 20,
}
"""The precision of a normal prior around the usual blend. Chosen on validation rows."""


class Cases:
    """Histories as sources, with what each went on to like, and the pairs that they reach."""

    def __init__(
        self, sources: list[Sparse], wanted: Sparse, pairs: Pairs, popularity: Dense, cut_of: Ids
    ) -> None:
        """`sources` has a matrix of strengths, cases by items, for each channel.

        `popularity` has the items' counts at each cut, and `cut_of` says which cut a case is at.
        """
        self.sources, self.wanted, self.pairs = sources, wanted, pairs
        self.popularity, self.cut_of = popularity, cut_of
        count = wanted.shape[1]
        starts = np.searchsorted(pairs.source, np.arange(count + 1)).astype(np.int32)
        numbers = np.arange(len(pairs.source), dtype=np.int32)
        self.edges: Any = csr_array((numbers, pairs.target, starts), shape=(count, count))

    def levelled(self, blend: Blend) -> Blend:
        """Scale the blend so that each channel's two parts add about equally to a usual score."""
        reach = np.array([each.sum(axis=0) for each in self.sources]).T[self.pairs.source]
        reach *= len(self.sources) / max(self.wanted.shape[0], 1)
        learned = (reach * blend.learned(self.pairs.features)).sum(axis=0, dtype=np.float64)
        of_ease = abs(self.pairs.ease) @ reach
        level, ease = (
            np.log(np.where(each > 0, each, 1), dtype="f") for each in (learned, of_ease)
        )
        return blend._replace(level=blend.level - level, ease=blend.ease - ease)

    def shortlist(self, blend: Blend, count: int) -> "Shortlist":
        """The best candidates of the first `count` cases, as a list would score them."""
        weights = blend.weights(self.pairs.features, self.pairs.ease)
        edges = vstack([with_values(self.edges, each) for each in weights.T], format="csr")
        bonus, factor = blend.bonuses(self.popularity).sum(axis=2), blend.factor(self.popularity)
        # One more source, which every case has, reaches the fallback items with almost no weight.
        fallback = np.concatenate([*map(blend.fallback_items, self.popularity)])
        anyone = sparse(np.full(len(fallback), 1e-20), 0 * fallback, fallback, 1, bonus.shape[1])
        edges = vstack([edges, anyone], format="csr")

        def block(cases: slice) -> tuple[Sparse, list[Sparse]]:
            sources = [each[cases] for each in self.sources]
            strong = [only(each, each.data > FAINT) for each in sources]
            everyone = csr_array(np.ones((sources[0].shape[0], 1), np.float32))
            scores = hstack([*strong, everyone], format="csr") @ edges
            cells = self.cut_of[cases][row_of(scores)], scores.indices
            scores.data = (scores.data + bonus[cells]) * factor[cells]
            seen = with_values(sources[0], np.full(sources[0].nnz, 1e30, np.float32))
            best = largest(scores - seen, CANDIDATES)
            best.data[:] = 1
            hits: Dense = best.multiply(self.wanted[cases]).sum(axis=1)
            best = only(best, (hits > 0.01)[row_of(best)])  # A case with no hit cannot be improved.
            return best, self._terms(best, sources)

        step = max(min(BLOCK_CELLS // bonus.shape[1], 500), 1)
        blocks = (slice(at, min(at + step, count)) for at in range(0, count, step))
        best, terms = zip(*prefetch_map(block, blocks), strict=True)
        stacked = [vstack(each, format="csr") for each in zip(*terms, strict=True)]
        return Shortlist(self, vstack(best, format="csr"), stacked)

    def _terms(self, best: Sparse, sources: list[Sparse]) -> list[Sparse]:
        """For each channel, candidates by pairs: the strength that each weight is multiplied by."""
        slots = np.zeros(best.shape, np.int32)
        slots[row_of(best), best.indices] = np.arange(1, best.nnz + 1)
        case = row_of(sources[0])
        used = np.flatnonzero((np.diff(best.indptr) > 0)[case] & (sources[0].data > 0))
        reached = self.edges[sources[0].indices[used]]
        cell = np.repeat(case[used] * np.int32(best.shape[1]), np.diff(reached.indptr))
        slot = slots.ravel()[cell + reached.indices]
        found = np.flatnonzero(slot)
        source = used[np.searchsorted(reached.indptr, found, "right") - 1]
        cells = slot[found] - 1, reached.data[found], best.nnz, self.edges.nnz
        return [sparse((each.data * (each.data > FAINT))[source], *cells) for each in sources]


class Shortlist:
    """The candidates of the cases that have a wanted item among them, one case after another."""

    def __init__(self, cases: Cases, best: Sparse, terms: list[Sparse]) -> None:
        is_used = np.zeros(cases.edges.nnz, bool)
        for each in terms:
            is_used[each.indices] = True
        number = np.cumsum(is_used, dtype=np.int32) - 1
        shape = best.nnz, int(is_used.sum())
        self.terms = [csr_array((t.data, number[t.indices], t.indptr), shape=shape) for t in terms]
        self.features, self.ease = cases.pairs.features[is_used], cases.pairs.ease[is_used]
        # Each candidate's row in `popularity`, once its cuts are laid end to end.
        self.item = cases.cut_of[row_of(best)] * best.shape[1] + best.indices
        self.popularity = cases.popularity
        sizes = np.diff(best.indptr)
        self.case = np.flatnonzero(sizes)
        self.starts, self.sizes = best.indptr[self.case], sizes[self.case]
        self.gain = values_at(cases.wanted, row_of(best), best.indices)
        # A case with many wanted items counts for only a little more than one with a single.
        self.gain /= self._spread(np.maximum(self._sums(self.gain), 1) ** 0.75)

    def _sums(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.starts)

    def _spread(self, by_case: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(by_case, self.sizes)

    def totals(self, weights: Dense) -> Dense:
        """Each candidate's sum of terms."""
        parts = (terms @ each for terms, each in zip(self.terms, weights.T, strict=True))
        return sum(parts, np.zeros(len(self.item), np.float32))

    def quality(self, scores: Dense) -> Values:
        """Each case's discounted cumulative gain, if its candidates were ranked by `scores`."""
        order = np.lexsort((-scores, self._spread(self.case)))
        place = np.arange(len(order)) - self._spread(self.starts)
        return self._sums(self.gain[order] * (place < 10) / np.log2(place + 2))

    def fit(self, start: Blend, usual: Blend) -> Blend:
        if not len(self.case):
            return start
        centre = usual.to_vector()
        penalty = np.repeat([PENALTY[name] for name in usual._fields], [p.size for p in usual])
        scale = 10 / (self.gain.sum(dtype=np.float64) + 10)

        def objective(flat: Values) -> tuple[float, Values]:
            loss, gradient = self.loss(usual.from_vector(flat))
            pull = penalty * (flat - centre)
            return scale * (loss + pull @ (flat - centre) / 2), scale * (
                gradient.to_vector() + pull
            )

        bounds = [*((at - 8, at + 8) for at in centre[:-1]), (0.5, 4)]  # the last is the sharpness
        options: Any = {"maxiter": STEPS}
        found = minimize(
            objective,
            start.to_vector(),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options=options,
        )
        return usual.from_vector(found.x)

    def loss(self, blend: Blend) -> tuple[float, Blend]:
        """The negative log-likelihood, and its gradient."""
        learned, of_ease = blend.learned(self.features), np.exp(blend.ease)
        bonuses = np.concatenate(blend.bonuses(self.popularity))
        logs = np.log1p(np.concatenate(self.popularity))
        total = self.totals(learned + self.ease[:, None] * of_ease) + bonuses.sum(axis=1)[self.item]
        root = np.hypot(total, SOFTNESS)
        log_total = np.log((total + root) / 2 + 1e-12)
        logit = blend.sharpness * log_total + (logs @ blend.powers)[self.item]
        logit -= self._spread(np.maximum.reduceat(logit, self.starts))
        logit -= self._spread(np.log(self._sums(np.exp(logit))))

        by_logit = np.exp(logit) * self._spread(self._sums(self.gain)) - self.gain
        by_total = by_logit * blend.sharpness / root
        by_weight = np.array([by_total @ terms for terms in self.terms])
        by_exponent = by_weight * learned.T
        by_slope = (by_exponent @ self.features).T
        return -float((self.gain * logit).sum(dtype=np.float64)), Blend(
            level=by_exponent.sum(axis=1),
            ease=by_weight @ self.ease * of_ease,
            slopes=by_slope.sum(axis=1),
            own_slopes=by_slope,
            shares=np.bincount(self.item, by_total, len(logs)) @ bonuses,
            powers=(np.bincount(self.item, by_logit, len(logs)) @ logs).astype(np.float32),
            sharpness=by_logit @ log_total,
        )


LEAST_CASES = 50
SURE_FROM = 3  # standard errors; the gains are measured on the cases that the blend was fitted to


def _sentences(gains: dict[str, float]) -> list[str]:
    ranked = sorted(gains.items(), key=lambda pair: -pair[1])
    useful = [f"{signal} (+{gain:.0%})" for signal, gain in ranked if gain]
    idle = [signal for signal, gain in ranked if not gain]
    return [
        *([f"Held-out lists gained from {_listed(useful, 'and')}."] if useful else []),
        *([f"No clear gain came from {_listed(idle, 'or')}."] if idle else []),
    ]


def _listed(words: list[str], joiner: str) -> str:
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else words[0]


def findings(shortlist: Shortlist, blend: Blend, names: list[str], signals: Signals) -> list[str]:
    """Say how much worse the held-out lists get when each signal is taken away."""
    if len(shortlist.case) < LEAST_CASES:
        return []

    def totals(features: Dense, channels: list[int] | int = 1) -> Dense:
        return shortlist.totals(blend.weights(features, shortlist.ease) * np.array(channels, "f"))

    features, popularity, item = shortlist.features, shortlist.popularity, shortlist.item

    def scores(total: Dense, counts: Dense = popularity) -> Dense:
        factor, bonus = blend.factor(counts).ravel(), blend.bonuses(counts).sum(axis=2).ravel()
        found: Dense = factor[item] * (total + bonus[item])
        return found

    def blanked(word: str) -> Dense:
        """The features, with those that have this word in their names set to their mean."""
        others: Dense = features * np.array([word not in name for name in names])
        return others

    def without() -> Iterator[tuple[str, Dense]]:
        if signals.ordered:
            yield "each user's latest items", scores(totals(features, [1, 0, 0, 1]))
            blind = features.copy()
            for pair in (("after", "before"), ("onward", "backward")):
                columns = [names.index(name) for name in pair]
                blind[:, columns] = blind[:, columns].mean(axis=1, keepdims=True)
            blind[:, names.index("next")] = blind[:, names.index("after")]
            yield "what follows what", scores(totals(blind))
        if signals.ordered or signals.dated:
            totals_of = popularity.sum(axis=1, keepdims=True)
            no_trend = popularity[..., :1] * totals_of / totals_of[..., :1]
            yield "trends", scores(totals(blanked("lateness")), no_trend)
        if signals.described:
            yield "the catalogue", scores(totals(blanked("alike")))

    quality, gains = shortlist.quality(scores(totals(features))), {}
    for signal, worse in without():
        loss = quality - shortlist.quality(worse)
        gain = float(loss.sum() / max(quality.sum() - loss.sum(), 1e-9))
        is_sure = loss.mean() > SURE_FROM * loss.std() / len(loss) ** 0.5 and gain >= 0.01
        gains[signal] = gain if is_sure else 0
    return _sentences(gains)

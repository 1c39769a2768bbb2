"""From interactions and content to the edges, bonuses and factors of the `items` method."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from tastesim.model import sequences
from tastesim.model.blend import Blend, Standardiser
from tastesim.model.ease import liking_power, solve_item_weights
from tastesim.model.features import Evidence, Pairs
from tastesim.model.holdout import Holdout, hold_out
from tastesim.model.interactions import Interactions
from tastesim.model.matrices import Dense, Ids, Indices, Sparse, is_largest, sparse
from tastesim.model.signals import Signals
from tastesim.progress import Progress, within

# With no times and no catalogue, a blend gained 0 to 11% over EASE alone on validation rows of six
# public sets, in four times the time. It was under 1% on the two MovieLens sets.
DENSE_FROM = 100  # raters of the mean item
FITTED_FROM = 300  # users with two rows or more; fewer are too few cases to fit to

FIRST_ROUND = 2_000  # cases, whose fit chooses the candidates of the second round
# A source keeps more edges the more raters it has. Keeping all gained 1% on validation rows.
FEWEST_EDGES, EDGES_PER_RATER, MOST_EDGES = 40, 6, 150
EDGES_IN_ALL, LEAST_KEPT = 6_000_000, 15  # which bounds memory where items are very many


@dataclass(frozen=True)
class Learned:
    """Edges, with a column of `weights` for each channel, and then one value for each item."""

    source: Ids | Indices
    target: Ids | Indices
    weights: Dense
    prior: Dense
    trend: Dense
    factor: Dense
    unaided: Ids
    """The items that may be listed for their bonus alone."""
    power: float
    findings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Fit:
    blend: Blend
    standardiser: Standardiser
    strengths: Dense
    """The size of each channel's strengths in a usual history."""
    findings: list[str]


def learn(
    rows: Interactions, terms: Sparse, signals: Signals, regularization: float, progress: Progress
) -> Learned:
    """`terms` has a row for each item."""
    is_sparse = len(rows) < DENSE_FROM * rows.items
    if not any(signals) and not (is_sparse and (np.bincount(rows.user) > 1).sum() >= FITTED_FROM):
        return _ease_alone(rows, regularization, progress)

    power = liking_power(rows.interest)
    progress("Holding out the newest rows", 0.0)
    holdout = hold_out(rows)
    evidence = Evidence(holdout.training, terms, signals, power, regularization)
    fit = _fit(holdout, evidence, power, within(progress, 0.15, 0.65))
    progress("Comparing items", 0.65)
    del holdout, evidence
    evidence = Evidence(rows, terms, signals, power, regularization)
    return _weigh(evidence, fit, power, within(progress, 0.75, 1))


def _ease_alone(rows: Interactions, regularization: float, progress: Progress) -> Learned:
    solved = solve_item_weights(
        rows.user, rows.item, rows.interest, regularization=regularization, progress=progress
    )
    weights, prior = solved.weight.astype("f")[:, None], solved.prior.astype("f")
    trend, factor, unaided = np.zeros_like(prior), np.ones_like(prior), solved.item[:0]
    return Learned(
        solved.source, solved.target, weights, prior, trend, factor, unaided, solved.power
    )


def _fit(holdout: Holdout, evidence: Evidence, power: float, progress: Progress) -> _Fit:
    # SciPy's optimisers take a third of a second to import, which EASE alone is spared.
    from tastesim.model.findings import measure
    from tastesim.model.fitting import Cases

    progress("Comparing items", 0.0)
    histories, wanted = holdout.histories, holdout.wanted
    strengths = sequences.strengths(histories, power, ordered=evidence.signals.ordered)
    blocks = evidence.pairs(np.unique(histories.item[strengths[:, 0] > 0]))
    pairs = Pairs(*map(np.concatenate, zip(*blocks, strict=True)))
    standardiser = Standardiser.of(pairs.features)
    standardiser.apply(pairs.features)

    shape = int(histories.user.max(initial=0)) + 1, histories.items
    starts = np.searchsorted(histories.user, np.arange(shape[0] + 1)).astype(np.int32)
    cases = Cases(
        [csr_array((each.copy(), histories.item, starts), shape) for each in strengths.T],
        sparse(wanted.interest**power, wanted.user, wanted.item, *shape),
        pairs,
        evidence.popularity,
    )
    usual = Blend.usual(evidence.names, strengths.shape[1], evidence.popularity.shape[1])
    blend = usual = cases.levelled(usual)
    for done, count in ((0.3, min(shape[0], FIRST_ROUND)), (0.6, shape[0])):
        progress("Fitting the blend", done)
        shortlist = cases.shortlist(blend, count)
        blend = shortlist.fit(blend, usual)
    findings = measure(shortlist, blend, evidence.names, evidence.signals)
    usual_strengths = np.sqrt((strengths**2).sum(axis=0) / shape[0] + 1e-6)
    return _Fit(blend, standardiser, usual_strengths, findings.sentences())


def _weigh(evidence: Evidence, fit: _Fit, power: float, progress: Progress) -> Learned:
    """Apply a blend to every source, and keep the edges that are most likely to change a list."""
    blend, count = fit.blend, len(evidence.raters)
    bonuses, factor = blend.bonuses(evidence.popularity), blend.factor(evidence.popularity)
    limits = np.minimum(FEWEST_EDGES + EDGES_PER_RATER * evidence.raters, MOST_EDGES)
    limits = np.maximum(limits * min(EDGES_IN_ALL / limits.sum(), 1), LEAST_KEPT).astype(int)
    kept = []
    for pairs in evidence.pairs(np.arange(count, dtype=np.int32)):
        if len(pairs.source):
            progress("Weighing pairs", pairs.source[0] / count)
        weights = blend.weights(fit.standardiser.apply(pairs.features), pairs.ease)
        use = (abs(weights) @ fit.strengths) * factor[pairs.target] + 1e-30
        best = is_largest(sparse(use, pairs.source, pairs.target, count), limits)
        kept.append((pairs.source[best], pairs.target[best], weights[best]))
    source, target, weights = map(np.concatenate, zip(*kept, strict=True))
    kept.clear()

    # Scores are compared in steps of 1e-9, so the largest weight and a leading factor are made 1.
    unaided = blend.unaided(evidence.popularity)
    size = max(weights.max(initial=0), -weights.min(initial=0), bonuses.max(), np.float32(1e-12))
    prior, trend = bonuses[:, 0] / size, bonuses[:, 1:].sum(axis=1) / size
    weights /= size
    factor /= np.median(factor[unaided])
    return Learned(source, target, weights, prior, trend, factor, unaided, power, fit.findings)

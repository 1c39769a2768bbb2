"""From interactions and content to the edges, bonuses and factors of the `items` method."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sqlalchemy import Table

from tastesim.model import content, features, likeness
from tastesim.model.blend import Blend, Standardiser
from tastesim.model.content import Catalog
from tastesim.model.ease import liking_power, solve_item_weights
from tastesim.model.features import Evidence, Pairs
from tastesim.model.holdout import Holdout, hold_out
from tastesim.model.interactions import Interactions, arrange, shared_users
from tastesim.model.matrices import Dense, Ids, Indices, Sparse, is_largest, largest, row_of, sparse
from tastesim.model.reading import as_pairs
from tastesim.model.signals import Signals, find_signals
from tastesim.progress import Progress, within
from tastesim.storage.arrays import Columns
from tastesim.storage.schema import tables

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
    from tastesim.model.fitting import Cases, measure

    progress("Comparing items", 0.0)
    histories, wanted = holdout.histories, holdout.wanted
    strengths = features.strengths(histories, power, ordered=evidence.signals.ordered)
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


MOST_OUT = 20  # items that nobody has had, that one source may lead to


class Model(NamedTuple):
    tables: Mapping[Table, Columns]
    findings: list[str]
    """Sentences on what was useful."""


class Problem(NamedTuple):
    """The settings that the model for lists depends on."""

    regularization: float | None
    recency: bool | None


def item_model(pairs: Columns, catalog: Catalog, problem: Problem, progress: Progress) -> Model:
    """`pairs` is from `reading.as_pairs`, and has a row at least. `catalog` has all their items."""
    undated = {name: pairs[name] for name in ("user_id", "item_id", "interest")}
    rows, ids = arrange(undated if problem.recency is False else pairs, catalog.ids)
    is_known = np.isin(catalog.ids, ids)
    rarity = content.rarities(catalog.terms)
    terms = content.vectors(catalog.take(is_known).terms, rarity)
    signals, findings = find_signals(rows, terms), []
    if rows.has_times and not (signals.ordered or signals.dated):
        rows, _ = arrange(undated, catalog.ids)
        findings.append("The times show no order and no trend, so they were left out.")
    learned = learn(rows, terms, signals, problem.regularization or 1, within(progress, 0, 0.95))

    progress("Counting shared users", 0.95)
    weights: Columns = {
        "source_id": ids.astype(np.int32)[learned.source],
        "target_id": ids.astype(np.int32)[learned.target],
        **dict(zip(tables.WEIGHTS, learned.weights.T, strict=False)),
        "shared": shared_users(rows, learned.source, learned.target),
    }
    priors: Columns = {
        "item_id": ids,
        "prior": learned.prior,
        "trend": learned.trend,
        "factor": learned.factor,
        "unaided": np.isin(np.arange(len(ids)), learned.unaided),
        "is_new": np.zeros(len(ids), bool),
    }
    raters = np.bincount(rows.item)
    usual = _strong_weights(learned, raters) if rarity else np.zeros(len(tables.WEIGHTS), "f")
    index = content.champions(terms, raters, likeness.POSTINGS)
    postings = likeness.postings_of(index, ids, rarity, content.appeals(terms, raters))
    new = catalog.take(~is_known).described()
    if len(new.ids):
        stored = postings | {"is_new": np.zeros(len(postings["term"]))}
        alike = likeness.find_alike(new, stored, len(catalog.ids))
        links = likeness.link(alike, weights, priors | {"raters": raters}, usual, MOST_OUT)
        weights, postings = _joined(weights, links), _joined(postings, alike.postings)
        priors = _joined(priors, likeness.priors_of(new.ids))
    curve = {"power": learned.power, "ordered": signals.ordered, "has_shared": True}
    curve |= zip(tables.WEIGHTS, usual.tolist(), strict=True)
    # SQLite stores rows several times faster in the order of their key.
    order = np.argsort(weights["source_id"].astype(np.int64) << 32 | weights["target_id"])
    for values in weights.values():  # in place, as these are the largest arrays of all
        values[:] = values[order]
    rows_of = {
        tables.item_weights: weights,
        tables.item_priors: priors,
        tables.item_terms: postings,
        tables.item_curve: {name: np.array([value]) for name, value in curve.items()},
    }
    return Model(rows_of, findings + learned.findings)


def _strong_weights(learned: Learned, raters: Ids) -> Dense:
    """For each channel, the mean weight times factor of a usual source's five strongest edges."""
    strong = np.zeros(len(tables.WEIGHTS), np.float32)
    some = learned.source % (len(learned.source) // 500_000 + 1) == 0  # a sample of the sources
    source, target = learned.source[some], learned.target[some]
    for channel, weights in enumerate(learned.weights.T):
        sizes = weights[some] * learned.factor[target]
        best = largest(sparse(sizes, source, target, len(raters)), 5, 0 * raters + 1)
        if best.nnz:
            strong[channel] = np.average(best.data, weights=raters[row_of(best)])
    if not strong.any():  # nobody has two items, and content is all there is to go by
        strong[0] = 1
    return strong


def _joined(first: Columns, second: Columns) -> Columns:
    return {
        name: np.concatenate([values, second[name].astype(values.dtype)])
        for name, values in first.items()
    }


def predictor_model(rated: Columns, catalog: Catalog, progress: Progress) -> Model:
    """In the ratings' own units, so that it stays right when the scale changes."""
    from tastesim.model.predictor import solve_predictor

    low, high = rated["rating"].min(), rated["rating"].max()
    undated = {name: rated[name] for name in ("user_id", "item_id", "rating")}
    rows, ids = arrange(as_pairs(undated, (low, high)), catalog.ids)
    solved = solve_predictor(rows.user, rows.item, rows.interest, progress=progress)
    expected = low + (high - low) * (solved.mean + solved.bias)
    items, factors = solved.loading.shape
    rows_of: dict[Table, Columns] = {
        tables.predictor_items: {"item_id": ids, "expected": expected},
        tables.predictor_factors: {
            "item_id": np.repeat(ids, factors),
            "factor": np.tile(np.arange(factors), items),
            "loading": solved.loading.ravel(),
            "information": solved.information.ravel(),
        },
    }
    return Model(rows_of, [])

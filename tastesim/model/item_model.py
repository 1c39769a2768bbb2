"""Learning the model of the `items` method: from interactions and content to its tables' rows.

1. Hold out the newest rows (`holdout.py`), and count the evidence in the others (`features.py`).
2. Fit the blend that best predicts the held-out rows from that evidence (`fitting.py`).
3. Count the evidence again in all the rows, and let the blend turn it into weights.

Steps 1 and 2 take half of the time, so they are skipped while the last model's blend still suits.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sqlalchemy import Table

from tastesim.model import content, duplicates, features, likeness
from tastesim.model.blend import BY_DATE, Blend, FittedBlend
from tastesim.model.content import Catalog, Profiles
from tastesim.model.ease import liking_power, solve_item_weights
from tastesim.model.features import Evidence, Pairs
from tastesim.model.holdout import hold_out
from tastesim.model.interactions import Interactions, arrange, shared_users
from tastesim.model.matrices import (
    Dense,
    Ids,
    Indices,
    is_largest,
    largest,
    positions,
    row_of,
    sparse,
)
from tastesim.model.popularity import Popularity, last_liked
from tastesim.model.signals import Signals, find_signals
from tastesim.progress import Progress, within
from tastesim.recommend.sql.recency_weights import UNDATED
from tastesim.storage.arrays import Columns
from tastesim.storage.schema import tables

# With no times and no catalogue, a blend gained 0 to 11% over EASE alone on validation rows of six
# public sets, in four times the time. It was under 1% on the two MovieLens sets, which are dense.
DENSE_FROM = 100  # raters of the mean item
FITTED_FROM = 300  # users with two rows or more; fewer are too few cases to fit to

FIRST_ROUND = 1_500  # cases, whose fit chooses the candidates of the second round
# A source keeps more edges the more raters it has. Half as many lost 1% on validation rows.
FEWEST_EDGES, EDGES_PER_RATER, MOST_EDGES = 40, 6, 150
EDGES_IN_ALL, LEAST_KEPT = 6_000_000, 15  # These bound the memory where items are very many.
MOST_OUT = 20  # items that nobody has had, that one source may lead to
# Behaviour takes over from content by degrees, until the mean known item has this many raters.
TRUSTED_FROM = 4
POPULAR_FROM = 30  # rows, at which popularity counts by half until then


class Model(NamedTuple):
    tables: Mapping[Table, Columns]
    curve: dict[str, Any]
    """The one row of `item_curve`."""
    findings: list[str]
    """Sentences on what was useful."""
    blend: FittedBlend | None


class Settings(NamedTuple):
    regularization: float | None
    recency: bool | None


class _Learned(NamedTuple):
    """Edges, with a column of `weights` for each channel, and the rows of `item_priors`."""

    source: Ids | Indices
    target: Ids | Indices
    weights: Dense
    priors: Columns
    blend: FittedBlend | None


def _ease_alone(rows: Interactions, regularization: float, progress: Progress) -> _Learned:
    solved = solve_item_weights(
        rows.user, rows.item, rows.interest, regularization=regularization, progress=progress
    )
    prior = solved.prior.astype("f")
    priors = {"prior": prior, "trend": 0 * prior, "factor": 0 * prior + 1, "unaided": prior < 0}
    return _Learned(solved.source, solved.target, solved.weight.astype("f")[:, None], priors, None)


def _blended(
    rows: Interactions,
    profiles: Profiles,
    signals: Signals,
    regularization: float,
    last: FittedBlend | None,
    progress: Progress,
) -> _Learned:
    popularity = Popularity.suited_to(rows, signals, liking_power(rows.interest))
    problem = f"{signals}, regularization {regularization}"

    def evidence_in(some: Interactions) -> Evidence:
        return Evidence(some, profiles, signals, popularity.power, regularization)

    last = last if last and last.problem == problem else None
    if last and last.expires is not None:
        fitted = last._replace(popularity=popularity)
    else:
        progress("Holding out the newest rows", 0.0)
        fit = _fit(rows, evidence_in, popularity, last, within(progress, 0.05, 0.65))
        fitted = FittedBlend(fit[0], popularity, problem, *fit[1:])
    progress("Comparing items", 0.65)
    return _weigh(evidence_in(rows), fitted, popularity.counts(rows), within(progress, 0.75, 1))


def _fit(
    rows: Interactions,
    evidence_in: Callable[[Interactions], Evidence],
    popularity: Popularity,
    last: FittedBlend | None,
    progress: Progress,
) -> tuple[Blend, list[float], bool, list[str]]:
    """The `blend`, `strengths`, `by_date` and `findings` of a `FittedBlend`."""
    # SciPy's optimisers take a third of a second to import, and only this step needs them.
    from tastesim.model.fitting import Cases, findings

    holdout, power = hold_out(rows), popularity.power
    progress("Comparing items", 0.0)
    evidence, histories, wanted = evidence_in(holdout.training), holdout.histories, holdout.wanted
    by_date, ordered = bool(holdout.cuts), evidence.signals.ordered
    states = [*map(rows.before, holdout.cuts)] or [holdout.training]
    starts_of_visits = np.array([then.visit_from if by_date else UNDATED for then in states])
    visit_from = starts_of_visits[holdout.cut_of[histories.user]]
    strengths = features.strengths(histories, power, ordered=ordered, visit_from=visit_from)
    blocks = evidence.pairs(np.unique(histories.item[strengths[:, 0] > 0]))

    shape = len(holdout.cut_of), histories.items
    starts = np.searchsorted(histories.user, np.arange(shape[0] + 1)).astype(np.int32)
    cases = Cases(
        [csr_array((each.copy(), histories.item, starts), shape) for each in strengths.T],
        sparse(wanted.interest**power, wanted.user, wanted.item, *shape),
        Pairs(*map(np.concatenate, zip(*blocks, strict=True))),
        np.array([*map(popularity.counts, states)]),
        holdout.cut_of,
    )
    usual = Blend.usual(evidence.names, strengths.shape[1], cases.popularity.shape[2])
    if by_date and popularity.half_lives:
        usual = usual._replace(**{name: np.array(each, "f") for name, each in BY_DATE.items()})
    usual = cases.levelled(usual)
    if not shape[0]:  # Nobody has two items.
        return usual, [1.0] * strengths.shape[1], False, []
    progress("Fitting the blend", 0.3)
    earlier = last.blend if last and last.by_date and by_date else None
    start = earlier or cases.shortlist(usual, min(shape[0], FIRST_ROUND)).fit(usual, usual)
    shortlist = cases.shortlist(start, shape[0])
    blend = shortlist.fit(start, usual)
    if earlier:  # Each fit follows the accidents of its own dates, which the mean of two evens out.
        blend = blend.from_vector((blend.to_vector() + earlier.to_vector()) / 2)
    sizes = np.sqrt((strengths**2).sum(axis=0) / shape[0] + 1e-6)
    return (
        blend,
        sizes.tolist(),
        by_date,
        findings(shortlist, blend, evidence.names, evidence.signals),
    )


def _weigh(evidence: Evidence, fitted: FittedBlend, counts: Dense, progress: Progress) -> _Learned:
    """Apply a blend to every source, and keep the edges that are most likely to change a list."""
    blend, count = fitted.blend, len(evidence.raters)
    factor, strengths = blend.factor(counts), np.array(fitted.strengths, "f")
    limits = np.minimum(FEWEST_EDGES + EDGES_PER_RATER * evidence.raters, MOST_EDGES)
    limits = np.maximum(limits * min(EDGES_IN_ALL / limits.sum(), 1), LEAST_KEPT).astype(int)
    kept = []
    for pairs in evidence.pairs(np.arange(count, dtype=np.int32)):
        if len(pairs.source):
            progress("Weighing pairs", pairs.source[0] / count)
        weights = blend.weights(pairs.features, pairs.ease)
        # A target's factor moves as the model ages, so it counts for less here than in a score.
        use = (abs(weights) @ strengths) * np.sqrt(factor[pairs.target]) + 1e-30
        best = is_largest(sparse(use, pairs.source, pairs.target, count), limits)
        kept.append((pairs.source[best], pairs.target[best], weights[best]))
    source, target, weights = map(np.concatenate, zip(*kept, strict=True))
    kept.clear()

    # Scores are compared in steps of 1e-9, so the largest weight and a leading factor are made 1.
    largest_weight = max(weights.max(initial=0), -weights.min(initial=0))
    fitted = fitted._replace(
        weight_unit=float(max(largest_weight, blend.bonuses(counts).max(), 1e-12)),
        factor_unit=float(np.median(factor[blend.fallback_items(counts)])),
    )
    weights /= fitted.weight_unit
    return _Learned(source, target, weights, fitted.priors(counts), fitted)


def item_model(
    pairs: Columns,
    catalog: Catalog,
    settings: Settings,
    progress: Progress,
    last: FittedBlend | None = None,
) -> Model:
    """`pairs` is from `read_pairs`, and may have no rows. `catalog` has all their items."""
    rarity, size = catalog.rarities(), len(catalog.ids)
    profiles, is_known = catalog.profiles(rarity), np.isin(catalog.ids, pairs["item_id"])
    known, raters = profiles.take(is_known), np.zeros(size, np.int64)
    if is_known.any():
        model = _from_behaviour(pairs, catalog, known, settings, within(progress, 0, 0.9), last)
        raters += np.bincount(positions(catalog.ids, pairs["item_id"]), minlength=size)
    else:
        no_edges = dict.fromkeys(("source_id", "target_id", "shared"), np.zeros(0, np.int32))
        no_edges |= {"weight": np.zeros(0, np.float32)}
        curve = {"power": 1.0, "ordered": False, "has_shared": True, "visit_from": UNDATED}
        curve |= dict.fromkeys(tables.WEIGHTS, 0.0) | {"weight": 1.0}
        empty = {tables.item_weights: no_edges, tables.item_priors: likeness.priors_of(raters[:0])}
        model = Model(empty, curve, [], None)
    weights, priors = model.tables[tables.item_weights], model.tables[tables.item_priors]

    progress("Comparing the items' content", 0.9)
    appeal, factor = content.appeals(known.words(), raters[is_known]), np.ones(size, np.float32)
    factor[is_known] = priors["factor"]
    new = np.flatnonzero(~is_known & catalog.is_described())
    trust = min(float(raters.sum() / max(is_known.sum(), 1)) / TRUSTED_FROM, 1) ** 3
    trust = trust if len(catalog.terms) else 1
    by_content = dict.fromkeys(("source_id", "target_id"), np.zeros(0, np.int32))
    if len(new) or trust < 1:
        pool = likeness.Pool(catalog.ids, profiles, raters, factor, appeal)
        usual = np.array([model.curve[name] for name in tables.WEIGHTS], np.float32)
        for name in weights.keys() & tables.WEIGHTS:
            weights[name] *= np.float32(trust)
        for name in ("prior", "trend"):  # The first few rows say little about what is popular.
            priors[name] *= np.float32(1 - (1 - trust) / (1 + raters.sum() / POPULAR_FROM))
        links = likeness.link(pool, new, usual, MOST_OUT, trust)
        if trust < 1:
            by_content = _unshared(links, weights, catalog.ids[is_known])
        weights = _joined(weights, links)
        priors = _joined(priors, likeness.priors_of(catalog.ids[new]))
    index = likeness.index_of(profiles.terms, raters)
    rows_of = {
        tables.item_weights: _in_order(weights),
        tables.item_priors: priors,
        tables.content_links: _in_order(by_content),
        tables.item_terms: likeness.postings_of(index, catalog.ids, catalog.terms, rarity, appeal),
        tables.item_groups: duplicates.groups(catalog, profiles, rarity, 0 * catalog.ids),
    }
    return model._replace(tables=rows_of)


def _from_behaviour(
    pairs: Columns,
    catalog: Catalog,
    profiles: Profiles,
    settings: Settings,
    progress: Progress,
    last: FittedBlend | None,
) -> Model:
    """The edges and priors of the items that someone has had, whose `profiles` are given."""
    undated = {name: pairs[name] for name in ("user_id", "item_id", "interest")}
    rows, ids = arrange(undated if settings.recency is False else pairs, catalog.ids)
    signals, findings = find_signals(rows, profiles.terms), []
    if rows.has_times and not (signals.ordered or signals.dated):
        rows, _ = arrange(undated, catalog.ids)
        findings.append("The times show no order and no trend, so they were left out.")
    regularization, solving = settings.regularization or 1.0, within(progress, 0, 0.95)
    is_sparse = len(rows) < DENSE_FROM * rows.items
    if any(signals) or (is_sparse and (np.bincount(rows.user) > 1).sum() >= FITTED_FROM):
        learned = _blended(rows, profiles, signals, regularization, last, solving)
    else:
        learned = _ease_alone(rows, regularization, solving)

    progress("Counting shared users", 0.95)
    weights: Columns = {
        "source_id": ids.astype(np.int32)[learned.source],
        "target_id": ids.astype(np.int32)[learned.target],
        **dict(zip(tables.WEIGHTS, learned.weights.T, strict=False)),
        "shared": shared_users(rows, learned.source, learned.target),
    }
    priors: Columns = {"item_id": ids, **learned.priors, "is_new": np.zeros(len(ids), bool)}
    priors["last_liked"] = last_liked(rows) * signals.dated
    raters = np.bincount(rows.item)
    usual = (
        _strong_weights(learned, raters) if len(catalog.terms) else np.zeros(len(tables.WEIGHTS))
    )
    curve = {
        "power": liking_power(rows.interest),
        "ordered": bool(signals.ordered),
        "has_shared": True,
    }
    curve["visit_from"] = learned.blend.visit_from(rows) if learned.blend else UNDATED
    curve |= zip(tables.WEIGHTS, usual.tolist(), strict=True)
    rows_of = {tables.item_weights: weights, tables.item_priors: priors}
    findings += learned.blend.findings if learned.blend else []
    return Model(rows_of, curve, findings, learned.blend)


def _strong_weights(learned: _Learned, raters: Ids) -> Dense:
    """For each channel, the mean weight times factor of a usual source's five strongest edges."""
    strong = np.zeros(len(tables.WEIGHTS), np.float32)
    some = learned.source % (len(learned.source) // 500_000 + 1) == 0  # a sample of the sources
    source, target = learned.source[some], learned.target[some]
    for channel, weights in enumerate(learned.weights.T):
        sizes = weights[some] * learned.priors["factor"][target]
        best = largest(sparse(sizes, source, target, len(raters)), 5, 0 * raters + 1)
        if best.nnz:
            strong[channel] = np.average(best.data, weights=raters[row_of(best)])
    if not strong.any():  # nobody has two items, and content is all there is to go by
        strong[0] = 1
    return strong


def _keys(edges: Columns) -> Ids:
    keys: Ids = edges["source_id"].astype(np.int64) << 32 | edges["target_id"]
    return keys


def _unshared(links: Columns, learned: Columns, known: Ids) -> Columns:
    """Those links between known items for which behaviour has no user who had both."""
    ends = {name: links[name] for name in ("source_id", "target_id")}
    is_kept = np.isin(ends["source_id"], known) & np.isin(ends["target_id"], known)
    is_kept &= ~np.isin(_keys(links), _keys(learned)[learned["shared"] > 0])
    return {name: ids[is_kept] for name, ids in ends.items()}


def _in_order(weights: Columns) -> Columns:
    """One row for each edge, in the order of their key, in which SQLite stores them fastest."""
    keys = _keys(weights)
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    is_repeat = keys[1:] == keys[:-1]  # Behaviour and content may both link a pair.
    first, second = order[:-1][is_repeat], order[1:][is_repeat]
    order = np.delete(order, np.flatnonzero(is_repeat) + 1)
    for name, values in weights.items():  # in place, as these are the largest arrays of all
        if name in tables.WEIGHTS:
            values[first] += values[second]
        values[: len(order)] = values[order]
    return {name: values[: len(order)] for name, values in weights.items()}


def _joined(first: Columns, second: Columns) -> Columns:
    return {
        name: np.concatenate([values, second[name].astype(values.dtype)])
        for name, values in first.items()
    }

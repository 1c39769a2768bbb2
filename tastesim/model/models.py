"""From arrays to the rows of a model's tables."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from sqlalchemy import Table

from tastesim.model import content, likeness
from tastesim.model.content import Catalog
from tastesim.model.counting import shared_users
from tastesim.model.interactions import arrange
from tastesim.model.learning import Learned, learn
from tastesim.model.matrices import Dense, Ids, largest, row_of, sparse
from tastesim.model.reading import as_pairs
from tastesim.model.signals import find_signals
from tastesim.progress import Progress, within
from tastesim.storage.arrays import Columns
from tastesim.storage.schema import tables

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
    from tastesim.model.factorization import solve_predictor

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

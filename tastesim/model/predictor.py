"""Learn the item biases and factors behind `predict`.

Nothing is stored about users. With z a rating scaled to 0..1, and sums over a user's n present
ratings of items j that the model knows:

    user_bias   = sum(z - mean - bias[j]) / (n + USER_DAMPING)
    residual[j] = z - mean - bias[j] - user_bias
    taste[f]    = sum(residual[j] * loading[j, f]) / (1 + sum(information[j, f]))
    z_hat[i]    = mean + bias[i] + user_bias + sum over f of taste[f] * loading[i, f]

The factors come from variational Bayesian matrix factorisation (Lim and Teh, 2007). They are
turned to be uncorrelated, which lets each taste be estimated alone, as a ratio of two sums.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from sqlalchemy import Table

from tastesim.model.interactions import arrange
from tastesim.model.matrices import BLOCK_CELLS, Dense, Ids, Indices, Layout, Sparse, Values
from tastesim.progress import Progress, silent
from tastesim.recommend.predict import USER_DAMPING
from tastesim.storage.arrays import Columns
from tastesim.storage.schema.tables import predictor_factors, predictor_items

ITEM_DAMPING = 3.0
FACTORS = 16
ROUNDS = 10
NOISE = 0.8
"""The share of the residuals' variance that no factor is expected to explain."""
MOST_PRECISION = 300.0
AUDIENCE_PENALTY = 2.0


@dataclass(frozen=True)
class PredictorModel:
    """Row r of `bias`, `loading` and `information` belongs to `item[r]`; columns are factors."""

    mean: float
    item: Ids
    bias: Values
    loading: Values
    information: Values


def solve_predictor(
    users: Ids | Indices, items: Ids | Indices, z: Values, *, progress: Progress = silent
) -> PredictorModel:
    """Fit at least one rating, sorted by user."""
    progress("Fitting biases", 0.0)
    layout = Layout.of(users, items)
    mean = float(z.mean())
    bias, residual = _biases(layout, (z - mean).astype(np.float32))
    # The floor keeps rounding error in constant ratings from being blown up into a pattern.
    loading, moments = _factorise(layout, residual / max(float(residual.std()), 1e-3), progress)

    _, axes = np.linalg.eigh(np.einsum("i,ijk", layout.per_item, moments))
    information = np.einsum("jf,ijk,kf->if", axes, moments, axes, optimize=True)
    order = np.argsort(layout.item)
    return PredictorModel(
        mean,
        layout.item[order],
        bias[order],
        loading[order] @ axes / NOISE**0.5,
        information[order] / NOISE,
    )


def _biases(layout: Layout, centred: Dense) -> tuple[Values, Dense]:
    """Each item's bias, and what is left of each rating after its item's and its user's."""
    of_user = np.zeros_like(centred)
    for _ in range(6):
        bias = layout.item_sums(centred - of_user) / (layout.per_item + ITEM_DAMPING)
        rest = centred - bias.astype(np.float32)[layout.column]
        of_user = layout.spread(layout.user_sums(rest) / (layout.per_user + USER_DAMPING))
    return bias, rest - of_user


def _factorise(layout: Layout, residual: Dense, progress: Progress) -> tuple[Dense, Dense]:
    """The mean and the second moment of each item's loadings."""
    # Erratic raters count for less.
    trust = layout.spread(((layout.user_sums(residual**2) + 10) / (layout.per_user + 10)) ** -0.7)
    by_user = layout.matrix(np.full_like(residual, 1 / NOISE)), layout.matrix(residual / NOISE)
    by_item = (
        layout.matrix(trust / NOISE).T.tocsr(),
        layout.matrix(trust * residual / NOISE).T.tocsr(),
    )
    audience = layout.matrix(layout.per_item.astype(np.float32)[layout.column] ** -0.5)

    # Under a prior that is tight for the amount of data, every factor shrinks to nothing.
    precision = min(MOST_PRECISION, len(residual) ** 0.5, 5 + len(layout.item))
    loading = _leading_directions(by_user[1], by_item[1]) / (5 * precision) ** 0.5
    moments = loading[:, :, None] * loading[:, None, :]
    expected = np.zeros_like(loading)
    no_taste = np.zeros((len(layout.per_user), FACTORS), np.float32)
    for done in range(ROUNDS):
        progress("Fitting factors", (done + 1) / (ROUNDS + 1))
        tastes = _posterior(*by_user, loading, moments, no_taste, 1.0)
        loading, moments = _posterior(*by_item, *tastes, expected, precision)
        expected = _expected_from_audience(audience, loading)
    return loading, moments


def _leading_directions(by_user: Sparse, by_item: Sparse) -> Dense:
    """Loadings of unit size to start from, along the residuals' strongest patterns."""
    count = by_item.shape[0]
    directions = np.random.default_rng(0).standard_normal((count, FACTORS), np.float32)
    for _ in range(4):
        directions = np.linalg.qr(by_item @ (by_user @ directions)).Q
    directions *= count**0.5
    # Fewer items than factors give fewer directions.
    return np.pad(directions, [(0, 0), (0, FACTORS - directions.shape[1])])


def _posterior(
    weights: Sparse,
    weighted_residuals: Sparse,
    other_means: Dense,
    other_moments: Dense,
    prior_means: Dense,
    prior_precision: float,
) -> tuple[Dense, Dense]:
    """The means and second moments of one side's factors, given those of the other side."""
    count = len(prior_means)
    means = weighted_residuals @ other_means + prior_precision * prior_means
    moments = (weights @ other_moments.reshape(-1, FACTORS**2)).reshape(count, FACTORS, FACTORS)
    moments += prior_precision * np.eye(FACTORS, dtype=np.float32)
    step = BLOCK_CELLS // FACTORS**2
    for start in range(0, count, step):
        block = slice(start, start + step)
        covariance = np.linalg.inv(moments[block])
        means[block] = np.einsum("ijk,ik->ij", covariance, means[block])
        moments[block] = covariance + means[block, :, None] * means[block, None, :]
    return means, moments


def _expected_from_audience(audience: Sparse, loading: Dense) -> Dense:
    """Regress the loadings on who rated each item, so that items with like audiences pool."""

    def penalised(flat: Dense) -> Dense:
        effects = flat.reshape(-1, FACTORS)
        return (audience @ (audience.T @ effects) + AUDIENCE_PENALTY * effects).ravel()

    target = (audience @ loading).ravel()
    system = LinearOperator((len(target), len(target)), matvec=penalised, dtype=np.float32)
    effects, _ = cg(system, target, maxiter=12)
    return audience.T @ effects.reshape(-1, FACTORS)


def predictor_tables(rated: Columns, item_order: Ids, progress: Progress) -> dict[Table, Columns]:
    """The model is in the ratings' own units, so that it stays right when the scale changes."""
    low, span = rated["rating"].min(), np.ptp(rated["rating"])
    pairs = {name: rated[name] for name in ("user_id", "item_id")}
    rows, ids = arrange(pairs | {"interest": (rated["rating"] - low) / (span or 1)}, item_order)
    solved = solve_predictor(rows.user, rows.item, rows.interest, progress=progress)
    items, factors = solved.loading.shape
    return {
        predictor_items: {"item_id": ids, "expected": low + span * (solved.mean + solved.bias)},
        predictor_factors: {
            "item_id": np.repeat(ids, factors),
            "factor": np.tile(np.arange(factors), items),
            "loading": solved.loading.ravel(),
            "information": solved.information.ravel(),
        },
    }

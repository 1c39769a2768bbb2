"""Learn the item-to-item weights of the `items` method.

With z a rating scaled to 0..1 and x = z ** power, a user's score for item j is the sum of
x * weight[i, j] over the items i that they rated, plus prior[j]. Scoring scales that sum down for a
short history, so that the prior, which is popularity, counts most for newcomers. The exponents and
penalties here were set by hand, by nDCG on public ratings.

The most-rated items, the head, are regressed on one another (EASE; Steck, 2019). A pair with an
item outside the head gets a first-order estimate of the same weight, which needs no inverse.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tastesim.model.matrices import (
    BLOCK_CELLS,
    Dense,
    Ids,
    Indices,
    Layout,
    Sparse,
    Values,
    gram,
    invert,
    prefetch_map,
)
from tastesim.progress import Progress, silent

Rows: TypeAlias = Iterator[tuple[NDArray[np.int32], Dense]]
"""The columns and values of each row of a matrix."""

LIKED_FROM = 0.75
POWERS = np.arange(15, 41) / 10
REFIT_STEPS = 3
TAIL_PAIRS = 100_000_000
PRIOR_SIZE = 0.002
"""Small enough to leave a long history's list to the weights, where those are reliable."""
PROBED_ITEMS = 500
FEWEST_ROWS = 32


@dataclass(frozen=True)
class ItemWeights:
    """Weights sorted by source, then target, and one prior for each rated item, sorted by item."""

    source: Ids
    target: Ids
    weight: Values
    item: Ids
    prior: Values
    power: float


def solve_item_weights(
    users: Ids | Indices,
    items: Ids | Indices,
    z: Values,
    *,
    regularization: float = 1.0,
    keep: int = 52,
    progress: Progress = silent,
) -> ItemWeights:
    """Fit at least one rating, sorted by user.

    `regularization` multiplies the penalty derived from the data, and `keep` is how many weights
    the average rating reaches, which sets the time that an answer takes.
    """
    progress("Comparing items", 0.0)
    layout = Layout.of(users, items)
    power = liking_power(z)
    x = z.astype(np.float32) ** power
    popularity = layout.item_sums(x)
    # Heavy raters would otherwise decide most pairs.
    x *= layout.spread((layout.per_user / layout.per_user.mean()) ** -0.2)
    energy = layout.item_sums(x**2)
    penalty = regularization * _penalty(energy, layout.user_sums(x**2))
    size = min(head_size(len(z)), len(energy))
    matrix = layout.matrix(x)

    products = gram(matrix[:, :size])
    prior = _prior(popularity, matrix, products)
    products[np.diag_indices(size)] += penalty[:size]
    progress("Solving", 0.4)
    head, unexplained = _regress(products)

    candidates = _candidates(head, matrix, _first_order(layout, x, energy + penalty, size))
    weights = _most_useful(candidates, layout.per_item, keep, progress)
    _refit(weights, products, penalty[:size])
    # An item that the others explain well would otherwise be counted through each of them.
    damping = np.ones(len(energy))
    damping[:size] = (penalty[:size] / unexplained) ** 0.5
    weights.data *= damping[weights.indices]
    return _by_id(weights, layout.item, prior, power)


def liking_power(z: Values) -> float:
    """The power at which z ** power is, on average, the chance that a rating is a liking."""
    counts = np.bincount(np.rint(z * 100).astype(np.uint8), minlength=101)
    levels = np.arange(101) / 100
    gaps = (levels ** POWERS[:, None] - (levels >= LIKED_FROM)) @ counts
    return float(POWERS[np.abs(gaps).argmin()])


def head_size(ratings: int) -> int:
    """How many items are solved exactly: the cost of more outgrows that of reading the ratings."""
    return int(np.clip(60 * ratings**0.25, 2000, 5000))


def _penalty(item_energy: Values, user_energy: Values) -> Values:
    """Each item's ridge penalty. Chance overlaps grow with both sums of squares."""
    typical_user = float(np.square(user_energy).sum() / max(user_energy.sum(), 1e-9))
    return 10 + typical_user + 20 * item_energy**0.4 + 0.6 * item_energy


def _prior(popularity: Values, matrix: Sparse, products: Dense) -> Values:
    """The mean liking of each item, scaled up where overlaps are mostly chance."""
    users = matrix.shape[0]
    # Among few users, popularity is no surer than overlaps are.
    trust = max(_reliability(matrix, products), 0.03) + 50 / users
    return popularity * float(PRIOR_SIZE / users / trust**1.5)


def _reliability(matrix: Sparse, products: Dense) -> float:
    """How far two halves of the users agree on which items go together: 1 fully, 0 by chance."""
    size = min(PROBED_ITEMS, len(products))
    half = np.flatnonzero(np.random.default_rng(0).random(matrix.shape[0]) < 0.5)
    of_half = gram(matrix[half, :size])
    one, other = _beyond_popularity(of_half), _beyond_popularity(products[:size, :size] - of_half)
    return float(4 * np.vdot(one, other) / max(np.square(one + other).sum(), 1e-9))


def _beyond_popularity(products: Dense) -> Values:
    """Each pair's overlap, less what it would be if users chose by popularity alone."""
    pairs = 1 - np.eye(len(products))
    totals = (products * pairs).sum(axis=0)
    beyond: Values = pairs * (products - np.outer(totals, totals) / max(totals.sum(), 1e-9))
    return beyond


def _regress(products: Dense) -> tuple[Dense, Dense]:
    """The weight of each row's item for each column's, and each column's remaining loss."""
    weights = invert(products)
    unexplained = np.reciprocal(weights.diagonal())
    weights *= -unexplained
    np.fill_diagonal(weights, 0)
    return weights, unexplained


def _first_order(layout: Layout, x: Dense, diagonal: Values, size: int) -> Sparse:
    """The items-by-users matrix whose product with the ratings estimates the weights."""
    share = x / diagonal.astype(np.float32)[layout.column]
    # A user's items repeat one another's evidence, which the exact solution would discount.
    share /= layout.spread(1 + 4 * layout.user_sums(share * x))
    share *= layout.spread(_affordable_users(layout, size))
    estimator = layout.matrix(share)
    estimator.eliminate_zeros()
    return estimator.T.tocsr()


def _affordable_users(layout: Layout, size: int) -> Values:
    """1 for each user, or 0 for the heaviest once the pairs outside the head grow too many.

    A user's pairs grow with the square of their ratings, while each pair counts for less.
    """
    pairs = layout.per_user * layout.user_sums((layout.column >= size).astype(np.float32))
    lightest = np.argsort(layout.per_user, kind="stable")
    affordable = np.zeros(len(pairs))
    affordable[lightest] = np.cumsum(pairs[lightest]) <= max(TAIL_PAIRS, 15 * len(layout.column))
    return affordable


def _candidates(head: Dense, matrix: Sparse, estimator: Sparse) -> Rows:
    """For each source item in turn, its possible targets and their weights."""
    size = len(head)
    head_targets = np.arange(size, dtype=np.int32)
    for exact, (targets, weights) in zip(
        head, _product_rows(estimator[:size], matrix[:, size:]), strict=True
    ):
        yield np.concatenate([head_targets, targets + size]), np.concatenate([exact, weights])
    for source, (targets, weights) in enumerate(_product_rows(estimator[size:], matrix), size):
        weights[targets == source] = 0
        yield targets, weights


def _product_rows(left: Sparse, right: Sparse) -> Rows:
    """The columns and values of each row of a product too large to hold whole."""
    # Each product also costs as much as one full row, so blocks of wide rows must not get too few.
    step = max(BLOCK_CELLS // 4 // max(right.shape[1], 1), FEWEST_ROWS)
    for block in prefetch_map(
        lambda at: left[at : at + step] @ right, range(0, left.shape[0], step)
    ):
        for begin, end in pairwise(block.indptr):
            yield block.indices[begin:end], block.data[begin:end]


def _most_useful(candidates: Rows, per_item: Ids, keep: int, progress: Progress) -> Sparse:
    """Keep the weights most likely to change a list: large ones, for often-rated targets."""
    count = len(per_item)
    reach = per_item.astype(np.float32) ** 0.3

    def use(targets: NDArray[np.int32], weights: Dense) -> Dense:
        uses: Dense = np.maximum(weights, -0.6 * weights) * reach[targets]
        return uses

    # A handful of ratings cannot support many weights, and most items have only a handful.
    limits = np.minimum(2 * keep, 16 + 4 * per_item)
    kept_targets, kept_weights = [], []
    for source, (targets, weights) in enumerate(candidates):
        if source % 1000 == 0:
            progress("Choosing weights", 0.6 + 0.3 * source / count)
        limit = min(limits[source], len(targets))
        best = np.argpartition(-use(targets, weights), limit - 1)[:limit]
        best = best[weights[best] != 0]
        kept_targets.append(targets[best])
        kept_weights.append(weights[best])
    sources = np.repeat(np.arange(count), list(map(len, kept_targets)))
    targets, weights = np.concatenate(kept_targets), np.concatenate(kept_weights)

    # A weight is read once for each rating of its source, which is what `keep` budgets.
    # Dividing by the source's size spares a source whose weights are all small from losing all.
    uses = use(targets, weights).astype(np.float64)
    order = np.argsort(-uses / np.bincount(sources, uses**2)[sources] ** 0.125)
    best = order[np.cumsum(per_item[sources[order]]) <= keep * per_item.sum()]
    return csr_array((weights[best], (sources[best], targets[best])), shape=(count, count))


def _refit(weights: Sparse, products: Dense, penalty: Values) -> None:
    """Let the head's kept weights stand in for the dropped ones, by conjugate gradients."""
    size = len(products)
    entries = weights.tocoo()
    in_head = (entries.row < size) & (entries.col < size)
    source, target = entries.row[in_head], entries.col[in_head]

    def times_products(values: Dense) -> Dense:
        transposed = csr_array((values, (target, source)), shape=products.shape)
        response: Dense = (transposed @ products)[target, source]
        return response

    def by_target(values: Dense) -> Dense:
        return np.bincount(target, values).astype(np.float32)[target] + np.float32(1e-30)

    # Dropping weights has already regularised, so the steps are sized for a lighter penalty.
    relief = (0.7 * penalty).astype(np.float32)[source]
    diagonal = products.diagonal()[source] - relief
    slope = products[source, target] - times_products(weights.data[in_head])
    direction, last_gain = np.zeros_like(slope), np.ones_like(slope)
    for _ in range(REFIT_STEPS):
        gain = by_target(slope**2 / diagonal)
        direction = slope / diagonal + direction / last_gain * gain
        response = times_products(direction) - relief * direction
        length = gain / by_target(direction * response)
        weights.data[in_head] += length * direction
        slope, last_gain = slope - length * response, gain


def _by_id(weights: Sparse, item: Ids, prior: Values, power: float) -> ItemWeights:
    order = np.argsort(item)
    entries = weights[order][:, order].sorted_indices().tocoo()
    ids = item[order]
    weight = entries.data.astype(np.float64)
    return ItemWeights(ids[entries.row], ids[entries.col], weight, ids, prior[order], power)

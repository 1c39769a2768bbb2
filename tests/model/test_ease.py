"""The list solver, against plain dense algebra and on awkward data."""

import numpy as np
import pytest

from tastesim.model import ease, matrices
from tastesim.model.ease import liking_power, solve_item_weights


def two_camps(users=120, items=30, seed=0):
    """A grid of z, NaN where unrated. Even users mostly rate even items, and odd ones odd."""
    random = np.random.default_rng(seed)
    own = np.add.outer(np.arange(users), np.arange(items)) % 2 == 0
    rated = random.random(own.shape) < np.where(own, 0.6, 0.05)
    return np.where(rated, random.integers(1, 5, own.shape) / 4, np.nan)


def solve(grid, **options):
    users, items = np.nonzero(~np.isnan(grid))
    return solve_item_weights(users, items, grid[users, items], **options)


def as_matrix(model):
    weights = np.zeros((len(model.item), len(model.item)))
    weights[model.source, model.target] = model.weight
    return weights


@pytest.mark.parametrize("regularization", [0.25, 1, 4])
def test_unpruned_weights_are_one_ridge_regression_per_item(regularization, monkeypatch):
    """Likes, ten from each user, so that no power and no weighting of users comes into it."""
    x = np.random.default_rng(0).permuted(np.tile(np.arange(30) < 10, (120, 1)), axis=1) * 1.0
    monkeypatch.setattr(ease, "_penalty", lambda items, users: np.full(len(items), 25.0))
    weights = as_matrix(solve(np.where(x, 1, np.nan), regularization=regularization))
    for target in range(30):
        others = np.arange(30) != target
        inputs = np.vstack([x[:, others], np.eye(29) * (25 * regularization) ** 0.5])
        fit = np.linalg.lstsq(inputs, np.pad(x[:, target], (0, 29)))[0]
        damping = weights[others, target] @ fit / (fit @ fit)
        assert 0.3 < damping < 1
        assert weights[others, target] == pytest.approx(damping * fit, abs=1e-5)


def test_the_default_penalty_ranks_hidden_ratings_better_than_hardly_any():
    grid = two_camps(users=40)
    is_own = np.add.outer(np.arange(40), np.arange(30)) % 2 == 0

    def in_own_camp(regularization):
        scores = np.nan_to_num(grid) @ as_matrix(solve(grid, regularization=regularization))
        best = np.argsort(-np.where(np.isnan(grid), scores, -np.inf), axis=1)[:, :4]
        return np.take_along_axis(is_own, best, axis=1).mean()

    assert in_own_camp(1) > max(0.85, in_own_camp(0.001) + 0.1)


def test_refitting_brings_pruned_scores_closer_to_the_unpruned(monkeypatch):
    grid = two_camps()
    x = np.nan_to_num(grid) ** 1.5
    full, refitted = as_matrix(solve(grid)), as_matrix(solve(grid, keep=6))
    monkeypatch.setattr(ease, "REFIT_STEPS", 0)
    pruned = as_matrix(solve(grid, keep=6))
    assert np.average((refitted != 0).sum(axis=1), weights=(grid > 0).sum(axis=0)) == pytest.approx(
        6, abs=0.05
    )
    assert np.linalg.norm(x @ (refitted - full)) < 0.9 * np.linalg.norm(x @ (pruned - full))


def test_items_outside_the_head_give_and_get_weights_within_their_camp(monkeypatch):
    monkeypatch.setattr(ease, "head_size", lambda ratings: 10)
    model = solve(two_camps(), keep=12)
    assert set(model.source) == set(model.target) == set(range(30))
    assert (model.source != model.target).all()
    assert (as_matrix(model).argmax(axis=1) % 2 == np.arange(30) % 2).all()


def test_the_heaviest_user_is_left_out_of_the_tail_when_pairs_are_too_many(monkeypatch):
    monkeypatch.setattr(ease, "head_size", lambda ratings: 1)
    grid = np.full((2, 40), 1.0)
    grid[1, 3:] = np.nan
    assert set(solve(grid).source) == set(range(40))
    monkeypatch.setattr(ease, "TAIL_PAIRS", 100)
    assert set(solve(grid).source) == {0, 1, 2}


def test_block_size_and_the_choice_of_product_change_nothing(monkeypatch):
    monkeypatch.setattr(ease, "head_size", lambda ratings: 10)
    whole = as_matrix(solve(two_camps()))
    monkeypatch.setattr(matrices, "BLOCK_CELLS", 70)
    monkeypatch.setattr(ease, "BLOCK_CELLS", 20)
    assert as_matrix(solve(two_camps())) == pytest.approx(whole, abs=1e-6)
    monkeypatch.setattr(matrices, "DENSE_SPEEDUP", 0)
    assert as_matrix(solve(two_camps())) == pytest.approx(whole, abs=1e-6)


def test_database_ids_come_back_sorted_with_the_same_weights():
    grid = two_camps()
    users, items = np.nonzero(~np.isnan(grid))
    plain = solve(grid)
    model = solve_item_weights(users * 7 + 3, items * 10**12 + 5, grid[users, items])
    pairs = list(zip(model.source, model.target, strict=True))
    assert pairs == sorted(set(pairs))
    assert (model.source == plain.source * 10**12 + 5).all()
    assert (model.item == np.arange(30) * 10**12 + 5).all()
    assert (model.weight == plain.weight).all()
    popularity = np.nansum(grid**model.power, axis=0)
    assert model.prior / model.prior.max() == pytest.approx(popularity / popularity.max())


def test_popularity_counts_for_more_where_overlaps_are_chance():
    grid = two_camps(users=1000)
    # Each item keeps its ratings, but they go to users at random.
    shuffled = np.random.default_rng(0).permuted(grid, axis=0)
    assert (solve(shuffled).prior > 10 * solve(grid).prior).all()


def test_popularity_counts_for_less_among_few_users():
    assert solve(two_camps(users=20)).prior.max() < solve(two_camps(users=1000)).prior.min()


@pytest.mark.parametrize(
    ("z", "power"),
    [([1.0], 1.5), ([1, 0.5, 0.5, 0.5, 0], 4.0), ([0.8, 0.6], 2.0), ([0.75, 0.25], 1.5)],
)
def test_rarer_likings_raise_the_power(z, power):
    assert liking_power(np.array(z)) == power


@pytest.mark.parametrize(
    ("grid", "weights"),
    [
        ([[1.0]], 0),
        ([[1.0, 0.5, 0.25]], 6),
        ([[1.0], [0.5], [0.0]], 0),
        ([[1.0, 1.0], [1.0, 1.0]], 2),
        ([[0.0, 0.0], [0.0, 0.0]], 0),
        ([[1.0, np.nan], [np.nan, 1.0]], 0),
    ],
    ids=["one rating", "one user", "one item", "constant", "all lowest", "nothing shared"],
)
@pytest.mark.parametrize("head", [1, 2000])
@pytest.mark.filterwarnings("error")
def test_degenerate_data_gives_a_finite_model(grid, weights, head, monkeypatch):
    monkeypatch.setattr(ease, "head_size", lambda ratings: head)
    model = solve(np.array(grid))
    assert len(model.weight) == weights
    assert ((model.weight > 0) & (model.weight < 1)).all()
    assert len(model.prior) == len(grid[0])
    assert np.isfinite(model.prior).all()


@pytest.mark.parametrize("regularization", [0.001, 1000])
@pytest.mark.parametrize("shape", [(1, 300), (3, 300), (300, 100), (50_000, 3)])
@pytest.mark.filterwarnings("error")
def test_identical_items_get_sound_weights_at_either_end_of_the_range(shape, regularization):
    model = solve(np.full(shape, 0.9), regularization=regularization)
    assert len(set(model.source)) == shape[1]
    assert ((model.weight > 0) & (model.weight < 1)).all()

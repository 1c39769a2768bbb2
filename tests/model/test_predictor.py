"""The rating solver, read through the formula that SQL applies to its output."""

import numpy as np
import pytest

from tastesim.model import predictor
from tastesim.model.predictor import USER_DAMPING, solve_predictor


def solve(grid):
    users, items = np.nonzero(~np.isnan(grid))
    return solve_predictor(users, items, grid[users, items])


def predict(model, grid):
    rated = ~np.isnan(grid)
    rest = np.nan_to_num(grid - model.mean - model.bias)
    user_bias = (rest.sum(axis=1) / (rated.sum(axis=1) + USER_DAMPING))[:, None]
    taste = (rated * (rest - user_bias)) @ model.loading / (1 + rated @ model.information)
    return model.mean + model.bias + user_bias + taste @ model.loading.T


@pytest.fixture(scope="module")
def planted():
    """True z from biases and two tastes, and a noisy half of it."""
    random = np.random.default_rng(0)
    tastes = random.normal(size=(400, 2)) @ random.normal(size=(2, 60))
    truth = 0.5 + 0.08 * tastes + random.normal(0, 0.05, 60) + random.normal(0, 0.05, (400, 1))
    noisy = truth + random.normal(0, 0.08, truth.shape)
    return truth, np.where(random.random(truth.shape) < 0.5, noisy, np.nan)


def test_users_that_training_never_saw_get_their_planted_tastes(planted):
    truth, grid = planted
    errors = (predict(solve(grid[:300]), grid[300:]) - truth[300:])[np.isnan(grid[300:])]
    # Biases alone would leave about 0.11, and one rating has a noise of 0.08.
    assert np.sqrt(np.mean(errors**2)) < 0.06


@pytest.mark.parametrize(
    ("shape", "bound"), [((20, 10), 0.32), ((30, 12), 0.22), ((120, 18), 0.15)]
)
def test_a_class_survey_is_enough_to_learn_two_camps(shape, bound):
    random = np.random.default_rng(0)
    agrees = np.add.outer(np.arange(shape[0]), np.arange(shape[1])) % 2
    truth = 0.125 + 0.75 * agrees
    rated = random.random(shape) < 0.7
    grid = np.where(rated, truth + random.choice([-0.125, 0.125], shape), np.nan)
    errors = (predict(solve(grid), grid) - truth)[~rated]
    # Biases alone would leave 0.375.
    assert np.sqrt(np.mean(errors**2)) < bound


def test_biases_are_the_ridge_solution(planted):
    grid = planted[1][:40, :12]
    users, items = np.nonzero(~np.isnan(grid))
    design = np.hstack([np.eye(12)[items], np.eye(40)[users]])
    penalty = np.diag([predictor.ITEM_DAMPING] * 12 + [USER_DAMPING] * 40)
    centred = grid[users, items] - np.nanmean(grid)
    expected = np.linalg.solve(design.T @ design + penalty, design.T @ centred)[:12]
    assert solve(grid).bias == pytest.approx(expected, abs=1e-4)


def test_ids_and_block_size_change_nothing(planted, monkeypatch):
    grid = planted[1][:80]
    plain = solve(grid)
    users, items = np.nonzero(~np.isnan(grid))
    monkeypatch.setattr(predictor, "BLOCK_CELLS", 7 * predictor.FACTORS**2)
    model = solve_predictor(users * 3 + 1, items * 10**12 + 5, grid[users, items])
    assert (model.item == np.arange(60) * 10**12 + 5).all()
    assert predict(model, grid) == pytest.approx(predict(plain, grid), abs=1e-6)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (30, 20)])
@pytest.mark.parametrize("z", [0.0, 0.3, 1.0])
@pytest.mark.filterwarnings("error")
def test_constant_ratings_predict_that_constant(shape, z):
    grid = np.full(shape, z)
    assert predict(solve(grid), grid) == pytest.approx(grid)


@pytest.mark.parametrize("grid", [[[0.0, 0.5, 1.0]], [[0.0], [0.5], [1.0]]])
@pytest.mark.filterwarnings("error")
def test_one_user_or_one_item_keeps_the_order_of_the_ratings(grid):
    predicted = predict(solve(np.array(grid)), np.array(grid)).ravel()
    assert 0 < predicted[0] < predicted[1] < predicted[2] < 1

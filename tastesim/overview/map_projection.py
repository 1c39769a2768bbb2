"""The map's arithmetic: principal components, multidimensional scaling and k-means."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans, vq
from scipy.spatial.distance import cdist

Array = NDArray[Any]
_DIMENSIONS = 8  # what lies beyond them is mostly noise
_MOST_CLUSTERS = 5  # as many colours as are easy to tell apart
_NEARBY = 3  # people, among whom someone from outside the sample is put


def embed(grid: Array, fitted: int) -> tuple[Array, Array]:
    """Each row's point in the unit square, and its cluster, numbered from 0 in order of rows.

    `grid` has a row for each person, with NaN for what they did not rate. Only the first `fitted`
    rows shape the map. Any other joins those who are most like it, so that nobody moves.
    """
    features = _features(grid, fitted)
    tastes = _components(features[:fitted])
    points, clusters = _flattened(tastes), _clusters(tastes)
    nearby = cdist(features[fitted:], features[:fitted]).argsort(axis=1, kind="stable")[:, :_NEARBY]
    points = np.vstack([points, points[nearby].mean(axis=1)])
    return points.round(4), np.concatenate([clusters, clusters[nearby[:, 0]]])


def _features(grid: Array, fitted: int) -> Array:
    """What each person rated, and how that differs from the item's mean."""
    rated, values = ~np.isnan(grid), np.nan_to_num(grid)
    means = values[:fitted].sum(axis=0) / rated[:fitted].sum(axis=0).clip(1)
    features = np.hstack([rated, rated * (values - means) / (np.nanstd(grid[:fitted]) or 1)])
    scaled: Array = features / np.linalg.norm(features, axis=1, keepdims=True)
    return scaled


def _components(features: Array) -> Array:
    centred = features - features.mean(axis=0)
    strengths, axes = np.linalg.eigh(centred @ centred.T)
    # A class keeps all eight. A handful of people keep fewer, or all would be equally far apart.
    kept = min(_DIMENSIONS, max(2, round(len(features) ** 0.65)))
    tastes = (axes * np.sqrt(strengths.clip(0)))[:, ::-1][:, :kept].round(6)
    # A component's sign is arbitrary, and one person alone has only one component.
    return np.pad(tastes * np.where(tastes[0] < 0, -1, 1), [(0, 0), (0, 1)])


def _flattened(tastes: Array) -> Array:
    """Points in the unit square whose distances are near those of `tastes` (SMACOF)."""
    # The nudge lets people who start on one spot move apart.
    points = tastes[:, :2] + np.random.default_rng(0).normal(0, 1e-3, (len(tastes), 2))
    wanted = cdist(tastes, tastes)
    for _ in range(60):
        pull = wanted / cdist(points, points).clip(1e-6)
        points = (pull.sum(axis=1)[:, None] * points - pull @ points) / len(tastes)
    low, high = points.min(axis=0), points.max(axis=0)
    placed: Array = 0.5 + (points - (low + high) / 2) / max((high - low).max(), 1e-3)
    return placed.clip(0, 1)


def _clusters(tastes: Array) -> Array:
    count = min(_MOST_CLUSTERS, round((len(tastes) / 2) ** 0.5))  # the usual rule of thumb
    labels = vq(tastes, kmeans(tastes, count, seed=0)[0])[0].tolist()
    order = list(dict.fromkeys(labels))
    return np.array([order.index(label) for label in labels])

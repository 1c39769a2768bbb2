"""The few dozen numbers that turn evidence into edge weights, a bonus and a factor.

For a pair with standardised features φ and EASE weight e, and an item with popularities p:

    weight[c] = exp(level[c] + φ · (slopes + own_slopes[c])) + e · exp(ease[c])   in channel c
    bonus     = Σ exp(shares) · p / Σ p
    factor    = Π (1 + p) ^ (powers / sharpness)
"""

import json
from typing import NamedTuple, Self

import numpy as np

from tastesim.model.interactions import Interactions
from tastesim.model.matrices import Dense, Ids, Values
from tastesim.model.popularity import Popularity
from tastesim.recommend.sql.recency_weights import UNDATED
from tastesim.storage.arrays import Columns

FALLBACK_ITEMS = 100
LARGEST_EXPONENT = 12

# A fit starts from these, and with little data it stays near them. They are the rounded means of
# fits to five public sets.
USUAL_SLOPES = {
    "together": 0.1,
    "ease": 0.2,
    "source_raters": -0.15,
    "next": 0.1,
    "after": 0.1,
    "onward": 0.4,
    "backward": -0.1,
    "alike": 0.3,
    "alike_if_rare": 0.1,
}
USUAL_EASE = -1.2
USUAL_SHARE = -2.3
USUAL_SHARPNESS = 1.5
# What comes next in time follows an item's recent popularity, set against that of all time.
BY_DATE = {"powers": [-0.7, 1, 0], "sharpness": [1.1]}


class Blend(NamedTuple):
    level: Dense
    ease: Dense
    slopes: Dense
    own_slopes: Dense
    shares: Dense
    powers: Dense
    sharpness: Dense
    """The chance of being chosen grows as the score to this power."""

    @classmethod
    def usual(cls, names: list[str], channels: int, popularities: int) -> Self:
        return cls(
            np.zeros(channels, "f"),
            np.full(channels, USUAL_EASE, "f"),
            np.array([USUAL_SLOPES.get(name, 0) for name in names], "f"),
            np.zeros((len(names), channels), "f"),
            np.full(popularities, USUAL_SHARE, "f"),
            np.zeros(popularities, "f"),
            np.array([USUAL_SHARPNESS], "f"),
        )

    def to_vector(self) -> Values:
        return np.concatenate([np.ravel(part) for part in self], dtype=np.float64)

    def from_vector(self, flat: Values) -> Self:
        """A blend of the same shape that has these numbers."""
        parts = np.split(flat.astype("f"), np.cumsum([part.size for part in self])[:-1])
        return type(self)(*(new.reshape(old.shape) for new, old in zip(parts, self, strict=True)))

    def learned(self, features: Dense) -> Dense:
        """The part of each pair's weights that is not EASE's. A column is a channel."""
        exponent = features @ (self.slopes[:, None] + self.own_slopes) + self.level
        weights: Dense = np.exp(np.minimum(exponent, LARGEST_EXPONENT, out=exponent), out=exponent)
        return weights

    def weights(self, features: Dense, ease: Dense) -> Dense:
        return self.learned(features) + ease[:, None] * np.exp(self.ease)

    def bonuses(self, popularity: Dense) -> Dense:
        """The parts of each item's bonus, in the columns of `popularity`."""
        everything = popularity.sum(axis=-2, keepdims=True) + 1e-12
        parts: Dense = popularity / everything * np.exp(self.shares)
        return parts

    def factor(self, popularity: Dense) -> Dense:
        factors: Dense = np.exp(np.log1p(popularity) @ (self.powers / self.sharpness))
        return factors

    def fallback_items(self, popularity: Dense) -> Ids:
        """The items that may be listed for their bonus alone."""
        alone = self.bonuses(popularity).sum(axis=1) * self.factor(popularity)
        return np.argsort(-alone, kind="stable")[
            : min(FALLBACK_ITEMS, max(np.count_nonzero(alone), 1))
        ]


class FittedBlend(NamedTuple):
    """A blend as it is stored with its model. The trends are renewed from it, and so is the model.

    Attributes:
        problem: What the fit depended on, apart from the rows: the signals and the settings.
        strengths: The size of each channel's strengths in a usual history.
        by_date: Whether its cases were held out by date, and so tell a visit from a return.
        findings: Sentences on which signals were useful.
        weight_unit, factor_unit: What the model's weights and factors were divided by.
        expires: The count of changes from which on a training fits it again, or None once it must.
    """

    blend: Blend
    popularity: Popularity
    problem: str
    strengths: list[float]
    by_date: bool
    findings: list[str]
    weight_unit: float = 1
    factor_unit: float = 1
    expires: int | None = None

    def to_json(self) -> str:
        return json.dumps([[part.tolist() for part in self.blend], *self[1:]])

    @classmethod
    def from_json(cls, text: str) -> Self:
        parts, popularity, *rest = json.loads(text)
        return cls(Blend(*(np.array(part, "f") for part in parts)), Popularity(*popularity), *rest)

    def visit_from(self, rows: Interactions) -> float:
        """The time from which on a user's latest item counts as part of a visit in progress."""
        return rows.visit_from if self.by_date else UNDATED

    def priors(self, counts: Dense) -> Columns:
        """The columns of `item_priors` that follow from each item's `Popularity.counts`."""
        bonuses = self.blend.bonuses(counts) / np.float32(self.weight_unit)
        is_fallback = np.zeros(len(counts), bool)
        is_fallback[self.blend.fallback_items(counts)] = True
        return {
            "prior": bonuses[:, 0],
            "trend": bonuses[:, 1:].sum(axis=1),
            "factor": self.blend.factor(counts) / np.float32(self.factor_unit),
            "unaided": is_fallback,
        }

"""The few dozen numbers that turn evidence into edge weights, a bonus and a factor.

For a pair with standardised features φ and EASE weight e, and an item with popularities p:

    weight[c] = exp(level[c] + φ · (slopes + own_slopes[c])) + e · exp(ease[c])   in channel c
    bonus     = Σ exp(shares) · p / Σ p
    factor    = Π (1 + p) ^ (powers / sharpness)
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tastesim.model.matrices import Dense, Ids, Values

UNAIDED = 100
LARGEST_EXPONENT = 12
OUTLYING = 20  # standard deviations, at which a feature is cut off

# Where a fit starts, and what little data leaves it at: round means of fits to five public sets.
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

    def flat(self) -> Values:
        return np.concatenate([np.ravel(part) for part in self], dtype=np.float64)

    def holding(self, flat: Values) -> Self:
        """A blend of the same shape."""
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
        parts: Dense = popularity / (popularity.sum(axis=0) + 1e-12) * np.exp(self.shares)
        return parts

    def factor(self, popularity: Dense) -> Dense:
        factors: Dense = np.exp(np.log1p(popularity) @ (self.powers / self.sharpness))
        return factors

    def unaided(self, popularity: Dense) -> Ids:
        """The items that may be listed for their bonus alone."""
        alone = self.bonuses(popularity).sum(axis=1) * self.factor(popularity)
        return np.argsort(-alone, kind="stable")[: min(UNAIDED, max(np.count_nonzero(alone), 1))]


@dataclass(frozen=True)
class Standardiser:
    mean: Dense
    spread: Dense

    @classmethod
    def of(cls, features: Dense) -> Self:
        sample = features[:: len(features) // 100_000 + 1].astype(np.float64)
        if not len(sample):
            sample = np.zeros((1, features.shape[1]))
        return cls(sample.mean(axis=0).astype("f"), sample.std(axis=0).astype("f") + 0.01)

    def apply(self, features: Dense) -> Dense:
        """In place."""
        features -= self.mean
        features /= self.spread
        return np.clip(features, -OUTLYING, OUTLYING, out=features)

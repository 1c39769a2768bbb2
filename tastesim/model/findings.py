"""What a fit found useful: how much worse held-out lists get when each signal is taken away."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tastesim.model.blend import Blend
from tastesim.model.fitting import Shortlist
from tastesim.model.matrices import Dense
from tastesim.model.signals import Signals

LEAST_CASES = 50
SURE_FROM = 3  # standard errors; the gains are measured on the cases that the blend was fitted to


@dataclass(frozen=True)
class Findings:
    """For each signal, the share by which it raised nDCG@10, or 0 where that may be chance."""

    gains: dict[str, float]

    def sentences(self) -> list[str]:
        if not self.gains:
            return []
        ranked = sorted(self.gains.items(), key=lambda pair: -pair[1])
        useful = [f"{signal} (+{gain:.0%})" for signal, gain in ranked if gain]
        idle = [signal for signal, gain in ranked if not gain]
        return [
            *([f"Held-out lists gained from {_listed(useful, 'and')}."] if useful else []),
            *([f"No clear gain came from {_listed(idle, 'or')}."] if idle else []),
        ]


def _listed(words: list[str], joiner: str) -> str:
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else words[0]


def measure(shortlist: Shortlist, blend: Blend, names: list[str], signals: Signals) -> Findings:
    if len(shortlist.case) < LEAST_CASES:
        return Findings({})

    def totals(features: Dense, channels: list[int] | int = 1) -> Dense:
        return shortlist.totals(blend.weights(features, shortlist.ease) * np.array(channels, "f"))

    features, popularity, item = shortlist.features, shortlist.popularity, shortlist.item

    def scores(total: Dense, counts: Dense = popularity) -> Dense:
        found: Dense = blend.factor(counts)[item] * (total + blend.bonuses(counts).sum(1)[item])
        return found

    def blanked(word: str) -> Dense:
        """With some features at their mean."""
        others: Dense = features * np.array([word not in name for name in names])
        return others

    def without() -> Iterator[tuple[str, Dense]]:
        if signals.ordered:
            yield "each user's latest items", scores(totals(features, [1, 0, 0, 1]))
            blind = features.copy()
            for pair in (("after", "before"), ("onward", "backward")):
                columns = [names.index(name) for name in pair]
                blind[:, columns] = blind[:, columns].mean(axis=1, keepdims=True)
            blind[:, names.index("next")] = blind[:, names.index("after")]
            yield "what follows what", scores(totals(blind))
        if signals.ordered or signals.dated:
            steady = popularity[:, :1] * popularity.sum(axis=0) / popularity[:, 0].sum()
            yield "trends", scores(totals(blanked("lateness")), steady)
        if signals.described:
            yield "the catalogue", scores(totals(blanked("alike")))

    quality, gains = shortlist.quality(scores(totals(features))), {}
    for signal, worse in without():
        loss = quality - shortlist.quality(worse)
        gain = float(loss.sum() / max(quality.sum() - loss.sum(), 1e-9))
        is_sure = loss.mean() > SURE_FROM * loss.std() / len(loss) ** 0.5 and gain >= 0.01
        gains[signal] = gain if is_sure else 0
    return Findings(gains)

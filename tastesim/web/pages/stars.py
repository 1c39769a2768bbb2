"""Which ratings the page offers, for any scale."""

import math
from dataclasses import dataclass
from typing import Literal

from tastesim.database import Database

_MOST_BUTTONS = 11


@dataclass(frozen=True)
class Picker:
    kind: Literal["like", "stars", "numbers", "slider"]
    low: float
    high: float
    step: float

    @property
    def values(self) -> list[float]:
        count = round((self.high - self.low) / self.step)
        return [self.low + place * self.step for place in range(count + 1)]


def picker_for(db: Database) -> Picker:
    scale = db.scale()
    if scale.likes:
        return Picker("like", 1, 1, 1)
    low, high = scale.range or (1, 5)
    step = db.rating_step() if low % 0.5 == high % 0.5 == 0 else None
    if step and (low % 1 or high % 1):
        step = 0.5
    if step and 0 < low <= 1 and 3 <= high <= 5:
        return Picker("stars", low, high, step)
    if step and (high - low) / step < _MOST_BUTTONS:
        return Picker("numbers", low, high, step)
    return Picker("slider", low, high, step or 10 ** math.floor(math.log10((high - low or 1) / 50)))

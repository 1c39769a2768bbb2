"""Which ratings the page offers, for any scale."""

import math
from dataclasses import dataclass
from typing import Literal

from tastesim.database import Database
from tastesim.errors import InputError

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

    def check(self, rating: float) -> None:
        """Refuse a rating that the control does not offer."""
        is_between_steps = self.step >= 0.5 and (rating - self.low) % self.step
        if is_between_steps or not self.low <= rating <= self.high:
            raise InputError(
                f"Ratings here run from {self.low:g} to {self.high:g}, in steps of {self.step:g}.",
                "Give one of those.",
            )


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

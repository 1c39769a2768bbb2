"""How popular each item is: over all time, and lately.

"Lately" is measured in visits, not in days. A row's age is the number of visits that came after it,
and a visit is one user's rows of one day. So a quiet month ages nothing, and a bot or a wrongly
dated row ages the rest by one visit only.
"""

from typing import NamedTuple, Self

import numpy as np

from tastesim.model.interactions import Interactions
from tastesim.model.matrices import Dense, Values, sums_by
from tastesim.model.signals import Signals
from tastesim.recommend.sql.interests import LIKED_FROM
from tastesim.recommend.sql.recency_weights import UNDATED

HALF_LIVES = (0.05, 0.01)  # These shares of all visits did best on validation rows.
NEWEST_ROWS = 50_000
"""Renewing the trends reads only this many rows, so on larger data the half-lives stop growing."""


class Popularity(NamedTuple):
    """Which counts of an item a model uses. The first is over all time, and the rest are trends."""

    power: float
    half_lives: list[float]
    """In visits. There are none where the dates tell nothing."""
    by_order: bool
    """Whether, for want of dates, the trend is how late in users' histories an item comes."""

    @classmethod
    def suited_to(cls, rows: Interactions, signals: Signals, power: float) -> Self:
        if not signals.dated:
            return cls(power, [], signals.ordered)
        visits = len(rows.visit_times) * min(4 * NEWEST_ROWS / np.sum(rows.time > UNDATED), 1)
        return cls(power, [float(share * visits) for share in HALF_LIVES], False)

    def counts(self, rows: Interactions, all_time: Values | None = None) -> Dense:
        """A row for each item. With `all_time`, `rows` need only be the newest."""
        columns = [all_liking(rows, self.power) if all_time is None else all_time]
        if self.by_order:
            columns.append(late_liking(rows, self.power))
        if self.half_lives:
            dated = rows.take(rows.time > UNDATED)
            age = len(rows.visit_times) - np.searchsorted(rows.visit_times, dated.time, "right")
            liking = dated.interest**self.power
            for half_life in self.half_lives:
                weight = 0.5 ** np.minimum(age / half_life, 60)
                columns.append(sums_by(dated.item, liking * weight, rows.items))
        return np.array(columns, np.float32).T


def liking_of(raters: Values, interest: Values, power: float) -> Values:
    """An item's popularity over all time, from the two sums that `item_totals` keeps for it."""
    liking: Values = raters * (interest / np.maximum(raters, 1)) ** power
    return liking


def all_liking(rows: Interactions, power: float) -> Values:
    raters = np.bincount(rows.item, minlength=rows.items).astype(np.float64)
    return liking_of(raters, sums_by(rows.item, rows.interest, rows.items), power)


def late_liking(rows: Interactions, power: float) -> Values:
    """Each item's summed liking, in which a user's last rows count most and their first little."""
    newer, tied = rows.places
    weight = (1 - (newer + tied / 2) / rows.count) ** 2
    return sums_by(rows.item, rows.interest**power * weight, rows.items)


def last_liked(rows: Interactions) -> Values:
    """When someone last liked each item, or 0."""
    liked, times = rows.interest >= LIKED_FROM, np.zeros(rows.items)
    np.maximum.at(times, rows.item[liked], rows.time[liked])
    return times

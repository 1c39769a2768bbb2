"""What time tells: which items count most for a user, what follows what, and what is rising."""

from typing import NamedTuple

import numpy as np

from tastesim.model.interactions import DAY, Interactions
from tastesim.model.matrices import Dense, Sparse, sparse
from tastesim.recommend.sql.recency_weights import (
    LASTING_POWER,
    MOST_SOURCES,
    RATES,
    SHORT_HISTORY,
    UNDATED,
)

# Set by hand. A slower decay and a third, shorter half-life gained nothing on validation rows.
WINDOW = 10  # rows after an item that count as following it
DECAY = 0.7  # for each row between the two
SESSION = 1800  # seconds
HALF_LIVES = (0.05, 0.01)  # of the data's span


def strengths(rows: Interactions, power: float, *, ordered: bool) -> Dense:
    """Each row's strength as a source, with a column for each channel, as `scoring/fades.py`."""
    liking, count = rows.interest**power, rows.count
    whole = liking * count / (count + SHORT_HISTORY)
    if not ordered:
        return whole.astype(np.float32)[:, None]
    newer, tied = rows.places
    fading = [np.sqrt(liking) * (rate**newer - rate ** (newer + tied)) / tied for rate in RATES]
    lasting = ((newer + tied + 1) ** LASTING_POWER - (newer + 1) ** LASTING_POWER) / tied
    lasting *= liking / ((count + 1) ** LASTING_POWER - 1)
    return (np.array([whole, *fading, lasting]) * (newer < MOST_SOURCES)).T.astype(np.float32)


class Transitions(NamedTuple):
    """Items by items, summed over users, and counting less the more rows lie between the two."""

    next: Sparse
    """The column's item came straight after the row's."""
    after: Sparse
    """The column's item came later than the row's."""
    near: Sparse
    """In either order, or at one time."""
    session: Sparse
    """In either order, and within one visit."""


def transitions(rows: Interactions, liking: Dense) -> Transitions:
    newer, tied = rows.places
    place = (newer + (tied - 1) / 2).astype(np.float32)  # rows of one time share their mean place
    next_ = after = near = session = sparse(*np.zeros((3, 0)), rows.items)
    for step in range(1, WINDOW + 1):
        first = np.flatnonzero((rows.later >= step) & (rows.time > UNDATED))
        second = first + step
        gap = place[first] - place[second]
        weight = np.sqrt(liking[first]) * liking[second] * np.float32(DECAY) ** gap
        cells = rows.item[first], rows.item[second], rows.items
        after = after + sparse(weight * (gap > 0), *cells)
        if step == 1:
            next_ = sparse(weight * (gap == 1), *cells)
        near = near + sparse(weight, *cells)
        session = session + sparse(
            weight * (rows.time[second] - rows.time[first] < SESSION), *cells
        )
    return Transitions(next_, after, (near + near.T).tocsr(), (session + session.T).tocsr())


def popularity(rows: Interactions, liking: Dense, *, ordered: bool, dated: bool) -> Dense:
    """Each item's summed liking. The first column is over all time, and the others are trends.

    The first trend counts the rows that come late in their users' histories, and needs no dates.
    """
    weights = [np.ones(len(rows))]
    if ordered:
        newer, tied = rows.places
        weights.append((1 - (newer + tied / 2) / rows.count) ** 2)
    if dated:
        age = np.maximum(rows.period[1] - rows.time, 0) / max(rows.span, DAY)
        weights += [0.5 ** np.minimum(age / half_life, 60) for half_life in HALF_LIVES]
    sums = [np.bincount(rows.item, liking * weight, rows.items) for weight in weights]
    return np.array(sums, np.float32).T

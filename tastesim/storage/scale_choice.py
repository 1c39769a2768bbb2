"""The scale that a batch of ratings would give, before any database holds them.

The rules are SQL, for the triggers. Here they run in a SQLite database in memory.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from sqlalchemy import Double, column, literal, select, table
from sqlalchemy.dialects import sqlite

from tastesim.storage.dialects import Query, constant, render
from tastesim.storage.scale import Range, Scale
from tastesim.storage.schema import scale_rules
from tastesim.storage.schema.scale_rules import MOST_OUTLIERS, STORED_FROM

ENDS = MOST_OUTLIERS + 1
"""Of a large batch, only so many of the lowest ratings and of the highest matter."""
_OUTLIERS_FROM = 20  # ratings; among fewer, none can be said to lie far from the rest
_BATCH = table("batch", column("rating", Double))


def inlier_range(ratings: Iterable[float], count: int) -> Range:
    """The range of `count` ratings, but for a few that lie far from all the rest.

    `ratings` are all of them, or the `ENDS` at each end.
    """
    ratings = sorted(ratings)
    if count < _OUTLIERS_FROM:
        return ratings[0], ratings[-1]
    low, high = _answer(scale_rules.inliers(_BATCH, literal(count)), ratings)
    return low, high


def scale_for(ratings: Iterable[float], count: int) -> Scale:
    """The scale of a database with just these ratings, given as for `inlier_range`."""
    ratings = sorted(ratings)
    stored, is_guarded = (ratings[0], ratings[-1]), count >= STORED_FROM
    low, high = map(constant, stored)
    if not is_guarded:
        ends = _answer(select(*scale_rules.provisional(low, high)))
    elif _answer(select(scale_rules.is_flat(low, high)))[0]:
        ends = stored
    else:
        ends = _answer(scale_rules.chosen(scale_rules.inliers(_BATCH, literal(count))), ratings)
    accepted = (ends[2], ends[3]) if len(ends) > 2 else None
    return Scale(False, None, stored, is_guarded, (ends[0], ends[1]), accepted)


def _answer(query: Query, ratings: list[float] | None = None) -> tuple[Any, ...]:
    ends = ratings or []
    ends = ends if len(ends) <= 2 * ENDS else ends[:ENDS] + ends[-ENDS:]
    with closing(sqlite3.connect(":memory:")) as memory:
        memory.execute("CREATE TABLE batch (rating REAL)")
        memory.executemany("INSERT INTO batch VALUES (?)", [(float(each),) for each in ends])
        return tuple(map(float, memory.execute(render(query, sqlite.dialect())).fetchone()))

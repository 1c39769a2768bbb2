"""The scale that a batch of ratings would give, before any database holds them.

The rules are SQL, for the triggers. Here they run in a SQLite database in memory.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from sqlalchemy import Connection, Double, column, exists, literal, select, table
from sqlalchemy.dialects import sqlite

from tastesim.storage.dialects import Query, constant, render
from tastesim.storage.scale import Range, Scale, read_scale
from tastesim.storage.schema import scale_rules
from tastesim.storage.schema.scale_rules import MOST_OUTLIERS, STORED_FROM
from tastesim.storage.schema.tables import models, settings
from tastesim.storage.store import Store

ENDS = MOST_OUTLIERS + 1
"""Of a large batch, only so many of the lowest ratings and of the highest matter."""
_OUTLIERS_FROM = 20  # ratings; among fewer, none can be said to lie far from the rest
_COMMON = ((1, 5), (0.5, 5), (1, 10), (0, 10))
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


def keep_trained_range(connection: Connection) -> None:
    """A model from before the scale was stored knows the range of the ratings as its scale.

    That range stands, and the lists with it, until `round_out`. Outliers do not count.
    """
    row = settings.c
    is_within = (row.auto_low <= row.lowest) & (row.highest <= row.auto_high)
    is_trained = exists().where(models.c.name == "items")
    keeping = settings.update().where(is_trained, is_within, row.accepts_low.is_not(None))
    connection.execute(keeping.values(auto_low=row.lowest, auto_high=row.highest))


def round_out(store: Store) -> None:
    """Before a training, widen a stored scale such as 4 to 5 into the one that it is a part of."""
    with store.reading() as connection:
        scale = read_scale(connection)
    if not (scale.automatic and scale.accepted) or scale.automatic in _COMMON:
        return
    ends = select(*(constant(end).label(f"end_{n}") for n, end in enumerate(scale.automatic)))
    low, high = _answer(scale_rules.chosen(ends))[:2]
    if (low, high) != scale.automatic:
        with store.writing() as connection:
            row = settings.c
            unchanged = (row.auto_low == scale.automatic[0]) & (row.auto_high == scale.automatic[1])
            connection.execute(
                settings.update().where(unchanged).values(auto_low=low, auto_high=high)
            )


def _answer(query: Query, ratings: list[float] | None = None) -> tuple[Any, ...]:
    ends = ratings or []
    ends = ends if len(ends) <= 2 * ENDS else ends[:ENDS] + ends[-ENDS:]
    with closing(sqlite3.connect(":memory:")) as memory:
        memory.execute("CREATE TABLE batch (rating REAL)")
        memory.executemany("INSERT INTO batch VALUES (?)", [(float(each),) for each in ends])
        return tuple(map(float, memory.execute(render(query, sqlite.dialect())).fetchone()))

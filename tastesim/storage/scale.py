"""The one rating scale, for scoring, imports and the page's stars, and which ratings fit it."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import Any

from sqlalchemy import Connection, Double, column, exists, func, literal, select, table
from sqlalchemy.dialects import sqlite

from tastesim.errors import ConflictError, InputError
from tastesim.messages import Phrase, Placeholder, command, hint, option
from tastesim.storage.dialects import Expression, Query, constant, render
from tastesim.storage.schema import scale_rules
from tastesim.storage.schema.scale_rules import MOST_OUTLIERS, STORED_FROM
from tastesim.storage.schema.tables import models, settings
from tastesim.storage.statements import fetch
from tastesim.storage.store import Store

Range = tuple[float, float]
SET_SCALE = command("config", "scale", Placeholder("LOW"), Placeholder("HIGH"))
_ROW = settings.c
_LOW = func.coalesce(_ROW.scale_low, _ROW.auto_low)
_HIGH = func.coalesce(_ROW.scale_high, _ROW.auto_high)


def scale_low() -> Expression:
    """NULL while there is no rating and no configured scale. With likes, both ends are 1."""
    return select(_LOW).correlate(None).scalar_subquery()


def scale_high() -> Expression:
    return select(_HIGH).correlate(None).scalar_subquery()


def scale_span() -> Expression:
    """From the lowest to the highest. NULL where they are equal, as with likes."""
    return select(func.nullif(_HIGH - _LOW, 0, type_=Double)).correlate(None).scalar_subquery()


def has_ratings(count: int) -> Expression:
    """Whether `count` or more ratings are stored."""
    return select(_ROW.stored_ratings).correlate(None).scalar_subquery() >= count


@dataclass(frozen=True, slots=True)
class Scale:
    """The rating scale.

    Attributes:
        likes: Whether the database holds likes, which are all 1.
        configured: The scale that `config` set, if any.
        stored: Bounds that no stored rating lies outside.
        guarded: Whether 50 or more ratings are stored.
        automatic: The scale that the ratings give.
        accepted: How far that may widen. None while it is provisional, and takes any rating.
    """

    likes: bool
    configured: Range | None
    stored: Range | None
    guarded: bool
    automatic: Range | None = None
    accepted: Range | None = None

    @property
    def range(self) -> Range | None:
        """The lowest and the highest rating of the scale."""
        return self.configured or self.automatic

    def check(self, rating: float, where: str = "") -> None:
        """Refuse a new rating that does not fit. `where` opens the message."""
        if self.likes and rating != 1:
            raise ConflictError(
                f"{where}This database holds likes, which do not mix with a rating of {rating:g}.",
                hint("give 1 for a like", "keep ratings in another " + option("db")),
            )
        limits = self.configured or self.accepted
        if limits and not limits[0] <= rating <= limits[1]:
            low, high = self.range or limits
            raise InputError(
                f"{where}The rating {rating:g} is outside the scale of {low:g} to {high:g}.",
                hint("correct it", "set a wider config scale: " + SET_SCALE),
            )


def outside(low: float, high: float) -> Phrase:
    """The command that lists the ratings outside a range."""
    rows = f"SELECT * FROM named_ratings WHERE rating NOT BETWEEN {low:.15g} AND {high:.15g}"
    return command("sql", rows)


def choose_again(connection: Connection) -> None:
    """Choose the automatic scale from the ratings as they are now."""
    for statement in (scale_rules.forget_scale(), *scale_rules.renewals()):
        connection.execute(statement)


def read_scale(connection: Connection) -> Scale:
    [(likes, count, *ends)] = fetch(connection, _scale_query())
    configured, stored, automatic, accepted = (
        None if low is None else (low, high)
        for low, high in zip(ends[::2], ends[1::2], strict=True)
    )
    return Scale(bool(likes), configured, stored, count >= STORED_FROM, automatic, accepted)


@cache
def _scale_query() -> Query:
    ends = ["scale_low", "scale_high", "lowest", "highest"]
    ends += ["auto_low", "auto_high", "accepts_low", "accepts_high"]
    return select(_ROW.likes, _ROW.stored_ratings, *(_ROW[name] for name in ends))


ENDS = MOST_OUTLIERS + 1
"""Only this many of the lowest ratings, and of the highest, can affect the choice of a scale."""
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
    low, high = _computed(scale_rules.inliers(_BATCH, literal(count)), ratings)
    return low, high


def scale_for(ratings: Iterable[float], count: int) -> Scale:
    """The scale of a database with just these ratings, given as for `inlier_range`."""
    ratings = sorted(ratings)
    stored, is_guarded = (ratings[0], ratings[-1]), count >= STORED_FROM
    low, high = map(constant, stored)
    if not is_guarded:
        ends = _computed(select(*scale_rules.provisional(low, high)))
    elif _computed(select(scale_rules.is_flat(low, high)))[0]:
        ends = stored
    else:
        ends = _computed(scale_rules.chosen(scale_rules.inliers(_BATCH, literal(count))), ratings)
    accepted = (ends[2], ends[3]) if len(ends) > 2 else None
    return Scale(False, None, stored, is_guarded, (ends[0], ends[1]), accepted)


def keep_trained_range(connection: Connection) -> None:
    """A model of 0.1.0 took the range of the ratings for the scale, so make that range the scale.

    Its lists then stay the same until the next training widens it. Outliers are left out.
    """
    row = settings.c
    is_within = (row.auto_low <= row.lowest) & (row.highest <= row.auto_high)
    is_trained = exists().where(models.c.name == "items")
    keeping = settings.update().where(is_trained, is_within, row.accepts_low.is_not(None))
    connection.execute(keeping.values(auto_low=row.lowest, auto_high=row.highest))


def widen_to_usual_scale(store: Store) -> None:
    """Before a training, widen a stored scale such as 4 to 5 into the one that it is a part of."""
    with store.reading() as connection:
        scale = read_scale(connection)
    if not (scale.automatic and scale.accepted) or scale.automatic in _COMMON:
        return
    ends = select(*(constant(end).label(f"end_{n}") for n, end in enumerate(scale.automatic)))
    low, high = _computed(scale_rules.chosen(ends))[:2]
    if (low, high) != scale.automatic:
        with store.writing() as connection:
            row = settings.c
            unchanged = (row.auto_low == scale.automatic[0]) & (row.auto_high == scale.automatic[1])
            connection.execute(
                settings.update().where(unchanged).values(auto_low=low, auto_high=high)
            )


def _computed(query: Query, ratings: list[float] | None = None) -> tuple[Any, ...]:
    """Run one of the triggers' rules on ratings that are not stored, in a scratch database."""
    ends = ratings or []
    ends = ends if len(ends) <= 2 * ENDS else ends[:ENDS] + ends[-ENDS:]
    with closing(sqlite3.connect(":memory:")) as memory:
        memory.execute("CREATE TABLE batch (rating REAL)")
        memory.executemany("INSERT INTO batch VALUES (?)", [(float(each),) for each in ends])
        return tuple(map(float, memory.execute(render(query, sqlite.dialect())).fetchone()))

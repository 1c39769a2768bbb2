"""The one rating scale, for scoring, imports and the page's stars, and which ratings fit it."""

from dataclasses import dataclass
from functools import cache

from sqlalchemy import Connection, Double, func, select

from tastesim.errors import ConflictError, InputError
from tastesim.messages import Phrase, Placeholder, command, hint, option
from tastesim.storage.dialects import Expression, Query
from tastesim.storage.schema import scale_rules
from tastesim.storage.schema.scale_rules import STORED_FROM
from tastesim.storage.schema.tables import settings
from tastesim.storage.statements import fetch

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
    for statement in (scale_rules.reopen(), *scale_rules.renewals()):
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
    ends = [
        "scale_low",
        "scale_high",
        "lowest",
        "highest",
        "auto_low",
        "auto_high",
        "accepts_low",
        "accepts_high",
    ]
    return select(_ROW.likes, _ROW.stored_ratings, *(_ROW[name] for name in ends))

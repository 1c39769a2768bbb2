"""The rating scale: what it is now, and which new ratings fit it."""

from dataclasses import dataclass
from functools import cache

from sqlalchemy import Connection, func, literal, select

from tastesim.errors import ConflictError, InputError
from tastesim.storage.dialects import Expression, Query
from tastesim.storage.schema.tables import item_totals, ratings, settings

GUARDED_FROM = 50  # with fewer ratings, their range says too little about the scale


def stored_low() -> Expression:
    return select(func.min(item_totals.c.low)).scalar_subquery()


def stored_high() -> Expression:
    return select(func.max(item_totals.c.high)).scalar_subquery()


def has_ratings(count: int) -> Expression:
    """Whether `count` or more ratings are stored. Counting them all would read them all."""
    last = select(literal(1)).select_from(ratings).limit(1).offset(count - 1)
    return last.scalar_subquery().is_not(None)


@dataclass(frozen=True, slots=True)
class Scale:
    likes: bool
    configured: tuple[float, float] | None
    stored: tuple[float, float] | None
    guarded: bool

    @property
    def range(self) -> tuple[float, float] | None:
        return self.configured or self.stored

    def check(self, rating: float, where: str = "") -> None:
        """Refuse a new rating that does not fit. `where` opens the message."""
        if self.likes and rating != 1:
            raise ConflictError(
                f"{where}This database holds likes, which do not mix with a rating of {rating:g}. "
                "Give 1 for a like, or keep ratings in another --db."
            )
        if self.configured:
            low, high = self.configured
            if not low <= rating <= high:
                raise InputError(
                    f"{where}The rating {rating:g} is outside the scale of {low:g} to {high:g}. "
                    "Correct it, or widen the scale with `tastesim config scale LOW HIGH`."
                )
        elif self.stored and self.guarded:
            low, high = self.stored
            if not low - (high - low) <= rating <= high + (high - low):
                raise InputError(
                    f"{where}The rating {rating:g} lies far outside the stored ratings, which run "
                    f"from {low:g} to {high:g}. Correct it, or if it is meant, set the scale with "
                    "`tastesim config scale LOW HIGH`."
                )


def read_scale(connection: Connection) -> Scale:
    likes, low, high, lowest, highest, guarded = connection.execute(_scale_query()).one()
    return Scale(
        likes,
        None if low is None else (low, high),
        None if lowest is None else (lowest, highest),
        bool(guarded),
    )


@cache
def _scale_query() -> Query:
    row = settings.c
    stored = (stored_low(), stored_high(), has_ratings(GUARDED_FROM))
    return select(row.likes, row.scale_low, row.scale_high, *stored)

"""What users think of items: their ratings and their events, in common terms.

The two tables never hold the same pair. SQLite does not push a join into their union, so a builder
reads each in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Double, FromClause, Text, case, cast, null, select, true

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.storage.dialects import (
    Expression,
    a_day_ahead,
    constant,
    epoch_seconds,
    greatest,
    least,
)
from tastesim.storage.schema import tables

LIKED_FROM = 0.5 - 1e-9  # This is the middle of the scale, less rounding noise.
RECENT = "recent"  # An item of a session or a cart has this for its kind of event.


@dataclass(frozen=True, eq=False)
class Interests:
    """One table of pairs, with `user_id` and `item_id`.

    Attributes:
        interest: From 0 to 1: a rating's z, or what the events add up to.
        opinion: What tastes are compared by: z, or for events 1 or 0, as for a like.
        rating: NULL for events.
        kind: That of the strongest event. NULL for a rating.
        consumed: Whether lists leave the item out.
        at: Seconds since 1970. NULL where there is no time, or one that has not come yet.
    """

    table: FromClause
    interest: Expression
    opinion: Expression
    rating: Expression
    kind: Expression
    consumed: Expression
    at: Expression

    def columns(self, more: Sequence[str]) -> list[Expression]:
        return [getattr(self, name).label(name) for name in ("interest", "rating", *more)]


def is_liked(interest: Expression) -> Expression:
    return interest >= constant(LIKED_FROM)


def _seconds(time: Expression) -> Expression:
    return case((time <= a_day_ahead(), epoch_seconds(time)))


def interest_in(stats: GlobalStats, rating: Expression) -> Expression:
    # An upgraded database may hold a rating outside its scale.
    return least(greatest(stats.z(rating), constant(0)), constant(1))


def of_ratings(stats: GlobalStats, table: FromClause) -> Interests:
    rating, at = table.c.rating, _seconds(table.c.rated_at)
    interest = interest_in(stats, rating)
    return Interests(table, interest, stats.z(rating), rating, cast(null(), Text), true(), at)


def of_events(table: FromClause) -> Interests:
    row = table.c
    opinion = case((is_liked(row.interest), constant(1)), else_=constant(0))
    at = _seconds(row.latest_at)
    return Interests(table, row.interest, opinion, cast(null(), Double), row.kind, row.consumed, at)


def stored_interests(stats: GlobalStats, name: str) -> tuple[Interests, Interests]:
    """Everyone's ratings and event interests, under new aliases."""
    return (
        of_ratings(stats, tables.ratings.alias(f"{name}_ratings")),
        of_events(tables.event_interests.alias(f"{name}_events")),
    )


def is_return(totals: FromClause) -> Expression:
    """Whether a row of `event_totals` takes back something that was consumed, as a refund does.

    After a full refund the item no longer counts as consumed, but the user does not want it again.
    """
    kind, cancelled = tables.event_kinds.alias("return_kind"), tables.event_kinds.alias("cancelled")
    kinds = select(kind.c.kind).join_from(kind, cancelled, cancelled.c.kind == kind.c.cancels)
    return totals.c.kind.in_(kinds.where(cancelled.c.consumes))


def pairs_in(totals: FromClause) -> Expression:
    """How many ratings and event interests a row of a totals table counts."""
    count: Expression = totals.c.ratings + totals.c.event_pairs
    return count

"""The subjects of a statement: one user or item, a visitor, or many users at once.

Builders ask this record how to group, join and rank, so that each formula is written once.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    CTE,
    BigInteger,
    Column,
    CompoundSelect,
    DateTime,
    Double,
    FromClause,
    Integer,
    Table,
    bindparam,
    case,
    cast,
    false,
    func,
    literal,
    null,
    select,
    true,
    union,
    union_all,
)

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import RECENT, Interests, of_events, of_ratings
from tastesim.storage.dialects import Expression, Query, as_double, constant
from tastesim.storage.row_batches import bound_table
from tastesim.storage.schema import tables
from tastesim.storage.schema.totals import summed

STEPS = 1_000_000_000  # Scores are compared in whole billionths.
VISITOR_ID = 0  # No stored user or item has this id.
_AFTER_ANY_DATE = 2**38  # In seconds since 1970, this is past the year 9999.


@dataclass(frozen=True, eq=False)
class Axis:
    """Users are compared over the items that they share, and items over their shared users."""

    key: str
    names: Table
    totals: Table
    shared_key: str
    shared_totals: Table


USERS = Axis("user_id", tables.users, tables.user_totals, "item_id", tables.item_totals)
ITEMS = Axis("item_id", tables.items, tables.item_totals, "user_id", tables.user_totals)


def comparable(score: Expression) -> Expression:
    """A score in steps of 1e-9, so that rounding noise breaks no tie."""
    return func.round(score * STEPS)


def round_score(score: Expression) -> Expression:
    """A score to twelve places, so that engines which sum in another order give the same number."""
    rounded = func.round(score * constant(1e12), type_=Double) / constant(1e12)
    return case((func.abs(score) < 1000, rounded), else_=score).label("score")


@dataclass(frozen=True, eq=False)
class Subjects:
    """Whom a statement is about. Rows about many have a `subject_id` column, and about one none.

    Attributes:
        id: The one subject's id, or None for many.
        covers: Builds the test of whether an id is a subject's.
        ratings, totals: The stored tables, or what stands in for them for a visitor.
        varies: Whether one run may be about several subjects, as when a view is read.
        batch: Whether there are so many that reading whole tables beats searching indexes.
        recent: `item_id` and `position`, of a session or a cart.
    """

    id: Expression | None
    covers: Callable[[Expression], Expression]
    axis: Axis
    ratings: FromClause
    totals: FromClause
    varies: bool = True
    batch: bool = False
    recent: FromClause | None = None

    @property
    def is_stored(self) -> bool:
        """Whether the tables hold all of their interests."""
        return self.ratings is tables.ratings and self.recent is None

    def narrowed(self, test: Callable[[Expression], Expression]) -> "Subjects":
        """Those of the subjects whose id also passes `test`."""
        return replace(self, covers=lambda key: self.covers(key) & test(key))

    def keys(self, rows: FromClause) -> list[Expression]:
        """The columns that keep one subject's rows from another's."""
        return [rows.c.subject_id] if self.id is None else []

    def of(self, rows: FromClause) -> Expression:
        """The id of the subject that a row is about."""
        return rows.c.subject_id if self.id is None else self.id

    def same(self, rows: FromClause, others: FromClause) -> Expression:
        return rows.c.subject_id == others.c.subject_id if self.id is None else true()

    def rated(self) -> Query:
        """`subject_id`, `shared_id` and `rating`, of ratings alone."""
        own = self.ratings.alias("own")
        return select(
            own.c[self.axis.key].label("subject_id"),
            own.c[self.axis.shared_key].label("shared_id"),
            own.c.rating,
        ).where(self.covers(own.c[self.axis.key]))

    def interests(self, stats: GlobalStats, *more: str) -> CompoundSelect[Any]:
        """`subject_id`, `item_id` (for an item, `user_id`), `interest` and `rating`.

        There is one row for each item that is rated, has events, or is recent. `more` names other
        attributes of `Interests` to add. They cost time on SQLite even if nothing reads them.
        """
        key, shared = self.axis.key, self.axis.shared_key
        sides = [of_ratings(stats, self.ratings.alias("own_ratings"))]
        if self.ratings is tables.ratings:
            sides.append(of_events(tables.event_interests.alias("own_events")))
        parts = [
            select(
                side.table.c[key].label("subject_id"), side.table.c[shared], *side.columns(more)
            ).where(self.covers(side.table.c[key]))
            for side in sides
        ]
        if self.recent is None:
            return union_all(*parts)
        earlier, recent = union_all(*parts).cte(), self.recent
        # A rating overrides here too, as it does its pair's events.
        interest = case((earlier.c.rating.is_(None), constant(1)), else_=earlier.c.interest)
        at = recent.c.position + literal(_AFTER_ANY_DATE, BigInteger)
        now = Interests(recent, interest, interest, earlier.c.rating, literal(RECENT), false(), at)
        return union_all(
            select(earlier).where(earlier.c.item_id.not_in(select(recent.c.item_id))),
            select(self.of(recent), recent.c.item_id, *now.columns(more)).outerjoin_from(
                recent, earlier, earlier.c.item_id == recent.c.item_id
            ),
        )

    def rank(self, rows: FromClause, order: Sequence[Expression]) -> Expression:
        return func.row_number(type_=Integer).over(
            partition_by=self.keys(rows) or None, order_by=order
        )

    def best(self, query: Query, order: Sequence[Expression], count: Expression) -> Query:
        """The first `count` rows of each subject."""
        if self.id is not None:
            return query.order_by(*order).limit(count)
        rank = func.row_number().over(
            partition_by=query.selected_columns.subject_id, order_by=order
        )
        numbered = query.add_columns(rank.label("number")).subquery("numbered")
        return select(*list(numbered.c)[:-1]).where(numbered.c.number <= count)


def one(subject_id: Expression, axis: Axis = USERS, *, varies: bool = False) -> Subjects:
    return Subjects(
        subject_id, lambda key: key == subject_id, axis, tables.ratings, axis.totals, varies
    )


def many(covers: Callable[[Expression], Expression], *, batch: bool = True) -> Subjects:
    return Subjects(None, covers, USERS, tables.ratings, tables.user_totals, batch=batch)


def _pairs(name: str, count: int, column: str, kind: Any) -> CTE:
    """`item_id` and a number for it, from parameters."""
    return bound_table(name, count, Column("item_id", Integer), Column(column, kind)).cte(name)


@lru_cache(maxsize=64)
def visitor(count: int) -> Subjects:
    """Someone whose `count` ratings are the `bound_values` named "given". They have no order."""
    listed = _pairs("given", count, "rating", Double)
    given = select(
        literal(VISITOR_ID).label("user_id"),
        listed.c.item_id,
        as_double(listed.c.rating).label("rating"),
        cast(null(), DateTime).label("rated_at"),
    ).subquery()
    totals = summed(given, "user_id").subquery()
    return Subjects(literal(VISITOR_ID), lambda key: true(), USERS, given, totals, varies=False)


@lru_cache(maxsize=64)
def with_recent(user: Subjects, count: int) -> Subjects:
    """One user or visitor, whose `count` newest items are the `bound_values` named "recent"."""
    recent = _pairs("recent", count, "position", Integer)
    own = [user.ratings, *([tables.event_interests] if user.is_stored else [])]
    every = union(
        select(recent.c.item_id),
        *(select(rows.c.item_id).where(user.covers(rows.c.user_id)) for rows in own),
    ).subquery()
    totals = select(
        user.of(recent).label("user_id"),
        literal(0).label("ratings"),
        constant(0).label("squares"),
        func.count().label("event_pairs"),
    ).select_from(every)
    return replace(user, recent=recent, totals=totals.subquery())


# Statements are built once and run for any id.
A_USER = one(bindparam("subject", type_=Integer))
AN_ITEM = one(bindparam("subject", type_=Integer), ITEMS)


def in_block(key: Expression) -> Expression:
    """Whether a user is in the block whose parameters `block_of` gives."""
    return key.between(
        bindparam("first_user", type_=Integer), bindparam("last_user", type_=Integer)
    )


def block_of(user_ids: Sequence[int]) -> dict[str, int]:
    return {"first_user": user_ids[0], "last_user": user_ids[-1]}

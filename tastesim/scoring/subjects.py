"""The subjects of a statement: one user or item, a visitor, or many users at once.

Builders ask this record how to group, join and rank, so that each formula is written once.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

from sqlalchemy import (
    BindParameter,
    Double,
    FromClause,
    Integer,
    Table,
    bindparam,
    func,
    literal,
    select,
    text,
    true,
)

from tastesim.storage.dialects import Expression, Query, as_double
from tastesim.storage.schema import tables
from tastesim.storage.schema.totals import summed

VISITOR_ID = 0  # no stored user has it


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
    return func.round(score * 1_000_000_000)


@dataclass(frozen=True, eq=False)
class Subjects:
    """Rows about many carry a `subject_id` column. Rows about one are faster without it."""

    id: Expression | None
    covers: Callable[[Expression], Expression]
    axis: Axis
    ratings: FromClause
    totals: FromClause
    varies: bool = True  # whether one run of a statement may be about several subjects

    def keys(self, rows: FromClause) -> list[Expression]:
        """The columns that keep one subject's rows from another's."""
        return [rows.c.subject_id] if self.id is None else []

    def of(self, rows: FromClause) -> Expression:
        """The id of the subject that a row is about."""
        return rows.c.subject_id if self.id is None else self.id

    def same(self, rows: FromClause, others: FromClause) -> Expression:
        return rows.c.subject_id == others.c.subject_id if self.id is None else true()

    def rated(self) -> Query:
        """`subject_id`, `shared_id` and `rating`."""
        own = self.ratings.alias("own")
        return select(
            own.c[self.axis.key].label("subject_id"),
            own.c[self.axis.shared_key].label("shared_id"),
            own.c.rating,
        ).where(self.covers(own.c[self.axis.key]))

    def place(self, rows: FromClause, order: Sequence[Expression]) -> Expression:
        return func.row_number(type_=Integer).over(
            partition_by=self.keys(rows) or None, order_by=order
        )

    def best(self, query: Query, order: Sequence[Expression], count: Expression) -> Query:
        """The first `count` rows of each subject."""
        if self.id is not None:
            return query.order_by(*order).limit(count)
        place = func.row_number().over(
            partition_by=query.selected_columns.subject_id, order_by=order
        )
        placed = query.add_columns(place.label("place")).subquery("placed")
        return select(*list(placed.c)[:-1]).where(placed.c.place <= count)


def one(subject_id: Expression, axis: Axis = USERS, *, varies: bool = False) -> Subjects:
    return Subjects(
        subject_id, lambda key: key == subject_id, axis, tables.ratings, axis.totals, varies
    )


def many(covers: Callable[[Expression], Expression] = lambda key: true()) -> Subjects:
    return Subjects(None, covers, USERS, tables.ratings, tables.user_totals)


def id_list(name: str) -> BindParameter[Any]:
    """A parameter for IN. Its ids are written into the text, as engines limit parameters."""
    return bindparam(name, type_=Integer, expanding=True, literal_execute=True)


def visitor_values(ratings: Mapping[int, float]) -> dict[str, float]:
    """The parameters of `visitor`."""
    return {
        f"{kind}_{place}": value
        for place, pair in enumerate(sorted(ratings.items()))
        for kind, value in zip(("item", "rating"), pair, strict=True)
    }


@lru_cache(maxsize=64)
def visitor(count: int) -> Subjects:
    """Someone whose `count` ratings are parameters, and not stored."""
    rows = [
        (bindparam(f"item_{place}", type_=Integer), bindparam(f"rating_{place}", type_=Double))
        for place in range(count)
    ]
    # As text, since SQLAlchemy compiles a statement with its own VALUES anew at each run.
    pairs = ", ".join(f"(:{item.key}, :{rating.key})" for item, rating in rows)
    listed = (
        text(f"SELECT column1 AS item_id, column2 AS rating FROM (VALUES {pairs}) AS pairs")
        .bindparams(*chain.from_iterable(rows))
        .columns(item_id=Integer, rating=Double)
        .cte("given")
    )
    given = select(
        literal(VISITOR_ID).label("user_id"),
        listed.c.item_id,
        as_double(listed.c.rating).label("rating"),
    ).subquery()
    totals = summed(given, "user_id").subquery()
    return Subjects(literal(VISITOR_ID), lambda key: true(), USERS, given, totals, varies=False)


# Statements are built once and run for any id.
A_USER = one(bindparam("subject", type_=Integer))
AN_ITEM = one(bindparam("subject", type_=Integer), ITEMS)
A_BLOCK = many(
    lambda key: key.between(
        bindparam("first_user", type_=Integer), bindparam("last_user", type_=Integer)
    )
)

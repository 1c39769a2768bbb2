"""Which items a list may hold, the same for every kind of list."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from sqlalchemy import FromClause, case, func, literal, select

from tastesim.storage.attributes import is_available
from tastesim.storage.dialects import Expression, Query, UserText
from tastesim.storage.schema.tables import item_attributes

_JOINED_TESTS = 4


@dataclass(frozen=True)
class ItemTest:
    """`test(item_id, *arguments)` is true of an allowed item. Equal tests share a statement."""

    test: Callable[..., Expression]
    arguments: tuple[Hashable, ...] = ()


@dataclass(frozen=True)
class Filters:
    """What a statement's text depends on. Lists of ids are parameters.

    Attributes:
        tests: What an item must pass, beside being available.
        only: Whether every item that passes is listed, whatever speaks against it.
        caps: Attributes, each with the most rows that one of its values may have.
    """

    tests: tuple[ItemTest, ...] = ()
    only: bool = False
    caps: tuple[tuple[str, int], ...] = ()

    def allow(self, item_id: Expression) -> list[Expression]:
        tests = [each.test(item_id, *each.arguments) for each in self.tests]
        # PostgreSQL plans each test as a join, and dozens take seconds. CASE stops that.
        tests[_JOINED_TESTS:] = [case((test, 1), else_=0) == 1 for test in tests[_JOINED_TESTS:]]
        return [*tests, is_available(item_id)]

    def capped(self, query: Query, order: Callable[[FromClause], Sequence[Expression]]) -> Query:
        """The rows that each cap in turn keeps. An item with no value is under no cap."""
        # As CTEs, since SQLite before 3.46 cannot parse many subqueries within each other.
        for name, most in self.caps:
            rows, attribute = query.cte(), item_attributes.alias("attribute")
            is_its = (attribute.c.item_id == rows.c.item_id) & (
                attribute.c.name == literal(name, UserText())
            )
            each = [*(c for c in rows.c if c.name == "subject_id"), attribute.c.value]
            number = func.row_number().over(partition_by=each, order_by=order(rows))
            counted = (
                select(rows, attribute.c.item_id.label("valued"), number.label("number"))
                .outerjoin_from(rows, attribute, is_its)
                .cte()
            )
            is_kept = counted.c.valued.is_(None) | (counted.c.number <= most)
            query = select(*list(counted.c)[:-2]).where(is_kept)
        return query

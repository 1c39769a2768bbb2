"""Which items a list may hold, in the same way for every kind of list.

Each filter option has a function of its name here, which adds a test on an item's id.
"""

import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, FromClause, Table, Text, bindparam, case, func, literal, select

from tastesim.errors import OptionError
from tastesim.messages import hint, option
from tastesim.results import Answer
from tastesim.storage.attributes import (
    Condition,
    attribute_name,
    find_tag,
    is_available,
    parse_condition,
)
from tastesim.storage.dialects import Expression, Query, UserText, json_texts
from tastesim.storage.names.lookup import Named, find_all, match_all
from tastesim.storage.row_batches import among, comma_separated, id_array
from tastesim.storage.schema.tables import item_attributes, item_groups, item_tags, items
from tastesim.storage.statements import fetch
from tastesim.text import counted, quoted

_JOINED_TESTS = 4
_NAMED_IN_A_NOTE = 3


@dataclass(frozen=True)
class ItemTest:
    """`test(item_id, *arguments)` is true of an allowed item. Equal tests share a statement."""

    test: Callable[..., Expression]
    arguments: tuple[Hashable, ...] = ()


@dataclass(frozen=True)
class Filters:
    """The filters as far as they shape the SQL. Lists of ids are parameters, and are not here.

    Attributes:
        tests: What an item must pass, beside being available.
        only: Whether every item that passes is listed, whatever speaks against it.
        caps: Attributes, each with the most rows that one of its values may have. None stands for
            the groups of items that are nearly the same.
    """

    tests: tuple[ItemTest, ...] = ()
    only: bool = False
    caps: tuple[tuple[str | None, int], ...] = ()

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
            joined: FromClause = rows
            value = group_of(rows.c.item_id)
            if name is not None:
                is_named = attribute.c.name == literal(name, UserText())
                joined = rows.outerjoin(
                    attribute, (attribute.c.item_id == rows.c.item_id) & is_named
                )
                value = attribute.c.value
            each = [*(c for c in rows.c if c.name == "subject_id"), value]
            number = func.row_number().over(partition_by=each, order_by=order(rows))
            counted = (
                select(rows, value.label("valued"), number.label("number"))
                .select_from(joined)
                .cte()
            )
            is_kept = counted.c.valued.is_(None) | (counted.c.number <= most)
            query = select(*list(counted.c)[:-2]).where(is_kept)
        return query


def group_of(item_id: Expression) -> Expression:
    """An id that is the same for items that are nearly the same."""
    group = select(item_groups.c.group_id).where(item_groups.c.item_id == item_id)
    return func.coalesce(group.correlate_except(item_groups).scalar_subquery(), item_id)


_VARIETY = (None, 1)
_NONE = Filters()
_IS_NAMED = items.c.name.bool_op("IN")(json_texts(bindparam("names", type_=Text)))
_EXACT_IDS = select(func.count(), comma_separated(items.c.id)).where(_IS_NAMED)
_EXACT_ITEMS = select(items.c.name, items.c.id).where(_IS_NAMED)


@dataclass
class BoundFilters:
    """Filters, the values that their statement takes, and the names that were passed over."""

    connection: Connection
    ignore_unknown: bool = False
    filters: Filters = _NONE
    values: dict[str, Any] = field(default_factory=dict)
    unknown: dict[str, list[str]] = field(default_factory=dict)

    def require(self, test: Callable[..., Expression], *arguments: Hashable) -> None:
        self.filters = replace(self.filters, tests=(*self.filters.tests, ItemTest(test, arguments)))

    def vary_from(self, ids: Sequence[int]) -> None:
        """Under `variety`, leave out what is nearly the same as one of these items."""
        if ids and _VARIETY in self.filters.caps:
            groups = select(group_of(items.c.id)).where(among(items.c.id, ids))
            self.values["avoided"] = id_array(self.connection.scalars(groups))
            self.require(_in_no_group, "avoided")

    def find(self, table: Table, names: Sequence[str]) -> Sequence[Named | None]:
        """The row for each name. An unknown one is an error, or with `ignore_unknown` None."""
        if not self.ignore_unknown:
            return find_all(self.connection, table, names)
        found = match_all(self.connection, table, names)
        if missing := [name for name, row in zip(names, found, strict=True) if row is None]:
            self.unknown.setdefault(table.name.removesuffix("s"), []).extend(missing)
        return found

    def ids(self, table: Table, names: Sequence[str]) -> list[int]:
        return [row.id for row in self.find(table, names) if row]

    def item_set(self, names: Sequence[str]) -> str:
        """The items as an `id_array`.

        Programs send exact names by the thousand, so those are found in one statement.
        """
        text = json.dumps(names, ensure_ascii=False)
        if "\\" in text or not text.isprintable():  # The stores' JSON differs on such names.
            return id_array(self.ids(items, names))
        [(count, ids)] = fetch(self.connection, _EXACT_IDS, {"names": text})
        if count and count == len(set(names)):  # One text is much quicker than a row for each.
            return f"[{ids}]"
        exact = dict(fetch(self.connection, _EXACT_ITEMS, {"names": text}))
        others = [name for name in names if name not in exact]
        return id_array([*exact.values(), *(self.ids(items, others) if others else ())])

    def note_unknown(self, answer: Answer[Any]) -> None:
        """Open the answer's note with what was passed over."""
        for kind, every in self.unknown.items():
            names = list(dict.fromkeys(every))
            shown = ", ".join(map(quoted, names[:_NAMED_IN_A_NOTE]))
            shown += ", ..." if len(names) > _NAMED_IN_A_NOTE else ""
            outcome = "Treated as a newcomer" if kind == "user" else "Passed over"
            sentence = f"{outcome}: {counted(len(names), f'unknown {kind}')} ({shown})."
            answer.note = sentence + " " + answer.note if answer.note else sentence


Binder = Callable[[BoundFilters, Any], None]
FILTERS: dict[str, Binder] = {}


def _filter(add: Binder) -> Binder:
    """Register a function for the option of its name. Those that rule most out come first."""
    FILTERS[add.__name__] = add
    return add


def bind(connection: Connection, options: Mapping[str, Any]) -> BoundFilters:
    bound = BoundFilters(connection, bool(options.get("ignore_unknown")))
    for name, add in FILTERS.items():
        if options.get(name):
            add(bound, options[name])
    if options.get("only") == ():  # An empty list of candidates is still a filter.
        only(bound, ())
    return bound


def _tagged(item_id: Expression, *spellings: str) -> Expression:
    tags = [literal(tag, UserText()) for tag in spellings]
    return item_id.in_(select(item_tags.c.item_id).where(item_tags.c.tag.in_(tags)))


def _untagged(item_id: Expression, *spellings: str) -> Expression:
    return ~_tagged(item_id, *spellings)


def _not_among(item_id: Expression, name: str) -> Expression:
    return ~among(item_id, name)


def _in_no_group(item_id: Expression, name: str) -> Expression:
    return ~among(group_of(item_id), name)


def _meets(item_id: Expression, condition: Condition) -> Expression:
    return condition.holds(item_id)


def _spellings(bound: BoundFilters, tags: Sequence[str]) -> list[str]:
    return [spelling for each in tags for spelling in find_tag(bound.connection, each)]


@_filter
def only(bound: BoundFilters, names: Sequence[str]) -> None:
    bound.values["only"] = bound.item_set(names)
    bound.require(among, "only")
    bound.filters = replace(bound.filters, only=True)


@_filter
def tag(bound: BoundFilters, tags: Sequence[str]) -> None:
    for each in tags:
        bound.require(_tagged, *_spellings(bound, [each]))


@_filter
def any_tag(bound: BoundFilters, tags: Sequence[str]) -> None:
    bound.require(_tagged, *_spellings(bound, tags))


@_filter
def not_tag(bound: BoundFilters, tags: Sequence[str]) -> None:
    bound.require(_untagged, *_spellings(bound, tags))


@_filter
def exclude(bound: BoundFilters, names: Sequence[str]) -> None:
    bound.values["excluded"] = bound.item_set(names)
    bound.require(_not_among, "excluded")


@_filter
def where(bound: BoundFilters, conditions: Sequence[str]) -> None:
    for text in conditions:
        bound.require(_meets, parse_condition(bound.connection, text))


@_filter
def variety(bound: BoundFilters, _: bool) -> None:
    bound.filters = replace(bound.filters, caps=(*bound.filters.caps, _VARIETY))


@_filter
def max_per(bound: BoundFilters, caps: Sequence[str]) -> None:
    for text in caps:
        name, _, count = (part.strip() for part in text.rpartition("="))
        if not (name and count.isascii() and count.isdigit() and len(count) < 10 and int(count)):
            raise OptionError(
                f"{quoted(text)} is not an attribute with a number of rows, 1 or more.",
                hint("write it as in " + option("max_per", "brand=2")),
            )
        cap = attribute_name(bound.connection, name), int(count)
        bound.filters = replace(bound.filters, caps=(*bound.filters.caps, cap))

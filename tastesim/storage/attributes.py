"""Items' tags and attributes: their values, and the SQL that lists filter by.

An attribute's kind follows from its values, so any client may write them. SQLite keeps a number as
a number, and PostgreSQL as its digits. True and false are stored as "yes" and "no".
"""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from sqlalchemy import (
    Column,
    Connection,
    Double,
    FromClause,
    Text,
    bindparam,
    exists,
    false,
    func,
    literal,
    literal_column,
    select,
)

from tastesim.errors import OptionError, UnknownNameError
from tastesim.messages import Placeholder, command, hint, option
from tastesim.storage.dialects import Expression, Query, UserText, as_text, constant, sql_function
from tastesim.storage.names.titles import closest, did_you_mean
from tastesim.storage.schema import AVAILABLE, NO, YES
from tastesim.storage.schema.tables import UNAVAILABLE, is_one_of, item_attributes, item_tags, items
from tastesim.storage.statements import fetch
from tastesim.text import checked_name, folded, quoted

_TAG = item_tags.c.tag
_SUGGESTED_FROM = 500  # tags that are read from each starting point, to suggest a spelling


def distinct_values(column: Column[str], start: str = "", most: int | None = None) -> Query:
    """An indexed column's values from `start` on, by one seek each. DISTINCT reads every row."""

    def least(condition: Expression) -> Query:
        return select(column).where(condition).order_by(column).limit(1)

    walk = select(least(column >= start).scalar_subquery().label("value")).cte(recursive=True)
    following = least(column > walk.c.value).scalar_subquery()
    walk = walk.union_all(select(following).where(walk.c.value.is_not(None)))
    return select(walk.c.value).where(walk.c.value.is_not(None)).limit(most)


def _unknown(noun: str, name: str, known: Sequence[str]) -> UnknownNameError:
    if suggestions := closest(name, known):
        advice = did_you_mean(suggestions)
    elif known:
        advice = f"The {noun}s include {', '.join(map(quoted, known[:20]))}."
    else:
        advice = hint(f"add {noun}s with " + command("import_catalog", Placeholder("FILE")))
    cause = f"There is no {noun} named {quoted(name)}."
    return UnknownNameError(cause, advice, suggestions=suggestions)


def all_tags(connection: Connection) -> list[str]:
    return sorted(connection.scalars(distinct_values(_TAG)))


_NEXT_SPELLING = (
    select(_TAG)
    .where(func.lower(_TAG) == func.lower(bindparam("tag")), bindparam("after") < _TAG)
    .order_by(_TAG)
    .limit(1)
)


def find_tag(connection: Connection, tag: str) -> list[str]:
    """Every stored spelling of a tag."""
    tag, found = checked_name(tag, "tag"), set()
    # SQLite's lower() changes only ASCII letters, so other letters are tried in their usual cases.
    usual = (
        {tag} if tag.isascii() else {tag, tag.lower(), tag.upper(), tag.title(), tag.capitalize()}
    )
    for spelling in usual:
        last = ""
        while rows := fetch(connection, _NEXT_SPELLING, {"tag": spelling, "after": last}):
            [(last,)] = rows
            found.add(last)
    if found:
        return sorted(found)
    starts = {"", tag[:2].lower(), tag[:2].title()}
    queries = (distinct_values(_TAG, start, _SUGGESTED_FROM) for start in starts)
    known = sorted({each for query in queries for each in connection.scalars(query)})
    if spellings := [each for each in known if folded(each) == folded(tag)]:
        return spellings
    raise _unknown("tag", tag, known)


# Bounded, since PostgreSQL fails on a number past a double's range.
_DIGITS = "'^[+-]?([0-9]{{1,30}}([.][0-9]{{0,30}})?|[.][0-9]{{1,30}})([eE][+-]?[0-9]{{1,2}})?$'"

number_or_null = sql_function(
    "number_or_null",
    Double(),
    f"CASE WHEN {{0}} ~ {_DIGITS} THEN CAST({{0}} AS DOUBLE PRECISION) END",
    # Compared with a cast, text becomes a number only if all of it is one.
    sqlite="CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END",
    duckdb=f"CASE WHEN regexp_matches({{0}}, {_DIGITS}) THEN TRY_CAST({{0}} AS DOUBLE) END",
    trino=f"CASE WHEN regexp_like({{0}}, {_DIGITS}) THEN TRY_CAST({{0}} AS DOUBLE) END",
)
# PostgreSQL would order text by the server's language, and the others go by code point.
in_code_order = sql_function("in_code_order", Text(), "{}", postgresql='({} COLLATE "C")')


Kind = Literal["number", "text", "yes/no"]
Value = bool | int | float | str

YEAR = "year"
MAX_ATTRIBUTES = 100  # names in one database
_SAMPLED = 20  # values, to tell an attribute's kind without reading them all
_NUMBER = re.compile(
    r"[+-]?((0|[1-9][0-9]{0,14})(\.[0-9]{0,20})?|\.[0-9]{1,20})([eE][+-][0-9]{1,2})?"
)
_WORDS = {word: word in YES for word in YES + NO if word.isalpha() and len(word) > 1}
_CONDITION = re.compile(r"([^<>=!]+)(<=|>=|!=|<>|==?|<|>)(?![<>=])(.*)", re.DOTALL)
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def typed(stored: object) -> Value:
    """What a value's text stands for. A code such as 007, or one too long for a double, is text."""
    text = str(stored)
    if _NUMBER.fullmatch(text):
        number = float(text)
        return int(number) if number.is_integer() and abs(number) < 1e15 else number
    return _WORDS.get(text.lower(), text)


def number_or_text(stored: object) -> object:
    """PostgreSQL keeps an attribute's number as its digits, and SQLite as a number."""
    value = typed(stored)
    return value if type(value) in (int, float) and str(value) == stored else stored


def yes_or_no(text: object) -> bool | None:
    word = str(text).lower()
    return word in YES if word in YES + NO else None


def as_stored(value: Value) -> int | float | str:
    return ("yes" if value else "no") if isinstance(value, bool) else value


def kind_of(values: Iterable[object]) -> Kind:
    types = {type(typed(value)) for value in values}
    return "yes/no" if types == {bool} else "number" if types <= {int, float} else "text"


def read_as(kind: Kind, stored: object) -> Value:
    """A stored value as its attribute's kind. "No" is Norway among countries."""
    if kind == "text":
        return str(stored)
    answer = yes_or_no(stored) if kind == "yes/no" else None
    return typed(stored) if answer is None else answer


def is_usable_name(name: str) -> bool:
    """Whether a condition such as "price<3" could refer to an attribute of this name."""
    return len(name) <= 100 and set(name).isdisjoint("=!<>")


def attribute_names(connection: Connection) -> list[str]:
    return sorted(connection.scalars(distinct_values(item_attributes.c.name)))


@cache
def _sample() -> Query:
    row = item_attributes.c
    others = (row.name == bindparam("name")) & (row.item_id != bindparam("item"))
    return select(row.value).where(others).order_by(row.item_id).limit(_SAMPLED)


def stored_kind(connection: Connection, name: str, but_for_item: int = 0) -> Kind | None:
    """The kind of an attribute's first values, or None if it has none."""
    if name == AVAILABLE:
        return "yes/no"
    values = [v for (v,) in fetch(connection, _sample(), {"name": name, "item": but_for_item})]
    return kind_of(values) if values else None


def attribute_name(connection: Connection, given: str) -> str:
    """An attribute's stored name, from one in any case."""
    name = checked_name(given, "attribute name")
    if stored_kind(connection, name):
        return name
    known = attribute_names(connection)
    if spellings := [each for each in [*known, AVAILABLE] if folded(each) == folded(name)]:
        return spellings[0]
    raise _unknown("attribute", name, known)


def _rows_of(item_id: Expression, name: str) -> Expression:
    row = item_attributes.c
    return (row.item_id == item_id) & (row.name == literal(name, UserText()))


def unavailable_items() -> Query:
    """The ids of the items that no list may hold. A partial index has just these."""
    return select(item_attributes.c.item_id).where(UNAVAILABLE)


def is_available(item_id: Expression) -> Expression:
    """One seek for each item that is asked about."""
    theirs = unavailable_items().where(item_attributes.c.item_id == item_id)
    return ~exists(theirs.correlate_except(item_attributes))


def item_numbers() -> Query:
    """The view of the values that are numbers, as doubles on every engine."""
    row, number = item_attributes.c, number_or_null(item_attributes.c.value)
    return select(row.item_id, row.name, number.label("value")).where(number.is_not(None))


def _year_in_title(item: FromClause) -> tuple[Expression, Expression]:
    """Whether a title ends as "Heat (1995)" does, and the four characters in its brackets."""
    title = func.coalesce(item.c.title, item.c.name)
    year = func.substr(title, func.length(title) - literal_column("4"), literal_column("4"))
    return title.like("%(____)") & number_or_null(year).is_not(None), year


def years_are_in_titles(connection: Connection) -> bool:
    """Whether some of the first titles end in a year, and no attribute is named so."""
    first = select(items).order_by(items.c.id).limit(_SAMPLED).subquery("first_items")
    is_dated = connection.scalar(select(exists().where(_year_in_title(first)[0])))
    return bool(is_dated) and YEAR not in map(folded, attribute_names(connection))


@dataclass(frozen=True, slots=True)
class Condition:
    """A checked `where`. An item that lacks the attribute meets none, except on `available`."""

    name: str
    comparison: str
    kind: Kind  # it also keeps a condition on True from being equal to one on 1
    value: Value
    in_title: bool = False  # the year, where only the titles give it

    def holds(self, item_id: Expression) -> Expression:
        if self.name == AVAILABLE:
            wanted = self.value == (self.comparison == "=")
            return is_available(item_id) if wanted else ~is_available(item_id)
        if self.in_title:
            item = items.alias("dated")
            has_year, year = _year_in_title(item)
            dated = select(item.c.id).where(item.c.id == item_id, has_year, self._test(year))
            return exists(dated.correlate_except(item))
        test = self._test(item_attributes.c.value)
        theirs = select(item_attributes.c.item_id).where(_rows_of(item_id, self.name), test)
        return exists(theirs.correlate_except(item_attributes))

    def _test(self, stored: Expression) -> Expression:
        compare = _ORDERINGS.get(self.comparison, operator.eq)
        test: Expression
        if self.kind == "yes/no":
            test = is_one_of(stored, YES if self.value else NO)
        elif self.kind == "number":
            test = compare(number_or_null(stored), constant(float(self.value)))
        else:
            test = compare(in_code_order(as_text(stored)), literal(self.value, UserText()))
        return ~func.coalesce(test, false()) if self.comparison == "!=" else test


def parse_condition(connection: Connection, text: str) -> Condition:
    """A condition such as "price<3". Its parts are only ever data."""
    parts = _CONDITION.fullmatch(text.strip()) if isinstance(text, str) else None
    if parts is None or not parts[3].strip():
        raise OptionError(
            f"{quoted(str(text))} is no condition.",
            "Give an attribute, one of = != < <= > >=, and a value, as in "
            + option("where", "price<3")
            + ".",
        )
    value = checked_name(parts[3], "value")
    comparison = {"==": "=", "<>": "!="}.get(parts[2], parts[2])
    is_number = kind_of([value]) == "number"
    if is_number and folded(parts[1].strip()) == YEAR and years_are_in_titles(connection):
        return Condition(YEAR, comparison, "number", float(value), in_title=True)
    name = attribute_name(connection, parts[1])
    kind, is_ordering = stored_kind(connection, name), comparison in _ORDERINGS
    if kind == "yes/no" and not is_ordering and (answer := yes_or_no(value)) is not None:
        return Condition(name, comparison, "yes/no", answer)
    if kind == "number" and is_number:
        return Condition(name, comparison, "number", float(value))
    if kind == "text" and not (is_ordering and is_number):
        return Condition(name, comparison, "text", value)
    # The first values do not fit the condition. It is wrong unless some later value does.
    row, is_numeric = item_attributes.c, is_ordering and is_number
    fits = number_or_null(row.value).is_not(None) if is_numeric else as_text(row.value) == value
    if (is_numeric or not is_ordering) and connection.scalar(
        select(exists().where(row.name == name, fits))
    ):
        return Condition(name, comparison, "number" if is_numeric else "text", value)
    holds, example = {
        "number": ("numbers", f"{name}<3"),
        "text": ("text", f"{name}={value}"),
        "yes/no": ("yes or no", f"{name}=yes"),
    }[kind or "text"]
    raise OptionError(
        f"The attribute {quoted(name)} holds {holds}, so {quoted(text)} cannot be tested.",
        hint("write it as in " + option("where", example)),
    )

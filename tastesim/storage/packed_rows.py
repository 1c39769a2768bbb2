"""Many rows as one text, into a statement or out of one. That is quicker than a row at a time."""

from functools import cache
from typing import Any

from sqlalchemy import Column, Text, cast, select

from tastesim.storage.dialects import Expression, Query, sql_function

comma_separated = sql_function(
    "comma_separated", Text(), "string_agg(CAST({} AS TEXT), ',')", sqlite="group_concat({})"
)
_elements = sql_function(
    "json_elements", Text(), "json_array_elements(CAST({} AS JSON))", sqlite="json_each({})"
)


@cache
def _field(index: int) -> Any:
    in_sqlite = f"json_extract({{}}, '$[{index}]')"
    return sql_function(f"json_field_{index}", Text(), f"({{}} ->> {index})", sqlite=in_sqlite)


def json_table(text: Expression, *columns: Column[Any]) -> Query:
    """The rows of an array of arrays, with the names and types of `columns`."""
    row = _elements(text).table_valued("value", name="given_rows").c.value
    return select(*(cast(_field(at)(row), c.type).label(c.name) for at, c in enumerate(columns)))

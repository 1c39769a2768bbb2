"""Passing many ids or rows to a statement: in chunks, as parameters, or as one JSON text."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any, TypeVar

from sqlalchemy import (
    Column,
    Connection,
    Table,
    Text,
    TextualSelect,
    bindparam,
    cast,
    func,
    literal,
    select,
    text,
)

from tastesim.storage.bulk_writes import REBUILT_FROM, indexed_afterwards
from tastesim.storage.dialects import Expression, Query, json_ids, sql_function
from tastesim.storage.store import Store

Value = TypeVar("Value")

_AT_ONCE = 10_000  # values in one IN list; SQLite takes 32,766


def in_chunks(values: Iterable[Value]) -> Iterator[list[Value]]:
    remaining = iter(values)
    while chunk := list(islice(remaining, _AT_ONCE)):
        yield chunk


def delete_owned(connection: Connection, table: Table, ids: Iterable[int], *only: Any) -> None:
    """Delete the rows whose first column is one of `ids`."""
    for chunk in in_chunks(ids):
        connection.execute(table.delete().where(among(table.c[0], chunk), *only))


def insert_rows(
    store: Store, connection: Connection, table: Table, rows: Iterable[Sequence[Any]], about: int
) -> None:
    """Insert `about` so many rows. On PostgreSQL, rebuilding an index would lock readers out."""
    is_bulk = about >= REBUILT_FROM and connection.dialect.name == "sqlite"
    stored = connection.scalar(select(func.count()).select_from(table)) if is_bulk else 0
    indexing = indexed_afterwards(connection, stored=stored or 0, added=about, table=table)
    with indexing if is_bulk else nullcontext():
        for chunk in in_chunks(rows):
            columns = zip(table.c.keys(), zip(*chunk, strict=True), strict=True)
            store.insert_many(connection, table, dict(columns))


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


def bound_table(name: str, count: int, *columns: Column[Any]) -> TextualSelect:
    """`count` rows of parameters, which `bound_values` gives."""
    names = iter(_parameter_names(name, count * len(columns)))
    rows = [[bindparam(next(names), type_=c.type) for c in columns] for _ in range(count)]
    marks = ", ".join(f"({', '.join(f':{each.key}' for each in row)})" for row in rows)
    named = ", ".join(f"column{at} AS {c.name}" for at, c in enumerate(columns, 1))
    # As text, since SQLAlchemy compiles a statement with its own VALUES anew at each run.
    return (
        text(f"SELECT {named} FROM (VALUES {marks}) AS bound")
        .bindparams(*chain.from_iterable(rows))
        .columns(**{c.name: c.type for c in columns})
    )


def bound_values(name: str, rows: Iterable[Sequence[Any]]) -> dict[str, Any]:
    values = [*chain.from_iterable(rows)]
    return dict(zip(_parameter_names(name, len(values)), values, strict=True))


@lru_cache(maxsize=64)
def _parameter_names(name: str, count: int) -> list[str]:
    return [f"{name}_{index}" for index in range(count)]


def json_table(array: Expression, *columns: Column[Any]) -> Query:
    """The rows of an array of arrays, with the names and types of `columns`."""
    row = _elements(array).table_valued("value", name="given_rows").c.value
    return select(*(cast(_field(at)(row), c.type).label(c.name) for at, c in enumerate(columns)))


def among(key: Expression, ids: str | Iterable[int]) -> Expression:
    """Whether `key` is one of the ids. A text names a parameter whose value is an `id_array`.

    The ids travel as one text, so that the statement is the same for any number of them.
    """
    array = bindparam(ids, type_=Text) if isinstance(ids, str) else literal(id_array(ids))
    return key.bool_op("IN")(json_ids(array))


def id_array(ids: Iterable[int]) -> str:
    return f"[{','.join(map(str, ids))}]"

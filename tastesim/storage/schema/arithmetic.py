"""The SQL that triggers need and that the two stores spell differently."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import BigInteger, Dialect, FromClause, Insert, Table, literal_column, true
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from tastesim.storage.dialects import Expression, Query

EVERY_ROW = 2**62  # as a limit


class Truncated(FunctionElement[int]):
    """A number without its fraction. A SQLite client may lack floor(), and must still write."""

    type = BigInteger()
    inherit_cache = True


@compiles(Truncated)
def _write_truncated(call: Truncated, compiler: SQLCompiler, **kw: Any) -> str:
    number = compiler.process(call.clauses, **kw)
    rounds = compiler.dialect.name != "sqlite"
    return f"CAST(trunc({number}) AS BIGINT)" if rounds else f"CAST({number} AS INTEGER)"


def unmerged(query: Query, name: str) -> FromClause:
    """A subquery that no planner copies into each use of its columns. Triggers may have no CTE."""
    return query.limit(literal_column(str(EVERY_ROW))).subquery(name)


def upsert(
    dialect: Dialect, table: Table, rows: Query, merged: Callable[[Any], Mapping[str, Expression]]
) -> Insert:
    """Insert `rows`. Where the key is taken, set what `merged` makes of the row's columns."""
    # Importing the other store's dialect would slow every command down.
    statement: Any
    if dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        statement = sqlite.insert(table)
    else:
        from sqlalchemy.dialects import postgresql

        statement = postgresql.insert(table)
    # Without a WHERE, SQLite would read ON CONFLICT as the start of a join's ON.
    statement = statement.from_select(rows.selected_columns.keys(), rows.where(true()))
    done: Insert = statement.on_conflict_do_update(
        index_elements=list(table.primary_key), set_=merged(statement.excluded)
    )
    return done

"""Running a statement straight on the driver, for calls that take under a millisecond."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

from sqlalchemy import (
    BindParameter,
    ClauseElement,
    Connection,
    CursorResult,
    Dialect,
    Integer,
    String,
    Text,
)
from sqlalchemy.sql.compiler import SQLCompiler

from tastesim.storage.dialects import Query

_NUMERIC = 1700  # PostgreSQL's type of a written number such as 1.0, which comes as a Decimal


def prepared(query: Query) -> Query:
    """Mark a statement of index searches, for which PostgreSQL may keep one plan for all values."""
    return query.execution_options(prepared=True)


def run_text(connection: Connection, statement: str, **options: Any) -> CursorResult[Any]:
    """Run SQL text as it stands, where a % or a : marks no value."""
    return connection.exec_driver_sql(
        statement, execution_options={"no_parameters": True, **options}
    )


@dataclass(frozen=True, slots=True)
class _Compiled:
    text: str
    defaults: Mapping[str, Any]
    converters: tuple[tuple[str, Callable[[Any], Any]], ...]
    columns: Sequence[Any]
    for_sqlite: bool
    is_prepared: bool


def fetch(
    connection: Connection, statement: ClauseElement, values: Mapping[str, Any] | None = None
) -> list[tuple[Any, ...]]:
    """Run a statement on the driver's own cursor, which saves about 50 microseconds.

    Its text is kept by the statement's identity, so build it once, with a `bindparam` for each
    value. Columns come as the driver gives them: on SQLite a boolean is 0 or 1, and a time is text.
    """
    compiled = _compiled(statement, connection.dialect)
    if compiled is None:
        result = connection.execute(statement, values)  # type: ignore[call-overload]
        return [tuple(row) for row in result] if result.returns_rows else []
    bound = {**compiled.defaults, **values} if values else dict(compiled.defaults)
    for name, convert in compiled.converters:
        bound[name] = convert(bound[name])
    raw: Any = connection.connection.dbapi_connection
    if compiled.for_sqlite:
        return list(raw.execute(compiled.text, bound))
    cursor = raw.execute(compiled.text, bound, prepare=compiled.is_prepared or None)
    described = cursor.description
    rows: list[tuple[Any, ...]] = cursor.fetchall() if described else []
    if rows and any(column.type_code == _NUMERIC for column in described):
        kinds = [int if isinstance(c.type, Integer) else float for c in compiled.columns]
        return [tuple(map(_plain, row, kinds)) for row in rows]
    return rows


def _plain(value: Any, kind: type) -> Any:
    return kind(value) if isinstance(value, Decimal) else value


class _ConstantsInText(SQLCompiler):
    """Writes a builder's own numbers and phrases into the SQL. Users' text stays a parameter.

    A list's statement has over a hundred of them, which the driver would convert at each run.
    """

    def visit_bindparam(self, bindparam: BindParameter[Any], **kw: Any) -> str:  # type: ignore[override]
        is_plain = type(bindparam.type) in (Integer, String, Text)
        is_plain &= type(bindparam.value) in (int, str)
        if bindparam.unique and is_plain and str(bindparam.value).isprintable():
            kw["literal_binds"] = True
        return str(super().visit_bindparam(bindparam, **kw))  # type: ignore[no-untyped-call]


@cache
def _with_constants(compiler: Any) -> type[SQLCompiler]:
    return type(compiler.__name__, (_ConstantsInText, compiler), {})


@lru_cache(maxsize=512)
def _compiled(statement: ClauseElement, dialect: Dialect) -> _Compiled | None:
    """None where the text depends on the values, as with a list after IN."""
    if dialect.positional:  # sqlite3 takes names too
        dialect = type(dialect)(paramstyle="named")  # type: ignore[call-arg]
    usual: Any = dialect.statement_compiler
    compiled = _with_constants(usual)(dialect, statement)
    binds = {name: bind for bind, name in compiled.bind_names.items()}
    varies = compiled.post_compile_params or compiled.literal_execute_params
    computed = compiled.prefetch or any(bind.callable for bind in binds.values())
    if varies or computed or compiled.escaped_bind_names:
        return None
    converters = {n: b.type.dialect_impl(dialect).bind_processor(dialect) for n, b in binds.items()}
    return _Compiled(
        str(compiled),
        {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required},
        tuple((name, convert) for name, convert in converters.items() if convert),
        list(getattr(statement, "exported_columns", ())),
        dialect.name == "sqlite",
        bool(compiled.execution_options.get("prepared")),
    )

"""Pieces of SQL that SQLite, PostgreSQL, DuckDB and Trino spell or plan differently."""

import re
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from itertools import product
from typing import Any

from sqlalchemy import (
    CTE,
    BigInteger,
    ClauseElement,
    ColumnElement,
    DateTime,
    Dialect,
    Double,
    FromClause,
    FromGrouping,
    Insert,
    Integer,
    Join,
    Select,
    Table,
    Text,
    TypeDecorator,
    case,
    cast,
    false,
    func,
    literal,
    literal_column,
    null,
    select,
    true,
    union_all,
)
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import IdentifierPreparer, SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from tastesim.text import printable


def parts_of(*statements: ClauseElement) -> list[Any]:
    """Every node once. SQLAlchemy's own walk repeats a CTE for each column that refers to it."""
    found: dict[int, Any] = {}
    waiting: list[Any] = list(statements)
    while waiting:
        node = waiting.pop()
        if id(node) not in found:
            found[id(node)] = node
            waiting.extend(node.get_children())
    return list(found.values())


Expression = ColumnElement[Any]
Query = Select[*tuple[Any, ...]]


class _QuoteEveryName(IdentifierPreparer):
    """Each version of DuckDB reserves more words, such as `at`, so no list of them would last."""

    def quote(self, ident: str, force: Any = None) -> str:
        return self.quote_identifier(ident)


class DuckDB(DefaultDialect):
    """Enough of a dialect to print statements for DuckDB, which runs them as text."""

    name = "duckdb"
    preparer = _QuoteEveryName
    supports_native_boolean = True
    supports_statement_cache = True
    div_is_floordiv = False


class Trino(DefaultDialect):
    """The same for Trino."""

    name = "trino"
    supports_native_boolean = True
    supports_statement_cache = True
    div_is_floordiv = False


@compiles(Text, "trino")
def _write_text_type(kind: Text, compiler: Any, **kw: Any) -> str:
    return "VARCHAR"


def render(statement: ClauseElement, dialect: Dialect, schema: str | None = None) -> str:
    """A statement as text with its values filled in."""
    placing: dict[str, Any] = {
        "schema_translate_map": {None: schema},
        "render_schema_translate": True,
    }
    compiled = statement.compile(
        dialect=type(dialect)(paramstyle="named"),  # type: ignore[call-arg]  # leaves % alone
        compile_kwargs={"literal_binds": True},
        **(placing if schema else {}),
    )
    return re.sub(" +\n", "\n", str(compiled))


class UserText(TypeDecorator[str]):
    """Text whose literal spells out control characters, so that printed SQL is safe to show."""

    impl = Text
    cache_ok = True

    def literal_processor(self, dialect: Dialect) -> Any:
        char = "char" if dialect.name == "sqlite" else "chr"

        def spell(text: str) -> str:
            body = "".join(
                c if printable(c) == c else f"' || {char}({ord(c)}) || '"
                for c in text.replace("'", "''")
            )
            return f"'{body}'"

        return spell


def sql_function(
    name: str, result: Any, default: str, **by_dialect: str
) -> type[FunctionElement[Any]]:
    """A SQL function from a template for each dialect; `{}` stands for the arguments."""
    element = type(name, (FunctionElement,), {"name": name, "type": result, "inherit_cache": True})

    @compiles(element)
    def write(call: FunctionElement[Any], compiler: SQLCompiler, **kw: Any) -> str:
        template = by_dialect.get(compiler.dialect.name, default)
        return template.format(compiler.process(call.clauses, **kw))

    return element


least = sql_function("least", Double(), "least({})", sqlite="min({})")
greatest = sql_function("greatest", Double(), "greatest({})", sqlite="max({})")
as_text = sql_function("as_text", Text(), "CAST({} AS VARCHAR)")
number_text = sql_function(  # 4 and 2.5, never 4.0
    "number_text",
    Text(),
    "rtrim(rtrim(CAST(CAST({} AS DECIMAL(18, 4)) AS VARCHAR), '0'), '.')",
    sqlite="rtrim(rtrim(printf('%.4f', {}), '0'), '.')",
)
epoch_milliseconds = sql_function(
    "epoch_milliseconds",
    BigInteger(),
    "CAST(date_part('epoch', {}) * 1000 AS BIGINT)",
    # The fraction is read from the text, since some versions of SQLite lose a millisecond.
    sqlite="(strftime('%s', {0}) * 1000 + substr({0}, 21, 3))",
    duckdb="CAST({} * 1000 AS BIGINT)",  # a snapshot holds times as seconds
    trino="CAST(to_unixtime({}) * 1000 AS BIGINT)",
)


def epoch_seconds(time: ColumnElement[Any]) -> ColumnElement[Any]:
    """Seconds since 1970, with their fraction. Every engine gives the very same double."""
    return as_double(epoch_milliseconds(time)) / constant(1000)


json_texts = sql_function(  # the strings of a JSON array, for IN; on the two stores
    "json_texts",
    Text(),
    "(SELECT json_array_elements_text(CAST({} AS JSON)))",
    sqlite="(SELECT value FROM json_each({}))",
)
json_ids = sql_function(  # the numbers of a JSON array, for IN
    "json_ids",
    Integer(),
    "(SELECT CAST(json_array_elements_text(CAST({} AS JSON)) AS INTEGER))",
    sqlite="(SELECT value FROM json_each({}))",
    duckdb="""(SELECT unnest(from_json({}, '["INTEGER"]')))""",
    trino="(SELECT id FROM UNNEST(CAST(json_parse({}) AS ARRAY(INTEGER))) AS ids (id))",
)
a_day_ahead = sql_function(
    "a_day_ahead",
    DateTime(),
    "(now() AT TIME ZONE 'UTC' + INTERVAL '1 day')",
    sqlite="datetime('now', '+1 day')",
    duckdb="(epoch_ms(now()) / 1000 + 86400)",
    trino="(CAST(now() AT TIME ZONE 'UTC' AS TIMESTAMP) + INTERVAL '1' DAY)",
)
"""By the database's clock. A later time is a mistake, and its row counts as undated."""
from_epoch = sql_function(
    "from_epoch",
    DateTime(),
    "(to_timestamp({}) AT TIME ZONE 'UTC')",
    sqlite="replace(strftime('%Y-%m-%d %H:%M:%f', {}, 'unixepoch'), '.000', '')",
    duckdb="({})",
    trino="CAST(from_unixtime({}, 'UTC') AS TIMESTAMP)",
)


def as_double(number: Expression) -> Expression:
    """A count as a double, so that no engine does integer or decimal arithmetic with it."""
    return cast(number, Double)


def constant(value: float) -> Expression:
    """A number written into the statement, as a double on every engine."""
    digits = repr(float(value))
    digits = digits if "e" in digits else f"{digits}e0"
    return literal_column(f"({digits})" if value < 0 else digits, Double)


class _OrderedJoin(Join):
    inherit_cache = True


def ordered_join(outer: FromClause, inner: FromClause, on: Expression | None = None) -> Join:
    """An inner join that reads `outer` first. SQLite has no statistics to find that order by."""
    return _OrderedJoin(outer, inner, true() if on is None else on)


def _joined_in(side: FromClause) -> list[FromClause]:
    if isinstance(side, FromGrouping):
        return _joined_in(side.element)
    return [*_joined_in(side.left), *_joined_in(side.right)] if isinstance(side, Join) else [side]


@compiles(_OrderedJoin, "sqlite")
def _write_ordered_join(join: _OrderedJoin, compiler: SQLCompiler, **kw: Any) -> str:
    kw.pop("asfrom", None)
    linter = kw.get("from_linter")
    if linter:
        linter.edges.update(product(_joined_in(join.left), _joined_in(join.right)))
    outer, inner = (compiler.process(side, asfrom=True, **kw) for side in (join.left, join.right))
    on = compiler.process(join.onclause, **kw) if join.onclause is not None else "1"
    return f"{outer} CROSS JOIN {inner}" + ("" if on in ("1", "1 = 1") else f" ON {on}")


def materialized(query: Query, name: str) -> CTE:
    """A CTE that is not merged into its reader, which would repeat its arithmetic for each row."""
    step = query.cte(name)
    for dialect in ("sqlite", "postgresql"):
        step = step.prefix_with("MATERIALIZED", dialect=dialect)
    return step


def self_contained(query: Query, result: Query) -> Query:
    """`result` with the CTEs of `query` in its own WITH, where they can refer to an outer row."""
    steps = [node for node in parts_of(query) if isinstance(node, CTE)]
    return result.add_cte(*steps, nest_here=True)


def _with_low_estimate(lists: Sequence[Query]) -> Query:
    """The rows of all `lists`, at a hundredth of their cost in PostgreSQL's estimate.

    PostgreSQL adds up the costs of all the lists, though only one runs. For a few users that sum
    sets off its JIT compiler, which takes seconds, and a view cannot turn that off. But where it
    cannot foresee a LIMIT, it counts a tenth of the work that follows a union's first branch. So
    the first branch is empty, and there are two such limits, both NULL.
    """
    nothing = select(*(cast(null(), c.type).label(c.name) for c in lists[0].selected_columns))
    every = union_all(nothing.where(select(false()).scalar_subquery()), *lists)
    no_limit = select(cast(null(), Integer)).scalar_subquery()
    once = every.limit(no_limit).subquery("unlimited")
    return select(once).limit(no_limit)


def for_each_row(
    dialect: Dialect, outer: FromClause, choice: Expression, lists: Mapping[str, Query]
) -> tuple[FromClause, dict[str, Expression]]:
    """Join each row of `outer` to the list that `choice` names, computed for that row alone.

    Returns the join and the lists' columns. A view of this form computes only the rows that its
    reader asks for. SQLite has no LATERAL, so there the list travels as a JSON array.
    """
    if dialect.name != "sqlite":
        # With the offset, the choice is planned once, and not again for each list.
        made = select(choice.label("name")).offset(0).lateral("choice")
        picked = literal_column("choice.name", Text)
        chosen = [
            select(self_contained(query, query).subquery(name)).where(picked == name)
            for name, query in lists.items()
        ]
        lateral = _with_low_estimate(chosen).lateral("listed")
        return outer.join(made, true()).join(lateral, true()), dict(lateral.c.items())
    found = {name: query.subquery("found") for name, query in lists.items()}

    def packed(value: Expression) -> Expression:
        # JSON would otherwise keep 15 digits.
        exact = func.json(func.printf("%!.17g", value))
        return exact if isinstance(value.type, Double) else value

    arrays = {
        name: self_contained(
            lists[name], select(func.json_group_array(func.json_array(*map(packed, rows.c))))
        ).scalar_subquery()
        for name, rows in found.items()
    }
    each = func.json_each(case(arrays, value=choice)).table_valued("value", name="listed")
    columns = {
        c.name: cast(func.json_extract(each.c.value, literal(f"$[{index}]")), c.type).label(c.name)
        for index, c in enumerate(next(iter(found.values())).c)
    }
    return outer.join(each, true()), dict(columns)


EVERY_ROW = 2**62  # a LIMIT that leaves nothing out


truncated = sql_function(  # without floor(), which a SQLite client may lack when it writes
    "truncated", BigInteger(), "CAST(trunc({}) AS BIGINT)", sqlite="CAST({} AS INTEGER)"
)


def unmerged(query: Query, name: str) -> FromClause:
    """A subquery that is computed once, not at each use. Triggers can have no CTE for that."""
    return query.limit(literal_column(str(EVERY_ROW))).subquery(name)


def upsert(
    dialect: Dialect, table: Table, rows: Query, merged: Callable[[Any], Mapping[str, Expression]]
) -> Insert:
    """Insert `rows`. Where the key is taken, set what `merged` makes of the row's columns."""
    # Only this store's dialect is imported, since the other would slow every command down.
    statement = import_module(f"sqlalchemy.dialects.{dialect.name}").insert(table)
    # Without a WHERE, SQLite would read ON CONFLICT as the start of a join's ON.
    statement = statement.from_select(rows.selected_columns.keys(), rows.where(true()))
    done: Insert = statement.on_conflict_do_update(
        index_elements=list(table.primary_key), set_=merged(statement.excluded)
    )
    return done

"""A copy of some tables in DuckDB, which runs the same statements many times faster in bulk.

The copy has the stored tables' names, so no builder needs to know where it runs.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import duckdb
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    ClauseElement,
    Column,
    Connection,
    DateTime,
    Table,
    exists,
    func,
    select,
)

from tastesim.errors import StorageError
from tastesim.formats import to_json
from tastesim.memory import is_limited
from tastesim.messages import hint, option
from tastesim.recommend.sql.interests import is_return
from tastesim.storage.arrays import read_columns, read_ratings
from tastesim.storage.dialects import (
    DuckDB,
    Expression,
    as_double,
    constant,
    epoch_milliseconds,
    epoch_seconds,
    parts_of,
    render,
)
from tastesim.storage.schema.tables import (
    event_interests,
    event_totals,
    metadata,
    model_views,
    ratings,
    settings,
)
from tastesim.storage.schema.totals import TOTALS, summed
from tastesim.storage.store import Store

Result = TypeVar("Result")
MEMORY_LIMIT = "800MB"  # Past this, DuckDB spills to a temporary folder.
_TYPES = {int: "INTEGER", float: "DOUBLE", bool: "BOOLEAN", str: "VARCHAR", datetime: "DOUBLE"}
_NO_TIME = -1e18  # This stands for NULL in an array of seconds.
_TABLES = (*metadata.tables.values(), *model_views.tables.values())


class Snapshot:
    """Starts with every table empty. Loads are queued, so that the next table is read meanwhile."""

    def __init__(self, engine: duckdb.DuckDBPyConnection, thread: Executor) -> None:
        self._engine, self._thread = engine, thread
        self._queued: list[Future[Any]] = []
        for table in _TABLES:
            self.create(table)

    def create(self, table: Table) -> None:
        """An empty table of this shape, in place of any with its name."""
        columns = ", ".join(f'"{c.name}" {_type_of(c)}' for c in table.c)
        self._execute(f'CREATE OR REPLACE TABLE "{table.name}" ({columns})')

    def load(self, table: Table, columns: Mapping[str, NDArray[Any]]) -> None:
        """Replace a table's rows. New ratings bring their totals along."""
        self.create(table)
        insert = f'INSERT INTO "{table.name}" BY NAME SELECT '
        if any(values.dtype == object for values in columns.values()):
            # DuckDB imports pandas to read arrays of objects. JSON it reads by itself.
            kinds = {name: _type_of(table.c[name]) for name in columns}
            lists = ", ".join(
                f"""unnest(from_json(?, '["{kind}"]')) AS "{name}" """
                for name, kind in kinds.items()
            )
            self._execute(insert + lists, [to_json(v.tolist()) for v in columns.values()])
        else:
            self._queue(partial(self._engine.register, "incoming", dict(columns)))
            self._execute(insert + "* FROM incoming")
            self._queue(partial(self._engine.unregister, "incoming"))
        for name in (name for name in columns if isinstance(table.c[name].type, DateTime)):
            self._execute(f'UPDATE "{table.name}" SET "{name}" = NULL WHERE "{name}" = {_NO_TIME}')
        if table in (ratings, event_interests) and len(columns["user_id"]):
            for totals in TOTALS:
                self.create(totals)
                sums = summed(ratings, totals.c[0].name, event_interests)
                fill = totals.insert().from_select(sums.selected_columns.keys(), sums)
                self._execute(render(fill, DuckDB()))

    def copy(self, store: Store, connection: Connection, table: Table, timed: bool = True) -> None:
        """Copy a table. Without `timed`, the ratings' times are left out, which is quicker."""
        query = select(*map(_copied, table.c))
        if table is settings:  # Its numbers may be NULL, which an array of floats cannot hold.
            row = connection.execute(query).one()._mapping
            self.load(table, {name: np.array([value], object) for name, value in row.items()})
        elif table is ratings:
            columns = read_ratings(store, connection)
            if timed and connection.scalar(select(exists().where(ratings.c.rated_at.is_not(None)))):
                times = select(_copied(ratings.c.rated_at)).order_by(*ratings.primary_key)
                columns |= read_columns(store, connection, times)
            self.load(table, columns)
        elif table is event_totals:  # Lists read only which pairs were returned.
            returned = select(*table.primary_key).where(is_return(table))
            self.load(table, read_columns(store, connection, returned))
        else:
            self.load(table, read_columns(store, connection, query))

    def copy_for(self, store: Store, connection: Connection, *statements: ClauseElement) -> None:
        """Copy the tables that the statements read, all from the connection's one transaction."""
        parts = parts_of(*statements)
        read = {node.name for node in parts if isinstance(node, Table)}
        timed = any(isinstance(node, epoch_milliseconds) for node in parts)
        pairs = ratings, event_interests  # These go first, as they take longest to load.
        for table in dict.fromkeys((*pairs, *_TABLES)):
            if table in pairs or (table.name in read and table not in TOTALS):
                self.copy(store, connection, table, timed)

    def rows(self, statement: ClauseElement, **values: Any) -> list[tuple[Any, ...]]:
        return self._in_thread(lambda: self._run(statement, values).fetchall())

    def columns(self, statement: ClauseElement, **values: Any) -> Mapping[str, Any]:
        """The answer as NumPy arrays, masked where a value is NULL."""
        return self._in_thread(lambda: self._run(statement, values).fetchnumpy())

    def _execute(self, text: str, values: Sequence[Any] = ()) -> None:
        self._queue(partial(self._engine.execute, text, values))

    def _queue(self, work: Callable[[], object]) -> None:
        self._queued.append(self._thread.submit(work))

    def _in_thread(self, work: Callable[[], Result]) -> Result:
        """DuckDB ignores Ctrl-C while it works, so it runs in another thread than the caller."""
        while self._queued:
            self._queued.pop(0).result()
        return self._thread.submit(work).result()

    def _run(self, statement: Any, values: dict[str, Any]) -> duckdb.DuckDBPyConnection:
        return self._engine.execute(
            render(statement.params(values) if values else statement, DuckDB())
        )


def _type_of(column: Column[Any]) -> str:
    return "BIGINT" if isinstance(column.type, BigInteger) else _TYPES[column.type.python_type]


def _copied(column: Column[Any]) -> Expression:
    if not isinstance(column.type, DateTime):
        return column
    return func.coalesce(as_double(epoch_seconds(column)), constant(_NO_TIME)).label(column.name)


def connect(config: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    """Under a limit on memory, start no threads. Each needs 72 MB, or the process aborts."""
    if is_limited():
        config = config | {"threads": 1}
        with suppress(duckdb.InvalidInputException):  # older versions have no such threads
            return duckdb.connect(config=config | {"async_threads": 0})
    return duckdb.connect(config=config)


@contextmanager
def open_snapshot() -> Iterator[Snapshot]:
    with TemporaryDirectory(prefix="tastesim-") as spill:
        config: dict[str, Any] = {
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": spill,
            "autoinstall_known_extensions": False,
        }
        with connect(config) as engine, ThreadPoolExecutor(1) as thread:
            engine.execute("SET enable_progress_bar = false")
            try:
                yield Snapshot(engine, thread)
            except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
                raise StorageError(
                    "The batch ran out of memory or of room in the temporary folder.",
                    hint("free some", "ask for fewer rows with " + option("n")),
                ) from error
            finally:
                thread.shutdown(wait=False, cancel_futures=True)
                engine.interrupt()  # Otherwise closing waits for a statement that Ctrl-C left.

"""PostgreSQL as the store.

Statements name no schema. Each transaction sets its own search path, which ends with it, so a
borrowed engine's connections go back to their application as they came.
"""

import os
import re
import sys
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from psycopg.sql import Literal
from sqlalchemy import URL, ClauseElement, Connection, Engine, Table, text
from sqlalchemy.exc import DBAPIError

from tastesim.errors import OptionError, TastesimError
from tastesim.messages import option
from tastesim.storage import forking
from tastesim.storage.dialects import render
from tastesim.storage.list_tables import own_outputs
from tastesim.storage.postgresql import pools, triggers
from tastesim.storage.postgresql.driver import driver, identifier
from tastesim.storage.postgresql.errors import explained
from tastesim.storage.postgresql.frozen_tables import sweep
from tastesim.storage.postgresql.upgrade import keeping_attachments
from tastesim.storage.postgresql.user_sql import run_statement
from tastesim.storage.schema.constants import VERSION_TABLE
from tastesim.storage.schema.tables import metadata
from tastesim.storage.statements import run_text
from tastesim.storage.store import Creator, Store, ViewDefinitions
from tastesim.storage.urls import label_of
from tastesim.text import quoted

_BULK_FROM = 1_000  # rows; fewer change no plan
_ROWS_PER_FETCH = 20_000
_LOADED, _MIGRATING, _PREPARING = "tastesim_loaded", "tastesim_migrating", "tastesim_preparing"
# A pooler would hand these on to its next client.
_END_SESSION = "RESET ROLE; RESET ALL; CLOSE ALL; DISCARD TEMP; SELECT pg_advisory_unlock_all()"
_IN_SCHEMA = (
    "FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace AND nspname = current_schema()"
)


class PostgresStore(Store):
    def __init__(
        self,
        place: URL | Engine,
        views: ViewDefinitions,
        schema: str | None,
        *,
        creator: Creator | None,
        read_only: bool,
    ) -> None:
        super().__init__(views, creator=creator, read_only=read_only)
        self.schema = _checked_schema(schema)
        self._borrowed = isinstance(place, Engine)
        self.engine = place if isinstance(place, Engine) else pools.new_engine(place)
        self.label = label_of(self.engine.url) + (f" (schema {quoted(schema)})" if schema else "")
        pools.engines.add(self.engine)
        forking.owners.add(self)

    def exists(self) -> bool:
        return True

    def address(self) -> str:
        return self.engine.url.render_as_string(hide_password=False)

    def check_out(self) -> Connection:
        connection = self.engine.connect()
        raw = driver(connection)
        connection.info.update({_LOADED: Counter[str](), _PREPARING: raw.prepare_threshold})
        if self._borrowed:  # it may be behind a pooler
            raw.prepare_threshold = None
        return connection

    def check_in(self, connection: Connection) -> None:
        with connection:
            if not connection.invalidated:
                raw, usual = driver(connection), connection.info[_PREPARING]
                try:
                    connection.rollback()
                finally:
                    raw.prepare_threshold = usual

    def after_fork(self, in_use: list[Connection]) -> None:
        super().after_fork(in_use)
        for connection in in_use:
            pools.disconnect(connection)

    def begin(self, connection: Connection, *, write: bool) -> None:
        # Totals are kept by a deferred trigger, and tastesim's own writes read them as they go.
        self._begin(connection, [self._lock(), "SET CONSTRAINTS ALL IMMEDIATE"] if write else None)

    @contextmanager
    def writing_for(self, user_names: Sequence[str]) -> Iterator[Connection]:
        self.require_writable()
        self.open()
        with self.connection() as connection:
            self._begin(connection, [triggers.user_locks(self._schema_sql(), user_names)])
            yield connection
            self.commit(connection)

    def _lock(self) -> str:
        return f"SELECT {triggers.write_lock(self._schema_sql())}"

    def _schema_sql(self) -> str:
        return Literal(self.schema).as_string() if self.schema else "current_schema()"

    def _begin(self, connection: Connection, locking: Sequence[str] | None) -> None:
        """A write, which starts with the steps of `locking`, or with None a read."""
        write = locking is not None
        # A writer takes its snapshots after it has the lock, which only READ COMMITTED does.
        mode = "READ COMMITTED" if write else "REPEATABLE READ READ ONLY"
        opening = "BEGIN" if driver(connection).autocommit else "SET TRANSACTION"
        steps = [
            f"{opening} ISOLATION LEVEL {mode}",
            "SET LOCAL jit = off",  # compiling a list's statement takes longer than running it
            "SET LOCAL enable_memoize = off",  # no list looks a key up twice
            "SET LOCAL cursor_tuple_fraction = 1",
            "SET LOCAL work_mem = '32MB'",
            f"SET LOCAL lock_timeout = {max(1, int(self.busy_timeout * 1000))}",
        ]
        if self.schema:
            steps.append(f"SET LOCAL search_path = {identifier(self.schema)}")
        if locking is not None:
            steps += locking
        elif driver(connection).prepare_threshold is not None:
            # Only those marked `prepared`: one plan for all users can be ten times slower.
            driver(connection).prepare_threshold = sys.maxsize
        run_text(connection, "; ".join(steps))
        if write:
            self.require_same_schema(connection)

    def commit(self, connection: Connection) -> None:
        loaded = connection.info[_LOADED].total() >= _BULK_FROM
        changed = self._much_changed(connection) if loaded else []
        connection.commit()
        self._vacuum(connection, changed)

    def end_reading(self, connection: Connection) -> None:
        connection.commit()  # at a rollback, psycopg drops its prepared statements

    def _much_changed(self, connection: Connection) -> list[str]:
        listing = (
            f"SELECT relname {_IN_SCHEMA} WHERE relkind = 'r' AND "
            "pg_stat_get_xact_tuples_inserted(c.oid) + pg_stat_get_xact_tuples_updated(c.oid) "
            "+ pg_stat_get_xact_tuples_deleted(c.oid) > greatest(reltuples / 10, 0)"
        )
        ours = {*metadata.tables, *connection.info[_LOADED]}
        return [name for name in run_text(connection, listing).scalars() if name in ours]

    def _vacuum(self, connection: Connection, names: Sequence[str]) -> None:
        """Renew statistics, and the visibility map that lets a query read an index alone."""
        if not names:
            return
        placed = (identifier(*filter(None, (self.schema, name))) for name in names)
        # The write has committed, and autovacuum does the same a little later.
        with suppress(DBAPIError):
            connection.execution_options(isolation_level="AUTOCOMMIT")
            run_text(
                connection, f"VACUUM (ANALYZE, SKIP_LOCKED, TRUNCATE false) {', '.join(placed)}"
            )

    def table_names(self, connection: Connection) -> set[str]:
        listing = f"SELECT relname {_IN_SCHEMA} WHERE relkind IN ('r', 'p', 'v', 'm', 'f')"
        return set(run_text(connection, listing).scalars())

    def advice_for_sharing(self) -> str:
        return "Give tastesim a schema of its own, as in " + option("schema", "tastesim") + "."

    def explain(self, error: BaseException) -> TastesimError:
        if getattr(error, "sqlstate", None) == "42P01" and self._is_open:  # no such table
            self._is_open = False  # its schema may have been renamed or dropped
            try:
                self.open()
            except TastesimError as cause:
                return cause
        return explained(error, self.label)

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.connection() as connection:
            self._begin(connection, [self._lock()])
            # Not IF NOT EXISTS, which asks for the right to create one even where it exists.
            if self.schema and run_text(connection, "SELECT current_schema()").scalar() is None:
                run_text(connection, f"CREATE SCHEMA {identifier(self.schema)}")
            notes = connection.info
            notes[_MIGRATING] = True
            try:
                yield connection
            finally:
                notes.pop(_MIGRATING, None)
            self.commit(connection)

    @contextmanager
    def upgrading(self, names: Collection[str]) -> Iterator[Connection]:
        with self.migrating() as connection, keeping_attachments(connection, names):
            yield connection

    def install_triggers(self, connection: Connection) -> None:
        if _MIGRATING in connection.info:
            triggers.install(connection)
        else:
            triggers.pause(connection, paused=False)

    def drop_triggers(self, connection: Connection) -> None:
        if _MIGRATING in connection.info:
            triggers.drop(connection)
        else:
            triggers.pause(connection, paused=True)

    def insert_many(
        self, connection: Connection, table: Table, columns: Mapping[str, Sequence[Any]]
    ) -> None:
        name, listed = identifier(table.name), ", ".join(map(identifier, columns))
        with (
            driver(connection).cursor() as cursor,
            cursor.copy(f"COPY {name} ({listed}) FROM STDIN") as copy,
        ):
            for row in zip(*columns.values(), strict=True):
                copy.write_row(row)
        # The transaction's next statements need statistics. Renew them whenever the load doubles.
        loaded = connection.info[_LOADED]
        before = loaded[table.name]
        loaded[table.name] += len(next(iter(columns.values())))
        if (loaded[table.name] // _BULK_FROM).bit_length() > (before // _BULK_FROM).bit_length():
            run_text(connection, f"ANALYZE (SKIP_LOCKED) {name}")

    def stream(self, connection: Connection, query: ClauseElement) -> Iterator[tuple[Any, ...]]:
        with driver(connection).cursor(f"tastesim_{os.urandom(4).hex()}", binary=True) as cursor:
            cursor.execute(render(query, self.engine.dialect))
            while rows := cursor.fetchmany(_ROWS_PER_FETCH):
                yield from rows

    def run_sql(self, statement: str, *, write: bool) -> tuple[list[str], list[tuple[Any, ...]]]:
        if write:
            self.require_writable()
        self.open()
        with self.connection() as connection:
            try:
                self._begin(connection, [self._lock()] if write else None)
                answer = run_statement(driver(connection), statement, write=write)
                if write:
                    run_text(connection, f"SET CONSTRAINTS ALL IMMEDIATE; {_END_SESSION}")
                    connection.commit()
                return answer
            finally:
                connection.invalidate()  # with it go the session's settings and locks

    def backup_before_upgrade(self, revision: str, tables: Collection[str]) -> str:
        stamp = f"{time.strftime('%Y%m%d_%H%M%S')}_{os.urandom(2).hex()}"
        target = f"tastesim_backup_{revision}_{stamp}"
        with self.transaction(write=True) as connection:
            run_text(connection, f"CREATE SCHEMA {identifier(target)}")
            for name in self.table_names(connection) & {*tables}:
                copy = f"CREATE TABLE {identifier(target, name)} AS TABLE {identifier(name)}"
                run_text(connection, copy)
        return f"the schema {target}"

    def erase_traces(self) -> bool:
        with self.reading() as connection:
            named = ["users", *own_outputs(connection, self.schema)]
        with self.connection() as connection:
            self._vacuum(connection, named)  # their statistics quote names too
        return sweep(self)

    def size(self) -> int:
        total = text(
            f"SELECT sum(pg_total_relation_size(c.oid)) {_IN_SCHEMA} WHERE relname = ANY(:names)"
        )
        with self.reading() as connection:
            return int(connection.scalar(total, {"names": [*metadata.tables, VERSION_TABLE]}))

    def close(self) -> None:
        if not self._borrowed:
            self.engine.dispose()


def _checked_schema(schema: str | None) -> str | None:
    if schema and not (re.fullmatch(r"(?!pg_)\w[\w -]*", schema) and len(schema.encode()) < 64):
        raise OptionError(
            f"{quoted(schema)} cannot name a schema.",
            "Use up to 63 letters, digits, - or _, as in " + option("schema", "tastesim") + ".",
        )
    return schema or None

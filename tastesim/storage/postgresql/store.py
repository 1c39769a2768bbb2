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
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from psycopg.sql import Literal
from sqlalchemy import URL, ClauseElement, Connection, DateTime, Engine, Table, func, text
from sqlalchemy.exc import DBAPIError

from tastesim.errors import OptionError, ReadOnlyError, TastesimError
from tastesim.messages import location, option
from tastesim.storage.dialects import Query, render
from tastesim.storage.list_tables import own_outputs
from tastesim.storage.opening import label_of
from tastesim.storage.postgresql import connections, triggers, upgrade
from tastesim.storage.postgresql.connections import driver, explained, identifier
from tastesim.storage.postgresql.frozen_tables import sweep
from tastesim.storage.postgresql.user_sql import run_statement
from tastesim.storage.schema import VERSION_TABLE
from tastesim.storage.schema.tables import metadata
from tastesim.storage.statements import run_text
from tastesim.storage.store import VIEWS, Store, ViewDefinitions
from tastesim.text import quoted

_BULK_FROM = 1_000  # rows; with fewer, the planner's statistics stay good enough
_ROWS_PER_FETCH = 20_000
_LOADED, _PREPARING = "tastesim_loaded", "tastesim_preparing"  # keys of a connection's `info`
_BACKUP = "tastesim_backup_"
# A user's statement may leave these behind, and a pooler would hand them on to its next client.
_END_SESSION = "RESET ROLE; RESET ALL; CLOSE ALL; DISCARD TEMP; SELECT pg_advisory_unlock_all()"


class PostgresStore(Store):
    advice_for_sharing = (
        "Give tastesim a schema of its own, as in " + option("schema", "tastesim") + "."
    )

    def __init__(
        self,
        place: URL | Engine,
        views: ViewDefinitions,
        schema: str | None,
        *,
        create: bool,
        read_only: bool,
    ) -> None:
        super().__init__(views, create=create, read_only=read_only)
        self.schema = _checked_schema(schema)
        self._borrowed = isinstance(place, Engine)
        self.engine = place if isinstance(place, Engine) else connections.new_engine(place)
        self.label = label_of(self.engine.url) + (f" (schema {quoted(schema)})" if schema else "")
        connections.engines.add(self.engine)
        self._schema_sql = Literal(schema).as_string() if schema else "current_schema()"
        self._relations = (
            "pg_class c JOIN pg_namespace n "
            f"ON n.oid = relnamespace AND nspname = {self._schema_sql}"
        )

    def address(self) -> str:
        return self.engine.url.render_as_string(hide_password=False)

    def check_out(self) -> Connection:
        connection = self.engine.connect()
        raw = driver(connection)
        connection.info.update({_LOADED: Counter[str](), _PREPARING: raw.prepare_threshold})
        if self._borrowed:  # it may be behind a pooler, where nothing can be prepared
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
            connections.disconnect(connection)

    def begin(self, connection: Connection, *, write: bool) -> None:
        # Totals are kept by a deferred trigger, and tastesim's own writes read them as they go.
        locks = f"{triggers.write_locks(self._schema_sql)}; SET CONSTRAINTS ALL IMMEDIATE"
        self._begin(connection, locks if write else None)

    @contextmanager
    def writing_for(self, user_names: Sequence[str]) -> Iterator[Connection]:
        self.require_writable()
        self.open()
        with self.connection() as connection:
            self._begin(connection, triggers.write_locks(self._schema_sql, user_names))
            yield connection
            self.commit(connection)

    @contextmanager
    def exclusively(self, job: str, *, wait: bool = True) -> Iterator[bool]:
        # A transaction holds the lock, since behind a pooler a session's lock would go astray.
        # At READ COMMITTED it keeps no snapshot while idle, so it does not hold back vacuuming.
        key = f"hashtext('tastesim_{job}'), hashtext({self._schema_sql})"
        with self.connection() as connection:
            self._begin(
                connection, "SET LOCAL idle_in_transaction_session_timeout = 0", check=False
            )
            attempt = f"SELECT pg_try_advisory_xact_lock({key})"
            while not (is_held := bool(run_text(connection, attempt).scalar())) and wait:
                time.sleep(0.1)
            yield is_held

    def _begin(self, connection: Connection, locks: str | None, *, check: bool = True) -> None:
        """Begin a write, which first takes `locks`, or with None a read."""
        write = locks is not None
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
        if locks:
            steps.append(locks)
        elif driver(connection).prepare_threshold is not None:
            # Only statements marked `prepared` are prepared: others need a plan for each user.
            driver(connection).prepare_threshold = sys.maxsize
        run_text(connection, "; ".join(steps))
        if write and check:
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
            f"SELECT relname FROM {self._relations} WHERE relkind = 'r' AND "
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
        listing = (
            f"SELECT relname FROM {self._relations} WHERE relkind IN ('r', 'p', 'v', 'm', 'f')"
        )
        return set(run_text(connection, listing).scalars())

    def unreadable_revision(self, connection: Connection) -> TastesimError:
        if not run_text(connection, f"SELECT row_security_active('{VERSION_TABLE}')").scalar():
            return super().unreadable_revision(connection)
        return ReadOnlyError(
            "Row-level security hides the rows of " + location(self.label) + " from this role.",
            "Connect as the owner of the tables, or turn it off for them and use grants instead.",
        )

    def explain(self, error: BaseException) -> TastesimError:
        if getattr(error, "sqlstate", None) == "42P01" and self._is_open:  # no such table
            self._is_open = False  # its schema may have been renamed or dropped
            try:
                self.open()
            except TastesimError as cause:
                return cause
        return explained(error, self.label)

    @contextmanager
    def migrating(self, replaced: Collection[str] = ()) -> Iterator[Connection]:
        with self.connection() as connection:
            self._begin(connection, triggers.write_locks(self._schema_sql))
            # Not IF NOT EXISTS, which asks for the right to create one even where it exists.
            if self.schema and run_text(connection, "SELECT current_schema()").scalar() is None:
                run_text(connection, f"CREATE SCHEMA {identifier(self.schema)}")
            keeping = upgrade.keeping_users_objects(connection, replaced)
            with keeping if replaced else self.creating_privately(connection):
                yield connection
            self.commit(connection)

    def creating_privately(self, connection: Connection) -> AbstractContextManager[None]:
        return upgrade.creating_privately(connection)

    def roles_by_default(self) -> list[str]:
        with self.transaction(write=False) as connection:
            return upgrade.roles_by_default(connection, [*metadata.tables, *VIEWS])

    def view_sql(self, query: Query) -> str:
        """Tables hold times in UTC with no zone. A view's times have one, for clients elsewhere."""
        columns = [
            func.timezone("UTC", each).label(name) if isinstance(each.type, DateTime) else each
            for name, each in query.selected_columns.items()
        ]
        return self.render(query.with_only_columns(*columns, maintain_column_froms=True))

    def install_triggers(self, connection: Connection) -> None:
        run_text(connection, ";\n".join(triggers.statements()))

    def drop_triggers(self, connection: Connection) -> None:
        ours = (
            "SELECT quote_ident(proname) FROM pg_proc WHERE prorettype = 'trigger'::regtype "
            "AND pronamespace = quote_ident(current_schema())::regnamespace "
            "AND starts_with(proname, 'tastesim_')"
        )
        for name in run_text(connection, ours).scalars().all():
            run_text(connection, f"DROP FUNCTION {name} CASCADE")
        run_text(connection, f"DROP TABLE IF EXISTS {triggers.PENDING.name}")

    @contextmanager
    def without_triggers(self, connection: Connection) -> Iterator[None]:
        # The transaction's earlier writes are counted first.
        run_text(connection, f"SET CONSTRAINTS ALL IMMEDIATE; {triggers.PAUSE}")
        yield
        run_text(connection, triggers.RESUME)

    def last_id(self, connection: Connection, table: Table) -> int:
        return int(run_text(connection, f"SELECT {triggers.last_id(table.name)}").scalar_one())

    def set_last_id(self, connection: Connection, table: Table, last: int) -> None:
        run_text(connection, f"SELECT setval('{table.name}_id_seq', {last + 1}, false)")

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
        # The transaction's next statements need statistics. Renew them whenever the load doubles,
        # unless it is small beside what the table holds.
        loaded = connection.info[_LOADED]
        before = loaded[table.name]
        loaded[table.name] += len(next(iter(columns.values())))
        if (loaded[table.name] // _BULK_FROM).bit_length() > (before // _BULK_FROM).bit_length():
            size = text("SELECT reltuples FROM pg_class WHERE oid = CAST(:name AS regclass)")
            if connection.execute(size, {"name": name}).scalar_one() < 2 * loaded[table.name]:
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
                self._begin(connection, triggers.write_locks(self._schema_sql) if write else None)
                answer = run_statement(driver(connection), statement, write=write)
                if write:
                    run_text(connection, f"SET CONSTRAINTS ALL IMMEDIATE; {_END_SESSION}")
                    connection.commit()
                return answer
            finally:
                connection.invalidate()  # with it go the session's settings and locks

    def backup_before_upgrade(self, revision: str, tables: Collection[str]) -> str:
        stamp = f"{time.strftime('%Y%m%d_%H%M%S')}_{os.urandom(2).hex()}"
        target = f"{_BACKUP}{revision}_{stamp}"
        with self.transaction(write=True) as connection, self.creating_privately(connection):
            run_text(connection, f"CREATE SCHEMA {identifier(target)}")
            for name in self.table_names(connection) & {*tables}:
                copy = f"CREATE TABLE {identifier(target, name)} AS TABLE {identifier(name)}"
                run_text(connection, copy)
        return f"the schema {target}"

    def upgrade_backups(self) -> list[str]:
        listing = f"SELECT nspname FROM pg_namespace WHERE starts_with(nspname, '{_BACKUP}')"
        with self.reading() as connection:
            return sorted(f"the schema {name}" for name in run_text(connection, listing).scalars())

    def erase_traces(self) -> bool:
        with self.reading() as connection:
            named = ["users", *own_outputs(connection, self.schema)]
        with self.connection() as connection:
            self._vacuum(connection, named)  # their statistics quote names too
        return sweep(self)

    def size(self) -> int:
        total = text(
            "SELECT sum(pg_total_relation_size(c.oid)) "
            f"FROM {self._relations} WHERE relname = ANY(:names)"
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

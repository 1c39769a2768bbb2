"""SQLite as the store."""

import glob
import os
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import count
from pathlib import Path
from typing import Any

from sqlalchemy import ClauseElement, Connection, Engine, Table

from tastesim.errors import MissingDatabaseError, SchemaError, StorageError, TastesimError
from tastesim.messages import hint, location, option
from tastesim.storage import failures, forking
from tastesim.storage.schema.tables import metadata
from tastesim.storage.sqlite import file, pools
from tastesim.storage.sqlite.file import damaged, explained, pragma, run_when_free
from tastesim.storage.sqlite.pools import MEMORY, EnginePool, FilePool, driver
from tastesim.storage.sqlite.user_sql import run_statement, stands_alone
from tastesim.storage.store import Store, ViewDefinitions
from tastesim.temporary_files import whole_file
from tastesim.text import printable

# What the migrations and the builders of views and triggers produce, which takes them half a
# second. `tests/storage/schema/freeze.py` writes it, and a test holds the two equal.
SCRIPT = Path(__file__).with_name("schema.sql")
BETWEEN_STATEMENTS = "\n\n\n"

_READERS_SECONDS = 0.3  # `forget` waits for other clients' questions, but not for a long reader
_ROWS_PER_INSERT = 4_000  # SQLite takes 32,766 values in one statement
_TRIGGERS = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'tastesim_*'"


class SQLiteStore(Store):
    advice_for_sharing = (
        "Give tastesim a file of its own, and import those with " + option("query") + "."
    )

    def __init__(
        self, place: str | Engine, views: ViewDefinitions, *, create: bool, read_only: bool
    ) -> None:
        super().__init__(views, create=create, read_only=read_only)
        file.require_recent_sqlite()
        self._borrowed = isinstance(place, Engine)
        name = (place.url.database or MEMORY) if isinstance(place, Engine) else place
        self.label = printable(name)
        self.path = None if name == MEMORY else Path(os.path.realpath(os.path.expanduser(name)))
        self._own_file = None if self._borrowed else self.path  # one that tastesim opens itself
        self._first_seen: file.Version | None = None
        self._jobs_in_memory: dict[str, threading.Lock] = {}
        self._pool: FilePool | EnginePool
        if self._own_file:
            self._pool = FilePool(self._own_file, self.label, self._connect)
        else:
            self._pool = EnginePool(place if isinstance(place, Engine) else None, self.path)
        self.engine = self._pool.engine

    @property
    def keeps_deadlines(self) -> bool:
        return self._is_open and self._own_file is not None

    def _connect(self) -> sqlite3.Connection:
        assert self._own_file
        if not (self._may_create or self.exists()):
            raise self.missing()
        return file.open_file(
            self._own_file, self.label, self.busy_timeout, create=self._may_create
        )

    def open(self) -> None:
        super().open()
        if self._own_file:
            with self.reading():  # the pool lets go of a file that has been overwritten
                pass

    def exists(self) -> bool:
        return self._own_file is None or file.version(self._own_file) is not None

    def address(self) -> str | None:
        return str(self.path) if self.path else None

    def missing(self) -> MissingDatabaseError:
        if self._own_file and self.exists():
            return MissingDatabaseError(
                location(self.label) + " is empty, so there is no tastesim database in it.",
                hint(
                    "fill it with " + failures.SEED_OR_IMPORT, "name another with " + option("db")
                ),
            )
        return super().missing()

    def check_out(self) -> Connection:
        forking.refuse_if_inherited(self.path or self, self.label)
        connection = self._pool.check_out()
        if self.path and not self._first_seen:
            self._first_seen = file.version(self.path)
        return connection

    def check_in(self, connection: Connection) -> None:
        self._pool.check_in(connection)

    def before_fork(self) -> None:
        self._pool.before_fork()

    def after_fork(self, in_use: list[Connection]) -> None:
        super().after_fork(in_use)
        if in_use:
            forking.leave_to_parent(self.path or self, [self._pool, *map(driver, in_use)])
        self._pool.after_fork()

    def begin(self, connection: Connection, *, write: bool) -> None:
        raw = driver(connection)
        if not connection.in_transaction() and (write or self._borrowed):
            connection.begin()
        # A new connection may have found another file at the path.
        if connection.info.get(pools.IS_NEW) and self._is_open:
            self.require_revision(self.revision_in(connection))
            connection.info[pools.IS_NEW] = False
        if not write:
            if not raw.in_transaction:
                raw.execute("BEGIN")
            return
        if isinstance(raw, file.Unlocked) and raw.cause:
            raise raw.cause
        # A copy made by .dump or VACUUM INTO has a rollback journal, under which readers wait.
        self._prepare_to_write(connection, wal=self._is_open)
        run_when_free(raw, "BEGIN IMMEDIATE", self.busy_timeout)
        self._allow_write(connection)
        self.require_same_schema(connection)

    def _prepare_to_write(self, connection: Connection, *, wal: bool) -> None:
        raw = driver(connection)
        if raw.in_transaction:  # a borrowed engine began it, and it could not wait for the lock
            raw.execute("COMMIT")
        if wal and self._own_file and not connection.info[pools.IN_WAL_MODE]:
            run_when_free(raw, "PRAGMA journal_mode = WAL", self.busy_timeout)
            connection.info[pools.IN_WAL_MODE] = True

    def _allow_write(self, connection: Connection) -> None:
        now = self.path and file.version(self.path)
        if self._first_seen and not (now and now.inode == self._first_seen.inode):
            raise StorageError(
                location(self.label) + " was moved, replaced or deleted while it was open, so "
                "nothing was changed.",
                "Open it again.",
            )
        connection.info[pools.HAS_WRITTEN] = True

    @contextmanager
    def exclusively(self, job: str, *, wait: bool = True) -> Iterator[bool]:
        if self.path is None:
            lock = self._jobs_in_memory.setdefault(job, threading.Lock())
            is_held = lock.acquire(wait)
            try:
                yield is_held
            finally:
                if is_held:
                    lock.release()
        else:
            with file.locked(self.path, job, wait=wait) as is_held:
                yield is_held

    def table_names(self, connection: Connection) -> set[str]:
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        names = driver(connection).execute(listing)
        return {name for (name,) in names if not name.startswith("sqlite_")}

    def foreign_tables(self, names: set[str]) -> set[str]:
        # A path may be mistyped, but a program that hands over its engine means to share its file.
        return super().foreign_tables(names) if self._borrowed else names

    def create_schema(self, connection: Connection) -> None:
        # One by one, since executescript() would commit first.
        for statement in SCRIPT.read_text("utf-8").split(BETWEEN_STATEMENTS):
            driver(connection).execute(statement)

    @contextmanager
    def migrating(self, replaced: Collection[str] = ()) -> Iterator[Connection]:
        with self.connection() as connection:
            raw = driver(connection)
            self._prepare_to_write(connection, wal=True)
            # A migration may rebuild a table, and dropping the old one must not cascade.
            with pragma(raw, "foreign_keys", 0), connection.begin():
                self.begin(connection, write=True)
                with _keeping_users_objects(raw, replaced) if replaced else nullcontext():
                    yield connection
                # The tables of an application that shares the file are its own affair.
                ours = self.table_names(connection) & {*metadata.tables}
                orphans = "SELECT 1 FROM pragma_foreign_key_check(?)"
                if any(raw.execute(orphans, (name,)).fetchone() for name in ours):
                    raise SchemaError(
                        location(self.label)
                        + " has rows that refer to no user or item, so it was left as it was.",
                        "List them with PRAGMA foreign_key_check and delete them.",
                    )

    def install_triggers(self, connection: Connection) -> None:
        from tastesim.storage.sqlite import triggers  # only migrations need its builders

        for statement in triggers.statements():
            driver(connection).execute(statement)

    def drop_triggers(self, connection: Connection) -> None:
        for name, _ in driver(connection).execute(_TRIGGERS).fetchall():
            driver(connection).execute(f'DROP TRIGGER "{name}"')

    @contextmanager
    def without_triggers(self, connection: Connection) -> Iterator[None]:
        # Running their stored text again takes a tenth of the time of building it.
        stored = driver(connection).execute(_TRIGGERS).fetchall()
        self.drop_triggers(connection)
        yield
        for _, definition in stored:
            driver(connection).execute(definition)

    def last_id(self, connection: Connection, table: Table) -> int:
        return _last_ids(driver(connection)).get(table.name, 0)

    def set_last_id(self, connection: Connection, table: Table, last: int) -> None:
        _set_last_id(driver(connection), table.name, last)

    def insert_many(
        self, connection: Connection, table: Table, columns: Mapping[str, Sequence[Any]]
    ) -> None:
        # Many rows in a statement cost a third as much as a statement for each.
        quote = connection.dialect.identifier_preparer.quote
        width, raw = len(columns), driver(connection)
        # With OR FAIL, SQLite keeps no journal for the statement. A failure ends the transaction.
        head = f"INSERT OR FAIL INTO {quote(table.name)} ({', '.join(map(quote, columns))}) VALUES "
        marks = f"({', '.join('?' * width)})"
        for start in range(0, len(next(iter(columns.values()))), _ROWS_PER_INSERT):
            parts = [values[start : start + _ROWS_PER_INSERT] for values in columns.values()]
            flat = [None] * (width * len(parts[0]))
            for place, part in enumerate(parts):
                flat[place::width] = part
            raw.execute(head + ", ".join([marks] * len(parts[0])), flat)

    def stream(self, connection: Connection, query: ClauseElement) -> Iterator[tuple[Any, ...]]:
        return driver(connection).execute(self.render(query))

    def run_sql(self, statement: str, *, write: bool) -> tuple[list[str], list[tuple[Any, ...]]]:
        transaction = self.writing() if write else self.reading()
        with self.connection() if write and stands_alone(statement) else transaction as connection:
            if write:
                self._allow_write(connection)
                # With it go any pragmas, attached files and temporary tables.
                connection.info[pools.DISCARD] = True
            return run_statement(driver(connection), statement, write=write)

    def copy_to(self, target: Path) -> None:
        """Write a consistent copy to a new file, which appears only once it is whole and sound."""
        with whole_file(target, like=self.path) as draft, closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            with self.transaction(write=False) as connection:
                # A backup copies pages unread. This check also fixes the state that is copied.
                (verdict,) = driver(connection).execute("PRAGMA quick_check(1)").fetchone()
                if verdict != "ok":
                    raise damaged(self.label, verdict.splitlines()[-1])
                driver(connection).backup(copy, pages=2_000, progress=lambda *_: None)

    def backup_before_upgrade(self, revision: str, tables: Collection[str]) -> str:
        stem = f"{self.path or 'memory'}.{revision}-{time.strftime('%Y%m%d-%H%M%S')}"
        names = (f"{stem}{-number or ''}.backup" for number in count())
        target = next(name for name in names if not os.path.exists(name))
        self.copy_to(Path(target))
        return target

    def upgrade_backups(self) -> list[str]:
        pattern = f"{glob.escape(str(self.path))}.{'[0-9]' * 4}-*.backup"
        return sorted(glob.glob(pattern)) if self.path else []

    def erase_traces(self) -> bool:
        # Rebuilding the file also clears what other clients, or a page split, left in free space.
        with self.connection() as connection:
            self._allow_write(connection)
            run_when_free(driver(connection), "VACUUM", self.busy_timeout)
            if not (self.path and file.log_size(self.path)):
                return True
            return file.empty_log(driver(connection), self.path, _READERS_SECONDS)

    def size(self) -> int:
        with self.reading() as connection:
            pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return int(connection.exec_driver_sql(pages).scalar_one())

    def close(self) -> None:
        self._pool.close()
        self._first_seen = None

    def explain(self, error: BaseException) -> TastesimError:
        return explained(error, self.label)


@contextmanager
def _keeping_users_objects(raw: sqlite3.Connection, ours: Collection[str]) -> Iterator[None]:
    """Set users' own views and triggers aside, and keep each table's last id.

    SQLite alters no table while a view reads one that is missing, and a rebuilt table loses its
    triggers. Alembic carries its indexes over, except those on expressions.
    """
    listing = raw.execute(
        "SELECT type, name, tbl_name, sql FROM sqlite_master AS m WHERE name NOT GLOB 'tastesim_*' "
        "AND (type IN ('view', 'trigger') "
        "OR type = 'index' AND EXISTS (SELECT 1 FROM pragma_index_xinfo(m.name) WHERE cid = -2))"
    )
    set_aside = [
        (kind, name, sql)
        for kind, name, table, sql in listing
        if name not in ours and (kind != "index" or table in ours)
    ]
    for kind, name, _ in set_aside:
        raw.execute('DROP {} IF EXISTS "{}"'.format(kind, name.replace('"', '""')))
    last_ids = _last_ids(raw)
    yield
    for *_, definition in sorted(set_aside, key=lambda each: each[0] == "trigger"):
        raw.execute(definition)
    ids_now = _last_ids(raw)
    for name, last in last_ids.items():
        if ids_now.get(name, 0) < last:
            _set_last_id(raw, name, last)


def _last_ids(raw: sqlite3.Connection) -> dict[str, int]:
    if not raw.execute("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'").fetchone():
        return {}
    return dict(raw.execute("SELECT name, seq FROM sqlite_sequence"))


def _set_last_id(raw: sqlite3.Connection, table: str, last: int) -> None:
    raw.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
    raw.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last))

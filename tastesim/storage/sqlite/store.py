"""SQLite as the store."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from sqlalchemy import ClauseElement, Connection, Engine, Table

from tastesim.errors import MissingDatabaseError, SchemaError, StorageError, TastesimError
from tastesim.messages import hint, location, option
from tastesim.storage import failures, forking
from tastesim.storage.sqlite import file, inherited
from tastesim.storage.sqlite.driver import driver, patiently, pragma
from tastesim.storage.sqlite.errors import damaged, explained
from tastesim.storage.sqlite.file_pool import IN_WAL_MODE, FilePool
from tastesim.storage.sqlite.pools import MEMORY, SPENT, WROTE, EnginePool, Pool
from tastesim.storage.sqlite.upgrade import has_orphans, keeping_attachments
from tastesim.storage.sqlite.user_sql import run_statement, stands_alone
from tastesim.storage.store import Creator, Store, ViewDefinitions
from tastesim.storage.temporary_files import whole_file
from tastesim.text import printable

__all__ = ["MEMORY", "SQLiteStore"]

CHECKPOINT_SECONDS = 5.0
_ROWS_PER_INSERT = 4_000  # SQLite takes 32,766 values in one statement


class SQLiteStore(Store):
    waits_before_fork = True

    def __init__(
        self,
        place: str | Engine,
        views: ViewDefinitions,
        *,
        creator: Creator | None,
        read_only: bool,
    ) -> None:
        super().__init__(views, creator=creator, read_only=read_only)
        file.require_recent_sqlite()
        self._borrowed = isinstance(place, Engine)
        self._has_written = False
        name = (place.url.database or MEMORY) if isinstance(place, Engine) else place
        self.label = printable(name)
        self.path = None if name == MEMORY else Path(os.path.realpath(os.path.expanduser(name)))
        self._file = None if self._borrowed else self.path  # one that tastesim opens itself
        self._pool: Pool
        if self._file:
            self._pool = FilePool(self._file, self.label, self._connect)
        else:
            self._pool = EnginePool(place if isinstance(place, Engine) else None, self.path)
        self.engine = self._pool.engine
        # Once it has freed a large block, glibc stops returning SQLite's scratch memory to the
        # system after each statement, which costs a tenth of a short answer's time.
        bytes(4_000_000)
        forking.owners.add(self)

    @property
    def keeps_deadlines(self) -> bool:
        return self._is_open and self._file is not None

    def _connect(self) -> sqlite3.Connection:
        assert self._file
        create = self._creator is not None and not self.read_only
        return file.open_file(self._file, self.label, self.busy_timeout, create=create)

    def open(self) -> None:
        if self._pool.looks_changed():
            lease = forking.Lease(self)
            try:
                if self._pool.follow_change():
                    self._is_open = False
            finally:
                lease.end()
        super().open()

    def exists(self) -> bool:
        return self._file is None or file.status(self._file) is not None

    def address(self) -> str | None:
        return str(self.path) if self.path else None

    def revision_in(self, connection: Connection) -> str | None:
        revision = super().revision_in(connection)
        if self._file and revision:
            file.require_whole_pages(self._file, self.label, driver(connection))
        return revision

    def missing(self) -> MissingDatabaseError:
        if self._file and self.exists():
            return MissingDatabaseError(
                location(self.label) + " is empty, so there is no tastesim database in it.",
                hint(
                    "fill it with " + failures.SEED_OR_IMPORT, "name another with " + option("db")
                ),
            )
        return super().missing()

    def advice_for_sharing(self) -> str:
        return "Give tastesim a file of its own, and import those with " + option("query") + "."

    def check_out(self) -> Connection:
        inherited.refuse(self.path, self._pool, self.label)
        return self._pool.check_out()

    def check_in(self, connection: Connection) -> None:
        self._pool.check_in(connection)

    def before_fork(self) -> None:
        self._pool.before_fork()
        self._is_open &= self.path is None  # nothing watches a closed file

    def after_fork(self, in_use: list[Connection]) -> None:
        super().after_fork(in_use)
        inherited.note(self.path, self._pool, in_use)
        self._pool.after_fork()
        self._has_written = False

    def begin(self, connection: Connection, *, write: bool) -> None:
        raw = driver(connection)
        if not connection.in_transaction() and (write or self._borrowed):
            connection.begin()
        if not write:
            if not raw.in_transaction:
                raw.execute("BEGIN")
            return
        if isinstance(raw, file.Unlocked) and raw.cause:
            raise raw.cause
        _leave_transaction(raw)
        if self._file and self._is_open and not connection.info.get(IN_WAL_MODE):
            # A copy made by .dump or VACUUM INTO has a rollback journal, under which readers wait.
            patiently(raw, "PRAGMA journal_mode = WAL", self.busy_timeout)
            connection.info[IN_WAL_MODE] = True
        patiently(raw, "BEGIN IMMEDIATE", self.busy_timeout)
        self._require_same_file()
        self.require_same_schema(connection)
        self._note_write(connection)

    def _require_same_file(self) -> None:
        if self._pool.was_replaced():
            raise StorageError(
                location(self.label) + " was moved, replaced or deleted while it was open, so "
                "nothing was changed.",
                "Open it again.",
            )

    def _note_write(self, connection: Connection) -> None:
        self._has_written = connection.info[WROTE] = True

    def table_names(self, connection: Connection) -> set[str]:
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        names = connection.exec_driver_sql(listing).scalars()
        return {name for name in names if not name.startswith("sqlite_")}

    def foreign_tables(self, names: set[str]) -> set[str]:
        # A path may be a slip of the hand; a program that hands over its engine means to share.
        return super().foreign_tables(names) if self._borrowed else names

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.connection() as connection:
            raw = driver(connection)
            _leave_transaction(raw)
            if not self._borrowed:
                patiently(raw, "PRAGMA journal_mode = WAL", self.busy_timeout)
            with (
                pragma(raw, "foreign_keys", 0),  # or rebuilding a table would cascade
                pragma(raw, "legacy_alter_table", 1),  # or a user's view of it would be in the way
                connection.begin(),
            ):
                self.begin(connection, write=True)
                with keeping_attachments(raw):
                    yield connection
                if has_orphans(raw):
                    raise SchemaError(
                        location(self.label)
                        + " has rows that refer to no user or item, so it was left as it was.",
                        "List them with PRAGMA foreign_key_check and delete them.",
                    )

    def install_triggers(self, connection: Connection) -> None:
        from tastesim.storage.sqlite import triggers

        triggers.install(connection)

    def drop_triggers(self, connection: Connection) -> None:
        from tastesim.storage.sqlite import triggers

        triggers.drop(connection)

    def insert_many(
        self, connection: Connection, table: Table, columns: Mapping[str, Sequence[Any]]
    ) -> None:
        # Many rows to a statement cost a third of one row to a statement.
        quote = connection.dialect.identifier_preparer.quote
        width, raw = len(columns), driver(connection)
        # A failure ends the transaction, so a statement needs no journal to undo itself by.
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
        self.open()
        opened = self.writing() if write else self.reading()
        with self.connection() if write and stands_alone(statement) else opened as connection:
            if write:
                self._require_same_file()
                self._note_write(connection)
                # With it go its pragmas, attached files and temporary tables.
                connection.info[SPENT] = True
            return run_statement(driver(connection), statement, write=write)

    def copy_to(self, target: Path) -> None:
        """Write a consistent copy to a new file, which appears only once it is whole and sound."""
        with whole_file(target, like=self.path) as draft, closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            with self.transaction(write=False) as connection:
                # Pages are copied unread. This also pins the state that is copied.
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

    def erase_traces(self) -> bool:
        # Rebuilding the file also clears what other clients, or a page split, left in free space.
        with self.connection() as connection:
            self._note_write(connection)
            patiently(driver(connection), "VACUUM", self.busy_timeout)
            log = self._pool.log
            return log is None or log.empty(driver(connection), CHECKPOINT_SECONDS)

    def size(self) -> int:
        with self.reading() as connection:
            pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return int(connection.exec_driver_sql(pages).scalar_one())

    def close(self) -> None:
        log, wrote, self._has_written = self._pool.log, self._has_written, False
        if log and wrote and (log.is_behind or self._borrowed):
            with suppress(StorageError):  # the commits are safe in the log either way
                self.open()
                with self.connection() as connection:
                    log.catch_up(driver(connection), CHECKPOINT_SECONDS)
        self._pool.close()
        self._is_open &= self.path is None

    def explain(self, error: BaseException) -> TastesimError:
        return explained(error, self.label)


def _leave_transaction(raw: sqlite3.Connection) -> None:
    """A borrowed engine may have begun one, which could not wait for the write lock."""
    if raw.in_transaction:
        raw.execute("COMMIT")

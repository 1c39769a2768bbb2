"""SQLite as the store."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from sqlalchemy import (
    ClauseElement,
    Connection,
    Engine,
    QueuePool,
    StaticPool,
    Table,
    create_engine,
    event,
)

from tastesim.errors import (
    MissingDatabaseError,
    SchemaError,
    StorageError,
    TastesimError,
)
from tastesim.storage.sqlite import file
from tastesim.storage.sqlite.driver import (
    add_math_functions,
    checkpoint,
    driver,
    patiently,
    pragma,
)
from tastesim.storage.sqlite.errors import damaged, explained
from tastesim.storage.store import Store, ViewDefinitions
from tastesim.text import printable

CHECKPOINT_SECONDS = 5.0
MEMORY = ":memory:"
_ROWS_PER_INSERT = 4_000  # SQLite takes 32,766 values in one statement
_PRAGMAS = ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL", "cache_size = -65536")


class SQLiteStore(Store):
    def __init__(
        self, place: str | Engine, views: ViewDefinitions, *, create: bool, read_only: bool
    ) -> None:
        super().__init__(views, create=create, read_only=read_only)
        self._borrowed = isinstance(place, Engine)
        self._has_written = False
        name = (place.url.database or MEMORY) if isinstance(place, Engine) else place
        self.label = printable(name)
        self.path = None if name == MEMORY else Path(os.path.realpath(os.path.expanduser(name)))
        self._file = None if self._borrowed else self.path  # one that tastesim opens itself
        self._turn = threading.RLock()
        # Once it has freed a large block, glibc stops returning SQLite's scratch memory to the
        # system after each statement, which costs a tenth of a short answer's time.
        bytes(4_000_000)
        self.engine = place if isinstance(place, Engine) else self._new_engine()

    def _new_engine(self) -> Engine:
        if self._file is None:  # one connection is the whole database, so callers take turns
            pooling = {"poolclass": QueuePool, "pool_size": 1, "max_overflow": 0}
        else:
            pooling = {"poolclass": QueuePool, "max_overflow": -1, "pool_use_lifo": True}
        engine = create_engine("sqlite://", creator=self._connect, **pooling)
        # SQLAlchemy would close the connection on Ctrl-C, and a database in memory with it.
        event.listen(engine, "handle_error", lambda error: setattr(error, "is_disconnect", False))
        return engine

    def _connect(self) -> sqlite3.Connection:
        if self._file is None:
            return file.connect(MEMORY, self.busy_timeout, sqlite3.Connection)
        create = self._create and not self._is_open
        return file.open_file(self._file, self.label, self.busy_timeout, create=create)

    def exists(self) -> bool:
        return self._file is None or file.status(self._file) is not None

    def revision_in(self, connection: Connection) -> str | None:
        revision = super().revision_in(connection)
        if self._file and revision:
            file.require_whole_pages(self._file, self.label, driver(connection))
        return revision

    def missing(self) -> MissingDatabaseError:
        if self._file and self.exists():
            return MissingDatabaseError(
                f"{self.label} is empty, so there is no tastesim database in it. Fill it with "
                "`tastesim seed` or `tastesim import FILE`, or restore a backup."
            )
        return super().missing()

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        with ExitStack() as stack:
            if isinstance(self.engine.pool, StaticPool):  # it gives all threads one connection
                stack.enter_context(self._turn)
            connection = stack.enter_context(super().connection())
            raw = driver(connection)
            if self._borrowed:  # it goes back to its application as it came
                stack.enter_context(pragma(raw, "foreign_keys"))
            if self._file and isinstance(raw, file.Unlocked):
                connection.detach()
                stack.callback(raw.require_unchanged, self._file, self.label)
            yield connection

    def prepare(self, connection: Connection) -> None:
        if "tastesim" in connection.info:
            return
        raw = driver(connection)
        for setting in () if self._borrowed else _PRAGMAS:
            raw.execute(f"PRAGMA {setting}")
        try:
            raw.execute("SELECT sqrt(1)")
        except sqlite3.OperationalError:
            add_math_functions(raw)
        connection.info["tastesim"] = self._file and file.identity(self._file)

    def begin(self, connection: Connection, *, write: bool) -> None:
        raw = driver(connection)
        if write and isinstance(raw, file.Unlocked) and raw.cause:
            raise raw.cause
        if write:
            _leave_transaction(raw)
        if not raw.in_transaction:
            patiently(raw, "BEGIN IMMEDIATE", self.busy_timeout) if write else raw.execute("BEGIN")
        if not write:
            return
        # SQLite would go on writing to the old file, where nobody finds the ratings again.
        if self._file and file.identity(self._file) != connection.info["tastesim"]:
            raise StorageError(
                f"{self.label} was moved, replaced or deleted while it was open, so nothing was "
                "changed. Open it again."
            )
        self.require_same_schema(connection)
        self._has_written = True

    def table_names(self, connection: Connection) -> set[str]:
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        names = connection.exec_driver_sql(listing).scalars()
        return {name for name in names if not name.startswith("sqlite_")}

    def foreign_tables(self, names: set[str]) -> set[str]:
        # A path may be a slip of the hand; a program that hands over its engine means to share.
        return super().foreign_tables(names) if self._borrowed else names

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        from tastesim.storage.sqlite.upgrade import has_orphans, keeping_attachments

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
                        f"{self.label} has rows that refer to no user or item, so it was left as "
                        "it was. List them with PRAGMA foreign_key_check and delete them."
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
        from tastesim.storage.sqlite.user_sql import run_statement, stands_alone

        opened = self.writing() if write else self.reading()
        with self.connection() if write and stands_alone(statement) else opened as connection:
            self._has_written |= write
            if write and self._file:
                connection.detach()  # with it go its pragmas, attached files and temporary tables
            return run_statement(driver(connection), statement, write=write)

    def copy_to(self, target: Path) -> None:
        """Write a consistent copy to a new file, which appears only once it is whole and sound."""
        from tastesim.storage.atomic_file import whole_file

        with whole_file(target, like=self._file) as draft, closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            with self.transaction(write=False) as connection:
                # Pages are copied unread. This also pins the state that is copied.
                (verdict,) = driver(connection).execute("PRAGMA quick_check(1)").fetchone()
                if verdict != "ok":
                    raise damaged(self.label, verdict.splitlines()[-1])
                driver(connection).backup(copy, pages=2_000, progress=lambda *_: None)

    def backup_before_upgrade(self, revision: str) -> str:
        stem = f"{self.path or 'memory'}.{revision}-{time.strftime('%Y%m%d-%H%M%S')}"
        names = (f"{stem}{-number or ''}.backup" for number in count())
        target = next(name for name in names if not os.path.exists(name))
        self.copy_to(Path(target))
        return target

    def erase_traces(self) -> bool:
        # Rebuilding the file also clears what other clients, or a page split, left in free space.
        with self.connection() as connection:
            patiently(driver(connection), "VACUUM", self.busy_timeout)
            return checkpoint(driver(connection), CHECKPOINT_SECONDS, empty=True)

    def size(self) -> int:
        with self.reading() as connection:
            pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return int(connection.exec_driver_sql(pages).scalar_one())

    def close(self) -> None:
        if self._has_written:
            self._has_written = False
            # The commits are safe in the log either way.
            with suppress(StorageError), self.connection() as connection:
                checkpoint(driver(connection), CHECKPOINT_SECONDS, empty=False)
        if not self._borrowed:
            self.engine.dispose()

    def explain(self, error: BaseException) -> TastesimError:
        return explained(error, self)


def _leave_transaction(raw: sqlite3.Connection) -> None:
    """A borrowed engine may have begun one, which could not wait for the write lock."""
    if raw.in_transaction:
        raw.execute("COMMIT")

"""SQLite as the store."""

import math
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import ClauseElement, Connection, Engine, NullPool, QueuePool, Table, create_engine

from tastesim.errors import (
    InputError,
    ReadOnlyError,
    SchemaError,
    StorageError,
    TastesimError,
)
from tastesim.storage.store import Store, ViewDefinitions
from tastesim.text import printable

CHECKPOINT_SECONDS = 5.0
MEMORY = ":memory:"
_ROWS_PER_INSERT = 500
_PRAGMAS = ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL", "cache_size = -65536")
_MATH: dict[str, tuple[int, Callable[..., float]]] = {
    "sqrt": (1, math.sqrt),
    "ln": (1, math.log),
    "floor": (1, math.floor),
    "power": (2, math.pow),
}


def driver(connection: Connection) -> sqlite3.Connection:
    found = connection.connection.dbapi_connection
    assert isinstance(found, sqlite3.Connection)
    return found


class SQLiteStore(Store):
    def __init__(
        self, place: str | Engine, views: ViewDefinitions, *, create: bool, read_only: bool
    ) -> None:
        super().__init__(views, create=create, read_only=read_only)
        self._borrowed = isinstance(place, Engine)
        self._has_written = False
        name = (place.url.database or MEMORY) if isinstance(place, Engine) else place
        self.label = printable(name)
        self.path = None if name == MEMORY else Path(name).expanduser().resolve()
        self.engine = place if isinstance(place, Engine) else self._new_engine()

    def _new_engine(self) -> Engine:
        if self.path is None:  # one connection is the whole database, so callers take turns
            pooling = {"poolclass": QueuePool, "pool_size": 1, "max_overflow": 0}
        elif self._is_locked_down():
            pooling = {"poolclass": NullPool}
        else:
            pooling = {"poolclass": QueuePool, "max_overflow": -1, "pool_use_lifo": True}
        return create_engine("sqlite://", creator=self._connect, **pooling)

    def _is_locked_down(self) -> bool:
        return (
            self.path is not None
            and self.exists()
            and not (os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK))
        )

    def _connect(self) -> sqlite3.Connection:
        address = MEMORY
        if self.path is not None:
            mode = "rwc" if self._create else "rw"
            if self._is_locked_down():
                # Reading a WAL database creates files beside it, unless it is called immutable.
                # It is so while no log stands there, and each question looks again.
                logged = any(Path(f"{self.path}-{end}").exists() for end in ("wal", "journal"))
                mode = "ro" if logged else "ro&immutable=1"
            address = f"{self.path.as_uri()}?mode={mode}"
        raw = sqlite3.connect(
            address, self.patience, isolation_level=None, check_same_thread=False, uri=True
        )
        # Python sees Ctrl-C only while it runs, so a long statement calls it now and then.
        raw.set_progress_handler(lambda: None, 2_000_000)
        return raw

    def exists(self) -> bool:
        return self._borrowed or self.path is None or os.path.exists(self.path)

    def prepare(self, connection: Connection) -> None:
        if "tastesim" in connection.info:
            return
        raw = driver(connection)
        for pragma in _PRAGMAS:
            raw.execute(f"PRAGMA {pragma}")
        try:
            raw.execute("SELECT sqrt(1)")
        except sqlite3.OperationalError:
            add_math_functions(raw)
        connection.info["tastesim"] = True

    def begin(self, connection: Connection, *, write: bool) -> None:
        raw = driver(connection)
        if not raw.in_transaction:  # a borrowed engine may have begun one
            _patiently(raw, "BEGIN IMMEDIATE", self.patience) if write else raw.execute("BEGIN")
        self._has_written |= write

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
            if not self._borrowed:
                _patiently(raw, "PRAGMA journal_mode = WAL", self.patience)
            raw.execute("PRAGMA foreign_keys = OFF")  # or rebuilding a table would cascade
            try:
                with connection.begin():
                    self.begin(connection, write=True)
                    yield connection
                    if raw.execute("PRAGMA foreign_key_check").fetchone():
                        raise SchemaError(
                            f"{self.label} has rows that refer to no user or item, so it was left "
                            "as it was. List them with PRAGMA foreign_key_check and delete them."
                        )
            finally:
                with suppress(sqlite3.ProgrammingError):  # Ctrl-C closes the connection
                    raw.execute("PRAGMA foreign_keys = ON")

    def install_triggers(self, connection: Connection) -> None:
        from tastesim.storage import sqlite_triggers

        sqlite_triggers.install(connection)

    def drop_triggers(self, connection: Connection) -> None:
        from tastesim.storage import sqlite_triggers

        sqlite_triggers.drop(connection)

    def insert_many(
        self, connection: Connection, table: Table, columns: Mapping[str, Sequence[Any]]
    ) -> None:
        # Many rows to a statement cost a third of one row to a statement.
        quote = connection.dialect.identifier_preparer.quote
        width, raw = len(columns), driver(connection)
        head = f"INSERT INTO {quote(table.name)} ({', '.join(map(quote, columns))}) VALUES "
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
        from tastesim.storage.sqlite_statements import run_statement

        with self.writing() if write else self.reading() as connection:
            return run_statement(driver(connection), statement, write=write)

    def copy_to(self, target: Path) -> None:
        """Write a consistent copy to a new file, which appears only once it is whole."""
        from tastesim.storage.files import whole_file

        with (
            whole_file(target) as draft,
            self.transaction(write=False) as connection,
            closing(sqlite3.connect(draft)) as copy,
        ):
            copy.execute("PRAGMA journal_mode = OFF")
            driver(connection).backup(copy)

    def backup_before_upgrade(self, revision: str) -> str:
        target = Path(f"{self.path}.{revision}-{time.strftime('%Y%m%d-%H%M%S')}.backup")
        self.copy_to(target)
        return str(target)

    def erase_traces(self) -> bool:
        # Rebuilding the file also clears what other clients, or a page split, left in free space.
        with self.connection() as connection:
            _patiently(driver(connection), "VACUUM", self.patience)
        return self._checkpoint()

    def size(self) -> int:
        with self.reading() as connection:
            pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            return int(connection.exec_driver_sql(pages).scalar_one())

    def close(self) -> None:
        if self._has_written:
            self._has_written = False
            with suppress(StorageError):  # the commits are safe in the log either way
                self._checkpoint()
        if not self._borrowed:
            self.engine.dispose()

    def _checkpoint(self) -> bool:
        """Move the log into the file, so that the file alone is complete."""
        with self.connection() as connection:
            raw = driver(connection)
            deadline = time.monotonic() + CHECKPOINT_SECONDS
            with _short_waits(raw):
                while raw.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    if time.monotonic() > deadline:
                        return False
                    time.sleep(0.01)
        return True

    def explain(self, error: BaseException) -> TastesimError:
        detail = printable(str(error))
        match _code(error):
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return self.busy()
            case sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from None
            case sqlite3.SQLITE_NOTADB:
                return SchemaError(
                    f"{self.label} is not a database, so it was left alone. Name a tastesim "
                    "database with --db; to read ratings from a file, use `tastesim import`."
                )
            case sqlite3.SQLITE_CORRUPT:
                return StorageError(
                    f"{self.label} is damaged ({detail}), so it was left alone. Restore a backup, "
                    "or save what is left with the sqlite3 shell's .recover."
                )
            case sqlite3.SQLITE_READONLY:
                return ReadOnlyError(
                    f"{self.label} or its folder is read-only, so nothing was changed. "
                    "Make both writable, or work on a copy."
                )
            case sqlite3.SQLITE_CANTOPEN:
                return StorageError(
                    f"{self.label} cannot be opened. Check that it names a file, in a folder "
                    "that exists and that you may use."
                )
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return StorageError(
                    f"The disk is full or failing ({detail}), so {self.label} was not changed. "
                    "Free some space there and in the temporary folder, then try again."
                )
            case sqlite3.SQLITE_CONSTRAINT:
                return InputError(f"The database refused the change: {detail}.")
        return StorageError(
            f"{self.label} could not answer: {detail}. If another program changed its tables, "
            "restore a backup."
        )


def add_math_functions(raw: sqlite3.Connection) -> None:
    """For SQLite builds that lack them."""

    def null_safe(function: Callable[..., float]) -> Callable[..., float | None]:
        return lambda *numbers: None if None in numbers else function(*numbers)

    for name, (arguments, function) in _MATH.items():
        raw.create_function(name, arguments, null_safe(function), deterministic=True)


def _code(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


@contextmanager
def _short_waits(raw: sqlite3.Connection) -> Iterator[None]:
    (usual,) = raw.execute("PRAGMA busy_timeout").fetchone()
    raw.execute("PRAGMA busy_timeout = 10")
    try:
        yield
    finally:
        raw.execute(f"PRAGMA busy_timeout = {usual}")


def _patiently(raw: sqlite3.Connection, statement: str, seconds: float) -> None:
    """Wait for the write lock in short tries.

    SQLite's own wait is deaf to Ctrl-C, backs off until busier writers starve it, and does not
    cover a change of journal mode.
    """
    deadline = time.monotonic() + seconds
    with _short_waits(raw):
        while True:
            try:
                raw.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.001)

"""Where a SQLite store's connections come from: a file that tastesim opens, or an engine."""

import math
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, QueuePool, StaticPool, create_engine, event

from tastesim import deadline
from tastesim.storage.schema import VERSION_TABLE
from tastesim.storage.sqlite import file

MEMORY = ":memory:"
# Keys of a connection's `info`.
IS_NEW = "tastesim_is_new"  # the format of its database has yet to be checked
HAS_WRITTEN = "tastesim_has_written"
IN_WAL_MODE = "tastesim_in_wal_mode"
DISCARD = "tastesim_discard"  # it is not to be used again

_PRAGMAS = (
    "foreign_keys = ON",
    "secure_delete = ON",
    "synchronous = FULL",
    "cache_size = -65536",
    "wal_autocheckpoint = 0",  # `file.checkpoint` says why
    "journal_size_limit = 4194304",
)
_KEPT_IDLE = 5  # connections; each may hold 64 MB of pages
_READERS_SECONDS = 0.05  # closing waits for another process's question, but not for a long reader
_LETTING_GO_SECONDS = 0.3  # a server's other workers look at the file every 0.1 s
# The page on which each table and index starts, and the revision of the schema.
_LAYOUT = (
    "SELECT group_concat(rootpage), "
    f"(SELECT version_num FROM {VERSION_TABLE}) FROM sqlite_master WHERE rootpage > 0"
)


def driver(connection: Connection) -> sqlite3.Connection:
    found = connection.connection.dbapi_connection
    assert isinstance(found, sqlite3.Connection)
    return found


def add_math_functions(raw: sqlite3.Connection) -> None:
    """For SQLite builds that lack them."""

    def null_safe(function: Callable[..., float]) -> Callable[..., float | None]:
        return lambda *numbers: None if None in numbers else function(*numbers)

    try:
        raw.execute("SELECT sqrt(1)")
    except sqlite3.OperationalError:
        for name, function in (("sqrt", math.sqrt), ("ln", math.log), ("floor", math.floor)):
            raw.create_function(name, 1, null_safe(function), deterministic=True)
        raw.create_function("power", 2, null_safe(math.pow), deterministic=True)


def _new_engine(connect: Callable[[], sqlite3.Connection], **pooling: Any) -> Engine:
    def set_up() -> sqlite3.Connection:
        with ExitStack() as on_failure:
            raw = connect()
            on_failure.callback(raw.close)
            for setting in _PRAGMAS:
                raw.execute(f"PRAGMA {setting}")
            add_math_functions(raw)
            on_failure.pop_all()
        return raw

    engine = create_engine("sqlite://", creator=set_up, **pooling)
    # SQLAlchemy would close the connection on Ctrl-C, and a database in memory with it.
    event.listen(engine, "handle_error", lambda error: setattr(error, "is_disconnect", False))
    return engine


@dataclass
class _Pooled:
    """A connection, and what it knows of its file."""

    connection: Connection
    generation: int
    version: file.Version | None
    layout: object
    second: sqlite3.Connection | None = None  # for checkpoints

    def close(self) -> None:
        if self.second:
            self.second.close()
        self.connection.close()


class FilePool:
    """Connections to a file that other programs may overwrite.

    SQLite takes no notice of `cp other.db live.db`: it trusts the pages that it has cached, and
    lays the old log over the new file. So each commit is moved out of the log at once, and a
    connection is compared with the file before each use. Idle connections are kept here, because
    SQLAlchemy's own pool takes longer than a short question.
    """

    def __init__(self, path: Path, label: str, connect: Callable[[], sqlite3.Connection]) -> None:
        self.engine = _new_engine(connect, poolclass=NullPool)
        self._path, self._label = path, label
        self._idle: list[_Pooled] = []
        self._in_use: dict[Connection, _Pooled] = {}
        self._generation = 0  # a connection of an earlier one is closed when it comes back
        self._needs_checkpoint = False

    def check_out(self) -> Connection:
        while pooled := self._take_idle():
            if deadline.is_set() and not pooled.connection.info[IN_WAL_MODE]:  # it might wait
                self._idle.append(pooled)
                raise deadline.TooSlowError
            if self._still_fits(pooled):
                break
            pooled.close()
        else:
            deadline.refuse_to_wait()
            pooled = self._connect()
        self._in_use[pooled.connection] = pooled
        return pooled.connection

    def _take_idle(self) -> _Pooled | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _connect(self) -> _Pooled:
        generation, version = self._generation, file.version(self._path)
        connection, layout = self.engine.connect(), None
        connection.info.update({IS_NEW: True, IN_WAL_MODE: False})
        with suppress(sqlite3.Error):  # the store will say what is wrong with the file
            mode = driver(connection).execute("PRAGMA journal_mode").fetchone()
            connection.info[IN_WAL_MODE] = mode == ("wal",)
            layout = driver(connection).execute(_LAYOUT).fetchone()
        return _Pooled(connection, generation, version or file.version(self._path), layout)

    def _still_fits(self, pooled: _Pooled) -> bool:
        """Whether an idle connection can be used on the file as it is now."""
        before, now = pooled.version, file.version(self._path)
        if pooled.generation != self._generation:
            return False
        if now == before:
            return True
        if now and before and now.inode == before.inode and now.size >= before.size:
            # Most often the change is another client's checkpoint, and only the cache has to go.
            pooled.version = now
            raw = driver(pooled.connection)
            try:
                raw.execute("PRAGMA shrink_memory")
                return bool(raw.execute(_LAYOUT).fetchone() == pooled.layout)
            except sqlite3.OperationalError:  # the file is busy, or has no tastesim tables
                return False
            except sqlite3.DatabaseError:  # the file no longer fits its log
                pass
        self._leave_old_file(pooled)
        return False

    def _leave_old_file(self, pooled: _Pooled) -> None:
        """Empty the old file's log, which the next client would apply to the new file."""
        with suppress(sqlite3.Error):
            driver(pooled.connection).execute("PRAGMA busy_timeout = 1000")
            driver(pooled.connection).execute("PRAGMA wal_checkpoint(TRUNCATE)")
        pooled.close()
        self._close_idle()
        # The log's index has the old file's size, until its last client has closed and deleted it.
        file.wait_until(lambda: not file.version(f"{self._path}-shm"), _LETTING_GO_SECONDS)

    def check_in(self, connection: Connection) -> None:
        pooled, raw, keep = self._in_use.pop(connection), driver(connection), False
        try:
            if connection.in_transaction():
                connection.rollback()
            if raw.in_transaction:
                raw.execute("ROLLBACK")  # unlike rollback(), this is compiled only once
            if isinstance(raw, file.Unlocked):
                raw.require_unchanged(self._path, self._label)
            elif pooled.generation == self._generation:
                if connection.info.pop(HAS_WRITTEN, False) or self._needs_checkpoint:
                    self._checkpoint(pooled)
                keep = DISCARD not in connection.info and len(self._idle) < _KEPT_IDLE
        finally:
            self._idle.append(pooled) if keep else pooled.close()

    def _checkpoint(self, pooled: _Pooled) -> bool:
        before = file.version(self._path)
        if not (before and pooled.version and before.inode == pooled.version.inode):
            return True  # the log belongs to a file that is no longer at this path
        self._needs_checkpoint = True
        with suppress(sqlite3.Error):
            pooled.second = pooled.second or file.second_connection(self._path)
            self._needs_checkpoint = not file.checkpoint(driver(pooled.connection), pooled.second)
        # File systems date a write by a coarse clock, so an overwrite just after this one could
        # leave the time equal. An exact time avoids that. To distrust a recent time instead, and
        # drop the cache, makes a rating and the next list a tenth slower.
        with suppress(OSError):
            if not self._needs_checkpoint:
                os.utime(self._path, ns=(time.time_ns(),) * 2)
        after = file.version(self._path)
        if after and after.size < pooled.version.size:  # VACUUM must not look like another file
            self._close_idle()
        elif before == pooled.version:  # only this checkpoint has changed the file
            pooled.version = after
        return not self._needs_checkpoint

    def _close_idle(self) -> None:
        self._generation += 1
        while pooled := self._take_idle():
            pooled.close()

    def close(self) -> None:
        if pooled := self._take_idle():
            if self._still_fits(pooled) and self._needs_checkpoint:
                file.wait_until(lambda: self._checkpoint(pooled), _READERS_SECONDS)
            pooled.close()
        self._close_idle()

    def before_fork(self) -> None:
        self.close()

    def after_fork(self) -> None:
        self._needs_checkpoint = False


class EnginePool:
    """An application's engine, or with none a database in memory."""

    def __init__(self, engine: Engine | None, path: Path | None) -> None:
        self._borrowed, self._path = engine is not None, path
        # In memory, one connection is the whole database, so callers take turns.
        self.engine = engine or _new_engine(
            lambda: file.connect(MEMORY, "", 0, sqlite3.Connection),
            poolclass=QueuePool,
            pool_size=1,
            max_overflow=0,
        )
        self._turn = threading.RLock()
        self._undo: dict[Connection, ExitStack] = {}

    def check_out(self) -> Connection:
        with ExitStack() as undo:
            if isinstance(self.engine.pool, StaticPool):  # it gives all threads one connection
                undo.enter_context(self._turn)
            connection = undo.enter_context(self.engine.connect())
            if self._borrowed:  # it goes back to its application as it came
                if "tastesim" not in connection.info:
                    add_math_functions(driver(connection))
                    connection.info.update({"tastesim": True, IS_NEW: True})
                undo.enter_context(file.pragma(driver(connection), "foreign_keys"))
            undo.callback(connection.rollback)
            self._undo[connection] = undo.pop_all()
        return connection

    def check_in(self, connection: Connection) -> None:
        self._undo.pop(connection).close()

    def close(self) -> None:
        if not self._borrowed:
            self.engine.dispose()

    def before_fork(self) -> None:
        # The application's pool opens its connections again when it needs them.
        pool = self.engine.pool
        in_use = self._undo or (isinstance(pool, QueuePool) and pool.checkedout())
        if self._path and self._path.exists() and not in_use:
            self.engine.dispose()

    def after_fork(self) -> None:
        self._turn = threading.RLock()

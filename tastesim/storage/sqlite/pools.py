"""Where a SQLite store's connections come from."""

import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, QueuePool, StaticPool, create_engine, event

from tastesim.storage.sqlite import file
from tastesim.storage.sqlite.driver import add_math_functions, driver, pragma
from tastesim.storage.sqlite.log import Log

MEMORY = ":memory:"
WROTE, SPENT = "tastesim_wrote", "tastesim_spent"
"""Keys of a connection's `info`: it has begun a write, and it is not to be used again."""

_PRAGMAS = (
    "foreign_keys = ON",
    "secure_delete = ON",
    "synchronous = FULL",
    "cache_size = -65536",
    "wal_autocheckpoint = 0",  # log.py says why
    "journal_size_limit = 4194304",
)


class Pool(ABC):
    engine: Engine
    log: Log | None

    @abstractmethod
    def check_out(self) -> Connection: ...

    @abstractmethod
    def check_in(self, connection: Connection) -> None: ...

    @abstractmethod
    def was_replaced(self) -> bool:
        """Whether the path has stopped naming the file that was opened."""

    def looks_changed(self) -> bool:
        return False

    def follow_change(self) -> bool:
        """Catch up with another program's change. True if this may be another database now."""
        return False

    @abstractmethod
    def before_fork(self) -> None: ...

    @abstractmethod
    def after_fork(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


def new_engine(connect: Callable[[], sqlite3.Connection], **pooling: Any) -> Engine:
    def set_up() -> sqlite3.Connection:
        raw = connect()
        try:
            for setting in _PRAGMAS:
                raw.execute(f"PRAGMA {setting}")
            add_math_functions(raw)
        except BaseException:
            raw.close()
            raise
        return raw

    engine = create_engine("sqlite://", creator=set_up, **pooling)
    # SQLAlchemy would close the connection on Ctrl-C, and a database in memory with it.
    event.listen(engine, "handle_error", lambda error: setattr(error, "is_disconnect", False))
    return engine


class EnginePool(Pool):
    """An application's engine, or with none a database in memory."""

    def __init__(self, engine: Engine | None, path: Path | None) -> None:
        self._borrowed, self._path = engine is not None, path
        # In memory, one connection is the whole database, so callers take turns.
        self.engine = engine or new_engine(
            lambda: file.connect(MEMORY, 0, sqlite3.Connection),
            poolclass=QueuePool,
            pool_size=1,
            max_overflow=0,
        )
        self.log = Log(path) if path else None
        self._opened: file.Version | None = None
        self._turn = threading.RLock()
        self._undo: dict[Connection, ExitStack] = {}

    def check_out(self) -> Connection:
        with ExitStack() as undo:
            if isinstance(self.engine.pool, StaticPool):  # it gives all threads one connection
                undo.enter_context(self._turn)
            connection = undo.enter_context(self.engine.connect())
            raw = driver(connection)
            if self._borrowed:  # it goes back to its application as it came
                if "tastesim" not in connection.info:
                    add_math_functions(raw)
                    connection.info["tastesim"] = True
                undo.enter_context(pragma(raw, "foreign_keys"))
                if self._path and not self._opened:
                    self._opened = file.version(self._path)
            undo.callback(connection.rollback)
            self._undo[connection] = undo.pop_all()
        return connection

    def check_in(self, connection: Connection) -> None:
        if self.log:
            self.log.close()
        self._undo.pop(connection).close()

    def was_replaced(self) -> bool:
        if not (self._path and self._opened):
            return False
        now = file.version(self._path)
        return now is None or now.inode != self._opened.inode

    def before_fork(self) -> None:
        # The application's pool opens them again when it needs them.
        pool = self.engine.pool
        in_use = self._undo or (isinstance(pool, QueuePool) and pool.checkedout())
        if self._path and self._path.exists() and not in_use:
            self.engine.dispose()

    def after_fork(self) -> None:
        self._turn = threading.RLock()
        self.log = Log(self._path) if self._path else None

    def close(self) -> None:
        self._opened = None
        if not self._borrowed:
            self.engine.dispose()

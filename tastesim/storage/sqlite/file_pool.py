"""Connections to a file that tastesim opens itself, and that other programs may overwrite.

SQLite takes no notice of `cp other.db live.db`. It goes on trusting the pages that it remembers,
and lays the old log over the new file. So each commit is moved out of the log at once, and each
transaction starts with a look at the file.
"""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, NullPool

from tastesim import deadline
from tastesim.storage.sqlite import file
from tastesim.storage.sqlite.driver import driver, pragma
from tastesim.storage.sqlite.log import Log
from tastesim.storage.sqlite.pools import SPENT, WROTE, Pool, new_engine

KEPT_IDLE = 5  # each may hold 64 MB of pages
LETTING_GO_SECONDS = 0.3  # a server's other workers look at the file every 0.1 s
_LAYOUT = "SELECT group_concat(rootpage), (SELECT * FROM pragma_schema_version) FROM sqlite_master"
IN_WAL_MODE = "tastesim_wal"  # a key of a connection's `info`
_OPENING, _CHANGE = "tastesim_opening", "tastesim_change"


class FilePool(Pool):
    """Keeps connections open and ready, as SQLAlchemy's pool takes longer than a short question."""

    log: Log

    def __init__(self, path: Path, label: str, connect: Callable[[], sqlite3.Connection]) -> None:
        self.engine = new_engine(connect, poolclass=NullPool)
        self.log = Log(path)
        self._path, self._label = path, label
        self._idle: list[Connection] = []
        self._layout: object = None  # where the tables lie; None while nothing is open
        self._replaced = False
        self._openings = 0  # a connection from an earlier one is closed when it comes back
        self._changes = 0  # by other programs

    def check_out(self) -> Connection:
        try:
            connection = self._idle.pop()
        except IndexError:
            deadline.refuse_to_wait()
            return self._connect()
        if deadline.is_set() and not connection.info[IN_WAL_MODE]:  # only there do readers not wait
            self._idle.append(connection)
            raise deadline.TooSlowError
        if connection.info[_OPENING] != self._openings:  # it came back as the others were closed
            connection.close()
            return self.check_out()
        if connection.info[_CHANGE] != self._changes:
            connection.info[_CHANGE] = self._changes
            driver(connection).execute("PRAGMA shrink_memory")  # forgets its pages
        return connection

    def _connect(self) -> Connection:
        marks = {_OPENING: self._openings, _CHANGE: self._changes}
        seen, connection = file.version(self._path), self.engine.connect()
        connection.info.update(marks)
        raw = driver(connection)
        is_first = self._layout is None and marks[_OPENING] == self._openings
        try:
            connection.info[IN_WAL_MODE] = raw.execute("PRAGMA journal_mode").fetchone() == ("wal",)
            if is_first and not isinstance(raw, file.Unlocked):
                self._layout = raw.execute(_LAYOUT).fetchall()
                self.log.seen = seen or file.version(self._path)
        except BaseException:
            connection.close()
            raise
        return connection

    def check_in(self, connection: Connection) -> None:
        raw, info, keep = driver(connection), connection.info, False
        try:
            if connection.in_transaction():
                connection.rollback()
            if raw.in_transaction:
                raw.execute("ROLLBACK")  # rollback() would compile it anew
            if isinstance(raw, file.Unlocked):
                raw.require_unchanged(self._path, self._label)
            elif info[_OPENING] == self._openings:
                if (info.pop(WROTE, False) or self.log.is_behind) and not self.was_replaced():
                    self.log.checkpoint(raw)
                keep = SPENT not in info and len(self._idle) < KEPT_IDLE
        finally:
            self._idle.append(connection) if keep else connection.close()

    def looks_changed(self) -> bool:
        return self._layout is not None and file.version(self._path) != self.log.seen

    def was_replaced(self) -> bool:
        now, seen = file.version(self._path), self.log.seen
        return self._replaced or bool(seen and (now is None or now.inode != seen.inode))

    def follow_change(self) -> bool:
        if self.log.is_moving:  # the change is this process's own, and readers do not wait
            return False
        with self.log.lock:
            now, seen = file.version(self._path), self.log.seen
            if self._layout is None or now == seen:
                return False
            self._replaced = self.was_replaced()
            moved = not (now and seen and now.inode == seen.inode)
            shrank = bool(now and seen and now.size < seen.size)
            layout = None if moved or shrank else self._present_layout()
            if layout == self._layout:  # most often, another client's checkpoint
                self.log.seen = now
                self._changes += 1
                return False
            deadline.refuse_to_wait()
            if layout is None:
                self._drop_log()
            self._let_go()
            if layout is None:
                self._wait_for_others()
            return True

    def _present_layout(self) -> object:
        """None if the file no longer fits its log."""
        try:
            second = self.log.second_connection()
            second.execute("PRAGMA shrink_memory")
            return second.execute(_LAYOUT).fetchall()
        except sqlite3.OperationalError:  # it is busy or out of reach
            return ()
        except sqlite3.DatabaseError:
            return None

    def _drop_log(self) -> None:
        """Finish the old file through an old connection. The next client would replay its log."""
        raw = self.log.second or next(map(driver, self._idle), None)
        if raw and self.log.size():
            with suppress(sqlite3.Error), pragma(raw, "busy_timeout", 1_000):
                raw.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _wait_for_others(self) -> None:
        """The log's index holds the old file's size, until the last of its clients has closed."""
        until = time.monotonic() + LETTING_GO_SECONDS
        while file.beside(self._path, "shm") and time.monotonic() < until:
            time.sleep(0.005)

    def _let_go(self) -> None:
        self._openings += 1
        self._layout = self.log.seen = None
        self.log.close()
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def before_fork(self) -> None:
        self.follow_change()
        self._let_go()

    def after_fork(self) -> None:
        self.log = Log(self._path)

    def close(self) -> None:
        self.before_fork()
        self._replaced = False

"""Checkpoints: moving the write-ahead log into the database's file.

Before 3.51.3, a checkpoint that starts just as another client's commit resets the log can lose
that commit (the WAL-reset bug, in SQLite's page on WAL). SQLite's automatic checkpoints take no
write lock, and its other modes go on without one when it is busy. So a second connection holds
that lock throughout each of these, and no commit can come between.
"""

import os
import sqlite3
import threading
import time
from contextlib import suppress
from pathlib import Path

from tastesim.storage.sqlite import file
from tastesim.storage.sqlite.driver import patiently, pragma

_PAUSE_SECONDS = 0.01


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_behind = False  # whether a commit of this process is still only in the log
        self.is_moving = False  # whether a thread of this process is at a checkpoint
        self.lock = threading.RLock()  # for the second connection
        self.second: sqlite3.Connection | None = None
        self.seen: file.Version | None = None  # the file as this process last knew it

    def second_connection(self) -> sqlite3.Connection:
        if self.second is None:
            self.second = file.connect(f"{self.path.as_uri()}?mode=rw", 0, sqlite3.Connection)
        return self.second

    def checkpoint(self, raw: sqlite3.Connection) -> bool:
        """Try once, without waiting. False if a writer or a reader of an older state is at work."""
        if not self.lock.acquire(blocking=False):
            self.is_behind = True
            return False
        try:
            self.is_behind = self.is_moving = True
            # Where another program has changed the file, that must be looked into first.
            undisturbed = file.version(self.path) == self.seen
            second = self.second_connection()
            second.execute("BEGIN IMMEDIATE")
            try:
                busy, logged, moved = raw.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
                self.is_behind = bool(busy) or moved < logged
                if moved > 0:
                    self._stamp()
                if undisturbed:
                    self.seen = file.version(self.path)
            finally:
                second.rollback()
        except sqlite3.Error:
            pass  # the commits are safe in the log
        finally:
            self.is_moving = False
            self.lock.release()
        return not self.is_behind

    def _stamp(self) -> None:
        """File times go by a coarse clock, which would hide an overwrite in the same tick."""
        with suppress(OSError):
            os.utime(self.path, ns=(time.time_ns(),) * 2)

    def catch_up(self, raw: sqlite3.Connection, seconds: float) -> bool:
        """Checkpoint until the file alone is complete. False if another client holds on."""
        deadline = time.monotonic() + seconds
        while self.size() and not self.checkpoint(raw):
            if time.monotonic() > deadline:
                return False
            time.sleep(_PAUSE_SECONDS)
        return True

    def empty(self, raw: sqlite3.Connection, seconds: float) -> bool:
        """Leave no earlier page in the log. The first commit after a checkpoint cuts it short."""
        deadline = time.monotonic() + seconds
        (page_size,) = raw.execute("PRAGMA page_size").fetchone()
        with pragma(raw, "journal_size_limit", 0):
            while self.size() >= 2 * page_size:
                if self.catch_up(raw, deadline - time.monotonic()):
                    patiently(raw, "BEGIN IMMEDIATE", seconds)
                    (number,) = raw.execute("PRAGMA user_version").fetchone()
                    raw.execute(f"PRAGMA user_version = {number}")  # writes the first page alone
                    raw.commit()
                if self.size() >= 2 * page_size:
                    if time.monotonic() > deadline:
                        return False
                    time.sleep(_PAUSE_SECONDS)
        return True

    def size(self) -> int:
        found = file.beside(self.path, "wal")
        return found.st_size if found else 0

    def close(self) -> None:
        with self.lock:
            if self.second:
                self.second.close()
            self.second = None

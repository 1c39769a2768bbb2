"""Connecting to a SQLite file, and what the file system says of it.

Only SQLite opens it: closing a file drops every lock that the process holds on it.
"""

import os
import sqlite3
import stat
from pathlib import Path
from typing import NamedTuple, TypeVar

from tastesim import deadline
from tastesim.errors import StorageError, UnavailableError
from tastesim.messages import location
from tastesim.storage.sqlite.errors import damaged, not_a_database
from tastesim.text import printable

OLDEST_SQLITE = (3, 35)  # the first with MATERIALIZED and RETURNING
_NO_ROOM_FOR_LOCKS = (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE)
Kind = TypeVar("Kind", bound=sqlite3.Connection)


class Unlocked(sqlite3.Connection):
    """Reads without locks, which need a new file beside the database. Good for one question."""

    opened_at: object
    cause: sqlite3.Error | None = None

    def require_unchanged(self, path: Path, label: str) -> None:
        if version(path) != self.opened_at:
            raise UnavailableError(
                location(label) + " was written to while it was read without locks, as it is in a "
                "read-only folder or on a full disk.",
                "Ask again.",
            )


def require_recent_sqlite() -> None:
    """An older one cannot read the views, and calls that a malformed schema."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed, found = (
            ".".join(map(str, v)) for v in (OLDEST_SQLITE, sqlite3.sqlite_version_info)
        )
        raise StorageError(
            f"tastesim needs SQLite {needed} or later, and this Python has {found}.",
            "Use a Python with a newer SQLite, such as one from python.org or conda-forge.",
        )


def connect(address: str, busy_timeout: float, kind: type[Kind]) -> Kind:
    require_recent_sqlite()
    raw = sqlite3.connect(
        address,
        timeout=busy_timeout,
        isolation_level=None,
        check_same_thread=False,
        factory=kind,
        cached_statements=256,
        uri=True,
    )
    # Python sees Ctrl-C only while it runs, so a long statement calls it now and then.
    raw.set_progress_handler(deadline.has_passed, 500_000)
    return raw


def open_file(path: Path, label: str, busy_timeout: float, *, create: bool) -> sqlite3.Connection:
    _require_file(path, label)
    mode = "rwc" if create else "rw"
    if path.exists() and not all(os.access(each, os.W_OK) for each in (path, path.parent)):
        mode = "ro"
        # Where a log has its index, or a journal stands, another client may be at work.
        shared = beside(path, "journal") or (beside(path, "wal") and beside(path, "shm"))
        # A log read without locks might be deleted on closing, where the folder allows that.
        if not shared and not (_is_logged(path) and os.access(path.parent, os.W_OK)):
            return _unlocked(path, busy_timeout)
    raw = connect(f"{path.as_uri()}?mode={mode}", busy_timeout, sqlite3.Connection)
    try:
        raw.execute("PRAGMA schema_version")
        require_whole_pages(path, label, raw)  # a newer SQLite calls a cut schema an I/O error
    except StorageError:
        raw.close()
        raise
    except sqlite3.Error as error:
        raw.close()
        if error.sqlite_errorcode not in _NO_ROOM_FOR_LOCKS or _is_logged(path):
            raise
        rescue = _unlocked(path, busy_timeout)  # so that a backup can still be taken elsewhere
        rescue.cause = error
        return rescue
    return raw


def _unlocked(path: Path, busy_timeout: float) -> Unlocked:
    # An immutable file's log is ignored. In exclusive mode a log is indexed in memory.
    opened_at, manner = version(path), "vfs=unix-none" if _is_logged(path) else "immutable=1"
    raw = connect(f"{path.as_uri()}?mode=ro&{manner}", busy_timeout, Unlocked)
    raw.execute("PRAGMA locking_mode = EXCLUSIVE")
    raw.opened_at = opened_at
    return raw


def status(path: Path) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StorageError(
            location(printable(str(path))) + f" cannot be opened: {error.strerror}.",
            "Check the path and who may use it.",
        ) from error


class Version(NamedTuple):
    """Differs once the file is written to, moved or replaced."""

    inode: int
    size: int
    modified: int


def version(path: Path) -> Version | None:
    found = status(path)
    return found and Version(found.st_ino, found.st_size, found.st_mtime_ns)


def beside(path: Path, ending: str) -> os.stat_result | None:
    return status(Path(f"{path}-{ending}"))


def _is_logged(path: Path) -> bool:
    log = beside(path, "wal")
    return bool(log and log.st_size)


def _require_file(path: Path, label: str) -> None:
    """Refuse what SQLite would wait on, or take for an empty database and write over."""
    found = status(path)
    if found and stat.S_ISDIR(found.st_mode):
        raise StorageError(
            location(label) + " is a folder.", "Name a file, such as tastesim.db in it."
        )
    if found and (not stat.S_ISREG(found.st_mode) or found.st_size == 1):
        raise not_a_database(label)


def require_whole_pages(path: Path, label: str, raw: sqlite3.Connection) -> None:
    """SQLite reads the missing end of a last page as zeros. A log may hold that page, though."""
    found, (page_size,) = status(path), raw.execute("PRAGMA page_size").fetchone()
    if found and found.st_size % page_size and not _is_logged(path):
        raise damaged(label, "its end is cut off")

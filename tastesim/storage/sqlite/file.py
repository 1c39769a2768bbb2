"""A SQLite file through Python's own driver: opening it, its locks, its log and its errors.

This module imports no SQLAlchemy, so that a plain list can be printed without it. Only SQLite may
open the file, because closing a file drops every lock that the process holds on it.
"""

import os
import sqlite3
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from tastesim import deadline
from tastesim.errors import (
    ReadOnlyError,
    SchemaError,
    StorageError,
    TastesimError,
    UnavailableError,
)
from tastesim.messages import Placeholder, command, location, option
from tastesim.storage import failures
from tastesim.text import printable

OLDEST_SQLITE = (3, 35)  # the first with MATERIALIZED and RETURNING
_NO_ROOM_FOR_LOCKS = (sqlite3.SQLITE_IOERR_SHMOPEN, sqlite3.SQLITE_IOERR_SHMSIZE)
Kind = TypeVar("Kind", bound=sqlite3.Connection)


class Version(NamedTuple):
    """What the file system says of a file. It differs once that is written to or replaced."""

    inode: int
    size: int
    modified_ns: int
    mode: int


def version(path: Path | str) -> Version | None:
    """None if there is no such file."""
    try:
        found = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StorageError(
            location(printable(str(path))) + f" cannot be opened: {error.strerror}.",
            "Check the path and who may use it.",
        ) from error
    return Version(found.st_ino, found.st_size, found.st_mtime_ns, found.st_mode)


def log_size(path: Path) -> int:
    log = version(f"{path}-wal")
    return log.size if log else 0


class Unlocked(sqlite3.Connection):
    """Reads without locks, as those need a new file beside the database. Good for one question."""

    opened_at: Version | None
    cause: sqlite3.Error | None  # why it cannot be written, if the disk is full

    def require_unchanged(self, path: Path, label: str) -> None:
        if version(path) != self.opened_at:
            raise UnavailableError(
                location(label) + " was written to while it was read without locks, as it is in a "
                "read-only folder or on a full disk.",
                "Ask again.",
            )


def require_recent_sqlite() -> None:
    """An older one cannot read the views, and would call the file damaged."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed, found = (
            ".".join(map(str, v)) for v in (OLDEST_SQLITE, sqlite3.sqlite_version_info)
        )
        raise StorageError(
            f"tastesim needs SQLite {needed} or later, and this Python has {found}.",
            "Use a Python with a newer SQLite, such as one from python.org or conda-forge.",
        )


def connect(path: Path | str, options: str, busy_timeout: float, kind: type[Kind]) -> Kind:
    raw = sqlite3.connect(
        f"file:{quote(os.fsencode(path), safe='')}?{options}",
        timeout=busy_timeout,
        isolation_level=None,
        check_same_thread=False,
        factory=kind,
        cached_statements=256,
        uri=True,
    )
    # Python sees Ctrl-C only while it runs, so a long statement calls back now and then.
    raw.set_progress_handler(deadline.has_passed, 500_000)
    return raw


def open_file(path: Path, label: str, busy_timeout: float, *, create: bool) -> sqlite3.Connection:
    """`path` is absolute, with its links resolved."""
    require_recent_sqlite()
    require_local(path, label)
    found, mode = version(path), "rwc" if create else "rw"
    if found and stat.S_ISDIR(found.mode):
        raise StorageError(
            location(label) + " is a folder.", "Name a file, such as tastesim.db in it."
        )
    # SQLite would wait on a pipe, and take a file of one byte for an empty database.
    if found and (not stat.S_ISREG(found.mode) or found.size == 1):
        raise not_a_database(label)
    if found and not all(os.access(each, os.W_OK) for each in (path, path.parent)):
        mode = "ro"
        # These files mean that another client may be at work, and then its locks can be used.
        in_use = version(f"{path}-journal") or (version(f"{path}-wal") and version(f"{path}-shm"))
        # A log that is read without locks might be deleted on closing, if the folder allows that.
        if not in_use and not (log_size(path) and os.access(path.parent, os.W_OK)):
            return _unlocked(path, None)
    raw = connect(path, f"mode={mode}", busy_timeout, sqlite3.Connection)
    try:
        raw.execute("PRAGMA schema_version")
        require_whole_pages(path, label, raw)
    except (StorageError, sqlite3.Error) as error:
        raw.close()
        if not isinstance(error, sqlite3.Error) or error.sqlite_errorcode not in _NO_ROOM_FOR_LOCKS:
            raise
        if log_size(path):
            raise
        return _unlocked(path, error)  # the disk is full, but a backup can still go elsewhere
    return raw


def require_local(path: PurePath, label: str) -> None:
    r"""Windows resolves a network drive to \\server\share. A local drive's name ends in a colon."""
    if path.drive.startswith("\\\\") and not path.drive.endswith(":"):
        raise StorageError(
            location(label) + " is on a network drive, where two computers that use it at once "
            "would damage it.",
            "Keep it on a disk of this computer, or use PostgreSQL.",
        )


def _unlocked(path: Path, cause: sqlite3.Error | None) -> Unlocked:
    # `immutable` would ignore a log. In exclusive mode, SQLite keeps the log's index in memory.
    opened_at, manner = version(path), "vfs=unix-none" if log_size(path) else "immutable=1"
    raw = connect(path, f"mode=ro&{manner}", 0, Unlocked)
    raw.execute("PRAGMA locking_mode = EXCLUSIVE")
    raw.opened_at, raw.cause = opened_at, cause
    return raw


def require_whole_pages(path: Path, label: str, raw: sqlite3.Connection) -> None:
    """SQLite would read the missing end of the last page as zeros, unless the log has that page."""
    found, (page_size,) = version(path), raw.execute("PRAGMA page_size").fetchone()
    if found and found.size % page_size and not log_size(path):
        raise damaged(label, "its end is cut off")


@contextmanager
def pragma(raw: sqlite3.Connection, name: str, value: int | None = None) -> Iterator[None]:
    """Set a pragma for a while. With no value, only undo what is done to it meanwhile."""
    usual = raw.execute(f"PRAGMA {name}").fetchone()
    if value is not None:
        raw.execute(f"PRAGMA {name} = {value}")
    try:
        yield
    finally:
        if usual:  # a build may leave a pragma out
            with suppress(sqlite3.ProgrammingError):  # a borrowed engine closes it on Ctrl-C
                raw.execute(f"PRAGMA {name} = {usual[0]}")


def run_when_free(raw: sqlite3.Connection, statement: str, seconds: float) -> None:
    """Run a statement that needs the write lock, and wait for that lock in short tries.

    SQLite's own wait ignores Ctrl-C, backs off until busier writers starve it, and does not cover
    a change of journal mode.
    """
    ends_at = time.monotonic() + seconds
    with pragma(raw, "busy_timeout", 10):
        while True:
            try:
                raw.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > ends_at:
                    raise
                time.sleep(0.001)


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    ends_at = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > ends_at:
            return False
        time.sleep(0.005)
    return True


def second_connection(path: Path) -> sqlite3.Connection:
    return connect(path, "mode=rw", 0, sqlite3.Connection)


def checkpoint(raw: sqlite3.Connection, second: sqlite3.Connection) -> bool:
    """Move the log into the file. False if a writer, or a reader of an older state, is in the way.

    Before 3.51.3, SQLite can lose a commit that comes just as a checkpoint starts (the "WAL-reset
    bug" on its page about WAL). No kind of checkpoint always holds the write lock, so a second
    connection holds it here.
    """
    with suppress(sqlite3.Error), second:  # whatever fails, the commits are safe in the log
        second.execute("BEGIN IMMEDIATE")
        busy, logged, moved = raw.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        return not busy and moved == logged
    return False


def empty_log(raw: sqlite3.Connection, path: Path, seconds: float) -> bool:
    """Leave no earlier page in the log. False if another client still needs them."""
    (page_size,) = raw.execute("PRAGMA page_size").fetchone()

    def try_once() -> bool:
        # The first commit after a checkpoint cuts the log short. This one writes a single page.
        if checkpoint(raw, second):
            run_when_free(raw, "BEGIN IMMEDIATE", seconds)
            (number,) = raw.execute("PRAGMA user_version").fetchone()
            raw.execute(f"PRAGMA user_version = {number}")
            raw.commit()
        return log_size(path) < 2 * int(page_size)

    with closing(second_connection(path)) as second, pragma(raw, "journal_size_limit", 0):
        return wait_until(try_once, seconds)


def code_of(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def not_a_database(label: str) -> SchemaError:
    return SchemaError(
        location(label) + " is not a database, so it was left alone.",
        "Name a tastesim database with " + option("db") + ".",
        "To read ratings from a file, use " + command("import_ratings", Placeholder("FILE")) + ".",
    )


def damaged(label: str, detail: str) -> StorageError:
    return StorageError(
        location(label) + f" is damaged ({printable(detail)}), so it was left alone.",
        "Restore a backup, or save what is left with the sqlite3 shell's .recover.",
    )


def explained(error: BaseException, label: str) -> TastesimError:
    place, detail = location(label), printable(str(error))
    match code_of(error):
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return failures.busy(label)
        case sqlite3.SQLITE_INTERRUPT if deadline.has_passed():
            raise deadline.TooSlowError from None
        case sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None
        case sqlite3.SQLITE_NOTADB:
            return not_a_database(label)
        case sqlite3.SQLITE_CORRUPT if "malformed database schema" in detail and "syntax" in detail:
            return SchemaError(
                place + f" holds SQL that SQLite {sqlite3.sqlite_version} cannot read ({detail}).",
                "Use a Python with a SQLite as new as the one that wrote it.",
            )
        case sqlite3.SQLITE_CORRUPT:
            return damaged(label, detail)
        case 0 if detail.startswith("Could not decode"):  # the driver's own error has no code
            return damaged(label, "it holds text that is not UTF-8")
        case sqlite3.SQLITE_READONLY:
            return ReadOnlyError(
                place + " or its folder is read-only, so nothing was changed.",
                "Make both writable, with any -wal and -shm file beside it, or work on a copy.",
            )
        case sqlite3.SQLITE_CANTOPEN:
            return StorageError(
                place + " cannot be opened.",
                "Check that it names a file, in a folder that exists and that you may use.",
            )
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return StorageError(
                f"The disk is full or failing ({detail}), so " + place + " was not changed.",
                "Free some space there and in the temporary folder, then try again.",
            )
        case sqlite3.SQLITE_CONSTRAINT:
            return failures.refused(detail)
    return failures.unforeseen(label, detail)


@contextmanager
def locked(path: Path, job: str, *, wait: bool) -> Iterator[bool]:
    """Hold the lock file for a job, beside the database. It gives False if another holds it."""
    from filelock import FileLock, Timeout

    # Whoever may write to the database must be able to open its lock files too.
    lock = FileLock(f"{path}-{job}.lock", mode=path.stat().st_mode & 0o666, thread_local=False)
    try:
        lock.acquire(blocking=wait)
    except Timeout:
        pass
    except OSError as error:
        raise StorageError(
            f"{printable(lock.lock_file)} cannot be opened: {error.strerror}.",
            "Let this user write to it and to its folder.",
        ) from error
    try:
        yield lock.is_locked
    finally:
        lock.release()

"""What the file system says of a SQLite file.

Nothing here opens it: closing a file drops every lock that the process holds on it.
"""

import os
import stat
from pathlib import Path

from tastesim.errors import StorageError
from tastesim.storage.sqlite_errors import damaged, not_a_database


def status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StorageError(
            f"{path} cannot be opened: {error.strerror}. Check the path and who may use it."
        ) from error


def identity(path: Path) -> int | None:
    """Differs once the file is moved, replaced or deleted."""
    found = status(path)
    return found.st_ino if found else None


def version(path: Path) -> tuple[int, int] | None:
    """Differs once the file is written to."""
    found = status(path)
    return (found.st_mtime_ns, found.st_size) if found else None


def is_locked_down(path: Path) -> bool:
    return os.path.exists(path) and not all(os.access(p, os.W_OK) for p in (path, path.parent))


def has_log(path: Path) -> bool:
    return any(os.path.exists(f"{path}-{end}") for end in ("wal", "journal"))


def require_file(path: Path, label: str) -> None:
    """Refuse what SQLite would wait on, or take for an empty database and write over."""
    found = status(path)
    if found and stat.S_ISDIR(found.st_mode):
        raise StorageError(f"{label} is a folder. Give --db a file, such as tastesim.db in it.")
    if found and (not stat.S_ISREG(found.st_mode) or found.st_size == 1):
        raise not_a_database(label)


def require_whole_pages(path: Path, label: str, page_size: int) -> None:
    """SQLite reads the missing end of a last page as zeros. A log may hold that page, though."""
    found, log = status(path), status(Path(f"{path}-wal"))
    if found and found.st_size % page_size and not (log and log.st_size):
        raise damaged(label, "its end is cut off")

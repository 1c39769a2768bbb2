"""Databases that a forked child must not use, as its parent could not close them first.

SQLite would count the parent's locks as the child's, so the child's commits could be lost.
"""

import os
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection

from tastesim.errors import StorageError
from tastesim.messages import location
from tastesim.storage.sqlite import file

_in_use: set[object] = set()  # paths, and the pools of databases in memory
_open_files: set[tuple[int, int]] = set()  # the device and inode of each that the parent had open


def note(path: Path | None, pool: object, connections: list[Connection]) -> None:
    if connections:
        import ctypes

        _in_use.add(path or pool)
        # Never freed, even at exit: closing one would undo the parent's transaction.
        raws = [each.connection.dbapi_connection for each in connections]
        ctypes.pythonapi.Py_IncRef(ctypes.py_object((connections, raws)))


def refuse(path: Path | None, pool: object, label: str) -> None:
    """Raise if the parent was using the database, through tastesim or not, as it forked."""
    if _in_use and (path or pool) in _in_use:
        raise _error(label)
    if _open_files and path:
        index = file.beside(path, "shm")  # only SQLite opens it
        if index and (index.st_dev, index.st_ino) in _open_files:
            raise _error(label)


def _error(label: str) -> StorageError:
    return StorageError(
        "This process was forked while its parent was using "
        + location(label)
        + ", so SQLite cannot lock it here. Nothing was changed.",
        "Fork between calls, once any connection of your own to it is closed, "
        'or start processes with the "spawn" method.',
    )


def _note_open_files() -> None:
    _open_files.clear()
    with suppress(OSError):
        for name in os.listdir("/dev/fd"):
            with suppress(OSError):
                found = os.fstat(int(name))
                # Linux names the file. Elsewhere any will do, as only an index is looked up.
                link = Path("/proc/self/fd", name)
                if not link.is_symlink() or link.readlink().name.endswith("-shm"):
                    _open_files.add((found.st_dev, found.st_ino))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_open_files)

"""Keeping connections out of a forked child, as under multiprocessing or gunicorn --preload.

A child that used a server's connection would read its siblings' answers. With SQLite it is enough
that the parent has the file open: the child then believes that it holds the parent's locks, even on
connections of its own, and the parent deletes the log under it. So the parent closes its SQLite
connections before it forks, and the child drops all others.
"""

import gc
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet

from sqlalchemy import Connection

from tastesim.errors import StorageError
from tastesim.messages import location

if TYPE_CHECKING:
    from tastesim.storage.store import Store

WAIT_SECONDS = 5.0  # for other threads' transactions; a question takes milliseconds


class Lease:
    """One thread's use of a connection. A fork waits for it, or else the child leaves it alone."""

    def __init__(self, store: "Store") -> None:
        self.store, self.thread, self.inherited = store, threading.get_ident(), False
        self.connection: Connection | None = None
        leases.add(self)
        # While another thread is about to fork, only a transaction within an open one may begin.
        if _forker not in (None, self.thread) and not self._is_nested():
            leases.discard(self)
            with _gate:
                leases.add(self)

    def _is_nested(self) -> bool:
        return any(each.thread == self.thread and each is not self for each in list(leases))

    def end(self) -> None:
        leases.discard(self)


stores: WeakSet["Store"] = WeakSet()
leases: set[Lease] = set()
_gate = threading.RLock()
_forker: int | None = None  # the thread that is about to fork
_inherited: set[object] = set()  # in a child, the SQLite databases that its parent was using


def leave_to_parent(database: object, connections: list[object]) -> None:
    """In a child, give up a SQLite database on which the parent was in the middle of a call."""
    _inherited.add(database)
    # To close one of these connections would undo the parent's transaction. A list that holds
    # itself is freed only by the garbage collector, and that skips frozen objects, even at exit.
    connections.append(connections)
    gc.freeze()


def refuse_if_inherited(database: object, label: str) -> None:
    """`database` is a SQLite file's path, or the store of a database in memory."""
    if _inherited and not _inherited.isdisjoint([database, _file_id(f"{database}-shm")]):
        raise StorageError(
            "This process was forked while its parent was using "
            + location(label)
            + ", so SQLite cannot lock it here. Nothing was changed.",
            "Fork between calls, once any connection of your own to it is closed, "
            'or start processes with the "spawn" method.',
        )


def _file_id(file: str | int) -> tuple[int, int] | None:
    with suppress(OSError):
        found = os.stat(file)
        return found.st_dev, found.st_ino
    return None


def _note_open_files() -> None:
    """Find the parent's own `sqlite3` connections by their -shm files, which only SQLite opens."""
    with suppress(OSError):
        for number in os.listdir("/dev/fd"):
            link = Path("/proc/self/fd", number)  # Linux names the file. Elsewhere, note them all.
            if not link.is_symlink() or link.readlink().name.endswith("-shm"):
                _inherited.update(filter(None, [_file_id(int(number))]))


def _before() -> None:
    global _forker
    _gate.acquire()
    _forker, deadline = threading.get_ident(), time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline and any(
        each.thread != _forker and each.store.engine.name == "sqlite" for each in list(leases)
    ):
        time.sleep(0.002)
    for store in list(stores):
        with suppress(Exception):  # the child will refuse whatever is still open
            store.before_fork()


def _in_parent() -> None:
    global _forker
    _forker = None
    _gate.release()


def _in_child() -> None:
    global _forker, _gate
    _forker, _gate = None, threading.RLock()
    for lease in leases:
        lease.inherited = True
    for store in list(stores):
        store.after_fork([e.connection for e in leases if e.store is store and e.connection])
    leases.clear()
    _note_open_files()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)

"""Keeping connections out of a forked child, as under multiprocessing or gunicorn --preload.

A child that used a server's connection would read its siblings' answers. With SQLite it is enough
that the parent has the file open: the child then believes that it holds the parent's locks, even on
connections of its own, and the parent deletes the log under it. So the parent closes its SQLite
connections before it forks, and the child drops all others.
"""

import os
import threading
import time
from contextlib import suppress
from typing import Protocol
from weakref import WeakSet

from sqlalchemy import Connection

WAIT_SECONDS = 5.0  # for other threads' transactions; a question takes milliseconds


class Owner(Protocol):
    """What holds connections."""

    waits_before_fork: bool

    def before_fork(self) -> None: ...

    def after_fork(self, in_use: list[Connection]) -> None:
        """Called in the child. The connections `in_use` are the parent's to finish."""


class Lease:
    """One thread's use of a connection. A fork waits for it, or else the child leaves it alone."""

    __slots__ = ("connection", "inherited", "owner", "thread")

    def __init__(self, owner: Owner) -> None:
        self.owner, self.thread, self.inherited = owner, threading.get_ident(), False
        self.connection: Connection | None = None
        leases.add(self)
        if _forker not in (None, self.thread) and not self._is_nested():
            leases.discard(self)
            with _gate:
                leases.add(self)

    def _is_nested(self) -> bool:
        return any(each.thread == self.thread and each is not self for each in list(leases))

    def end(self) -> None:
        leases.discard(self)


owners: WeakSet[Owner] = WeakSet()
leases: set[Lease] = set()
_gate = threading.RLock()
_forker: int | None = None  # the thread that is about to fork


def _before() -> None:
    global _forker
    _gate.acquire()
    _forker, deadline = threading.get_ident(), time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline and any(
        each.thread != _forker and each.owner.waits_before_fork for each in list(leases)
    ):
        time.sleep(0.002)
    for owner in list(owners):
        with suppress(Exception):  # the child checks for itself what is still open
            owner.before_fork()


def _in_parent() -> None:
    global _forker
    _forker = None
    _gate.release()


def _in_child() -> None:
    global _forker, _gate
    _forker, _gate = None, threading.RLock()
    for lease in leases:
        lease.inherited = True
    for owner in list(owners):
        owner.after_fork([e.connection for e in leases if e.owner is owner and e.connection])
    leases.clear()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)

"""Storing what shelves showed, a moment later and many lists at a time, so that no list waits."""

import logging
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple
from weakref import WeakSet

from sqlalchemy import Connection, func, select

from tastesim.errors import TastesimError, UnavailableError
from tastesim.storage import following
from tastesim.storage.names.lookup import add_all, exact_matches
from tastesim.storage.row_batches import among
from tastesim.storage.schema.tables import impressions, items, users
from tastesim.storage.store import Store
from tastesim.storage.writes import now

KEPT_DAYS = 90  # for rows with no arm
WRITE_AFTER = 0.5  # seconds
MOST_WAITING = 200_000  # rows; with more, a list waits until they are stored
# These keep each transaction short, also when a mail to everyone is recorded or expires.
USERS_AT_ONCE, DROPPED_AT_ONCE = 500, 5_000


class Visit(NamedTuple):
    """One list that a shelf showed.

    Attributes:
        user_id: None for a name that was not stored yet.
        last_user_id: For such a name, the last id that any user had been given by then.
        shown: Each item's name and rank. With none, only the visit is recorded.
    """

    shelf: str
    arm: str | None
    user_name: str
    user_id: int | None
    last_user_id: int
    shown_at: str
    shown: Sequence[tuple[str, int]]


class Recorder:
    """Visits wait in memory until a timer stores them.

    Python waits for the timer's thread before it exits, so a normal exit loses nothing.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._in_memory = store, store.address() is None
        self.reset()
        _recorders.add(self)

    def reset(self) -> None:
        self._waiting: dict[str, list[Visit]] = {}  # by user, for rotation to look up
        self._rows = 0
        self._timer: threading.Timer | None = None
        self._has_failed = False
        self._changing, self._writing = threading.Lock(), threading.Lock()

    def waiting_for(self, user_name: str) -> list[Visit]:
        return [*self._waiting.get(user_name, ())]

    def add(self, visit: Visit) -> None:
        if not (visit.shown or visit.arm):
            return
        if self._rows >= MOST_WAITING or self._has_failed:
            self.flush()  # This call gets the error, so that a lasting one cannot go unseen.
        with self._changing:
            self._waiting.setdefault(visit.user_name, []).append(visit)
            self._rows += len(visit.shown) or 1
        # Another thread may not see a database in memory, and Python starts none while it exits.
        if self._in_memory or not self._schedule():
            self.flush()

    def _schedule(self) -> bool:
        """Make sure that a timer is running. False if none can be started."""
        with self._changing, suppress(RuntimeError):
            if self._timer is None and threading.main_thread().is_alive():
                timer = threading.Timer(WRITE_AFTER, self._flush_on_time)
                timer.daemon = False
                timer.start()
                self._timer = timer
        return self._timer is not None

    def _flush_on_time(self) -> None:
        with self._changing:
            self._timer = None
        try:
            self.flush()
        except TastesimError as error:
            logging.getLogger("tastesim").warning("Impressions are not stored yet: %s", error)
            self._has_failed = not isinstance(error, UnavailableError)
            if not self._has_failed:
                self._schedule()

    def flush(self) -> None:
        """Store what is waiting. After an error, the rest goes on waiting."""
        if not self._rows:
            return
        with self._writing:
            with self._changing:
                names = list(self._waiting)
            for start in range(0, len(names), USERS_AT_ONCE):
                with self._changing:
                    taken = {n: [*self._waiting[n]] for n in names[start : start + USERS_AT_ONCE]}
                visits = [visit for each in taken.values() for visit in each]
                _store_visits(self._store, visits)
                with self._changing:
                    for name, stored in taken.items():
                        if later := self._waiting[name][len(stored) :]:
                            self._waiting[name] = later
                        else:
                            del self._waiting[name]
                    self._rows -= sum(len(visit.shown) or 1 for visit in visits)
            self._has_failed = False

    def close(self) -> None:
        with self._changing:
            timer, self._timer = self._timer, None
        if timer:
            timer.cancel()
        self.flush()


def _store_visits(store: Store, visits: list[Visit]) -> None:
    newcomers = {visit.user_name: visit.last_user_id for visit in visits[::-1] if not visit.user_id}
    with store.writing_for(list(newcomers)) as connection:
        if not _maybe_erased(store, connection, newcomers):
            _insert(store, connection, visits, list(newcomers))
            return
    # On PostgreSQL the missing id may be a user's who is not committed yet, so wait for everyone.
    with store.writing() as connection:
        doubtful = _maybe_erased(store, connection, newcomers)
        _insert(store, connection, visits, [name for name in newcomers if name not in doubtful])


def _maybe_erased(store: Store, connection: Connection, newcomers: dict[str, int]) -> set[str]:
    """Those who may have been added and erased since their visit, and must not come back.

    Ids are never reused, so that leaves a gap among the ids that were given after the visit.
    """
    stored = exact_matches(connection, users, newcomers)
    absent = {name: last for name, last in newcomers.items() if name not in stored}
    whole = {
        last
        for last in set(absent.values())
        if connection.scalar(select(func.count()).where(users.c.id > last))
        == store.last_id(connection, users) - last
    }
    return {name for name, last in absent.items() if last not in whole}


def _insert(store: Store, connection: Connection, visits: list[Visit], new: list[str]) -> None:
    """Rows of users and items that were erased meanwhile are left out."""
    kept_out = following.erased_among(connection, new) if new else set()
    new = [name for name in new if name not in kept_out]
    added = {
        name: row.id for name, (row, _) in zip(new, add_all(connection, users, new), strict=True)
    }
    user_ids = [visit.user_id or added.get(visit.user_name, 0) for visit in visits]
    stored = set(connection.scalars(select(users.c.id).where(among(users.c.id, set(user_ids)))))
    found = exact_matches(connection, items, {name for visit in visits for name, _ in visit.shown})
    rows: list[tuple[object, ...]] = []
    for visit, user_id in zip(visits, user_ids, strict=True):
        if user_id in stored:
            shown = [(found[name].id, rank) for name, rank in visit.shown if name in found]
            whose = visit.shelf, visit.arm, user_id, visit.shown_at
            rows += [(*whose, *item) for item in shown] or [(*whose, None, None)]
    if rows:
        names = "shelf", "arm", "user_id", "shown_at", "item_id", "rank"
        columns = dict(zip(names, zip(*rows, strict=True), strict=True))
        store.insert_many(connection, impressions, columns)
    row = impressions.c
    old = select(row.id).where(row.arm.is_(None), row.shown_at < now() - timedelta(KEPT_DAYS))
    if ids := connection.scalars(old.limit(DROPPED_AT_ONCE + len(rows))).all():
        connection.execute(impressions.delete().where(among(impressions.c.id, ids)))


def _leave_to_parent() -> None:
    for recorder in _recorders:
        recorder.reset()


_recorders = WeakSet[Recorder]()
if hasattr(os, "register_at_fork"):  # Windows does not fork.
    os.register_at_fork(after_in_child=_leave_to_parent)

"""Following an application without end: quick passes each second, and complete ones less often.

Quick passes have a thread of their own, so a long complete pass or a training holds up no new row.
To a complete pass they are just another client, whose writes it leaves alone.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import NoReturn

from tastesim.errors import ConflictError, InputError, ReadOnlyError, StorageError, TastesimError
from tastesim.importing.import_options import LoadOptions
from tastesim.importing.readers.sql_query import UnreachableError
from tastesim.importing.sync.passes import Follower
from tastesim.model.upkeep import renew_if_due
from tastesim.progress import Progress, silent

log = logging.getLogger("tastesim")
QUICK_PAUSE, LEAST_PAUSE = 1.0, 5.0  # seconds
_BUSY_SHARE = 0.1  # of the time, for complete passes

Training = Callable[[bool | None, Progress], str | None]


class Watch:
    def __init__(self, follower: Follower, options: LoadOptions, training: Training) -> None:
        self._follower, self._options, self._training = follower, options, training
        self._stopping = threading.Event()
        self._lock = ExitStack()
        self._has_lock = self._has_passed = False
        self._failures: dict[str, str] = {}  # by the sort of pass, while it fails
        self._skipped = 0

    def run(self, progress: Progress) -> NoReturn:
        """Until `progress` or a signal raises, or a wrong query keeps any pass from succeeding."""
        quick = threading.Thread(target=self._quick_passes, daemon=True)
        quick.start()
        try:
            while True:
                pause = LEAST_PAUSE
                try:
                    if self._take_lock():
                        pause = self._complete_pass(progress)
                except (TastesimError, MemoryError) as error:
                    is_lasting = isinstance(error, InputError | ReadOnlyError)
                    is_lasting &= not isinstance(error, UnreachableError | ConflictError)
                    if is_lasting and not self._has_passed:
                        raise
                    self._failed("complete", error)
                    pause = self._pause()
                ends_at = time.monotonic() + pause
                while (left := ends_at - time.monotonic()) > 0:
                    progress("Watching", None)
                    time.sleep(min(left, 0.2))
        finally:
            self._stopping.set()
            quick.join(LEAST_PAUSE)
            with suppress(StorageError):  # the server may have been restarted since
                self._lock.close()

    def _take_lock(self) -> bool:
        """Whether no other process is watching. A database that is not made yet has no lock."""
        self._started_at, store = time.monotonic(), self._follower.store
        if not self._has_lock and store.revision():
            self._has_lock = self._lock.enter_context(store.exclusively("watch", wait=False))
            if not self._has_lock:
                self._lock.close()
                self._warn("lock", "Another sync is watching this database. Waiting for it to end.")
                return False
        return True

    def _pause(self) -> float:
        return max(LEAST_PAUSE, (time.monotonic() - self._started_at) * (1 / _BUSY_SHARE - 1))

    def _complete_pass(self, progress: Progress) -> float:
        """Returns how long to wait before the next."""
        options = self._options
        report, pause = self._follower.complete_pass(options, progress), self._pause()
        self._take_lock()
        if self._failures.pop("complete", None):
            log.info("The sync has caught up.")
        for line in report.changes() if self._has_passed else report.lines():
            log.info(line)
        if self._has_passed and report.skipped != self._skipped:
            for line in report.about_skipped():
                log.warning(line)
        self._has_passed, self._skipped = True, report.skipped
        # Forcing and an unconditional training are meant for the state that the user knows of.
        self._options = replace(
            options, force=False, train=None if options.train else options.train
        )
        if learned := self._training(options.train, progress):
            log.info(learned)
        return pause

    def _quick_passes(self) -> None:
        while not self._stopping.wait(QUICK_PAUSE):
            try:
                if self._has_lock and self._follower.bookmarks:
                    report = self._follower.quick_pass(self._options, silent)
                    self._failures.pop("quick", None)
                    for line in report.changes():
                        log.info(line)
                    renew_if_due(self._follower.store)
            except Exception as error:  # or this thread would end unnoticed
                self._failed("quick", error)

    def _failed(self, sort: str, error: Exception) -> None:
        cause = error.message if isinstance(error, TastesimError) else repr(error)
        self._warn(sort, "A pass failed, and will be tried again. " + cause)

    def _warn(self, sort: str, message: str) -> None:
        """Say a thing once, however often it happens in a row."""
        if message not in self._failures.values():
            log.warning(message)
        self._failures[sort] = message

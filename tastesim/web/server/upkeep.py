"""Keeping the model current while the server runs, whoever writes to the database.

This is not one of the server's `Jobs`, which run one at a time, because a training that nobody
asked for must not make the server refuse an upload or an evaluation.
"""

import logging
import threading
import time

from tastesim.database import Database
from tastesim.errors import NotEnoughDataError, TastesimError
from tastesim.model.upkeep import renew_if_due
from tastesim.web.server.jobs import STOP_SECONDS, learn_apart

log = logging.getLogger("tastesim")
LOOK_SECONDS = 5.0
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 60.0, 3600.0  # The wait doubles with each failure.


class _StoppedError(Exception):
    """The server is stopping."""


class Upkeep:
    """A thread that looks at the model every few seconds. Only the first worker starts it."""

    def __init__(self, db: Database, stopping: threading.Event) -> None:
        self._db, self._stopping = db, stopping
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._rests_until, self._retry_seconds = 0.0, FIRST_RETRY_SECONDS

    def start(self) -> None:
        if not self._db.read_only:
            self._thread.start()

    def close(self) -> None:
        """Stop any training. The stored model stays as it was."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(STOP_SECONDS)

    def _run(self) -> None:
        while not self._stopping.wait(LOOK_SECONDS):
            try:
                self.look()
            except (TastesimError, _StoppedError):
                continue  # A database that is out of reach is no failure of training.
            except Exception:  # or this thread would end unnoticed
                log.exception("Renewing the model's trends failed.")
                self._stopping.wait(FIRST_RETRY_SECONDS)

    def look(self) -> None:
        """Train if that is due, and otherwise renew the trends, which raw SQL writes cannot do."""
        if time.monotonic() >= self._rests_until and self._db.model_status().will_train:
            rest = self._train()
            self._rests_until = time.monotonic() + rest
        else:
            renew_if_due(self._db.store)

    def _train(self) -> float:
        """Returns the seconds until the next may start, which leave half of the time free."""
        started, retry = time.monotonic(), 0.0
        try:
            done = learn_apart(self._db, "train", {"if_due": True}, self._stop_with_server)
            if not done.trained and self._db.model_status().model_due:
                raise NotEnoughDataError(done.message)
            self._retry_seconds = FIRST_RETRY_SECONDS
        except _StoppedError:
            raise
        except Exception as error:
            retry = self._retry_seconds
            self._retry_seconds = min(2 * retry, LAST_RETRY_SECONDS)
            cause = error.message if isinstance(error, TastesimError) else repr(error)
            log.warning("Training failed, and will be tried again in %d seconds. %s", retry, cause)
        return max(retry, time.monotonic() - started)

    def _stop_with_server(self, step: str, done: float | None) -> None:
        if self._stopping.is_set():
            raise _StoppedError

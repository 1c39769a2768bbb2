"""Long work, one job at a time. Its state is in files, which every worker process reads."""

import logging
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tastesim.errors import StorageError, TastesimError, UnavailableError
from tastesim.progress import Progress

STOP_SECONDS = 10
REPORT_SECONDS = 0.1  # between saves of one step's progress; the page asks every 0.4
_LOST = "The job ended early, because the process that ran it stopped."


@dataclass(frozen=True)
class Job:
    """A job as it was when it was read. `subject` is whatever its starter says it works on."""

    name: str
    subject: object = None
    running: bool = True
    step: str = "Starting"
    done: float | None = None
    result: Any = None
    error: BaseException | None = None


class JobRunningError(UnavailableError):
    """Another job has the turn."""

    name: str


class Jobs:
    def __init__(self, folder: Path) -> None:
        self.stopping = threading.Event()
        self._folder = folder
        self._outcome: Future[Any] | None = None

    def _lock(self, name: str) -> FileLock:
        """`state` guards the files. The running job holds `turn`, which dies with its process."""
        return FileLock(self._folder / f"{name}.lock", thread_local=False)

    def _save(self, job: Job) -> None:
        (self._folder / f"{job.name}.job").write_bytes(pickle.dumps(job))

    def _read(self) -> dict[str, Job]:
        jobs = [pickle.loads(path.read_bytes()) for path in self._folder.glob("*.job")]
        latest = {job.name: job for job in jobs}
        for job in jobs:
            if job.running:
                with suppress(Timeout), self._lock("turn").acquire(blocking=False):
                    latest[job.name] = replace(job, running=False, error=StorageError(_LOST))
                    self._save(latest[job.name])
        return latest

    def latest(self) -> dict[str, Job]:
        """The last job of each name."""
        with self._lock("state"):
            return self._read()

    def forget(self, name: str) -> None:
        """Drop an ended job whose result is no longer true."""
        with self._lock("state"):
            if not self._read().get(name, Job(name)).running:
                (self._folder / f"{name}.job").unlink()

    @property
    def running(self) -> Job | None:
        return next((job for job in self.latest().values() if job.running), None)

    def start(
        self, name: str, work: Callable[[Progress], Any], subject: object = None
    ) -> Future[Any]:
        turn, job = self._lock("turn"), Job(name, subject)
        with self._lock("state"):
            if other := next((each for each in self._read().values() if each.running), None):
                busy = JobRunningError(
                    f"Another job ({other.name}) is running.", "Try again when it has ended."
                )
                busy.name = other.name
                raise busy
            self._save(job)
            turn.acquire()
        outcome = self._outcome = Future[Any]()
        outcome.set_running_or_notify_cancel()  # so that a caller who leaves cannot cancel it
        threading.Thread(target=self._run, args=(job, work, turn, outcome), daemon=True).start()
        return outcome

    def _run(
        self, job: Job, work: Callable[[Progress], Any], turn: FileLock, outcome: Future[Any]
    ) -> None:
        reported = ("", 0.0)

        def report(step: str, done: float | None) -> None:
            nonlocal reported
            if self.stopping.is_set():
                raise UnavailableError("The server is stopping.", "Start the job again later.")
            if step != reported[0] or time.monotonic() > reported[1] + REPORT_SECONDS:
                reported = (step, time.monotonic())
                with self._lock("state"):
                    self._save(replace(job, step=step, done=done))

        try:
            ended = replace(job, running=False, result=work(report))
        except TastesimError as error:
            ended = replace(job, running=False, error=error)
        except Exception:
            logging.getLogger(__name__).exception("The job %s failed", job.name)
            ended = replace(job, running=False, error=RuntimeError(f"{job.name} failed"))
        try:
            with self._lock("state"):
                turn.release()
                self._save(ended)
        finally:
            if ended.error:
                outcome.set_exception(ended.error)
            else:
                outcome.set_result(ended.result)

    def wait(self, seconds: float) -> None:
        """Until the job that this process started last has ended."""
        wait([self._outcome] if self._outcome else [], seconds)

    def close(self) -> None:
        """Stop the running job at its next step. What it has not committed is rolled back."""
        self.stopping.set()
        self.wait(STOP_SECONDS)

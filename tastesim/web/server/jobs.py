"""Long work, one job at a time, in a thread of its own."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

from tastesim.errors import TastesimError, UnavailableError
from tastesim.progress import Progress

STOP_SECONDS = 10


@dataclass
class Job:
    name: str
    step: str = "Starting"
    done: float | None = None
    outcome: Future[Any] = field(default_factory=Future)

    @property
    def running(self) -> bool:
        return not self.outcome.done()

    @property
    def error(self) -> BaseException | None:
        return None if self.running else self.outcome.exception()

    @property
    def result(self) -> Any:
        return None if self.running or self.error else self.outcome.result()


class Jobs:
    def __init__(self) -> None:
        self.latest: dict[str, Job] = {}
        self.stopping = threading.Event()
        self._starting = threading.Lock()

    @property
    def running(self) -> Job | None:
        return next((job for job in list(self.latest.values()) if job.running), None)

    def start(self, name: str, work: Callable[[Progress], Any]) -> Job:
        with self._starting:
            if other := self.running:
                raise UnavailableError(
                    f"Another job ({other.name}) is running. Try again when it has ended."
                )
            job = self.latest[name] = Job(name)
        job.outcome.set_running_or_notify_cancel()  # so that a caller who leaves cannot cancel it
        threading.Thread(target=self._run, args=(job, work), daemon=True).start()
        return job

    def _run(self, job: Job, work: Callable[[Progress], Any]) -> None:
        def report(step: str, done: float | None) -> None:
            if self.stopping.is_set():
                raise UnavailableError("The server is stopping. Start the job again later.")
            job.step, job.done = step, done

        try:
            job.outcome.set_result(work(report))
        except Exception as error:
            if not isinstance(error, TastesimError):
                logging.getLogger(__name__).exception("The job %s failed", job.name)
            job.outcome.set_exception(error)

    def close(self) -> None:
        """Stop the running job at its next step. What it has not committed is rolled back."""
        self.stopping.set()
        wait([job.outcome for job in self.latest.values()], STOP_SECONDS)

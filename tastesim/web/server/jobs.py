"""Long work, one job at a time. Its state is in files, which every worker process reads.

On a large catalogue, train, evaluate and tune get a process of their own. SciPy's solvers hold
Python's global lock for seconds, so in a thread they would freeze every request.
"""

import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from tastesim.database import Database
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
    """Another job is running."""

    name: str


class Jobs:
    def __init__(self, folder: Path) -> None:
        self.stopping = threading.Event()
        self._folder = folder
        self._outcome: Future[Any] | None = None

    def _lock(self, name: str) -> FileLock:
        """`state` guards the files. A running job holds `turn`, which is freed if it crashes."""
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


APART_FROM = 1_000  # items; with fewer, solving takes less time than starting a process


def learn(db: Database, method: str, options: dict[str, Any], progress: Progress) -> Any:
    """What that method of `db` returns."""
    if db.search(items=True, offset=APART_FROM - 1, n=1):
        return learn_apart(db, method, options, progress)
    return getattr(db, method)(progress=progress, **options)


def learn_apart(db: Database, method: str, options: dict[str, Any], progress: Progress) -> Any:
    """The same from a process of its own, if another process can reach the database."""
    if db.in_memory:
        return getattr(db, method)(progress=progress, **options)
    # Its own session keeps Ctrl-C from it, and standard input keeps a password out of `ps`.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as child:
        assert child.stdin
        try:
            with child.stdin:
                pickle.dump((db, method, options), child.stdin)
            return _follow(child, progress)
        except BaseException:
            child.kill()  # what it has not committed is rolled back
            raise


def _follow(child: "subprocess.Popen[bytes]", progress: Progress) -> Any:
    """Repeats the step while the child is silent, since `progress` is how a job is stopped."""
    news: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()

    def listen(pipe: IO[bytes]) -> None:
        try:
            while True:
                news.put(pickle.load(pipe))
        except Exception:
            lost = "The job ended early, perhaps for lack of memory."
            news.put(("error", StorageError(lost, "Free some, and try again.")))

    threading.Thread(target=listen, args=(child.stdout,), daemon=True).start()
    kind, value = "step", ("Starting", None)
    while kind == "step":
        progress(*value)
        with suppress(queue.Empty):
            kind, value = news.get(timeout=0.2)
    if isinstance(value, TastesimError):
        raise value
    return value


def _end_with(server: int) -> None:
    """A server that is killed cannot stop its job. The job then gets another parent."""
    while os.getppid() == server:
        time.sleep(0.2)
    os._exit(1)


def _work() -> None:
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    db, method, options = pickle.load(sys.stdin.buffer)
    with open(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # so that nothing a library prints gets into the pipe

        def tell(kind: str, value: Any) -> None:
            pipe.write(pickle.dumps((kind, value)))
            pipe.flush()

        try:
            with db:
                result = getattr(db, method)(progress=lambda *step: tell("step", step), **options)
        except TastesimError as error:
            tell("error", error)
        else:
            tell("result", result)


if __name__ == "__main__":
    _work()

"""Train, evaluate and tune in a process of their own.

SciPy's solvers hold Python's global lock, for seconds on a large catalogue. In a thread they would
freeze every request.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

from tastesim.database import Database
from tastesim.errors import StorageError, TastesimError
from tastesim.progress import Progress

APART_FROM = 1_000  # items; with fewer, solving takes less time than starting a process


def learn(db: Database, method: str, options: dict[str, Any], progress: Progress) -> Any:
    """What that method of `db` returns."""
    if db.in_memory or not db.search(items=True, offset=APART_FROM - 1, n=1):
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


def _work() -> None:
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

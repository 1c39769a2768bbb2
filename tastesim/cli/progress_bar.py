"""Progress on a terminal, shown once a command has taken a moment."""

import sys
import threading
from typing import TYPE_CHECKING, Self

from tastesim.text import printable

if TYPE_CHECKING:
    import rich.progress

SHOWN_AFTER = 0.7  # seconds


class ProgressBar:
    """A `Progress`. A command that reports no steps still gets a spinner."""

    def __init__(self) -> None:
        self._step: tuple[str, float | None] = ("Working", None)
        self._display: rich.progress.Progress | None = None
        self._timer = threading.Timer(SHOWN_AFTER, self._start)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._timer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __call__(self, step: str, done: float | None) -> None:
        self._step = (step, done)
        if display := self._display:
            task = display.tasks[0]
            task.total = None if done is None else 1
            display.update(task.id, description=printable(step), completed=done or 0)

    def stop(self) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._display:
            self._display.stop()
            self._display = None

    def _start(self) -> None:
        from rich import console, progress

        display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        display.add_task("", total=None)
        display.start()
        self._display = display
        self(*self._step)

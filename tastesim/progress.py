"""How long jobs say where they are."""

from collections.abc import Callable

Progress = Callable[[str, float | None], None]
"""Takes the present step in words and the share of the whole job that is done, if known."""


def silent(step: str, done: float | None) -> None:
    """The default: report to nobody."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """Reports a part of a job as its share of the whole. An unknown share stays unknown."""
    return lambda step, done: progress(step, None if done is None else start + (end - start) * done)

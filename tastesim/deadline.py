"""Trying a question where it must not take long, as on a server's event loop."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")
_ends_at = ContextVar[float | None]("ends_at", default=None)


class TooSlowError(Exception):
    """The question was given up, as it ran too long or might have had to wait."""


def attempt(question: Callable[[], Result], seconds: float) -> Result:
    """Raises `TooSlowError` if a statement runs past `seconds`, or the store might have to wait.

    Python's own work, such as building a statement for the first time, is not cut short.
    """
    token = _ends_at.set(time.monotonic() + seconds)
    try:
        return question()
    finally:
        _ends_at.reset(token)


def is_set() -> bool:
    return _ends_at.get() is not None


def refuse_to_wait() -> None:
    if is_set():
        raise TooSlowError


def has_passed() -> bool:
    ends_at = _ends_at.get()
    return ends_at is not None and time.monotonic() > ends_at

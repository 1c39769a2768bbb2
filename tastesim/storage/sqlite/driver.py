"""Steps on a connection of Python's sqlite3 module."""

import math
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection

from tastesim.storage.sqlite.errors import code_of

_MATH: dict[str, tuple[int, Callable[..., float]]] = {
    "sqrt": (1, math.sqrt),
    "ln": (1, math.log),
    "floor": (1, math.floor),
    "power": (2, math.pow),
}


def driver(connection: Connection) -> sqlite3.Connection:
    found = connection.connection.dbapi_connection
    assert isinstance(found, sqlite3.Connection)
    return found


def add_math_functions(raw: sqlite3.Connection) -> None:
    """For SQLite builds that lack them."""
    with suppress(sqlite3.OperationalError):
        raw.execute("SELECT sqrt(1)")
        return

    def null_safe(function: Callable[..., float]) -> Callable[..., float | None]:
        return lambda *numbers: None if None in numbers else function(*numbers)

    for name, (arguments, function) in _MATH.items():
        raw.create_function(name, arguments, null_safe(function), deterministic=True)


@contextmanager
def pragma(raw: sqlite3.Connection, name: str, value: int | None = None) -> Iterator[None]:
    """Set a pragma for a while. With no value, only undo what is done to it meanwhile."""
    usual = raw.execute(f"PRAGMA {name}").fetchone()
    if value is not None:
        raw.execute(f"PRAGMA {name} = {value}")
    try:
        yield
    finally:
        if usual:  # a build may leave a pragma out
            with suppress(sqlite3.ProgrammingError):  # a borrowed engine closes it on Ctrl-C
                raw.execute(f"PRAGMA {name} = {usual[0]}")


def patiently(raw: sqlite3.Connection, statement: str, seconds: float) -> None:
    """Wait for the write lock in short tries.

    SQLite's own wait is deaf to Ctrl-C, backs off until busier writers starve it, and does not
    cover a change of journal mode.
    """
    deadline = time.monotonic() + seconds
    with pragma(raw, "busy_timeout", 10):
        while True:
            try:
                raw.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.001)

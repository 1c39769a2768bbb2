"""Refusing work that a limit on memory, such as `ulimit -v`, leaves no room for.

The numeric libraries reserve address space as they load and start their threads. Where it is
refused they crash or retry for ever, so the room is checked first.
"""

import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tastesim.errors import LimitError

_MEGABYTES = {"numpy": (90, 40), "scipy": (250, 40), "duckdb": (260, 20)}
"""The address space that each library needs for a small job, and how much more for each core."""


def is_limited() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(limit != resource.RLIM_INFINITY for limit in limits)


def require_room(*libraries: str) -> None:
    """Raise `LimitError` unless there is room for the libraries that are not loaded yet."""
    sizes = [_MEGABYTES[name] for name in libraries if name not in sys.modules]
    if not sizes or not is_limited():
        return
    wanted = os.environ.get("OPENBLAS_NUM_THREADS", "")
    threads = int(wanted) if wanted.isdecimal() else os.cpu_count() or 1
    needed = sum(base + threads * each for base, each in sizes)
    try:
        mmap.mmap(-1, needed * 2**20, flags=mmap.MAP_PRIVATE).close()  # reserves, but touches none
    except OSError:
        raise LimitError(
            f"This needs {needed:,} MB more memory than is in use, which this process's limit "
            "does not allow. Nothing unfinished was stored.",
            "Raise the limit, which `ulimit -v` shows.",
        ) from None


@contextmanager
def room_for(*libraries: str) -> Iterator[None]:
    """Check the room for these libraries, and raise `LimitError` if memory runs out later."""
    require_room(*libraries)
    try:
        yield
    except (MemoryError, ImportError, RuntimeError, SystemError) as error:
        # Under a limit, a module may find no room to load in, and a thread none for its stack.
        if not isinstance(error, MemoryError) and not is_limited():
            raise
        raise LimitError(
            "The memory ran out.", "Free some, raise any limit on it, or ask for less."
        ) from error


class RoomCheck:
    """On `sys.meta_path`, it checks before each library loads, whichever command needs it."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name in _MEGABYTES:
            require_room(name)

"""Refusing work that a limit on memory, such as `ulimit -v`, leaves no room for.

The numeric libraries reserve address space as they load and start their threads. Where it is
refused they crash or retry for ever, so the room is checked first.
"""

import mmap
import os
import sys

from tastesim.errors import LimitError

_MEGABYTES = {"numpy": (90, 40), "scipy": (250, 40), "duckdb": (260, 20)}
"""What each needs to load and do a small job, and more for each core: from VmSize, rounded up."""


def is_limited() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(limit != resource.RLIM_INFINITY for limit in limits)


def require_room(*libraries: str) -> None:
    """For those of the libraries that are not loaded yet."""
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


class RoomCheck:
    """On `sys.meta_path`, it checks before each library loads, whichever command needs it."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name in _MEGABYTES:
            require_room(name)

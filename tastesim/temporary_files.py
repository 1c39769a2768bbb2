"""Writing a file so that it is never seen half written, nor by more people than its source."""

import os
import pickle
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_ISGID
from tempfile import TemporaryFile
from typing import Any

from tastesim.errors import StorageError
from tastesim.text import printable

_OWNER = 0o600


@contextmanager
def whole_file(target: Path, like: Path | None = None) -> Iterator[Path]:
    """A draft to write, which takes the place of `target` once it is whole and on disk.

    Nobody may read it who may not read both `like`, the database's file, and the file that it
    replaces. With no `like`, as for a database on a server, it is its owner's alone.
    """
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        sources = [path.stat() for path in (like, target) if path and path.is_file()]
        mode = 0o666 if like and like.is_file() else _OWNER
        for source in sources:
            mode &= source.st_mode | _OWNER
        if len({source.st_gid for source in sources} | {_new_group(target.parent)}) > 1:
            mode &= ~0o070 | (mode & 0o007) << 3  # another group may do what everyone may
        draft.touch(mode, exist_ok=False)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
            _sync_folder(target.parent)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"{printable(str(target))} cannot be written: {error.strerror}.",
            "Name a file in a folder that you may write to and that has room.",
        ) from error


def _new_group(folder: Path) -> int:
    """The group that a new file in the folder gets."""
    found = folder.stat()
    return os.getegid() if sys.platform == "linux" and not found.st_mode & S_ISGID else found.st_gid


def _sync_folder(folder: Path) -> None:
    """Make a new name outlast a power cut, where the system lets a folder be synced."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


Batch = Sequence[Sequence[Any]]


@contextmanager
def spooled(batches: Iterable[Batch]) -> Iterator[Iterator[Batch]]:
    """The batches that hold rows, once all have been computed without an error."""
    with TemporaryFile(prefix="tastesim-") as file:
        count = 0
        for batch in filter(None, batches):
            pickle.dump([tuple(row) for row in batch], file)
            count += 1
        file.seek(0)
        yield (pickle.load(file) for _ in range(count))

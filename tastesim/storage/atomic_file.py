"""Writing a file so that it is never seen half written."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tastesim.errors import StorageError
from tastesim.text import printable


@contextmanager
def whole_file(target: Path, like: Path | None = None) -> Iterator[Path]:
    """A draft to write, which takes the place of `target` once it is whole and on disk.

    It is no more open to other people than the file that it replaces, or else than `like`.
    """
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.partial")
    try:
        draft.touch(exist_ok=False)
        try:
            if target.is_file():
                shutil.copymode(target, draft)
            elif like:
                draft.chmod(draft.stat().st_mode & (like.stat().st_mode | 0o700))
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
            _sync_folder(target.parent)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"{printable(str(target))} cannot be written: {error.strerror}. "
            "Name a file in a folder that you may write to and that has room."
        ) from error


def _sync_folder(folder: Path) -> None:
    """Make a new name outlast a power cut, where the system lets a folder be synced."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)

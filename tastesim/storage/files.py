"""Writing a file so that it is never seen half written."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tastesim.errors import StorageError
from tastesim.text import printable


@contextmanager
def whole_file(target: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `target` once it is whole and on disk."""
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.partial")
    try:
        draft.touch(exist_ok=False)
        try:
            if target.is_file():
                shutil.copymode(target, draft)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"{printable(str(target))} cannot be written: {error.strerror}. "
            "Name a file in a folder that you may write to and that has room."
        ) from error

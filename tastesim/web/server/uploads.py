"""Uploaded files, kept while their sender checks how they were understood."""

import io
import re
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tastesim.errors import InputError, StorageError
from tastesim.text import printable

KEPT = 8  # files; a further one displaces the oldest


@dataclass(frozen=True)
class Upload:
    """One folder, so that any worker process finds all of it by its key."""

    folder: Path
    label: str  # the sender's name for it: text to show, never a path

    @property
    def key(self) -> str:
        return self.folder.name

    def open(self) -> IO[bytes]:
        try:
            file = io.FileIO(self.folder / "content")
        except FileNotFoundError:
            raise _gone() from None
        file.name = self.label  # what the readers call it in messages
        return io.BufferedReader(file)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class Uploads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "uploads"

    def keep(self, label: str, content: IO[bytes]) -> Upload:
        upload = Upload(self._folder / secrets.token_hex(16), printable(label[-100:]))
        try:
            upload.folder.mkdir(parents=True)
            (upload.folder / "label").write_text(upload.label, encoding="utf-8")
            with (upload.folder / "content").open("wb") as file:
                shutil.copyfileobj(content, file)
        except OSError as error:
            upload.discard()
            raise StorageError(
                f"The file could not be kept: {error.strerror}.", "Free some space on the server."
            ) from error
        with suppress(FileNotFoundError):  # another worker is clearing up too
            by_age = sorted(self._folder.iterdir(), key=lambda each: each.stat().st_mtime_ns)
            for oldest in by_age[:-KEPT]:
                shutil.rmtree(oldest, ignore_errors=True)
        return upload

    def find(self, key: str) -> Upload:
        if re.fullmatch("[0-9a-f]{32}", key):
            with suppress(FileNotFoundError):
                folder = self._folder / key
                return Upload(folder, (folder / "label").read_text(encoding="utf-8"))
        raise _gone()

    def clear(self) -> None:
        for folder in self._folder.glob("*"):
            shutil.rmtree(folder, ignore_errors=True)


def _gone() -> InputError:
    return InputError("That upload is no longer here.", "Choose the file again under Data.")

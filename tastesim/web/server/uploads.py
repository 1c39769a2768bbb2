"""Uploaded files, kept while their sender checks how they were understood."""

import io
import secrets
import shutil
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tastesim.errors import InputError, StorageError
from tastesim.text import printable

KEPT = 8  # files; a further one displaces the oldest


@dataclass
class Upload:
    key: str
    label: str  # the sender's name for it: text to show, never a path
    path: Path
    table: object = None  # the latest finding that has its `columns` and `preview`

    def open(self) -> IO[bytes]:
        file = io.FileIO(self.path)
        file.name = self.label  # what the readers call it in messages
        return io.BufferedReader(file)


class Uploads:
    def __init__(self) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._kept: dict[str, Upload] = {}
        self._lock = threading.RLock()

    def keep(self, label: str, content: IO[bytes]) -> Upload:
        with self._lock:
            key = secrets.token_hex(16)
            try:
                self._folder = self._folder or tempfile.TemporaryDirectory(prefix="tastesim-")
                upload = Upload(key, printable(label[-100:]), Path(self._folder.name, key))
                self._kept[key] = upload
                with upload.path.open("wb") as file:
                    shutil.copyfileobj(content, file)
            except OSError as error:
                self.discard(key)
                raise StorageError(
                    f"The file could not be kept: {error.strerror}. Free some space on the server."
                ) from error
            for oldest in list(self._kept)[:-KEPT]:
                self.discard(oldest)
            return upload

    def find(self, key: str) -> Upload:
        if upload := self._kept.get(key):
            return upload
        raise InputError("That upload is no longer here. Choose the file again under Data.")

    def discard(self, key: str) -> None:
        with self._lock:
            if upload := self._kept.pop(key, None):
                upload.path.unlink(missing_ok=True)

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

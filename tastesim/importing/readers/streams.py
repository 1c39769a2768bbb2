"""Reading bytes under the limits on size: from a file, a pipe, a gzip stream or a zip."""

import io
import re
import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, Any

from tastesim import file_limits
from tastesim.errors import InputError, LimitError
from tastesim.text import printable, quoted


class ByteStream(io.RawIOBase):
    """Counts the bytes read from a file, and keeps the first in `head`. It never closes it."""

    def __init__(self, label: str, file: Any, packed: "ByteStream | None" = None) -> None:
        self._label, self._file, self._packed = label, file, packed
        self.count = 0
        self.head = b""
        while len(self.head) < 4 and (more := self._fetch()):
            self.head += more
        self._waiting = self.head

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._waiting or self._fetch()
        size = min(len(buffer), len(data))
        buffer[:size], self._waiting = data[:size], data[size:]
        return size

    def _fetch(self) -> bytes:
        try:
            data = self._file.read(32_768) or b""
        except Exception as error:  # each kind of file raises errors of its own
            raise unreadable(self._label, error) from error
        self.count += len(data)
        if self._packed:
            check_unpacked(self._label, self._packed.count, self.count)
        return data.encode(errors="surrogatepass") if isinstance(data, str) else bytes(data)


def unreadable(label: str, error: Exception) -> InputError:
    if isinstance(error, OSError) and error.strerror:
        return InputError(
            f"Cannot read {label}: {error.strerror}.", "Check the path and its rights."
        )
    return InputError(
        f"Cannot read {label}: {printable(str(error))[:200]}.", "Save or fetch it again."
    )


def check_unpacked(label: str, packed: int, unpacked: int, most: int = 0) -> None:
    most = most or file_limits.UNPACKED_BYTES
    if unpacked > min(most, max(file_limits.RATIO_FREE_BYTES, packed * file_limits.PACKING_RATIO)):
        raise LimitError(
            f"{label} unpacks to more than {most:,} bytes or {file_limits.PACKING_RATIO} times its "
            "size.",
            "If you trust it, give its table as a plain CSV file.",
        )


def spool(label: str, stream: ByteStream, stack: ExitStack) -> IO[bytes]:
    """A copy on disk, since zip and Parquet are read from the end, and a pipe has none."""
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    copy = stack.enter_context(open(Path(folder, "copy"), "w+b"))  # noqa: SIM115
    while data := stream.read(65_536):
        copy.write(data)
        if copy.tell() > file_limits.ZIP_BYTES:
            cause = f"{label} has more than {file_limits.ZIP_BYTES:,} bytes."
            raise LimitError(cause, "Give its table as a plain CSV file.")
    copy.flush()
    return copy


_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TABLE_SUFFIX = re.compile(r"\.(csv|tsv|dat|data|txt|json|jsonl|ndjson|parquet)")


def is_workbook(label: str, file: IO[bytes]) -> bool:
    parts = _open(label, file).infolist()
    if not any(part.filename.replace("\\", "/").lower() in _WORKBOOK_PARTS for part in parts):
        return False
    unpacked = sum(part.file_size for part in parts)
    check_unpacked(label, file.seek(0, 2), unpacked, file_limits.WORKBOOK_UNPACKED_BYTES)
    return True


def open_member(
    label: str, file: IO[bytes], wanted: str, stack: ExitStack, needed: bool
) -> tuple[str, IO[bytes], int] | None:
    """The label, bytes and size of the topmost table whose name matches. If one is `needed`, the
    only table will do."""
    archive = _open(label, file)
    paths = {part: PurePosixPath(part.filename.lower()) for part in archive.infolist()}
    tables = [
        part
        for part, path in paths.items()
        if _TABLE_SUFFIX.fullmatch(path.suffix)
        and not path.name.startswith((".", "readme", "license"))
    ]
    top = min((len(paths[part].parts) for part in tables), default=0)
    named = [
        part
        for part in tables
        if len(paths[part].parts) == top and re.fullmatch(wanted, paths[part].name)
    ]
    if len(named) != 1 and not needed:
        return None
    if len(named or tables) != 1:
        listed = (
            ", ".join(quoted(part.filename) for part in tables[:8])
            or ", ".join(quoted(part.filename) for part in archive.infolist()[:3]) + " and no table"
        )
        raise InputError(f"{label} holds {listed}.", "Unpack it and give the file that you mean.")
    (part,) = named or tables
    check_unpacked(label, min(part.compress_size, file.seek(0, 2)), part.file_size)
    # zipfile puts no bound on what one read of the other methods unpacks.
    if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or part.flag_bits & 1:
        raise InputError(f"{label} is encrypted or packed in a rare way.", "Unpack it first.")
    try:
        opened = stack.enter_context(archive.open(part))
    except Exception as error:
        raise unreadable(label, error) from error
    return f"{printable(part.filename[-200:])} in {label}", opened, part.file_size


def _open(label: str, file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except Exception as error:  # a damaged directory raises many kinds
        raise unreadable(label, error) from error

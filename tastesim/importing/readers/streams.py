"""Reading bytes under the limits on size, from a file, a pipe or an unpacker."""

import io
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from tastesim import file_limits
from tastesim.errors import InputError, LimitError
from tastesim.text import printable


class ByteStream(io.RawIOBase):
    """Counts what is read from a file that is not ours to close, and shows its first bytes."""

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
        except Exception as error:  # each unpacker and each kind of file has its own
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

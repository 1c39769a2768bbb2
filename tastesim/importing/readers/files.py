"""Bytes to a table: unpack, decode, and pick the reader by what the bytes hold."""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO, Any

from tastesim import file_limits
from tastesim.errors import InputError, LimitError
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.readers.delimited import count_lines, read_delimited
from tastesim.importing.table import Table
from tastesim.text import printable

_BLOCK = 12_000  # characters; with more rows alive at once, garbage collection costs more
_GZIP, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")
_JSON = re.compile(r"""\s*(\{\s*["'}]|\[\s*([\[{\]]|"[^"\n]*"\s*[,\]]))""")
_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_UNDECODED = re.compile("[\ud800-\udfff]")


class _Bytes(io.RawIOBase):
    """Counts what is read from a file that is not ours to close, and shows its first bytes."""

    def __init__(self, label: str, file: Any, packed: "_Bytes | None" = None) -> None:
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
        return InputError(f"Cannot read {label}: {error.strerror}. Check the path and its rights.")
    return InputError(
        f"Cannot read {label}: {printable(str(error))[:200]}. Save or fetch it again."
    )


def check_unpacked(label: str, packed: int, unpacked: int, most: int = 0) -> None:
    most = most or file_limits.UNPACKED_BYTES
    if unpacked > min(most, max(file_limits.RATIO_FREE_BYTES, packed * file_limits.PACKING_RATIO)):
        raise LimitError(
            f"{label} unpacks to more than {most:,} bytes or {file_limits.PACKING_RATIO} times its "
            "size. If you trust it, give its table as a plain CSV file."
        )


def open_file(source: Any, options: ReadOptions, member: str, stack: ExitStack) -> Table:
    """The table in a path, "-" or a file object. Of a zip, the file that `member` matches."""
    label, file = _open(source, stack)
    size = _size_left(file)
    stream = outer = _Bytes(label, file)
    if stream.head.startswith(_GZIP):
        unpacked = stack.enter_context(gzip.GzipFile(fileobj=io.BufferedReader(stream)))
        stream = _Bytes(label, unpacked, packed=stream)
    if stream.head.startswith((_ZIP, _OLD_EXCEL)):
        from tastesim.importing.readers import archives, workbooks

        copy = archives.spool(label, stream, stack)
        if stream.head.startswith(_OLD_EXCEL) or archives.is_workbook(label, copy):
            options.refuse("a workbook", "encoding")
            return workbooks.read_workbook(label, copy, options.sheet, stack)
        label, file, size = archives.open_member(label, copy, member, stack)
        stream = outer = _Bytes(label, file)
    options.refuse(f"{label}, which is not a workbook", "sheet")
    table = _read_text(label, _blocks(label, stream, options.encoding), options)
    if total := size:
        table.done = lambda: min(outer.count / total, 1.0)
    return table


def _open(source: Any, stack: ExitStack) -> tuple[str, IO[bytes]]:
    if hasattr(source, "read"):
        name = getattr(source, "name", None)
        return printable(name) if name and isinstance(name, str) else "the file", source
    if source == "-":
        return "standard input", sys.stdin.buffer
    label = printable(os.fsdecode(source))[-300:]
    try:
        return label, stack.enter_context(open(source, "rb"))
    except (OSError, ValueError) as error:
        raise unreadable(label, error) from error


def _size_left(file: IO[bytes]) -> int | None:
    try:
        return max(os.fstat(file.fileno()).st_size - file.tell(), 0)
    except (OSError, ValueError, AttributeError):
        return len(file.getvalue()) if isinstance(file, io.BytesIO) else None


def _read_text(label: str, blocks: Iterator[str], options: ReadOptions) -> Table:
    start = next(blocks, "").removeprefix("\ufeff")
    if _JSON.match(start) or (_JSON_NAME.search(label) and start.strip()):
        from tastesim.importing.readers.json_text import read_json

        return read_json(label, chain([start], blocks), options)
    return read_delimited(label, start, blocks)


def _blocks(label: str, stream: _Bytes, encoding: str | None) -> Iterator[str]:
    """The text in pieces that end with a line, unless the line is past the limit."""
    text = io.TextIOWrapper(
        io.BufferedReader(stream), encoding or "utf-8", "surrogateescape", newline=""
    )
    guess = "utf-16" if stream.head.startswith(_UTF_16) or b"\0" in stream.head[:2] else "cp1252"
    advice = f"not {encoding or 'UTF-8'} text. Name its encoding, such as --encoding {guess}."
    line = 1
    is_json = False
    while True:
        try:
            block = text.read(_BLOCK)
            end = text.readline(file_limits.ROW_CHARACTERS)
        except UnicodeError:
            raise InputError(f"{label} is {advice}") from None
        if not (block := block + end):
            return
        if line == 1:
            is_json = is_json or bool(_JSON.match(block.removeprefix("\ufeff")))
            if block.count("\0", 0, 1_000) > 3 and guess != "utf-16":
                raise InputError(
                    f"{label} is not a kind of file that tastesim reads. Give CSV, JSON or a "
                    "workbook; text may be packed with gzip or zip."
                )
        if not block.isascii() and (found := _UNDECODED.search(block)):
            line += count_lines(block[: found.start()])
            raise InputError(f"{label}, line {line} is {advice}")
        if line == 1 and "\0" in block[:2]:
            raise InputError(f"{label} is {advice}")
        if (
            len(end) == file_limits.ROW_CHARACTERS and not is_json
        ):  # a JSON document may be one line
            raise LimitError(
                f"{label}, line {line + count_lines(block[:-1])} has more than "
                f"{file_limits.ROW_CHARACTERS:,} characters. Give one rating on each line."
            )
        line += count_lines(block)
        yield block

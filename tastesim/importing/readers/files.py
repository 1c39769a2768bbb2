"""Bytes to a table: unpack, decode, and pick the reader by what the bytes hold."""

import gzip
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO, Any, cast

from tastesim import file_limits
from tastesim.errors import InputError, LimitError
from tastesim.importing.read_options import ReadOptions, give
from tastesim.importing.readers.delimited import count_lines, read_delimited
from tastesim.importing.readers.objects import read_json, row_text
from tastesim.importing.readers.streams import (
    ByteStream,
    is_workbook,
    open_member,
    spool,
    unreadable,
)
from tastesim.importing.readers.workbooks import read_workbook
from tastesim.importing.table import Table, TextRow, chunked
from tastesim.memory import require_room
from tastesim.messages import hint, option
from tastesim.text import printable

_BLOCK = 30_000  # characters; larger blocks would slow the garbage collector
_GZIP, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1"
_OTHER_FORMATS = {  # by their first bytes
    "HTML": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|table)\b",
    "XML": rb"(\xef\xbb\xbf)?\s*(<\?xml|<(\w+)[^<>]*>\s*<\w[^<>]*>)",
    "PDF": rb"%PDF-",
    "RTF": rb"\{\\rtf",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "an SQLite database": rb"SQLite format 3\0",
    "R data": rb"RD[XA][23]\n|X\n\0\0\0",
    "SPSS data": rb"\$FL[23]@",
    "Arrow or Feather": rb"ARROW1\0",
    "HDF5": rb"\x89HDF",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "packed with bzip2, xz, Zstandard, 7-Zip, RAR or tar": (
        rb"(?s)BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]"
    ),
    "a Git LFS pointer to the real file": rb"version https://git-lfs",
}
_FORMATS_READ = "Give CSV, JSON, Parquet or a workbook; text may be packed with gzip or zip."
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")
_JSON = re.compile(r"""\s*(\{\s*["'}]|\[\s*([\[{\]]|"[^"\n]*"\s*[,\]]))""")
_JSON_NAME = re.compile(r"\.(json|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_UNDECODED = re.compile("[\ud800-\udfff]")


def open_file(source: Any, options: ReadOptions, member: str, stack: ExitStack) -> Table:
    """The table in a path, "-" or a file object. Of a zip, the file that `member` matches."""
    label, file = _open(source, stack)
    size = _size_left(file)
    stream = outer = ByteStream(label, file)
    if stream.head.startswith(_GZIP):
        unpacked = stack.enter_context(gzip.GzipFile(fileobj=io.BufferedReader(stream)))
        stream = ByteStream(label, unpacked, packed=stream)
    if stream.head.startswith((_ZIP, _OLD_EXCEL)):
        copy = spool(label, stream, stack)
        if stream.head.startswith(_OLD_EXCEL) or is_workbook(label, copy):
            options.refuse("a workbook", "encoding")
            return read_workbook(label, copy, options.sheet, stack)

        def read_member(wanted: str, needed: bool = False) -> Table | None:
            if not (found := open_member(label, copy, wanted, stack, needed)):
                return None
            name, file, size = found
            inner = ByteStream(name, file)
            return _read_table(name, inner, lambda: inner.count / max(size, 1), options, stack)

        table = cast(Table, read_member(member, needed=True))
        table.sibling = lambda name: read_member(re.escape(name))
        return table
    return _read_table(label, stream, lambda: size and min(outer.count / size, 1.0), options, stack)


def _read_table(
    label: str,
    stream: ByteStream,
    done: Callable[[], float | None],
    options: ReadOptions,
    stack: ExitStack,
) -> Table:
    options.refuse(f"{label}, which is not a workbook", "sheet")
    if stream.head.startswith(_PARQUET) and not stream.head[4:5].isalnum():
        options.refuse("Parquet", "encoding")
        return read_parquet(label, spool(label, stream, stack).name, stack)
    for name, magic in _OTHER_FORMATS.items():
        if re.match(magic, stream.head):
            fix = (
                hint(give("with a SELECT", query=None))
                if stream.head.startswith(b"SQL")
                else _FORMATS_READ
            )
            raise InputError(f"{label} is {name}, which is not read as a file.", fix)
    blocks = _blocks(label, stream, options.encoding)
    start = next(blocks, "").removeprefix("\ufeff")
    if _JSON.match(start) or (_JSON_NAME.search(label) and start.strip()):
        table = read_json(label, chain([start], blocks), options)
    else:
        table = read_delimited(label, start, blocks)
    table.done = done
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


def _blocks(label: str, stream: ByteStream, encoding: str | None) -> Iterator[str]:
    """The text in blocks of whole lines. Only a JSON document may be cut within a line."""
    text = io.TextIOWrapper(
        io.BufferedReader(stream), encoding or "utf-8", "surrogateescape", newline=""
    )
    guess = "utf-16" if stream.head.startswith(_UTF_16) or b"\0" in stream.head[:2] else "cp1252"
    not_text = f"is not {encoding or 'UTF-8'} text."
    fix = hint("name its encoding, such as " + option("encoding", guess))
    line = 1
    is_json = False
    while True:
        try:
            block = text.read(_BLOCK)
            end = text.readline(file_limits.ROW_CHARACTERS)
        except UnicodeError:
            raise InputError(f"{label} {not_text}", fix) from None
        if not (block := block + end):
            return
        if line == 1:
            is_json = is_json or bool(_JSON.match(block.removeprefix("\ufeff")))
            if block.count("\0", 0, 1_000) > 3 and guess != "utf-16":
                raise InputError(
                    f"{label} is not a kind of file that tastesim reads.", _FORMATS_READ
                )
        if not block.isascii() and (found := _UNDECODED.search(block)):
            line += count_lines(block[: found.start()])
            raise InputError(f"{label}, line {line} {not_text}", fix)
        if line == 1 and "\0" in block[:2]:
            raise InputError(f"{label} {not_text}", fix)
        if len(end) == file_limits.ROW_CHARACTERS and not is_json:  # JSON may be one line
            raise LimitError(
                f"{label}, line {line + count_lines(block[:-1])} has more than "
                f"{file_limits.ROW_CHARACTERS:,} characters.",
                "Give one rating on each line.",
            )
        line += count_lines(block)
        yield block


_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "memory_limit": f"{file_limits.WORKBOOK_MEMORY}B",
    "threads": 1,
}


def read_parquet(label: str, path: str, stack: ExitStack) -> Table:
    require_room("duckdb")
    import duckdb  # slow to import

    from tastesim.recommend.engines.duckdb import connect

    table = Table(label, iter(()), "row")

    def rows() -> Iterator[TextRow]:
        try:
            connection = stack.enter_context(connect(_SETTINGS))
            columns = connection.execute("DESCRIBE FROM read_parquet(?)", [path]).fetchall()
            yield [column[0] for column in columns]
            # As text, a time with a zone needs no further package, and a float32 gains no digits.
            picked = ", ".join(
                f"nullif(#{at}::VARCHAR, 'nan')"
                if type_.startswith(("TIME", "FLOAT"))
                else f"#{at}"
                for at, (_, type_, *_) in enumerate(columns, 1)
            )
            result = connection.execute(f"SELECT {picked} FROM read_parquet(?)", [path])
            while some := result.fetchmany(2_000):
                yield from map(row_text, some)
        except (duckdb.Error, ValueError, OverflowError) as error:
            raise unreadable(label, ValueError(str(error).replace(path, label))) from error

    found = rows()
    table.header, table.chunks = next(found), chunked(enumerate(found, 1))
    return table

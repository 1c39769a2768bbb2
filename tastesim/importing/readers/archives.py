"""Zip files: a workbook, or a download that holds the table among other files."""

import re
import zipfile
from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import IO

from tastesim import file_limits
from tastesim.errors import InputError
from tastesim.importing.readers.streams import check_unpacked, unreadable
from tastesim.text import printable, quoted

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TABLE_SUFFIXES = {
    ".csv",
    ".tsv",
    ".dat",
    ".data",
    ".txt",
    ".json",
    ".jsonl",
    ".ndjson",
    ".parquet",
}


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
        if path.suffix in _TABLE_SUFFIXES and not path.name.startswith((".", "readme", "license"))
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

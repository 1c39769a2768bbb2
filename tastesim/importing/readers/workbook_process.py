"""A script: reads a workbook from stdin, and prints a line of JSON about it and one for each row.

calamine aborts its process when memory runs out, which a tiny file with two far-apart cells
brings about. So it runs here, under a memory limit, and takes nothing else down with it.
"""

import contextlib
import io
import json
import re
import sys
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def _limit_memory(size: int) -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):  # not every system has limits
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (size, size))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def _choose(book: CalamineWorkbook, wanted: str | None) -> str | None:
    if wanted is None:
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        return next((s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown), None)
    names = book.sheet_names
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    by_name = {name.strip().casefold(): name for name in names}
    return (by_number | by_name).get(wanted.strip().casefold())


def _plain(cell: Any) -> str:
    return str(getattr(cell, "value", cell))  # a date, or an error such as #DIV/0!


def _uncalculated(data: bytes, sheet: str) -> Iterator[tuple[int, int]]:
    """The row and column of each formula that a script wrote, which calamine takes for empty."""
    with (
        contextlib.suppress(KeyError, zipfile.BadZipFile),
        zipfile.ZipFile(io.BytesIO(data)) as book,
    ):
        about, links = (
            book.read(f"xl/{part}") for part in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        entry = {
            each.get("name"): each for each in ElementTree.fromstring(about).iterfind(".//{*}sheet")
        }[sheet]
        link = next(value for name, value in entry.items() if name.endswith("}id"))
        part = {each.get("Id"): each.get("Target", "") for each in ElementTree.fromstring(links)}[
            link
        ]
        # XlsxWriter stores 0 for every formula, and asks for them to be calculated on opening.
        value = rb"(?:0)?" if b'fullCalcOnLoad="1"' in about else b""
        formula = rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*+><f\b[^<]*+(?:</f>)?'
        formula += rb"(?:<v ?/>|<v>%s</v>)?</c>"
        for letters, row in re.findall(
            formula % value, book.read(part[1:] if part[:1] == "/" else f"xl/{part}")
        ):
            yield int(row) - 1, sum((c - 64) * 26**at for at, c in enumerate(letters[::-1])) - 1


def main(sheet: str | None, cells: int, memory: int, uncalculated: str) -> None:
    _limit_memory(memory)
    rows: list[Any] = []
    try:
        data = sys.stdin.buffer.read()
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _choose(book, sheet)
        if name is not None:
            found = book.get_sheet_by_name(name)
            formulas = list(_uncalculated(data, name))
            last_row, last_column = map(
                max, zip((0, 0), found.end or (0, 0), *formulas, strict=True)
            )
            if (last_row + 1) * (last_column + 1) > cells:
                sys.exit(1)
            rows.extend(found.to_python(skip_empty_area=False, preserve_errors=True))
            for row, column in formulas:
                rows.extend([] for _ in range(row + 1 - len(rows)))
                rows[row] += [""] * (last_column + 1 - len(rows[row]))
                rows[row][column] = uncalculated
    except Exception as error:
        print(json.dumps({"error": str(error) or type(error).__name__}))
        return
    print(json.dumps({"sheets": book.sheet_names, "sheet": name}))
    encode = json.JSONEncoder(default=_plain).encode
    sys.stdout.writelines(f"{encode(row)}\n" for row in rows)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))

"""A script: reads a workbook from stdin, and prints a line of JSON about it and one for each row.

calamine aborts its process when memory runs out, which a tiny file with two far-apart cells
brings about. So it runs here, under a memory limit, and takes nothing else down with it.
"""

import contextlib
import io
import json
import sys
from typing import Any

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


def main(sheet: str | None, cells: int, memory: int) -> None:
    _limit_memory(memory)
    rows: list[Any] = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        name = _choose(book, sheet)
        if name is not None:
            found = book.get_sheet_by_name(name)
            last_row, last_column = found.end or (0, 0)
            if (last_row + 1) * (last_column + 1) > cells:
                sys.exit(1)
            rows = found.to_python(skip_empty_area=False, preserve_errors=True)
    except Exception as error:
        print(json.dumps({"error": str(error) or type(error).__name__}))
        return
    print(json.dumps({"sheets": book.sheet_names, "sheet": name}))
    encode = json.JSONEncoder(default=_plain).encode
    sys.stdout.writelines(f"{encode(row)}\n" for row in rows)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))

"""A sheet of an Excel or OpenDocument workbook to a table."""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from tastesim import file_limits
from tastesim.errors import InputError, LimitError
from tastesim.importing.readers.objects import row_text
from tastesim.importing.table import UNCALCULATED, Table, chunked
from tastesim.messages import Message, hint, option
from tastesim.text import printable, quoted


def read_workbook(label: str, file: IO[bytes], sheet: str | None, stack: ExitStack) -> Table:
    too_large = LimitError(
        f"{label} is damaged, or past a workbook's limits: {file_limits.WORKBOOK_BYTES:,} bytes, "
        f"{file_limits.WORKBOOK_CELLS:,} "
        f"cells from A1 to the last one, {file_limits.WORKBOOK_SECONDS} "
        "seconds to open.",
        "Save the sheet as CSV.",
    )
    if file.seek(0, 2) > file_limits.WORKBOOK_BYTES:
        raise too_large
    file.seek(0)
    output = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    job = {
        "sheet": sheet,
        "cells": file_limits.WORKBOOK_CELLS,
        "memory": file_limits.WORKBOOK_MEMORY,
        "uncalculated": UNCALCULATED,
    }
    script = Path(__file__).with_name("workbook_process.py")
    try:
        subprocess.run(
            [sys.executable, "-P", script, json.dumps(job)],
            stdin=file,
            stdout=output,
            stderr=subprocess.DEVNULL,
            timeout=file_limits.WORKBOOK_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        raise too_large from None
    size = output.seek(0, 2)
    output.seek(0)
    about = json.loads(output.readline())
    if "limit exceeded" in about.get("error", ""):
        raise too_large
    if "error" in about:
        raise InputError(
            f"Cannot read {label} as a workbook: {printable(about['error'][:200])}.",
            "Save it again without a password, or as CSV.",
        )
    others = ", ".join(quoted(name) for name in about["sheets"][:20] if name != about["sheet"])
    other_sheet = (
        hint("for another sheet, give " + option("sheet") + f" one of: {others}") if others else ""
    )
    if about["sheet"] is None:
        raise InputError(f"{label} has no such sheet.", other_sheet)
    rows = (row_text(json.loads(line)) for line in output)
    table = Table(f"{label}, sheet {quoted(about['sheet'])}", chunked(enumerate(rows, 1)), "row")
    table.done = lambda: 1.0 if output.closed else output.tell() / size
    if others:
        table.hint = other_sheet
        table.notes.append(Message("Only one sheet was read.", other_sheet))
    return table

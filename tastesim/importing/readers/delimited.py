"""Delimited text to a table: find the separator, then split a block of lines at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain

from tastesim import file_limits
from tastesim.errors import InputError, LimitError
from tastesim.formats import GRID_CORNER
from tastesim.importing.table import Chunk, EvenRows, Table, TextRow

_SEPARATORS = ("\t", "::", ";", "|", ",")  # on a tie the first wins, as it is rarer in names
_DECLARED = re.compile(r'"?sep=([,;|\t])"?[,;]*(?=[\r\n])', re.IGNORECASE)
_NUMBER = re.compile(r"\s*-?\d+([.,]\d+)?\s*")
_ESCAPE = re.compile(r'\\(["\\])')


def count_lines(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def read_delimited(label: str, start: str, blocks: Iterator[str]) -> Table:
    """`start` and each of `blocks` end where a line ends."""
    if declared := _DECLARED.match(start):
        separator, start = declared[1], start[declared.end() :]
    else:
        separator = _find_separator(start)
    return Table(label, _chunks(label, chain([start], blocks), separator), separator=separator)


def _find_separator(text: str) -> str:
    if text.startswith((f"{GRID_CORNER},", f"{GRID_CORNER}\r", f"{GRID_CORNER}\n")):
        return ","
    fits = {separator: _fit(text, separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    (evenness, numbers), (space_evenness, space_numbers) = fits[best], _fit(text, " ")
    # Names hold spaces, so a space must do clearly better.
    if space_evenness > 2 * evenness and space_numbers >= max(numbers, bool(evenness)):
        return " "
    if space_evenness >= evenness and space_numbers > 2 * numbers:
        return " "
    return best if evenness else ","


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How evenly a separator splits the first rows, and how many of the cells are numbers."""
    if separator not in text:
        return 0, 0
    rows = [row for row in _split(text, 1, separator)[0].rows[:200] if len(row) > 1]
    widths = Counter(map(len, rows))
    numbers = sum(1 for row in rows for cell in row[:50] if _NUMBER.fullmatch(cell))
    return len(rows) + max(widths.values(), default=0), numbers


def _chunks(label: str, blocks: Iterator[str], separator: str) -> Iterator[Chunk]:
    line, rest = 1, ""
    empty = f"{separator} \r\n"  # spreadsheets may add a million empty rows
    for block in blocks:
        text = rest + block
        is_short = len(text) <= file_limits.CELL_CHARACTERS
        if is_short and not text.strip(empty):
            line += count_lines(text)
        elif is_short and (rows := _split_plain(text, separator)):
            yield Chunk(rows, range(line, line + len(rows)))
            line += len(rows)
        else:
            chunk, line, rest = _split(text, line, separator)
            if not is_short:
                _check_cells(label, chunk)
            yield chunk
            if len(rest) > 4 * file_limits.CELL_CHARACTERS:
                raise _unclosed(label, line)
    if rest:
        raise _unclosed(label, line)


def _split_plain(text: str, separator: str) -> EvenRows | None:
    """Split a block with one call, if its rows are equally wide and have no quotes or padding.

    This halves the time that reading a large file takes.
    """
    # Searching for one character first is many times quicker than searching for two.
    text = text.replace("\r\n", "\n") if "\r" in text else text
    is_padded = " " in text and (text[0] == " " or f"{separator} " in text or "\n " in text)
    if separator == " " or is_padded or text[-1] != "\n" or '"' in text or "\r" in text:
        return None
    # Each line's end becomes a cell, so in even rows the ends come at even steps.
    cells = text.replace("\n", f"{separator}\n{separator}").split(separator)
    width, count = (cells.index("\n") if "\n" in cells else 0), text.count("\n")
    if width < 2 or cells[width :: width + 1] != ["\n"] * count:
        return None
    return EvenRows([cells[at : -1 : width + 1] for at in range(width)])


def _unclosed(label: str, line: int) -> InputError:
    return InputError(
        f'{label}, line {line}: a quote (") opens a cell and does not close it within '
        f"{file_limits.CELL_CHARACTERS:,} characters.",
        "Close it, and double any quote inside.",
    )


def _check_cells(label: str, chunk: Chunk) -> None:
    for row, line in zip(*chunk, strict=True):
        if (
            len(row) > file_limits.COLUMNS
            or max(map(len, row), default=0) > file_limits.CELL_CHARACTERS
        ):
            raise LimitError(
                f"{label}, line {line}: a row may have {file_limits.COLUMNS:,} cells of up to "
                f"{file_limits.CELL_CHARACTERS:,} characters.",
                "Shorten this one.",
            )


def _split(text: str, line: int, separator: str) -> tuple[Chunk, int, str]:
    """The whole rows of `text`, the number of the next line, and the text that is left."""
    lines = io.StringIO(text, newline="")
    rows: list[TextRow]
    if separator == "::":
        rows = [each.rstrip("\r\n").split("::") for each in lines]
        return Chunk(rows, range(line, line + len(rows))), line + len(rows), ""
    if '\\"' not in text:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            rows = list(reader)
        except csv.Error:
            pass
        else:
            if reader.line_num == len(rows):
                return Chunk(rows, range(line, line + len(rows))), line + len(rows), ""
    return _split_by_cell(text, line, separator)


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    pad = "" if separator == " " else " *+"
    return re.compile(
        rf""" *+(?:"(?P<doubled>(?:[^"]++|"")*+)"{pad}"""
        rf"""|"(?P<escaped>(?:[^"\\]++|\\.)*+)"{pad}"""
        rf"""|(?P<open>"(?:(?:[^"]++|"")*+|(?:[^"\\]++|\\.)*+)\Z)"""
        rf"""|(?P<bare>[^{mark}\r\n]*+))(?:(?P<more>{mark})|\r\n?|\n|\Z)""",
        re.DOTALL,
    )


def _split_by_cell(text: str, line: int, separator: str) -> tuple[Chunk, int, str]:
    """Read what the csv module cannot: \\" beside plain backslashes, and stray quotes."""
    match = _cell_pattern(separator).match
    rows: list[TextRow] = []
    lines: list[int] = []
    row: list[str] = []
    start = at = 0
    while (at < len(text) or row) and (found := match(text, at)):
        if found["open"] is not None:
            break
        if found["doubled"] is not None:
            row.append(found["doubled"].replace('""', '"'))
        elif found["escaped"] is not None:
            row.append(_ESCAPE.sub(r"\1", found["escaped"]))
        elif found["bare"].startswith('"') and found["bare"].count('"') % 2 and separator != "\t":
            break
        else:
            row.append(found["bare"].replace('\\"', '"'))
        at = found.end()
        if not found["more"]:
            rows.append(row)
            lines.append(line)
            line += count_lines(text[start:at])
            row, start = [], at
    return Chunk(rows, lines), line, text[start:]

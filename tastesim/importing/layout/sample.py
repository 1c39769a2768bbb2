"""A table's first rows, from which its layout is decided."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, repeat, zip_longest

from tastesim import file_limits
from tastesim.errors import LimitError
from tastesim.importing.headers import is_a, key, role_of
from tastesim.importing.layout.columns import Column, Kinds
from tastesim.importing.layout.header_row import find_start
from tastesim.importing.read_options import ReadOptions, flag
from tastesim.importing.rows import Work
from tastesim.importing.source_report import LayoutError
from tastesim.importing.table import NESTED, Chunk, Row, Table, is_blank, is_own_header
from tastesim.text import quoted

_ROWS = 2_000
_CELLS = 1_000_000
_PREVIEW_ROWS = 5
_NOTES = 20
_DECIMAL_COMMA = re.compile(r"\s*-?\d+,(\d\d?|\d{4,})\s*")


class Sample:
    """Also gathers what is left out and what is worth a note, for the report."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.left_out: dict[str, str] = {}
        self.reasons: dict[Column, str] = {}  # why a column is left out
        self.notes = table.notes
        self.works: dict[str, Work] = {}  # by item name
        kinds = Kinds(options.missing)
        rows, lines = _first_rows(table)
        titles, header, body = find_start(table, rows, kinds, options)
        for row, line in zip(rows[:titles], lines, strict=False):
            self.left_out[f"{table.unit} {line}"] = (
                f"above the table: {quoted(' '.join(row).strip())}"
            )
        self.rows, self.lines = rows[body:], lines[body:]
        widths = Counter(map(len, self.rows))
        self.usual_width = max(widths, key=widths.__getitem__, default=0)
        self.header = None if header is None else self._with_corner(list(map(str.strip, header)))
        self.is_own = is_own_header(header or ())
        names = [""] * self.usual_width if self.header is None else self.header
        if len(names) > file_limits.COLUMNS:
            raise LimitError(f"{table.label} has over {file_limits.COLUMNS:,} columns. Give fewer.")
        cells = chain(zip_longest(*self.rows, fillvalue=""), repeat(("",) * len(self.rows)))
        self.columns = [
            Column(index, name, column, kinds)
            for index, (name, column) in enumerate(zip(names, cells, strict=False))
        ]
        self.names = tuple(_shown(column.name) for column in self.columns)
        self.preview = tuple(
            tuple(map(_shown, [*row, *[""] * len(names)][: len(names)]))
            for row in self.rows[:_PREVIEW_ROWS]
        )
        for name in options.ignore_cols:
            self.reasons |= dict.fromkeys(self._matches("ignore_cols", name), "--ignore-col")
        self.given = self._given()

    def _with_corner(self, header: list[str]) -> list[str]:
        """R writes no header above its row names."""
        if not self.rows or any(len(row) != len(header) + 1 or not row[-1] for row in self.rows):
            return header
        is_numbered = all(row[0] == str(number) for number, row in enumerate(self.rows, 1))
        is_grid = not role_of(header[0]) and self.table.separator in ("\t", " ")
        return ["", *header] if is_grid or (is_numbered and self.table.separator != ",") else header

    def chunks(self) -> Iterator[Chunk]:
        """Every row below the header, these first."""
        return chain([Chunk(self.rows, self.lines)], self.table.chunks)

    def free(self) -> list[Column]:
        """The columns that no option has claimed and that are not left out yet."""
        taken = {*self.reasons, *self.given.values()}
        return [c for c in self.columns if c not in taken and (c.header or c.filled)]

    def telling_apart(self) -> Column | None:
        """A free column, such as the year or the author, that tells works of one name apart."""
        return next((column for column in self.free() if is_a("apart", column.header)), None)

    def note_one_of_many(self, note: str) -> None:
        """A note that any number of rows may give rise to. The report keeps the first."""
        if len(self.notes) < _NOTES:
            self.notes.append(note)

    def unclear(self, problem: str) -> LayoutError:
        listed = ", ".join(map(quoted, self.names[:12])) + (", ..." if len(self.names) > 12 else "")
        columns = f" Its columns are {listed}." if self.header else ""
        message = f"{self.table.label}: {problem}{columns}{self.table.hint}"
        return LayoutError(message, self.names, self.preview)

    def has_decimal_commas(self, columns: list[Column]) -> bool:
        cells = chain.from_iterable(set(column.cells) for column in columns)
        return self.table.separator == ";" or any(map(_DECIMAL_COMMA.fullmatch, cells))

    def _given(self) -> dict[str, Column]:
        given: dict[str, Column] = {}
        for role in ("user", "item", "rating", "time"):
            option = f"{role}_col"
            if (name := getattr(self.options, option)) is None:
                continue
            column, *others = self._matches(option, name)
            if others:
                raise self.unclear(f"several columns match. Give {flag(option)} a column's number.")
            if column in self.reasons or column in given.values():
                raise self.unclear(f"two options name {column.shown}. Give each its own column.")
            given[role] = column
        return given

    def _matches(self, option: str, name: str | int) -> list[Column]:
        text = str(name).strip()
        digits = text.removeprefix("column ")
        number = int(digits) if digits.isdecimal() and len(digits) < 10 else 0
        numbered = self.columns[number - 1 : number] if number else []
        named = [] if isinstance(name, int) else self._named(text)
        if named and numbered and named != numbered and text == digits:
            raise self.unclear(
                f"{flag(option)} {text} is both a header and a column's number. "
                f'Write "column {number}" or "column {named[0].index + 1}".'
            )
        if not named and not numbered:
            raise self.unclear(
                f"{flag(option)} {quoted(text)} matches no column. "
                f"Give a header, or a number from 1 to {len(self.columns)}."
            )
        return named or numbered

    def _named(self, text: str) -> list[Column]:
        return (
            [column for column in self.columns if column.header == text]
            or [column for column in self.columns if key(column.header) == key(text) != ""]
            or [column for column in self.columns if column.header.startswith(f"{text} [")]
        )


def _first_rows(table: Table) -> tuple[list[Row], list[int]]:
    rows: list[Row] = []
    lines: list[int] = []
    widest = size = 0
    for chunk in table.chunks:
        for at, (row, line) in enumerate(zip(*chunk, strict=True)):
            if is_blank(row):
                continue
            widest, size = max(widest, len(row)), size + sum(map(len, row))
            if len(rows) > _PREVIEW_ROWS and (
                len(rows) >= _ROWS or len(rows) * widest > _CELLS or size > 20 * _CELLS
            ):
                table.chunks = chain([Chunk(chunk.rows[at:], chunk.lines[at:])], table.chunks)
                return rows, lines
            rows.append(row)
            lines.append(line)
    return rows, lines


def _shown(cell: str) -> str:
    return cell[:200].replace(NESTED, "").encode(errors="replace").decode()

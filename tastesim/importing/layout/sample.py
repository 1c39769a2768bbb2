"""A table's first rows, from which its layout is decided."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from enum import StrEnum
from itertools import chain, islice, repeat, zip_longest

from tastesim import file_limits
from tastesim.errors import LimitError
from tastesim.importing.headers import VAGUE, is_a, key, role_of
from tastesim.importing.layout.cells import is_nobody
from tastesim.importing.layout.columns import CellTypes, Column
from tastesim.importing.layout.header_row import find_start
from tastesim.importing.read_options import ROLES, ColumnName, ReadOptions, give
from tastesim.importing.rows import LayoutError
from tastesim.importing.table import NESTED, Chunk, Table, TextRow, is_blank, is_own_header
from tastesim.messages import hint, option
from tastesim.text import quoted

_ROWS = 2_000
_CELLS = 1_000_000
_CELLS_AHEAD = 4_000_000
_PREVIEW_ROWS = 5
_NOTES = 20
_ID = re.compile(r"(?=.*[\d@])\S+")
_SURELY_DECIMAL = re.compile(r"-?\d+([.,])(\d\d?|\d{4,}|(?<=^0\.)\d+)")


class LeftOut(StrEnum):
    """Why a column or a row is not read, in the report's words."""

    IGNORED = "as asked"
    UNUSED = "not needed"
    TEXT = "text, not ratings"
    FACT = "not a rating"
    SUMMARY = "sums up the others"
    QUESTION = "another question"
    ROW_NUMBERS = "row numbers"
    IN_NAME = "part of the item's name"
    APART = "only tells works with one title apart"
    NO_DATES = "not dates in a known spelling"
    UNCLEAR_DATES = "day and month cannot be told apart, so no time is stored"


class Sample:
    """The first rows as columns. It also gathers, for the report, notes and what is left out."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.left_out: dict[str, str] = {}  # why each row is, by its place
        self.reasons: dict[Column, str] = {}  # why each column is left out
        self.notes = table.notes
        self.questions: list[tuple[str, str]] = []  # each problem, with its advice
        self.types = CellTypes(options)
        rows, lines = _first_rows(table)
        self.top = rows[:200]  # with any titles and header
        titles, header, body = find_start(table, rows, lines, self.types, options)
        for row, line in zip(rows[:titles], lines, strict=False):
            self.left_out[f"{table.unit} {line}"] = (
                f"above the table: {quoted(' '.join(row).strip())}"
            )
        self.rows, self.lines = rows[body:], lines[body:]
        widths = Counter(map(len, self.rows))
        self.usual_width = max(
            widths, key=int if options.baskets else widths.__getitem__, default=0
        )
        self.header = None if header is None else self._with_corner(list(map(str.strip, header)))
        self.is_own = is_own_header(header or ())  # whether tastesim exported the table
        names = [""] * self.usual_width if self.header is None else self.header
        if len(names) > file_limits.COLUMNS:
            raise LimitError(
                f"{table.label} has over {file_limits.COLUMNS:,} columns.", "Give fewer."
            )
        cells = chain(zip_longest(*self.rows, fillvalue=""), repeat(("",) * len(self.rows)))
        spelled = any(map(str.isdecimal, names))  # then advice says "column 3", not a bare 3
        self.columns = [
            Column(at - 1, name, column, self.types, f"column {at}" if spelled else at)
            for at, (name, column) in enumerate(zip(names, cells, strict=False), 1)
        ]
        self.names = tuple(_shown(column.name) for column in self.columns)
        self.preview = tuple(
            tuple(map(_shown, [*row, *[""] * len(names)][: len(names)]))
            for row in self.rows[:_PREVIEW_ROWS]
        )
        for name in options.ignore_cols:
            self.reasons |= dict.fromkeys(self._matches("ignore_cols", name), LeftOut.IGNORED)
        self.kept = {c for name in options.keep_cols for c in self._matches("keep_cols", name)}
        self.given = self._given()  # the columns that options name, by role

    def _with_corner(self, header: list[str]) -> list[str]:
        """R writes no header above its row names."""
        if not self.rows or any(len(row) != len(header) + 1 or not row[-1] for row in self.rows):
            return header
        is_numbered = all(row[0] == str(number) for number, row in enumerate(self.rows, 1))
        is_grid = not role_of(header[0]) and self.table.separator in ("\t", " ")
        return ["", *header] if is_grid or (is_numbered and self.table.separator != ",") else header

    @property
    def is_log(self) -> bool:
        """Whether the rows are events, by an option or by a column of kinds."""
        return bool(self.options.kind or self.options.baskets) or "kind" in self.given

    def chunks(self) -> Iterator[Chunk]:
        """Every row below the header, starting with those of the sample."""
        return chain([Chunk(self.rows, self.lines)], self.table.chunks)

    def free(self) -> list[Column]:
        """The columns that no option has claimed and that are not left out yet."""
        taken = {*self.reasons, *self.given.values()}
        return [c for c in self.columns if c not in taken and (c.header or c.filled)]

    def further(self, column: Column) -> Iterator[str]:
        """A look at a column's cells below the sample. Those rows are still read later."""
        seen: list[Chunk] = []
        rest = self.table.chunks
        self.table.chunks = chain(seen, rest)
        left = _CELLS_AHEAD // len(self.columns)
        while left > 0 and (chunk := next(rest, None)):
            seen.append(chunk)
            rows = islice(chunk.rows, left)
            yield from dict.fromkeys(row[column.index] for row in rows if len(row) > column.index)
            left -= len(chunk.rows)

    def with_last_name(self, name: Column) -> tuple[Column, ...]:
        """A column of names, with the nearest column of last names if it holds first names."""
        lasts = [
            c for c in self.free() if is_a("last_name", c.header) and c.texts and c is not name
        ]
        if name.meaning != ("user", VAGUE) or not lasts or "full" in key(name.header):
            return (name,)
        return name, min(lasts, key=lambda column: abs(column.index - name.index))

    def nobody_in(self, column: Column) -> Callable[[str], bool]:
        """A test for the cells that stand for no name, as NA does among ids."""
        counts = Counter(column.filled)
        names = [name for name in counts if not is_nobody(name) and name != "0"]
        busiest = max(map(counts.__getitem__, names), default=1)
        marked = sum(counts[name] for name in filter(is_nobody, counts))
        are_ids = sum(1 for name in names if _ID.fullmatch(name)) > 0.9 * len(names)
        are_numbers = len(names) >= 10 and all(name[0].isdigit() for name in names)
        is_likely = (are_ids and are_numbers) or marked > (2 if are_ids else 10) * busiest
        # Some shops give all guests the id 0. In a file sorted by id, a real 0 comes first.
        is_zero = counts["0"] > 10 * busiest and len(names) >= 20 and "0" in column.filled[-100:]
        if self.is_own or "none" in self.options.missing:
            is_likely = is_zero = False
        return lambda cell: (is_likely and is_nobody(cell)) or (is_zero and cell == "0")

    def note_one_of_many(self, note: str) -> None:
        """Add a note that many rows may cause, unless the report has enough notes."""
        if len(self.notes) < _NOTES:
            self.notes.append(note)

    def ask(self, problem: str, *fixes: str) -> None:
        """Note what only the user can settle, and go on, so that one refusal can name it all."""
        self.questions.append((problem, hint(*filter(None, fixes))))

    def unclear(self, problem: str, *fixes: str) -> LayoutError:
        """Refuse at once, for a problem that ends the search for the layout."""
        self.ask(problem, *fixes)
        return self.refusal()

    def refusal(self) -> LayoutError:
        (problem, fix), *more = self.questions
        also = [part for problem, fix in more for part in ("Also, " + problem, fix)]
        listed = ", ".join(map(quoted, self.names[:30])) + (", ..." if len(self.names) > 30 else "")
        columns = f"Its columns are {listed}." if self.header else ""
        return LayoutError(f"{self.table.label}: " + problem, fix, *also, columns, self.table.hint)

    def decimal_marks(self, columns: list[Column], are_amounts: bool = False) -> str:
        """Which of "." and "," cannot be a separator of thousands in these columns."""
        cells = set(chain.from_iterable(column.filled for column in columns))
        marks = {found[1] for found in map(_SURELY_DECIMAL.fullmatch, cells) if found}
        if not (are_amounts and any(map(str.isdecimal, cells))):  # else 1.200 may be a whole count
            marks.add(".")
        return "".join(marks) + ("," if self.table.separator == ";" else "")

    def _given(self) -> dict[str, Column]:
        given: dict[str, Column] = {}
        for role in ROLES:
            if (name := getattr(self.options, f"{role}_col")) is None:
                continue
            column, *others = self._matches(f"{role}_col", name)
            if others:
                fix = give("a column's number", **{f"{role}_col": None})
                raise self.unclear("several columns match.", fix)
            if column in self.reasons or column in given.values():
                raise self.unclear(f"two options name {column.shown}.", "give each its own column")
            given[role] = column
        return given

    def _matches(self, keyword: str, name: ColumnName) -> list[Column]:
        text = str(name).strip()
        digits = text.removeprefix("column ")
        number = int(digits) if digits.isdecimal() and len(digits) < 10 else 0
        numbered = self.columns[number - 1 : number] if number else []
        named = [] if isinstance(name, int) else self._named(text)
        if named and numbered and named != numbered and text == digits:
            raise self.unclear(
                option(keyword, text) + " is both a header and a column's number.",
                f'write "column {number}" or "column {named[0].index + 1}"',
            )
        if not named and not numbered:
            raise self.unclear(
                option(keyword) + f" {quoted(text)} matches no column.",
                f"give a header, or a number from 1 to {len(self.columns)}",
            )
        return named or numbered

    def _named(self, text: str) -> list[Column]:
        return (
            [column for column in self.columns if column.header == text]
            or [column for column in self.columns if key(column.header) == key(text) != ""]
            or [column for column in self.columns if column.header.startswith(f"{text} [")]
        )


def _first_rows(table: Table) -> tuple[list[TextRow], list[int]]:
    rows: list[TextRow] = []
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

"""Where a table starts: title rows, then a header of no, one or several rows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tastesim.importing.headers import is_a, key, role_of
from tastesim.importing.layout.columns import CellTypes, Column
from tastesim.importing.layout.dates import is_date
from tastesim.importing.read_options import ROLES, ReadOptions
from tastesim.importing.table import Table, TextRow, is_own_header

_MOST_TITLES = 30
_COMMENT = re.compile(r"\s*(#[ #]|//|%|```|\(\d+ rows?( affected)?\)|\d+ rows? in set\b)")
_PLACEHOLDER = re.compile(r"(?i)(v|x|_c|col|column|field)?[ _]?(\d)")
_RULE = re.compile(r"[-=:+ ]*[-=]{3}[-=:+ ]*")
_LIKE_A_NUMBER = re.compile(r"(?i)\s*[+-]?(\d.*|inf|infinity|nan)", re.DOTALL)
_NO_SUBJECT = {"", "response", "openendedresponse"}


class Start(NamedTuple):
    titles: int  # rows above the table
    header: TextRow | None
    body: int  # the first row of data


def find_start(
    table: Table,
    rows: Sequence[TextRow],
    lines: Sequence[int],
    types: CellTypes,
    options: ReadOptions,
) -> Start:
    """`rows` are the first rows that are not blank, and `lines` their numbers."""
    if table.header is not None or not rows:
        return Start(0, table.header, 0)
    if is_own_header(rows[0]):
        return Start(0, rows[0], 1)
    if options.baskets:
        at = 0 if table.ordered else _count_basket_titles(rows, lines)
        return Start(at, rows[at], at + 1) if _heads_baskets(rows[at:]) else Start(at, None, at)
    if "".join(rows[0]).startswith("%%MatrixMarket") and "coordinate" in "".join(rows[0]):
        # The line that gives the matrix's size looks like a rating.
        at = next((at + 1 for at, row in enumerate(rows) if not row[0].startswith("%")), 0)
        return Start(at, None, at)
    finder = _Finder(rows, types, options, table.ordered)
    at = 0 if table.ordered else finder.count_titles()
    if not table.ordered and finder.is_placeholder(at):
        return Start(at + 1, None, at + 1)
    if not finder.is_header(at):
        return Start(at, None, at)
    header, body = finder.whole_header(at)
    if table.separator == " " and header[0] == "#" and len(header) > len(rows[-1]):
        header = header[1:]
    return Start(at, header, body)


def _count_basket_titles(rows: Sequence[TextRow], lines: Sequence[int]) -> int:
    """A title is a lone cell that is in no basket, and is a phrase or stands above a gap."""
    lone = next((at for at, row in enumerate(rows) if len(_filled(row)) > 1), 0)
    items = {cell for row in rows[lone:] for cell in _filled(row)}
    most_words = max(2, *(len(item.split()) for item in items))
    start = 0
    for at, row in enumerate(rows[: min(lone, _MOST_TITLES)], 1):
        if (text := "".join(row).strip()) in items:
            break
        is_apart = lines[at] - lines[at - 1] > 1 and lines[-1] - lines[at] < 2 * len(rows[at + 1 :])
        is_phrase = len(text.split()) > most_words or text.endswith(":")
        if is_apart or is_phrase or (at == lone and _heads_baskets(rows[at:])):
            start = at
    return start


def _heads_baskets(rows: Sequence[TextRow]) -> bool:
    """Whether the first row is "Customer, Item 1, Item 2" or "0, 1, 2", and no basket."""
    cells = _filled(rows[0])
    if not set(cells).isdisjoint(cell.strip() for row in rows[1:] for cell in row):
        return False
    stems = [cell.rstrip("0123456789 _.") for cell in cells]
    is_numbered = len(stems) > 1 and stems[-1] == stems[-2] and stems[-1] != cells[-1]
    return is_numbered or any(role_of(cell) in ("user", "item") for cell in cells)


def is_comment(row: TextRow) -> bool:
    """A remark or a drawn line, which may stand anywhere."""
    cells = _filled(row)
    if len(cells) == 1 and _COMMENT.match(row[0]):
        return True
    return bool(cells) and all(len(cell) < 400 and _RULE.fullmatch(cell) for cell in cells)


def _filled(row: TextRow) -> list[str]:
    return list(filter(None, map(str.strip, row)))


def _cell(row: TextRow, index: int) -> str:
    return row[index].strip() if index < len(row) else ""


class _Finder:
    def __init__(
        self, rows: Sequence[TextRow], types: CellTypes, options: ReadOptions, ordered: bool
    ) -> None:
        self.rows, self.types, self.options, self.ordered = rows, types, options, ordered
        self.top = rows[: _MOST_TITLES + 20]
        self.widest = max(len(_filled(row)) for row in self.top)
        wide = [row for row in self.top if len(_filled(row)) >= min(2, self.widest)]
        self.left = min(next(i for i, cell in enumerate(row) if cell.strip()) for row in wide)
        given = (getattr(options, f"{role}_col") for role in ROLES)
        self.given = {key(name) for name in given if isinstance(name, str) and not name.isdigit()}
        self.given -= {""}

    def count_titles(self) -> int:
        start = 0
        for at, row in enumerate(self.top[:_MOST_TITLES]):
            if at and self._is_subheader(self.top[at - 1], row):
                break
            if all(self._is_title_of(above, row) for above in self.top[:at]):
                start = at
                if self._names_roles(row):
                    return start
        while start < len(self.top) - 1 and self._is_remark(self.top[start]):
            start += 1
        return start

    def _extent(self, row: TextRow) -> int:
        return len(_filled(row)) + (not _cell(row, self.left))  # a grid's corner may be empty

    def _is_remark(self, row: TextRow) -> bool:
        cells = _filled(row)
        if len(cells) == 1 and (self._extent(row) == 1 or self.widest > 2):
            return self.widest > 1
        if len(set(cells)) == 1 and role_of(cells[0]) == "rating":  # above a pandas pivot
            return self.widest > 1
        return bool(_COMMENT.match(row[0])) or (len(cells) == 2 and cells[0].endswith(":"))

    def _is_title_of(self, above: TextRow, row: TextRow) -> bool:
        is_narrower = self._extent(above) < self._extent(row)
        has_number = self.types.has_number(above)
        if self._names_roles(row):
            return is_narrower or not has_number or self._is_remark(above)
        is_words = all(self.types[cell] == "text" and not is_date(cell) for cell in _filled(row))
        return is_words and is_narrower and (not has_number or len(_filled(above)) <= 2)

    def _names_roles(self, row: TextRow) -> bool:
        cells = _filled(row)
        if self.given and self.given <= set(map(key, cells)) and len(cells) > 1:
            return True
        return len(set(map(role_of, cells[:50])) - {None}) > 1 and not self.types.has_number(cells)

    def is_placeholder(self, at: int) -> bool:
        """Whether a row only numbers the columns of a long table: pandas' 0,1,2 or R's V1,V2,V3."""
        row = self.rows[at]
        first = 0 if _cell(row, 0) else 1
        if len(row) - first not in (3, 4) or self.given or self.options.users_in:
            return False
        found = [each for cell in row[first:] if (each := _PLACEHOLDER.fullmatch(cell.strip()))]
        numbers = "".join(each[2] for each in found)
        if len(found) < len(row) - first or not any(
            run.startswith(numbers) for run in ("0123", "1234")
        ):
            return False
        below = self.rows[at + 1 : at + 20]
        are_names = [
            bool(below) and all(self.types[_cell(each, index)] == "text" for each in below)
            for index in (first, first + 1)
        ]
        return all(are_names) or (numbers[0] == "0" and are_names[1])

    def is_header(self, at: int) -> bool:
        row = self.rows[at]
        if self._names_roles(row):
            return True
        rating_col = str(self.options.rating_col)
        if rating_col.isdecimal() and self.types.has_number([_cell(row, int(rating_col) - 1)]):
            return False
        below = self.rows[at + 1 : at + 200]
        columns = [
            Column(index, cell.strip(), [_cell(each, index) for each in below], self.types)
            for index, cell in enumerate(row[: self.left + 50])
        ][self.left :]
        if not columns:
            return False
        corner, *others = columns
        is_corner = not corner.header or corner.is_row_number or any(corner_roles(corner.header))
        is_over_numbers = any(map(self._is_word_over_values, columns))
        has_values = self.types.has_number(row) or any(is_date(c.header) for c in columns)
        if self.ordered:
            return is_corner and is_over_numbers and (not has_values or len(columns) > 4)
        if is_corner and not any(column.texts and not column.is_numeric for column in others):
            return bool(below) or not has_values
        if any(column.header in column.filled for column in columns[:2] if column.texts):
            return False
        if is_over_numbers:
            return not has_values or is_corner or not corner.repeats
        if has_values:
            return self.options.users_in is not None and self.types[corner.header] == "text"
        return is_corner or any(column.role in ("user", "item") for column in columns)

    def _is_word_over_values(self, column: Column) -> bool:
        if self.types[column.header] != "text" or _LIKE_A_NUMBER.fullmatch(column.header):
            return False
        holds_values = column.is_numeric or column.marks > len(column.texts) or column.spells_dates
        return holds_values and not is_date(column.header)

    def _is_subheader(self, header: TextRow, row: TextRow) -> bool:
        """Whether `row` names the columns that a cell of `header` spans, as SurveyMonkey does."""
        corner = _cell(header, self.left)
        return (
            bool(role_of(corner) or is_a("row_number", corner))
            and len(_filled(header)) > 1
            and not _cell(row, self.left)
            and any(self.types[cell] == "text" for cell in row)
            and not any(map(is_date, row))
            and (
                any(cell.strip() and not _cell(header, i) for i, cell in enumerate(row))
                or any(key(cell) in _NO_SUBJECT - {""} for cell in row)
            )
            and 2 * sum(self.types.has_number([cell]) for cell in row) < len(_filled(row))
        )

    def whole_header(self, at: int) -> tuple[TextRow, int]:
        header, body = self.rows[at], at + 1
        after = self.rows[body] if body < len(self.rows) else [""]
        corner = _cell(after, self.left)
        if self._is_subheader(header, after):
            header, body = _merged(header, after), body + 1
        elif role_of(corner) == "time" and key(corner) == key(_cell(header, self.left)):
            header, body = after, body + 1  # Qualtrics: codes, then the questions
        elif _filled(after) == [corner] and role_of(corner) in ("user", "item"):
            header, body = [*after[: self.left + 1], *header[self.left + 1 :]], body + 1  # a pivot
        if body < len(self.rows) and _cell(self.rows[body], self.left).startswith('{"ImportId"'):
            body += 1
        return header, body


def corner_roles(header: str) -> tuple[str | None, str | None]:
    """What a grid's corner, such as "Name / Film", calls its rows and its columns."""
    rows, _, columns = header.replace("\\", "/").partition("/")
    return role_of(rows), role_of(columns)


def _merged(questions: TextRow, subjects: TextRow) -> TextRow:
    header, question = [], ""
    for index in range(max(len(questions), len(subjects))):
        own, subject = _cell(questions, index), _cell(subjects, index)
        question = own or question
        header.append(own if key(subject) in _NO_SUBJECT else f"{question} [{subject}]")
    return header

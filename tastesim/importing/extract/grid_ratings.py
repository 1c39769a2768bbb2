"""A grid's rows to ratings."""

from collections.abc import Iterator
from itertools import compress, repeat
from operator import is_not
from typing import Any

from tastesim.errors import InputError
from tastesim.importing.extract.long_ratings import joined, name_memo
from tastesim.importing.extract.tally import Tally
from tastesim.importing.headers import is_a, is_margin
from tastesim.importing.layout.cells import Memo, RatingReader
from tastesim.importing.layout.grid_layout import DuplicateNames
from tastesim.importing.layout.header_row import is_comment
from tastesim.importing.layout.layouts import GridLayout
from tastesim.importing.layout.sample import Sample
from tastesim.importing.rows import RatingBatch
from tastesim.importing.table import Chunk, Row, is_blank
from tastesim.text import quoted


class GridRatings:
    def __init__(self, sample: Sample, layout: GridLayout, tally: Tally) -> None:
        self.sample, self.layout, self.tally = sample, layout, tally
        self.columns, self.names = list(layout.names), list(layout.names.values())
        self.is_rating = [column in layout.names for column in sample.columns]
        options = sample.options
        commas = sample.has_decimal_commas(self.columns)
        self.ratings = Memo(RatingReader(options.missing, options.likes, commas))
        self.labels = name_memo(sample, "user" if layout.users_in == "rows" else "item")
        self.times = Memo(layout.times.read) if layout.times else None
        self.unique = DuplicateNames(
            sample, "rows", set(layout.label[0].filled if layout.label else ())
        )
        # Columns that were empty at the top and have no header, so that nothing may be in them.
        self.unnamed = [
            c for c in sample.columns if not (c.header or c.filled or c in sample.reasons)
        ]
        self.responses = 0
        self.first_answers: dict[str, int] = {}
        self.after_margin = False

    def __iter__(self) -> Iterator[RatingBatch]:
        for chunk in self.tally.even_chunks(self.layout.label):
            batch = self._batch(chunk)
            if batch.users:
                yield batch

    def _batch(self, chunk: Chunk) -> RatingBatch:
        row_names: list[str] = []
        column_names: list[str] = []
        ratings: list[Any] = []
        times: list[int | None] = []
        lines: list[int] = []
        for row, line in zip(*chunk, strict=True):
            if not self._is_data(row, line):
                continue
            self.responses += 1
            values = self.ratings.of(compress(row, self.is_rating))
            is_rated = list(map(is_not, values, repeat(None)))
            count = is_rated.count(True)
            self.tally.unrated += len(values) - count - self._count_faults(row, line)
            if not count or (name := self._name(row, line)) is None:
                continue
            row_names += [name] * count
            column_names += compress(self.names, is_rated)
            ratings += compress(values, is_rated)
            times += [self._time(row, line)] * count
            lines += [line] * count
        users, items = row_names, column_names
        if self.layout.users_in == "columns":
            users, items = items, users
        return RatingBatch(users, items, ratings, None if self.times is None else times, lines)

    def _is_data(self, row: Row, line: int) -> bool:
        if self.sample.is_own:
            return True
        if is_blank(row) or self.tally.is_header(row, line):
            return False
        # A margin's word may stand in any column before the ratings.
        name = joined(row, self.layout.label) or next(filter(str.strip, row))
        if is_margin(name, self.after_margin):
            self.after_margin = True
            self.tally.leave_out(line, f"sums up the other rows: {quoted(name)}")
            return False
        if is_comment(row) or (name.endswith(":") and is_a("legend", name)):
            self.tally.leave_out(line, "a remark")
            return False
        is_outside = self.after_margin or not self.responses
        if is_outside and is_a("fact", name) and (self.after_margin or not self._looks_rated(row)):
            self.tally.leave_out(line, f"not ratings: {quoted(name)}")
            return False
        label = self.layout.label
        if label and name == label[0].header and not self._looks_rated(row):
            # Not for --skip-bad, which would put the rows below under the wrong names.
            raise InputError(
                f"{self.sample.table.place(line)}: a second table starts here, with other "
                "columns. Save each table in a file of its own."
            )
        return True

    def _looks_rated(self, row: Row) -> bool:
        """Tells a person named Price from a row of prices."""
        cells = filter(str.strip, compress(row, self.is_rating))
        kinds = map(self.sample.columns[0].kinds.__getitem__, cells)
        return not any(kind > 100 if isinstance(kind, float) else kind == "text" for kind in kinds)

    def _count_faults(self, row: Row, line: int) -> int:
        for column in self.unnamed:
            if row[column.index].strip():
                self.tally.bad(line, column, "This column has no header. Give it one")
        if not self.ratings.has_faults:
            return 0
        before = self.tally.skipped
        for column in self.columns:
            cell = row[column.index]
            if cell and self.ratings[cell] is None and (fault := self.ratings.fault(cell)):
                fix = f"; --ignore-col {column.index + 1} leaves out the column"
                self.tally.bad(line, column, fault + fix)
        return self.tally.skipped - before

    def _name(self, row: Row, line: int) -> str | None:
        label = self.layout.label
        cell = joined(row, label)
        if not label or (not cell and self.layout.is_form):
            return f"{'Response' if self.sample.header else 'Row'} {self.responses}"
        name = self.labels[cell]
        if name is None:
            self.tally.bad(line, label[0], self.labels.fault(cell) or "No name")
            return None
        if not self.layout.is_form:
            return name if self.sample.is_own else self.unique(name)
        first = self.first_answers.setdefault(name, line)
        if first != line:
            self.sample.note_one_of_many(
                f"{quoted(name)} answered in {self.sample.table.unit}s {first} and {line}, and "
                "is read as one person. If they are two, rename one."
            )
        return name

    def _time(self, row: Row, line: int) -> int | None:
        if self.layout.times is None or self.times is None:
            return None
        column = self.layout.times.column
        time = self.times[row[column.index]]
        if time is None and (fault := self.times.fault(row[column.index])):
            self.tally.bad(line, column, f"{fault}, or give --ignore-col {column.index + 1}")
        return time

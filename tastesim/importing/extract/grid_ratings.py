"""A grid's rows to ratings."""

from collections.abc import Iterator
from itertools import compress, repeat
from operator import is_not
from typing import Any

from tastesim.errors import InputError
from tastesim.importing.extract.long_ratings import as_events, joined, name_memo, value_memo
from tastesim.importing.extract.omissions import Omissions
from tastesim.importing.headers import is_a, is_fact, is_margin
from tastesim.importing.layout.cells import Memo, read_kind
from tastesim.importing.layout.grid_layout import DuplicateNames
from tastesim.importing.layout.header_row import is_comment
from tastesim.importing.layout.layouts import GridLayout, LeftOut
from tastesim.importing.layout.sample import Sample
from tastesim.importing.rows import EventBatch, RatingBatch
from tastesim.importing.table import Chunk, TextRow, is_blank
from tastesim.text import quoted


class GridRatings:
    def __init__(self, sample: Sample, layout: GridLayout, omitted: Omissions) -> None:
        self.sample, self.layout, self.omitted = sample, layout, omitted
        self.columns, self.names = list(layout.names), list(layout.names.values())
        self.is_rating = [column in layout.names for column in sample.columns]
        self.ratings = value_memo(sample, self.columns, amounts=bool(sample.options.kind))
        role = "user" if layout.users_in == "rows" else "item"
        self.labels = name_memo(sample, role, *layout.label[:1])
        self.times = Memo(layout.times.read) if layout.times else None
        self.unique = DuplicateNames(
            sample, "rows", set(layout.label[0].filled if layout.label else ())
        )
        # Columns that were empty at the top and have no header, so that nothing may be in them.
        self.unnamed = [
            c for c in sample.columns if not (c.header or c.filled or c in sample.reasons)
        ]
        self.responses = 0
        self.numbered = set(self.names) if role == "item" and sample.header is None else set()
        self.first_answers: dict[str, int] = {}
        self.after_margin = False

    def __iter__(self) -> Iterator[RatingBatch | EventBatch]:
        for chunk in self.omitted.even_chunks(self.layout.label):
            batch = self._batch(chunk)
            if kind := self.sample.options.kind:
                yield as_events(batch, [read_kind(kind)] * len(batch.users), self.omitted)
            else:
                yield batch

    def _batch(self, chunk: Chunk) -> RatingBatch:
        row_names: list[str] = []
        column_names: list[str] = []
        ratings: list[Any] = []
        times: list[float | None] = []
        lines: list[int] = []
        for row, line in zip(*chunk, strict=True):
            if not self._is_data(row, line):
                continue
            self.responses += 1
            values = self.ratings.of(compress(row, self.is_rating))
            is_rated = list(map(is_not, values, repeat(None)))
            count = is_rated.count(True)
            self.omitted.unrated += len(values) - count - self._count_faults(row, line)
            # A row with no ratings takes its name too, so that a later namesake keeps theirs.
            is_named = count or (
                not self.layout.is_form and self.labels[joined(row, self.layout.label)]
            )
            if not is_named or (name := self._name(row, line)) is None or not count:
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

    def _is_data(self, row: TextRow, line: int) -> bool:
        if self.sample.is_own:
            return True
        if is_blank(row) or self.omitted.is_header(row, line):
            return False
        # A margin's word may stand in any column before the ratings.
        name = joined(row, self.layout.label) or next(filter(str.strip, row))
        if self.layout.is_summary.get(line, is_margin(name, self.after_margin)):
            self.after_margin = True
            self.omitted.leave_out(line, f"{LeftOut.SUMMARY}: {quoted(name)}")
            return False
        if is_comment(row) or (name.endswith(":") and is_a("legend", name)):
            self.omitted.leave_out(line, "a remark")
            return False
        is_outside = self.after_margin or not self.responses
        if is_outside and is_fact(name) and (self.after_margin or not self._looks_rated(row)):
            self.omitted.leave_out(line, f"not ratings: {quoted(name)}")
            return False
        label = self.layout.label
        if label and name == label[0].header and not self._looks_rated(row):
            # Never skipped, which would put the rows below under the wrong names.
            raise InputError(
                f"{self.sample.table.place(line)}: a second table starts here, with other columns.",
                "Save each table in a file of its own.",
            )
        return True

    def _looks_rated(self, row: TextRow) -> bool:
        """Tells a person named Price from a row of prices."""
        cells = filter(str.strip, compress(row, self.is_rating))
        types = map(self.sample.types.__getitem__, cells)
        return not any(each > 100 if isinstance(each, float) else each == "text" for each in types)

    def _count_faults(self, row: TextRow, line: int) -> int:
        for column in self.unnamed:
            if row[column.index].strip():
                self.omitted.bad(line, column, "This column has no header. Give it one.")
        if not self.ratings.has_faults:
            return 0
        before = self.omitted.skipped
        for column in self.columns:
            cell = row[column.index]
            if cell and self.ratings[cell] is None and (fault := self.ratings.fault(cell)):
                self.omitted.bad(line, column, fault, can_ignore=True)
        return self.omitted.skipped - before

    def _name(self, row: TextRow, line: int) -> str | None:
        label = self.layout.label
        cell = joined(row, label)
        if not label or (not cell and self.layout.is_form):
            number = f"{'Response' if self.sample.header else 'Row'} {self.responses}"
            self.numbered.add(number)
            return number
        name = self.labels[cell]
        if name is None:
            self.omitted.bad(line, label[0], self.labels.fault(cell) or "No name.")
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

    def _time(self, row: TextRow, line: int) -> float | None:
        if self.layout.times is None or self.times is None:
            return None
        column = self.layout.times.column
        time = self.times[row[column.index]]
        if time is None and (fault := self.times.fault(row[column.index])):
            self.omitted.bad(line, column, fault, can_ignore=True)
        return time

"""The rows of a grid, or of a form's responses, to ratings."""

from collections.abc import Iterator
from itertools import chain, compress, repeat
from operator import is_not
from typing import Any

from tastesim.errors import InputError
from tastesim.importing.extract.reading import Reading, joined
from tastesim.importing.headers import is_a, is_fact, is_margin
from tastesim.importing.layout.cells import Memo, read_kind
from tastesim.importing.layout.grid_layout import DuplicateNames, GridLayout
from tastesim.importing.layout.sample import LeftOut, Sample
from tastesim.importing.rows import EventBatch, RatingBatch
from tastesim.importing.table import Chunk, TextRow
from tastesim.text import counted, quoted


class GridReading(Reading):
    def __init__(self, sample: Sample, layout: GridLayout) -> None:
        super().__init__(sample, layout.times)
        self.layout, self.grid_names, self.names = layout, layout.names, [*layout.names.values()]
        down, across = ("user", "item") if layout.users_in == "rows" else ("item", "user")
        self.roles = dict.fromkeys(layout.label, down)
        self.roles |= dict.fromkeys(layout.names, f"{across}_ratings")
        sides = {down: f"{down}s in rows", across: f"{counted(len(self.names), across)} in columns"}
        shape = "a form's responses" if layout.is_form else "a grid"
        self.description = f"{shape}: {sides['user']}, {sides['item']}"
        if sample.is_own and across == "item":
            self.item_order = self.names
        if sample.header is None and across == "user":
            self.numbered_users.update(self.names)
        rated = list(layout.names)
        self.values = (
            Memo(self.amount_reader(rated)) if self.options.kind else self.rating_reader(rated)
        )
        self.is_rating = [column in layout.names for column in sample.columns]
        self.labels = self.name_reader(down, *layout.label[:1])
        taken = set(layout.label[0].filled if layout.label else ())
        self.unique = DuplicateNames(sample, "rows", taken)
        # Columns that have no header and were empty in the first rows must stay empty.
        self.unnamed = [
            c for c in sample.columns if not (c.header or c.filled or c in sample.reasons)
        ]
        self.responses = 0
        self.first_answers: dict[str, int] = {}  # each respondent's first line
        self.after_margin = False

    def read(self) -> Iterator[RatingBatch | EventBatch]:
        kind = self.options.kind
        for batch in map(self._batch, self.even_chunks(self.layout.label)):
            yield self.as_events(batch, [read_kind(kind)] * len(batch.users)) if kind else batch
        for name, line in self.sample.table.late_columns.items():
            if not is_fact(name):
                self.refuse_late_key(name, line)

    def _batch(self, chunk: Chunk) -> RatingBatch:
        down: list[str] = []
        across: list[str] = []
        ratings: list[Any] = []
        counts = [0] * len(chunk.rows)  # of each row's ratings
        for at, (row, line) in enumerate(zip(*chunk, strict=True)):
            if not self._is_data(row, line):
                continue
            self.responses += 1
            values = self.values.of(compress(row, self.is_rating))
            is_rated = list(map(is_not, values, repeat(None)))
            count = is_rated.count(True)
            self.unrated += len(values) - count - self._count_faults(row, line)
            # A row with no ratings takes its name too, so that a later namesake keeps theirs.
            is_named = not self.layout.is_form and self.labels[joined(row, self.layout.label)]
            if (count or is_named) and (name := self._name(row, line)):
                counts[at] = count
                down += [name] * count
                across += compress(self.names, is_rated)
                ratings += compress(values, is_rated)
        lines = list(chain.from_iterable(map(repeat, chunk.lines, counts)))
        if times := self.times_of(chunk.where(counts)):
            times = list(chain.from_iterable(map(repeat, times, filter(None, counts))))
        users, items = (down, across) if self.layout.users_in == "rows" else (across, down)
        return RatingBatch(users, items, ratings, times, lines)

    def _is_data(self, row: TextRow, line: int) -> bool:
        if self.sample.is_own:
            return True
        label = self.layout.label
        # A word such as "Total" may stand in any column before the ratings.
        name = joined(row, label) or next(filter(str.strip, row), "")
        is_outside = self.after_margin or not (self.responses or self._looks_rated(row))
        if self.is_filler(row, line):
            return False
        if self.layout.is_summary.get(line, is_margin(name, self.after_margin)):
            self.after_margin = True
            self.leave_out(line, f"{LeftOut.SUMMARY}: {quoted(name)}")
        elif name.endswith(":") and is_a("legend", name):
            self.leave_out(line, "a remark")
        elif is_outside and is_fact(name):
            self.leave_out(line, f"not ratings: {quoted(name)}")
        elif label and name == label[0].header and not self._looks_rated(row):
            # This is never skipped, since the rows below would land under the wrong names.
            raise InputError(
                f"{self.sample.table.place(line)}: a second table starts here, with other columns.",
                "Save each table in a file of its own.",
            )
        else:
            return True
        return False

    def _looks_rated(self, row: TextRow) -> bool:
        """Tells a person named Price from a row of prices."""
        cells = filter(str.strip, compress(row, self.is_rating))
        types = map(self.sample.types.__getitem__, cells)
        return not any(each > 100 if isinstance(each, float) else each == "text" for each in types)

    def _count_faults(self, row: TextRow, line: int) -> int:
        for column in self.unnamed:
            if row[column.index].strip():
                self.bad(line, column, "This column has no header. Give it one.")
        if not self.values.has_faults:
            return 0
        before = self.skipped
        for column in self.grid_names:
            if (cell := row[column.index]) and (fault := self.values.fault(cell)):
                self.bad(line, column, fault, can_ignore=True)
        return self.skipped - before

    def _name(self, row: TextRow, line: int) -> str | None:
        label = self.layout.label
        cell = joined(row, label)
        if not label or (not cell and self.layout.is_form):
            number = f"{'Response' if self.sample.header else 'Row'} {self.responses}"
            self.numbered_users.add(number)
            return number
        if (name := self.checked(self.labels, cell, line, label[0])) is None:
            return None
        if not self.layout.is_form:
            return name if self.sample.is_own else self.unique(name)
        first = self.first_answers.setdefault(name, line)
        if first != line:
            self.sample.note_one_of_many(
                f"{quoted(name)} answered in {self.unit}s {first} and {line}, and "
                "is read as one person. If they are two, rename one."
            )
        return name

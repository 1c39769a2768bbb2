"""Baskets to events: one for each item of each line."""

import re
from collections.abc import Iterator

from tastesim.importing.extract.long_ratings import T, joined, name_memo
from tastesim.importing.extract.omissions import Omissions
from tastesim.importing.layout.cells import Memo, read_kind
from tastesim.importing.layout.header_row import is_comment
from tastesim.importing.layout.layouts import BasketLayout
from tastesim.importing.layout.sample import Sample
from tastesim.importing.rows import EventBatch
from tastesim.importing.table import NESTED, TextRow, is_blank


class BasketEvents:
    def __init__(self, sample: Sample, layout: BasketLayout, omitted: Omissions) -> None:
        self.sample, self.layout, self.omitted = sample, layout, omitted
        self.users, self.items = name_memo(sample, "user", *layout.user), name_memo(sample, "item")
        self.times = Memo(layout.times.read) if layout.times else None
        self.numbered: set[str] = set()

    def __iter__(self) -> Iterator[EventBatch]:
        kind = read_kind(self.sample.options.kind or "purchase")
        for chunk in self.sample.chunks():
            events = [
                (user, item, kind, 1.0, time, line)
                for row, line in zip(*chunk, strict=True)
                if not (is_blank(row) or is_comment(row) or self.omitted.is_header(row, line))
                for user, item, time in self._basket(
                    [*row, *[""] * (len(self.sample.columns) - len(row))], line
                )
            ]
            if events:
                yield EventBatch(*map(list, zip(*events, strict=True)))

    def _basket(self, row: TextRow, line: int) -> Iterator[tuple[str, str, float | None]]:
        layout, user, time = self.layout, self.sample.options.user, None
        if layout.user:
            user = self._read(self.users, joined(row, layout.user), line)
        elif user is None:
            self.numbered.add(user := f"Basket {len(self.numbered) + 1}")
        if layout.times and self.times is not None:
            time = self._read(self.times, row[layout.times.column.index], line)
        cells = [*(row[column.index] for column in layout.items), *row[len(self.sample.columns) :]]
        if len(layout.items) == len(cells) == 1:  # the whole basket in one cell
            cells = re.split("[,;|]", cells[0].removeprefix(NESTED))
        for cell in filter(str.strip, cells):
            if user and (item := self._read(self.items, cell, line)):
                yield user, item, time

    def _read(self, memo: Memo[T], cell: str, line: int) -> T | None:
        if fault := memo.fault(cell):
            self.omitted.bad(line, None, fault)
        return memo[cell]

"""A table with one basket of purchases on each line: how to tell one, and its events."""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile

from tastesim.importing.extract.reading import Reading
from tastesim.importing.headers import words_in
from tastesim.importing.layout.cells import read_kind
from tastesim.importing.layout.sample import Sample
from tastesim.importing.layout.times import find_times
from tastesim.importing.read_options import give
from tastesim.importing.rows import EventBatch
from tastesim.importing.table import NESTED, Chunk, TextRow
from tastesim.messages import option


def looks_like_baskets(sample: Sample) -> bool:
    """Rows of differing lengths, with no gaps, that draw their cells from one stock of names."""
    rows = [list(dropwhile("".__eq__, map(str.strip, row[::-1])))[::-1] for row in sample.top]
    cells, lengths = list(chain(*rows)), set(map(len, rows))
    repeats = sum(len(set(row)) < len(row) for row in rows)
    if len(lengths) < 2 or not all(cells) or repeats > len(rows) / 10 or sample.table.header:
        return False
    if all(map(str.isdecimal, cells)):  # items known by number
        return len(lengths) > 3 and len(set(cells)) > 20
    if all(any(map(str.isdigit, row[0])) for row in rows[1:]):  # the basket's number or size
        rows = [row[1:] for row in rows if row[1:]]
    first, later = [row[0] for row in rows], [cell for row in rows for cell in row[1:]]
    is_text = sum(sample.types[cell] == "text" for cell in later) > 0.9 * len(later)
    is_shifted = {row[1] for row in rows if row[1:]} & {cell for row in rows for cell in row[2:]}
    is_shared = 4 * sum(map(set(later).__contains__, first)) >= len(rows)
    return is_text and (is_shared or bool(is_shifted and len(set(first)) < 0.7 * len(first)))


class BasketReading(Reading):
    description = "one basket in each row"

    def __init__(self, sample: Sample) -> None:
        sample.options.refuse("baskets", "amount_col", "value_col", "users_in", "keep_cols")
        taken = {*sample.reasons, *sample.given.values()}
        free = sample.free() if sample.header else [c for c in sample.columns if c not in taken]
        super().__init__(sample, times := find_times(sample))
        free = [c for c in free if not (c.is_time or c.role == "time" or c in (times or ()))]
        self.user = sample.given.get("user") or next((c for c in free if c.role == "user"), None)
        items = [c for c in free if c is not self.user]
        named = [column for column in items if column.role == "item" and column.texts]
        if len(named) == 1 and all(c.header and not c.header[-1].isdigit() for c in items):
            items = named  # unlike "Item 1, Item 2", the other headers name something else
        elif len(items) > 1:
            first, second = items[:2]
            # The basket's own number, or its size, may stand before its items.
            is_number = first.is_numeric and not first.texts and second.texts and not second.numbers
            if is_number or words_in(first.header)[-1:] in (["id"], ["no"]):
                del items[0]
        self.columns = [sample.given["item"]] if "item" in sample.given else items
        self.roles = {self.user: "user"} if self.user else {}
        self.roles |= dict.fromkeys(self.columns, "item")
        self.users, self.items = self.id_reader("user", self.user), self.name_reader("item")
        sizes = {
            len(self._cells(row)) for row in zip(*(c.cells for c in sample.columns), strict=True)
        }
        if len(sample.rows) > 2 and max(sizes) == 1 and not (self.user or sample.options.user):
            column = give("with the column that names the basket", kind="purchase", user_col=None)
            problem = "each line has one item, so no line is a basket."
            raise sample.unclear(problem, "leave out " + option("baskets") + " and " + column)

    def read(self) -> Iterator[EventBatch]:
        kind, width = read_kind(self.options.kind or "purchase"), len(self.sample.columns)
        for rows, lines in self.sample.chunks():
            keep = [not self.is_filler(row, line) for row, line in zip(rows, lines, strict=True)]
            chunk = Chunk([[*row, *[""] * (width - len(row))] for row in rows], lines).where(keep)
            times = self.times_of(chunk) or [None] * len(chunk.rows)
            events = [
                (user, item, kind, 1.0, time, line)
                for time, row, line in zip(times, *chunk, strict=True)
                if (user := self._buyer(row, line))
                for cell in self._cells(row)
                if (item := self.checked(self.items, cell, line, None))
            ]
            if events:
                yield EventBatch(*map(list, zip(*events, strict=True)))

    def _buyer(self, row: TextRow, line: int) -> str | None:
        if self.user:
            return self.checked(self.users, row[self.user.index], line, self.user)
        if self.options.user:
            return self.options.user
        self.numbered_users.add(name := f"Basket {len(self.numbered_users) + 1}")
        return name

    def _cells(self, row: TextRow) -> list[str]:
        cells = [*(row[column.index] for column in self.columns), *row[len(self.sample.columns) :]]
        if len(self.columns) == len(cells) == 1:  # the whole basket in one cell
            cells = re.split("[,;|]", cells[0].removeprefix(NESTED))
        return list(filter(str.strip, cells))

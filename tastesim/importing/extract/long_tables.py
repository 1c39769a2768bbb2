"""The rows of a long table, which has one rating or event in each, read a column at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, islice
from typing import Any
from unicodedata import category, normalize

from tastesim.importing.extract.reading import Reading, joined
from tastesim.importing.headers import is_fact, key, meaning
from tastesim.importing.layout.cells import CellError, Memo, read_kind
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.long_layout import LongLayout, find_long
from tastesim.importing.layout.sample import LeftOut, Sample
from tastesim.importing.read_options import give
from tastesim.importing.rows import EventBatch, RatingBatch, Work
from tastesim.importing.table import Chunk, TextRow, cells_at
from tastesim.messages import Message, hint
from tastesim.options import MAX_VALUE
from tastesim.text import quoted

_CHUNKS_AT_ONCE = 500  # while looking for namesakes; about 15 MB of text


class LongReading(Reading):
    def __init__(self, sample: Sample, layout: LongLayout) -> None:
        super().__init__(sample, layout.times)
        self.layout, site, options = layout, layout.site, sample.options
        row = "event" if layout.kind or options.kind else "like" if options.likes else "rating"
        self.description = f"an export from {site.name}" if site else f"one {row} in each row"
        if site and options.wants_ratings:
            self.scale = self.scale or (site.scale[0], site.scale[1])
        self.roles = dict.fromkeys(layout.user, "user")
        for role in ("item", "rating", "kind", "amount", "value", "title"):
            if column := getattr(layout, role):
                self.roles[column] = role
        sample.reasons |= dict.fromkeys(layout.apart, LeftOut.APART)
        if layout.year:
            sample.reasons[layout.year] = LeftOut.IN_NAME
        self.users = self.id_reader("user", next(iter(layout.user), None))
        self.items = self.id_reader("item", layout.item)
        self.title_names = self.name_reader("title")
        self.kinds = Memo(read_kind)
        self.rating = layout.rating or layout.amount  # a log may keep both in one column
        rated = [self.rating] if self.rating else []
        self.values = self.rating_reader(rated, *((site.missing, site.scale) if site else ()))
        self._read_amount = self.amount_reader([layout.amount] if layout.amount else [])
        self.amounts = Memo(self._amount)
        self._read_worth = self.amount_reader([layout.value] if layout.value else [], "value")
        self.worths = Memo(self._worth)
        self._marks: dict[str, str] = {}  # the first spelling of each author or the like

    def _amount(self, cell: str) -> float | None:
        """An event with no amount counts once. One with 0 counts only if its row names its kind."""
        is_zero = any(map(str.isdigit, cell))
        return self._read_amount(cell) or (None if is_zero and not self.layout.kind else 1.0)

    def _worth(self, cell: str) -> float | None:
        """An event's value, which may stand beside a currency's sign."""
        number = "".join(each for each in cell if category(each) != "Sc")
        if abs((value := self._read_worth(number)) or 0) > MAX_VALUE:
            raise CellError(f"{quoted(cell)} is over {MAX_VALUE:,.0f}.", "Use a larger unit.")
        return value

    def _events(self, chunk: Chunk) -> EventBatch:
        layout = self.layout
        batch, rows = self._batch(chunk, layout.amount, self.amounts)
        kinds: list[Any] = (
            [read_kind(self.options.kind or "")] * len(rows)
            if not layout.kind
            else self.kinds.of(cells_at(rows, layout.kind.index))
        )
        cells = (
            zip(cells_at(rows, layout.value.index), batch.lines, strict=True)
            if layout.value
            else ()
        )
        values = [self.checked(self.worths, cell, line, layout.value) for cell, line in cells]
        return self.as_events(batch, kinds, values)

    def read(self) -> Iterator[RatingBatch | EventBatch]:
        layout, kind = self.layout, self.options.kind
        needed = [*layout.user, layout.item, *filter(None, [layout.kind or layout.rating])]
        chunks = self.even_chunks(needed)
        if layout.year or layout.apart or layout.spare_times:
            chunks = self._with_full_names(chunks)
        for chunk in chunks:
            if layout.kind:
                yield from self._by_kind(chunk, layout.kind)
            elif kind:
                yield self._events(chunk)
            else:
                yield self._batch(chunk, layout.rating, self.values)[0]
        for name, line in self.sample.table.late_columns.items():
            role, rank = meaning(name)
            is_outranked = (
                layout.rating and layout.rating.role == role and layout.rating.rank < rank
            )
            if role in ("rating", "time", "count", "kind") and not (is_outranked or is_fact(name)):
                self.refuse_late_key(name, line)
        yield from self._watched()

    def _watched(self) -> Iterator[RatingBatch | EventBatch]:
        """The events in a second file of a site's download."""
        name = self.layout.site and self.layout.site.watched
        if name and self.options.wants_ratings and (table := self.sample.table.sibling(name)):
            options = replace(self.options, kind="watch", rating_col=None, ignore_cols=(), words=())
            if (sample := Sample(table, options)).columns:
                yield from (reading := LongReading(sample, find_long(sample))).read()
                self.skipped += reading.skipped
                self.first_skipped += reading.first_skipped
                self.sample.notes.append(f"The rows of {name} are watch events.")

    def _by_kind(self, chunk: Chunk, column: Column) -> Iterator[RatingBatch | EventBatch]:
        """The ratings and the events of a log that has a column of kinds."""
        kinds = self.kinds.of(cells_at(chunk.rows, column.index))
        rated = None
        if None in kinds or "rating" in kinds:
            for kind, row, line in zip(kinds, *chunk, strict=True):
                if kind is None and not self._is_no_data(row, line):
                    self.checked(self.kinds, row[column.index], line, column)
                elif kind == "rating" and self.rating is None:
                    fault = Message("No column holds this rating.", hint(give(rating_col=None)))
                    self.bad(line, column, fault)
            if self.rating:
                of_ratings = chunk.where([kind == "rating" for kind in kinds])
                rated, _ = self._batch(of_ratings, self.rating, self.values)
            chunk = chunk.where([kind not in (None, "rating") for kind in kinds])
        events = self._events(chunk)
        if rated:
            yield replace(rated, between=events)
        yield events

    def _batch(
        self, chunk: Chunk, column: Column | None, memo: Memo[float]
    ) -> tuple[RatingBatch, Sequence[TextRow]]:
        """The chunk's numbers in `column`, and the rows that gave them."""
        layout, rows = self.layout, chunk.rows
        # These lists hold None for each cell without a value, until its row is dropped below.
        users: list[Any] = [self.options.user] * len(rows)
        if len(layout.user) == 1:
            users = self.users.of(cells_at(rows, layout.user[0].index))
        elif layout.user:
            users = self.users.of(joined(row, layout.user) for row in rows)
        items: list[Any] = self.items.of(cells_at(rows, layout.item.index))
        values: list[Any] = memo.of(cells_at(rows, column.index)) if column else [1.0] * len(rows)
        # With no column of numbers, a repeated header has no cell that fails to be read.
        header = layout.item.header if column is None and not self.sample.is_own else None
        has_gap = not all(values) and None in values  # The first test is much the quicker.
        if not (all(users) and all(items)) or has_gap or (header and header in items):
            keep = []
            for user, item, value, row, line in zip(users, items, values, *chunk, strict=True):
                is_whole = bool(user and item) and value is not None
                keep.append(is_whole and not (item == header and self.is_filler(row, line)))
                if item and value and not user and self.has_listed_enough:
                    self.skipped += 1  # quickly, since a quarter of a shop's rows may be guests'
                elif not is_whole:
                    self._account_for(row, line, column, memo)
            chunk = chunk.where(keep)
            users, items, values = (list(compress(each, keep)) for each in (users, items, values))
        if layout.title and (untitled := set(items).difference(self.titles)):
            for item, cell in zip(items, cells_at(chunk.rows, layout.title.index), strict=True):
                if item in untitled and (title := self.title_names[cell]):
                    self.titles.setdefault(item, title)
        return RatingBatch(users, items, values, self.times_of(chunk), chunk.lines), chunk.rows

    def _is_no_data(self, row: TextRow, line: int) -> bool:
        user = joined(row, self.layout.user) or self.options.user
        return self.is_no_data(row, line, not (user and row[self.layout.item.index].strip()))

    def _account_for(
        self, row: TextRow, line: int, column: Column | None, memo: Memo[float]
    ) -> None:
        """Count, skip or refuse a row that lacks its user, its item or its number."""
        layout = self.layout
        user, item = joined(row, layout.user), row[layout.item.index]
        if self._is_no_data(row, line):
            return
        if column and (fault := memo.fault(row[column.index])):
            pair = f"{quoted(user)} on {quoted(item)}: " if self.sample.table.keyed else ""
            self.bad(line, column, pair + fault if pair else fault)
        elif column and memo[row[column.index]] is None:
            self.unrated += 1
        elif layout.user and (fault := self.users.fault(user)):
            self.bad(line, layout.user[0], fault)
        else:
            self.bad(line, layout.item, self.items.fault(item) or "No name.")

    def _with_full_names(self, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """The rows with the year in each title, namesakes kept apart, and times filled in."""
        layout, at = self.layout, self.layout.item.index
        names: dict[Work, str] = {}
        while group := list(islice(chunks, _CHUNKS_AT_ONCE)):
            rows = [list(row) for chunk in group for row in chunk.rows]
            for row in rows:
                if layout.year and row[at].strip() and (year := row[layout.year.index].strip()):
                    row[at] = f"{row[at].strip()} ({year.removesuffix('.0')})"
                if layout.times and layout.spare_times:
                    filled = filter(str.strip, (row[column.index] for column in layout.spare_times))
                    row[layout.times.column.index] = next(filled, "")
            if layout.apart:
                self._keep_apart(rows, names)
            yield Chunk(rows, list(chain.from_iterable(chunk.lines for chunk in group)))

    def _keep_apart(self, rows: list[list[str]], names: dict[Work, str]) -> None:
        """Add the author or the like to a title that several works have.

        `names` holds the name of each work so far. A work keeps the name that it first got.
        """
        layout, at = self.layout, self.layout.item.index
        if layout.rating and not layout.kind:
            rows = [row for row in rows if self.values[row[layout.rating.index]] is not None]
        cells = [(row[at], joined(row, layout.apart)) for row in rows]
        works = {}
        for title, mark in dict.fromkeys(cells):
            spelling = self._marks.setdefault(key(mark) or mark, " ".join(mark.split()))
            works[title, mark] = Work(normalize("NFC", title.strip()), layout.marked_as, spelling)
        namesakes = Counter(work.title for work in {*names, *works.values()})
        for work in works.values():
            if work not in names and work.title and work.mark:
                name = names[work] = work.full_name if namesakes[work.title] > 1 else work.title
                if name != work.title:
                    note = f"Several works are named {quoted(work.title)}: one is {quoted(name)}."
                    self.sample.note_one_of_many(note)
                self.works[name] = work
        renamed = {pair: names.get(work, pair[0]) for pair, work in works.items()}
        for row, pair in zip(rows, cells, strict=True):
            row[at] = renamed[pair]

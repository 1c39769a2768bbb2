"""A long table's rows to ratings, a column of a chunk at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress, repeat
from operator import is_, not_
from typing import Any, TypeVar

from tastesim.importing.extract.tally import Tally
from tastesim.importing.headers import is_margin
from tastesim.importing.layout.cells import Memo, RatingReader, read_name
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.dates import unix_times
from tastesim.importing.layout.header_row import is_comment
from tastesim.importing.layout.layouts import LongLayout
from tastesim.importing.layout.sample import Sample
from tastesim.importing.layout.sites import with_full_names
from tastesim.importing.rows import RatingBatch
from tastesim.importing.table import Chunk, Row, cells_at, is_blank
from tastesim.text import quoted

T = TypeVar("T")


def joined(row: Row, parts: Sequence[Column]) -> str:
    return " ".join(filter(None, (row[column.index].strip() for column in parts)))


def name_memo(sample: Sample, kind: str) -> Memo[str]:
    return Memo(partial(read_name, kind=kind, guarded=sample.table.separator is not None))


class LongRatings:
    def __init__(self, sample: Sample, layout: LongLayout, tally: Tally) -> None:
        self.sample, self.layout, self.tally = sample, layout, tally
        options, site = sample.options, layout.site
        self.users, self.items = name_memo(sample, "user"), name_memo(sample, "item")
        self.ratings = Memo(
            RatingReader(
                [*options.missing, *(site.missing if site else ())],
                options.likes,
                sample.has_decimal_commas([layout.rating] if layout.rating else []),
                (site.scale[0], site.scale[1]) if site else None,
            )
        )
        self.times = Memo(layout.times.read) if layout.times else None

    def __iter__(self) -> Iterator[RatingBatch]:
        layout = self.layout
        needed = [*layout.user, layout.item, *([layout.rating] if layout.rating else [])]
        for chunk in with_full_names(self.sample, layout, self.tally.even_chunks(needed)):
            batch = self._batch(chunk)
            if batch.users:
                yield batch

    def _batch(self, chunk: Chunk) -> RatingBatch:
        rows, lines = chunk
        layout = self.layout
        # Each list holds None for a cell without a value, until those rows are dropped below.
        users: list[Any] = [self.sample.options.user] * len(rows)
        if len(layout.user) == 1:
            users = self.users.of(cells_at(rows, layout.user[0].index))
        elif layout.user:
            users = self.users.of(joined(row, layout.user) for row in rows)
        items: list[Any] = self.items.of(cells_at(rows, layout.item.index))
        ratings: list[Any] = [1.0] * len(rows)
        if layout.rating:
            ratings = self.ratings.of(cells_at(rows, layout.rating.index))
        gaps = _gaps(users, self.users) | _gaps(items, self.items) | _gaps(ratings, self.ratings)
        if gaps:
            for at in sorted(gaps):
                self._account_for(rows[at], lines[at])
            keep = list(map(not_, map(gaps.__contains__, range(len(rows)))))
            rows, lines = _kept(rows, keep), _kept(lines, keep)
            users, items, ratings = _kept(users, keep), _kept(items, keep), _kept(ratings, keep)
        return RatingBatch(users, items, ratings, self._times(rows, lines), lines)

    def _times(self, rows: Sequence[Row], lines: Sequence[int]) -> list[int | None] | None:
        if self.layout.times is None or self.times is None:
            return None
        column = self.layout.times.column
        cells = cells_at(rows, column.index)
        times = unix_times(cells) or self.times.of(cells)
        if self.times.has_faults:
            for at in sorted(_gaps(times, self.times)):
                if fault := self.times.fault(cells[at]):
                    fix = f", or give --ignore-col {column.index + 1}"
                    self.tally.bad(lines[at], column, fault + fix)
        return times

    def _account_for(self, row: Row, line: int) -> None:
        """Say why a row gives no rating."""
        layout, tally = self.layout, self.tally
        user, item = joined(row, layout.user), row[layout.item.index].strip()
        rating = row[layout.rating.index] if layout.rating else "1"
        if user and item and self.ratings[rating] is None and not self.ratings.has_faults:
            tally.unrated += 1
        elif is_blank(row) or tally.is_header(row, line):
            pass
        elif is_comment(row):
            tally.leave_out(line, "a remark")
        elif not (user and item) and any(is_margin(cell, False) for cell in row):
            tally.leave_out(line, f"sums up the other rows: {quoted(' '.join(row).strip())}")
        elif fault := self.ratings.fault(rating):
            pair = f"{quoted(user)} on {quoted(item)}: " if self.sample.table.keyed else ""
            tally.bad(line, layout.rating, pair + fault)
        elif self.ratings[rating] is None:
            tally.unrated += 1
        elif layout.user and (fault := self.users.fault(user)):
            tally.bad(line, layout.user[0], fault)
        else:
            tally.bad(line, layout.item, self.items.fault(row[layout.item.index]) or "No name")


def _gaps(values: list[Any], memo: Memo[Any]) -> set[int]:
    if not memo.has_gaps:
        return set()
    return set(compress(range(len(values)), map(is_, values, repeat(None))))


def _kept(values: Sequence[T], keep: list[bool]) -> list[T]:
    return list(compress(values, keep))

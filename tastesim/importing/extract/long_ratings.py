"""A long table's rows to ratings or events, a column of a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, repeat
from operator import is_, not_
from typing import Any, TypeVar, cast

from tastesim.importing.extract.omissions import Omissions
from tastesim.importing.headers import is_margin
from tastesim.importing.layout.cells import Memo, RatingReader, are_float_ids, read_kind, read_name
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.dates import unix_times
from tastesim.importing.layout.header_row import is_comment
from tastesim.importing.layout.layouts import LeftOut, LongLayout, SiteExport
from tastesim.importing.layout.sample import Sample
from tastesim.importing.layout.sites import with_full_names
from tastesim.importing.read_options import give
from tastesim.importing.rows import EventBatch, RatingBatch
from tastesim.importing.table import Chunk, TextRow, cells_at, is_blank
from tastesim.messages import Message, hint
from tastesim.text import quoted

T = TypeVar("T")

_TAKEN_BACK = dict.fromkeys(("purchase", "refund"), "refund")
_TAKEN_BACK |= dict.fromkeys(("cart", "remove_from_cart"), "remove_from_cart")


def joined(row: TextRow, parts: Sequence[Column]) -> str:
    return " ".join(filter(None, (row[column.index].strip() for column in parts)))


def name_memo(sample: Sample, kind: str, column: Column | None = None) -> Memo[str]:
    """With a `column`, ids that all end in .0 lose it."""
    floats = column is not None and not sample.is_own and are_float_ids(column.filled)
    guarded = sample.table.separator is not None
    return Memo(partial(read_name, kind=kind, guarded=guarded, floats=floats))


def value_memo(
    sample: Sample, columns: list[Column], amounts: bool = False, site: SiteExport | None = None
) -> Memo[float]:
    options = sample.options
    is_downward = options.scale is not None and options.scale[0] > options.scale[1]
    read = RatingReader(
        [*options.missing, *(site.missing if site else ())],
        "amount" if amounts else "like" if options.likes else "rating",
        sample.has_decimal_commas(columns),
        None if amounts else options.scale if is_downward else site.scale if site else None,
        () if amounts else options.words,
    )
    return Memo(read)


def as_events(batch: RatingBatch, kinds: list[str], omitted: Omissions) -> EventBatch:
    """A batch whose numbers are amounts. A negative one takes back what its kind did."""
    columns: list[Any] = [batch.users, batch.items, kinds, batch.ratings, batch.times, batch.lines]
    if min(batch.ratings, default=0) < 0:
        keep = [True] * len(kinds)
        for at in compress(range(len(kinds)), map((0.0).__gt__, batch.ratings)):
            if kinds[at] not in _TAKEN_BACK:
                omitted.bad(
                    batch.lines[at], None, f"The amount of a {kinds[at]} cannot be negative."
                )
                keep[at] = False
            kinds[at] = _TAKEN_BACK.get(kinds[at], "")
        columns[3] = list(map(abs, batch.ratings))
        columns = [each and _kept(each, keep) for each in columns]
    return EventBatch(*columns)


class LongRatings:
    def __init__(self, sample: Sample, layout: LongLayout, omitted: Omissions) -> None:
        self.sample, self.layout, self.omitted = sample, layout, omitted
        self.users = name_memo(sample, "user", *layout.user[:1])
        self.items = name_memo(sample, "item", layout.item)
        self.rating = layout.rating or layout.amount  # a log may keep both in one column
        self.ratings = value_memo(sample, [self.rating] if self.rating else [], site=layout.site)
        read = value_memo(sample, [layout.amount] if layout.amount else [], amounts=True).read
        # An event with no amount counts once. So does one with 0, if its own row names its kind.
        self.amounts = Memo(
            lambda cell: (
                read(cell) or (None if any(map(str.isdigit, cell)) and not layout.kind else 1.0)
            )
        )
        self.kinds = Memo(read_kind)
        self.times = Memo(layout.times.read) if layout.times else None
        self.titles: dict[str, str] = {}
        self.title_names = name_memo(sample, "title")

    def __iter__(self) -> Iterator[RatingBatch | EventBatch]:
        layout, kind = self.layout, self.sample.options.kind
        needed = [*layout.user, layout.item, *filter(None, [layout.kind or layout.rating])]
        for chunk in with_full_names(self.sample, layout, self.omitted.even_chunks(needed)):
            if layout.kind:
                yield from self._by_kind(chunk, layout.kind)
            elif kind:
                batch, _ = self._batch(chunk, layout.amount, self.amounts)
                yield as_events(batch, [read_kind(kind)] * len(batch.users), self.omitted)
            else:
                yield self._batch(chunk, layout.rating, self.ratings)[0]

    def _by_kind(self, chunk: Chunk, column: Column) -> Iterator[RatingBatch | EventBatch]:
        kinds = self.kinds.of(cells_at(chunk.rows, column.index))
        rated = None
        if not {None, "rating"}.isdisjoint(kinds):
            for kind, row, line in zip(kinds, *chunk, strict=True):
                if kind is None and not self._is_no_data(row, line):
                    self.omitted.bad(line, column, self.kinds.fault(row[column.index]) or "")
                elif kind == "rating" and self.rating is None:
                    self.omitted.bad(
                        line,
                        column,
                        Message("No column holds this rating.", hint(give(rating_col=None))),
                    )
            if self.rating:
                of_ratings = _where(chunk, [kind == "rating" for kind in kinds])
                rated, _ = self._batch(of_ratings, self.rating, self.ratings)
            chunk = _where(chunk, [kind not in (None, "rating") for kind in kinds])
        batch, rows = self._batch(chunk, self.layout.amount, self.amounts)
        events = as_events(
            batch, cast(list[str], self.kinds.of(cells_at(rows, column.index))), self.omitted
        )
        if rated:
            yield replace(rated, between=events)
        yield events

    def _batch(
        self, chunk: Chunk, column: Column | None, memo: Memo[float]
    ) -> tuple[RatingBatch, Sequence[TextRow]]:
        """The chunk's numbers in `column`, and the rows that gave them."""
        rows, lines = chunk
        layout = self.layout
        # Each list holds None for a cell without a value, until those rows are dropped below.
        users: Sequence[Any] = [self.sample.options.user] * len(rows)
        if len(layout.user) == 1:
            users = _read(self.users, rows, layout.user[0])
        elif layout.user:
            users = self.users.of(joined(row, layout.user) for row in rows)
        items = _read(self.items, rows, layout.item)
        values = _read(memo, rows, column) if column else [1.0] * len(rows)
        gaps = _gaps(users, self.users) | _gaps(items, self.items) | _gaps(values, memo)
        if (
            column is None and layout.item.header in items and not self.sample.is_own
        ):  # then no cell of a repeated header is a fault
            gaps |= {
                at
                for at, item in enumerate(items)
                if item == layout.item.header and self._is_no_data(rows[at], lines[at])
            }
        if gaps:
            for at in sorted(gaps):
                if self.omitted.only_counts and items[at] and values[at] and not users[at]:
                    self.omitted.skipped += 1  # a shop's guests, who may be a quarter of its rows
                else:
                    self._account_for(rows[at], lines[at], column, memo)
            keep = list(map(not_, map(gaps.__contains__, range(len(rows)))))
            rows, lines = _where(chunk, keep)
            users, items, values = _kept(users, keep), _kept(items, keep), _kept(values, keep)
        if layout.title and (untitled := set(items).difference(self.titles)):
            for item, cell in zip(items, cells_at(rows, layout.title.index), strict=True):
                if item in untitled and (title := self.title_names[cell]):
                    self.titles.setdefault(item, title)
        return RatingBatch(users, items, values, self._times(rows, lines), lines), rows

    def _times(self, rows: Sequence[TextRow], lines: Sequence[int]) -> list[float | None] | None:
        if self.layout.times is None or self.times is None:
            return None
        column = self.layout.times.column
        cells = cells_at(rows, column.index)
        times = unix_times(cells) or self.times.of(cells)
        if self.times.has_faults:
            for at in sorted(_gaps(times, self.times)):
                if fault := self.times.fault(cells[at]):
                    self.omitted.bad(lines[at], column, fault, can_ignore=True)
        return times

    def _is_no_data(self, row: TextRow, line: int) -> bool:
        layout, omitted = self.layout, self.omitted
        names = joined(row, layout.user) or self.sample.options.user, row[layout.item.index].strip()
        if is_blank(row) or omitted.is_header(row, line):
            return True
        if is_comment(row):
            omitted.leave_out(line, "a remark")
        elif not all(names) and any(is_margin(cell or "", False) for cell in (*names, row[0])):
            omitted.leave_out(line, f"{LeftOut.SUMMARY}: {quoted(' '.join(row).strip())}")
        else:
            return False
        return True

    def _account_for(
        self, row: TextRow, line: int, column: Column | None, memo: Memo[float]
    ) -> None:
        """Say why a row gives no rating or event."""
        layout, omitted = self.layout, self.omitted
        user, item = joined(row, layout.user), row[layout.item.index].strip()
        cell = row[column.index] if column else "1"
        if user and item and column and memo[cell] is None and not memo.has_faults:
            omitted.unrated += 1
        elif self._is_no_data(row, line):
            pass
        elif column and (fault := memo.fault(cell)):
            pair = f"{quoted(user)} on {quoted(item)}: " if self.sample.table.keyed else ""
            omitted.bad(line, column, pair + fault if pair else fault)
        elif column and memo[cell] is None:
            omitted.unrated += 1
        elif layout.user and (fault := self.users.fault(user)):
            omitted.bad(line, layout.user[0], fault)
        else:
            omitted.bad(line, layout.item, self.items.fault(row[layout.item.index]) or "No name.")


def _where(chunk: Chunk, keep: list[bool]) -> Chunk:
    return Chunk(_kept(chunk.rows, keep), _kept(chunk.lines, keep))


def _read(memo: Memo[Any], rows: Sequence[TextRow], column: Column) -> Sequence[Any]:
    return memo.of(cells_at(rows, column.index))


def _gaps(values: Sequence[Any], memo: Memo[Any]) -> set[int]:
    if not (memo.has_gaps and None in values):
        return set()
    return set(compress(range(len(values)), map(is_, values, repeat(None))))


def _kept(values: Sequence[T], keep: list[bool]) -> list[T]:
    return list(compress(values, keep))

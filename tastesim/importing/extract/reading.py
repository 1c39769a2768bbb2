"""What every layout's pass over the rows shares: reading cells, and reporting what is left out."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress, islice
from typing import Any, Literal, TypeVar

from tastesim.errors import InputError
from tastesim.importing.headers import is_margin
from tastesim.importing.layout.cells import CellError, Memo, RatingReader, are_float_ids, read_name
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.dates import read_clock, unix_times
from tastesim.importing.layout.header_row import is_comment
from tastesim.importing.layout.sample import LeftOut, Sample
from tastesim.importing.layout.times import Times
from tastesim.importing.read_options import give
from tastesim.importing.rows import EventBatch, RatingBatch, SourceReport, Work
from tastesim.importing.table import Chunk, TextRow, cells_at, is_blank, widths_of
from tastesim.messages import Message, hint
from tastesim.text import quoted

T = TypeVar("T")

_LISTED = 10  # bad rows that the report quotes
_TAKEN_BACK = dict.fromkeys(("purchase", "refund"), "refund")
_TAKEN_BACK |= dict.fromkeys(("cart", "remove_from_cart"), "remove_from_cart")


class Reading:
    """One pass over a source. This class itself reads an empty one.

    `works`, `titles`, `numbered_users` and the report are complete once the batches are read.
    """

    description = "an empty source"
    can_skip = True  # whether the command that reads it has `skip_bad`

    def __init__(self, sample: Sample, times: Times | None = None) -> None:
        self.sample, self.options = sample, sample.options
        self.label, self.unit = sample.table.label, sample.table.unit
        scale = (1.0, float(len(self.options.words))) if self.options.words else self.options.scale
        self.scale = (min(scale), max(scale)) if scale else None  # only where it is declared
        self.item_order: list[str] = []  # only where the source keeps the order that decides ties
        self.works: dict[str, Work] = {}  # by item name
        self.titles: dict[str, str] = {}  # by item name
        self.numbered_users: set[str] = set()  # named by their place, as "Response 1" is
        self.roles: dict[Column, str] = {}
        self.grid_names: dict[Column, str] = {}  # the user or item that each column rates
        self.values = Memo(RatingReader())
        self.unrated = self.skipped = 0
        self.first_skipped: list[str] = []
        self._times = {times.column: Memo(times.read)} if times else {}
        if times and times.clock:
            self._times[times.clock] = Memo(read_clock)

    @property
    def done(self) -> float | None:
        """The share of the source that has been read, if its size is known."""
        return self.sample.table.done()

    def batches(self) -> Iterator[RatingBatch | EventBatch]:
        """The ratings and events in the source's order. They can be read once."""
        yield from (batch for batch in self.read() if batch.users)

    def read(self) -> Iterator[RatingBatch | EventBatch]:
        return iter(())

    def name_reader(self, kind: str, column: Column | None = None) -> Memo[str]:
        """Reads names. Those of a `column` of ids that all end in .0 lose that ending."""
        floats = column is not None and not self.sample.is_own and are_float_ids(column.filled)
        guarded = self.sample.table.separator is not None
        return Memo(partial(read_name, kind=kind, guarded=guarded, floats=floats))

    def id_reader(self, kind: str, column: Column | None) -> Memo[str]:
        """Reads a column that names a user or an item in each row, where some rows have none."""
        names = self.name_reader(kind, column)
        is_nobody = self.sample.nobody_in(column) if column else lambda cell: False

        def read(cell: str) -> str | None:
            if (name := names.read(cell)) and is_nobody(name):
                fix = hint(give("if it is a name", missing="none"))
                raise CellError(f"{quoted(name)} seems to mean that the row has no {kind}.", fix)
            return name

        return Memo(read)

    def rating_reader(
        self, columns: list[Column], missing: Sequence[str] = (), scale: Sequence[float] = ()
    ) -> Memo[float]:
        """Reads ratings or likes. A site's export has a `scale` and `missing` values of its own."""
        options = self.options
        is_ranking = options.scale is not None and options.scale[0] > options.scale[1]
        read = RatingReader(
            [*options.missing, *missing],
            "like" if options.likes else "rating",
            self.sample.decimal_marks(columns),
            options.scale if is_ranking else scale,
            options.words,
        )
        return Memo(read)

    def amount_reader(
        self, columns: list[Column], noun: Literal["amount", "value"] = "amount"
    ) -> RatingReader:
        marks = self.sample.decimal_marks(columns, are_amounts=True)
        return RatingReader(self.options.missing, noun, marks)

    def checked(self, memo: Memo[T], cell: str, line: int, column: Column | None) -> T | None:
        """A cell's value. One that cannot be read is refused or skipped."""
        if fault := memo.fault(cell):
            self.bad(line, column, fault)
        return memo[cell]

    def times_of(self, chunk: Chunk) -> list[float | None] | None:
        parts = []  # the dates, and perhaps the times of day
        for column, memo in self._times.items():
            cells = cells_at(chunk.rows, column.index)
            parts.append(unix_times(cells) or memo.of(cells))
            for cell, line in zip(cells, chunk.lines, strict=True) if memo.has_faults else ():
                if fault := memo.fault(cell):
                    self.bad(line, column, fault, can_ignore="time" not in self.sample.given)
        if len(parts) < 2:
            return next(iter(parts), None)
        return [day and day + (clock or 0) for day, clock in zip(*parts, strict=True)]

    def as_events(
        self, batch: RatingBatch, kinds: list[str], values: Sequence[float | None] = ()
    ) -> EventBatch:
        """A batch whose numbers are amounts. A negative purchase is a refund, and so on."""
        amounts, lines = batch.ratings, batch.lines
        columns: list[Any] = [batch.users, batch.items, kinds, amounts, batch.times, lines]
        columns.append([value and abs(value) for value in values] or None)
        if negative := [
            (at, noun)
            for noun, numbers in (("amount", amounts), ("value", values))
            if min(filter(None, numbers), default=0) < 0
            for at, number in enumerate(numbers)
            if number and number < 0
        ]:
            for at, noun in negative:
                if kinds[at] and kinds[at] not in _TAKEN_BACK:
                    self.bad(lines[at], None, f"The {noun} of a {kinds[at]} cannot be negative.")
                kinds[at] = _TAKEN_BACK.get(kinds[at], "")
            columns[3] = list(map(abs, amounts))
            columns = [each and list(compress(each, kinds)) for each in columns]
        return EventBatch(*columns)

    @property
    def has_listed_enough(self) -> bool:
        return len(self.first_skipped) >= _LISTED

    def bad(self, line: int, column: Column | None, fault: str, can_ignore: bool = False) -> None:
        """Refuse a row or a cell, or with `skip_bad` count it."""
        self.skipped += 1
        if self.has_listed_enough:
            return
        place = self.sample.table.place(line) + (f", {column.shown}" if column else "")
        cause, *hints = (fault.cause, *fault.hints) if isinstance(fault, Message) else (fault,)
        if not self.options.skip_bad:
            ways = [give("to leave out what cannot be read", skip_bad=True)] * self.can_skip
            if column and can_ignore:
                ways.append(give("to leave out the column", ignore_cols=column.ref))
            raise InputError(f"{place}: {cause}", *hints, hint(*ways))
        self.first_skipped.append(f"{place}: {cause}")

    def leave_out(self, line: int, why: str) -> None:
        if len(self.sample.left_out) < 5 * _LISTED:
            self.sample.left_out[f"{self.unit} {line}"] = why

    def is_filler(self, row: TextRow, line: int) -> bool:
        """Whether a row is blank, a remark, or the header again, as in files that were joined."""
        if [cell.strip(" \ufeff") for cell in row] == self.sample.header:
            self.leave_out(line, "the header again")
        elif is_comment(row) and not self.sample.is_own:
            self.leave_out(line, "a remark")
        else:
            return is_blank(row)
        return True

    def is_no_data(self, row: TextRow, line: int, lacks_name: bool) -> bool:
        """Whether a row is filler or a total. Only a row that lacks a name can be a total."""
        if lacks_name and any(is_margin(cell, False) for cell in islice(filter(None, row), 2)):
            self.leave_out(line, f"{LeftOut.SUMMARY}: {quoted(' '.join(row).strip())}")
            return True
        return self.is_filler(row, line)

    def even_chunks(self, needed: Sequence[Column]) -> Iterator[Chunk]:
        """The table's rows, each with one cell for each column. A row must reach `needed`."""
        columns = self.sample.columns
        if self.sample.table.separator == " ":  # a missing cell would shift those after it
            needed = [column for column in columns if column.header or column.filled]
        least = 1 + max((column.index for column in needed), default=0)
        for chunk in self.sample.chunks():
            if widths_of(chunk.rows) != {len(columns)}:
                rows = [self._fitted(row, line, least) for row, line in zip(*chunk, strict=True)]
                chunk = Chunk(rows, chunk.lines).where(rows)
            if chunk.rows:
                yield chunk

    def _fitted(self, row: TextRow, line: int, least: int) -> TextRow:
        """The row at the table's width, or with no cells if it is left out."""
        sample, width = self.sample, len(self.sample.columns)
        if len(row) == width:
            return row
        if self.is_filler(row, line):
            return ()
        # In "Sam,Phoenix,4,5," a decimal comma has pushed an empty last cell out.
        is_pushed = len(row) > max(width, sample.usual_width) > 3 and row[width - 1].isdigit()
        is_pushed = is_pushed and sample.table.separator == ","
        if least <= len(row) and is_blank(row[width:]) and not is_pushed:
            return [*row[:width], *[""] * (width - len(row))]
        shown = quoted((sample.table.separator or ", ").join(row))
        cause = f"{shown} has {len(row):,} cell(s) where the table has {width:,}."
        too_wide = "Put quotes around a name or a number that holds the separator."
        self.bad(line, None, Message(cause, too_wide if len(row) > width else "Complete it."))
        return ()

    def refuse_late_key(self, name: str, line: int) -> None:
        """Stop at a key that the first records lack, since the layout was found without it."""
        if name not in self.options.ignore_cols:
            raise InputError(
                f"{self.sample.table.place(line)} has the key {quoted(name)}, which none of the "
                "first records has.",
                "Add it to the first record, as null if need be.",
            )

    def understood(self) -> SourceReport:
        sample, grid_names = self.sample, self.grid_names
        roles = self.roles | dict.fromkeys(self._times, "time")
        names = dict(zip(sample.columns, sample.names, strict=True))
        used: dict[str, list[str]] = {}
        for column in (column for column in roles if column not in grid_names):
            used.setdefault(roles[column], []).append(names[column])
        reasons = {c: str(sample.reasons.get(c, LeftOut.UNUSED)) for c in names if c not in roles}
        left_out: dict[str, str] = {}
        for column in (column for column in reasons if column.header or column.filled):
            left_out[column.shown if names[column] in left_out else names[column]] = reasons[column]
        left_out |= dict.fromkeys(map(quoted, sample.table.late_columns), str(LeftOut.UNUSED))
        guessed = {c for c, why in reasons.items() if why not in (LeftOut.IGNORED, LeftOut.UNUSED)}
        return SourceReport(
            label=self.label,
            layout=self.description,
            columns=sample.names,
            roles=tuple(roles.get(column, "left_out") for column in names),
            headings=tuple(grid_names.get(column, name)[:200] for column, name in names.items()),
            reasons=tuple(reasons.get(column, "") for column in names),
            keepable=tuple(
                bool(grid_names and c in guessed and c.header and c.numbers) for c in names
            ),
            preview=sample.preview,
            used={
                role: " + ".join(parts if len(parts) < 4 else [parts[0], "...", parts[-1]])
                for role, parts in used.items()
            },
            left_out=left_out | sample.left_out,
            unrated=self.unrated,
            unrated_words=tuple(self.values.unrated),
            skipped=self.skipped,
            first_skipped=tuple(self.first_skipped),
            notes=tuple(sample.notes),
        )


def joined(row: TextRow, parts: Sequence[Column]) -> str:
    """A name that may stand in several columns, as a first and a last name do."""
    return " ".join(filter(None, (row[column.index].strip() for column in parts)))

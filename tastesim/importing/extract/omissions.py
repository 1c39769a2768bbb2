"""Rows and cells that give no rating: counted, or refused with their place."""

from collections.abc import Iterator, Sequence

from tastesim.errors import InputError
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.header_row import is_comment
from tastesim.importing.layout.sample import Sample
from tastesim.importing.read_options import give
from tastesim.importing.table import Chunk, TextRow, is_blank, widths_of
from tastesim.messages import Message, hint
from tastesim.text import quoted

_LISTED = 10
_TOO_WIDE = "Put quotes around a name or a number that holds the separator."


class Omissions:
    def __init__(self, sample: Sample, can_skip: bool = True) -> None:
        self._sample, self._can_skip = sample, can_skip
        self.unrated = 0
        self.skipped = 0
        self.first_skipped: list[str] = []

    @property
    def only_counts(self) -> bool:
        """Whether the report has listed all the faults that it will."""
        return len(self.first_skipped) >= _LISTED

    def bad(self, line: int, column: Column | None, fault: str, can_ignore: bool = False) -> None:
        self.skipped += 1
        if self.only_counts:
            return
        place = self._sample.table.place(line) + (f", {column.shown}" if column else "")
        cause, *hints = (fault.cause, *fault.hints) if isinstance(fault, Message) else (fault,)
        if not self._sample.options.skip_bad:
            ways = [give("to leave out what cannot be read", skip_bad=True)] * self._can_skip
            ways += (
                [give("to leave out the column", ignore_cols=column.ref)]
                if column and can_ignore
                else []
            )
            raise InputError(f"{place}: {cause}", *hints, hint(*ways))
        self.first_skipped.append(f"{place}: {cause}")

    def leave_out(self, line: int, why: str) -> None:
        if len(self._sample.left_out) < 5 * _LISTED:
            self._sample.left_out[f"{self._sample.table.unit} {line}"] = why

    def is_header(self, row: TextRow, line: int) -> bool:
        """Files that were joined end to end repeat their header."""
        found = [cell.strip(" \ufeff") for cell in row] == self._sample.header
        if found:
            self.leave_out(line, "the header again")
        return found

    def even_chunks(self, needed: Sequence[Column]) -> Iterator[Chunk]:
        """The table's rows, each with one cell for each column. A row must reach `needed`."""
        width = len(self._sample.columns)
        least = 1 + max((column.index for column in needed), default=0)
        if self._sample.table.separator == " ":  # a gap would shift the cells after it
            least = max(c.index for c in self._sample.columns if c.header or c.filled) + 1
        for chunk in self._sample.chunks():
            if widths_of(chunk.rows) != {width}:
                fitted = [
                    (row, line)
                    for given, line in zip(*chunk, strict=True)
                    if (row := given if len(given) == width else self._fit(given, line, least))
                ]
                chunk = Chunk([row for row, _ in fitted], [line for _, line in fitted])
            if chunk.rows:
                yield chunk

    def _fit(self, row: TextRow, line: int, least: int) -> TextRow | None:
        sample = self._sample
        width = len(sample.columns)
        if is_blank(row):
            return None
        if is_comment(row) and not sample.is_own:
            self.leave_out(line, "a remark")
            return None
        # In "Sam,Phoenix,4,5," a decimal comma has pushed an empty last cell out.
        is_pushed = len(row) > max(width, sample.usual_width) > 3 and row[width - 1].isdigit()
        is_pushed = is_pushed and sample.table.separator == ","
        if least <= len(row) and is_blank(row[width:]) and not is_pushed:
            return [*row[:width], *[""] * (width - len(row))]
        fix = _TOO_WIDE if len(row) > width else "Complete it."
        shown = quoted((sample.table.separator or ", ").join(row))
        cause = f"{shown} has {len(row):,} cell(s) where the table has {width:,}."
        self.bad(line, None, Message(cause, fix))
        return None

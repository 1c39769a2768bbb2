"""A source as rows of text: what every format becomes before its layout is known."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from operator import itemgetter
from typing import Any, NamedTuple

from tastesim.formats import CATALOG_COLUMNS, EVENT_COLUMNS, GRID_CORNER, RATING_COLUMNS

TextRow = Sequence[str]

NESTED = "\0"
"""Starts the text of a list or a dictionary, so that it passes for neither a name nor a rating."""

UNCALCULATED = f"{NESTED}=formula"
"""Stands for a workbook's formula that has no stored value."""

_CHUNK_CELLS = 4_000


class Chunk(NamedTuple):
    rows: Sequence[TextRow]
    lines: Sequence[int]

    def where(self, keep: Sequence[object]) -> "Chunk":
        return Chunk(list(compress(self.rows, keep)), list(compress(self.lines, keep)))


@dataclass(frozen=True, slots=True)
class EvenRows(Sequence[TextRow]):
    """Rows of one width, kept as columns, so that no list has to be made for each row."""

    columns: list[Sequence[str]]

    def __len__(self) -> int:
        return len(self.columns[0])

    def __iter__(self) -> Iterator[TextRow]:
        return zip(*self.columns, strict=True)

    def __getitem__(self, at: Any) -> Any:
        picked = [column[at] for column in self.columns]
        return EvenRows(picked) if isinstance(at, slice) else picked


def cells_at(rows: Sequence[TextRow], index: int) -> Sequence[str]:
    return rows.columns[index] if isinstance(rows, EvenRows) else list(map(itemgetter(index), rows))


def widths_of(rows: Sequence[TextRow]) -> set[int]:
    return {len(rows.columns)} if isinstance(rows, EvenRows) else set(map(len, rows))


@dataclass(slots=True)
class Table:
    label: str
    chunks: Iterator[Chunk]
    unit: str = "line"  # what `Chunk.lines` counts
    header: TextRow | None = None  # where the format keeps it apart from the rows
    ordered: bool = False  # a program made it, so unnamed columns are user, item, rating, time
    keyed: bool = False  # made from a dictionary such as {user: {item: rating}}
    separator: str | None = None  # of delimited text
    done: Callable[[], float | None] = lambda: None  # the share that has been read, if known
    hint: str = ""  # ends a message about the layout
    notes: list[str] = field(default_factory=list)
    sibling: Callable[[str], "Table | None"] = lambda name: None  # another file of the same zip
    # Each key that the first records lack, with the number of the first record that has it.
    late_columns: dict[str, int] = field(default_factory=dict)

    def place(self, line: int) -> str:
        return f"{self.label}, {self.unit} {line}"


def chunked(rows: Iterable[tuple[int, TextRow]]) -> Iterator[Chunk]:
    """Numbered rows, gathered into chunks of a bounded size."""
    gathered: list[TextRow] = []
    lines: list[int] = []
    cells = 0
    for line, row in rows:
        gathered.append(row)
        lines.append(line)
        cells += len(row) + 1
        if cells >= _CHUNK_CELLS:
            yield Chunk(gathered, lines)
            gathered, lines, cells = [], [], 0
    if gathered:
        yield Chunk(gathered, lines)


def is_blank(row: TextRow) -> bool:
    return not "".join(row).strip()


def is_own_header(row: TextRow) -> bool:
    """Whether tastesim wrote the table, so that nothing in it needs a guess."""
    is_catalog = tuple(row[: len(CATALOG_COLUMNS)]) == CATALOG_COLUMNS
    is_log = tuple(row) in (RATING_COLUMNS, EVENT_COLUMNS, (*EVENT_COLUMNS, "value"))
    return is_catalog or is_log or GRID_CORNER in row[:1]

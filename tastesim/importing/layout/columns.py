"""One column of a table's first rows, and what its cells look like."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tastesim.importing.headers import is_a, is_fact, meaning, role_of, words_in
from tastesim.importing.layout.cells import CellError, RatingReader, is_kind
from tastesim.importing.layout.dates import CLOCK, is_date
from tastesim.importing.read_options import ColumnName, ReadOptions
from tastesim.text import quoted

CellType = float | Literal["unrated", "mark", "text"]

_NEAR_NUMBER = re.compile(r"(?i)[~<>+-]?(\d([.,]\d)? ?([-/+?]|or|to) ?\d?|inf|nan|#.*[!?]|\0?=.*)")
# Unix time in seconds to nanoseconds, or a date such as 20240314.
_NUMERIC_TIME = re.compile(r"\d{9,10}(\d{3})?(\.\d+)?|1\d{15}(\d{3})?|(19|20)\d\d[01]\d[0-3]\d")
_HAS_CLOCK = re.compile(r"\d[:.]\d\d[:.]\d\d\b|\d:\d\d")
_CODE = re.compile(r"([^\W\d_]+)[-_ #]?\d+")
_PRODUCT = re.compile(r"B0[\dA-Z]{8}|0\d{8}[\dX]|\d{9}X|97[89]\d{10}|tt\d{7,}")  # ASIN, ISBN, IMDb
_TITLE = re.compile(r".*(\((19|20)\d\d\)|: | (of|the|and|in|to|a|for|&) ).*|(The|An?) .+")


class CellTypes(dict[str, CellType]):
    """Maps a cell to its number, or to what else it is. A "mark" is a tick, a yes or a no."""

    def __init__(self, options: ReadOptions) -> None:
        self._readers = [RatingReader(options.missing, decimal_marks=".,")]
        if options.words:
            self._readers.insert(0, RatingReader(options.missing, words=options.words))
        self._mark = RatingReader(wanted="like")
        # Most cells are refused here, and it would be slow to word a message for each.
        for reader in (*self._readers, self._mark):
            reader.refusal = lambda *_: CellError("")

    def __missing__(self, cell: str) -> CellType:
        self[cell] = found = self._work_out(cell)
        return found

    def _work_out(self, cell: str) -> CellType:
        for read in self._readers:
            with suppress(CellError):
                return "unrated" if (number := read(cell)) is None else number
        with suppress(CellError):
            self._mark(cell)
            return "text" if any(map(str.isdigit, cell)) else "mark"
        return "text"

    def has_number(self, row: Iterable[str]) -> bool:
        return any(isinstance(self[cell], float) for cell in row)


def looks_like(names: Sequence[str]) -> str | None:
    """The role, "user" or "item", that the spelling of some names gives away."""
    names = [name[:200] for name in dict.fromkeys(names)][:200]
    evidence = Counter(role_of(found[1]) for found in map(_CODE.fullmatch, names) if found)
    evidence["user"] += sum("@" in name[1:] for name in names)
    evidence["item"] += sum(map(bool, map(_PRODUCT.fullmatch, names)))
    # About a quarter of film titles have an article, a year or the like. Hardly any person has.
    evidence["item"] += 4 * sum(map(bool, map(_TITLE.fullmatch, names)))
    return next((role for role in ("user", "item") if 2 * evidence[role] > len(names)), None)


@dataclass(eq=False)
class Column:
    index: int
    header: str
    cells: Sequence[str]
    types: CellTypes
    ref: ColumnName = 0  # what an option calls it

    @property
    def name(self) -> str:
        return self.header or f"column {self.index + 1}"

    @property
    def shown(self) -> str:
        """The column as a message names it."""
        return f"column {self.index + 1}" + (f" ({quoted(self.header)})" if self.header else "")

    def __post_init__(self) -> None:
        self.role, self.rank = self.meaning = meaning(self.header)

    @cached_property
    def filled(self) -> list[str]:
        return list(filter(None, map(str.strip, self.cells)))

    @cached_property
    def values(self) -> list[float | None]:
        return [each if isinstance(each := self.types[c], float) else None for c in self.cells]

    @cached_property
    def numbers(self) -> list[float]:
        return [value for value in self.values if value is not None]

    @cached_property
    def texts(self) -> list[str]:
        return [cell for cell in self.filled if self.types[cell] == "text"]

    @cached_property
    def marks(self) -> int:
        return Counter(map(self.types.__getitem__, self.filled))["mark"]

    @property
    def is_numeric(self) -> bool:
        return bool(self.numbers) and len(self.numbers) >= len(self.texts)

    @property
    def has_only_near_numbers(self) -> bool:
        """Whether all its text, such as "3-4", was meant as ratings."""
        return all(map(_NEAR_NUMBER.fullmatch, self.texts))

    @property
    def is_small(self) -> bool:
        """Whether the numbers could be on a scale of up to ten."""
        return all(abs(number) <= 10 for number in self.numbers)

    def mostly(self, test: Callable[[str], object]) -> bool:
        """Whether most of the first cells pass a test."""
        first = self.filled[:20]
        return 2 * sum(map(bool, map(test, first))) > len(first)

    @cached_property
    def spells_dates(self) -> bool:
        return self.mostly(is_date)

    @property
    def holds_numeric_times(self) -> bool:
        return self.mostly(_NUMERIC_TIME.fullmatch)

    @property
    def holds_clocks(self) -> bool:
        return self.mostly(CLOCK.fullmatch)

    @property
    def repeats(self) -> bool:
        """Whether so many cells repeat that they cannot each name a row."""
        return 4 * self.distinct <= 3 * len(self.filled) and bool(self.filled)

    @cached_property
    def distinct(self) -> int:
        return len(set(self.filled))

    @property
    def holds_kinds(self) -> bool:
        first = self.filled[:200]
        return 2 * sum(map(is_kind, first)) >= len(first) > 0

    def follows(self, other: "Column", misspelled: int = 0) -> bool:
        """Whether the other column nearly always determines this one, as an id does a title."""
        pairs = {pair for pair in zip(other.cells, self.cells, strict=True) if all(pair)}
        return len(pairs) <= 1.1 * len({first for first, _ in pairs}) + misspelled

    @cached_property
    def counts_rows(self) -> bool:
        numbers = self.numbers
        return (
            self.is_numeric
            and numbers[0] in (0, 1)
            and numbers == list(range(int(numbers[0]), int(numbers[0]) + len(numbers)))
        )

    @property
    def is_row_number(self) -> bool:
        """Whether the header is that of a row's number or id. pandas leaves it empty."""
        if not self.header:
            return self.index == 0 and self.is_numeric
        return self.header == "#" or is_a("row_number", self.header)

    @property
    def is_id(self) -> bool:
        """Whether the header is like "objectid" or "InvoiceNo"."""
        last = "".join(words_in(self.header)[-1:])
        return last.endswith("id") or is_a("id", last) or self.is_row_number

    @property
    def is_worded(self) -> bool:
        """Whether most cells have no digit, unlike codes."""
        return 2 * sum(not any(map(str.isdigit, cell)) for cell in self.filled) > len(self.filled)

    @property
    def is_maker(self) -> bool:
        """Whether the header is like "Author" or "artistName"."""
        words = [word for word in words_in(self.header) if word not in ("name", "names", "s")]
        return bool(words) and is_a("maker", words[-1])

    @property
    def is_fact(self) -> bool:
        return is_fact(self.header) or is_a("last_name", self.header) or self.is_time

    @cached_property
    def is_time(self) -> bool:
        """Dates with a time of day need no header. "Time" above small numbers names an item."""
        if self.role == "time":
            return not (self.is_numeric and self.is_small)
        has_clock = any(map(_HAS_CLOCK.search, self.filled[:1]))
        return has_clock and not is_fact(self.header) and self.spells_dates

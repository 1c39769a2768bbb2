"""A table of items to their titles, tags and attributes."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from statistics import median

from tastesim.importing.extract.reading import Reading
from tastesim.importing.headers import WORD, is_a, key
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.sample import Sample
from tastesim.importing.rows import AttributeColumn, CatalogColumns, CatalogEntry
from tastesim.importing.table import NESTED, TextRow
from tastesim.messages import Message
from tastesim.storage import attributes
from tastesim.storage.attributes import Value, kind_of, yes_or_no
from tastesim.storage.schema.constants import AVAILABLE
from tastesim.text import MAX_NAME_LENGTH, folded, guard_formula, printable, quoted

_DETAILS = ("title", "tags", "ids")  # in the order of an export's columns
_NULLS = {"", "\\n", "null", "n/a", "#n/a", "nan", "<na>"}
_NULLS_UNLESS_TEXT = {"na", "none", "-", "?"}  # NA is also Namibia
_NO_TAG = {*_NULLS, "(no genres listed)", "na", "none"}
_PYTHON_LIST = re.compile(r"\[(['\"].*['\"])?\]", re.DOTALL)
_TITLE_LENGTH = 60  # characters; a column of longer descriptions holds no titles
_CURRENCY = re.compile(r"^[$£€¥₹]\s?|\s?[$£€¥₹]$")
_COMMA_DECIMAL = re.compile(r"-?(\d{1,3}([.\s]\d{3})+|\d+)(,\d+)?")
_COMMA_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_SURELY_DECIMAL = re.compile(r",(\d\d?|\d{4,})$")


class Catalog(Reading):
    """`columns` is complete once the entries have been read."""

    description, can_skip = "a catalogue", False

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self.columns = CatalogColumns(is_export=sample.is_own)
        self.roles = _find_roles(sample)
        self.name = next(iter(self.roles))
        self._readers = {role: self.name_reader(role.removesuffix("s")) for role in _DETAILS}
        self._names, self._values = self.name_reader("item", self.name), self.name_reader("value")
        self._nulls = {""} if sample.is_own else _NULLS
        tags = (column for column, role in self.roles.items() if role == "tags")
        self._has_bars = any("|" in cell for column in tags for cell in column.cells)
        # Each attribute's cells, by item.
        self._cells = {c: dict[str, str]() for c, role in self.roles.items() if role == "attribute"}

    def entries(self) -> Iterator[CatalogEntry]:
        for chunk in self.even_chunks([self.name]):
            for row, line in zip(*chunk, strict=True):
                if self.is_filler(row, line):
                    continue
                if name := self.checked(self._names, row[self.name.index], line, self.name):
                    titles, tags, ids = (self._details(role, row, line) for role in _DETAILS)
                    self._take_attributes(name, row, line)
                    yield CatalogEntry(name, next(iter(titles), None), tags, ids)
        self.columns.attributes = [
            self._attribute(column.header.removesuffix("="), cells)
            for column, cells in self._cells.items()
            if column in self.roles
        ]
        self.columns.source = self.understood()

    def _details(self, role: str, row: TextRow, line: int) -> tuple[str, ...]:
        """A row's title, its tags or its outside ids."""
        found = (
            self.checked(self._readers[role], text, line, column)
            for column, its_role in self.roles.items()
            if its_role == role and (cell := row[column.index]).strip()
            for text in ([cell] if role == "title" else self._split(cell))
        )
        return tuple(dict.fromkeys(filter(None, found)))

    def _split(self, cell: str) -> list[str]:
        if self.sample.is_own:  # an export writes a JSON list where bars would not do
            with suppress(ValueError, RecursionError):
                if cell.startswith("["):
                    as_cell = guard_formula if self.sample.table.separator else str
                    return [as_cell(str(part)) for part in json.loads(cell)]
            return [part for part in cell.removeprefix(NESTED).split("|") if part.strip()]
        if _PYTHON_LIST.fullmatch(cell):  # as pandas writes a column of lists
            parts = [part.strip(" '\"") for part in cell[1:-1].split(",")]
        elif self._has_bars or cell.startswith(NESTED):
            parts = cell.removeprefix(NESTED).split("|")
        else:
            parts = re.split("[|,;]", cell)
        return [part.strip() for part in parts if part.strip().casefold() not in _NO_TAG]

    def _take_attributes(self, name: str, row: TextRow, line: int) -> None:
        for column, cells in self._cells.items():
            if (cell := row[column.index].strip()).lower() in self._nulls:
                continue
            if column.header.lower() == AVAILABLE and yes_or_no(cell) is None:
                fault = Message(f"{quoted(cell)} is neither yes nor no.", "Correct it.")
                self.bad(line, column, fault, can_ignore=True)
            elif value := self._values[cell]:
                cells[name] = value
            elif self.roles.pop(column, None):
                limit = f"{MAX_NAME_LENGTH:,} characters"
                why = f"{self.unit} {line} has a list, a formula or over {limit}"
                self.sample.reasons[column] = why

    def _attribute(self, name: str, cells: dict[str, str]) -> AttributeColumn:
        """A column's cells as numbers, as yes and no, or as text. The whole column decides."""
        semicolons, distinct = self.sample.table.separator == ";", set(cells.values())
        filled = {cell for cell in distinct if cell.lower() not in _NULLS_UNLESS_TEXT}
        answers = {cell: answer for cell in filled if (answer := yes_or_no(cell)) is not None}
        is_available = name.lower() == AVAILABLE
        kind: attributes.Kind
        meant: dict[str, Value]
        if self.sample.is_own and not (semicolons or is_available):
            kind = kind_of(distinct)  # in an export, "$5" is the text that was stored
            meant = {cell: attributes.read_as(kind, cell) for cell in distinct}
        elif len(answers) == len(filled) and (is_available or kind_of(filled) != "number"):
            kind, meant = "yes/no", {**answers}  # any other column of 0 and 1 may be a count
        elif numbers := _numbers(filled, semicolons):
            kind, meant = "number", numbers
        else:
            kind, meant = "text", dict(zip(distinct, distinct, strict=True))
        return AttributeColumn(name, kind, {i: meant[c] for i, c in cells.items() if c in meant})


def _find_roles(sample: Sample) -> dict[Column, str]:
    """The role of each column that is read. The item's column comes first."""
    free, name = sample.free(), sample.given.get("item")
    first = sample.columns[0]
    if sample.is_own and name in (None, first) and first.header == "item_name":
        own = zip(sample.columns[1:], _DETAILS, strict=False)
        name, details = first, {column: role for column, role in own if column in free}
    elif sample.header is None:
        name = name or (free.pop(0) if free else None)
        details = dict(zip(free if len(free) == 2 else free[:1], _DETAILS, strict=False))
        if free and free[0].is_numeric and not free[0].texts:
            details = {}
    else:
        tags = [column for column in free if is_a("tags", column.header)]
        free = [column for column in free if column.header and column not in tags]
        ids = [column for column in free if column.role == "item" and not column.rank]
        ids += [column for column in free if is_a("id", column.header)]
        ids += [c for c in free if c.meaning == ("item", WORD) and not is_a("title", c.header)]
        name = name or next(iter(ids or free), None)
        titles = [column for column in free if is_a("title", column.header)]
        titles += [c for c in free if c.role == "item" and c.rank and c.texts]
        titles += filter(_is_short_description, free)
        details = dict.fromkeys([column for column in titles if column is not name][:1], "title")
        details |= dict.fromkeys(tags, "tags")
    others = _usable(sample, [c for c in sample.free() if c is not name and c not in details])
    are_ratings = not details and {"user", "rating"} <= {c.role for c in sample.columns}
    if name is None or are_ratings or not (details or others):
        raise sample.unclear(
            "a catalogue needs an item, and its title, tags or attributes.",
            'head them "item", "title", "tags", "price" and so on',
        )
    return {name: "item"} | details | dict.fromkeys(others, "attribute")


def _is_short_description(column: Column) -> bool:
    is_named = key(column.header) == "description" and bool(column.texts)
    return is_named and median(map(len, column.texts)) <= _TITLE_LENGTH


def _usable(sample: Sample, columns: list[Column]) -> list[Column]:
    """The columns that can be attributes. The report says why each other cannot."""
    kept: dict[str, Column] = {}
    for column in columns:
        name = column.header.removesuffix("=")
        if not column.header:
            sample.reasons[column] = "no header"
        elif not attributes.is_usable_name(name) or printable(name) != name:
            sample.reasons[column] = "a header of over 100 characters, or with = ! < or >"
        elif len(kept) == attributes.MAX_ATTRIBUTES:
            sample.reasons[column] = f"past the limit of {attributes.MAX_ATTRIBUTES} attributes"
        elif kept.setdefault(folded(column.header), column) is not column:
            sample.reasons[column] = "a second column with this header"
    return list(kept.values())


def _numbers(cells: Collection[str], semicolons: bool) -> dict[str, Value] | None:
    """Numbers as a spreadsheet saves prices, such as $1,299.00 or 2,50 €. None if any is not.

    A file with `semicolons` between its cells has decimal commas.
    """
    if len({sign[0].strip() for sign in map(_CURRENCY.search, cells) if sign}) > 1:
        return None
    bare = {cell: _CURRENCY.sub("", cell) for cell in cells}
    has_commas = any("," in text for text in bare.values())
    is_decimal = has_commas and (semicolons or any(map(_SURELY_DECIMAL.search, bare.values())))
    numbers: dict[str, Value] = {}
    for cell, text in bare.items():
        if is_decimal and _COMMA_DECIMAL.fullmatch(text):
            text = re.sub(r"[.\s]", "", text).replace(",", ".")
        elif _COMMA_THOUSANDS.fullmatch(text):
            text = text.replace(",", "")
        numbers[cell] = attributes.typed(text)
        if isinstance(numbers[cell], str | bool):
            return None
    return numbers

"""A table of items to their titles, tags, attributes, descriptions and vectors."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from statistics import median

from tastesim.catalog import content
from tastesim.catalog.content import VECTOR
from tastesim.errors import InputError
from tastesim.importing.extract.reading import Reading, joined
from tastesim.importing.headers import WORD, is_a, key
from tastesim.importing.layout.cells import BLANKS
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.sample import Sample
from tastesim.importing.read_options import CATALOG_ROLES
from tastesim.importing.rows import AttributeColumn, Catalog, CatalogEntry
from tastesim.importing.table import NESTED, TextRow
from tastesim.messages import Message
from tastesim.storage import attributes
from tastesim.storage.attributes import Value, kind_of, yes_or_no
from tastesim.storage.schema import AVAILABLE
from tastesim.text import (
    MAX_NAME_LENGTH,
    counted,
    folded,
    guard_formula,
    printable,
    quoted,
    unguard_formula,
)

_DETAILS = ("title", "tags", "ids")  # in the order of an export's columns
_NULLS = {*BLANKS, "nan"}
_NULLS_UNLESS_TEXT = {"na", "none", "-", "?"}  # NA is also Namibia
_NO_TAG = {*_NULLS, "(no genres listed)", "na", "none"}
_PYTHON_LIST = re.compile(r"\[(['\"].*['\"])?\]", re.DOTALL)
_TITLE_LENGTH = 60  # characters; a column of longer descriptions holds no titles
_ERROR = re.compile(r"#[A-Z/0]+[!?]|Err:\d+")  # what a spreadsheet shows for a failed formula
_SOLD_OUT = re.compile(r"outofstock|soldout|unavailable|not?(in)?stock|notavailable|discontinued")
_IN_STOCK = re.compile(r"(in|low)stock|availab|backorder|preorder")
_COUNT = re.compile(r"(-?[0-9]+([.,][0-9]+)?)\+?")
_AROUND_NUMBER = re.compile(r"^[^\d\s.+-]+\s?|\s?[^\d\s.]+$")
_CURRENCY_SIGN = re.compile(r"[A-Z]{0,2}[$£€¥₹]")
_COMMA_DECIMAL = re.compile(r"-?(\d{1,3}([.\s]\d{3})+|\d+)(,\d+)?")
_COMMA_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_SURELY_DECIMAL = re.compile(r",(\d\d?|\d{4,})$")


class CatalogReading(Reading):
    description, can_skip = "a catalogue", False

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self._catalog = Catalog(is_export=sample.is_own)
        self.roles = _find_roles(sample)
        self._rows: list[tuple[str, TextRow, int]] = []  # each with its item and its line
        self._has_bars = any("|" in cell for c in self._having("tags") for cell in c.cells)

    def _having(self, role: str) -> list[Column]:
        return [column for column in self.roles if self.roles[column] == role]

    def catalog(self) -> Catalog:
        catalog, self._rows = self._catalog, list(self._item_rows())
        titles = next(map(self._titles, self._having("title")), {})
        tags, ids = self._lists("tags"), self._lists("ids")
        texts = {role: self._content(c) for c, role in self.roles.items() if role in content.FIELDS}
        for name in dict.fromkeys(name for name, _, _ in self._rows):
            given = {role: by_item[name] for role, by_item in texts.items() if name in by_item}
            catalog.add(CatalogEntry(name, titles.get(name), (*tags[name],), (*ids[name],), given))
        others = self._having("attribute")
        own = [column for column in others if column.header.lower() == AVAILABLE]
        found = [self._attribute(column) for column in others if column not in own]
        guessed = [] if self.sample.is_own else others
        # A count of 0 may still be on back order, so it speaks only where no other column does.
        counts = [column for column in guessed if is_a("stock_count", column.header)]
        stock = own or list(filter(_tells_stock, guessed)) or counts
        catalog.attributes = list(filter(None, [*found, self._availability(stock, bool(own))]))
        catalog.source = self.understood()
        return catalog

    def _item_rows(self) -> Iterator[tuple[str, TextRow, int]]:
        (column,), title = self._having("item"), self._having("title")
        names = self.name_reader("item", column)
        for chunk in self.even_chunks([column]):
            for row, line in zip(*chunk, strict=True):
                cell = row[column.index].strip()
                # A total has no name, or "Total" for one and no title. "Mean" is also a song.
                is_total = is_a("margin", cell) and "total" in key(cell) and not self.sample.is_own
                lacks_name = not cell or (is_total and not joined(row, title))
                if not self.is_no_data(row, line, lacks_name):
                    yield self.checked(names, row[column.index], line, column) or "", row, line

    def _filled(self, column: Column, nulls: Collection[str] = ()) -> list[tuple[str, str, int]]:
        """A column's cells that hold something, each with its item and its line."""
        cells = ((name, row[column.index].strip(), line) for name, row, line in self._rows)
        nulls = () if self.sample.is_own else nulls
        return [each for each in cells if each[1] and each[1].lower() not in nulls]

    def _first(self, column: Column, values: list[tuple[str, str]]) -> dict[str, str]:
        """Each item's first value. An item has several rows where it has variants."""
        first: dict[str, str] = {}
        if differing := [name for name, value in values if first.setdefault(name, value) != value]:
            self.sample.note_one_of_many(
                f"In {column.shown}, the first of an item's rows counts. They differ for "
                f"{counted(len(set(differing)), 'item')}, such as {quoted(differing[0])}."
            )
        return first

    def _titles(self, column: Column) -> dict[str, str]:
        read, cells = self.name_reader("title"), self._filled(column)
        titles = [
            (name, self.checked(read, cell, line, column) or "") for name, cell, line in cells
        ]
        return self._first(column, titles)

    def _content(self, column: Column) -> dict[str, str]:
        """Each item's description, or its vector."""
        found, cut = [], []
        for name, cell, line in self._filled(column, _NULLS):
            try:
                if self.roles[column] == VECTOR:
                    as_json = f"[{cell[1:].replace('|', ',')}]" if cell.startswith(NESTED) else cell
                    text = content.checked_vector(as_json)
                    place = f"{self.sample.table.place(line)}, {column.shown}"
                    self._catalog.vector_places.setdefault(name, place)
                else:
                    whole = unguard_formula(cell) if self.sample.table.separator else cell
                    text = content.cut_description(whole.removeprefix(NESTED))
                    cut += [name] * (len(whole) > content.MAX_DESCRIPTION)
            except InputError as error:
                self.bad(line, column, error.message, can_ignore=True)
            else:
                found += [(name, text)] if text else []
        self.sample.notes += [content.cut_note(cut)] if cut else []
        return self._first(column, found)

    def _lists(self, role: str) -> dict[str, dict[str, None]]:
        """Each item's tags, or its outside ids, from all its rows and in order."""
        read = self.name_reader(role.removesuffix("s"))
        found = defaultdict[str, dict[str, None]](dict)
        for column in self._having(role):
            for name, cell, line in self._filled(column):
                parts = (self.checked(read, part, line, column) for part in self._split(cell))
                found[name] |= dict.fromkeys(filter(None, parts))
        return found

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
            parts = re.split("[|\r\n]", cell.removeprefix(NESTED))
        else:
            parts = re.split("[|,;\r\n]", cell)
        return [part.strip() for part in parts if part.strip().casefold() not in _NO_TAG]

    def _availability(self, columns: list[Column], is_named: bool) -> AttributeColumn | None:
        """An item is available if any of its variants is, unless another column says otherwise.

        `is_named` says that the column's own header is "available".
        """
        available: dict[str, Value] = {}
        for column in columns:
            by_item: dict[str, bool] = {}
            for name, cell, line in self._filled(column, _NULLS):
                if (answer := _is_in_stock(column, cell)) is not None:
                    by_item[name] = by_item.get(name) or answer
                elif is_named:
                    fault = Message(f"{quoted(cell)} is neither yes nor no.", "Correct it.")
                    self.bad(line, column, fault, can_ignore=True)
            available |= {name: available.get(name, True) and by_item[name] for name in by_item}
            if by_item and not is_named:
                sold_out = counted(list(by_item.values()).count(False), "item")
                self.sample.notes.append(f"Unavailable, according to {column.shown}: {sold_out}.")
        name = columns[0].header if is_named else AVAILABLE
        return AttributeColumn(name, "yes/no", available) if available or is_named else None

    def _attribute(self, column: Column) -> AttributeColumn | None:
        """A column's cells as numbers, as yes and no, or as text. The whole column decides."""
        read, values = self.name_reader("value"), []
        for name, cell, line in self._filled(column, _NULLS):
            if _ERROR.fullmatch(cell) and not self.sample.is_own:
                self.leave_out(line, f"only the error {cell} in {column.shown}")
            elif value := read[cell]:
                values.append((name, value))
            else:
                why = f"has a list, a formula or over {MAX_NAME_LENGTH:,} characters"
                self.sample.reasons[column] = f"{self.unit} {line} {why}"
                del self.roles[column]
                return None
        name, cells = column.header.removesuffix("="), self._first(column, values)
        semicolons, distinct = self.sample.table.separator == ";", set(cells.values())
        filled = {cell for cell in distinct if cell.lower() not in _NULLS_UNLESS_TEXT}
        answers = {cell: answer for cell in filled if (answer := yes_or_no(cell)) is not None}
        kind: attributes.Kind
        meant: dict[str, Value]
        if self.sample.is_own and not semicolons:
            kind = kind_of(distinct)  # in an export, "$5" is the text that was stored
            meant = {cell: attributes.read_as(kind, cell) for cell in distinct}
        elif len(answers) == len(filled) and kind_of(filled) != "number":
            kind, meant = "yes/no", {**answers}  # a column of 0 and 1 may be a count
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
        details |= {c: c.header for c in free if c.header in content.FIELDS}
    elif sample.header is None:
        name = name or (free.pop(0) if free else None)
        details = dict(zip(free if len(free) == 2 else free[:1], _DETAILS, strict=False))
        if free and free[0].is_numeric and not free[0].texts:
            details = {}
    else:
        tags = [column for column in free if is_a("tags", column.header)]
        free = [column for column in free if column.header and column not in tags]
        texts = [c for c in free if c is not name and any(_fits(c, r) for r in content.FIELDS)]
        free = [column for column in free if column not in texts] or free
        ids = [column for column in free if column.role == "item" and not column.rank]
        ids += [column for column in free if is_a("id", column.header)]
        ids += [c for c in free if c.meaning == ("item", WORD) and not is_a("title", c.header)]
        name = name or next(iter(ids or free), None)
        titles = [column for column in free if is_a("title", column.header)]
        titles += [c for c in free if c.role == "item" and c.rank and c.texts]
        titles += filter(_is_short_description, texts)
        details = dict.fromkeys([column for column in titles if column is not name][:1], "title")
        details |= dict.fromkeys(tags, "tags")
        for role in content.FIELDS:
            fitting = [c for c in texts if c is not name and c not in details and _fits(c, role)]
            fitting.sort(key=lambda column: sum(map(len, column.filled)))
            details |= dict.fromkeys(fitting[-1:], role)
    given = {column: role for role, column in sample.given.items() if role in CATALOG_ROLES}
    details = {c: role for c, role in details.items() if role not in given.values()} | given
    others = _usable(sample, [c for c in sample.free() if c is not name and c not in details])
    are_ratings = not details and {"user", "rating"} <= {c.role for c in sample.columns}
    if name is None or are_ratings or not (details or others):
        raise sample.unclear(
            "a catalogue needs an item, and its title, tags or attributes.",
            'head them "item", "title", "tags", "price" and so on',
        )
    return {name: "item"} | details | dict.fromkeys(others, "attribute")


def _fits(column: Column, role: str) -> bool:
    """Whether a column holds descriptions, or vectors, by its header and its first filled cell."""
    first = next((cell.strip() for cell in column.filled if cell.lower() not in _NULLS), None)
    if first is None or not is_a(role, column.header):
        return is_a(role, column.header)
    return first.startswith(("[", NESTED)) if role == VECTOR else not column.is_numeric


def looks_like_catalog(sample: Sample) -> bool:
    """Whether the headers describe items, and name no user and no rating."""
    if any(c.role in ("rating", "kind", "amount") for c in sample.columns):
        return False
    titled = [c for c in sample.columns if is_a("title", c.header)]
    if any(c.role == "user" and c not in titled for c in sample.columns):  # "Name" may be either
        return False
    is_tagged = any(
        is_a("tags", c.header) or is_a("description", c.header) or key(c.header) == "price"
        for c in sample.columns
    )
    has_ids = any(c.role == "item" or is_a("id", c.header) for c in {*sample.columns} - {*titled})
    return (is_tagged and bool(titled)) or (has_ids and (is_tagged or bool(titled)))


def _tells_stock(column: Column) -> bool:
    """By its header, or by cells that say both "in stock" and "sold out" or the like."""
    cells = set(map(key, column.filled)) if column.distinct <= 10 else set()
    is_worded = any("stock" in cell or "sold" in cell for cell in cells)
    if is_worded and {_is_in_stock(column, cell) for cell in cells} >= {True, False}:
        return True
    return is_a("in_stock", column.header) or is_a("sold_out", column.header)


def _is_in_stock(column: Column, cell: str) -> bool | None:
    if _SOLD_OUT.search(key(cell)) or _IN_STOCK.search(key(cell)):
        return not _SOLD_OUT.search(key(cell))
    count = _COUNT.fullmatch(cell)
    answer = float(count[1].replace(",", ".")) > 0 if count else yes_or_no(cell)
    return None if answer is None else answer != is_a("sold_out", column.header)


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
    """Numbers as a spreadsheet saves prices, such as $1,299.00, 2,50 € or 8 USD.

    None if any cell is not one. A file with `semicolons` between its cells has decimal commas.
    """
    signs = {sign.strip() for cell in cells for sign in _AROUND_NUMBER.findall(cell)}
    currencies = [
        sign for sign in signs if _CURRENCY_SIGN.fullmatch(sign) or is_a("currency", sign)
    ]
    if len(signs) > 1 or len(currencies) < len(signs):
        return None
    bare = {cell: _AROUND_NUMBER.sub("", cell) for cell in cells}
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

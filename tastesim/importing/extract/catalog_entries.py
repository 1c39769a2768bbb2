"""A table of items to their titles, tags and attributes."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import median

from tastesim.importing.extract.attribute_values import NULLS, read_column
from tastesim.importing.extract.long_ratings import name_memo
from tastesim.importing.extract.omissions import Omissions
from tastesim.importing.extract.reading import describe
from tastesim.importing.headers import PLAIN, is_a, key
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.sample import Sample
from tastesim.importing.rows import (
    AttributeColumn,
    CatalogColumns,
    CatalogEntry,
    CatalogReading,
    SourceReport,
)
from tastesim.importing.table import NESTED, is_blank
from tastesim.messages import Message
from tastesim.storage.attributes import MAX_ATTRIBUTES, is_usable_name, kind_of, read_as, yes_or_no
from tastesim.storage.schema.constants import AVAILABLE
from tastesim.text import MAX_NAME_LENGTH, folded, guard_formula, printable, quoted

_NO_TAG = {*NULLS, "(no genres listed)", "na", "none"}
_PYTHON_LIST = re.compile(r"\[(['\"].*['\"])?\]", re.DOTALL)
_TITLE_LENGTH = 60  # characters; a column of longer descriptions holds no titles


@dataclass(frozen=True, slots=True)
class CatalogLayout:
    name: Column
    title: Column | None
    tags: tuple[Column, ...]
    attributes: tuple[Column, ...]
    left_out: dict[Column, str]  # and why; reading the values may add to it
    marks: Column | None = None


def read_catalog(sample: Sample, layout: CatalogLayout) -> CatalogReading:
    columns = CatalogColumns(is_export=sample.is_own)
    return CatalogReading(_entries(sample, layout, columns), columns)


def find_catalog(sample: Sample) -> CatalogLayout:
    free = sample.free()
    name = sample.given.get("item")
    if sample.is_own and name in (None, sample.columns[0]) and sample.names[0] == "item_name":
        own = [column if column in free else None for column in sample.columns[1:4]]
        rest = _usable([column for column in free if column.index > 3])
        return CatalogLayout(sample.columns[0], own[0], (own[1],) if own[1] else (), *rest, own[2])
    if sample.header is None:
        name = name or (free.pop(0) if free else None)
        title, tags = next(iter(free), None), tuple(free[1:] if len(free) == 2 else ())
        if title and title.is_numeric and not title.texts:
            title, tags = None, ()
    else:
        tags = tuple(column for column in free if is_a("tags", column.header))
        free = [column for column in free if column not in tags]
        ids = [column for column in free if column.role == "item" and not column.rank]
        ids += [column for column in free if column.header and is_a("id", column.header)]
        ids += [
            c for c in free if c.role == "item" and not is_a("title", c.header) and c.rank == PLAIN
        ]
        name = name or next(iter(ids or [column for column in free if column.header]), None)
        titles = [c for c in free if c is not name and is_a("title", c.header)]
        titles += [c for c in free if c is not name and c.role == "item" and c.rank and c.texts]
        titles += [c for c in free if c is not name and _is_short_description(c)]
        title = next(iter(titles), None)
    attributes, left_out = _usable([c for c in sample.free() if c not in (name, title, *tags)])
    are_ratings = not (title or tags) and {"user", "rating"} <= {c.role for c in sample.columns}
    if name is None or are_ratings or not (title or tags or attributes):
        raise sample.unclear(
            "a catalogue needs an item, and its title, tags or attributes.",
            'head them "item", "title", "tags", "price" and so on',
        )
    return CatalogLayout(name, title, tags, attributes, left_out)


def _is_short_description(column: Column) -> bool:
    is_named = key(column.header) == "description" and bool(column.texts)
    return is_named and median(map(len, column.texts)) <= _TITLE_LENGTH


def _usable(columns: list[Column]) -> tuple[tuple[Column, ...], dict[Column, str]]:
    """The columns that can be attributes, and why each other cannot."""
    kept: dict[str, Column] = {}
    left_out = {}
    for column in columns:
        if not column.header:
            left_out[column] = "no header"
        elif (
            not is_usable_name(column.header.removesuffix("="))
            or printable(column.header) != column.header
        ):
            left_out[column] = "a header of over 100 characters, or with = ! < or >"
        elif len(kept) == MAX_ATTRIBUTES:
            left_out[column] = f"past the limit of {MAX_ATTRIBUTES} attributes"
        elif kept.setdefault(folded(column.header), column) is not column:
            left_out[column] = "a second column with this header"
    return tuple(kept.values()), left_out


def _entries(
    sample: Sample, layout: CatalogLayout, columns: CatalogColumns
) -> Iterator[CatalogEntry]:
    omitted = Omissions(sample, can_skip=False)
    names = name_memo(sample, "item", layout.name)
    titles, tags, marks, values = (name_memo(sample, k) for k in ("title", "tag", "id", "value"))
    nulls = {""} if sample.is_own else NULLS
    has_bars = any("|" in cell for column in layout.tags for cell in column.cells)
    filled: dict[Column, dict[str, str]] = {column: {} for column in layout.attributes}
    available = next((c for c in layout.attributes if c.header.lower() == AVAILABLE), None)
    for chunk in omitted.even_chunks([layout.name]):
        for row, line in zip(*chunk, strict=True):
            if is_blank(row) or omitted.is_header(row, line):
                continue
            cells = [(names, layout.name, row[layout.name.index])]
            if layout.title and row[layout.title.index].strip():
                cells.append((titles, layout.title, row[layout.title.index]))
            for column in layout.tags:
                cells += [
                    (tags, column, tag) for tag in _split(sample, row[column.index], has_bars)
                ]
            if ids := layout.marks:
                cells += [(marks, ids, mark) for mark in _split(sample, row[ids.index], True)]
            found = [(memo, text) for memo, _, cell in cells if (text := memo[cell])]
            if len(found) < len(cells):
                memo, column, cell = next(each for each in cells if each[0][each[2]] is None)
                omitted.bad(line, column, memo.fault(cell) or "No name.")
                continue
            name = found[0][1]
            for column, by_item in filled.items():
                if (cell := row[column.index].strip()).lower() in nulls:
                    continue
                if column is available and yes_or_no(cell) is None:
                    fault = Message(f"{quoted(cell)} is neither yes nor no.", "Correct it.")
                    omitted.bad(line, column, fault, can_ignore=True)
                elif value := values[cell]:
                    by_item[name] = value
                else:
                    limit = f"{MAX_NAME_LENGTH:,} characters"
                    why = f"{sample.table.unit} {line} has a list, a formula or over {limit}"
                    layout.left_out.setdefault(column, why)
            yield CatalogEntry(
                name,
                next((text for memo, text in found if memo is titles), None),
                tuple(dict.fromkeys(text for memo, text in found if memo is tags)),
                tuple(text for memo, text in found if memo is marks),
            )
    columns.source = _described(sample, layout)
    columns.attributes = [
        _attribute(sample, column.header.removesuffix("="), by_item)
        for column, by_item in filled.items()
        if column not in layout.left_out
    ]


def _attribute(sample: Sample, name: str, cells: dict[str, str]) -> AttributeColumn:
    semicolons = sample.table.separator == ";"
    if semicolons or not sample.is_own or name == AVAILABLE:
        return read_column(name, cells, semicolons=semicolons)
    kind = kind_of(set(cells.values()))  # in an export, "$5" is the text that was stored
    return AttributeColumn(name, kind, {item: read_as(kind, cell) for item, cell in cells.items()})


def _described(sample: Sample, layout: CatalogLayout) -> SourceReport:
    roles = {layout.name: "item"} | ({layout.title: "title"} if layout.title else {})
    roles |= dict.fromkeys(layout.tags, "tags") | ({layout.marks: "ids"} if layout.marks else {})
    roles |= {column: "attribute" for column in layout.attributes if column not in layout.left_out}
    report = describe(sample, "a catalogue", roles, {})
    whys = {sample.names[column.index]: why for column, why in layout.left_out.items()}
    reasons = zip(sample.columns, report.reasons, strict=True)
    return replace(
        report,
        left_out=report.left_out | whys,
        reasons=tuple(layout.left_out.get(column, why) for column, why in reasons),
    )


def _split(sample: Sample, cell: str, has_bars: bool) -> list[str]:
    if sample.is_own:  # an export writes a JSON list where bars would not do
        with suppress(ValueError, RecursionError):
            if cell.startswith("["):
                as_cell = guard_formula if sample.table.separator else str
                return [as_cell(str(part)) for part in json.loads(cell)]
        return [part for part in cell.removeprefix(NESTED).split("|") if part.strip()]
    if _PYTHON_LIST.fullmatch(cell):  # as pandas writes a column of lists
        parts = [part.strip(" '\"") for part in cell[1:-1].split(",")]
    elif has_bars or cell.startswith(NESTED):
        parts = cell.removeprefix(NESTED).split("|")
    else:
        parts = re.split("[|,;]", cell)
    return [part.strip() for part in parts if part.strip().casefold() not in _NO_TAG]

"""A table of items to their titles and tags."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tastesim.importing.extract.long_ratings import name_memo
from tastesim.importing.extract.tally import Tally
from tastesim.importing.headers import PLAIN, is_a
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.sample import Sample
from tastesim.importing.rows import CatalogEntry
from tastesim.importing.table import NESTED, is_blank

_NO_TAG = {"", "(no genres listed)", "\\n", "null", "n/a", "na", "none", "nan"}
_PYTHON_LIST = re.compile(r"\[(['\"].*['\"])?\]", re.DOTALL)


@dataclass(frozen=True, slots=True)
class CatalogLayout:
    name: Column
    title: Column | None
    tags: tuple[Column, ...]


def find_catalog(sample: Sample) -> CatalogLayout:
    free = sample.free()
    name = sample.given.get("item")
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
        title = next(iter(titles), None)
    if name is None or not (title or tags):
        raise sample.unclear(
            'a catalogue needs an item and its title or tags. Head them "item", "title" and "tags".'
        )
    return CatalogLayout(name, title, tags)


def read_catalog(sample: Sample, layout: CatalogLayout) -> Iterator[CatalogEntry]:
    tally = Tally(sample, can_skip=False)
    names, titles, tags = (name_memo(sample, kind) for kind in ("item", "title", "tag"))
    has_bars = any("|" in cell for column in layout.tags for cell in column.cells)
    for chunk in tally.even_chunks([layout.name]):
        for row, line in zip(*chunk, strict=True):
            if is_blank(row) or tally.is_header(row, line):
                continue
            cells = [(names, layout.name, row[layout.name.index])]
            if layout.title and row[layout.title.index].strip():
                cells.append((titles, layout.title, row[layout.title.index]))
            for column in layout.tags:
                cells += [(tags, column, tag) for tag in _split(row[column.index], has_bars)]
            found = [(memo, text) for memo, _, cell in cells if (text := memo[cell])]
            if len(found) < len(cells):
                memo, column, cell = next(each for each in cells if each[0][each[2]] is None)
                tally.bad(line, column, memo.fault(cell) or "No name")
                continue
            yield CatalogEntry(
                found[0][1],
                next((text for memo, text in found if memo is titles), None),
                tuple(dict.fromkeys(text for memo, text in found if memo is tags)),
            )


def _split(cell: str, has_bars: bool) -> list[str]:
    if _PYTHON_LIST.fullmatch(cell):  # as pandas writes a column of lists
        parts = [part.strip(" '\"") for part in cell[1:-1].split(",")]
    elif has_bars or cell.startswith(NESTED):
        parts = cell.removeprefix(NESTED).split("|")
    else:
        parts = re.split("[|,;]", cell)
    return [part.strip() for part in parts if part.strip().casefold() not in _NO_TAG]

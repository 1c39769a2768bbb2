"""The ways in: ratings, a catalogue or pairs from any source."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from tastesim.importing.options import ReadOptions
from tastesim.importing.report import SourceReport
from tastesim.importing.rows import CatalogEntry, RatingBatch
from tastesim.text import clean_name


class Reading:
    """One pass over a source of ratings."""

    def __init__(self, label: str, rows: Iterator[list[str]]) -> None:
        self.label = label
        self.done: float | None = None
        self.site_scale: tuple[float, float] | None = None
        self._rows = rows
        self._columns = tuple(next(rows))

    def batches(self) -> Iterator[RatingBatch]:
        line = 2
        while rows := list(islice(self._rows, 10_000)):
            yield RatingBatch(
                [clean_name(row[0]) for row in rows],
                [clean_name(row[1]) for row in rows],
                [float(row[2]) for row in rows],
                None,
                range(line, line + len(rows)),
            )
            line += len(rows)

    def understood(self) -> SourceReport:
        used = dict(zip(("user", "item", "rating"), self._columns, strict=False))
        return SourceReport(self.label, "a long table", self._columns, used, {}, (), 0, 0, (), ())


@contextmanager
def open_ratings(source: Any, options: ReadOptions) -> Iterator[Reading]:
    with open(source, encoding="utf-8-sig", newline="") as file:
        yield Reading(str(source), csv.reader(file))


@contextmanager
def open_catalog(source: Any, options: ReadOptions) -> Iterator[Iterator[CatalogEntry]]:
    """Use as `with open_catalog(source, options) as entries:`."""
    with open(source, encoding="utf-8-sig", newline="") as file:
        rows = islice(csv.reader(file), 1, None)
        yield (CatalogEntry(clean_name(row[0]), row[1], tuple(row[2].split("|"))) for row in rows)


@contextmanager
def open_pairs(source: Any, options: ReadOptions) -> Iterator[Iterator[tuple[str, str]]]:
    """Use as `with open_pairs(source, options) as pairs:`."""
    with open(source, encoding="utf-8-sig", newline="") as file:
        rows = islice(csv.reader(file), 1, None)
        yield ((clean_name(row[0]), clean_name(row[1])) for row in rows)

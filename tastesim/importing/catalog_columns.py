"""What a catalogue's reader hands to the loader, beside the entries."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tastesim.importing.rows import CatalogEntry
from tastesim.importing.source_report import SourceReport
from tastesim.storage.attributes import Kind, Value


@dataclass(frozen=True, slots=True)
class AttributeColumn:
    name: str
    kind: Kind
    values: dict[str, Value]  # by item name; a blank cell has none


@dataclass(slots=True)
class CatalogColumns:
    """The attributes, and what became of each column. An empty source has no report."""

    attributes: list[AttributeColumn] = field(default_factory=list)
    source: SourceReport | None = None


@dataclass(frozen=True, slots=True)
class CatalogReading:
    """A catalogue's entries. Its columns are complete once they have been read."""

    entries: Iterator[CatalogEntry]
    columns: CatalogColumns

    def __iter__(self) -> Iterator[CatalogEntry]:
        return self.entries

    def __next__(self) -> CatalogEntry:
        return next(self.entries)

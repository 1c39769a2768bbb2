"""What a catalogue changes. What it leaves blank stays as it is, except in a sync."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, select

from tastesim.catalog.content import DESCRIPTION, FIELDS, VECTOR, require_one_length
from tastesim.catalog.items import CatalogChanges, Details, read_details, stored_spellings
from tastesim.importing.rows import Catalog, SourceReport
from tastesim.storage.attributes import is_available
from tastesim.storage.names import lookup
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.schema import AVAILABLE
from tastesim.storage.schema.tables import item_totals, items
from tastesim.text import counted, quoted


@dataclass(frozen=True, slots=True)
class CatalogReport:
    """What a catalogue's import did.

    Attributes:
        entries: The items that it lists.
        titled, tagged: How many items' title, or tags, changed.
        descriptions, vectors: How many were set or cleared.
        without_ratings: How many of its items nobody has rated or used.
        values: How many attribute values were set or cleared.
        made_unavailable: How many items a sync made unavailable, since the file lacks them.
        attributes: For each column that became one, "number", "text" or "yes/no".
        source: The role of each column, or why it was left out. None for an empty source.
    """

    entries: int
    titled: int
    tagged: int
    without_ratings: int
    values: int
    made_unavailable: int
    attributes: dict[str, str]
    source: SourceReport | None
    descriptions: int = 0
    vectors: int = 0

    def is_change(self) -> bool:
        content = self.descriptions, self.vectors
        return any((self.titled, self.tagged, self.values, self.made_unavailable, *content))

    def lines(self, *, dry_run: bool) -> Iterator[str]:
        read = f"The catalogue lists {counted(self.entries, 'item')}"
        if self.without_ratings:
            read += f", {self.without_ratings:,} of them with no ratings yet"
        parts = [counted(self.titled, "title")] if self.titled else []
        parts += [f"the tags of {counted(self.tagged, 'item')}"] if self.tagged else []
        parts += [counted(self.descriptions, DESCRIPTION)] if self.descriptions else []
        parts += [counted(self.vectors, VECTOR)] if self.vectors else []
        parts += [counted(self.values, "attribute value")] if self.values else []
        if parts:
            listed = " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
            yield f"{read}. {'Would set' if dry_run else 'Set'} {listed}."
        else:
            yield f"{read}. None of them {'would change' if dry_run else 'changed'}."
        if self.source:
            used = ((role, name) for role, name in self.source.used.items() if role != "attribute")
            yield "  Columns: " + ", ".join(f"{role} from {quoted(name)}" for role, name in used)
        if self.attributes:
            kept = (f"{quoted(name)} ({kind})" for name, kind in self.attributes.items())
            yield f"  Attributes: {', '.join(kept)}"
        for name, why in self.source.left_out.items() if self.source else ():
            yield f"  Left out: {quoted(name)} ({why})"
        yield from ("  " + note for note in (self.source.notes if self.source else ()))
        if self.made_unavailable:
            verb = "Would make" if dry_run else "Made"
            yield f"{verb} {counted(self.made_unavailable, 'item')} that it lacks unavailable."


class CatalogPlan:
    """An import's changes to items' details. Those named in `spared` are left alone."""

    def __init__(
        self, connection: Connection, catalog: Catalog, spared: set[str], *, sync: bool
    ) -> None:
        self._connection, self._catalog, self._spared = connection, catalog, spared
        self.names = [name for name in catalog.entries if name not in spared]
        self._stored = lookup.exact_matches(connection, items, self.names)
        self.changes = CatalogChanges()
        self._compare(sync=sync)
        vectors = self.changes.content.get(VECTOR, {})
        require_one_length(connection, vectors, catalog.vector_places)
        available = select(items.c.name, items.c.id).where(is_available(items.c.id))
        offered = connection.execute(available).all() if sync else []
        listed = {item.id for item in self._stored.values()}
        self.offered = len(offered)
        self.absent = {
            name: id_ for name, id_ in offered if id_ not in listed and name not in spared
        }
        for name in self.absent:
            self.changes.set_value(name, AVAILABLE, None, False)

    def _compare(self, *, sync: bool) -> None:
        connection, catalog, changes = self._connection, self._catalog, self.changes
        details = read_details(connection, list(self._stored.values()))
        spelled = stored_spellings(connection, [column.name for column in catalog.attributes])
        values = dict(zip(spelled, (column.values for column in catalog.attributes), strict=True))
        if sync:  # an item that is back in the file is available again
            values.setdefault(AVAILABLE, {})
        cleared = catalog.source.roles if sync and catalog.source else ()
        nothing = Details()
        for name in self.names:
            entry, item = catalog.entries[name], self._stored.get(name)
            title, old = (item.title, details[item.id]) if item else (None, nothing)
            if entry.title != title and (entry.title or "title" in cleared):
                changes.titles[name] = entry.title
            if set(entry.tags) != old.tags and (entry.tags or "tags" in cleared):
                changes.tags[name] = entry.tags
            for part in FIELDS:
                if part in entry.content or part in cleared:
                    changes.set_content(name, part, old, entry.content.get(part))
            for attribute, by_item in values.items():
                if (value := by_item.get(name)) is not None or sync:
                    changes.set_value(name, attribute, old.attributes.get(attribute), value)

    def add(self, titles: Mapping[str, str], marks: Mapping[tuple[str, str], str]) -> None:
        """Also give titles to items that have none, and these marks by item and site."""
        stored = lookup.exact_matches(self._connection, items, titles)
        for name, title in titles.items():
            if name not in self._spared and not (name in stored and stored[name].title):
                self.changes.titles.setdefault(name, title)
        for (name, site), mark in marks.items():
            if name not in self._spared:
                self.changes.marks.setdefault(site, {})[name] = mark

    def report(self, rated: set[str]) -> CatalogReport:
        """`rated` names the items that the same import brings ratings or events for."""
        unrated = [name for name in self.names if name not in rated]
        ids, known = [self._stored[name].id for name in unrated if name in self._stored], 0
        for chunk in in_chunks(ids):
            having = select(item_totals.c.item_id).where(item_totals.c.item_id.in_(chunk))
            known += len(self._connection.execute(having).all())
        changes, catalog = self.changes, self._catalog
        return CatalogReport(
            len(self.names),
            len(changes.titles),
            len(changes.tags),
            len(unrated) - known,
            sum(map(len, changes.attributes.values())) - len(self.absent),
            len(self.absent),
            {column.name: column.kind for column in catalog.attributes},
            catalog.source,
            *(len(changes.content.get(part, ())) for part in FIELDS),
        )

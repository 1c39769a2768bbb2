"""What an import did, or would do, as values that JSON can hold and as lines of text."""

from collections.abc import Iterator
from dataclasses import dataclass

from tastesim.importing.source_report import SourceReport
from tastesim.text import counted, quoted

_LISTED = 8


@dataclass(frozen=True, slots=True)
class CatalogReport:
    """`titled` and `tagged` count the items whose title or tags changed."""

    entries: int
    titled: int
    tagged: int
    without_ratings: int


@dataclass(frozen=True, slots=True)
class ImportReport:
    """`read` is the sum of `added`, `updated`, `unchanged` and `repeated`."""

    dry_run: bool
    read: int
    added: int
    updated: int
    unchanged: int
    removed: int
    repeated: int
    users: int
    items: int
    new_users: int
    new_items: int
    matched_by_title: int
    scale_low: float | None
    scale_high: float | None
    likes: bool
    replaced_sample: bool
    should_train: bool
    case_twins: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...]
    sources: tuple[SourceReport, ...]
    catalog: CatalogReport | None

    def lines(self) -> list[str]:
        """The report in words. Pass each through `text.printable` for a terminal."""
        lines = [line for source in self.sources for line in _understood(source)]
        if self.sources:
            lines += self._ratings()
        if self.catalog:
            lines += self._catalog(self.catalog)
        if self.case_twins:
            groups = [" and ".join(map(quoted, group[:_LISTED])) for group in self.case_twins]
            lines.append(f"Names that differ only in case stay distinct: {_some(groups, '; ')}.")
        lines += self.notes
        if self.dry_run:
            lines.append("This was a dry run: nothing was written.")
        elif self.should_train:
            lines.append("Run `tastesim train` for better and faster lists.")
        return lines

    def _ratings(self) -> Iterator[str]:
        noun = "like" if self.likes else "rating"
        if not self.read:
            yield f"Found no {noun}s."
            return
        scale = ""
        if not self.likes and self.scale_low is not None:
            scale = f" The scale is {self.scale_low:g} to {self.scale_high:g}."
        yield (
            f"Read {counted(self.read, noun)} by {counted(self.users, 'user')} "
            f"of {counted(self.items, 'item')}.{scale}"
        )
        if self.repeated:
            yield (
                f"Passed over {counted(self.repeated, 'repeated pair')}: "
                "the newest stands, else the last."
            )
        if self.replaced_sample:
            verb = "Would replace" if self.dry_run else "Replaced"
            yield f"{verb} the sample data from `tastesim seed`, which shares no item with these."
        counts = {"add": self.added, "update": self.updated, "remove": self.removed}
        steps = [
            f"{verb if self.dry_run else verb.removesuffix('e') + 'ed'} {counted(count, noun)}"
            for verb, count in counts.items()
            if count
        ]
        if not steps:
            yield f"Nothing to change: these {noun}s are stored already."
            return
        line = ("Would " if self.dry_run else "") + ", ".join(steps)
        line += f"; {self.unchanged:,} unchanged." if self.unchanged else "."
        new = {"user": self.new_users, "item": self.new_items}
        if named := " and ".join(counted(count, kind) for kind, count in new.items() if count):
            line += f" New: {named}."
        yield line[0].upper() + line[1:]

    def _catalog(self, catalog: CatalogReport) -> Iterator[str]:
        read = f"The catalogue lists {counted(catalog.entries, 'item')}"
        if catalog.without_ratings:
            read += f", {catalog.without_ratings:,} of them with no ratings yet"
        parts = [counted(catalog.titled, "title")] if catalog.titled else []
        parts += [f"the tags of {counted(catalog.tagged, 'item')}"] if catalog.tagged else []
        if parts:
            yield f"{read}. {'Would set' if self.dry_run else 'Set'} {' and '.join(parts)}."
        else:
            yield f"{read}. No title or tag {'would change' if self.dry_run else 'changed'}."


@dataclass(frozen=True, slots=True)
class SeedReport:
    """`kept` counts the sample ratings that were changed since, and stay so."""

    sets: tuple[str, ...]
    added: int
    unchanged: int
    kept: int
    message: str


def _understood(source: SourceReport) -> Iterator[str]:
    yield f"{source.label}: {source.layout}"
    if source.used:
        used = ", ".join(f"{role} from {quoted(name)}" for role, name in source.used.items())
        yield f"  Columns: {used}"
    reasons: dict[str, list[str]] = {}
    for name, why in source.left_out.items():
        reasons.setdefault(why, []).append(name if '"' in name else quoted(name))
    for why, names in reasons.items():
        yield f"  Left out: {_some(names, ', ')} ({why})"
    if source.unrated:
        yield f"  Unrated: {counted(source.unrated, 'cell')}"
    if source.skipped:
        yield f"  Skipped {source.skipped:,} that could not be read:"
        yield from (f"    {fault}" for fault in source.first_skipped)
        if more := source.skipped - len(source.first_skipped):
            yield f"    and {more:,} more"
    yield from (f"  {note}" for note in source.notes)


def _some(parts: list[str], separator: str) -> str:
    more = f" and {len(parts) - _LISTED:,} more" if len(parts) > _LISTED else ""
    return separator.join(parts[:_LISTED]) + more

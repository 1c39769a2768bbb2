"""What an import did, or would do, as values that JSON can hold and as lines of text."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tastesim.importing.load.catalog_plan import CatalogReport
from tastesim.importing.rows import SourceReport
from tastesim.messages import command
from tastesim.text import counted, quoted

LISTED = 8


@dataclass(frozen=True, slots=True)
class RowCounts:
    """`read` is the sum of `added`, `updated`, `unchanged`, `repeated` and `overtaken`.

    `overtaken` counts the rows that a sync passed over, as they changed while it read its source.
    """

    read: int
    added: int
    updated: int
    unchanged: int
    removed: int
    repeated: int
    overtaken: int

    def outcome(self, noun: str, *, dry_run: bool) -> str:
        counts = {"add": self.added, "update": self.updated, "remove": self.removed}
        steps = [
            f"{verb if dry_run else verb.removesuffix('e') + 'ed'} {counted(count, noun)}"
            for verb, count in counts.items()
            if count
        ]
        if not steps:
            return f"Nothing to change: these {noun}s are stored already."
        line = ("Would " if dry_run else "") + ", ".join(steps)
        line += f"; {self.unchanged:,} unchanged." if self.unchanged else "."
        return line[0].upper() + line[1:]


@dataclass(frozen=True, slots=True)
class ImportReport(RowCounts):
    """Its own counts are of ratings, and `events` has those of events.

    A dry run has a `plan_id`, which the import that follows can `expect`. An undoable import that
    changed something has an `undo_id`, which `undo_import` can `expect`.
    """

    dry_run: bool
    events: RowCounts
    kinds: dict[str, int]  # the rows read of each kind of event
    users: int
    items: int
    first_users: tuple[str, ...]
    first_items: tuple[str, ...]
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
    plan_id: str | None = field(default=None, compare=False)
    undo_id: str | None = field(default=None, compare=False)

    def lines(self) -> list[str]:
        """The report in words. Pass each through `text.printable` for a terminal."""
        lines = [line for source in self.sources for line in _understood(source)] + self.summary()
        if self.dry_run:
            lines.append("This was a dry run: nothing was written.")
        elif self.should_train:
            lines.append("Run " + command("train") + " for better and faster lists.")
        return lines

    def summary(self) -> list[str]:
        """The lines that say what changes, without how each source was read."""
        lines = list(self._rows()) if self.sources else []
        if self.catalog:
            lines += self.catalog.lines(dry_run=self.dry_run)
        if self.case_twins:
            groups = [" and ".join(map(quoted, group[:LISTED])) for group in self.case_twins]
            lines.append(f"Names that differ only in case stay distinct: {_some(groups, '; ')}.")
        return [*lines, *self.notes]

    def _rows(self) -> Iterator[str]:
        parts = {"like" if self.likes else "rating": self, "event": self.events}
        parts = {noun: counts for noun, counts in parts.items() if counts.read}
        if not parts:
            yield "Found no ratings or events."
            return
        scale = ""
        if self.read and not self.likes and self.scale_low is not None:
            scale = f" The scale is {self.scale_low:g} to {self.scale_high:g}."
        read = " and ".join(counted(counts.read, noun) for noun, counts in parts.items())
        whose = f"by {counted(self.users, 'user')} of {counted(self.items, 'item')}"
        yield f"Read {read} {whose}.{scale}"
        yield f"  Users: {_some([*map(quoted, self.first_users)], ', ', self.users)}"
        yield f"  Items: {_some([*map(quoted, self.first_items)], ', ', self.items)}"
        if self.kinds:
            yield f"  Kinds: {_some([f'{kind} ({n:,})' for kind, n in self.kinds.items()], ', ')}"
        if self.repeated:
            pairs = counted(self.repeated, "repeated pair")
            yield f"Passed over {pairs}: the newest stands, else the last."
        if self.events.repeated:
            rows = counted(self.events.repeated, "row")
            yield f"Merged {rows} into another with the same user, item, kind and time."
        if late := self.overtaken + self.events.overtaken:
            yield f"Passed over {counted(late, 'row')} that changed while the source was read."
        if self.replaced_sample:
            verb = "Would replace" if self.dry_run else "Replaced"
            yield f"{verb} the sample data, which shares no item with these."
        line = " ".join(
            counts.outcome(noun, dry_run=self.dry_run) for noun, counts in parts.items()
        )
        new = {"user": self.new_users, "item": self.new_items}
        named = " and ".join(counted(count, kind) for kind, count in new.items() if count)
        yield f"{line} New: {named}." if named else line


@dataclass(frozen=True, slots=True)
class SeedReport:
    """`kept` counts the ratings that were changed since, and stay so. `user` is one to try."""

    sets: tuple[str, ...]
    added: int
    unchanged: int
    kept: int
    message: str
    user: str


def _understood(source: SourceReport) -> Iterator[str]:
    yield f"{source.label}: {source.layout}"
    if source.used:
        used = ", ".join(f"{role} from {quoted(name)}" for role, name in source.used.items())
        yield f"  Columns: {used}"
    reasons: dict[str, list[str]] = {}
    for name, why in source.left_out.items():
        reasons.setdefault(why, []).append(name if '"' in name else quoted(name))
    for why, names in reasons.items():
        yield f"  Left out: {_some(names, ', ')} (" + why + ")"
    if source.unrated:
        words = _some([*map(quoted, source.unrated_words)], ", ")
        yield f"  Unrated: {counted(source.unrated, 'cell')}" + (words and f", among them {words}")
    if source.skipped:
        yield f"  Skipped {source.skipped:,} that could not be read:"
        yield from ("    " + fault for fault in source.first_skipped)
        if more := source.skipped - len(source.first_skipped):
            yield f"    and {more:,} more"
    yield from ("  " + note for note in source.notes)


def _some(parts: list[str], separator: str, total: int = 0) -> str:
    more = max(total, len(parts)) - len(parts[:LISTED])
    return separator.join(parts[:LISTED]) + (f" and {more:,} more" if more else "")

"""What an import did, or would do: as values that JSON can hold, as text, and as a digest."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain

import numpy as np
from sqlalchemy import Connection, Table, exists, or_, select

from tastesim.importing.load.catalog_plan import CatalogReport
from tastesim.importing.load.diff import RowChanges
from tastesim.importing.load.plan import ImportPlan
from tastesim.importing.load.records import Spool, joined
from tastesim.importing.load.request import ImportRequest
from tastesim.importing.load.stored import last_id
from tastesim.importing.rows import SourceReport
from tastesim.messages import Placeholder, command, hint, option
from tastesim.storage.names import lookup
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.schema.tables import event_interests, items, ratings, users
from tastesim.storage.writes import latest_time
from tastesim.text import counted, folded, quoted

LISTED = 8
_TWINS_LISTED = 100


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
        return lines + self.remarks()

    def remarks(self) -> list[str]:
        groups = [" and ".join(map(quoted, group[:LISTED])) for group in self.case_twins]
        twins = f"Names that differ only in case stay distinct: {_some(groups, '; ')}."
        return [twins, *self.notes] if groups else [*self.notes]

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


def report_on(plan: ImportPlan, connection: Connection) -> ImportReport:
    request, stays = plan.request, not plan.replaced_sets
    twins = _case_twins(connection, users, plan.user_names, with_stored=stays)
    item_names = [*plan.item_names, *plan.catalog.names]
    twins += _case_twins(connection, items, item_names, with_stored=stays)
    low, high = plan.fit.scale.range or (None, None)
    per_kind = np.zeros(len(request.kinds), np.int64)
    for rows in request.events:
        per_kind += np.bincount(rows["kind"], minlength=len(per_kind))
    report = ImportReport(
        **asdict(_counts(request.ratings, plan.ratings)),
        dry_run=request.options.dry_run,
        events=_counts(request.events, plan.events),
        kinds={kind: n for kind, n in zip(request.kinds, per_kind.tolist(), strict=True) if n},
        users=len(plan.user_names),
        items=len(set(plan.item_names)),
        first_users=tuple(plan.user_names[: LISTED // 2]),
        first_items=tuple(list(request.items)[: LISTED // 2]),
        new_users=len(plan.users.new),
        new_items=len(plan.items.new),
        matched_by_title=plan.matches.matched_by_title,
        scale_low=low,
        scale_high=high,
        likes=plan.fit.scale.likes,
        replaced_sample=bool(plan.replaced_sets),
        should_train=False,
        case_twins=tuple(twins[:_TWINS_LISTED]),
        notes=(*plan.notes, *plan.matches.notes, *_remarks(plan, connection)),
        sources=tuple(request.understood),
        catalog=None if request.catalog is None else plan.catalog_report,
    )
    return replace(report, plan_id=plan_id(plan)) if report.dry_run else report


def plan_id(plan: ImportPlan) -> str:
    """A digest of every change. Others' writes alter it only if they alter the changes."""
    others = (plan.users.new, plan.items.new, plan.fit.settings, plan.replaced_sets)
    digest = hashlib.sha256(repr((others, plan.catalog.changes)).encode())
    for changes in (plan.ratings, plan.events):
        for spool in (changes.inserted, changes.deleted):
            digest.update(b"%d rows" % len(spool))
            for rows in map(np.copy, spool):
                for side, names in (("user", plan.users), ("item", plan.items)):
                    is_new = rows[side] >= names.first_new  # these ids shift when anyone joins
                    rows[side][is_new] = names.first_new - 1 - rows[side][is_new]
                digest.update(rows.data)
    return digest.hexdigest()[:32]


def _counts(read: Spool, c: RowChanges) -> RowCounts:
    return RowCounts(len(read), c.added, c.updated, c.unchanged, c.removed, c.repeated, c.overtaken)


def _remarks(plan: ImportPlan, connection: Connection) -> Iterator[str]:
    changes, options = plan.ratings, plan.request.options
    if options.sync and options.reading.user:
        yield option("sync") + f" covers only {quoted(plan.user_names[0])}."
    elif options.sync and options.prefix:
        yield (
            option("sync") + f" covers only users whose names start with {quoted(options.prefix)}."
        )
    if options.reading.user and plan.user_names and not plan.replaced_sets:
        yield from _unshared_note(connection, plan.user_names[0], plan.item_names)
    yield from _future_note(plan.request)
    if changes.newer_replaced:
        yield (
            f"For {changes.newer_replaced:,} of the updates, the stored rating has a later date "
            "than the source's."
        )
    only_ones = changes.low == changes.high == 1 and changes.added > 1
    if only_ones and not (plan.stored.ratings or plan.fit.scale.likes):
        yield "Every rating is 1. " + hint("if these are likes, give " + option("likes", True))


def _future_note(request: ImportRequest) -> list[str]:
    latest = np.datetime64(latest_time(), "ms").astype(np.int64)
    ahead = joined([rows[rows["time"] > latest] for rows in chain(request.ratings, request.events)])
    if not len(ahead):
        return []
    places = [
        f"{request.sources[row['source']].place(row['row'])} "
        f"({row['time'].astype('datetime64[ms]').astype('datetime64[D]')})"
        for row in ahead[np.lexsort((ahead["row"], ahead["source"]))[:LISTED]]
    ]
    listed = _some(places, "; ", len(ahead))
    return [f"Kept {counted(len(ahead), 'row')} dated more than a day in the future: {listed}."]


def _unshared_note(connection: Connection, user: str, names: Sequence[str]) -> list[str]:
    """How many of one person's items nobody else has. None where there is nobody else."""
    others = users.c.name != user
    if not names or not connection.scalar(select(exists().where(others))):
        return []
    theirs = (
        exists().where(table.c.item_id == items.c.id, table.c.user_id == users.c.id, others)
        for table in (ratings, event_interests)
    )
    query, distinct = select(items.c.name).where(or_(*theirs)), list(dict.fromkeys(names))
    shared = {
        name
        for chunk in in_chunks(distinct)
        for name in connection.scalars(query.where(items.c.name.in_(chunk)))
    }
    alone = [name for name in distinct if name not in shared]
    note = f"{len(alone):,} of {user}'s {counted(len(distinct), 'title')} matched nobody else's"
    if not alone:
        return [f"{note}."]
    mend = command("merge", Placeholder("OLD"), Placeholder("NEW"), items=True)
    examples = ", ".join(map(quoted, alone[:3]))
    return [f"{note}, such as {examples}. " + hint("if one has two names, join them with " + mend)]


def _case_twins(
    connection: Connection, table: Table, names: Iterable[str], *, with_stored: bool
) -> list[tuple[str, ...]]:
    """Groups of names that differ only in case, at least one of them incoming."""
    incoming = dict.fromkeys(name for name in names if not name.isdigit())
    stored = []
    if with_stored and last_id(connection, table):
        stored = [row.name for row in lookup.candidates(connection, table, incoming)]
    first: dict[str, str] = {}
    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys([*stored, *incoming]):
        key = folded(name)
        if first.setdefault(key, name) != name:
            groups.setdefault(key, [first[key]]).append(name)
    return [tuple(group) for group in groups.values() if not incoming.keys().isdisjoint(group)]

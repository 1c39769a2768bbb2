"""What an import would change, or why it may not. Nothing here writes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise, product
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table

from tastesim.catalog.undo_log import Description
from tastesim.errors import ConflictError, InputError
from tastesim.importing import seeding
from tastesim.importing.import_options import LoadOptions
from tastesim.importing.load.catalog_plan import CatalogPlan
from tastesim.importing.load.diff import Policy, RowChanges
from tastesim.importing.load.item_matching import ItemMatches, match_items
from tastesim.importing.load.records import (
    KEY,
    Records,
    UserSpool,
    by_kind,
    cuts,
    has_key_in,
    joined,
)
from tastesim.importing.load.repeats import Repeats
from tastesim.importing.load.request import ImportRequest
from tastesim.importing.load.rescale import ScaleFit
from tastesim.importing.load.stored import (
    StoredRows,
    StoredState,
    described,
    last_id,
    read_kinds,
    read_state,
)
from tastesim.importing.rows import Catalog
from tastesim.messages import Placeholder, hint, option
from tastesim.options import MAX_RATING
from tastesim.progress import Progress, within
from tastesim.storage.names.lookup import exact_matches
from tastesim.storage.schema import AVAILABLE
from tastesim.storage.schema.tables import items, users
from tastesim.storage.store import Store
from tastesim.text import clean_name, counted, quoted

APART = "give " + option("prefix", Placeholder("TEXT")) + " if they are other people"
_UPDATE = "give " + option("update", True)
_ELSEWHERE = "use another " + option("db")
_FREE_ROWS, _FREE_SHARE = 100, 0.2  # if a sync lacks more than both, its source may be cut short


@dataclass(frozen=True, slots=True)
class PlannedIds:
    """`ids` has an id for each incoming name. From `first_new` on, they stand for `new`."""

    ids: list[int]
    new: list[str]
    first_new: int
    added_since: dict[str, int] = field(default_factory=dict)  # by another client


class ImportPlan:
    """Call `work_out` once."""

    def __init__(self, request: ImportRequest, store: Store, connection: Connection) -> None:
        self.request, self._store, self._connection = request, store, connection
        policy: Policy = (
            "sync" if request.options.sync else "update" if request.options.update else "refuse"
        )
        self.ratings = RowChanges("keep" if request.is_seed else policy)
        self.events = RowChanges(policy)
        self.stored = read_state(connection)
        self.notes: list[str] = []
        self.replaced_sets: tuple[str, ...] = ()
        self._lost: dict[Table, dict[str, int]] = {users: {}, items: {}}  # during a sync's reading
        self._repeats = Repeats(request, self.stored.upgraded_at, self.events)

    def close(self) -> None:
        self.ratings.close()
        self.events.close()

    @property
    def changes_settings(self) -> bool:
        scale, before = self.fit.scale, self.stored.scale
        return (scale.likes, scale.configured) != (before.likes, before.configured)

    @property
    def changes_anything(self) -> bool:
        rows = self.ratings.changed or self.events.changed or self.users.new or self.items.new
        return bool(rows or self.catalog.changes or self.changes_settings)

    def work_out(self, progress: Progress) -> None:
        request, options = self.request, self.request.options
        self.known_kinds = known = read_kinds(self._connection)
        request.require_kinds(known)
        self._match_names()
        self.fit = ScaleFit(request, self.stored)
        self.notes += self.fit.notes
        # A source of purchases speaks for the refunds too.
        kinds = [kind for kind, cancels in known.items() if request.covered & {kind, cancels}]
        share = len(request.ratings) / max(len(request.ratings) + len(request.events), 1)
        if "" in request.covered:
            self._compare(request.ratings, None, self.ratings, within(progress, 0, share))
        self.codes = {kind: request.kinds[kind] for kind in kinds}
        if kinds:
            self._compare(request.events, self.codes, self.events, within(progress, share, 1))
        self._require_enough_left()
        self.fit.settle(self.ratings)
        if self.events.high > MAX_RATING:
            raise InputError(f"An amount adds up to over {MAX_RATING:,.0f}.", "Use a larger unit.")
        self._require_no_clash()
        self._require_no_totals()
        if options.sync and 0 < len(kinds) < len(known) and not request.is_application:
            self.notes.append(option("sync") + f" covers only these kinds: {', '.join(kinds)}.")

    def _match_names(self) -> None:
        request, connection, options = self.request, self._connection, self.request.options
        self.user_names = list(request.users)
        if options.prefix:
            self.user_names = [clean_name(options.prefix + name) for name in self.user_names]
            if len(set(self.user_names)) < len(self.user_names):
                cause = "With that " + option("prefix") + ", two users have one name."
                raise InputError(cause, "Give another.")
        works = {name: work for name, work in request.works.items() if name in request.items}
        catalog = request.catalog or Catalog()
        if request.is_application:
            self.matches = ItemMatches({}, catalog, [], 0, {}, {})
        else:
            self.matches = match_items(connection, list(request.items), catalog, works)
        meant = {} if request.is_seed else self.matches.meant
        self.item_names = [meant.get(name, name) for name in request.items]
        spared = set(request.unread_items)
        if options.sync:
            self._lost = {t: request.baseline.lost_names(connection, t) for t in self._lost}
            spared |= {*self._lost[items], *request.baseline.changed_items(connection)}
        lists_all = request.is_application or not request.sources
        is_whole = options.sync and lists_all and request.catalog is not None
        self.catalog = CatalogPlan(connection, self.matches.catalog, spared, sync=is_whole)
        require_force(options, len(self.catalog.absent), self.catalog.offered, "catalog item")
        self.catalog_report = self.catalog.report(set(self.item_names))
        titles = {
            meant.get(n, n): title for n, title in request.titles.items() if n in request.items
        }
        self.catalog.add(titles, self.matches.marks)
        listed = {users: self.user_names, items: [*self.item_names, *self.catalog.names]}
        known = {table: self._stored_ids(table, names) for table, names in listed.items()}
        if self.item_names and not request.is_seed:
            self._consider_sample(known)
        first = self.catalog.names if self.matches.catalog.is_export else []
        self.users = self._planned_ids(users, listed[users], known[users])
        self.items = self._planned_ids(items, listed[items], known[items], first)
        titled, ids = self.matches.titled, dict(zip(request.items, self.items.ids, strict=False))
        plain = self._stored_ids(items, [*titled.values()])
        self._repeats.namesakes = {ids[n]: plain[t] for n, t in titled.items() if t in plain}
        for name in self.items.new if is_whole else ():
            if name not in self.matches.catalog.entries:  # a product that only old rows mention
                self.catalog.changes.set_value(name, AVAILABLE, None, False)
        self.edited_items = self._descriptions_before(known[items] | self.catalog.absent)

    def _descriptions_before(self, stored: Mapping[str, int]) -> dict[int, Description]:
        changes = self.catalog.changes
        names = changes.names().union(*changes.marks.values())
        return described(self._connection, [stored[name] for name in names if name in stored])

    def _stored_ids(self, table: Table, names: list[str]) -> dict[str, int]:
        """A name that was erased during a sync keeps its old id, so that it is not added again."""
        given, lost = set(names), self._lost[table]
        found = exact_matches(self._connection, table, names).items()
        # A source that has both "550" and "550.0" means two names by them.
        ids = {name: row.id for name, row in found if row.name == name or row.name not in given}
        return ids | {name.removesuffix(".0"): id_ for name, id_ in lost.items()} | lost

    def _planned_ids(
        self, table: Table, names: list[str], stored: Mapping[str, int], first: Iterable[str] = ()
    ) -> PlannedIds:
        """New names are numbered as they come, after any that are to come `first`."""
        first_new = max([last_id(self._connection, table), *stored.values()]) + 1
        new = [name for name in dict.fromkeys([*first, *names]) if name not in stored]
        ids = {**stored, **{name: first_new + place for place, name in enumerate(new)}}
        return PlannedIds([ids[name] for name in names], new, first_new)

    def _consider_sample(self, known: dict[Table, dict[str, int]]) -> None:
        """Plan to replace an untouched sample, or say why it stays."""
        sample = seeding.stored_sample(self._connection) if self.stored.ratings else {}
        shared = {item for _, item in sample}.intersection(self.item_names)
        if sample and not shared and len(sample) == self.stored.ratings:
            self.replaced_sets = seeding.untouched_sets(self._connection, sample)
        if self.replaced_sets:
            self.stored = StoredState(changes=self.stored.changes)
            kept = set(self._connection.scalars(seeding.catalogued()))
            known[users] = {}
            known[items] = {name: id_ for name, id_ in known[items].items() if id_ in kept}
            absent = self.catalog.absent  # An item that is removed cannot be made unavailable.
            for name in [name for name, id_ in absent.items() if id_ not in kept]:
                del absent[name], self.catalog.changes.attributes[AVAILABLE][name]
            self.catalog_report = replace(self.catalog_report, made_unavailable=len(absent))
        elif (
            len(shared) < len(self.item_names) / 2
            and len(sample) > self.stored.ratings / 2
            and not self.request.options.sync
        ):
            why = "shares an item with these ratings" if shared else "has your changes"
            note = f"The sample data stays, since it {why}."
            if both := sorted({user for user, _ in sample}.intersection(self.user_names)):
                note += f" So {quoted(both[0])} also has the sample's ratings under that name."
            self.notes.append(note + " Another " + option("db") + " keeps them apart.")

    def _compare(
        self,
        incoming: UserSpool,
        kinds: dict[str, int] | None,
        changes: RowChanges,
        progress: Progress,
    ) -> None:
        """Fill `changes` for the ratings, or for these kinds, a part of the users at a time."""
        request, compared = self.request, list(self.users.ids)
        stored = StoredRows(self._store, self._connection, kinds)
        syncs = request.options.sync and not self.replaced_sets
        if syncs:  # then come those whom the source lacks
            covered = {
                id_ for name, id_ in request.baseline.names[users].items() if request.covers(name)
            }
            compared += sorted(covered.difference(compared))
        counts = stored.counts([user for user in compared if user < self.users.first_new])
        named = zip(request.users, self.users.ids, strict=True)
        numbered = {id_: name for name, id_ in named if name in request.numbered and id_ in counts}
        changes.numbered = list(numbered)
        weights = np.array([counts.get(user, 0) for user in compared], np.int64)
        weights[: len(incoming.per_user)] += incoming.per_user
        bounds = cuts(weights)
        user_ids, item_ids = np.array(compared, np.int32), np.array(self.items.ids, np.int32)
        unread = self._unread_keys(kinds or {"": 0})
        for (start, stop), rows in zip(pairwise(bounds), incoming.by_user(bounds), strict=True):
            rows["user"], rows["item"] = user_ids[rows["user"]], item_ids[rows["item"]]
            if changes is self.ratings:
                self.fit.convert(rows)
            rows, part = changes.one_each(rows), compared[start:stop]
            having = [user for user in part if user in counts]
            now = stored.of(having) if having else joined([])
            changes.stored += by_kind(now)
            if len(kept := _unread_versions(unread, now, rows)):
                rows, now = rows[~has_key_in(rows, kept)], now[~has_key_in(now, kept)]
            if syncs:
                changed, before = request.baseline.changed_since(stored, part, now), len(rows)
                rows, now = self._without(changed, rows), self._without(changed, now)
                changes.overtaken += before - len(rows)
            if kinds:
                rows, now = self._repeats.settle(rows, now)
            changes.compare(rows, now)
            progress("Comparing with what is stored", stop / bounds[-1])
        if numbered and not syncs:  # a sync keeps nothing to mix with
            self._require_same_people(changes, next(iter(numbered.values())))

    def _unread_keys(self, kinds: Mapping[str, int]) -> set[tuple[int | None, ...]]:
        """The keys of the source's bad rows, with ids and codes in place of names."""
        keys = [key for key in self.request.unread_rows if key[2] in kinds]
        people = exact_matches(self._connection, users, {key[0] for key in keys})
        things = exact_matches(self._connection, items, {key[1] for key in keys if key[1]})
        return {
            (people[user].id, things[item].id if item else None, kinds[kind], time)
            for user, item, kind, time in keys
            if user in people and (item is None or item in things)
        }

    def _without(self, changed: Records, rows: Records) -> Records:
        """The rows whose key, user and item have not changed since the sync's baseline."""
        is_lost = np.isin(rows["user"], list(self._lost[users].values()))
        is_lost |= np.isin(rows["item"], list(self._lost[items].values()))
        if len(changed):
            is_lost |= has_key_in(rows, changed)
        return rows[~is_lost] if is_lost.any() else rows

    def _require_enough_left(self) -> None:
        """Each kind counts alone too, since many views could hide the loss of every purchase."""
        options, events = self.request.options, self.events
        require_force(options, self.ratings.removed, self.ratings.stored.total(), "rating")
        for kind in self.codes:
            codes = [c for k, c in self.codes.items() if kind in (k, self.known_kinds[k])]
            lacked, stored = (
                sum(each[c] for c in codes) for each in (events.lacked, events.stored)
            )
            require_force(options, lacked, stored, f"{kind} event")
        require_force(options, events.removed, events.stored.total(), "event")

    def _require_same_people(self, changes: RowChanges, name: str) -> None:
        """A name such as "Response 1" means the same person only in the same form."""
        options = self.request.options
        if changes.recognised < changes.numbered_rows / (2 if options.update else 1):
            edited = (
                [] if options.update else [_UPDATE + " if it is the same file with a few edits"]
            )
            raise ConflictError(
                f"The rows of {self.request.numbered[name]} have no names, and "
                f"{quoted(options.prefix + name)} is stored already from other rows, so nothing "
                "was changed.",
                hint(APART, *edited, _ELSEWHERE),
            )

    def _names_of(self, row: Any) -> tuple[str, str]:
        user, item = self.users.ids.index(row["user"]), self.items.ids.index(row["item"])
        return quoted(self.user_names[user]), quoted(list(self.request.items)[item])

    def _require_no_totals(self) -> None:
        if example := self._repeats.running_total():
            row, total = example
            (user, item), source = self._names_of(row), self.request.sources[row["source"]]
            raise ConflictError(
                f"The amounts in {source.label} look like running totals, so nothing was changed: "
                f"{user} has {total:g} stored for {item}, and its {row['value']:g} would make "
                f"that {total + row['value']:g}.",
                hint(
                    "give " + option("counts", "totals") + " if they include what is stored",
                    option("counts", "new") + " to add them to it",
                ),
            )

    def _require_no_clash(self) -> None:
        if self.ratings.first_clash is None:
            return
        earlier, later, is_stored = self.ratings.first_clash
        request, clashes = self.request, self.ratings.clashes
        user, item = self._names_of(later)
        old, new = f"{earlier['value']:.15g}", f"{later['value']:.15g}"
        first, second = (request.sources[row["source"]].label for row in (earlier, later))
        if is_stored:
            raise ConflictError(
                f"This would overwrite {counted(clashes, 'stored rating')}, so nothing was "
                f"changed: {user} rated {item} {old}, and {second} says {new}.",
                hint(_UPDATE + " if these are the same people's newer ratings", APART, _ELSEWHERE),
            )
        raise ConflictError(
            f"The sources disagree on {counted(clashes, 'rating')}, so nothing was stored: "
            f"{user} rates {item} {old} in {first} and {new} in {second}.",
            hint(_UPDATE + " to keep the newest, else the last"),
            hint("if they are other people, import each with its own " + option("prefix")),
        )


def require_force(options: LoadOptions, removed: int, stored: int, noun: str) -> None:
    if not options.force and removed > max(_FREE_ROWS, _FREE_SHARE * stored):
        raise ConflictError(
            f"The source lacks {removed:,} of the {stored:,} stored {noun}s, so nothing was "
            "changed. It may have been cut short.",
            hint("check it", "give " + option("force", True) + " if they are meant to go"),
        )


def _unread_versions(
    unread: set[tuple[int | None, ...]], stored: Records, rows: Records
) -> Records:
    """The stored rows that may be earlier versions of rows that could not be read.

    Where a bad row's item or time is unknown, those are the ones that no good row accounts for.
    """
    if not unread:
        return stored[:0]
    theirs = stored[np.isin(stored["user"], [key[0] or 0 for key in unread])]
    keys = theirs[KEY].tolist()
    is_kept = [
        (user, item, kind, time) in unread
        or (
            is_lacked and not unread.isdisjoint(product([user], [item, None], [kind], [time, None]))
        )
        for (user, item, kind, time), is_lacked in zip(keys, ~has_key_in(theirs, rows), strict=True)
    ]
    kept: Records = theirs[np.array(is_kept, bool)]
    return kept

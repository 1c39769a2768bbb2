"""What an import would change, or why it may not. Nothing here writes."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from sqlalchemy import Connection, Table

from tastesim.errors import InputError
from tastesim.importing import seeding
from tastesim.importing.load.catalog_plan import CatalogPlan, gathered
from tastesim.importing.load.conflicts import require_no_clash, require_same_people
from tastesim.importing.load.diff import RowChanges
from tastesim.importing.load.item_matching import match_items
from tastesim.importing.load.keys import has_key_in
from tastesim.importing.load.limits import require_force
from tastesim.importing.load.request import ImportRequest
from tastesim.importing.load.rescale import ScaleFit
from tastesim.importing.load.spool import Records, UserSpool, cuts, joined
from tastesim.importing.load.state import (
    StoredRows,
    StoredState,
    planned_ids,
    read_kinds,
    read_state,
    stored_ids,
)
from tastesim.importing.rows import CatalogEntry
from tastesim.messages import option
from tastesim.options import MAX_RATING
from tastesim.progress import Progress, within
from tastesim.storage.names.lookup import exact_matches
from tastesim.storage.schema.tables import items, users
from tastesim.storage.store import Store
from tastesim.text import clean_name, quoted


class ImportPlan:
    """Call `work_out` once. `connection` is None where there is no database yet."""

    def __init__(self, request: ImportRequest, store: Store, connection: Connection | None) -> None:
        self.request, self._store, self._connection = request, store, connection
        self.ratings, self.events = RowChanges(request.policy), RowChanges(request.policy)
        self.stored = read_state(connection) if connection else StoredState()
        self.notes: list[str] = []
        self.replaced_sets: tuple[str, ...] = ()
        self._lost: dict[Table, dict[str, int]] = {users: {}, items: {}}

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
        details = self.catalog.changes or self.titles.changes or self.matches.marks
        return bool(rows or details or self.changes_settings)

    def work_out(self, progress: Progress) -> None:
        request, connection = self.request, self._connection
        options, incoming = request.options, request.incoming
        request.require_kinds(kinds := read_kinds(connection))
        self._match_names()
        self.fit = ScaleFit(incoming, self.stored, likes=options.reading.likes, sync=options.sync)
        self.notes += self.fit.notes
        covered = {kind: incoming.kinds[kind] for kind in request.kinds_covered(kinds)}
        user_names = dict(zip(self.users.ids, incoming.users, strict=True))
        share = len(incoming.ratings) / max(len(incoming.ratings) + len(incoming.events), 1)
        for noun, rows, changes, of_kinds, step in (
            ("rating", incoming.ratings, self.ratings, None, within(progress, 0, share)),
            ("event", incoming.events, self.events, covered, within(progress, share, 1)),
        ):
            stored = StoredRows(self._store, connection, of_kinds) if connection else None
            stored = None if self.replaced_sets else stored
            for done in self._compare(rows, stored, changes) if len(rows) else ():
                step("Comparing with what is stored", done)
            require_same_people(request, changes, user_names)
            require_force(changes.removed, changes.stored, noun, options.force)
        self.fit.settle(self.ratings)
        if self.events.high > MAX_RATING:
            raise InputError(f"An amount adds up to over {MAX_RATING:,.0f}.", "Use a larger unit.")
        item_names = dict(zip(self.items.ids, incoming.items, strict=False))
        require_no_clash(request, self.ratings, user_names, item_names)
        if options.sync and len(incoming.events) and len(covered) < len(kinds):
            self.notes.append(option("sync") + f" covers only these kinds: {', '.join(covered)}.")

    def _match_names(self) -> None:
        request, connection = self.request, self._connection
        options = request.options
        self.user_names = list(request.incoming.users)
        if options.prefix:
            self.user_names = [clean_name(options.prefix + name) for name in self.user_names]
            if len(set(self.user_names)) < len(self.user_names):
                cause = "With that " + option("prefix") + ", two users have one name."
                raise InputError(cause, "Give another.")
        names = list(request.incoming.items)
        works = {
            name: work for name, work in request.works.items() if name in request.incoming.items
        }
        self.matches = match_items(connection, names, request.catalog, works)
        self.item_names = (
            names if request.is_seed else [self.matches.meant.get(n, n) for n in names]
        )
        spared: set[str] = set()
        if connection and options.sync:
            self._lost = {t: request.snapshot.lost_names(connection, t) for t in (users, items)}
            spared = {*self._lost[items], *request.snapshot.changed_items(connection)}
        for name in spared:
            self.matches.marks.pop(name, None)
        self.catalog = CatalogPlan(
            connection,
            self.matches.catalog,
            sync=options.sync and not request.incoming.sources,
            force=options.force,
            spared=spared,
        )
        self.titles = CatalogPlan(connection, gathered(self._new_titles()), spared=spared)
        listed = {users: self.user_names, items: [*self.item_names, *self.catalog.names]}
        known = {table: stored_ids(connection, table, listed[table]) for table in listed}
        for table, lost in self._lost.items():  # with their old ids, they are not added again
            known[table] |= {name.removesuffix(".0"): id_ for name, id_ in lost.items()} | lost
        if connection and self.item_names and not request.is_seed:
            self._consider_sample(connection, known)
        first = self.catalog.names if self.matches.catalog.columns.is_export else []
        self.users = planned_ids(connection, users, listed[users], known[users])
        self.items = planned_ids(connection, items, listed[items], known[items], first)

    def _new_titles(self) -> Iterator[CatalogEntry]:
        """The titles that stand beside the ids in a source, for the items that have none."""
        request, listed = self.request, self.matches.catalog.entries
        named = zip(request.incoming.items, self.item_names, strict=True)
        titles = {item: request.titles[name] for name, item in named if name in request.titles}
        stored = exact_matches(self._connection, items, titles) if self._connection else {}
        for item, title in titles.items():
            if not any(item in known and known[item].title for known in (stored, listed)):
                yield CatalogEntry(item, title, ())

    def _consider_sample(self, connection: Connection, known: dict[Table, dict[str, int]]) -> None:
        sample = seeding.stored_sample(connection) if self.stored.ratings else {}
        if not sample:
            return
        shared = {item for _, item in sample}.intersection(self.item_names)
        if not shared and len(sample) == self.stored.ratings:
            self.replaced_sets = seeding.untouched_sets(connection, sample)
        if self.replaced_sets:
            self.stored = StoredState(changes=self.stored.changes)
            for table, ids in known.items():
                kept = seeding.outlasting(connection, table)
                known[table] = {name: id_ for name, id_ in ids.items() if id_ in kept}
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
        self, incoming: UserSpool, stored: StoredRows | None, changes: RowChanges
    ) -> Iterator[float]:
        """Fill `changes` a part of the users at a time, yielding the share that is done."""
        request, compared = self.request, list(self.users.ids)
        if request.options.sync:  # then come those whom the source lacks
            covered = (
                id_ for name, id_ in request.snapshot.names(users).items() if request.covers(name)
            )
            compared += sorted(set(covered).difference(compared))
        counts = stored.counts([u for u in compared if u < self.users.first_new]) if stored else {}
        named = zip(request.incoming.users, self.users.ids, strict=True)
        changes.numbered = [
            id_ for name, id_ in named if name in request.numbered and id_ in counts
        ]
        weights = np.array([counts.get(user, 0) for user in compared], np.int64)
        weights[: len(incoming.per_user)] += incoming.per_user
        bounds = cuts(weights)
        user_ids, item_ids = np.array(compared, np.int32), np.array(self.items.ids, np.int32)
        for (start, stop), rows in zip(pairwise(bounds), incoming.by_user(bounds), strict=True):
            rows["user"], rows["item"] = user_ids[rows["user"]], item_ids[rows["item"]]
            if changes is self.ratings:
                self.fit.convert(rows)
            rows, part = changes.one_each(rows), compared[start:stop]
            having = [user for user in part if user in counts]
            now = stored.of(having) if stored and having else joined([])
            changes.stored += len(now)
            if stored and request.options.sync:
                changed, before = request.snapshot.changed_since(stored, part, now), len(rows)
                rows, now = self._without(changed, rows), self._without(changed, now)
                changes.overtaken += before - len(rows)
            changes.compare(rows, now)
            yield stop / bounds[-1]

    def _without(self, changed: Records, rows: Records) -> Records:
        """The rows whose key, user and item have not changed since the snapshot."""
        is_lost = np.isin(rows["user"], list(self._lost[users].values()))
        is_lost |= np.isin(rows["item"], list(self._lost[items].values()))
        if len(changed):
            is_lost |= has_key_in(rows, changed)
        return rows[~is_lost] if is_lost.any() else rows

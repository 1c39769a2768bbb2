"""What an import would change, or why it may not. Nothing here writes."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from sqlalchemy import Connection, Table

from tastesim.errors import ConflictError, InputError
from tastesim.importing import seeding
from tastesim.importing.load.catalog_plan import CatalogPlan, gathered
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
from tastesim.messages import Placeholder, hint, option
from tastesim.options import MAX_RATING
from tastesim.progress import Progress, within
from tastesim.storage.lookup import exact_matches
from tastesim.storage.schema.tables import items, users
from tastesim.storage.store import Store
from tastesim.text import clean_name, counted, quoted

APART = "give " + option("prefix", Placeholder("TEXT")) + " if they are other people"
_ELSEWHERE = "use another " + option("db")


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

    def work_out(self, progress: Progress) -> None:
        request, connection = self.request, self._connection
        options, incoming = request.options, request.incoming
        request.require_kinds(kinds := read_kinds(connection))
        self._match_names()
        self.fit = ScaleFit(incoming, self.stored, likes=options.reading.likes, sync=options.sync)
        self.notes += self.fit.notes
        covered = {kind: incoming.kinds[kind] for kind in request.kinds_covered(kinds)}
        share = len(incoming.ratings) / max(len(incoming.ratings) + len(incoming.events), 1)
        for noun, rows, changes, of_kinds, step in (
            ("rating", incoming.ratings, self.ratings, None, within(progress, 0, share)),
            ("event", incoming.events, self.events, covered, within(progress, share, 1)),
        ):
            stored = StoredRows(self._store, connection, of_kinds) if connection else None
            stored = None if self.replaced_sets else stored
            for done in self._compare(rows, stored, changes) if len(rows) else ():
                step("Comparing with what is stored", done)
            self._require_same_people(changes)
            require_force(changes.removed, changes.stored, noun, options.force)
        self.fit.settle(self.ratings)
        if self.events.high > MAX_RATING:
            raise InputError(f"An amount adds up to over {MAX_RATING:,.0f}.", "Use a larger unit.")
        if self.ratings.first_clash:
            raise self._refusal()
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
        is_only_catalog = not request.incoming.sources
        self.catalog = CatalogPlan(
            connection,
            self.matches.catalog,
            sync=options.sync and is_only_catalog,
            force=options.force,
        )
        self.titles = CatalogPlan(connection, gathered(self._new_titles()))
        listed = {users: self.user_names, items: [*self.item_names, *self.catalog.names]}
        known = {table: stored_ids(connection, table, listed[table]) for table in listed}
        if connection and options.sync:
            for table in listed:
                self._lost[table] = lost = request.snapshot.lost_names(connection, table)
                known[table] |= {name.removesuffix(".0"): id_ for name, id_ in lost.items()} | lost
        if connection and self.item_names and not request.is_seed:
            self._consider_sample(connection, known)
        self.users, self.items = (planned_ids(connection, t, listed[t], known[t]) for t in listed)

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
        numbered = (self.users.ids[request.incoming.users[name]] for name in self._numbered())
        changes.numbered = [user for user in numbered if user in counts]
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

    def _numbered(self) -> list[str]:
        return [name for name in self.request.numbered if name in self.request.incoming.users]

    def _require_same_people(self, changes: RowChanges) -> None:
        """A name such as "Response 1" means the same person only in the same form."""
        options = self.request.options
        needed = changes.numbered_rows / 2 if options.update else changes.numbered_rows
        if changes.recognised >= needed or options.sync:
            return
        name = self.user_names[self.users.ids.index(changes.numbered[0])]
        label = self.request.numbered[self._numbered()[0]]
        edited = "give " + option("update", True) + " if it is the same file with a few edits"
        raise ConflictError(
            f"The rows of {label} have no names, and {quoted(name)} is stored already with other "
            "answers, so nothing was changed.",
            hint(APART, *[edited] * (not options.update), _ELSEWHERE),
        )

    def _refusal(self) -> ConflictError:
        clash, sources = self.ratings.first_clash, self.request.incoming.sources
        assert clash is not None
        user = quoted(self.user_names[self.users.ids.index(clash.user)])
        item = quoted(list(self.request.incoming.items)[self.items.ids.index(clash.item)])
        count, label = self.ratings.clashes, sources[clash.source].label
        old, new = f"{clash.old:.15g}", f"{clash.new:.15g}"
        update = "give " + option("update", True)
        if clash.earlier is not None:
            return ConflictError(
                f"The sources disagree on {counted(count, 'rating')}, so nothing was stored: "
                f"{user} rates {item} {old} in {sources[clash.earlier].label} and {new} in "
                f"{label}.",
                hint(update + " to keep the newest, else the last"),
                hint("if they are other people, import each with its own " + option("prefix")),
            )
        return ConflictError(
            f"This would overwrite {counted(count, 'stored rating')}, so nothing was changed: "
            f"{user} rated {item} {old}, and {label} says {new}.",
            hint(update + " if these are the same people's newer ratings", APART, _ELSEWHERE),
        )

"""Carrying a plan out, within the transaction that it was made in."""

from collections.abc import Container, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Table

from tastesim.catalog.items import write_catalog
from tastesim.importing import seeding
from tastesim.importing.load.diff import RowChanges
from tastesim.importing.load.plan import ImportPlan, PlannedIds
from tastesim.importing.load.records import NO_TIME, Records, Spool
from tastesim.importing.load.stored import StoredState
from tastesim.model.new_items import link_new_items
from tastesim.model.upkeep import ENOUGH_PAIRS
from tastesim.progress import Progress, silent, within
from tastesim.storage import bulk_writes
from tastesim.storage.names import lookup
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.scale import ENDS
from tastesim.storage.schema.scale_rules import STORED_FROM
from tastesim.storage.schema.tables import events, items, ratings, ratings_by_time, settings, users
from tastesim.storage.schema.totals import sums_exactly
from tastesim.storage.store import Store

# Both are where the two ways cost the same on SQLite, with a million ratings stored.
BULK_FROM = 500  # rows; for fewer, the triggers are quicker than setting them aside
_BULK_SHARE = 25  # and so they are for under one in this many ratings, which bulk recounts
_ROWS_AT_ONCE = 20_000
_SIDES = ("user", "item")


def carry_out(
    store: Store, connection: Connection, plan: ImportPlan, progress: Progress
) -> "RowWriter":
    if plan.replaced_sets:
        seeding.remove_sample(store, connection)
    if plan.changes_settings:
        connection.execute(settings.update().values(plan.fit.settings))
    writer = RowWriter(store, connection, plan.stored, plan.ratings, plan.events)
    details = plan.catalog.changes
    with writer.set_up(len(plan.items.new) + len(details)):
        writer.add_names(users, plan.users)
        writer.add_names(items, plan.items, details.titles)
        real = writer.real("item", np.array(plan.items.ids, np.int32)).tolist()
        ids = dict(zip([*plan.item_names, *plan.catalog.names], real, strict=True))
        write_catalog(store, connection, details, ids | plan.catalog.absent)
        if not plan.request.is_application:  # a sync links them later, in short transactions
            link_new_items(store, connection, [ids[name] for name in details.described()])
        _begin_training(connection, plan, writer)
        writer.write(list(plan.request.kinds), progress)
    return writer


def _begin_training(connection: Connection, plan: ImportPlan, writer: "RowWriter") -> None:
    """Give the training a head start, if these are the first ratings and enough to make it due.

    With times or events, solving takes so much longer than storing that little would be gained.
    """
    head_start, scale, added = plan.request.head_start, plan.fit.scale.range, plan.ratings.inserted
    is_all = not (plan.stored.ratings or plan.stored.last_event or plan.events.changed)
    if head_start and scale and is_all and len(added) >= ENOUGH_PAIRS and not _is_dated(added):
        parts = list(added)
        rated = {"rating": np.concatenate([rows["value"] for rows in parts])}
        for side in _SIDES:
            rated[f"{side}_id"] = np.concatenate([writer.real(side, rows[side]) for rows in parts])
        head_start.begin(connection, rated, scale)


def _is_dated(spool: Spool) -> bool:
    return any((rows["time"] != NO_TIME).any() for rows in spool)


class RowWriter:
    """Writes changes to ratings and events: through the triggers if they are few, else in bulk."""

    def __init__(
        self,
        store: Store,
        connection: Connection,
        stored: StoredState,
        to_ratings: RowChanges,
        to_events: RowChanges,
    ) -> None:
        self._store, self._connection, self._stored = store, connection, stored
        self._ratings, self._events = to_ratings, to_events
        self._first_new: dict[str, int] = {}
        self.new_ids: dict[str, NDArray[np.int32]] = {}

    def set_up(self, other_rows: int = 0) -> AbstractContextManager[None]:
        """The context to write in. Also counts `other_rows`, such as a catalogue's."""
        stored, rated = self._stored, self._ratings
        left = stored.ratings - len(rated.deleted)
        # Row by row, the first fifty ratings would choose the scale without the rest.
        is_open = left < STORED_FROM or not (stored.scale.accepted or stored.scale.likes)
        self._in_bulk = rated.changed > 0 and is_open and left + len(rated.inserted) >= STORED_FROM
        rows = rated.changed + self._events.changed + other_rows
        recounted = stored.ratings + stored.last_event if rated.changed else 0
        self._in_bulk |= rows >= max(BULK_FROM, recounted / _BULK_SHARE)
        if self._in_bulk:
            return self._store.without_triggers(self._connection)
        return nullcontext()

    def add_names(self, table: Table, planned: PlannedIds, titled: Container[str] = ()) -> None:
        store, connection, side = self._store, self._connection, table.name.removesuffix("s")
        new = [name for name in planned.new if name not in planned.added_since]
        added = lookup.add_new(store, connection, table, new, titled) | planned.added_since
        self._first_new[side] = planned.first_new
        self.new_ids[side] = np.array([added[name] for name in planned.new], np.int32)

    def real(self, side: str, planned: NDArray[Any]) -> NDArray[Any]:
        """A plan's ids as the database's."""
        if not len(self.new_ids.get(side, ())):
            return planned.copy()
        number = planned - self._first_new[side]
        return np.where(number >= 0, self.new_ids[side].take(number, mode="clip"), planned)

    def parts(
        self, spool: Spool, step: str = "", progress: Progress = silent
    ) -> Iterator[tuple[Records, dict[str, list[Any]]]]:
        """Some rows at a time, with the database's ids of their users and items."""
        done = 0
        for run in spool:
            for rows in np.split(run, range(_ROWS_AT_ONCE, len(run), _ROWS_AT_ONCE)):
                progress(step, done / len(spool))
                yield rows, {f"{s}_id": self.real(s, rows[s]).tolist() for s in _SIDES}
                done += len(rows)

    def write(self, kinds: list[str], progress: Progress = silent) -> None:
        """`kinds` has the name of each code."""
        changed = self._ratings.changed
        share = changed / max(changed + self._events.changed, 1)
        if changed:
            self._write_ratings(within(progress, 0, share))
        if self._events.changed:
            self._write_events(np.array(kinds, object), within(progress, share, 1))

    def _write_ratings(self, progress: Progress) -> None:
        store, connection, changes = self._store, self._connection, self._ratings
        if len(changes.deleted):
            progress("Removing ratings", 0)
            gone = (pairs for _, pairs in self.parts(changes.deleted))
            bulk_writes.remove_ratings(store, connection, gone)
        added, stored = len(changes.inserted), self._stored.ratings
        with bulk_writes.indexed_afterwards(
            connection,
            stored=stored,
            added=added * self._in_bulk,
            unaffected=() if _is_dated(changes.inserted) else [ratings_by_time],
        ):
            storing = within(progress, 0, 0.5)
            for rows, pairs in self.parts(changes.inserted, "Storing the ratings", storing):
                values = {"rating": rows["value"].tolist(), **time_column("rated_at", rows)}
                store.insert_many(connection, ratings, pairs | values)
            progress("Indexing the ratings", 0.5)
        counted = changes.changed
        if self._in_bulk:
            progress("Counting the ratings", 0.75)
            self._renew_totals()
        else:  # the triggers have counted them, and an update twice
            counted -= len(changes.inserted) + len(changes.deleted)
        bulk_writes.count_changes(connection, counted)

    def _renew_totals(self) -> None:
        store, connection, stored = self._store, self._connection, self._stored
        # Summing by id takes an array as long as the highest id.
        is_dense = max(self._first_new.values(), default=np.inf) <= len(self._ratings.inserted)
        if is_dense and not (stored.ratings or stored.last_event):
            runs = (np.unique(rows["value"])[:ENDS].tolist() for rows in self._ratings.inserted)
            values = list(set().union(*runs))
            if len(values) < ENDS and all(map(sums_exactly, values)):
                bulk_writes.store_first_totals(store, connection, map(self._sums, _SIDES), values)
                return
        is_most = self._ratings.changed > stored.ratings / 4
        bulk_writes.renew(store, connection, *map(self._touched, () if is_most else _SIDES))

    def _sums(self, side: str) -> bulk_writes.Columns:
        size = self._first_new[side] + len(self.new_ids[side])
        sums = np.zeros((3, size))
        for rows in self._ratings.inserted:
            ids, value = rows[side].astype(np.intp), rows["value"].copy()
            sums += [np.bincount(ids, terms, size) for terms in (None, value, value * value)]
        ids = np.flatnonzero(sums[0])
        columns = self.real(side, ids), sums[0, ids].astype(int), sums[1, ids], sums[2, ids]
        names = "id", "ratings", "total", "squares"
        return {name: column.tolist() for name, column in zip(names, columns, strict=True)}

    def _touched(self, side: str) -> list[int]:
        ids = np.zeros(0, np.int32)
        for rows in chain(self._ratings.inserted, self._ratings.deleted):
            ids = np.union1d(ids, rows[side])
        return list(self.real(side, ids).tolist())

    def _write_events(self, kinds: NDArray[Any], progress: Progress) -> None:
        store, connection, changes = self._store, self._connection, self._events
        gone = [id_ for rows in changes.deleted for id_ in rows["row"].tolist()]
        added = len(changes.inserted)

        def parts() -> Iterator[bulk_writes.Columns]:
            storing = within(progress, 0, 0.4)
            for rows, pairs in self.parts(changes.inserted, "Storing the events", storing):
                values = {"kind": kinds[rows["kind"]].tolist(), "amount": rows["value"].tolist()}
                yield (
                    pairs | values | time_column("occurred_at", rows) | worth_column("value", rows)
                )
            progress("Counting the events", 0.4)

        if self._in_bulk:
            if gone:
                bulk_writes.remove_events(store, connection, gone)
            if added:
                bulk_writes.add_events(store, connection, parts(), added)
            return
        for ids in in_chunks(gone):
            connection.execute(events.delete().where(events.c.id.in_(ids)))
        for part in parts():
            store.insert_many(connection, events, part)


def worth_column(name: str, rows: Records) -> dict[str, list[Any]]:
    """A column of events' values, or no column if there are none."""
    missing = np.isnan(rows["worth"])
    return (
        {} if missing.all() else {name: np.where(missing, np.array(None), rows["worth"]).tolist()}
    )


def time_column(name: str, rows: Records) -> dict[str, list[Any]]:
    """A column of times as `text.time_text` writes them, or no column if there are none."""
    undated = rows["time"] == NO_TIME
    if undated.all():
        return {}
    times = np.where(undated, 0, rows["time"])
    text = times.astype("datetime64[ms]").astype("S24").view(np.uint8).reshape(-1, 24)
    text[:, 10], text[:, 23] = ord(" "), ord(",")  # in place of the T, and between the times
    texts: list[Any] = text.tobytes().decode().replace(".000", "").split(",")[:-1]
    for at in np.flatnonzero(undated).tolist():
        texts[at] = None
    return {name: texts}

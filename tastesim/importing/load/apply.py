"""Carrying a plan out, within the transaction that it was made in."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Table

from tastesim.importing import seeding
from tastesim.importing.load.catalog import write_catalog
from tastesim.importing.load.diff import Changes
from tastesim.importing.load.matching import Matched, add_new
from tastesim.importing.load.plan import Plan
from tastesim.importing.load.spool import NO_TIME, Records, Spool
from tastesim.progress import Progress
from tastesim.storage import bulk_writes
from tastesim.storage.schema.tables import item_marks, items, ratings, settings, users
from tastesim.storage.store import Store

BULK_FROM = 40  # rows; for fewer, the triggers' recounts are quicker than renewing the triggers
_ROWS_AT_ONCE = 20_000

BackgroundTraining = Callable[[Connection, dict[str, NDArray[Any]], tuple[float, float], int], None]
"""Is shown a first load before it is stored: the ratings, their scale and the count of changes."""


def carry_out(
    store: Store,
    connection: Connection,
    plan: Plan,
    progress: Progress,
    foresight: BackgroundTraining | None,
) -> None:
    changes, catalog = plan.changes, plan.catalog_changes
    if plan.replaces_sample:
        seeding.remove_sample(store, connection)
    if plan.fit.scale != plan.stored.scale:
        connection.execute(settings.update().values(plan.fit.settings()))
    changed = changes.added + changes.updated + changes.removed
    is_bulk = changed + len(plan.items.new) + len(catalog.titles) >= BULK_FROM
    with bulk_writes.without_triggers(store, connection) if is_bulk else nullcontext():
        user_ids = _Ids(store, connection, users, plan.users)
        item_ids = _Ids(store, connection, items, plan.items)
        listed = [*catalog.titles, *catalog.tags, *plan.claims]
        real_ids = dict(
            zip(listed, item_ids.real(np.array(listed, np.int64)).tolist(), strict=True)
        )
        write_catalog(store, connection, catalog, real_ids)
        if plan.claims:
            marks = [(real_ids[item], work.site, work.mark) for item, work in plan.claims.items()]
            columns = zip(item_marks.c.keys(), zip(*marks, strict=True), strict=True)
            store.insert_many(connection, item_marks, dict(columns))

        def pairs(rows: Records) -> dict[str, list[Any]]:
            return {
                "user_id": user_ids.real(rows["user"]).tolist(),
                "item_id": item_ids.real(rows["item"]).tolist(),
            }

        if foresight and changed and not plan.stored.ratings and (scale := plan.scale()):
            rated = _by_user(changes.inserted, user_ids, item_ids)
            foresight(connection, rated, scale, plan.stored.changes + changed)
        if len(changes.deleted):
            progress("Removing ratings", 0)
            bulk_writes.remove_ratings(store, connection, map(pairs, _parts(changes.deleted)))
        added, done = len(changes.inserted), 0
        with bulk_writes.indexed_afterwards(connection, stored=plan.stored.ratings, added=added):
            for rows in _parts(changes.inserted):
                progress("Storing the ratings", 0.5 * done / added)
                store.insert_many(connection, ratings, pairs(rows) | _values(rows))
                done += len(rows)
            progress("Indexing the ratings", 0.5)
        if is_bulk and changed:
            progress("Counting the ratings", 0.75)
            is_most = changed > plan.stored.ratings / 4
            touched = [
                None if is_most else ids.real(_touched(changes, side)).tolist()
                for side, ids in (("user", user_ids), ("item", item_ids))
            ]
            bulk_writes.renew(store, connection, *touched)
    if changed:  # triggers, where they ran, counted an update twice
        connection.execute(settings.update().values(changes=plan.stored.changes + changed))


class _Ids:
    """Stores a plan's new names, and turns its ids into the database's."""

    def __init__(self, store: Store, connection: Connection, table: Table, names: Matched) -> None:
        self._first_new = names.first_new
        self._new = np.array(add_new(store, connection, table, names), np.int64)

    def real(self, planned: NDArray[Any]) -> NDArray[np.int64]:
        ids, is_new = planned.astype(np.int64), planned >= self._first_new
        ids[is_new] = self._new[ids[is_new] - self._first_new]
        return ids


def _by_user(spool: Spool, user_ids: _Ids, item_ids: _Ids) -> dict[str, NDArray[Any]]:
    """The ratings as `train` would read them back."""
    rows = spool.read(0, len(spool))
    user, item = user_ids.real(rows["user"]), item_ids.real(rows["item"])
    order = np.argsort(user << 32 | item, kind="stable")
    return {"user_id": user[order], "item_id": item[order], "rating": rows["rating"][order]}


def _touched(changes: Changes, side: str) -> NDArray[Any]:
    ids = np.zeros(0, np.int32)
    for rows in chain(changes.inserted, changes.deleted):
        ids = np.union1d(ids, rows[side])
    return ids


def _parts(spool: Spool) -> Iterator[Records]:
    for start in range(0, len(spool), _ROWS_AT_ONCE):
        yield spool.read(start, min(start + _ROWS_AT_ONCE, len(spool)))


def _values(rows: Records) -> dict[str, list[Any]]:
    values = {"rating": rows["rating"].tolist()}
    undated = rows["time"] == NO_TIME
    if not undated.all():
        text = np.where(undated, 0, rows["time"]).astype("datetime64[s]").astype("U19")
        text.view("U1")[10::19] = " "  # in place of the T
        times = text.astype(object)
        times[undated] = None
        values["rated_at"] = times.tolist()
    return values

"""Logging what an import changes, and taking it back. Whatever changed since then stands."""

import json
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import product
from typing import Any

import numpy as np
from sqlalchemy import Connection, case, exists, literal, select

from tastesim.catalog import undo_log
from tastesim.errors import ConflictError, InputError
from tastesim.importing import seeding
from tastesim.importing.load.apply import RowWriter, carry_out, time_column, worth_column
from tastesim.importing.load.diff import RowChanges
from tastesim.importing.load.plan import ImportPlan
from tastesim.importing.load.records import (
    RECORD,
    WHOLE,
    Codes,
    Records,
    has_key_in,
    in_order,
    is_in,
    joined,
    newest,
)
from tastesim.importing.load.stored import StoredRows, read_kinds, read_state, record_time
from tastesim.model.new_items import link_new_items
from tastesim.progress import Progress
from tastesim.storage.bulk_writes import loading
from tastesim.storage.classroom import is_unused
from tastesim.storage.row_batches import among, in_chunks
from tastesim.storage.scale import choose_again, read_scale
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import items, settings, undo_imports, undo_rows, users
from tastesim.storage.store import Store
from tastesim.text import counted


@dataclass(frozen=True, slots=True)
class LastImport:
    """The counts are of ratings and events together. The time is in UTC."""

    imported_at: datetime
    added: int
    updated: int
    removed: int
    message: str
    undo_id: str


@dataclass(frozen=True, slots=True)
class UndoReport:
    """`kept` counts the ratings and events that were changed after the import, and stay so."""

    removed: int
    restored: int
    kept: int
    message: str


def carry_out_logged(
    store: Store, connection: Connection, plan: ImportPlan, progress: Progress
) -> str | None:
    """Carry a plan out, which ends the undo of the import before. Returns its own `undo_id`."""
    if not plan.changes_anything:
        return None
    _clear_log(connection)
    if not plan.request.options.undoable:
        carry_out(store, connection, plan, progress)
        return None
    scale, settings_before = read_scale(connection), _settings(connection)
    earlier = undo_log.descriptions(connection) if plan.catalog.changes else None
    writer = carry_out(store, connection, plan, progress)
    if earlier is not None:
        undo_log.record(store, connection, earlier, undo_log.descriptions(connection))
    both, kinds, last = (plan.ratings, plan.events), list(plan.request.kinds), 0
    for changes, added in product(both, (True, False)):
        for rows, pairs in writer.parts(changes.inserted if added else changes.deleted):
            columns = {
                "id": range(last, last := last + len(rows)),
                "added": [added] * len(rows),
                "kind": [kinds[code] for code in rows["kind"]],
                "value": rows["value"].tolist(),
                **worth_column("worth", rows),
            }
            store.insert_many(connection, undo_rows, columns | pairs | time_column("at", rows))
    details = {
        "counts": [sum(getattr(c, n) for c in both) for n in ("added", "updated", "removed")],
        "users": writer.new_ids["user"].tolist(),
        "items": writer.new_ids["item"].tolist(),
        "catalog": _about_catalog(plan, len(writer.new_ids["item"])),
        "sample": plan.replaced_sets,
        "settings": settings_before,
        "settings_after": _settings(connection),
        "range": scale.range,
        "moved_scale": scale.automatic != read_scale(connection).automatic,
    }
    now = datetime.now(UTC).replace(tzinfo=None)  # to the microsecond, so that it can be the id
    connection.execute(undo_imports.insert(), {"imported_at": now, "details": json.dumps(details)})
    return now.isoformat()


def _about_catalog(plan: ImportPlan, new_items: int) -> str:
    """What a catalogue set, in words. A file of ratings is not named, as it may be a person's."""
    report = plan.catalog_report
    if not report.source:
        return ""
    parts = [counted(report.titled, "title"), f"the tags of {counted(report.tagged, 'item')}"]
    return (
        f"set {', '.join(parts)} and {counted(report.values, 'attribute value')} "
        f"from {report.source.label}, with {counted(new_items, 'new item')}"
    )


def _settings(connection: Connection) -> dict[str, Any]:
    query = select(*settings.c["likes", "scale_low", "scale_high"])
    return connection.execute(query).one()._asdict()


def _clear_log(connection: Connection) -> None:
    for table in (undo_imports, undo_rows, tables.undo_items):
        connection.execute(table.delete())


def _with_catalog(about_rows: str, details: dict[str, Any], lead: str = "") -> str:
    if not (catalog := details.get("catalog")):
        return about_rows
    return f"{about_rows}, and {lead}{catalog}" if any(details["counts"]) else lead + catalog


def last_import(connection: Connection) -> LastImport | None:
    row = connection.execute(select(undo_imports)).first()
    if row is None:
        return None
    details = json.loads(row.details)
    added, updated, removed = details["counts"]
    rows = f"added {counted(added, 'row')}"
    rows += f", updated {updated:,} and removed {removed:,}" if updated or removed else ""
    message = f"The last import {_with_catalog(rows, details)}."
    return LastImport(
        row.imported_at, added, updated, removed, message, row.imported_at.isoformat()
    )


def undo(store: Store, expect: str | None) -> UndoReport:
    with (
        loading(store) as connection,
        closing(RowChanges("update")) as ratings,
        closing(RowChanges("update")) as events,
    ):
        last = connection.execute(select(undo_imports)).first()
        if expect is not None and expect != (last and last.imported_at.isoformat()):
            raise ConflictError(
                "That import is undone already, or another has come after it. Nothing was changed."
            )
        if last is None:
            raise InputError("There is no import to undo: only an undoable last one can be.")
        details, state, kinds = json.loads(last.details), read_state(connection), Codes({"": 0})
        kinds.of(list(read_kinds(connection)))
        _reverse(StoredRows(store, connection), ratings)
        _reverse(StoredRows(store, connection, kinds), events)
        for rows in ratings.inserted:
            for rating in (rows["value"].min(), rows["value"].max()):
                state.scale.check(rating, "The import cannot be undone. ")
        writer = RowWriter(store, connection, state, ratings, events)
        with writer.set_up():
            writer.write(list(kinds))
        link_new_items(store, connection, undo_log.restore(store, connection))
        _clear_log(connection)
        for table in (users, items):
            is_added = among(table.c.id, details[table.name])
            connection.execute(table.delete().where(is_added, is_unused(table, table.c.id)))
        _restore_scale(connection, details)
        restored, notes = len(ratings.inserted) + len(events.inserted), []
        try:
            for rating in seeding.SCALE if details["sample"] else ():
                read_scale(connection).check(rating)
        except InputError:
            notes.append("The sample data stays out, since its ratings no longer fit the scale.")
        else:
            restored += seeding.restore(connection, details["sample"])
        removed, kept = ratings.removed + events.removed, ratings.kept + events.kept
    rows_undone = f"removed {counted(removed, 'row')} and restored {restored:,}"
    message = f"Undid the last import: {_with_catalog(rows_undone, details, 'it had ')}."
    if kept:
        message += f" Kept {kept:,} that changed after it."
    return UndoReport(removed, restored, kept, " ".join([message, *notes]))


def _reverse(stored: StoredRows, changes: RowChanges) -> None:
    """Fill `changes` with what takes back the import's ratings, or its events."""
    log, zero = undo_rows.c, literal(0)
    kind = case(dict(stored.kinds or {"": 0}), value=log.kind)
    query = select(log.user_id, log.item_id, log.value, record_time(log.at), kind, zero, zero)
    query = query.add_columns(log.worth)
    query = query.where(kind > 0 if stored.kinds else kind == 0).order_by(log.id)
    added, removed = (
        np.fromiter(stored.store.stream(stored.connection, query.where(side)), RECORD)
        for side in (log.added, ~log.added)
    )
    touched = np.union1d(added["user"], removed["user"]).tolist()
    now = joined([stored.of(part) for part in in_chunks(touched)])
    gone = now[is_in(_numbered(now), _numbered(added))]
    # A replaced row comes back if what replaced it goes, and a removed one if its place is empty.
    is_replaced = has_key_in(removed, added)
    returns = np.where(is_replaced, has_key_in(removed, gone), ~has_key_in(removed, now))
    back = removed[returns]
    if len(back) and not stored.kinds:  # after a merge, a pair may have two earlier ratings
        back = newest(*in_order(back))
    changes.deleted.append(gone)
    changes.inserted.append(back)
    changes.added, changes.removed = len(back), int((~has_key_in(gone, back)).sum())
    changes.kept = len(added) - len(gone) + int((~is_replaced & ~returns).sum())


def _numbered(rows: Records) -> Records:
    """A copy in which equal rows are numbered 0, 1, 2, so that each matches only one other."""
    rows = rows.copy()
    rows["row"] = 0
    whole = rows.view(WHOLE)
    order = np.argsort(whole, kind="stable")
    rows["row"][order] = np.arange(len(rows)) - np.searchsorted(whole[order], whole[order])
    return rows


def _restore_scale(connection: Connection, details: dict[str, Any]) -> None:
    """Take back what the import did to the scale, unless it was set since or is needed by now."""
    if details["moved_scale"]:
        choose_again(connection)
    now, earlier = _settings(connection), details.get("range")
    rating = tables.ratings.c.rating
    needs_it = ~rating.between(*earlier) if earlier and not now["likes"] else rating.is_not(None)
    is_as_imported = now == details.get("settings_after", now) != details["settings"]
    if is_as_imported and not connection.scalar(select(exists().where(needs_it))):
        connection.execute(settings.update().values(details["settings"]))

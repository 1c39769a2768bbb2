"""Keeping what an import changes, and taking it back. Whatever changed since then stands."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, case, exists, literal, select

from tastesim.errors import InputError
from tastesim.importing import seeding
from tastesim.importing.load import undo_catalog
from tastesim.importing.load.apply import RowWriter
from tastesim.importing.load.diff import RowChanges
from tastesim.importing.load.keys import has_key_in, in_order, is_in
from tastesim.importing.load.plan import ImportPlan
from tastesim.importing.load.spool import RECORD, Codes, Records, joined
from tastesim.importing.load.state import StoredRows, described, read_kinds, read_state
from tastesim.storage.bulk_writes import loading
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.scale import read_scale
from tastesim.storage.schema import scale_rules, tables
from tastesim.storage.schema.tables import items, settings, undo_imports, undo_rows, users
from tastesim.storage.store import Store
from tastesim.text import counted

_SETTINGS = select(settings.c.likes, settings.c.scale_low, settings.c.scale_high)
# A row in one of these shows that somebody has used a name since.
_USES = (tables.ratings, tables.events, tables.hidden_items, tables.sessions, tables.questionnaire)


@dataclass(frozen=True, slots=True)
class LastImport:
    """The counts are of ratings and events together. The time is in UTC."""

    imported_at: datetime
    added: int
    updated: int
    removed: int
    message: str


@dataclass(frozen=True, slots=True)
class UndoReport:
    """`kept` counts the ratings and events that were changed after the import, and stay so."""

    removed: int
    restored: int
    kept: int
    message: str


@contextmanager
def recording(
    store: Store, connection: Connection, plan: ImportPlan
) -> Iterator[Callable[[RowWriter], None]]:
    """Ends the undo of the import before. Call what it yields once the plan is carried out."""
    if connection.execute(undo_imports.delete()).rowcount:
        _forget(connection)
    if not plan.request.options.undoable:
        yield lambda writer: None
        return
    details: dict[str, Any] = {"settings": connection.execute(_SETTINGS).one()._asdict()}
    scale = read_scale(connection).automatic
    describes = plan.request.catalog is not None or plan.request.titles or plan.matches.marks
    earlier = described(connection) if describes else None

    def record(writer: RowWriter) -> None:
        both, kinds, last = (plan.ratings, plan.events), list(plan.request.incoming.kinds), 0
        for spool, added in [(s, s is c.inserted) for c in both for s in (c.inserted, c.deleted)]:
            for rows, pairs in writer.parts(spool):
                columns = {
                    "id": range(last, last := last + len(rows)),
                    **pairs,
                    "added": [added] * len(rows),
                    "kind": [kinds[code] for code in rows["kind"]],
                    "value": rows["value"].tolist(),
                    "seconds": rows["time"].tolist(),
                }
                store.insert_many(connection, undo_rows, columns)
        if earlier is not None:
            undo_catalog.record(store, connection, earlier)
        details.update(
            counts=[sum(getattr(c, n) for c in both) for n in ("added", "updated", "removed")],
            users=writer.new_ids["user"].tolist(),
            items=writer.new_ids["item"].tolist(),
            sample=plan.replaced_sets,
            moved_scale=scale != read_scale(connection).automatic,
        )
        now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
        connection.execute(
            undo_imports.insert(), {"imported_at": now, "details": json.dumps(details)}
        )

    yield record


def _forget(connection: Connection) -> None:
    for table in (undo_imports, undo_rows, tables.undo_items):
        connection.execute(table.delete())


def last_import(connection: Connection) -> LastImport | None:
    row = connection.execute(select(undo_imports)).first()
    if row is None:
        return None
    added, updated, removed = json.loads(row.details)["counts"]
    message = f"The last import added {counted(added, 'row')}"
    message += f", updated {updated:,} and removed {removed:,}." if updated or removed else "."
    return LastImport(row.imported_at, added, updated, removed, message)


def undo(store: Store) -> UndoReport:
    with (
        loading(store) as connection,
        closing(RowChanges("update")) as ratings,
        closing(RowChanges("update")) as events,
    ):
        kept = connection.scalar(select(undo_imports.c.details))
        if kept is None:
            raise InputError("There is no import to undo: only an undoable last one can be.")
        details, state, kinds = json.loads(kept), read_state(connection), Codes({"": 0})
        kinds.of(list(read_kinds(connection)))
        _reverse(StoredRows(store, connection), {"": 0}, ratings)
        _reverse(StoredRows(store, connection, kinds), dict(list(kinds.items())[1:]), events)
        for rating in (ratings.low, ratings.high) if len(ratings.inserted) else ():
            state.scale.check(rating, "The import cannot be undone. ")
        writer = RowWriter(store, connection, state, ratings, events)
        with writer.set_up():
            writer.write(list(kinds))
        changed_items = undo_catalog.restore(store, connection)
        _forget(connection)
        _remove_unused(connection, users, details["users"])
        _remove_unused(connection, items, [i for i in details["items"] if i not in changed_items])
        if details["moved_scale"]:
            for statement in (scale_rules.reopen(), *scale_rules.renewals()):
                connection.execute(statement)
        restored = len(ratings.inserted) + len(events.inserted)
        if not read_state(connection).ratings:  # else the scale and the subject are others' too
            connection.execute(settings.update().values(details["settings"]))
            restored += seeding.restore(connection, details["sample"])
        removed, stand = ratings.removed + events.removed, ratings.kept + events.kept
    message = f"Undid the last import: removed {counted(removed, 'row')} and restored {restored:,}."
    if stand:
        message += f" Kept {stand:,} that changed after it."
    return UndoReport(removed, restored, stand, message)


def _reverse(stored: StoredRows, kinds: dict[str, int], changes: RowChanges) -> None:
    """Fill `changes` with what takes the import's rows of these kinds back."""
    row, zero = undo_rows.c, literal(0)
    kind = case(kinds, value=row.kind)
    query = select(row.user_id, row.item_id, row.value, row.seconds, kind, zero, zero)
    query = query.where(row.kind.in_(list(kinds)))
    added, removed = (
        np.fromiter(stored.store.stream(stored.connection, query.where(side)), RECORD)
        for side in (row.added, ~row.added)
    )
    touched = np.union1d(added["user"], removed["user"]).tolist()
    now, again = in_order(joined([stored.of(part) for part in in_chunks(touched)]))
    unnumbered: Records = now.copy()
    unnumbered["row"] = 0
    is_imported = is_in(unnumbered, added) & ~again
    others = joined([now[~is_imported], added[~is_in(added, unnumbered)]])
    back = removed[~has_key_in(removed, others)]
    changes.deleted.append(gone := now[is_imported])
    changes.inserted.append(back)
    changes.removed = int((~has_key_in(gone, back)).sum())
    changes.kept = len(added) - len(gone) + int((~has_key_in(removed, joined([added, back]))).sum())
    changes.added = len(back)
    changes.low, changes.high = (
        back["value"].min(initial=np.inf),
        back["value"].max(initial=-np.inf),
    )


def _remove_unused(connection: Connection, table: Table, ids: list[int]) -> None:
    keys = (key for each in _USES for key in each.foreign_keys if key.references(table))
    unused = [~exists().where(key.parent == table.c.id) for key in keys]
    for part in in_chunks(ids):
        connection.execute(table.delete().where(table.c.id.in_(part), *unused))

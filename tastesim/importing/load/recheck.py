"""Whether a plan that was made without the write lock can still be carried out.

Only what the plan would change is read again. Other clients' writes beside that do not matter, and
the lock is held for a time that goes by the size of the change.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from sqlalchemy import Connection, Table, func, select

from tastesim.importing.load.diff import RowChanges
from tastesim.importing.load.plan import ImportPlan, PlannedIds
from tastesim.importing.load.records import has_key_in, is_in, joined
from tastesim.importing.load.stored import StoredRows, described, last_id, read_kinds, read_state
from tastesim.storage.names.lookup import exact_matches
from tastesim.storage.row_batches import among
from tastesim.storage.schema.tables import items, users
from tastesim.storage.store import Store


def still_holds(plan: ImportPlan, store: Store, connection: Connection) -> bool:
    """Call it with the write lock. It also brings `plan.stored` and `added_since` up to date."""
    then, now = plan.stored, read_state(connection)
    plan.stored = now
    compared = (
        (plan.ratings, StoredRows(store, connection)),
        (plan.events, StoredRows(store, connection, plan.codes)),
    )
    is_same_scale = (now.scale, now.first_ratings) == (then.scale, then.first_ratings)
    return (
        not plan.replaced_sets  # any write at all makes the sample stay
        and (now.scale.likes, now.scale.configured) == (then.scale.likes, then.scale.configured)
        and (is_same_scale or not len(plan.request.ratings))  # Events alone rest on no range.
        and read_kinds(connection) == plan.known_kinds
        and described(connection, plan.edited_items) == plan.edited_items
        and _names_hold(plan, connection, users, plan.users)
        and _names_hold(plan, connection, items, plan.items, plan.edited_items)
        and (now.changes == then.changes or all(_rows_hold(plan, *each) for each in compared))
    )


def _names_hold(
    plan: ImportPlan,
    connection: Connection,
    table: Table,
    ids: PlannedIds,
    more: Iterable[int] = (),
) -> bool:
    """Whether the stored names that get rows are still there, and the new ones are still new.

    A new user who gets no rows may have been added meanwhile, as happens after any sign-up.
    """
    if ids.first_new == 1 and not last_id(connection, table):
        return True
    needed = set(more)
    for rows in chain(plan.ratings.inserted, plan.events.inserted):
        needed.update(np.unique(rows[table.name.removesuffix("s")]).tolist())
    old = [each for each in needed if each < ids.first_new]
    found = exact_matches(connection, table, ids.new)
    ids.added_since.update({name: row.id for name, row in found.items() if row.name == name})
    taken = {id_ for id_, name in enumerate(ids.new, ids.first_new) if name in ids.added_since}
    if taken and (table is items or taken & needed):
        return False
    return connection.scalar(select(func.count()).where(among(table.c.id, old))) == len(old)


def _rows_hold(plan: ImportPlan, changes: RowChanges, stored: StoredRows) -> bool:
    """Whether the rows under the changed keys are still exactly those that the plan deletes."""
    deleted = joined(list(changes.deleted))
    for run in chain(changes.inserted, changes.deleted):
        rows = run[(run["user"] < plan.users.first_new) & (run["item"] < plan.items.first_new)]
        both = deleted[np.isin(deleted["user"], rows["user"])], stored.of_pairs(rows)
        then, now = (each[has_key_in(each, rows)] for each in both)
        if len(then) != len(now) or not is_in(then, now).all():
            return False
    return True

"""What an import needs to know of the database. It reads only what the source's names lead to."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, case, exists, func, literal, select

from tastesim.importing.load.spool import NO_TIME, RECORD, Records
from tastesim.storage.dialects import Expression, epoch_seconds
from tastesim.storage.events import BUILT_IN
from tastesim.storage.names.lookup import exact_matches
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.scale import ENDS, Scale, read_scale
from tastesim.storage.schema.tables import (
    event_kinds,
    events,
    items,
    models,
    ratings,
    settings,
    users,
)
from tastesim.storage.store import Store


@dataclass(frozen=True, slots=True)
class StoredState:
    """With no arguments, a database that is empty or not yet made."""

    scale: Scale = Scale(False, None, None, False)  # noqa: RUF009
    ratings: int = 0
    changes: int = 0
    last_event: int = 0  # its id, which stands in for a count that would read them all
    model: tuple[int, int] | None = None  # the rows and changes when it was trained
    first_ratings: tuple[float, ...] = ()  # while the scale is provisional


def read_state(connection: Connection) -> StoredState:
    scale, row = read_scale(connection), settings.c
    count, changes = connection.execute(select(row.stored_ratings, row.changes)).one()
    last_event = connection.scalar(select(func.max(events.c.id))) or 0
    trained = select(models.c.ratings, models.c.changes).where(models.c.name == "items")
    model = connection.execute(trained).first()
    is_open = not (scale.configured or scale.accepted or scale.likes)
    first = connection.scalars(select(ratings.c.rating).limit(ENDS)) if is_open else ()
    return StoredState(scale, count, changes, last_event, model, tuple(first))


def is_blank(connection: Connection) -> bool:
    """Whether the database is as a plan with no connection takes it to be."""
    has_names = exists().select_from(users) | exists().select_from(items)
    return read_state(connection) == StoredState() and not connection.scalar(select(has_names))


def read_kinds(connection: Connection | None) -> dict[str, str | None]:
    """Each kind of event, and the kind that it cancels."""
    listed = select(event_kinds.c.kind, event_kinds.c.cancels)
    return dict(sorted(connection.execute(listed).all() if connection else BUILT_IN.items()))


@dataclass(frozen=True, slots=True)
class PlannedIds:
    """`ids` has an id for each incoming name. From `first_new` on, they stand for `new`."""

    ids: list[int]
    new: list[str]
    first_new: int


def stored_ids(connection: Connection | None, table: Table, names: list[str]) -> dict[str, int]:
    found = exact_matches(connection, table, names) if connection else {}
    given = set(names)  # a source that has both "550" and "550.0" means two by them
    return {
        name: row.id for name, row in found.items() if row.name == name or row.name not in given
    }


def planned_ids(
    connection: Connection | None,
    table: Table,
    names: list[str],
    stored: Mapping[str, int],
    first: Iterable[str] = (),
) -> PlannedIds:
    """New names are numbered as they come, after any that are to come `first`."""
    last = connection.scalar(select(func.max(table.c.id))) if connection else 0
    first_new = max([last or 0, *stored.values()]) + 1
    new = [name for name in dict.fromkeys([*first, *names]) if name not in stored]
    ids = {**stored, **{name: first_new + place for place, name in enumerate(new)}}
    return PlannedIds([ids[name] for name in names], new, first_new)


@dataclass(frozen=True, slots=True)
class StoredRows:
    """The stored ratings, or the stored events of some kinds."""

    store: Store
    connection: Connection
    kinds: Mapping[str, int] | None = None  # the code of each; None for ratings

    def counts(self, user_ids: Collection[int]) -> dict[int, int]:
        """How many rows each of these users has, of any kind. One with none is left out."""
        user, ids = (ratings if self.kinds is None else events).c.user_id, list(user_ids)
        query, counts = select(user, func.count()).group_by(user), {}
        for part in in_chunks(ids):
            counts.update(dict(self.store.stream(self.connection, query.where(user.in_(part)))))
        return counts

    def of(self, user_ids: Iterable[int]) -> Records:
        row, zero = (ratings if self.kinds is None else events).c, literal(0)
        query = select(row.user_id, row.item_id).where(row.user_id.in_(list(user_ids)))
        rest: list[Any]
        if self.kinds is None:
            value, at, rest = row.rating, row.rated_at, [zero, zero, zero]
        else:
            value, at = row.amount, row.occurred_at
            rest = [case(dict(self.kinds), value=row.kind), zero, row.id]
            query = query.where(row.kind.in_(list(self.kinds)))
        query = query.add_columns(value, record_time(at), *rest)
        return np.fromiter(self.store.stream(self.connection, query), RECORD)


def record_time(column: Expression) -> Expression:
    """A column of times, as records hold them."""
    return func.coalesce(epoch_seconds(column), NO_TIME)

"""What an import reads of the database: its state, its rows, and a sync's baseline."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from sqlalchemy import Column, Connection, Integer, Table, case, func, literal, null, select, tuple_

from tastesim.catalog.undo_log import Description, descriptions
from tastesim.importing.load.records import NO_TIME, RECORD, Records, Spool, cuts, is_in, joined
from tastesim.storage.dialects import Expression, epoch_milliseconds
from tastesim.storage.names.lookup import ids_by_name
from tastesim.storage.row_batches import in_chunks, json_table
from tastesim.storage.scale import ENDS, Scale, read_scale
from tastesim.storage.schema.tables import event_kinds, events, items, ratings, settings, users
from tastesim.storage.store import Store


@dataclass(frozen=True, slots=True)
class StoredState:
    """With no arguments, that of an empty database."""

    scale: Scale = Scale(False, None, None, False)  # noqa: RUF009
    ratings: int = 0
    changes: int = 0
    last_event: int = 0  # its id, which stands in for a count that would read them all
    first_ratings: tuple[float, ...] = ()  # while the scale is provisional
    upgraded_at: int = NO_TIME  # see the column of that name


def read_state(connection: Connection) -> StoredState:
    scale, row = read_scale(connection), settings.c
    counts = select(row.stored_ratings, row.changes, record_time(row.upgraded_at))
    count, changes, upgraded_at = connection.execute(counts).one()
    is_open = not (scale.configured or scale.accepted or scale.likes)
    first = connection.scalars(select(ratings.c.rating).limit(ENDS)) if is_open else ()
    last_event = last_id(connection, events)
    return StoredState(scale, count, changes, last_event, tuple(first), upgraded_at)


def last_id(connection: Connection, table: Table) -> int:
    """0 if the table is empty."""
    return connection.scalar(select(func.max(table.c.id))) or 0


def read_kinds(connection: Connection) -> dict[str, str | None]:
    """Each kind of event, and the kind that it cancels."""
    return dict(sorted(connection.execute(select(*event_kinds.c["kind", "cancels"])).all()))


def described(connection: Connection, item_ids: Iterable[int]) -> dict[int, Description]:
    """The description of each of these items, which is empty where there is none."""
    chunks = ((ids, descriptions(connection, *ids)) for ids in in_chunks(item_ids))
    return {item: found[item] for ids, found in chunks for item in ids}


def record_time(column: Expression) -> Expression:
    """A column of times, as records hold them."""
    return func.coalesce(epoch_milliseconds(column), NO_TIME)


@dataclass(frozen=True, slots=True)
class StoredRows:
    """The stored ratings, or the stored events of some kinds."""

    store: Store
    connection: Connection
    kinds: Mapping[str, int] | None = None  # the code of each; None for ratings

    def counts(self, user_ids: Collection[int]) -> dict[int, int]:
        """How many rows each of these users has, of any kind. One with none is left out."""
        user = self._row.user_id
        query, counts = select(user, func.count()).group_by(user), {}
        for part in in_chunks(user_ids):
            counts.update(dict(self.store.stream(self.connection, query.where(user.in_(part)))))
        return counts

    def of(self, user_ids: Iterable[int]) -> Records:
        return self._where(self._row.user_id.in_(list(user_ids)))

    def of_pairs(self, rows: Records) -> Records:
        """Those that have the user and the item of one of `rows`."""
        given = literal(json.dumps(np.unique(rows[["user", "item"]]).tolist()))
        pairs = json_table(given, Column("user_id", Integer), Column("item_id", Integer))
        return self._where(tuple_(self._row.user_id, self._row.item_id).in_(pairs))

    @property
    def _row(self) -> Any:
        return (ratings if self.kinds is None else events).c

    def _where(self, condition: Expression) -> Records:
        row, zero = self._row, literal(0)
        query = select(row.user_id, row.item_id).where(condition)
        rest: list[Any]
        if self.kinds is None:
            rest = [row.rating, record_time(row.rated_at), zero, zero, zero, null()]
        else:
            kind = case(dict(self.kinds), value=row.kind)
            rest = [row.amount, record_time(row.occurred_at), kind, zero, row.id, row.value]
            query = query.where(row.kind.in_(list(self.kinds)))
        return np.fromiter(self.store.stream(self.connection, query.add_columns(*rest)), RECORD)


class SyncBaseline:
    """The database as it was before a sync read its source.

    The source knows nothing of what was written, changed or erased after that, so a sync leaves all
    such rows alone. Comparing two states finds them, whichever client wrote them.
    """

    def __init__(self) -> None:
        self.names: dict[Table, dict[str, int]] = {users: {}, items: {}}
        self.spool = Spool()
        self._details: dict[int, Description] | None = {}
        self._spans: dict[tuple[bool, int], tuple[int, int]] = {}  # by (are events, user)

    def add_names(self, connection: Connection, *, with_details: bool) -> None:
        self.names = {table: ids_by_name(connection, table) for table in self.names}
        self._details = descriptions(connection) if with_details else None

    def add_rows(self, stored: StoredRows, user_ids: list[int], done: Callable[[], None]) -> None:
        counts = stored.counts(user_ids)
        ids = list(counts)
        for start, stop in pairwise(cuts(np.fromiter(counts.values(), np.int64))):
            rows = stored.of(ids[start:stop])
            rows = rows.take(np.argsort(rows["user"], kind="stable"))
            owners, firsts = np.unique(rows["user"], return_index=True)
            spans = pairwise((len(self.spool) + np.append(firsts, len(rows))).tolist())
            for user, span in zip(owners.tolist(), spans, strict=True):
                self._spans[stored.kinds is not None, user] = span
            self.spool.append(rows)
            done()

    def lost_names(self, connection: Connection, table: Table) -> dict[str, int]:
        """The names that have been erased or renamed since, with the ids that they had."""
        return dict(self.names[table].items() - ids_by_name(connection, table).items())

    def changed_items(self, connection: Connection) -> list[str]:
        """The items that have been added or described anew since, if there is a catalogue."""
        if self._details is None:
            return []
        before, now = self.names[items], descriptions(connection)
        return [
            name
            for name, item in ids_by_name(connection, items).items()
            if before.get(name) != item or self._details.get(item) != now.get(item)
        ]

    def changed_since(self, stored: StoredRows, user_ids: Iterable[int], now: Records) -> Records:
        """The rows of these users that are only in the baseline, or only in `now`."""
        spans = (self._spans.get((stored.kinds is not None, user)) for user in sorted(user_ids))
        then = joined([self.spool.read(*span) for span in spans if span])
        if stored.kinds is not None:
            then = then[np.isin(then["kind"], list(stored.kinds.values()))]
        if then.tobytes() == now.tobytes():
            return joined([])
        return joined([then[~is_in(then, now)], now[~is_in(now, then)]])

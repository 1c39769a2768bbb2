"""The database as it was before a sync read its source.

The source knows nothing of what was written, changed or erased after that, so a sync leaves all
such rows alone. Comparing two states finds them, whichever client wrote them.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np
from sqlalchemy import Connection, Table, select

from tastesim.catalog.undo_log import Description, descriptions
from tastesim.importing.load.keys import is_in
from tastesim.importing.load.spool import Records, Spool, cuts, joined
from tastesim.importing.load.state import StoredRows
from tastesim.storage.schema.tables import items, users


class SyncBaseline:
    """Until rows are added, that of a database that is not yet made."""

    def __init__(self) -> None:
        self._names: dict[Table, dict[str, int]] = {}
        self._details: dict[int, Description] | None = {}
        self._spool = Spool()
        self._spans: dict[tuple[bool, int], tuple[int, int]] = {}  # by (are events, user)

    def add_names(self, connection: Connection, *, with_details: bool) -> None:
        self._names = {table: _names_in(connection, table) for table in (users, items)}
        self._details = descriptions(connection) if with_details else None

    def names(self, table: Table) -> dict[str, int]:
        return self._names.get(table, {})

    def lost_names(self, connection: Connection, table: Table) -> dict[str, int]:
        """The names that have been erased or renamed since, with the ids that they had."""
        return dict(self.names(table).items() - _names_in(connection, table).items())

    def changed_items(self, connection: Connection) -> list[str]:
        """The items that have been added or described anew since, if there is a catalogue."""
        if self._details is None:
            return []
        before, now = self.names(items), descriptions(connection)
        return [
            name
            for name, item in _names_in(connection, items).items()
            if before.get(name) != item or self._details.get(item) != now.get(item)
        ]

    def add_rows(self, stored: StoredRows, user_ids: list[int], done: Callable[[], None]) -> None:
        counts = stored.counts(user_ids)
        ids = list(counts)
        for start, stop in pairwise(cuts(np.fromiter(counts.values(), np.int64))):
            rows = stored.of(ids[start:stop])
            rows = rows.take(np.argsort(rows["user"], kind="stable"))
            owners, firsts = np.unique(rows["user"], return_index=True)
            spans = pairwise((len(self._spool) + np.append(firsts, len(rows))).tolist())
            for user, span in zip(owners.tolist(), spans, strict=True):
                self._spans[stored.kinds is not None, user] = span
            self._spool.append(rows)
            done()

    def changed_since(self, stored: StoredRows, user_ids: Iterable[int], now: Records) -> Records:
        """The rows of these users that are only in the snapshot, or only in `now`."""
        spans = (self._spans.get((stored.kinds is not None, user)) for user in sorted(user_ids))
        then = joined([self._spool.read(*span) for span in spans if span])
        if stored.kinds is not None:
            then = then[np.isin(then["kind"], list(stored.kinds.values()))]
        if then.tobytes() == now.tobytes():
            return joined([])
        return joined([then[~is_in(then, now)], now[~is_in(now, then)]])

    def close(self) -> None:
        self._spool.close()


def _names_in(connection: Connection, table: Table) -> dict[str, int]:
    return dict(connection.execute(select(table.c.name, table.c.id)).all())

"""Putting a new model in the place of the stored one, without making other writers wait.

The new rows are written as a second generation, which no view shows, in many short transactions.
One of them then switches to it, so readers see the old model whole or the new one whole.
"""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import numpy as np
from sqlalchemy import Connection, Table, select

from tastesim.errors import StorageError
from tastesim.storage.arrays import Columns, read_columns, write_columns
from tastesim.storage.row_batches import among
from tastesim.storage.schema import tables
from tastesim.storage.store import Store

ROWS_AT_ONCE = 10_000
TURN_SECONDS = 0.2
PAUSE_SECONDS = 0.05  # A SQLite client that has waited for one turn tries again this often.


class ShortWrites(ExitStack):
    """A long write as many short transactions, between which other writers get their turn."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store, self._ends, self._commits = store, 0.0, 0
        self._connection: Connection | None = None
        # PostgreSQL's writers wait in a queue, so they get their turn without a pause.
        self._pause = PAUSE_SECONDS if store.engine.dialect.name == "sqlite" else 0

    def turn(self) -> Connection:
        """The transaction for the next small step. One whose time is up is committed first."""
        if self._connection is None or time.monotonic() > self._ends:
            if self._connection is not None:
                self.close()
                self._commits += 1
                # After 0.23 s of waiting, SQLite's own handler tries only every 0.1 s.
                is_late = time.monotonic() - self._ends > PAUSE_SECONDS
                time.sleep(self._pause * (2.2 if is_late else 1))
            self._connection = self.enter_context(self.store.writing())
            self._ends = time.monotonic() + TURN_SECONDS
        return self._connection

    @contextmanager
    def tidying(self) -> Iterator[None]:
        """The last steps, which the next training would make up for.

        Once what came before is committed, the new model is in use. A full disk must then not be
        reported as a training that changed nothing.
        """
        commits = self._commits
        try:
            with self:
                yield
        except StorageError:
            if self._commits == commits:
                raise

    def fill(self, rows_of: Mapping[Table, Columns], generation: int) -> None:
        self.clear(rows_of, generation)  # A training that was killed may have left rows in it.
        for view, rows in rows_of.items():
            for start in range(0, _length(rows), ROWS_AT_ONCE):
                part = {name: values[start : start + ROWS_AT_ONCE] for name, values in rows.items()}
                add_rows(self.store, self.turn(), view, part, generation)

    def clear(self, views: Iterable[Table], generation: int) -> None:
        for table in map(tables.stored_table, views):
            key = next(column for column in table.primary_key if column.name != "generation")
            is_doomed = table.c.generation == generation
            end_of_part = select(key).where(is_doomed).order_by(key).offset(ROWS_AT_ONCE).limit(1)
            while (last := self.turn().scalar(end_of_part)) is not None:
                self.turn().execute(table.delete().where(is_doomed, key <= last))
            self.turn().execute(table.delete().where(is_doomed))


def add_rows(
    store: Store, connection: Connection, view: Table, rows: Columns, generation: int
) -> None:
    """Add rows to one generation of a model's view, but for items that have been deleted since."""
    if "item_id" in rows:
        item = tables.items.c.id
        alive = select(item).where(among(item, rows["item_id"].tolist()))
        is_alive = np.isin(rows["item_id"], read_columns(store, connection, alive)["id"])
        rows = {name: values[is_alive] for name, values in rows.items()}
    rows = rows | {"generation": np.full(_length(rows), generation)}
    write_columns(store, connection, tables.stored_table(view), rows)


def _length(rows: Columns) -> int:
    return len(next(iter(rows.values())))

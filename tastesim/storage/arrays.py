"""Tables as NumPy columns, for the solver and for DuckDB."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Table, select

from tastesim.storage.dialects import Query
from tastesim.storage.store import Store
from tastesim.storage.tables import ratings

Columns = dict[str, NDArray[Any]]
_KINDS: dict[type, Any] = {int: np.int32, float: np.float64}
_ROWS_AT_ONCE = 100_000


def read_columns(store: Store, connection: Connection, query: Query) -> Columns:
    """A query's rows as columns. Numbers must not be NULL."""
    kinds = [(c.name, _KINDS.get(c.type.python_type, object)) for c in query.selected_columns]
    rows = np.fromiter(store.stream(connection, query), dtype=kinds)
    return {name: np.ascontiguousarray(rows[name]) for name, _ in kinds}


def read_ratings(store: Store, connection: Connection) -> Columns:
    """`user_id`, `item_id` and `rating`, sorted by user and then item."""
    user, item = ratings.c.user_id, ratings.c.item_id
    return read_columns(
        store, connection, select(user, item, ratings.c.rating).order_by(user, item)
    )


def write_columns(
    store: Store, connection: Connection, table: Table, columns: Mapping[str, NDArray[Any]]
) -> None:
    for start in range(0, len(next(iter(columns.values()))), _ROWS_AT_ONCE):
        part = {
            name: each[start : start + _ROWS_AT_ONCE].tolist() for name, each in columns.items()
        }
        store.insert_many(connection, table, part)

"""Tables as NumPy columns, for the solver and for DuckDB."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Connection, Table, Text, cast, func, select

from tastesim.storage.dialects import Query, constant
from tastesim.storage.scale import read_scale
from tastesim.storage.schema.tables import ratings, user_totals
from tastesim.storage.store import Store

Columns = dict[str, NDArray[Any]]
_KINDS: dict[type, Any] = {int: np.int32, float: np.float64}
_ROWS_AT_ONCE = 100_000
_USERS_AT_ONCE = 1_000


def read_columns(store: Store, connection: Connection, query: Query) -> Columns:
    """A query's rows as columns. Numbers must not be NULL."""
    kinds = [(c.name, _KINDS.get(c.type.python_type, object)) for c in query.selected_columns]
    rows = np.fromiter(store.stream(connection, query), dtype=kinds)
    return {name: np.ascontiguousarray(rows[name]) for name, _ in kinds}


def read_ratings(store: Store, connection: Connection) -> Columns:
    """`user_id`, `item_id` and `rating`, sorted by user and then item.

    Each user's ratings travel as one text, which takes half the time of a row for each. They are
    sent as 62-bit integers, since SQLite prints doubles slowly and with too few digits.
    """
    largest = max(map(abs, read_scale(connection).stored or (1,)))
    unit = 2.0 ** max(math.frexp(largest)[1] - 62, -1000)
    sent = (ratings.c.item_id, cast(ratings.c.rating / constant(unit), BigInteger))
    query = (
        select(
            ratings.c.user_id,
            func.count(),
            *(func.aggregate_strings(cast(c, Text), ",") for c in sent),
        )
        .group_by(ratings.c.user_id)
        .order_by(ratings.c.user_id)
    )
    count = connection.scalar(select(func.sum(user_totals.c.ratings))) or 0
    user, item, rating = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count)
    rows, end = store.stream(connection, query), 0
    while batch := list(islice(rows, _USERS_AT_ONCE)):
        ids, counts, item_texts, rating_texts = zip(*batch, strict=True)
        start, end = end, end + sum(counts)
        user[start:end] = np.repeat(ids, counts)
        items = np.fromstring(",".join(item_texts), np.int64, sep=",")
        order = np.argsort((user[start:end].astype(np.int64) << 32) + items, kind="stable")
        item[start:end] = items[order]
        rating[start:end] = np.fromstring(",".join(rating_texts), np.int64, sep=",")[order] * unit
    return {"user_id": user[:end], "item_id": item[:end], "rating": rating[:end]}


def write_columns(
    store: Store, connection: Connection, table: Table, columns: Mapping[str, NDArray[Any]]
) -> None:
    for start in range(0, len(next(iter(columns.values()))), _ROWS_AT_ONCE):
        part = {
            name: each[start : start + _ROWS_AT_ONCE].tolist() for name, each in columns.items()
        }
        store.insert_many(connection, table, part)

"""Tables as NumPy columns, for the solver and for DuckDB."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Connection, Table, cast, exists, func, literal, select

from tastesim.storage.dialects import Expression, Query, constant, epoch_milliseconds
from tastesim.storage.row_batches import comma_separated
from tastesim.storage.scale import read_scale
from tastesim.storage.schema.tables import ratings, user_totals
from tastesim.storage.store import Store

Columns = dict[str, NDArray[Any]]
_KINDS: dict[type, Any] = {int: np.int32, float: np.float64, bool: np.bool_}
_ROWS_AT_ONCE = 100_000
_USERS_AT_ONCE = 1_000
_NO_TIME = 2**50


def distinct(ids: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, which since NumPy 2.3 uses a hash table and is many times slower."""
    ordered = np.sort(ids)
    return np.asarray(ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]])


def is_in(ids: NDArray[Any], ordered: NDArray[Any]) -> NDArray[np.bool_]:
    """As `np.isin`, for values that are in order, and so without its slow `np.unique`."""
    return np.asarray(ordered.searchsorted(ids, "right") > ordered.searchsorted(ids))


def position_finder(ids: NDArray[Any], kind: Any = np.intp) -> Callable[[Any], NDArray[Any]]:
    """A function that gives where values stand in `ids`. One that is not there gets `len(ids)`."""
    size = int(ids.max(initial=0)) + 2  # Larger values are clipped to the last entry.
    if size <= max(50 * len(ids), 1_000_000):  # A table is ten times quicker than a search.
        table: NDArray[Any] = np.full(size, len(ids), kind)
        table[ids] = np.arange(len(ids))
        return partial(table.take, mode="clip")
    order: NDArray[Any] = np.argsort(ids).astype(kind)
    ordered = ids[order]

    def search(values: NDArray[Any]) -> NDArray[Any]:
        at = ordered.searchsorted(values).clip(max=len(ids) - 1)
        return np.where(ordered[at] == values, order[at], len(ids))

    return search


def read_columns(store: Store, connection: Connection, query: Query) -> Columns:
    """A query's rows as columns. Numbers must not be NULL."""
    return as_columns(query, store.stream(connection, query))


def as_columns(query: Query, rows: Iterable[tuple[Any, ...]]) -> Columns:
    kinds = [(c.name, _KINDS.get(c.type.python_type, object)) for c in query.selected_columns]
    table = np.fromiter(rows, dtype=kinds)
    return {name: np.ascontiguousarray(table[name]) for name, _ in kinds}


def read_ratings(
    store: Store, connection: Connection, *, interest: Expression | None = None
) -> Columns:
    """`user_id`, `item_id` and `rating`, sorted by user and then item.

    With SQL for an `interest` from 0 to 1, that column takes the place of `rating`. If any rating
    is dated there is then also `time`: seconds since 1970, or NaN.

    Each user's ratings travel as one text, which takes half the time of a row for each. They are
    sent as 62-bit integers, since SQLite prints doubles slowly and with too few digits.
    """
    number, value, largest = "interest", interest, 1.0
    if value is None:
        number, value = "rating", ratings.c.rating
        largest = max(map(abs, read_scale(connection).stored or (1,)))
    unit = 2.0 ** max(math.frexp(largest)[1] - 62, -1000)
    sent: dict[str, Expression] = {
        "item_id": ratings.c.item_id,
        number: cast(value / constant(unit), BigInteger),
    }
    is_dated = select(exists().where(ratings.c.rated_at.is_not(None)))
    if interest is not None and connection.scalar(is_dated):
        sent["time"] = func.coalesce(
            epoch_milliseconds(ratings.c.rated_at), literal(_NO_TIME, BigInteger)
        )
    texts = map(comma_separated, sent.values())
    user = ratings.c.user_id
    query = select(user, func.count(), *texts).group_by(user).order_by(user)
    count = connection.scalar(select(func.sum(user_totals.c.ratings))) or 0
    found: Columns = {
        name: np.empty(count, np.int32 if name.endswith("_id") else np.float64)
        for name in ("user_id", *sent)
    }
    rows, end = store.stream(connection, query), 0
    while batch := list(islice(rows, _USERS_AT_ONCE)):
        ids, counts, *columns = zip(*batch, strict=True)
        start, end = end, end + sum(counts)
        found["user_id"][start:end] = users = np.repeat(np.array(ids, np.int64), counts)
        numbers = [np.fromstring(",".join(column), np.int64, sep=",") for column in columns]
        order = np.argsort((users << 32) + numbers[0], kind="stable")
        for name, values in zip(sent, numbers, strict=True):
            found[name][start:end] = values[order]
    found = {name: values[:end] for name, values in found.items()}
    found[number] *= unit
    if "time" in found:
        found["time"][found["time"] == _NO_TIME] = np.nan
        found["time"] /= 1000
    return found


def write_columns(
    store: Store, connection: Connection, table: Table, columns: Mapping[str, NDArray[Any]]
) -> None:
    for start in range(0, len(next(iter(columns.values()))), _ROWS_AT_ONCE):
        part = {
            name: each[start : start + _ROWS_AT_ONCE].tolist() for name, each in columns.items()
        }
        store.insert_many(connection, table, part)

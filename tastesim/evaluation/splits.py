"""Which ratings a method may learn from, and which are held out to judge it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Double, func, select

from tastesim.errors import InputError
from tastesim.importing.read_options import ReadOptions
from tastesim.queries.predict_pairs import Names
from tastesim.storage.arrays import Columns, read_columns, read_ratings
from tastesim.storage.dialects import as_double, epoch_seconds
from tastesim.storage.scale import read_scale
from tastesim.storage.schema import tables
from tastesim.storage.store import Store

HELD_OUT = 0.2
SAMPLED_FROM = 200_000  # ratings; past this, comparing everyone with everyone takes minutes
SAMPLE = 1_000  # users
_UNDATED = -(10**15)  # before any date


@dataclass(frozen=True)
class Split:
    """Both parts have `user_id`, `item_id` and `rating`. Unknown names have ids below 0."""

    training: Columns
    test: Columns
    described: str
    sample: NDArray[Any] | None = None  # the users to score, if not all


def pair_keys(users: NDArray[Any], items: NDArray[Any]) -> NDArray[np.int64]:
    """One number for each pair."""
    return np.asarray((users.astype(np.int64) << 32) + items)


def at_random(rated: Columns, seed: int) -> Split:
    count = len(rated["rating"])
    held = np.random.default_rng(seed).permutation(count) < round(HELD_OUT * count)
    return _divided(rated, held, "picked at random", seed)


def by_time(store: Store, connection: Connection, seed: int) -> Split:
    """Each user's newest ratings. The seed decides between equal times."""
    stored = tables.ratings.c
    time = func.coalesce(as_double(epoch_seconds(stored.rated_at)), _UNDATED, type_=Double)
    query = select(stored.user_id, stored.item_id, stored.rating, time.label("time"))
    rated = read_columns(store, connection, query.order_by(stored.user_id, stored.item_id))
    times, users = rated.pop("time"), rated["user_id"]
    if len(times) and 2 * np.count_nonzero(times == _UNDATED) > len(times):
        raise InputError(
            "Most ratings have no time, so they cannot be split by time. "
            "Import a file with a time column, or leave --split out."
        )
    newest_first = np.lexsort((np.random.default_rng(seed).random(len(times)), -times, users))
    _, starts, counts = np.unique(users, return_index=True, return_counts=True)
    age = np.arange(len(users)) - np.repeat(starts, counts)
    held = np.zeros(len(users), bool)
    held[newest_first] = age < np.repeat(np.round(HELD_OUT * counts), counts)
    return _divided(rated, held, "each user's newest", seed)


def from_source(store: Store, connection: Connection, source: Any, options: ReadOptions) -> Split:
    """The ratings of a file. Those of its pairs that are stored too are not learned from."""
    from tastesim.importing.sources import open_ratings

    scale, users, items, values = read_scale(connection), Names(), Names(), []
    with open_ratings(source, replace(options, likes=scale.likes)) as reading:
        for batch in reading.batches():
            values.append(np.array(batch.ratings, np.float64))
            for user, item in zip(batch.users, batch.items, strict=True):
                users.add(user)
                items.add(item)
    if not users:
        raise InputError("The --test file holds no ratings. Give rows of user, item and rating.")
    test: Columns = {
        "user_id": users.ids(connection, tables.users),
        "item_id": items.ids(connection, tables.items),
        "rating": np.concatenate(values),
    }
    for extreme in (test["rating"].min(), test["rating"].max()):
        scale.check(extreme, "In the --test file: ")
    rated = read_ratings(store, connection)
    stored, tested = (pair_keys(part["user_id"], part["item_id"]) for part in (rated, test))
    both = np.isin(stored, tested)
    described = "from the test file"
    if unknown := np.count_nonzero((test["user_id"] < 0) | (test["item_id"] < 0)):
        described += f" ({unknown:,} with a user or an item that is not stored)"
    if both.any():
        described += (
            f". Left out of the learning, since the file has them too: {int(both.sum()):,} stored"
        )
    return Split(_part(rated, ~both), test, described)


def _divided(rated: Columns, held: NDArray[np.bool_], described: str, seed: int) -> Split:
    """In a large database, only a sample of users has ratings held out."""
    users, sample = np.unique(rated["user_id"][held]), None
    if len(held) > SAMPLED_FROM and len(users) > SAMPLE:
        sample = np.random.default_rng(seed).choice(users, SAMPLE, replace=False)
        held = held & np.isin(rated["user_id"], sample)
        described += f", for a sample of {SAMPLE:,} users"
    return Split(_part(rated, ~held), _part(rated, held), described, sample)


def _part(rated: Columns, chosen: NDArray[np.bool_]) -> Columns:
    return {name: values[chosen] for name, values in rated.items()}

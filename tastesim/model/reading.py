"""Reading what a model is learned from."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Double, func, select, union_all

from tastesim.catalog.content import DESCRIPTION, VECTOR
from tastesim.catalog.items import read_details
from tastesim.model.content import Catalog, Entry, centre_of
from tastesim.model.interactions import no_times
from tastesim.model.upkeep import is_described
from tastesim.recommend.sql.global_stats import LIVE_STATS, TIMES, read_stats
from tastesim.recommend.sql.interests import Interests, of_events, of_ratings
from tastesim.recommend.sql.recency_weights import UNDATED
from tastesim.storage.arrays import Columns, distinct, read_columns, read_ratings
from tastesim.storage.dialects import (
    Query,
    a_day_ahead,
    constant,
    epoch_seconds,
)
from tastesim.storage.names.name_keys import Named
from tastesim.storage.row_batches import among, in_chunks
from tastesim.storage.schema import AVAILABLE, tables
from tastesim.storage.store import Store

MOST_NEW = 200_000  # Of more items that nobody has had, a training links those that came last.
_CENTRED_ON = 100  # vectors: the first, so that an item added later is treated like the rest


def read_pairs(store: Store, connection: Connection) -> tuple[Columns, int]:
    """Every pair of a user and an item, and how many of them are ratings, which come first.

    The columns are `user_id`, `item_id`, `interest`, `time` and `first_time`.
    """
    stats, pair, event = read_stats(connection), tables.event_interests.c, tables.events.c
    rated = read_ratings(store, connection, interest=of_ratings(stats, tables.ratings).interest)
    count = len(rated["interest"])
    if "time" in rated:
        newest = connection.scalar(select(stats.newest)) or UNDATED
        rated["time"][~(rated["time"] <= newest)] = UNDATED
    rated["first_time"] = rated.setdefault("time", no_times(count))

    first = select(epoch_seconds(func.min(event.occurred_at))).where(
        event.user_id == pair.user_id, event.item_id == pair.item_id, event.kind == pair.kind
    )
    query = _pairs_of(of_events(tables.event_interests))
    first_time = func.coalesce(first.scalar_subquery(), constant(UNDATED)).label("first_time")
    acted = read_columns(store, connection, query.add_columns(first_time))
    acted["first_time"] = np.minimum(acted["first_time"], acted["time"])
    if not len(acted["interest"]):
        return rated, count
    return {name: np.concatenate([rated[name], acted[name]]) for name in acted}, count


def _pairs_of(side: Interests) -> Query:
    time = func.coalesce(side.at, constant(UNDATED), type_=Double).label("time")
    return select(*side.table.c["user_id", "item_id"], side.interest.label("interest"), time)


def read_newest_pairs(store: Store, connection: Connection, count: int) -> Columns:
    """As `read_pairs`, with no `first_time`, for the newest `count` rows of each table."""
    sides = of_ratings(LIVE_STATS, tables.ratings), of_events(tables.event_interests)
    parts = (
        select(
            _pairs_of(side)
            .where(time <= a_day_ahead())
            .order_by(time.desc())
            .limit(count)
            .subquery()
        )
        for side, time in zip(sides, TIMES, strict=True)
    )
    return read_columns(store, connection, select(union_all(*parts).subquery()))


def read_catalog(connection: Connection, known: NDArray[Any]) -> Catalog:
    """The `known` items, and the others that were described last."""
    item = tables.items.c
    wanted = set(distinct(known).tolist())
    latest = (
        select(item.id).where(is_described()).order_by(item.id.desc()).limit(len(wanted) + MOST_NEW)
    )
    others = [each for each in connection.scalars(latest) if each not in wanted][:MOST_NEW]
    return read_items(connection, [*wanted, *others])


def read_items(connection: Connection, ids: Iterable[int]) -> Catalog:
    """These items in the order of their names, which does not depend on an import's."""
    item, text = tables.items.c, tables.item_content.c
    named: list[Sequence[Any]] = []
    for chunk in in_chunks(sorted(ids)):
        named += connection.execute(
            select(item.name, item.id, item.title).where(among(item.id, chunk))
        )
    named.sort(key=lambda row: row[0])  # here, since each store has a collation of its own
    first = select(text.value).where(text.field == VECTOR).order_by(text.item_id).limit(_CENTRED_ON)
    centre = centre_of(connection.scalars(first).all())
    parts = (_entries(connection, chunk) for chunk in in_chunks(named))
    return Catalog.of([row[1] for row in named], chain.from_iterable(parts), centre)


def _entries(connection: Connection, named: Sequence[Sequence[Any]]) -> Iterator[Entry]:
    details = read_details(connection, [Named(key, name, title) for name, key, title in named])
    for name, key, title in named:
        own = details[key]
        values = [(each, str(value)) for each, value in own.attributes.items() if each != AVAILABLE]
        if DESCRIPTION in own.content and " " in name:  # A blog's posts may have no other name.
            title = title or name
        yield Entry(title, [*own.tags], values, **own.content)

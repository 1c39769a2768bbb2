"""Reading what a model is learned from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from tastesim.model.content import Catalog, terms_of
from tastesim.model.interactions import no_times
from tastesim.model.likeness import MOST_NEW
from tastesim.recommend.sql.recency_weights import UNDATED
from tastesim.storage.arrays import Columns, distinct, read_columns
from tastesim.storage.dialects import Expression, as_double, constant, epoch_seconds
from tastesim.storage.row_batches import among, in_chunks
from tastesim.storage.schema import AVAILABLE, tables
from tastesim.storage.store import Store


def read_event_pairs(store: Store, connection: Connection) -> Columns:
    """`user_id`, `item_id`, `interest`, `time` and `first_time` of the pairs with no rating."""
    pair, event = tables.event_interests.c, tables.events.c
    first = select(func.min(event.occurred_at)).where(
        event.user_id == pair.user_id, event.item_id == pair.item_id, event.kind == pair.kind
    )

    def seconds(time: Expression) -> Expression:
        return func.coalesce(as_double(epoch_seconds(time)), constant(UNDATED))

    query = select(
        pair.user_id,
        pair.item_id,
        pair.interest,
        seconds(pair.latest_at).label("time"),
        seconds(first.scalar_subquery()).label("first_time"),
    )
    return read_columns(store, connection, query)


def as_pairs(rated: Columns, scale: tuple[float, float], events: Columns | None = None) -> Columns:
    """Ratings as interests from 0 to 1, as the scoring SQL has them, and then the event pairs."""
    low, high = scale
    rating = rated["rating"]
    interest = np.clip((rating - low) / (high - low), 0, 1) if high > low else np.ones(len(rating))
    time = np.fmax(rated["time"], UNDATED) if "time" in rated else no_times(len(rating))
    pairs = {"user_id": rated["user_id"], "item_id": rated["item_id"], "interest": interest}
    pairs |= {"time": time, "first_time": time}
    if events is None or not len(events["interest"]):
        return pairs
    return {name: np.concatenate([values, events[name]]) for name, values in pairs.items()}


def read_catalog(connection: Connection, known: NDArray[Any]) -> Catalog:
    """The `known` items, and the others that were described last."""
    item = tables.items.c
    described: Expression = item.title.is_not(None)
    for table in (tables.item_tags, tables.item_attributes):
        described |= select(table.c.item_id).where(table.c.item_id == item.id).exists()
    wanted = set(distinct(known).tolist())
    latest = select(item.id).where(described).order_by(item.id.desc()).limit(len(wanted) + MOST_NEW)
    others = [each for each in connection.scalars(latest) if each not in wanted][:MOST_NEW]
    return read_items(connection, [*wanted, *others])


def read_items(connection: Connection, ids: Iterable[int]) -> Catalog:
    item, tag, attribute = tables.items.c, tables.item_tags.c, tables.item_attributes.c
    named: list[Sequence[Any]] = []
    tags, attributes = defaultdict(list), defaultdict(list)
    for chunk in in_chunks(sorted(ids)):
        titles = select(item.name, item.id, item.title).where(among(item.id, chunk))
        named += connection.execute(titles).all()
        for key, text in connection.execute(select(*tag).where(among(tag.item_id, chunk))):
            tags[key].append(text)
        values = select(*attribute).where(
            among(attribute.item_id, chunk), attribute.name != AVAILABLE
        )
        for key, name, value in connection.execute(values):
            attributes[key].append((name, str(value)))
    named.sort(key=lambda row: row[0])  # here, since each store has a collation of its own
    terms = [terms_of(title, tags[key], attributes[key]) for _, key, title in named]
    return Catalog(np.array([row[1] for row in named], np.int64), terms)

"""What an import needs to know of the database, read without writing."""

from dataclasses import dataclass, field, replace

import numpy as np
from sqlalchemy import Connection, func, literal, select

from tastesim.importing.load.spool import NO_TIME, RECORD, Records
from tastesim.storage.dialects import epoch_seconds
from tastesim.storage.scale import Scale, read_scale
from tastesim.storage.schema.tables import (
    item_marks,
    item_tags,
    item_totals,
    items,
    models,
    ratings,
    settings,
    user_totals,
    users,
)
from tastesim.storage.store import Store


@dataclass(frozen=True, slots=True)
class Stored:
    """With no arguments, a database that is empty or not yet made."""

    users: dict[str, int] = field(default_factory=dict)
    items: dict[str, int] = field(default_factory=dict)
    titles: dict[str, str | None] = field(default_factory=dict)  # by item name
    tags: dict[int, set[str]] = field(default_factory=dict)  # read only for a catalogue
    marks: dict[tuple[int, str], str] = field(default_factory=dict)  # by item id and site
    counts: dict[int, int] = field(default_factory=dict)  # of ratings, by user id
    rated_items: frozenset[int] = frozenset()
    scale: Scale = Scale(False, None, None, False)  # noqa: RUF009
    changes: int = 0
    model: tuple[int, int] | None = None  # the ratings and changes when it was trained

    @property
    def ratings(self) -> int:
        return sum(self.counts.values())

    def emptied(self, kept_items: set[int]) -> "Stored":
        """What is left once all but these items have gone."""
        kept = {name: item for name, item in self.items.items() if item in kept_items}
        titles = {name: self.titles[name] for name in kept}
        return replace(Stored(), items=kept, titles=titles, tags=self.tags, changes=self.changes)


def read_state(store: Store, connection: Connection, *, with_tags: bool) -> Stored:
    named = list(store.stream(connection, select(items.c.name, items.c.id, items.c.title)))
    tags: dict[int, set[str]] = {}
    for item, tag in store.stream(connection, select(item_tags)) if with_tags else ():
        tags.setdefault(item, set()).add(tag)
    trained = select(models.c.ratings, models.c.changes).where(models.c.name == "items")
    model = connection.execute(trained).first()
    return Stored(
        dict(store.stream(connection, select(users.c.name, users.c.id))),
        {name: item for name, item, _ in named},
        {name: title for name, _, title in named},
        tags,
        {(item, site): mark for item, site, mark in store.stream(connection, select(item_marks))},
        dict(store.stream(connection, select(user_totals.c.user_id, user_totals.c.ratings))),
        frozenset(item for (item,) in store.stream(connection, select(item_totals.c.item_id))),
        read_scale(connection),
        connection.execute(select(settings.c.changes)).scalar_one(),
        (model.ratings, model.changes) if model else None,
    )


def read_ratings_of(store: Store, connection: Connection, user_ids: list[int]) -> Records:
    row = ratings.c
    time = func.coalesce(epoch_seconds(row.rated_at), NO_TIME)
    query = select(row.user_id, row.item_id, row.rating, time, literal(-1))
    return np.fromiter(store.stream(connection, query.where(row.user_id.in_(user_ids))), RECORD)

"""The sample sets, and telling whether a database holds nothing else."""

import csv
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from sqlalchemy import CompoundSelect, Connection, exists, select, union

from tastesim.errors import ConflictError, OptionError
from tastesim.importing.rows import RatingBatch
from tastesim.storage import list_tables
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import item_tags, items, ratings, settings, users
from tastesim.storage.store import Store
from tastesim.text import quoted

DEFAULT_SETS = ("alt-rock", "indonesian-pop")
SETS = (*DEFAULT_SETS, "thrillers")

Pairs = dict[tuple[str, str], float]


def sets_named(names: Sequence[str]) -> tuple[str, ...]:
    for name in names:
        if str(name).strip().lower() not in SETS:
            raise OptionError(f"There is no sample set {quoted(str(name))}. Use {', '.join(SETS)}.")
    return tuple(dict.fromkeys(name.strip().lower() for name in names)) or DEFAULT_SETS


@cache
def _pairs(name: str) -> Pairs:
    lines = (files("tastesim.seeds") / f"{name}.csv").read_text("utf-8").splitlines()
    return {(user, item): float(rating) for user, item, rating in csv.reader(lines[1:])}


def batch(name: str) -> RatingBatch:
    pairs = _pairs(name)
    raters, rated = zip(*pairs, strict=True)
    return RatingBatch(raters, rated, [*pairs.values()], None, range(2, len(pairs) + 2))


def _all_pairs() -> Pairs:
    return {pair: rating for name in SETS for pair, rating in _pairs(name).items()}


def stored_sample(connection: Connection) -> Pairs:
    """The stored ratings of pairs that are in a sample set, whatever their values now."""
    sample = _all_pairs()
    raters, rated = ({*names} for names in zip(*sample, strict=True))
    query = (
        select(users.c.name, items.c.name, ratings.c.rating)
        .select_from(ratings.join(users).join(items))
        .where(users.c.name.in_(raters), items.c.name.in_(rated))
    )
    found = {(user, item): rating for user, item, rating in connection.execute(query)}
    return {pair: rating for pair, rating in found.items() if pair in sample}


def require_room(store: Store, connection: Connection) -> None:
    """Keep the sample out of a database of real ratings."""
    if not connection.scalar(select(exists().select_from(ratings))):
        return
    if connection.scalar(select(settings.c.likes)) or not stored_sample(connection):
        raise ConflictError(
            f"{store.label} holds other data, which the sample would mix with, so it was left "
            "alone. Give the sample a database of its own: tastesim seed --db sample.db"
        )


def whole_sets(connection: Connection, sample: Pairs) -> bool:
    """Whether `sample` is one or more whole sets as they came, with no hidden item or setting."""
    whole = [pairs for pairs in map(_pairs, SETS) if pairs.items() <= sample.items()]
    if not whole or sum(map(len, whole)) != len(sample):
        return False
    row = connection.execute(select(settings)).one()._asdict()
    # The items method stands and falls with the model.
    chosen = [row[name] for name in ("scale_low", "neighbors", "regularization", "recency")]
    if any(value is not None for value in chosen) or row["method"] not in (None, "items"):
        return False
    return not connection.scalar(select(exists().select_from(tables.hidden_items)))


def catalogued(connection: Connection) -> set[int]:
    """The items with a title or a tag. They are the user's own, and outlast the sample."""
    return set(connection.scalars(_catalogued()))


def _catalogued() -> CompoundSelect[int]:
    return union(select(items.c.id).where(items.c.title.is_not(None)), select(item_tags.c.item_id))


def remove_sample(store: Store, connection: Connection) -> None:
    """Empty the database of all but its catalogue. Ids go on from where they were."""
    for table in reversed(tables.metadata.sorted_tables):
        if table not in (settings, items, item_tags, tables.event_kinds):
            connection.execute(table.delete())
    connection.execute(items.delete().where(items.c.id.not_in(_catalogued())))
    connection.execute(settings.update().values(method=None))
    for name in list_tables.own_outputs(connection, store.schema):
        connection.execute(list_tables.output_table(name).delete())

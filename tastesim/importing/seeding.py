"""The sample sets, and telling whether a database holds nothing else."""

import csv
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from sqlalchemy import CompoundSelect, Connection, Table, column, exists, select, union
from sqlalchemy import table as table_named

from tastesim.errors import ConflictError, OptionError
from tastesim.importing.rows import RatingBatch
from tastesim.messages import hint, location, option
from tastesim.storage import list_tables
from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import events, item_tags, items, ratings, settings, users
from tastesim.storage.store import Store
from tastesim.text import quoted

DEFAULT_SETS = ("alt-rock", "indonesian-pop")
SETS = (*DEFAULT_SETS, "thrillers")
SCALE = (1.0, 5.0)

Pairs = dict[tuple[str, str], float]


def sets_named(names: Sequence[str]) -> tuple[str, ...]:
    for name in names:
        if str(name).strip().lower() not in SETS:
            cause = f"There is no sample set {quoted(str(name))}."
            raise OptionError(cause, f"Use {', '.join(SETS)}.")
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


def _has_rows(connection: Connection, *listed: Table) -> bool:
    return any(connection.scalar(select(exists().select_from(table))) for table in listed)


def require_room(store: Store, connection: Connection) -> None:
    """Keep the sample out of a database of real ratings or events."""
    if not _has_rows(connection, ratings, events):
        return
    if connection.scalar(select(settings.c.likes)) or not stored_sample(connection):
        raise ConflictError(
            location(store.label) + " holds other data, which the sample would mix with, so it "
            "was left alone.",
            hint("give the sample a database of its own, with " + option("db", "sample.db")),
        )


def untouched_sets(connection: Connection, sample: Pairs) -> tuple[str, ...]:
    """The sets that `sample` consists of, if they are as they came and nothing else was done."""
    whole = tuple(name for name in SETS if _pairs(name).items() <= sample.items())
    row = connection.execute(select(settings)).one()
    chosen = (row.scale_low, row.neighbors, row.regularization, row.recency)
    if (
        sum(len(_pairs(name)) for name in whole) != len(sample)
        or any(value is not None for value in chosen)
        or row.method not in (None, "items")  # which stands and falls with the model
        or _has_rows(connection, tables.hidden_items, events, tables.questionnaire)
        or connection.scalar(select(exists().where(tables.sessions.c.user_id.is_not(None))))
    ):
        return ()
    return whole


def catalogued() -> CompoundSelect[int]:
    """The ids of the items that stay when the sample goes: the catalogue is the user's own."""
    described = (select(table.c.item_id) for table in (item_tags, tables.item_attributes))
    return union(select(items.c.id).where(items.c.title.is_not(None)), *described)


def remove_sample(store: Store, connection: Connection) -> None:
    """Remove the sample and all that came of it. Ids go on from where they were."""
    connection.execute(users.delete())
    connection.execute(items.delete().where(items.c.id.not_in(catalogued())))
    for table in tables.MODEL_TABLES:
        connection.execute(table.delete())
    connection.execute(settings.update().values(method=None))
    for name in list_tables.own_outputs(connection, store.schema):
        connection.execute(list_tables.output_table(name).delete())


def restore(connection: Connection, sets: Sequence[str]) -> int:
    """Store sets that an import replaced, except pairs that have been rated since. Counts them."""
    rated = stored_sample(connection)
    rows = [(*pair, v) for name in sets for pair, v in _pairs(name).items() if pair not in rated]
    view = table_named("named_ratings", *map(column, ("user_name", "item_name", "rating")))
    if rows:
        connection.execute(view.insert().values(rows))
    return len(rows)

"""Renewing each item's prior, trend and factor from the newest rows, with the stored blend.

The edges stay as they were trained. What is rising and what has faded follow the data, and an item
that has arrived since can be listed for its trend.
"""

import numpy as np
from sqlalchemy import Connection, Double, func, select

from tastesim.model.blend import FittedBlend
from tastesim.model.interactions import Interactions
from tastesim.model.matrices import Ids, positions
from tastesim.model.new_items import new_version
from tastesim.model.popularity import NEWEST_ROWS, last_liked, liking_of
from tastesim.model.reading import read_newest_pairs
from tastesim.model.storing import add_rows
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.interests import pairs_in
from tastesim.storage.arrays import Columns, read_columns
from tastesim.storage.dialects import as_double
from tastesim.storage.row_batches import among
from tastesim.storage.schema import tables
from tastesim.storage.store import Store

NOTICEABLE = 0.02  # A row is written only if a number in it has moved by this share.
MOST_WRITTEN = 10_000  # The rows that moved most. This keeps the write short in any catalogue.
_MODEL = tables.models.c


def renew_trends(store: Store) -> None:
    with store.reading() as connection:
        changes = connection.execute(select(tables.settings.c.changes)).scalar_one()
        model = connection.execute(
            select(_MODEL.blend, _MODEL.version, _MODEL.generation).where(
                _MODEL.name == "items", _MODEL.has_trends
            )
        ).first()
        if model is None:
            return
        stored = _read_priors(store, connection)
        newest = read_newest_pairs(store, connection, NEWEST_ROWS)
    fitted, recent = FittedBlend.from_json(model.blend), _in_order(newest, stored["item_id"])
    rows = _moved(stored, _renewed(fitted, stored, recent))
    with store.writing() as connection:
        # The version differs if another process has renewed or replaced the model meanwhile.
        same = tables.models.update().where(_MODEL.name == "items", _MODEL.version == model.version)
        if connection.execute(same.values(version=new_version(), renewed=changes)).rowcount:
            connection.execute(
                tables.item_curve.update().values(visit_from=fitted.visit_from(recent))
            )
            table = tables.stored_table(tables.item_priors)
            replaced = among(table.c.item_id, rows["item_id"].tolist())
            connection.execute(table.delete().where(replaced, tables.in_use(tables.item_priors)))
            add_rows(store, connection, tables.item_priors, rows, model.generation)


def _read_priors(store: Store, connection: Connection) -> Columns:
    """Each item that has a prior or a rater, with its present totals. One with no prior is new."""
    item, totals, prior = tables.items.c, tables.item_totals, tables.item_priors.c
    numbers = {
        "raters": as_double(pairs_in(totals)),
        "interest": LIVE_STATS.popularity(totals),
        **{c.name: c for c in prior["prior", "trend", "factor", "last_liked"]},
    }
    query = (
        select(
            item.id.label("item_id"),
            *(func.coalesce(c, 0, type_=Double).label(name) for name, c in numbers.items()),
            func.coalesce(prior.unaided, False).label("unaided"),
            func.coalesce(prior.is_new, True).label("is_new"),
        )
        .outerjoin_from(tables.items, totals, totals.c.item_id == item.id)
        .outerjoin(tables.item_priors, prior.item_id == item.id)
        .where(totals.c.item_id.is_not(None) | prior.item_id.is_not(None))
    )
    return read_columns(store, connection, query)


def _in_order(pairs: Columns, ids: Ids) -> Interactions:
    user = np.unique(pairs["user_id"], return_inverse=True)[1].astype(np.int32)
    item, time = positions(ids, pairs["item_id"]), pairs["time"]
    rows = Interactions(user, item, pairs["interest"], time, time, len(ids))
    return rows.take(np.lexsort((time, user)))


def _renewed(fitted: FittedBlend, stored: Columns, rows: Interactions) -> Columns:
    all_time = liking_of(stored["raters"], stored["interest"].clip(0), fitted.popularity.power)
    priors = fitted.priors(fitted.popularity.counts(rows, all_time))
    # A new item's edges come from its content, and were sized for a factor of 1.
    scale = np.where(stored["is_new"], priors["factor"], 1)
    return {
        "item_id": stored["item_id"],
        "prior": priors["prior"] * scale,
        "trend": priors["trend"] * scale,
        "factor": priors["factor"] / scale,
        "unaided": priors["unaided"],
        "is_new": stored["is_new"],
        "last_liked": last_liked(rows),
    }


def _moved(old: Columns, new: Columns) -> Columns:
    """The rows of `new` that are worth writing."""
    before, after = ((each["prior"] + each["trend"]) * each["factor"] for each in (old, new))
    is_moved = ~np.isclose(before, after, NOTICEABLE, 0)
    is_moved |= ~np.isclose(old["factor"], new["factor"], NOTICEABLE, 0)
    is_moved |= old["last_liked"] != new["last_liked"]
    distance = np.where(
        old["unaided"] != new["unaided"], np.inf, (abs(after - before) + 1e-30) * is_moved
    )
    chosen = np.argsort(-distance)[: min(np.count_nonzero(distance), MOST_WRITTEN)]
    return {name: values[np.sort(chosen)] for name, values in new.items()}

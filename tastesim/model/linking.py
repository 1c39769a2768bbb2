"""The model's rows for a few new items, from only the stored items that are like them."""

import json
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Column, Connection, Integer, Table, Text, bindparam, case, func, select

from tastesim.model import content, duplicates, likeness
from tastesim.model.content import Catalog
from tastesim.model.matrices import Ids, Sparse, Values, only, positions, row_of, sparse
from tastesim.model.reading import read_items
from tastesim.recommend.filters import group_of
from tastesim.recommend.sql.interests import pairs_in
from tastesim.storage.arrays import Columns, as_columns, read_columns
from tastesim.storage.dialects import Expression
from tastesim.storage.row_batches import among, in_chunks, json_table
from tastesim.storage.schema import tables
from tastesim.storage.store import Store

MOST_OUT = 300  # new items of one batch that one source may lead to
_ITEM, _TERM = tables.item_priors.c, tables.item_terms.c


def rows_for_new_items(
    store: Store, connection: Connection, ids: Sequence[int]
) -> dict[Table, Columns]:
    new = read_items(connection, ids)
    if not (new_ids := new.ids[new.is_described()]).size:
        return {}
    # The largest id stands for the number of items, which would take a scan to count.
    in_all = connection.execute(select(func.max(tables.items.c.id))).scalar_one()
    own = new.profiles(_rarities(connection, new, in_all)).terms
    candidates, posted = _candidates(store, connection, new, own, likeness.edges_for_each(in_all))

    catalog = read_items(connection, {*new_ids.tolist(), *candidates.tolist()})
    rarity, appeal = _rarities(connection, catalog, in_all), np.zeros(len(catalog.terms))
    own_appeal = _stored_figures(connection, _TERM.appeal, new)  # Only a new item's own counts.
    appeal[np.searchsorted(catalog.terms, new.terms)] = np.nan_to_num(own_appeal)
    stored = _item_figures(store, connection, catalog.ids)
    at, size = positions(catalog.ids, stored["item_id"]), len(catalog.ids)
    raters, factor, group = np.zeros(size), np.ones(size, np.float32), np.zeros(size, np.int64)
    raters[at], factor[at], group[at] = stored["raters"], stored["factor"], stored["group_id"]
    is_new = np.isin(catalog.ids, new_ids)
    pool = likeness.Pool(catalog.ids, catalog.profiles(rarity), raters, factor, appeal)
    usual = np.array(connection.execute(select(*tables.item_curve.c[tables.WEIGHTS])).one(), "f")

    indexed = likeness.strongest(pool.profiles.terms)
    room = np.array([max(likeness.POSTINGS - posted.get(term, 0), 0) for term in catalog.terms])
    index = content.top_postings(only(indexed, is_new[row_of(indexed)]), raters, room)
    return {
        tables.item_priors: likeness.priors_of(np.setdiff1d(new_ids, stored["item_id"])),
        tables.item_terms: likeness.postings_of(index, catalog.ids, catalog.terms, rarity, appeal),
        tables.item_weights: likeness.link(pool, np.flatnonzero(is_new), usual, MOST_OUT),
        tables.item_groups: duplicates.groups(catalog, pool.profiles, rarity, group * ~is_new),
    }


def _rarities(connection: Connection, catalog: Catalog, in_all: int) -> Values:
    """Each term's rarity as of the training. A term that is new since then is rare."""
    stored = _stored_figures(connection, _TERM.rarity, catalog)
    return np.where(np.isnan(stored), catalog.rarities(in_all), stored)


def _stored_figures(connection: Connection, figure: Expression, catalog: Catalog) -> Values:
    """A column of `item_terms` for each of the catalogue's terms, or NaN if it has no row."""
    columns = Column("place", Integer), Column("term", Text)
    terms = json_table(bindparam("terms", type_=Text), *columns).subquery("wanted")
    of_term = select(figure).where(_TERM.term == terms.c.term).limit(1).scalar_subquery()
    given = {"terms": json.dumps([*enumerate(catalog.terms)], ensure_ascii=False)}
    query = select(of_term).select_from(terms).order_by(terms.c.place)
    return np.array(connection.scalars(query, given).all(), float)


def _candidates(
    store: Store, connection: Connection, new: Catalog, own: Sparse, edges: int
) -> tuple[Ids, dict[str, int]]:
    """The stored items that may be like the new ones, and how many rows each searched term has."""
    searched = new.terms[np.unique(likeness.strongest(own).indices)]
    query = select(*_TERM["term", "item_id", "weight"])
    found = (connection.execute(query.where(_TERM.term.in_(some))) for some in in_chunks(searched))
    rows = as_columns(query, [tuple(row) for rows in found for row in rows])
    ids, place = np.unique(rows["item_id"], return_inverse=True)
    term = np.searchsorted(new.terms, rows["term"])
    posted = dict(zip(new.terms, np.bincount(term, minlength=len(new.terms)), strict=True))

    stored, raters = _item_figures(store, connection, ids), np.zeros(len(ids))
    raters[positions(ids, stored["item_id"])] = stored["raters"]
    index, is_chosen = sparse(rows["weight"], term, place, len(new.terms), len(ids)), raters < 0
    for among_them, count in ((raters > 0, likeness.NEIGHBORS), (raters == 0, edges)):
        theirs = only(index, among_them[index.indices])
        for best in likeness.search(own, theirs, count + likeness.SPARE, raters):
            is_chosen[best] = True
    return ids[is_chosen], posted


def _item_figures(store: Store, connection: Connection, ids: Ids) -> Columns:
    """Of those items that the model has. `raters` is 0 for just the ones that it knows as new."""
    totals = tables.item_totals
    query = (
        select(
            _ITEM.item_id,
            case((_ITEM.is_new, 0), else_=func.coalesce(pairs_in(totals), 1)).label("raters"),
            _ITEM.factor,
            group_of(_ITEM.item_id).label("group_id"),
        )
        .outerjoin_from(tables.item_priors, totals, totals.c.item_id == _ITEM.item_id)
        .where(among(_ITEM.item_id, ids.tolist()))
    )
    return read_columns(store, connection, query)

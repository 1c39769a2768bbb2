"""The model's rows for a few new items, from only the stored items that are like them."""

import json
from collections.abc import Sequence

import numpy as np
from sqlalchemy import Column, Connection, Table, Text, bindparam, case, func, select

from tastesim.model import content, duplicates, likeness
from tastesim.model.content import Catalog
from tastesim.model.matrices import Ids, Sparse, Values, only, positions, row_of, sparse
from tastesim.model.reading import read_items
from tastesim.recommend.filters import group_of
from tastesim.recommend.sql.interests import pairs_in
from tastesim.storage.arrays import Columns, as_columns, read_columns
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
    own = new.profiles(_term_figures(connection, new)[0]).terms
    candidates, posted = _candidates(store, connection, new, own)

    catalog = read_items(connection, {*new_ids.tolist(), *candidates.tolist()})
    rarity, appeal = _term_figures(connection, catalog)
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


def _term_figures(connection: Connection, catalog: Catalog) -> tuple[Values, Values]:
    """Each term's rarity and appeal, as of the training. A term that is new since then is rare."""
    # The largest id stands for the number of items, which would take a scan to count.
    size = connection.execute(select(func.max(tables.items.c.id))).scalar_one()
    rarity, appeal = catalog.rarities(size), np.zeros(len(catalog.terms))
    terms = json_table(bindparam("terms", type_=Text), Column("term", Text)).subquery("wanted")
    of_term = (
        select(figure).where(_TERM.term == terms.c.term).limit(1).scalar_subquery()
        for figure in (_TERM.rarity, _TERM.appeal)
    )
    given = {"terms": json.dumps([[term] for term in catalog.terms], ensure_ascii=False)}
    place = {term: at for at, term in enumerate(catalog.terms)}
    for term, *figures in connection.execute(select(terms.c.term, *of_term), given):
        if None not in figures:
            rarity[place[term]], appeal[place[term]] = figures
    return rarity, appeal


def _candidates(
    store: Store, connection: Connection, new: Catalog, own: Sparse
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
    for among_them, count in ((raters > 0, likeness.NEIGHBORS), (raters == 0, likeness.MOST_EDGES)):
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

"""Adding items that were catalogued after `train` to the stored model."""

import secrets
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, Integer, bindparam, cast, func, select

from tastesim.model.upkeep import count_edits
from tastesim.storage.dialects import Query
from tastesim.storage.names.lookup import exact_matches
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.schema import tables
from tastesim.storage.store import Store

MOST_OUT = 300  # new items of one batch that one source may lead to
_LINKED_IN_A_STEP = 5
_EDGE, _ITEM, _TERM = tables.item_weights.c, tables.item_priors.c, tables.item_terms.c


def new_version() -> int:
    return secrets.randbits(31)


def link_new_items(store: Store, connection: Connection, ids: Collection[int]) -> None:
    """Give edges to those of these items that the model was not trained on, by their content.

    Call it in the transaction that changed their titles, tags or attributes. It reads only the
    rows near each item, so its cost does not grow with the catalogue.
    """
    if not ids:
        return
    count_edits(connection, len(ids))
    if not connection.scalar(select(_TERM.item_id).limit(1)) or not _untrained(connection, ids):
        return
    is_items = tables.models.c.name == "items"
    connection.execute(tables.models.update().where(is_items).values(version=new_version()))
    wanted = _untrained(connection, ids)
    _unlink(connection, wanted)
    _link(store, connection, wanted)


def link_in_turns(store: Store, names: Collection[str]) -> None:
    """`link_new_items` after the change has committed, so that other writers get their turn."""
    if not names:
        return
    with store.reading() as connection:
        if not connection.scalar(select(_TERM.item_id).limit(1)):
            return
        ids = [item.id for item in exact_matches(connection, tables.items, names).values()]
        new = _untrained(connection, ids)
    from tastesim.model import likeness  # slow to import, which must not happen under the lock
    from tastesim.model.storing import ShortWrites

    new = new[-likeness.MOST_NEW :]
    with ShortWrites(store) as writes:
        count_edits(writes.turn(), len(ids) - len(new))
        for start in range(0, len(new), _LINKED_IN_A_STEP):
            link_new_items(store, writes.turn(), new[start : start + _LINKED_IN_A_STEP])


def _untrained(connection: Connection, ids: Collection[int]) -> list[int]:
    trained = _rows(connection, select(_ITEM.item_id).where(~_ITEM.is_new), _ITEM.item_id, [*ids])
    return sorted({*ids} - {item for (item,) in trained})


def _unlink(connection: Connection, ids: Sequence[int]) -> None:
    """Remove these items' edges and terms. Their priors stay, as they may hold a trend."""
    edges, terms = map(tables.stored_table, (tables.item_weights, tables.item_terms))
    remove = edges.delete().where(tables.in_use(tables.item_weights))
    one_edge = edges.c.source_id == bindparam("source"), edges.c.target_id == bindparam("target")
    for some in in_chunks(ids):
        back = select(_EDGE.target_id.label("source"), _EDGE.source_id.label("target"))
        found = connection.execute(back.where(_EDGE.source_id.in_(some)))
        if incoming := [row._asdict() for row in found]:
            connection.execute(remove.where(*one_edge), incoming)
        connection.execute(remove.where(edges.c.source_id.in_(some)))
        connection.execute(
            terms.delete().where(terms.c.item_id.in_(some), tables.in_use(tables.item_terms))
        )


def _link(store: Store, connection: Connection, ids: Sequence[int]) -> None:
    # NumPy and SciPy are slow to import, and most writes to a catalogue do not get this far.
    import numpy as np

    from tastesim.model import likeness
    from tastesim.model.reading import read_items
    from tastesim.model.storing import add_rows
    from tastesim.storage.arrays import Columns, as_columns

    def read(query: Query, key: Any, values: Sequence[Any]) -> Columns:
        return as_columns(query, _rows(connection, query, key, values))

    new = read_items(connection, ids[-likeness.MOST_NEW :]).described()
    if not len(new.ids):
        return
    is_new = cast(_ITEM.is_new, Integer).label("is_new")
    postings = select(*_TERM, is_new).join_from(
        tables.item_terms, tables.item_priors, _ITEM.item_id == _TERM.item_id
    )
    stored = read(postings, _TERM.term, sorted({term for each in new.terms for term in each}))
    # The largest id stands for the number of items, which would take a scan to count.
    size = connection.execute(select(func.max(tables.items.c.id))).scalar_one()
    alike = likeness.find_alike(new, stored, size)

    together = select(_EDGE.source_id, _EDGE.target_id, _EDGE.shared).where(_EDGE.shared > 0)
    edges = read(together, _EDGE.source_id, alike.neighbor_ids().tolist())
    totals = tables.item_totals.c
    figures = select(
        _ITEM.item_id,
        func.coalesce(totals.ratings + totals.event_pairs, 0).label("raters"),
        _ITEM.factor,
        is_new,
    ).outerjoin_from(tables.item_priors, tables.item_totals, totals.item_id == _ITEM.item_id)
    reached = [alike.ids[alike.likeness.indices], edges["source_id"], edges["target_id"]]
    items = read(figures, _ITEM.item_id, np.unique(np.concatenate(reached)).tolist())
    usual = connection.execute(select(*tables.item_curve.c[tables.WEIGHTS])).one()

    weights = likeness.link(alike, edges, items, np.array(usual, np.float32), MOST_OUT)
    has_prior = read(select(_ITEM.item_id), _ITEM.item_id, new.ids.tolist())["item_id"]
    in_use = select(tables.models.c.generation).where(tables.models.c.name == "items")
    generation = connection.execute(in_use).scalar_one()
    for view, rows in (
        (tables.item_priors, likeness.priors_of(np.setdiff1d(new.ids, has_prior))),
        (tables.item_terms, alike.postings),
        (tables.item_weights, weights),
    ):
        add_rows(store, connection, view, rows, generation)


def _rows(connection: Connection, query: Query, key: Any, values: Sequence[Any]) -> list[Any]:
    found = (connection.execute(query.where(key.in_(some))) for some in in_chunks(values))
    return [tuple(row) for rows in found for row in rows]

"""Adding items that were catalogued after `train` to the stored model."""

import secrets
from collections.abc import Collection, Sequence
from importlib import import_module

from sqlalchemy import Connection, bindparam, select

from tastesim.model.upkeep import count_edits
from tastesim.storage.names.lookup import exact_matches
from tastesim.storage.row_batches import among, in_chunks
from tastesim.storage.schema import tables
from tastesim.storage.store import Store

MOST_AT_ONCE = 5_000  # Of more new items, the last are linked, and the rest wait for a training.
_LINKED_IN_A_STEP = 5
_EDGE, _ITEM, _TERM = tables.item_weights.c, tables.item_priors.c, tables.item_terms.c


def new_version() -> int:
    return secrets.randbits(31)


def link_new_items(store: Store, connection: Connection, ids: Collection[int]) -> None:
    """Give edges to those of these items that the model was not trained on, by their content.

    Call it in the transaction that changed their entries in the catalogue. It reads only the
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
    import_module("tastesim.model.linking")  # It is slow, so it must not happen under the lock.
    from tastesim.model.storing import ShortWrites

    new = new[-MOST_AT_ONCE:]
    with ShortWrites(store) as writes:
        count_edits(writes.turn(), len(ids) - len(new))
        for start in range(0, len(new), _LINKED_IN_A_STEP):
            link_new_items(store, writes.turn(), new[start : start + _LINKED_IN_A_STEP])


def _untrained(connection: Connection, ids: Collection[int]) -> list[int]:
    trained = select(_ITEM.item_id).where(~_ITEM.is_new, among(_ITEM.item_id, ids))
    return sorted({*ids} - {*connection.scalars(trained)})


def _unlink(connection: Connection, ids: Sequence[int]) -> None:
    """Remove these items' edges, terms and groups. Their priors stay, as they may hold a trend."""
    edges = tables.stored_table(tables.item_weights)
    remove = edges.delete().where(tables.in_use(tables.item_weights))
    one_edge = edges.c.source_id == bindparam("source"), edges.c.target_id == bindparam("target")
    for some in in_chunks(ids):
        back = select(_EDGE.target_id.label("source"), _EDGE.source_id.label("target"))
        found = connection.execute(back.where(_EDGE.source_id.in_(some)))
        if incoming := [row._asdict() for row in found]:
            connection.execute(remove.where(*one_edge), incoming)
        connection.execute(remove.where(edges.c.source_id.in_(some)))
        for view in (tables.item_terms, tables.item_groups):
            table = tables.stored_table(view)
            connection.execute(table.delete().where(table.c.item_id.in_(some), tables.in_use(view)))


def _link(store: Store, connection: Connection, ids: Sequence[int]) -> None:
    # NumPy and SciPy are slow to import, and most writes to a catalogue do not get this far.
    from tastesim.model.linking import rows_for_new_items
    from tastesim.model.storing import add_rows

    in_use = select(tables.models.c.generation).where(tables.models.c.name == "items")
    generation = connection.execute(in_use).scalar_one()
    for view, rows in rows_for_new_items(store, connection, ids[-MOST_AT_ONCE:]).items():
        add_rows(store, connection, view, rows, generation)

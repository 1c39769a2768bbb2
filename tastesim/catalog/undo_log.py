"""What an undoable import keeps of items' details, and how its whole log follows a merge.

`importing/load/undo.py` keeps and undoes the ratings and events.
"""

import json
from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, Table, exists, false, func, literal, select, true

from tastesim.catalog.items import CatalogChanges, write_catalog
from tastesim.storage.row_batches import among
from tastesim.storage.schema import AVAILABLE
from tastesim.storage.schema.tables import (
    item_attributes,
    item_content,
    item_marks,
    item_tags,
    items,
    ratings,
    undo_items,
    undo_rows,
)
from tastesim.storage.store import Store

Description = dict[str, Any]
"""What is known of one item, under keys such as "title:", "tag:jazz" or "attribute:price"."""


def descriptions(connection: Connection, *ids: int) -> dict[int, Description]:
    """The descriptions of the items with these ids, or of all. An unknown id has an empty one."""
    found: dict[int, Description] = defaultdict(dict)
    titled = select(items.c.id, literal(""), items.c.title).where(items.c.title.is_not(None))
    for group, query in (
        ("title", titled),
        ("tag", select(item_tags)),
        ("attribute", select(item_attributes)),
        ("content", select(item_content)),
        ("mark", select(item_marks)),
    ):
        wanted = among(query.selected_columns[0], ids) if ids else true()
        for row in connection.execute(query.where(wanted)):
            found[row[0]][f"{group}:{row[1]}"] = row[-1]
    return found


def record(
    store: Store,
    connection: Connection,
    earlier: dict[int, Description],
    imported: dict[int, Description],
) -> None:
    """Keep both descriptions of each item for which they differ."""
    if ids := [item for item in sorted({*earlier, *imported}) if earlier[item] != imported[item]]:
        sides = {"earlier": earlier, "imported": imported}
        texts = {name: [json.dumps(side[item]) for item in ids] for name, side in sides.items()}
        store.insert_many(connection, undo_items, {"item_id": ids, **texts})


def restore(store: Store, connection: Connection) -> list[int]:
    """Put back each detail that is still as the import left it. Returns the items that changed."""
    now, changes, ids = descriptions(connection), CatalogChanges(), {}
    logged = select(items.c.name, undo_items).join(undo_items)
    for name, item, *texts in connection.execute(logged).all():
        earlier, imported = map(json.loads, texts)
        details, ids[name] = now[item], item
        for key in sorted({*earlier, *imported}):
            value = earlier.get(key)
            if value == imported.get(key) or details.get(key) != imported.get(key):
                continue
            details[key] = value
            group, _, part = key.partition(":")
            if group == "title":
                changes.titles[name] = value
            elif group == "tag":
                changes.tags[name] = [v for k, v in details.items() if k.startswith("tag:") and v]
            elif group == "attribute":
                changes.attributes.setdefault(part, {})[name] = value
            elif group == "content":
                changes.content.setdefault(part, {})[name] = value
            else:
                changes.marks.setdefault(part, {})[name] = value
    write_catalog(store, connection, changes, ids)
    return [ids[name] for name in changes.names()]


def follow_merge(store: Store, connection: Connection, table: Table, old: int, new: int) -> None:
    """Make the log read as if the two users or items had been one before the import.

    Call it before the merge moves anything.
    """
    key, across = ("item_id", "user_id") if table is items else ("user_id", "item_id")
    log, rated = undo_rows.c, ratings.c
    # Where the import wrote one of two ratings that now clash, it has replaced the other.
    is_logged = exists().where(log.added, log.kind == "", log[across] == rated[across])
    last = select(func.max(log.id)).scalar_subquery()
    replaced = select(
        last + func.row_number().over(),
        *rated["user_id", "item_id"],
        false(),
        literal(""),
        *rated["rating", "rated_at"],
    ).where(
        rated[key].in_((old, new)),
        is_logged.where(log[key].in_((old, new))),
        ~is_logged.where(log[key] == rated[key]),
    )
    connection.execute(
        undo_rows.insert().from_select([c for c in log if c is not log.worth], replaced)
    )
    connection.execute(undo_rows.update().where(log[key] == old).values({key: new}))
    if table is not items:
        return
    now = descriptions(connection, old, new)
    earlier, imported = now.copy(), now.copy()
    taking = undo_items.delete().where(undo_items.c.item_id.in_((old, new))).returning(undo_items)
    for item, *texts in connection.execute(taking).all():
        earlier[item], imported[item] = map(json.loads, texts)
    for side in (earlier, imported):
        side[old].pop(f"attribute:{AVAILABLE}", None)  # a merge does not pass this on either
    record(store, connection, *({new: side[old] | side[new]} for side in (earlier, imported)))

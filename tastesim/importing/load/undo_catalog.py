"""Undoing what an import did to titles, tags, attributes and outside ids."""

import json

from sqlalchemy import Connection, select

from tastesim.catalog.items import CatalogChanges, write_catalog
from tastesim.importing.load.state import Description, described
from tastesim.model.new_items import link_new_items
from tastesim.storage.schema.tables import item_marks, items, undo_items
from tastesim.storage.store import Store


def record(store: Store, connection: Connection, earlier: dict[int, Description]) -> None:
    imported = described(connection)
    ids = [item for item in sorted({*earlier, *imported}) if earlier[item] != imported[item]]
    if ids:
        sides = {"earlier": earlier, "imported": imported}
        texts = {name: [json.dumps(side[item]) for item in ids] for name, side in sides.items()}
        store.insert_many(connection, undo_items, {"item_id": ids, **texts})


def restore(store: Store, connection: Connection) -> set[int]:
    """Put back each detail that is as the import left it. Returns the items that still have any."""
    now, changes, ids = described(connection), CatalogChanges(), {}
    for name, item, *texts in connection.execute(
        select(items.c.name, undo_items).join(undo_items)
    ).all():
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
            else:
                mark = item_marks.c
                connection.execute(
                    item_marks.delete().where(mark.item_id == item, mark.site == part)
                )
                if value is not None:
                    connection.execute(item_marks.insert().values((item, part, value)))
    write_catalog(store, connection, changes, ids)
    link_new_items(store, connection, [ids[name] for name in changes.names()])
    return {item for item, details in now.items() if any(v is not None for v in details.values())}

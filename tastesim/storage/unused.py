"""Users and items that are only a name, with nothing stored about them."""

from sqlalchemy import Connection, Table, exists, or_

from tastesim.storage.dialects import Expression
from tastesim.storage.schema import tables

_ABOUT = {
    "users": (tables.ratings, tables.events, tables.hidden_items, tables.sessions),
    "items": (
        tables.ratings,
        tables.events,
        tables.hidden_items,
        tables.item_tags,
        tables.item_attributes,
        tables.questionnaire,
    ),
}


def is_unused(table: Table, row_id: int) -> Expression:
    key = table.name.removesuffix("s") + "_id"
    return ~or_(*(exists().where(other.c[key] == row_id) for other in _ABOUT[table.name]))


def remove_if_unused(connection: Connection, table: Table, row_id: int) -> bool:
    removal = table.delete().where(table.c.id == row_id, is_unused(table, row_id))
    if "title" in table.c:
        removal = removal.where(table.c.title.is_(None))
    return connection.execute(removal).rowcount > 0

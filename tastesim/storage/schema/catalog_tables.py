"""Items' attributes, and the keys by which names and titles are found."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    CheckConstraint,
    Column,
    ColumnElement,
    Index,
    String,
    Table,
    Text,
    cast,
    func,
    literal_column,
)
from sqlalchemy.types import UserDefinedType

from tastesim.storage.schema.attribute_values import AVAILABLE, NO, YES
from tastesim.storage.schema.core_tables import item_marks, item_tags
from tastesim.storage.schema.metadata import metadata, owner_key, partial_index

__all__ = ["item_attributes", "item_keys", "user_keys"]


class _Untyped(UserDefinedType[str]):
    """SQLite keeps what it is given in such a column, so `value < 3` compares numbers."""

    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return ""


def is_one_of(value: ColumnElement[Any], words: Sequence[str]) -> ColumnElement[bool]:
    """The words are not parameters, so that a planner can match the partial index below."""
    return func.lower(cast(value, String)).in_([literal_column(f"'{word}'") for word in words])


item_attributes = Table(
    "item_attributes",
    metadata,
    owner_key("item_id", "items"),
    Column("name", Text, primary_key=True),
    Column("value", Text().with_variant(_Untyped(), "sqlite"), nullable=False),
    CheckConstraint(
        "name = trim(name) AND length(name) BETWEEN 1 AND 100", name="attribute_name_is_text"
    ),
    CheckConstraint(
        f"lower(name) <> '{AVAILABLE}' OR name = '{AVAILABLE}' "
        f"AND lower(CAST(value AS VARCHAR)) IN {YES + NO}",
        name="available_is_lower_case_and_yes_or_no",
    ),
    Index("item_attributes_by_name", "name", "item_id"),
    sqlite_with_rowid=False,
)
_is_availability = item_attributes.c.name == literal_column(f"'{AVAILABLE}'")
UNAVAILABLE = _is_availability & is_one_of(item_attributes.c.value, NO)
partial_index(
    "unavailable_items",
    item_attributes.c.name,
    item_attributes.c.item_id,
    item_attributes.c.value,
    where=UNAVAILABLE,
)

Index("item_tags_in_lower_case", func.lower(item_tags.c.tag), item_tags.c.tag)
Index("item_marks_by_mark", item_marks.c.mark)


def _keys(side: str) -> Table:
    """See `storage/name_keys.py`. `backwards` is the key reversed."""
    name = f"tastesim_{side}_keys"
    return Table(
        name,
        metadata,
        owner_key(f"{side}_id", f"{side}s"),
        Column("key", Text, primary_key=True),
        Column("backwards", Text, nullable=False),
        Index(f"{name}_by_key", "key"),
        Index(f"{name}_backwards", "backwards"),
        sqlite_with_rowid=False,
    )


user_keys, item_keys = _keys("user"), _keys("item")


def keys_pending(owner: str) -> list[str]:
    """A trigger's steps for a name or a title that is new or has changed."""
    side = owner.removesuffix("s")
    return [
        f"DELETE FROM tastesim_{side}_keys WHERE {side}_id = NEW.id",
        f"INSERT INTO tastesim_{side}_keys VALUES (NEW.id, '', '')",
    ]

"""What it takes to undo the last import. It holds no names, and an erased user's rows cascade."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
)

from tastesim.storage.schema.metadata import metadata, numbers, owner_key

undo_imports = Table(
    "tastesim_undo",
    metadata,
    Column("imported_at", DateTime, primary_key=True),
    Column("details", Text, nullable=False),  # JSON: counts, settings, and the ids that were added
)

# The ratings and events that the import added, and those that it replaced or removed.
undo_rows = Table(
    "tastesim_undo_rows",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("user_id", Integer, ForeignKey("users.id", ondelete="CASCADE"), nullable=False),
    Column("item_id", Integer, ForeignKey("items.id", ondelete="CASCADE"), nullable=False),
    Column("added", Boolean, nullable=False),
    Column("kind", Text, nullable=False),  # empty for a rating
    *numbers("value"),
    Column("seconds", BigInteger, nullable=False),
    Index("tastesim_undo_rows_by_user", "user_id"),
    Index("tastesim_undo_rows_by_item", "item_id"),
)

# An item's title, tags, attributes and outside ids as JSON, where the import changed them.
undo_items = Table(
    "tastesim_undo_items",
    metadata,
    owner_key("item_id", "items"),
    Column("earlier", Text, nullable=False),
    Column("imported", Text, nullable=False),
)

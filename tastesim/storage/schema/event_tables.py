"""The log of events, and what triggers derive from it."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
)

from tastesim.storage.schema.metadata import metadata, numbers, owner_key, partial_index

MAX_WEIGHT = 1000
MAX_KIND_LENGTH = 50

event_kinds = Table(
    "event_kinds",
    metadata,
    Column("kind", Text, primary_key=True),
    *numbers("weight"),
    Column("consumes", Boolean, nullable=False, server_default="0"),
    Column("cancels", Text),  # the kind from whose amount it subtracts
    CheckConstraint(
        f"kind = lower(trim(kind)) AND length(kind) BETWEEN 1 AND {MAX_KIND_LENGTH}",
        name="kind_is_in_lower_case",
    ),
    CheckConstraint(f"weight BETWEEN -{MAX_WEIGHT} AND {MAX_WEIGHT}", name="weight_is_in_range"),
    CheckConstraint("consumes IN (FALSE, TRUE)", name="consumes_is_yes_or_no"),
    sqlite_with_rowid=False,
)

# Triggers check the kind. As a foreign key, it would have every writer lock the same few rows.
events = Table(
    "events",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("user_id", Integer, ForeignKey("users.id", ondelete="CASCADE"), nullable=False),
    Column("item_id", Integer, ForeignKey("items.id", ondelete="CASCADE"), nullable=False),
    Column("kind", Text, nullable=False),
    *numbers("amount", default="1"),
    Column("occurred_at", DateTime),
    CheckConstraint("amount BETWEEN 0 AND 1e9", name="amount_is_a_finite_number"),
    Index("events_by_pair", "user_id", "item_id", "kind", "occurred_at"),
    Index("events_by_item", "item_id"),
)

# With these sums, a pair's ten thousandth event costs no more than its first.
event_totals = Table(
    "event_totals",
    metadata,
    Column("user_id", Integer, primary_key=True, autoincrement=False),
    Column("item_id", Integer, primary_key=True, autoincrement=False),
    Column("kind", Text, primary_key=True),
    Column("millionths", BigInteger, nullable=False),  # of the amounts; above 0
    sqlite_with_rowid=False,
)

# One row for each pair that has events that still count, and no rating.
event_interests = Table(
    "event_interests",
    metadata,
    owner_key("user_id", "users"),
    owner_key("item_id", "items"),
    *numbers("interest"),
    Column("consumed", Boolean, nullable=False),
    Column("kind", Text, nullable=False),  # the strongest
    Column("latest_at", DateTime),  # of that kind
    Index("event_interests_by_item", "item_id", "user_id", "interest"),
    sqlite_with_rowid=False,
)
partial_index(
    "event_interests_by_time",
    event_interests.c.latest_at,
    where=event_interests.c.latest_at.is_not(None),
)

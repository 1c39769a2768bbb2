"""What the page keeps when it is shared: sessions, claims, the questionnaire and the pins."""

from sqlalchemy import Boolean, Column, DateTime, ForeignKey, Integer, Table, Text

from tastesim.storage.schema.metadata import metadata, owner_key

sessions = Table(
    "tastesim_sessions",
    metadata,
    Column("secret_hash", Text, primary_key=True),
    Column("token_seal", Text, nullable=False),  # ties it to the token that opened it
    Column("role", Text, nullable=False),
    Column("code", Text, nullable=False),
    Column("user_id", Integer, ForeignKey("users.id", ondelete="CASCADE"), unique=True),
    Column("wanted_id", Integer),  # no foreign key: erasing that user must not end this session
    Column("opened_at", DateTime, nullable=False),
)

released_users = Table("tastesim_released", metadata, owner_key("user_id", "users"))

questionnaire = Table(
    "tastesim_questionnaire",
    metadata,
    owner_key("item_id", "items"),
    Column("place", Integer, nullable=False),
    Column("added", Boolean, nullable=False),  # whether the item was added for the questionnaire
)

pins = Table(
    "tastesim_pins",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

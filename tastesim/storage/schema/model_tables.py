"""What `train` stores."""

from sqlalchemy import BigInteger, Column, DateTime, Double, Integer, Table, Text

from tastesim.storage.schema.columns import metadata, numbers, owner_key

models = Table(
    "tastesim_models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("trained_at", DateTime, nullable=False),
    Column("ratings", Integer, nullable=False),
    Column("changes", BigInteger, nullable=False),  # the count in the settings, at that time
)

# A weight counts only while its target has a prior, so it needs no second index to cascade by.
item_weights = Table(
    "item_weights",
    metadata,
    Column("source_id", Integer, primary_key=True, autoincrement=False),
    Column("target_id", Integer, primary_key=True, autoincrement=False),
    *numbers("weight"),
    sqlite_with_rowid=False,
)
item_priors = Table("item_priors", metadata, owner_key("item_id", "items"), *numbers("prior"))
# One row: the weights were fitted to z ** power.
item_curve = Table("item_curve", metadata, Column("power", Double, primary_key=True))

# The predictor holds nothing about users: their side is computed from their present ratings.
predictor_items = Table(
    "predictor_items", metadata, owner_key("item_id", "items"), *numbers("expected")
)
predictor_factors = Table(
    "predictor_factors",
    metadata,
    owner_key("item_id", "items"),
    Column("factor", Integer, primary_key=True, autoincrement=False),
    *numbers("loading", "information"),
    sqlite_with_rowid=False,
)

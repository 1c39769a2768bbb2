"""What `train` stores."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Index,
    Integer,
    Table,
    Text,
    false,
    text,
)

from tastesim.storage.schema.metadata import metadata, numbers, owner_key, partial_index

WEIGHTS = ("weight", "latest_weight", "recent_weight", "lasting_weight")
"""An edge's weight in each channel. A model that ignores time uses only the first."""


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=false())


models = Table(
    "tastesim_models",
    metadata,
    Column("name", Text, primary_key=True),
    Column("trained_at", DateTime, nullable=False),
    Column("ratings", Integer, nullable=False),
    Column("changes", BigInteger, nullable=False),  # the count in the settings, at that time
    # Random, and renewed by each change to the model's tables, so that a copy can be checked.
    Column("version", Integer, nullable=False, server_default="0"),
)

# A weight counts only while its target has a prior, so it needs no second index to cascade by.
item_weights = Table(
    "item_weights",
    metadata,
    Column("source_id", Integer, primary_key=True, autoincrement=False),
    Column("target_id", Integer, primary_key=True, autoincrement=False),
    *numbers(WEIGHTS[0]),
    *numbers(*WEIGHTS[1:], default="0"),
    Column("shared", Integer, nullable=False, server_default="0"),  # users who had both items
    sqlite_with_rowid=False,
)
item_priors = Table(
    "item_priors",
    metadata,
    owner_key("item_id", "items"),
    *numbers("prior"),
    *numbers("trend", default="0"),
    *numbers("factor", default="1"),
    _flag("unaided"),  # it may be listed for its prior and trend alone
    _flag("is_new"),  # nobody had it at training, so its edges come from its content
    partial_index(
        "item_priors_unaided", "item_id", where=text("unaided = 1"), on_postgresql=text("unaided")
    ),
)
item_curve = Table(  # one row
    "item_curve",
    metadata,
    Column("power", Double, primary_key=True),  # the weights were fitted to interest ** power
    _flag("ordered"),  # whether the channels that fade with time are in use
    _flag("has_shared"),  # false for a model from 0.1.0, which `similar` cannot use
    *numbers(*WEIGHTS, default="0"),  # of an edge to a new item from its exact likeness
)
# The catalogue as an inverted index, by which a new item finds those like it.
item_terms = Table(
    "item_terms",
    metadata,
    Column("term", Text, primary_key=True),
    owner_key("item_id", "items"),
    *numbers("weight"),
    *numbers("rarity", "appeal"),  # of the term: its IDF, and what it adds to log(raters)
    Index("item_terms_by_item", "item_id"),
    sqlite_with_rowid=False,
)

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

HELD_IN_MEMORY = (item_weights, item_priors)
"""Processes keep copies of these, so a trigger renews the model's version at any client's write."""


def renew_version(random_integer: str) -> str:
    return f"UPDATE {models} SET version = {random_integer} WHERE name = 'items'"

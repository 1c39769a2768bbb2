"""Today's tables. Migrations create them, and a test holds the two to each other."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()


def _key(name: str, owner: str) -> Column[int]:
    return Column(
        name,
        Integer,
        ForeignKey(f"{owner}.id", ondelete="CASCADE"),
        primary_key=True,
        autoincrement=False,
    )


def _numbers(*names: str) -> list[Column[Any]]:
    return [Column(name, Double, nullable=False) for name in names]


def _named(name: str, *more: Column[Any]) -> Table:
    return Table(
        name,
        metadata,
        Column("id", Integer, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        *more,
        CheckConstraint(
            "name = trim(name) AND length(name) BETWEEN 1 AND 1000", name=f"{name}_name_is_text"
        ),
        CheckConstraint("id BETWEEN 1 AND 2147483647", name=f"{name}_id_is_in_range"),
        sqlite_autoincrement=True,
    )


users = _named("users")
items = _named("items", Column("title", Text))

ratings = Table(
    "ratings",
    metadata,
    _key("user_id", "users"),
    _key("item_id", "items"),
    *_numbers("rating"),
    Column("rated_at", DateTime),
    CheckConstraint("rating BETWEEN -1e9 AND 1e9", name="rating_is_a_finite_number"),
    sqlite_with_rowid=False,
)
ratings_by_item = Index("ratings_by_item", ratings.c.item_id, ratings.c.user_id, ratings.c.rating)

hidden_items = Table(
    "hidden_items",
    metadata,
    _key("user_id", "users"),
    _key("item_id", "items"),
    sqlite_with_rowid=False,
)

item_tags = Table(
    "item_tags",
    metadata,
    _key("item_id", "items"),
    Column("tag", Text, primary_key=True),
    Index("item_tags_by_tag", "tag"),
    sqlite_with_rowid=False,
)

# Which work a name stands for, so that a friend's export of another work stays apart from it.
item_marks = Table(
    "item_marks",
    metadata,
    _key("item_id", "items"),
    Column("site", Text, primary_key=True),
    Column("mark", Text, nullable=False),
    sqlite_with_rowid=False,
)

settings = Table(
    "tastesim_settings",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("likes", Boolean, nullable=False),
    Column("scale_low", Double),
    Column("scale_high", Double),
    Column("method", Text),
    Column("neighbors", Integer),
    Column("regularization", Double),
    Column("changes", BigInteger, nullable=False),  # ratings ever written or removed
    CheckConstraint("id = 1", name="one_row_of_settings"),
    CheckConstraint(
        "(scale_low IS NULL) = (scale_high IS NULL) "
        "AND scale_low >= -1e9 AND scale_low < scale_high AND scale_high <= 1e9",
        name="scale_runs_upward",
    ),
    CheckConstraint("method IN ('nearest', 'users', 'items', 'popular')", name="method_is_known"),
    CheckConstraint("neighbors BETWEEN 1 AND 1000000", name="neighbors_is_a_count"),
    CheckConstraint("regularization BETWEEN 0.001 AND 1000", name="regularization_is_positive"),
)


def _totals(side: str, *indexes: Index) -> Table:
    """Triggers keep one row here for each user or item that has a rating."""
    return Table(
        f"{side}_totals",
        metadata,
        _key(f"{side}_id", f"{side}s"),
        Column("ratings", Integer, nullable=False),
        *_numbers("total", "squares", "low", "high"),
        *indexes,
    )


user_totals = _totals("user")
item_totals = _totals("item", Index("item_totals_low", "low"), Index("item_totals_high", "high"))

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
    *_numbers("weight"),
    sqlite_with_rowid=False,
)
item_priors = Table("item_priors", metadata, _key("item_id", "items"), *_numbers("prior"))
# One row: the weights were fitted to z ** power.
item_curve = Table("item_curve", metadata, *_numbers("power"))

# The predictor holds nothing about users: their side is computed from their present ratings.
predictor_items = Table(
    "predictor_items", metadata, _key("item_id", "items"), *_numbers("expected")
)
predictor_factors = Table(
    "predictor_factors",
    metadata,
    _key("item_id", "items"),
    Column("factor", Integer, primary_key=True, autoincrement=False),
    *_numbers("loading", "information"),
    sqlite_with_rowid=False,
)

# SQLite's REPLACE runs no delete trigger, so the rows that it may remove are noted here first.
displaced = Table(
    "tastesim_displaced",
    metadata,
    Column("owner", Text, nullable=False),
    Column("id", Integer, nullable=False),
)

"""Users, items, ratings, settings and totals."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Double,
    Index,
    Integer,
    Table,
    Text,
)

from tastesim.storage.schema.metadata import metadata, numbers, owner_key, partial_index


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
    owner_key("user_id", "users"),
    owner_key("item_id", "items"),
    *numbers("rating"),
    Column("rated_at", DateTime),
    CheckConstraint("rating BETWEEN -1e9 AND 1e9", name="rating_is_a_finite_number"),
    sqlite_with_rowid=False,
)
ratings_by_item = Index("ratings_by_item", ratings.c.item_id, ratings.c.user_id, ratings.c.rating)
ratings_by_time = partial_index(
    "ratings_by_time", ratings.c.rated_at, where=ratings.c.rated_at.is_not(None)
)

hidden_items = Table(
    "hidden_items",
    metadata,
    owner_key("user_id", "users"),
    owner_key("item_id", "items"),
    sqlite_with_rowid=False,
)

item_tags = Table(
    "item_tags",
    metadata,
    owner_key("item_id", "items"),
    Column("tag", Text, primary_key=True),
    Index("item_tags_by_tag", "tag"),
    sqlite_with_rowid=False,
)

# Which work a name stands for, so that a friend's export of another work stays apart from it.
item_marks = Table(
    "item_marks",
    metadata,
    owner_key("item_id", "items"),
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
    Column("changes", BigInteger, nullable=False),  # ratings and events ever written or removed
    Column("recency", Boolean),
    # Triggers keep the rest, as scale_rules.py says.
    Column("stored_ratings", BigInteger, nullable=False, server_default="0"),
    Column("lowest", Double),  # no stored rating lies outside these two
    Column("highest", Double),
    Column("auto_low", Double),  # the scale, unless one is configured
    Column("auto_high", Double),
    Column("accepts_low", Double),  # how far it may widen; NULL while it is provisional
    Column("accepts_high", Double),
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


# Each sum in fixed point, as totals.py explains: its columns, and the power of two of each unit.
EXACT_SUMS = {
    "total": {"total_1": -8, "total_2": -46, "total_3": -84},
    "squares": {"squares_1": 22, "squares_2": -16, "squares_3": -54, "squares_4": -92},
    "interest": {"interest_1": -38},
}


def _totals(side: str) -> Table:
    """Triggers keep one row here for each user or item that has a rating or an interest."""
    digits = [name for units in EXACT_SUMS.values() for name in units]
    return Table(
        f"{side}_totals",
        metadata,
        owner_key(f"{side}_id", f"{side}s"),
        Column("ratings", Integer, nullable=False),
        *numbers("total", "squares"),
        Column("event_pairs", Integer, nullable=False),
        *numbers("interest"),
        *(Column(name, BigInteger, nullable=False) for name in digits),
    )


user_totals = _totals("user")
item_totals = _totals("item")

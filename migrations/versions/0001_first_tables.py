"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_data()
    _create_settings()
    _create_totals()
    _create_models()


def _id(name: str, owner: str | None = None) -> sa.Column[int]:
    keys = [sa.ForeignKey(f"{owner}.id", ondelete="CASCADE")] if owner else []
    return sa.Column(name, sa.Integer, *keys, primary_key=True, autoincrement=False)


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _create_data() -> None:
    for table, more in (("users", []), ("items", [sa.Column("title", sa.Text)])):
        op.create_table(
            table,
            sa.Column("id", sa.Integer, primary_key=True),
            sa.Column("name", sa.Text, nullable=False, unique=True),
            *more,
            sa.CheckConstraint(
                "name = trim(name) AND length(name) BETWEEN 1 AND 1000", f"{table}_name_is_text"
            ),
            sa.CheckConstraint("id BETWEEN 1 AND 2147483647", f"{table}_id_is_in_range"),
            sqlite_autoincrement=True,
        )
    op.create_table(
        "ratings",
        _id("user_id", "users"),
        _id("item_id", "items"),
        *_required(sa.Double, "rating"),
        sa.Column("rated_at", sa.DateTime),
        sa.CheckConstraint("rating BETWEEN -1e9 AND 1e9", "rating_is_a_finite_number"),
        sqlite_with_rowid=False,
    )
    op.create_index("ratings_by_item", "ratings", ["item_id", "user_id", "rating"])
    op.create_table(
        "hidden_items", _id("user_id", "users"), _id("item_id", "items"), sqlite_with_rowid=False
    )
    op.create_table(
        "item_tags",
        _id("item_id", "items"),
        sa.Column("tag", sa.Text, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_index("item_tags_by_tag", "item_tags", ["tag"])
    op.create_table(
        "item_marks",
        _id("item_id", "items"),
        sa.Column("site", sa.Text, primary_key=True),
        *_required(sa.Text, "mark"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tastesim_displaced", *_required(sa.Text, "owner"), *_required(sa.Integer, "id")
    )


def _create_settings() -> None:
    settings = op.create_table(
        "tastesim_settings",
        _id("id"),
        *_required(sa.Boolean, "likes"),
        sa.Column("scale_low", sa.Double),
        sa.Column("scale_high", sa.Double),
        sa.Column("method", sa.Text),
        sa.Column("neighbors", sa.Integer),
        sa.Column("regularization", sa.Double),
        *_required(sa.BigInteger, "changes"),
        sa.CheckConstraint("id = 1", "one_row_of_settings"),
        sa.CheckConstraint(
            "(scale_low IS NULL) = (scale_high IS NULL) "
            "AND scale_low >= -1e9 AND scale_low < scale_high AND scale_high <= 1e9",
            "scale_runs_upward",
        ),
        sa.CheckConstraint("method IN ('nearest', 'users', 'items', 'popular')", "method_is_known"),
        sa.CheckConstraint("neighbors BETWEEN 1 AND 1000000", "neighbors_is_a_count"),
        sa.CheckConstraint("regularization BETWEEN 0.001 AND 1000", "regularization_is_positive"),
    )
    op.bulk_insert(settings, [{"id": 1, "likes": False, "changes": 0}])


def _create_totals() -> None:
    for side in ("user", "item"):
        op.create_table(
            f"{side}_totals",
            _id(f"{side}_id", f"{side}s"),
            *_required(sa.Integer, "ratings"),
            *_required(sa.Double, "total", "squares", "low", "high"),
        )
    for end in ("low", "high"):
        op.create_index(f"item_totals_{end}", "item_totals", [end])


def _create_models() -> None:
    op.create_table(
        "tastesim_models",
        sa.Column("name", sa.Text, primary_key=True),
        *_required(sa.DateTime, "trained_at"),
        *_required(sa.Integer, "ratings"),
        *_required(sa.BigInteger, "changes"),
    )
    op.create_table(
        "item_weights",
        _id("source_id"),
        _id("target_id"),
        *_required(sa.Double, "weight"),
        sqlite_with_rowid=False,
    )
    op.create_table("item_priors", _id("item_id", "items"), *_required(sa.Double, "prior"))
    op.create_table("item_curve", *_required(sa.Double, "power"))
    op.create_table("predictor_items", _id("item_id", "items"), *_required(sa.Double, "expected"))
    op.create_table(
        "predictor_factors",
        _id("item_id", "items"),
        _id("factor"),
        *_required(sa.Double, "loading", "information"),
        sqlite_with_rowid=False,
    )

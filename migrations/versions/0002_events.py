"""Events, a stored scale, and totals that are kept by adding and subtracting.

The totals and the scale are left empty: `upgrade` derives them with today's code.
"""

import re
import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_KINDS = [
    *((kind, 0.06, False, None) for kind in ("view", "click")),
    *((kind, 0.25, False, None) for kind in ("cart", "wishlist")),
    *((kind, 1, True, None) for kind in ("purchase", "watch", "play", "read", "like")),
    ("remove_from_cart", 0, False, "cart"),
    ("refund", 0, False, "purchase"),
    ("dislike", -1, True, None),
]


def upgrade() -> None:
    _extend_settings()
    _replace_totals()
    _create_events()
    _give_every_table_a_key()
    _extend_the_model()
    _create_undo()
    _create_page_tables()
    _create_attributes()
    _create_name_keys()
    _create_reason_endings()


def _id(name: str, owner: str | None = None) -> sa.Column[int]:
    keys = [sa.ForeignKey(f"{owner}.id", ondelete="CASCADE")] if owner else []
    return sa.Column(name, sa.Integer, *keys, primary_key=True, autoincrement=False)


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _index_times(name: str, table: str, column: str) -> None:
    dated = sa.text(f"{column} IS NOT NULL")
    op.create_index(name, table, [column], sqlite_where=dated, postgresql_where=dated)


def _extend_settings() -> None:
    ends = ("lowest", "highest", "auto_low", "auto_high", "accepts_low", "accepts_high")
    columns: list[sa.Column[Any]] = [
        sa.Column("recency", sa.Boolean),
        sa.Column("stored_ratings", sa.BigInteger, nullable=False, server_default="0"),
        *(sa.Column(name, sa.Double) for name in ends),
    ]
    for column in columns:
        op.add_column("tastesim_settings", column)


def _replace_totals() -> None:
    sums = {"total": 3, "squares": 4, "interest": 1}
    digits = [f"{name}_{place + 1}" for name, count in sums.items() for place in range(count)]
    for side in ("user", "item"):
        op.drop_table(f"{side}_totals")
        op.create_table(
            f"{side}_totals",
            _id(f"{side}_id", f"{side}s"),
            *_required(sa.Integer, "ratings"),
            *_required(sa.Double, "total", "squares"),
            *_required(sa.Integer, "event_pairs"),
            *_required(sa.Double, "interest"),
            *_required(sa.BigInteger, *digits),
        )
    _index_times("ratings_by_time", "ratings", "rated_at")


def _create_events() -> None:
    kinds = op.create_table(
        "event_kinds",
        sa.Column("kind", sa.Text, primary_key=True),
        *_required(sa.Double, "weight"),
        sa.Column("consumes", sa.Boolean, nullable=False, server_default="0"),
        sa.Column("cancels", sa.Text),
        sa.CheckConstraint(
            "kind = lower(trim(kind)) AND length(kind) BETWEEN 1 AND 50", "kind_is_in_lower_case"
        ),
        sa.CheckConstraint("weight BETWEEN -1000 AND 1000", "weight_is_in_range"),
        sa.CheckConstraint("consumes IN (FALSE, TRUE)", "consumes_is_yes_or_no"),
        sqlite_with_rowid=False,
    )
    op.bulk_insert(kinds, [dict(zip(kinds.c.keys(), row, strict=True)) for row in _KINDS])
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *(
            sa.Column(
                f"{side}_id",
                sa.Integer,
                sa.ForeignKey(f"{side}s.id", ondelete="CASCADE"),
                nullable=False,
            )
            for side in ("user", "item")
        ),
        *_required(sa.Text, "kind"),
        sa.Column("amount", sa.Double, nullable=False, server_default="1"),
        sa.Column("occurred_at", sa.DateTime),
        sa.CheckConstraint("amount BETWEEN 0 AND 1e9", "amount_is_a_finite_number"),
    )
    op.create_index("events_by_pair", "events", ["user_id", "item_id", "kind", "occurred_at"])
    op.create_index("events_by_item", "events", ["item_id"])
    op.create_table(
        "event_totals",
        _id("user_id"),
        _id("item_id"),
        sa.Column("kind", sa.Text, primary_key=True),
        *_required(sa.BigInteger, "millionths"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "event_interests",
        _id("user_id", "users"),
        _id("item_id", "items"),
        *_required(sa.Double, "interest"),
        *_required(sa.Boolean, "consumed"),
        *_required(sa.Text, "kind"),
        sa.Column("latest_at", sa.DateTime),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "event_interests_by_item", "event_interests", ["item_id", "user_id", "interest"]
    )
    _index_times("event_interests_by_time", "event_interests", "latest_at")


def _give_every_table_a_key() -> None:
    """PostgreSQL refuses to delete from a published table that has none."""
    op.drop_table("tastesim_displaced")  # a trigger's scratch table now comes with the trigger
    powers = op.get_bind().scalars(sa.text("SELECT DISTINCT power FROM item_curve")).all()
    op.drop_table("item_curve")
    curve = op.create_table("item_curve", sa.Column("power", sa.Double, primary_key=True))
    op.bulk_insert(curve, [{"power": power} for power in powers])


def _extend_the_model() -> None:
    """The defaults leave a stored model's scores as they were."""

    def add(table: str, kind: Any, default: Any, *names: str) -> None:
        for name in names:
            op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))

    fading = ("latest_weight", "recent_weight", "lasting_weight")
    add("tastesim_models", sa.Integer, "0", "version")
    op.execute(f"UPDATE tastesim_models SET version = {secrets.randbits(31)}")
    add("item_weights", sa.Double, "0", *fading)
    add("item_weights", sa.Integer, "0", "shared")
    add("item_priors", sa.Double, "0", "trend")
    add("item_priors", sa.Double, "1", "factor")
    add("item_priors", sa.Boolean, sa.false(), "unaided", "is_new")
    add("item_curve", sa.Boolean, sa.false(), "ordered", "has_shared")
    add("item_curve", sa.Double, "0", "weight", *fading)
    op.create_index(
        "item_priors_unaided",
        "item_priors",
        ["item_id"],
        sqlite_where=sa.text("unaided = 1"),
        postgresql_where=sa.text("unaided"),
    )
    op.create_table(
        "item_terms",
        sa.Column("term", sa.Text, primary_key=True),
        _id("item_id", "items"),
        *_required(sa.Double, "weight", "rarity", "appeal"),
        sqlite_with_rowid=False,
    )
    op.create_index("item_terms_by_item", "item_terms", ["item_id"])


def _create_page_tables() -> None:
    claimed = sa.ForeignKey("users.id", ondelete="CASCADE")
    op.create_table(
        "tastesim_sessions",
        sa.Column("secret_hash", sa.Text, primary_key=True),
        *_required(sa.Text, "token_seal", "role", "code"),
        sa.Column("user_id", sa.Integer, claimed, unique=True),
        sa.Column("wanted_id", sa.Integer),
        *_required(sa.DateTime, "opened_at"),
    )
    op.create_table("tastesim_released", _id("user_id", "users"))
    op.create_table(
        "tastesim_questionnaire",
        _id("item_id", "items"),
        *_required(sa.Integer, "place"),
        *_required(sa.Boolean, "added"),
    )
    name = sa.Column("name", sa.Text, primary_key=True)
    op.create_table("tastesim_pins", name, *_required(sa.Text, "value"))


class _Untyped(sa.types.UserDefinedType[str]):
    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return ""


def _create_attributes() -> None:
    yes, no = ("yes", "y", "true", "t", "1", "1.0"), ("no", "n", "false", "f", "0", "0.0")
    word = "lower(CAST(value AS VARCHAR))"
    op.create_table(
        "item_attributes",
        _id("item_id", "items"),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text().with_variant(_Untyped(), "sqlite"), nullable=False),
        sa.CheckConstraint(
            "name = trim(name) AND length(name) BETWEEN 1 AND 100", "attribute_name_is_text"
        ),
        sa.CheckConstraint(
            f"lower(name) <> 'available' OR name = 'available' AND {word} IN {yes + no}",
            "available_is_lower_case_and_yes_or_no",
        ),
        sqlite_with_rowid=False,
    )
    op.create_index("item_attributes_by_name", "item_attributes", ["name", "item_id"])
    unavailable = sa.text(f"name = 'available' AND {word} IN {no}")
    op.create_index(
        "unavailable_items",
        "item_attributes",
        ["name", "item_id", "value"],
        sqlite_where=unavailable,
        postgresql_where=unavailable,
    )


def _create_name_keys() -> None:
    op.create_index("item_tags_in_lower_case", "item_tags", [sa.text("lower(tag)"), "tag"])
    op.create_index("item_marks_by_mark", "item_marks", ["mark"])
    for side in ("user", "item"):
        name = f"tastesim_{side}_keys"
        op.create_table(
            name,
            _id(f"{side}_id", f"{side}s"),
            sa.Column("key", sa.Text, primary_key=True),
            *_required(sa.Text, "backwards"),
            sqlite_with_rowid=False,
        )
        op.create_index(f"{name}_by_key", name, ["key"])
        op.create_index(f"{name}_backwards", name, ["backwards"])
        op.execute(f"INSERT INTO {name} SELECT id, '', '' FROM {side}s")  # all are pending


def _create_undo() -> None:
    op.create_table(
        "tastesim_undo",
        sa.Column("imported_at", sa.DateTime, primary_key=True),
        *_required(sa.Text, "details"),
    )
    op.create_table(
        "tastesim_undo_rows",
        _id("id"),
        *(
            sa.Column(
                f"{side}_id",
                sa.Integer,
                sa.ForeignKey(f"{side}s.id", ondelete="CASCADE"),
                nullable=False,
            )
            for side in ("user", "item")
        ),
        *_required(sa.Boolean, "added"),
        *_required(sa.Text, "kind"),
        *_required(sa.Double, "value"),
        *_required(sa.BigInteger, "seconds"),
    )
    for side in ("user", "item"):
        op.create_index(f"tastesim_undo_rows_by_{side}", "tastesim_undo_rows", [f"{side}_id"])
    op.create_table(
        "tastesim_undo_items", _id("item_id", "items"), *_required(sa.Text, "earlier", "imported")
    )


def _create_reason_endings() -> None:
    """Tables of lists that are already there hold the two phrases of schema 0001."""
    endings = op.create_table(
        "tastesim_reason_endings", sa.Column("ending", sa.Text, primary_key=True)
    )
    connection, schema = op.get_bind(), op.get_context().version_table_schema
    found = set()
    for (_, name), checks in sa.inspect(connection).get_multi_check_constraints(schema).items():
        if any((check["name"] or "").startswith("made_by_tastesim_") for check in checks):
            lists = sa.table(name, sa.column("because", sa.Text), schema=schema)
            for because in connection.scalars(sa.select(lists).distinct()):
                found.update(re.findall(r" (?:likes it|rated it \S+)$", because))
    op.bulk_insert(endings, [{"ending": ending} for ending in sorted(found)])

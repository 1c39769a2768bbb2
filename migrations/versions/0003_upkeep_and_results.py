"""The tables of release 0.3.0. Each function holds the changes for one feature."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _times_in_the_undo_log()
    _values_of_events()
    _shelves_and_experiments()
    _note_events_with_coarse_times()
    _take_names_out_of_stored_lists()
    _one_class_after_another()
    _following_an_application()
    _upkeep_of_the_model()
    _two_generations_of_a_model()
    _descriptions_and_vectors()


def _note_events_with_coarse_times() -> None:
    op.add_column("tastesim_settings", sa.Column("upgraded_at", sa.DateTime))
    now = f"'{datetime.now(UTC):%Y-%m-%d %H:%M:%S}'"
    op.execute(
        f"UPDATE tastesim_settings SET upgraded_at = {now} WHERE EXISTS (SELECT 1 FROM events)"
    )


def _shelves_and_experiments() -> None:
    op.create_table(
        "impressions",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("shelf", sa.Text, nullable=False),
        sa.Column("arm", sa.Text),
        sa.Column(
            "user_id", sa.Integer, sa.ForeignKey("users.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("item_id", sa.Integer, sa.ForeignKey("items.id", ondelete="CASCADE")),
        sa.Column("rank", sa.Integer),
        sa.Column("shown_at", sa.DateTime, nullable=False),
    )
    by_user = ["user_id", "shelf", "shown_at", "arm", "item_id"]
    op.create_index("impressions_by_user", "impressions", by_user)
    op.create_index("impressions_by_item", "impressions", ["item_id", "user_id", "shown_at"])
    op.execute("CREATE INDEX impressions_to_drop ON impressions (shown_at) WHERE arm IS NULL")
    op.create_table(
        "tastesim_experiments",
        sa.Column("shelf", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("control", sa.Text, nullable=False),
        sa.Column("share", sa.Double, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("stopped_at", sa.DateTime),
        sa.Column("is_first", sa.Boolean, nullable=False),
    )


def _values_of_events() -> None:
    op.add_column("events", sa.Column("value", sa.Double))
    op.add_column("tastesim_undo_rows", sa.Column("worth", sa.Double))


def _times_in_the_undo_log() -> None:
    """The log held seconds since 1970, with -2**62 for a row that has no time."""
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    at = (
        "datetime(seconds, 'unixepoch')"
        if is_sqlite
        else "to_timestamp(seconds) AT TIME ZONE 'UTC'"
    )
    op.add_column("tastesim_undo_rows", sa.Column("at", sa.DateTime))
    op.execute(f"UPDATE tastesim_undo_rows SET at = {at} WHERE seconds > {-(2**62)}")
    op.execute("ALTER TABLE tastesim_undo_rows DROP COLUMN seconds")


def _take_names_out_of_stored_lists() -> None:
    """No table of `--into` names a person in `because` any more."""
    op.drop_table("tastesim_reason_endings")
    connection, schema = op.get_bind(), op.get_context().version_table_schema
    unnamed = sa.column("method", sa.Text).in_(["users", "nearest"])
    for (_, name), checks in sa.inspect(connection).get_multi_check_constraints(schema).items():
        if any((check["name"] or "").startswith("made_by_tastesim_") for check in checks):
            lists = sa.table(name, sa.column("because"), schema=schema).update()
            op.execute(lists.where(unnamed).values(because="from people with similar taste"))


def _one_class_after_another() -> None:
    """Nobody knows when a stored questionnaire was set, so every dated rating is an answer."""
    op.add_column("tastesim_questionnaire", sa.Column("asked_at", sa.DateTime))
    op.execute("UPDATE tastesim_questionnaire SET asked_at = '1970-01-01 00:00:00'")
    op.create_table(
        "tastesim_earlier_classes",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("ended_at", sa.DateTime, nullable=False),
        sa.Column("people", sa.Integer, nullable=False),
        sa.Column("saved_in", sa.Text, nullable=False),
        sa.Column("salt", sa.Text, nullable=False),
        sa.Column("ended_token", sa.Text, nullable=False),
    )


def _following_an_application() -> None:
    for name, kind in (("synced_at", sa.DateTime), ("sync_error", sa.Text), ("sync_salt", sa.Text)):
        op.add_column("tastesim_settings", sa.Column(name, kind))
    op.create_table(
        "tastesim_synced_users",
        sa.Column("hash", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("listed", sa.Boolean),
        sa.Column("erased", sa.Boolean, nullable=False, server_default=sa.false()),
        sqlite_with_rowid=False,
    )


def _required(name: str, kind: Any, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default)


def _upkeep_of_the_model() -> None:
    op.add_column("tastesim_settings", sa.Column("training", sa.Text))
    for column in (
        _required("generation", sa.Integer, "0"),
        sa.Column("blend", sa.Text),
        _required("has_trends", sa.Boolean, sa.false()),
        _required("has_catalog", sa.Boolean, sa.false()),
        _required("renewed", sa.BigInteger, "0"),
        sa.Column("last_item", sa.Integer),
        _required("edited_items", sa.Integer, "0"),
    ):
        op.add_column("tastesim_models", column)
    op.add_column("item_curve", _required("visit_from", sa.Double, "-1e18"))
    op.execute("UPDATE tastesim_models SET renewed = changes")


def _two_generations_of_a_model() -> None:
    """Each of a model's large tables moves to a new name, and its old name becomes a view."""

    def key(name: str, *more: Any) -> sa.Column[Any]:
        return sa.Column(name, sa.Integer, *more, primary_key=True, autoincrement=False)

    def item() -> sa.Column[Any]:
        return key("item_id", sa.ForeignKey("items.id", ondelete="CASCADE"))

    def numbers(names: str, default: str | None = None) -> list[sa.Column[Any]]:
        return [_required(name, sa.Double, default) for name in names.split()]

    moved = {
        "item_weights": [
            *map(key, ("generation", "source_id", "target_id")),
            *numbers("weight"),
            *numbers("latest_weight recent_weight lasting_weight", "0"),
            _required("shared", sa.Integer, "0"),
        ],
        "item_priors": [
            *(item(), key("generation")),
            *(*numbers("prior"), *numbers("trend", "0"), *numbers("factor", "1")),
            *(_required(name, sa.Boolean, sa.false()) for name in ("unaided", "is_new")),
            *numbers("last_liked", "0"),
        ],
        "item_terms": [
            *(key("generation"), sa.Column("term", sa.Text, primary_key=True), item()),
            *numbers("weight rarity appeal"),
        ],
        "predictor_items": [item(), key("generation"), *numbers("expected")],
        "predictor_factors": [
            *(item(), key("generation"), key("factor")),
            *numbers("loading information"),
        ],
    }
    for name, columns in moved.items():
        kept = ", ".join(c.name for c in columns if c.name not in ("generation", "last_liked"))
        op.create_table(f"tastesim_{name}", *columns, sqlite_with_rowid=False)
        op.execute(f"INSERT INTO tastesim_{name} (generation, {kept}) SELECT 0, {kept} FROM {name}")
        op.drop_table(name)
    op.create_index("item_terms_of_item", "tastesim_item_terms", ["item_id"])
    op.create_index(
        "item_priors_fallback",
        "tastesim_item_priors",
        ["item_id"],
        sqlite_where=sa.text("unaided = 1"),
        postgresql_where=sa.text("unaided"),
    )


def _descriptions_and_vectors() -> None:
    def item() -> sa.Column[Any]:
        owner = sa.ForeignKey("items.id", ondelete="CASCADE")
        return sa.Column("item_id", sa.Integer, owner, primary_key=True, autoincrement=False)

    op.create_table(
        "item_content",
        item(),
        sa.Column("field", sa.Text, primary_key=True),
        _required("value", sa.Text),
        sa.CheckConstraint(
            "field IN ('description', 'vector')", name="field_is_description_or_vector"
        ),
    )
    op.create_index("item_content_by_field", "item_content", ["field", "item_id"])
    keys = ("generation", "source_id", "target_id")
    op.create_table(
        "tastesim_content_links",
        *(sa.Column(name, sa.Integer, primary_key=True, autoincrement=False) for name in keys),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "tastesim_item_groups",
        item(),
        sa.Column("generation", sa.Integer, primary_key=True, autoincrement=False),
        _required("group_id", sa.Integer),
        sqlite_with_rowid=False,
    )

"""Creating and upgrading the schema. Only this module imports Alembic.

Migrations hold the tables. Views and triggers come from today's code: they are dropped before the
migrations run and installed after them, in the same transaction.
"""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, table

from tastesim.errors import SchemaError
from tastesim.messages import location
from tastesim.storage import bulk_writes
from tastesim.storage.names import name_keys
from tastesim.storage.scale import keep_trained_range
from tastesim.storage.schema import REVISION, VERSION_TABLE
from tastesim.storage.schema.tables import items, metadata, users
from tastesim.storage.statements import run_text
from tastesim.storage.store import VIEWS, Store
from tastesim.text import quoted

_RELEASED = {
    "0001": (
        (
            *("users", "items", "ratings", "hidden_items", "item_tags"),
            *("user_totals", "item_totals", "tastesim_settings", "tastesim_displaced"),
            *("tastesim_models", "item_weights", "item_priors", "item_curve", "item_marks"),
            *("predictor_factors", "predictor_items"),
        ),
        (
            *("named_ratings", "manhattan_distances", "euclidean_distances"),
            *("recommendations", "similar_items", "top_items", "tastesim_statements"),
        ),
    ),
    "0002": (
        (
            *("users", "items", "ratings", "hidden_items", "item_tags", "item_attributes"),
            *("event_kinds", "events", "event_interests", "event_totals"),
            *("user_totals", "item_totals", "tastesim_settings", "tastesim_displaced"),
            *("tastesim_replaced_events", "tastesim_replaced_ratings"),
            *("tastesim_models", "item_weights", "item_priors", "item_curve", "item_terms"),
            *("item_marks", "predictor_factors", "predictor_items"),
            *("tastesim_item_keys", "tastesim_user_keys", "tastesim_reason_endings"),
            *("tastesim_sessions", "tastesim_released", "tastesim_questionnaire", "tastesim_pins"),
            *("tastesim_undo", "tastesim_undo_items", "tastesim_undo_rows"),
        ),
        (
            *("named_ratings", "named_events", "item_numbers"),
            *("manhattan_distances", "euclidean_distances", "recommendations", "scores"),
            *("similar_items", "top_items", "trending_items"),
        ),
    ),
}
"""The tables and the views of each earlier format, but for those that come with its triggers."""


def upgrade_schema(store: Store) -> tuple[str, str | None]:
    """Bring the schema up to date. Returns the revision found and the backup taken, if any."""
    found = store.revision()
    if found is None or found >= REVISION:
        store.require_revision(found)
        return REVISION, None
    if found not in _RELEASED:
        raise SchemaError(
            location(store.label)
            + f" has schema {quoted(found)}, which no tastesim wrote, so it was left alone.",
            "Restore a backup.",
        )
    store.require_writable()
    tables, views = _RELEASED[found]
    ours = {*tables, *views, VERSION_TABLE}
    _require_free_names(store, {*metadata.tables, *VIEWS} - ours)
    backup = store.backup_before_upgrade(found, [*tables, VERSION_TABLE])
    with store.migrating(ours) as connection:
        if store.revision_in(connection) != found:  # another process has just upgraded it
            return found, backup
        store.drop_triggers(connection)
        for name in views:
            run_text(connection, f"DROP VIEW IF EXISTS {_placed(store, name)}")
        migrate(store, connection, found)
    return found, backup


def _require_free_names(store: Store, new: set[str]) -> None:
    with store.transaction(write=False) as connection:
        taken = sorted(name for name in store.table_names(connection) if name.lower() in new)
    if taken:
        raise SchemaError(
            location(store.label) + " has tables or views of yours with names that the new format "
            f"needs ({', '.join(map(quoted, taken))}), so it was left alone.",
            "Rename them, then upgrade again.",
        )


def migrate(store: Store, connection: Connection, found: str | None = None) -> None:
    """Make today's schema from that of the revision `found`, or from nothing."""
    config = _config()
    config.attributes.update(
        connection=connection, version_table=VERSION_TABLE, version_table_schema=store.schema
    )
    command.upgrade(config, "head")
    if found:
        bulk_writes.renew(store, connection)
        for names in (users, items):
            name_keys.renew(connection, names)
    if found == "0001":
        keep_trained_range(connection)
    for name, query in store.views(connection.dialect).items():
        run_text(connection, f"CREATE VIEW {_placed(store, name)} AS\n{store.view_sql(query)}")
    store.install_triggers(connection)


def _config() -> Config:
    config = Config()
    folder = str(files("tastesim.migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def _placed(store: Store, name: str) -> str:
    return store.engine.dialect.identifier_preparer.format_table(table(name, schema=store.schema))

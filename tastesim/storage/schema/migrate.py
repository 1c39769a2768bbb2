"""Creating and upgrading the schema. Only these import Alembic.

Migrations hold the tables. Views and triggers come from today's code: they are dropped before the
migrations run and installed after them, in the same transaction.
"""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, table

from tastesim.errors import SchemaError
from tastesim.messages import location
from tastesim.storage import bulk_writes, name_keys
from tastesim.storage.schema.revision import REVISION, STATEMENTS_VIEW, VERSION_TABLE
from tastesim.storage.schema.tables import items, users
from tastesim.storage.statements import run_text
from tastesim.storage.store import VIEWS, Store
from tastesim.text import quoted


def create_schema(store: Store) -> str:
    """Create the schema unless another process just did. Returns the revision that stands."""
    with store.migrating() as connection:
        return store.revision_in(connection) or migrate(store, connection)


def upgrade_schema(store: Store) -> tuple[str, str | None]:
    """Bring the schema up to date. Returns the revision found and the backup taken, if any."""
    found = store.revision()
    if found is None:
        raise store.missing()
    if found == REVISION:
        return found, None
    if found > REVISION:
        raise store.other_version(found)
    known = ScriptDirectory.from_config(_config()).walk_revisions()
    if found not in {script.revision for script in known}:
        raise SchemaError(
            location(store.label)
            + f" has schema {quoted(found)}, which no tastesim wrote, so it was left alone.",
            "Restore a backup.",
        )
    store.require_writable()
    backup = store.backup_before_upgrade(found)
    with store.migrating() as connection:
        store.drop_triggers(connection)
        for name in (*VIEWS, STATEMENTS_VIEW):
            run_text(connection, f"DROP VIEW IF EXISTS {_placed(store, name)}")
        migrate(store, connection, has_data=True)
    return found, backup


def migrate(store: Store, connection: Connection, *, has_data: bool = False) -> str:
    config = _config()
    config.attributes.update(
        connection=connection, version_table=VERSION_TABLE, version_table_schema=store.schema
    )
    command.upgrade(config, "head")
    if has_data:
        bulk_writes.renew(store, connection)
        for names in (users, items):
            name_keys.renew(connection, names)
    for name, query in store.views(connection.dialect).items():
        run_text(connection, f"CREATE VIEW {_placed(store, name)} AS\n{store.render(query)}")
    store.install_triggers(connection)
    return REVISION


def _config() -> Config:
    config = Config()
    folder = str(files("tastesim.migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def _placed(store: Store, name: str) -> str:
    return store.engine.dialect.identifier_preparer.format_table(table(name, schema=store.schema))

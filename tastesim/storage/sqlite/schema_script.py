"""Creating a SQLite database from `schema.sql`.

That file is what the migrations and the builders of views and triggers produce, which takes them
half a second. `tests/storage/schema/freeze.py` writes it, and a test holds the two equal.
"""

from pathlib import Path

from tastesim.storage.sqlite.driver import driver
from tastesim.storage.store import Store

SCRIPT = Path(__file__).with_name("schema.sql")
BETWEEN_STATEMENTS = "\n\n\n"


def create_schema(store: Store) -> str:
    """Create the schema unless another process just did. Returns the revision that stands."""
    with store.migrating() as connection:
        if store.revision_in(connection) is None:
            # One by one, since executescript() would commit first.
            for statement in SCRIPT.read_text("utf-8").split(BETWEEN_STATEMENTS):
                driver(connection).execute(statement)
        return str(store.revision_in(connection))

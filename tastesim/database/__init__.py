"""The Python API: one short method for each command."""

from tastesim.database.bulk import Bulk
from tastesim.database.catalog import CatalogMethods
from tastesim.database.changes import Changes
from tastesim.database.learning import Learning
from tastesim.database.overview import Overview
from tastesim.database.questions import Questions
from tastesim.database.sharing import Sharing
from tastesim.database.transfer import Transfer
from tastesim.database.upkeep import Upkeep
from tastesim.overview.summaries import State
from tastesim.recommend.sql.methods import REGISTRY as METHOD_RECORDS
from tastesim.recommend.sql.metrics import DISTANCES, METRIC_NAMES
from tastesim.storage.classroom import Lesson
from tastesim.storage.events import EventKind
from tastesim.storage.opening import Place

__all__ = [
    "DISTANCES",
    "METHOD_RECORDS",
    "METRIC_NAMES",
    "Database",
    "EventKind",
    "Lesson",
    "State",
    "connect",
]


class Database(
    Questions, Changes, CatalogMethods, Transfer, Learning, Bulk, Upkeep, Overview, Sharing
):
    """A database, which threads may share. It opens at first use; `connect` opens it now."""


def connect(
    place: Place,
    *,
    create: bool = False,
    schema: str | None = None,
    read_only: bool = False,
    busy_timeout: float = 60,
) -> Database:
    """Open a database.

    Args:
        place: The path of a SQLite file, ":memory:", a postgresql:// URL, or a SQLAlchemy Engine.
        create: Make tastesim's tables if they are missing.
        schema: On PostgreSQL, the schema that holds them.
        read_only: Refuse every write.
        busy_timeout: The seconds that a write waits for other writers.

    Returns:
        A `Database`, which threads and forked processes may share. Close it when you are done.

    Raises:
        MissingDatabaseError: There is none, and `create` was not given.
        SchemaError: It is another program's, or of an older or a newer tastesim.

    Example:
        >>> import tastesim
        >>> with tastesim.connect(":memory:", create=True) as new:
        ...     new.stats().ratings
        0
    """
    database = Database(
        place, create=create, schema=schema, read_only=read_only, busy_timeout=busy_timeout
    )
    try:
        database.open()
    except BaseException:
        database.close()
        raise
    return database

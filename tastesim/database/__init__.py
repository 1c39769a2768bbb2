"""The Python API: one short method for each command."""

from tastesim.database.bulk import Bulk
from tastesim.database.changes import Changes
from tastesim.database.learning import Learning
from tastesim.database.questions import Questions
from tastesim.database.taste_map import TasteMap
from tastesim.database.transfer import Transfer
from tastesim.database.upkeep import Upkeep
from tastesim.scoring.methods import REGISTRY as METHOD_RECORDS
from tastesim.scoring.metrics import DISTANCES, METRIC_NAMES
from tastesim.storage.opening import Place

__all__ = ["DISTANCES", "METHOD_RECORDS", "METRIC_NAMES", "Database", "connect"]


class Database(Questions, Changes, Transfer, Learning, Bulk, Upkeep, TasteMap):
    """A database, which threads may share. It opens at first use; `connect` opens it now."""


def connect(
    place: Place, *, create: bool = False, schema: str | None = None, read_only: bool = False
) -> Database:
    """Open the database at a path, a URL or an Engine. With `create`, make it if it is missing."""
    database = Database(place, create=create, schema=schema, read_only=read_only)
    try:
        database.store.open()
    except BaseException:
        database.close()
        raise
    return database

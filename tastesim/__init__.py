"""A recommender that lives in a SQL database. Start with `tastesim.connect`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tastesim.errors import (
    ConflictError,
    InputError,
    LimitError,
    MissingDatabaseError,
    NotEnoughDataError,
    NotTrainedError,
    OptionError,
    ReadOnlyError,
    SchemaError,
    StorageError,
    TastesimError,
    UnavailableError,
    UnknownNameError,
)

if TYPE_CHECKING:
    from tastesim.database import Database, connect
    from tastesim.row_types import *  # noqa: F403

__version__ = "0.3.0"
__all__ = [
    "ConflictError",
    "Database",
    "InputError",
    "LimitError",
    "MissingDatabaseError",
    "NotEnoughDataError",
    "NotTrainedError",
    "OptionError",
    "ReadOnlyError",
    "SchemaError",
    "StorageError",
    "TastesimError",
    "UnavailableError",
    "UnknownNameError",
    "connect",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # SQLAlchemy is slow to import, and `tastesim --help` does not need it.
        if name in ("Database", "connect"):
            return getattr(import_module("tastesim.database"), name)
        if name[0].isupper() and hasattr(types := import_module("tastesim.row_types"), name):
            return getattr(types, name)
        raise AttributeError(f"module 'tastesim' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, *dir(import_module("tastesim.row_types"))})

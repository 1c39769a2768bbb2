"""A recommender that lives in a SQL database. Start with `tastesim.connect`."""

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

__version__ = "0.1.0"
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
        if name not in ("Database", "connect"):
            raise AttributeError(f"module 'tastesim' has no attribute {name!r}")
        from tastesim import database

        return getattr(database, name)

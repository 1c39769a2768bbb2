"""The Python API: one short method for each command."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from tastesim.database.catalog import CatalogMethods
from tastesim.database.changes import Changes
from tastesim.database.learning import Learning
from tastesim.database.overview import Overview
from tastesim.database.questions import Questions
from tastesim.database.sharing import Sharing
from tastesim.database.shelves import Shelves
from tastesim.database.transfer import Transfer
from tastesim.database.upkeep import Upkeep
from tastesim.errors import OptionError
from tastesim.messages import option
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

Class = TypeVar("Class")

_COMMON_PARAMETERS = {
    "user": "A user's exact name.",
    "item": "An item's exact name, or its title.",
    "a": "A user's name, or with `items` an item's.",
    "b": "Another.",
    "name": "A user's name, or with `items` an item's.",
    "items": "The names are those of items, and not of users.",
    "metric": "The metric. The default is manhattan, or jaccard for likes.",
    "n": "How many rows.",
    "offset": "How many rows to skip first.",
    "shelf": "Record the rows as shown on this shelf, and follow its experiment.",
    "rotate": "Leave out what the shelf showed the user in this many days, up to 90.",
    "engine": "The URL of a Trino cluster to compute the lists on.",
    "seed": "Decides random choices.",
    "token": "The server's token for guests.",
    "afresh": "Give the name without its ratings, as `start_afresh` does.",
    "events": "Export the events, and not the ratings.",
    "catalog": "Export the items, with all that the catalogue says of them.",
    "progress": "Is called with the present step, and the share of the job that is done.",
    "user_col": "The file's column of users, by its header or number.",
    "item_col": "The file's column of items.",
    "sheet": "The sheet, if the file is a workbook.",
    "encoding": "The file's encoding, if it is not UTF-8.",
}
"""What `help()` says of these parameters, unless a method's own docstring describes them."""


def _with_common_parameters(method: Callable[..., Any]) -> str:
    """A method's docstring, with a line under Args for each parameter, in their order."""
    text = inspect.getdoc(method) or ""
    lines = {name: f"\n    {name}: {words}" for name, words in _COMMON_PARAMETERS.items()}
    lines |= {line[1]: line[0] for line in re.finditer(r"\n    \**(\w+): .*(\n {8}.*)*", text)}
    described = "".join(lines.get(name, "") for name in inspect.signature(method).parameters)
    old_section = r"(?s)(\n\nArgs:.*?)?(?=\n\n(Returns|Raises|Example):)"
    return re.sub(old_section, lambda _: described and f"\n\nArgs:{described}", text, count=1)


def _checking_keywords(method: Callable[..., Any]) -> Callable[..., Any]:
    """Check switches and `progress` before a method runs: `save="no"` would count as true."""
    defaults = method.__kwdefaults__ or {}
    switches = [name for name, default in defaults.items() if isinstance(default, bool)]

    @wraps(method)
    def checking(*values: Any, **keywords: Any) -> Any:
        for name in switches:
            if keywords.get(name) not in (True, False, None):
                raise OptionError(option(name) + " must be True or False.")
        if "progress" in keywords and not callable(keywords["progress"]):
            raise OptionError(option("progress") + " must be a function of a step and a share.")
        return method(*values, **keywords)

    return checking if switches or "progress" in defaults else method


def _public(cls: type[Class]) -> type[Class]:
    """Give each public method what all have in common, so that none has to repeat it."""
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if name == "__init__" or not name.startswith("_"):
            method.__doc__ = _with_common_parameters(method)
            setattr(cls, name, _checking_keywords(method))
    return cls


@_public
class Database(
    Questions, Changes, CatalogMethods, Transfer, Learning, Upkeep, Overview, Sharing, Shelves
):
    """A database, which threads may share. It opens at first use; `connect` opens it now.

    Any method raises `UnknownNameError` for a name that it needs and cannot find, `OptionError` for
    an option that is out of range or does not fit the others, `LimitError` for too many names, and
    `StorageError` if the database fails. A method lists only the errors that are its own.
    """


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

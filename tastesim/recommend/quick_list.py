"""One user's list from a SQLite file's `recommendations` view.

Importing SQLAlchemy and building the statement take three quarters of a command's time. A file
may come from anyone, so only this module's own SELECTs run: a view cannot write or attach.
"""

import sqlite3
from contextlib import closing, suppress
from itertools import starmap
from pathlib import Path

from tastesim.errors import StorageError
from tastesim.options import Page
from tastesim.results import Recommendation, Rows, columns_of
from tastesim.storage.schema import REVISION, VERSION_TABLE, VIEW_ROWS
from tastesim.storage.sqlite import file

_LIST = (
    "SELECT user_name, rank, item_name, title, score, method, because FROM recommendations "
    "WHERE user_name = ? AND rank > ? AND rank <= ? ORDER BY rank"
)


def plain_list(location: str, user: str, page: Page) -> Rows[Recommendation] | None:
    """None for anything but an exact name with a list: `Database` answers or explains the rest."""
    path = Path(location)
    with suppress(sqlite3.Error, StorageError, OSError, ValueError):
        if (
            page.last > VIEW_ROWS
            or ":" in location
            or location.startswith("~")
            or not path.is_file()
        ):
            return None
        path = path.resolve()
        with closing(file.open_file(path, location, busy_timeout=0, create=False)) as raw:
            raw.execute("PRAGMA query_only = ON")
            raw.execute("BEGIN")
            revision = raw.execute(f"SELECT version_num FROM {VERSION_TABLE}").fetchone()
            if revision != (REVISION,) or isinstance(raw, file.Unlocked):
                return None
            file.require_whole_pages(path, location, raw)
            rows = starmap(Recommendation, raw.execute(_LIST, (user, page.offset, page.last)))
            return Rows(rows, columns_of(Recommendation)) or None
    return None

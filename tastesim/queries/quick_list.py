"""One user's list from a SQLite file, by the statement that the file holds for it.

Importing SQLAlchemy and building that statement take three quarters of a command's time.
"""

import sqlite3
from contextlib import closing, suppress
from itertools import starmap
from pathlib import Path

from tastesim.errors import StorageError
from tastesim.options import Page
from tastesim.results import Recommendation, Rows, columns_of
from tastesim.storage.schema.revision import REVISION, STATEMENTS_VIEW, VERSION_TABLE
from tastesim.storage.sqlite import file

_LOOKUP = (
    f"SELECT user_id, statement FROM {STATEMENTS_VIEW}, {VERSION_TABLE} "
    "WHERE user_name = ? AND version_num = ?"
)


def plain_list(place: str, user: str, page: Page) -> Rows[Recommendation] | None:
    """None for anything but an exact name with a list: `Database` answers or explains the rest."""
    path = Path(place)
    with suppress(sqlite3.Error, StorageError, OSError, ValueError):
        if ":" in place or place.startswith("~") or not path.is_file():
            return None
        path = path.resolve()
        with closing(file.open_file(path, place, busy_timeout=0, create=False)) as raw:
            raw.execute("PRAGMA query_only = ON")
            raw.execute("BEGIN")
            found = raw.execute(_LOOKUP, (user, REVISION)).fetchone()
            if found is None or found[1] is None or isinstance(raw, file.Unlocked):
                return None
            file.require_whole_pages(path, place, raw)
            values = {"subject": found[0], "skipped": page.offset, "last": page.last}
            rows = starmap(Recommendation, raw.execute(found[1], values))
            return Rows(rows, columns_of(Recommendation)) or None
    return None

"""SQLite's errors as messages with the cause and the fix."""

import sqlite3
from typing import TYPE_CHECKING

from tastesim.errors import (
    InputError,
    ReadOnlyError,
    SchemaError,
    StorageError,
    TastesimError,
)
from tastesim.text import printable

if TYPE_CHECKING:
    from tastesim.storage.store import Store


def code_of(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def not_a_database(label: str) -> SchemaError:
    return SchemaError(
        f"{label} is not a database, so it was left alone. Name a tastesim "
        "database with --db; to read ratings from a file, use `tastesim import`."
    )


def damaged(label: str, detail: str) -> StorageError:
    return StorageError(
        f"{label} is damaged ({printable(detail)}), so it was left alone. Restore a backup, "
        "or save what is left with the sqlite3 shell's .recover."
    )


def explained(error: BaseException, store: "Store") -> TastesimError:
    label, detail = store.label, printable(str(error))
    match code_of(error):
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return store.busy()
        case sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None
        case sqlite3.SQLITE_NOTADB:
            return not_a_database(label)
        case sqlite3.SQLITE_CORRUPT:
            return damaged(label, detail)
        case 0 if detail.startswith("Could not decode"):  # the driver's own error has no code
            return damaged(label, "it holds text that is not UTF-8")
        case sqlite3.SQLITE_READONLY:
            return ReadOnlyError(
                f"{label} or its folder is read-only, so nothing was changed. Make both writable, "
                "with any -wal and -shm file beside it, or work on a copy."
            )
        case sqlite3.SQLITE_CANTOPEN:
            return StorageError(
                f"{label} cannot be opened. Check that it names a file, in a folder "
                "that exists and that you may use."
            )
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return StorageError(
                f"The disk is full or failing ({detail}), so {label} was not changed. "
                "Free some space there and in the temporary folder, then try again."
            )
        case sqlite3.SQLITE_CONSTRAINT:
            return InputError(f"The database refused the change: {detail}.")
    return StorageError(
        f"{label} could not answer: {detail}. If another program changed its tables, "
        "restore a backup."
    )

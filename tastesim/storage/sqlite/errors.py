"""SQLite's errors as messages with the cause and the fix."""

import sqlite3

from tastesim import deadline
from tastesim.errors import ReadOnlyError, SchemaError, StorageError, TastesimError
from tastesim.messages import Placeholder, command, location, option
from tastesim.storage import failures
from tastesim.text import printable


def code_of(error: BaseException) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def not_a_database(label: str) -> SchemaError:
    return SchemaError(
        location(label) + " is not a database, so it was left alone.",
        "Name a tastesim database with " + option("db") + ".",
        "To read ratings from a file, use " + command("import_ratings", Placeholder("FILE")) + ".",
    )


def damaged(label: str, detail: str) -> StorageError:
    return StorageError(
        location(label) + f" is damaged ({printable(detail)}), so it was left alone.",
        "Restore a backup, or save what is left with the sqlite3 shell's .recover.",
    )


def explained(error: BaseException, label: str) -> TastesimError:
    place, detail = location(label), printable(str(error))
    match code_of(error):
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return failures.busy(label)
        case sqlite3.SQLITE_INTERRUPT if deadline.has_passed():
            raise deadline.TooSlowError from None
        case sqlite3.SQLITE_INTERRUPT:
            raise KeyboardInterrupt from None
        case sqlite3.SQLITE_NOTADB:
            return not_a_database(label)
        case sqlite3.SQLITE_CORRUPT if "malformed database schema" in detail and "syntax" in detail:
            return SchemaError(
                place + f" holds SQL that SQLite {sqlite3.sqlite_version} cannot read ({detail}).",
                "Use a Python with a SQLite as new as the one that wrote it.",
            )
        case sqlite3.SQLITE_CORRUPT:
            return damaged(label, detail)
        case 0 if detail.startswith("Could not decode"):  # the driver's own error has no code
            return damaged(label, "it holds text that is not UTF-8")
        case sqlite3.SQLITE_READONLY:
            return ReadOnlyError(
                place + " or its folder is read-only, so nothing was changed.",
                "Make both writable, with any -wal and -shm file beside it, or work on a copy.",
            )
        case sqlite3.SQLITE_CANTOPEN:
            return StorageError(
                place + " cannot be opened.",
                "Check that it names a file, in a folder that exists and that you may use.",
            )
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return StorageError(
                f"The disk is full or failing ({detail}), so " + place + " was not changed.",
                "Free some space there and in the temporary folder, then try again.",
            )
        case sqlite3.SQLITE_CONSTRAINT:
            return failures.refused(detail)
    return failures.unforeseen(label, detail)

"""PostgreSQL's errors as messages with the cause and the fix."""

import re

import psycopg

from tastesim.errors import (
    LimitError,
    MissingDatabaseError,
    ReadOnlyError,
    StorageError,
    TastesimError,
    UnavailableError,
)
from tastesim.messages import hint, location, option
from tastesim.storage import failures
from tastesim.text import printable


def explained(error: BaseException, label: str) -> TastesimError:
    place, state = location(label), getattr(error, "sqlstate", None) or ""
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    detail = printable((primary or str(error)).partition("\n")[0]).rstrip(".")
    if state.startswith(("08", "57P")) or (
        not state and isinstance(error, psycopg.OperationalError)
    ):
        return _unreached(place, detail)
    if state in ("55P03", "40001", "40P01"):
        return failures.busy(label)
    if state == "57014":
        return UnavailableError(
            place + f" stopped the statement ({detail}), so nothing was changed.",
            "Try again, or raise the server's statement_timeout.",
        )
    if state == "25006":
        return ReadOnlyError(
            place + " is read-only, so nothing was changed.", "Connect to the primary server."
        )
    if state == "42501":
        return ReadOnlyError(
            place + f" refused this role ({detail}), so nothing was changed.",
            "Connect as the owner of the tables, or have the owner run the grants under "
            '"Roles on PostgreSQL" in docs/applications.md.',
        )
    if state.startswith("53"):
        return StorageError(
            "The server of " + place + f" ran out of room ({detail}), so nothing was changed.",
            "Free some there, then try again.",
        )
    if state.startswith("54") and "index row" in detail:
        return LimitError("PostgreSQL takes a name or a tag of up to 2,600 bytes.", "Shorten it.")
    if state.startswith("54"):
        return LimitError(f"That is past a limit of PostgreSQL ({detail}).", "Give less at once.")
    if isinstance(error, psycopg.DataError | psycopg.IntegrityError):
        return failures.refused(detail)
    if state == "2BP01" and isinstance(error, psycopg.Error):
        which = printable((error.diag.message_detail or "").partition("\n")[0])
        return StorageError(
            place + f" was left as it was: {detail} ({which}).",
            "Drop those, try again, and create them anew.",
        )
    if state in ("XX001", "XX002"):
        return StorageError(place + f" is damaged ({detail}).", "Restore a backup.")
    return failures.unforeseen(label, detail)


def _unreached(place: str, detail: str) -> TastesimError:
    """A failure to connect has no code, so its text has to tell."""
    cause = re.split("FATAL: +|failed: ", detail)[-1]
    if re.search("password|authentication|pg_hba|role .* does not exist", cause):
        return StorageError(
            place + f" refused the login ({cause}).",
            "Check the user and the password, in the URL, PGPASSWORD or ~/.pgpass.",
        )
    if re.search("database .* does not exist|no such database", cause):
        return MissingDatabaseError(
            "There is no database at " + place + ".",
            hint("create an empty one with `createdb`", "name another with " + option("db")),
        )
    if re.match("connection (failed|timeout|is bad)|failed to resolve|\\[Errno", detail):
        return UnavailableError(
            place + f" cannot be reached ({cause}).",
            "Check the host and the port, and that the server is running.",
        )
    return UnavailableError(
        "The connection to " + place + " was lost. A write is stored whole or not at all.",
        "Try again once the server is back.",
    )

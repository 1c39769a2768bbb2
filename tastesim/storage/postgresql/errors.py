"""PostgreSQL's errors as messages with the cause and the fix."""

import re

import psycopg

from tastesim.errors import (
    InputError,
    LimitError,
    MissingDatabaseError,
    ReadOnlyError,
    StorageError,
    TastesimError,
    UnavailableError,
)
from tastesim.storage.store import Store
from tastesim.text import printable


def explained(error: BaseException, store: Store) -> TastesimError:
    label, state = store.label, getattr(error, "sqlstate", None) or ""
    primary = error.diag.message_primary if isinstance(error, psycopg.Error) else None
    detail = printable((primary or str(error)).partition("\n")[0]).rstrip(".")
    if state.startswith(("08", "57P")) or (
        not state and isinstance(error, psycopg.OperationalError)
    ):
        return _unreached(label, detail)
    if state in ("55P03", "40001", "40P01"):
        return store.busy()
    if state == "57014":
        return UnavailableError(
            f"{label} stopped the statement ({detail}), so nothing was changed. "
            "Try again, or raise the server's statement_timeout."
        )
    if state == "25006":
        return ReadOnlyError(
            f"{label} is read-only, so nothing was changed. Name the primary server with --db."
        )
    if state == "42501":
        return ReadOnlyError(
            f"{label} refused this role ({detail}), so nothing was changed. "
            "Connect as the owner of the tables, or have the owner grant that right."
        )
    if state.startswith("53"):
        return StorageError(
            f"The server of {label} ran out of room ({detail}), so nothing was changed. "
            "Free some there, then try again."
        )
    if state.startswith("54") and "index row" in detail:
        return LimitError("PostgreSQL takes a name or a tag of up to 2,600 bytes. Shorten it.")
    if state.startswith("54"):
        return LimitError(f"That is past a limit of PostgreSQL ({detail}). Give less at once.")
    if isinstance(error, psycopg.DataError | psycopg.IntegrityError):
        return InputError(f"The database refused the change: {detail}.")
    if state == "2BP01":
        return StorageError(
            f"{label} was left as it was: {detail}. Drop those, try again, and create them anew."
        )
    return StorageError(
        f"{label} could not answer: {detail}. If another program changed its tables, "
        "restore a backup."
    )


def _unreached(label: str, detail: str) -> TastesimError:
    """A failure to connect has no code, so its text has to tell."""
    cause = re.split("FATAL: +|failed: ", detail)[-1]
    if re.search("password|authentication|pg_hba|role .* does not exist", cause):
        return StorageError(
            f"{label} refused the login ({cause}). Check the user and the password, "
            "in the URL, PGPASSWORD or ~/.pgpass."
        )
    if re.search("database .* does not exist", cause):
        return MissingDatabaseError(
            f"There is no database at {label}. Create an empty one with `createdb`, "
            "or name another with --db."
        )
    if re.match("connection (failed|timeout|is bad)|failed to resolve|\\[Errno", detail):
        return UnavailableError(
            f"{label} cannot be reached ({cause}). Check the host and the port, "
            "and that the server is running."
        )
    return UnavailableError(
        f"The connection to {label} was lost. A write is stored whole or not at all. "
        "Try again once the server is back."
    )

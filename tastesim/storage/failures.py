"""Errors that both stores word alike."""

from tastesim.errors import (
    InputError,
    MissingDatabaseError,
    ReadOnlyError,
    StorageError,
    UnavailableError,
)
from tastesim.messages import Placeholder, command, hint, location, option
from tastesim.text import printable

SEED_OR_IMPORT = command("seed") + " or " + command("import_ratings", Placeholder("FILE"))


def missing(label: str) -> MissingDatabaseError:
    return MissingDatabaseError(
        "There is no tastesim database at " + location(label) + ".",
        hint("create one with " + SEED_OR_IMPORT, "name another with " + option("db")),
        "To create it, connect with " + option("create", True) + ".",
    )


def busy(label: str) -> UnavailableError:
    return UnavailableError(
        location(label) + " is busy with another client's write, so nothing was changed.",
        "Try again once that has committed.",
    )


def unforeseen(label: str, detail: str) -> StorageError:
    return StorageError(
        location(label) + f" could not answer: {detail}.",
        "If another program changed tastesim's tables, views or triggers, undo that.",
        "Otherwise this is a fault in tastesim: please report it.",
    )


def refused(detail: str) -> InputError:
    return InputError(f"The database refused the change: {detail}.")


def needs_write(cause: str) -> ReadOnlyError:
    return ReadOnlyError(
        f"This statement {cause}, so it was not run.",
        "Add " + option("write", True) + " to allow it.",
    )


def bad_statement(engine: str, detail: str) -> InputError:
    return InputError(
        f"{engine} could not run the statement: {printable(detail).rstrip('.')}.",
        "Correct it and run it again.",
    )

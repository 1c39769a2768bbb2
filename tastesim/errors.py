"""Everything that tastesim raises. Each message names the cause and the fix."""

from collections.abc import Sequence

from tastesim.messages import Message


class TastesimError(Exception):
    """The base of every error that tastesim raises.

    Attributes:
        cause: What went wrong.
        hints: Sentences of what to try.
        message: Both together, which `str()` of the error gives too.
    """

    def __init__(self, cause: str, *hints: str) -> None:
        super().__init__(cause, *hints)
        self.cause, self.hints = cause, hints
        self.message = Message(cause, *hints)

    def __str__(self) -> str:
        return str(self.message)


class InputError(TastesimError):
    """A value or a file that cannot be used."""


class OptionError(InputError):
    """A wrong call: an option that is out of range or does not fit the others."""


class LimitError(InputError):
    """Input past a stated limit."""


class ConflictError(InputError):
    """A write that would overwrite or mix with what is stored."""


class UnknownNameError(InputError):
    """No user, item or tag has this name."""

    def __init__(self, cause: str, *hints: str, suggestions: Sequence[str] = ()) -> None:
        super().__init__(cause, *hints)
        self.suggestions = tuple(suggestions)


class NotTrainedError(InputError):
    """The question needs a model that `train` has not stored."""


class NotEnoughDataError(InputError):
    """Too few ratings to train on or to measure with."""


class StorageError(TastesimError):
    """The database cannot be opened, read or written."""


class MissingDatabaseError(StorageError):
    """There is no database at the given place."""


class SchemaError(StorageError):
    """The database is another program's, or of an older or newer tastesim."""


class ReadOnlyError(StorageError):
    """A write where only reading is allowed."""


class UnavailableError(StorageError):
    """The database is busy or out of reach; the same call may work later."""

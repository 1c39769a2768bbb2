"""What a user may say about a source of ratings."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Literal

from tastesim.errors import OptionError
from tastesim.text import clean_name, quoted

Column = str | int
"""A header, or a column's number counted from 1."""

_COLUMN_OPTIONS = ("user_col", "item_col", "rating_col", "time_col")


@dataclass(frozen=True, slots=True)
class ReadOptions:
    user: str | None = None
    user_col: Column | None = None
    item_col: Column | None = None
    rating_col: Column | None = None
    time_col: Column | None = None
    ignore_cols: tuple[Column, ...] = ()
    users_in: Literal["rows", "columns"] | None = None
    missing: tuple[str, ...] = ()
    likes: bool = False
    sheet: str | None = None
    encoding: str | None = None
    skip_bad: bool = False
    query: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "ignore_cols", _several(self.ignore_cols))
        object.__setattr__(self, "missing", tuple(map(str, _several(self.missing))))
        if self.user is not None:
            object.__setattr__(self, "user", clean_name(str(self.user), "--user name"))
        for name in _COLUMN_OPTIONS:
            if getattr(self, name) is not None:
                _check_column(name, getattr(self, name))
        for column in self.ignore_cols:
            _check_column("ignore_cols", column)
        if self.user is not None and self.user_col is not None:
            raise OptionError("--user and --user-col both say who rated. Give only one of them.")
        if self.users_in not in (None, "rows", "columns"):
            raise OptionError(f"--users-in is rows or columns, not {quoted(str(self.users_in))}.")
        if self.query is not None and not self.query.strip():
            raise OptionError("--query is empty. Give a SELECT statement.")
        if self.encoding is not None:
            _check_encoding(self.encoding)

    def refuse(self, what: str, *names: str) -> None:
        """Stop if one of the named options was given, since `what` cannot use it."""
        for option in fields(self):
            if option.name in names and getattr(self, option.name) != option.default:
                raise OptionError(f"{flag(option.name)} does not apply to {what}. Leave it out.")


def flag(name: str) -> str:
    """An option as the command line spells it."""
    return "--" + name.replace("_cols", "_col").replace("_", "-")


def _several(values: object) -> tuple[object, ...]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return tuple(values)
    return () if values is None else (values,)


def _check_column(name: str, column: object) -> None:
    is_header = isinstance(column, str) and column.strip()
    if not is_header and not (type(column) is int and column >= 1):
        raise OptionError(f"{flag(name)} takes a header, or a column's number counted from 1.")


def _check_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        raise OptionError(
            f"--encoding {quoted(encoding)} is not known. Try cp1252, latin-1 or utf-16."
        ) from None

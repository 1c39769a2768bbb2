"""What a user may say about a source of ratings or events."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal, get_args

from tastesim.errors import OptionError
from tastesim.messages import Phrase, Placeholder, hint, joined, option
from tastesim.options import MAX_NAMES, names_in
from tastesim.text import clean_name

Side = Literal["rows", "columns"]
ColumnName = str | int
"""A header, or a column's number counted from 1."""

CATALOG_ROLES = ("title", "tags", "description", "vector")
CATALOG_OPTIONS = tuple(f"{role}_col" for role in CATALOG_ROLES)
ROLES = ("user", "item", "rating", "time", "kind", "amount", "value", *CATALOG_ROLES)
"""Each role has an option, such as `user_col`, that names its column."""

NAME, LOW, HIGH = map(Placeholder, ("NAME", "LOW", "HIGH"))

_EXCLUSIVE = (
    ("user", "user_col"),
    ("kind", "kind_col", "likes"),
    ("baskets", "kind_col", "likes"),
    ("words", "likes", "kind", "baskets", "scale"),
    ("likes", "amount_col", "value_col"),
    ("rating_col", "kind", "baskets"),
)


@dataclass(frozen=True, slots=True)
class ImportOption:
    """`name` is the Python keyword. With no `metavar` it is a switch."""

    metavar: str | None
    help: str
    default: object
    choices: tuple[str, ...] = ()
    on_page: bool = True
    name: str = ""

    @property
    def repeats(self) -> bool:
        return self.default == ()


def declared(metavar: str | None, help: str, default: object = None, **more: Any) -> Any:
    """A field that the command line, Python and the page all offer as an option."""
    return field(default=default, metadata={"as": ImportOption(metavar, help, default, **more)})


def switch(help: str, **more: Any) -> Any:
    return declared(None, help, False, **more)


_column = partial(declared, "COLUMN")


@dataclass(frozen=True, slots=True)
class ReadOptions:
    user: str | None = declared("NAME", "Whose ratings these are, for one person's file.")
    user_col: ColumnName | None = _column("The column of users: a header, or a number from 1.")
    item_col: ColumnName | None = _column("The column of items.")
    rating_col: ColumnName | None = _column("The column of ratings.")
    time_col: ColumnName | None = _column("The column of dates.")
    kind: str | None = declared("KIND", "Read each row as an event of this kind, such as purchase.")
    kind_col: ColumnName | None = _column("The column that gives each event's kind.")
    amount_col: ColumnName | None = _column("The column of quantities, plays or hours.")
    value_col: ColumnName | None = _column("The column of what each event was worth in all.")
    title_col: ColumnName | None = _column("A catalogue's column of titles.")
    tags_col: ColumnName | None = _column("A catalogue's column of tags.")
    description_col: ColumnName | None = _column("A catalogue's column of descriptions.")
    vector_col: ColumnName | None = _column("A catalogue's column of embeddings, each a JSON list.")
    baskets: bool = switch("Read each line as one basket of purchases.")
    ignore_cols: tuple[ColumnName, ...] = _column("Leave this column out.", ())
    keep_cols: tuple[ColumnName, ...] = _column("Read a column that would be left out.", ())
    users_in: Side | None = declared("SIDE", "Which way round a grid is.", choices=get_args(Side))
    missing: tuple[str, ...] = declared("VALUE", "A value that means unrated.", ())
    words: tuple[str, ...] = declared("WORD", "Answers in words, worst first, become 1, 2, 3.", ())
    scale: tuple[float, float] | None = declared(
        "WORST BEST", "The file's scale: 1 10, or 6 1 for a ranking."
    )
    likes: bool = switch("Store 1 for each pair, in a database of likes.")
    sheet: str | None = declared("NAME", "The workbook's sheet, if not the first.")
    encoding: str | None = declared("NAME", "The text's encoding, if not UTF-8.")
    skip_bad: bool = switch("Leave out and report what cannot be read.")
    query: str | None = declared("SQL", "Read this SELECT from a database URL.", on_page=False)
    prefers_kind_col: bool = False  # any column of kinds overrides `kind` or `likes`

    def __post_init__(self) -> None:
        for name in ("ignore_cols", "keep_cols"):
            object.__setattr__(self, name, _several(getattr(self, name)))
            for column in getattr(self, name):
                _check_column(name, column)
        for name in ("missing", "words"):
            object.__setattr__(self, name, names_in(_several(getattr(self, name)), name, MAX_NAMES))
        for name in ("user", "kind"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, clean_name(str(getattr(self, name)), name))
        if self.kind is not None and self.kind.casefold() == "rating":
            object.__setattr__(self, "kind", None)
        for role in ROLES:
            if (column := getattr(self, f"{role}_col")) is not None:
                _check_column(f"{role}_col", column)
        for first, *others in _EXCLUSIVE:
            if getattr(self, first):
                self.refuse("an import with " + option(first), *others)
        if self.words and not 1 < len(self.words) == len({w.casefold() for w in self.words}):
            raise OptionError(option("words") + " takes two or more different answers.")
        if self.query is not None and not self.query.strip():
            raise OptionError(option("query") + " is empty.", "Give a SELECT statement.")
        if self.encoding is not None:
            _check_encoding(self.encoding)

    @property
    def wants_ratings(self) -> bool:
        return not (self.likes or self.kind)

    def refuse(self, what: str, *names: str) -> None:
        """Stop if one of the named options was given, since `what` cannot use it."""
        for each in fields(self):
            if each.name in names and getattr(self, each.name) != each.default:
                cause = option(each.name) + " does not apply to " + what + "."
                raise OptionError(cause, hint("leave it out"))


def give(purpose: str = "", /, **options: object) -> Phrase:
    """A clause of a hint: `give("if it is a grid", users_in="rows")`. None stands for no value."""
    terms = (option(name, *_several(value)) for name, value in options.items())
    return "give " + joined(" and ", terms) + (purpose and " " + purpose)


def _several(values: object) -> tuple[Any, ...]:
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return tuple(values)
    return () if values is None else (values,)


def _check_column(name: str, column: object) -> None:
    is_header = isinstance(column, str) and column.strip()
    if not is_header and not (type(column) is int and column >= 1):
        raise OptionError(option(name) + " takes a header, or a column's number counted from 1.")


def _check_encoding(encoding: str) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, TypeError, ValueError):
        cause = option("encoding", encoding) + " is not known."
        raise OptionError(cause, "Try cp1252, latin-1 or utf-16.") from None

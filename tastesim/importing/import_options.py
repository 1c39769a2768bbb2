"""Each option of an import, declared once for the command line, Python and the page.

Nothing here is slow to import.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any

from tastesim.errors import InputError, OptionError
from tastesim.importing.read_options import ReadOptions
from tastesim.messages import hint, option
from tastesim.options import finite_rating
from tastesim.text import clean_name, quoted


@dataclass(frozen=True, slots=True)
class ImportOption:
    """`name` is the Python keyword. With no `metavar` it is a switch."""

    name: str
    metavar: str | None
    help: str
    repeats: bool = False
    choices: tuple[str, ...] = ()
    nargs: int = 1
    on_page: bool = True
    negatable: bool = False  # A switch that also has a form with --no-, and is None by default.

    @property
    def default(self) -> object:
        is_off = self.metavar is None and not self.negatable
        return False if is_off else () if self.repeats else None


IMPORT_OPTIONS = (
    ImportOption("user", "NAME", "Whose ratings these are, for one person's file."),
    ImportOption("user_col", "COLUMN", "The column of users: a header, or a number from 1."),
    ImportOption("item_col", "COLUMN", "The column of items."),
    ImportOption("rating_col", "COLUMN", "The column of ratings."),
    ImportOption("time_col", "COLUMN", "The column of dates."),
    ImportOption("kind", "KIND", "Read each row as an event of this kind, such as purchase."),
    ImportOption("kind_col", "COLUMN", "The column that gives each event's kind."),
    ImportOption("amount_col", "COLUMN", "The column of quantities, plays or hours."),
    ImportOption("value_col", "COLUMN", "The column of what each event was worth in all."),
    ImportOption("description_col", "COLUMN", "A catalogue's column of descriptions."),
    ImportOption("vector_col", "COLUMN", "A catalogue's column of embeddings, each a JSON list."),
    ImportOption("baskets", None, "Read each line as one basket of purchases."),
    ImportOption("ignore_cols", "COLUMN", "Leave this column out.", repeats=True),
    ImportOption("keep_cols", "COLUMN", "Read a column that would be left out.", repeats=True),
    ImportOption("users_in", "SIDE", "Which way round a grid is.", choices=("rows", "columns")),
    ImportOption("missing", "VALUE", "A value that means unrated.", repeats=True),
    ImportOption("words", "WORD", "Answers in words, worst first, become 1, 2, 3.", repeats=True),
    ImportOption("scale", "WORST BEST", "The file's scale: 1 10, or 6 1 for a ranking.", nargs=2),
    ImportOption("likes", None, "Store 1 for each pair, in a database of likes."),
    ImportOption("sheet", "NAME", "The workbook's sheet, if not the first."),
    ImportOption("encoding", "NAME", "The text's encoding, if not UTF-8."),
    ImportOption("skip_bad", None, "Leave out and report what cannot be read."),
    ImportOption("query", "SQL", "Read this SELECT from a database URL.", on_page=False),
    ImportOption("prefix", "TEXT", "Put this before each user's name."),
    ImportOption("update", None, "Overwrite stored ratings that differ."),
    ImportOption(
        "counts", "WHAT", "Whether amounts are running totals.", choices=("totals", "new")
    ),
    ImportOption("sync", None, "Also remove what is stored and the source lacks.", on_page=False),
    ImportOption("force", None, "Let a sync remove over 100 rows and a fifth.", on_page=False),
    ImportOption(
        "train",
        None,
        "Train afterwards, or do not. By default it trains if that is due.",
        on_page=False,
        negatable=True,
    ),
    ImportOption("dry_run", None, "Report what would happen, and write nothing.", on_page=False),
)


@dataclass(frozen=True, slots=True)
class LoadOptions:
    """The options that say how to store what `reading` has read."""

    reading: ReadOptions
    prefix: str = ""
    update: bool = False
    counts: str | None = None
    sync: bool = False
    force: bool = False
    train: bool | None = None
    dry_run: bool = False
    expect: str | None = None
    undoable: bool = False

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "LoadOptions":
        own = {field.name for field in fields(cls)} - {"reading"}
        given = {name: _checked(name, value) for name, value in keywords.items()}
        given = {name: value for name, value in given.items() if value is not None}
        reading = ReadOptions(**{name: given.pop(name) for name in given.keys() - own})
        if reading.likes and reading.scale:
            raise OptionError(
                "Likes have no scale.", hint("give " + option("likes", True), option("scale"))
            )
        loading = cls(reading, **given)
        if loading.force and not loading.sync:
            raise OptionError(option("force") + " applies only with " + option("sync", True) + ".")
        return loading


_FOR_PROGRAMS = (
    ImportOption("expect", "PLAN_ID", "Run only the plan of this dry run."),
    ImportOption("undoable", None, "Keep what it takes to undo the import."),
)
_BY_NAME = {each.name: each for each in (*IMPORT_OPTIONS, *_FOR_PROGRAMS)}


def _checked(name: str, value: Any) -> Any:
    if name not in _BY_NAME:
        close = [f"Did you mean {each}?" for each in get_close_matches(name, _BY_NAME)]
        raise OptionError(f"An import has no option {quoted(name)}.", *close[:1])
    declared = _BY_NAME[name]
    if value is None:
        return None
    if name == "scale":
        return _scale(value)
    if declared.metavar is None and value not in (True, False):
        raise OptionError(option(name) + " is either True or False.")
    is_text = declared.metavar not in (None, "COLUMN") and not declared.repeats and name != "user"
    if is_text and not isinstance(value, str):
        raise OptionError(option(name) + f" takes text, not {type(value).__name__}.")
    if name == "counts" and value not in declared.choices:
        raise OptionError(option(name) + f" is totals or new, not {quoted(value)}.")
    return _prefix(value) if name == "prefix" else value


def _scale(ends: Any) -> tuple[float, float]:
    try:
        worst, best = map(finite_rating, () if isinstance(ends, str) else ends)
        if worst != best:
            return worst, best
    except (InputError, TypeError, ValueError):
        pass
    raise OptionError(
        option("scale") + " takes the worst rating and then the best.",
        hint("give " + option("scale", 1, 10), option("scale", 6, 1) + " for a ranking of six"),
    )


def _prefix(prefix: str) -> str:
    try:
        clean_name(prefix, "prefix")
    except InputError as error:
        raise OptionError(error.cause, *error.hints) from None
    return unicodedata.normalize("NFC", prefix).lstrip()  # a space at its end is meant

"""An import's options as a whole, and their checks. Nothing here is slow to import."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from typing import Any

from tastesim.errors import InputError, OptionError
from tastesim.importing.read_options import ImportOption, ReadOptions, declared, switch
from tastesim.messages import hint, option
from tastesim.options import finite_rating
from tastesim.text import clean_name, quoted


@dataclass(frozen=True, slots=True)
class LoadOptions:
    """The options that say how to store what `reading` has read."""

    reading: ReadOptions
    prefix: str = declared("TEXT", "Put this before each user's name.", "")
    update: bool = switch("Overwrite stored ratings that differ.")
    counts: str | None = declared(
        "WHAT", "Whether amounts are running totals.", choices=("totals", "new")
    )
    sync: bool = switch("Also remove what is stored and the source lacks.", on_page=False)
    force: bool = switch("Let a sync remove over 100 rows and a fifth.", on_page=False)
    train: bool | None = declared(
        None, "Train afterwards, or do not. By default it trains if that is due.", on_page=False
    )
    dry_run: bool = switch("Report what would happen, and write nothing.", on_page=False)
    expect: str | None = declared("PLAN_ID", "Run only the plan of this dry run.")
    undoable: bool = switch("Keep what it takes to undo the import.")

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


_BY_NAME: dict[str, ImportOption] = {
    each.name: replace(each.metadata["as"], name=each.name)
    for each in (*fields(ReadOptions), *fields(LoadOptions))
    if each.metadata
}
IMPORT_OPTIONS = [each for each in _BY_NAME.values() if each.name not in ("expect", "undoable")]
"""Those of the command line. Only a program can use the other two."""


def _checked(name: str, value: Any) -> Any:
    if name not in _BY_NAME:
        close = [f"Did you mean {each}?" for each in get_close_matches(name, _BY_NAME)]
        raise OptionError(f"An import has no option {quoted(name)}.", *close[:1])
    known = _BY_NAME[name]
    if value is None:
        return None
    if name == "scale":
        return _scale(value)
    if known.metavar is None and value not in (True, False):
        raise OptionError(option(name) + " is either True or False.")
    is_text = known.metavar not in (None, "COLUMN") and not known.repeats and name != "user"
    if is_text and not isinstance(value, str):
        raise OptionError(option(name) + f" takes text, not {type(value).__name__}.")
    if known.choices and value not in known.choices:
        raise OptionError(option(name) + f" is {' or '.join(known.choices)}, not {quoted(value)}.")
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

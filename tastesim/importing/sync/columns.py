"""The columns that each query may have, and how their cells are read. Nothing is guessed."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from tastesim.catalog.content import checked_vector, cut_description
from tastesim.errors import InputError
from tastesim.importing.layout.cells import read_name
from tastesim.importing.layout.dates import DateReader
from tastesim.importing.readers.objects import cell_text
from tastesim.importing.sync.sync_file import Query
from tastesim.options import MAX_RATING, MAX_VALUE, as_number
from tastesim.storage.attributes import is_usable_name, yes_or_no
from tastesim.storage.schema import AVAILABLE
from tastesim.text import printable, quoted

Reader = Callable[[Any], Any]
"""Gives a cell's value, or None for a blank one. It raises `InputError` for a bad one."""


def _text(cell: Any, what: str) -> str | None:
    text = cell_text(cell)
    return read_name(text, what, guarded=False) if text.strip() else None


def _item(cell: Any) -> str:
    return read_name(cell_text(cell), "item", guarded=False)


def _number(cell: Any, most: float = MAX_RATING) -> float | None:
    if cell is None or cell == "":
        return None
    if not abs(number := as_number(cell)) <= most:
        raise InputError(f"{quoted(str(cell))} is not a number of at most {most:,.0f}.")
    return number


def _time(cell: Any) -> float | None:
    return DateReader(counts_seconds=True)(cell_text(cell))


def _tags(cell: Any) -> tuple[str, ...]:
    if isinstance(cell, str) and cell.startswith("["):  # where a database has no arrays but JSON's
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    parts = cell if isinstance(cell, list | tuple) else cell_text(cell).split("|")
    return tuple(dict.fromkeys(filter(None, (_text(part, "tag") for part in parts))))


def _description(cell: Any) -> str | None:
    """One that is too long stays whole here, so that the report can tell of its cut."""
    text = cell_text(cell).strip()
    return text if cut_description(text) else None


def _vector(cell: Any) -> str | None:
    return None if cell is None else checked_vector(cell)


def _availability(cell: Any) -> bool | None:
    text = cell_text(cell).strip()
    if text and yes_or_no(text) is None:
        raise InputError(f"{quoted(text)} is neither yes nor no.", "Use a test such as stock > 0.")
    return yes_or_no(text)


def _unused(cell: Any) -> None:
    return None


_USER = {"user_name": partial(_text, what="user")}
_PAIR = _USER | {"item_name": _item}
COLUMNS: dict[str, dict[str, Reader]] = {
    "users": {**_USER},
    "ratings": _PAIR | {"rating": _number, "rated_at": _time},
    "events": _PAIR
    | {"amount": _number, "occurred_at": _time, "value": partial(_number, most=MAX_VALUE)},
    "catalog": {
        "item_name": _item,
        "title": partial(_text, what="title"),
        "tags": _tags,
        "description": _description,
        "vector": _vector,
    },
}
"""By query. Any other column of `catalog` is an attribute."""

_REQUIRED = ("user_name", "item_name", "rating")


def readers_for(query: Query, header: Sequence[str]) -> dict[str, Reader]:
    """A reader for each of the query's columns, by the column's name. A wrong one is refused."""
    known, readers = COLUMNS[query.table], dict[str, Reader]()

    def refusal(fault: str, fix: str) -> InputError:
        listed = ", ".join(map(quoted, header))
        return InputError(f"{query.label} {fault}.", f"Its columns are {listed}.", fix)

    lowered = [name.lower() for name in header]
    for name in _REQUIRED:
        if name in known and name not in lowered:
            raise refusal(f"has no column {name}", f"Name one so, with AS {name}.")
    for given, name in zip(header, lowered, strict=True):
        if lowered.count(name) > 1:
            raise refusal(f"has the column {quoted(given)} twice", "Rename one with AS.")
        if name in known:
            readers[name] = known[name]
        elif query.table != "catalog":
            fix = f"Leave it out, or name it with AS as one of {', '.join(known)}."
            raise refusal(f"has the unknown column {quoted(given)}", fix)
        elif name == AVAILABLE:
            readers[name] = _availability
        elif is_usable_name(given) and given and given == printable(given).strip():
            readers[given] = partial(_text, what="value")
        else:
            raise refusal(
                f"has a column {quoted(given)} that names no attribute", "Name it with AS."
            )
    return readers


def column_reader(read: Reader) -> Callable[[Sequence[Any]], list[Any]]:
    """Reads many cells, and gives a bad one's error as its value. Repeats are read once."""

    def attempt(cell: Any) -> Any:
        try:
            return read(cell)
        except InputError as error:
            return InputError(error.cause, *error.hints)  # without the traceback, and its rows

    remembered = lru_cache(maxsize=100_000, typed=True)(attempt)

    def read_all(cells: Sequence[Any]) -> list[Any]:
        try:
            return list(map(remembered, cells))
        except TypeError:  # an array cannot be a key
            return list(map(attempt, cells))

    return read_all

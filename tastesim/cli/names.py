"""Names as people type them on the command line. Python and HTTP take only exact ones."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from tastesim.errors import ConflictError, UnknownNameError
from tastesim.messages import hint, option
from tastesim.text import quoted

if TYPE_CHECKING:
    from tastesim.database import Database

Result = TypeVar("Result")

_USERS = ("user", "users")
_ITEMS = ("item", "exclude", "only", "recent", "given")
_EITHER = ("a", "b")  # items with --items


class _Call(Protocol):
    @property
    def db(self) -> Database: ...


def ask(question: Callable[..., Result], call: _Call, given: dict[str, Any]) -> Result:
    """Ask a question. If a name is unknown, ask once more with the names that were meant."""
    try:
        return question(call, **given)
    except UnknownNameError:
        meant = {key: _resolved(call, given, key) for key in given}
        if meant == given:
            raise
    return question(call, **meant)


def _resolved(call: _Call, given: dict[str, Any], key: str) -> Any:
    from tastesim.cli.output import for_reading

    value = given[key]
    if not value or key not in (*_USERS, *_ITEMS, *_EITHER):
        return value
    has_ratings = key == "given" or (key == "users" and given.get("given"))  # --given A=1 B=2
    is_item = key in _ITEMS or has_ratings or (key in _EITHER and given.get("items"))

    def resolved(text: str) -> str:
        name, sign, rating = text.rpartition("=") if has_ratings else (text, "", "")
        try:
            found = call.db.resolve(name, items=bool(is_item)) if name else None
        except UnknownNameError:  # the question knows whether that is an error
            return text
        if found is None or found.note is None:
            return text
        print(for_reading(found.note, sys.stderr), file=sys.stderr)
        return found.name + sign + rating

    return resolved(value) if isinstance(value, str) else tuple(map(resolved, value))


def require_new(call: _Call, user: str | None, item: str | None) -> None:
    """Stop a write that would add a name which differs from a stored one only in case."""
    for name, kind in ((user, "user"), (item, "item")):
        if name and (twins := call.db.case_twins(name, items=kind == "item")):
            stored = " or ".join(map(quoted, twins[:5]))
            raise ConflictError(
                f"There is no {kind} named {quoted(name)}, but there is {stored}, so nothing was "
                "changed.",
                hint("type that name", f"add another {kind} with " + option("new", True)),
            )

"""Messages as data: a cause and hints, which each interface words in its own terms.

A message refers to an option, a command or the database by a `Term`, never by its spelling:

    Message(
        "The items method needs a model.",
        hint("run " + command("train"), "use " + option("method", "users")),
    )

The command line says "Run `tastesim train`, or use --method users." Python says "Run `db.train()`,
or use method="users"." An interface leaves out any advice that it has no words for. Plain text,
such as a user's name, is never parsed.

As a `str`, a message is in Python's terms. Join its pieces with `+`: an f-string loses the terms.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Self, TypeVar, cast

Value = TypeVar("Value")


@dataclass(frozen=True)
class OptionTerm:
    name: str
    values: tuple[object, ...]


@dataclass(frozen=True)
class CommandTerm:
    name: str
    arguments: tuple[object, ...]
    options: tuple[OptionTerm, ...]


@dataclass(frozen=True)
class LocationTerm:
    label: str


Term = OptionTerm | CommandTerm | LocationTerm


class Wording:
    """An interface's words for each term, or None where it has none. These are Python's."""

    def option(self, term: OptionTerm) -> str | None:
        if term.name == "db":
            return "database"
        if not term.values:
            return f"`{term.name}`"
        values = ", ".join(map(_in_python, term.values))
        return f"{term.name}={values}" if len(term.values) == 1 else f"{term.name}=({values})"

    def command(self, term: CommandTerm) -> str | None:
        given = [*map(_in_python, term.arguments), *filter(None, map(self.option, term.options))]
        return f"`db.{term.name}({', '.join(given)})`"

    def location(self, term: LocationTerm) -> str:
        return term.label


PYTHON = Wording()


class Placeholder(str):
    """What the reader fills in, such as FILE. No interface puts it in quotes."""


def _in_python(value: object) -> str:
    return f'"{value}"' if type(value) is str else str(value)


class Phrase(str):
    """Text with terms in it."""

    parts: tuple[str | Term, ...]

    def __new__(cls, *parts: str | Term) -> Self:
        phrase = super().__new__(cls, cls._join(parts, PYTHON))
        phrase.parts = parts
        return phrase

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.parts

    def __add__(self, other: str) -> "Phrase":
        return Phrase(self, other)

    def __radd__(self, other: str) -> "Phrase":
        return Phrase(other, self)

    @classmethod
    def _join(cls, parts: Iterable[str | Term], wording: Wording) -> str:
        return "".join(_spell(part, wording) for part in parts)

    def in_terms_of(self, wording: Wording) -> str:
        return self._join(self.parts, wording)

    def fits(self, wording: Wording) -> bool:
        """Whether the interface has words for every term."""
        return all(_fits(part, wording) for part in self.parts)


class Hint(Phrase):
    """One sentence of alternatives."""

    @classmethod
    def _join(cls, parts: Iterable[str | Term], wording: Wording) -> str:
        text = ", or ".join(_spell(part, wording) for part in parts if _fits(part, wording))
        return text and f"{text[0].upper()}{text[1:]}."

    def fits(self, wording: Wording) -> bool:
        return any(_fits(part, wording) for part in self.parts)


class Message(Phrase):
    """`Message(cause, *hints)`: what happened, then sentences of what to try."""

    @property
    def cause(self) -> str:
        return cast(str, self.parts[0])

    @property
    def hints(self) -> tuple[str, ...]:
        return cast(tuple[str, ...], self.parts[1:])

    @classmethod
    def _join(cls, parts: Iterable[str | Term], wording: Wording) -> str:
        cause, *hints = parts
        usable = [cause, *(each for each in hints if _fits(each, wording))]
        return " ".join(_spell(part, wording) for part in usable if part)

    def fits(self, wording: Wording) -> bool:
        return True


def _words(term: Term, wording: Wording) -> str | None:
    if isinstance(term, OptionTerm):
        return wording.option(term)
    return wording.command(term) if isinstance(term, CommandTerm) else wording.location(term)


def _spell(part: str | Term, wording: Wording) -> str:
    if isinstance(part, str):
        return part.in_terms_of(wording) if isinstance(part, Phrase) else part
    # A cause is always said, so there a term with no words goes by its plain name.
    return _words(part, wording) or getattr(part, "name", "").replace("_", " ")


def _fits(part: str | Term, wording: Wording) -> bool:
    if isinstance(part, str):
        return not isinstance(part, Phrase) or part.fits(wording)
    return _words(part, wording) is not None


def option(name: str, *values: object) -> Phrase:
    """An option by its Python keyword, perhaps with values. A switch has the value True."""
    return Phrase(OptionTerm(name, values))


def command(name: str, *arguments: object, **options: object) -> Phrase:
    """A command by the name of its `Database` method."""
    given = tuple(OptionTerm(key, (value,)) for key, value in options.items())
    return Phrase(CommandTerm(name, arguments, given))


def location(label: str) -> Phrase:
    """Where the database is, which a server keeps from its callers."""
    return Phrase(LocationTerm(label))


def hint(*alternatives: str) -> Hint:
    """A sentence of clauses joined by "or". Each starts in lower case, and has no full stop."""
    return Hint(*alternatives)


def remarks(*sentences: str) -> Message | None:
    """A note whose every sentence is left out where it does not fit. None for no sentence."""
    return Message("", *sentences) if sentences else None


def joined(separator: str, phrases: Iterable[str]) -> Phrase:
    """`str.join` that keeps the terms."""
    return Phrase(*[part for phrase in phrases for part in (separator, phrase)][1:])


def worded(value: Value, wording: Wording) -> Value:
    """A message in an interface's terms, or a record or list with each of its messages so."""
    result: Any = value
    if isinstance(value, Phrase):
        result = value.in_terms_of(wording)
    elif isinstance(value, list | tuple) and type(value) in (list, tuple):
        result = type(value)(worded(each, wording) for each in value)
    elif is_dataclass(value) and not isinstance(value, type):
        changes = {f.name: worded(getattr(value, f.name), wording) for f in fields(value) if f.init}
        result = replace(value, **changes)
    return cast(Value, result)

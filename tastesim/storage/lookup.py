"""Finding users, items and tags by the names that people type."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import starmap
from typing import Any

from sqlalchemy import Connection, Table, bindparam, func, null, or_, select

from tastesim.errors import UnknownNameError
from tastesim.storage.dialects import Query
from tastesim.storage.schema.tables import item_tags, items, users
from tastesim.text import clean_name, quoted

SUGGESTIONS = 5
_FEW = 10  # names; for more, an index of the table is quicker than a search for each


@dataclass(frozen=True, slots=True)
class Named:
    id: int
    name: str
    title: str | None

    @property
    def label(self) -> str:
        return self.title or self.name


def find_user(connection: Connection, name: str) -> Named:
    return find(connection, users, name)


def find_item(connection: Connection, name: str) -> Named:
    return find(connection, items, name)


def find(connection: Connection, table: Table, name: str) -> Named:
    return find_all(connection, table, [name])[0]


def find_all(connection: Connection, table: Table, names: Sequence[str]) -> list[Named]:
    """`find` for each name. Many that are not exact cost one reading of the table."""
    index: dict[str, list[Named]] = {}

    def indexed(name: str) -> list[Named]:
        if not index:
            for row in starmap(Named, connection.execute(_listing(table))):
                for key in {folded(row.name), folded(row.label)}:
                    index.setdefault(key, []).append(row)
        return index.get(folded(name), [])

    found = []
    for name in names:
        row = match(connection, table, name, indexed if len(names) > _FEW else None)
        if row is None:
            search = "tastesim search" + (" --items" if table is items else "")
            advice = f"`{search}` finds names, and `tastesim rate` adds one."
            other = users if table is items else items
            if connection.execute(_exact(other), {"name": str(name)}).first():
                advice = f"That is the name of one of the {other.name}: see the command's --help."
            raise _unknown(_kind(table), str(name), _labels(connection, table), advice)
        found.append(row)
    return found


def match(
    connection: Connection,
    table: Table,
    name: str,
    candidates: Callable[[str], list[Named]] | None = None,
) -> Named | None:
    """The exact name, else a unique match ignoring case, else a unique title."""
    typed, name = str(name), clean_name(str(name), f"{_kind(table)} name")
    for spelling in dict.fromkeys((typed, name)):  # raw SQL may store a name that is not clean
        if exact := connection.execute(_exact(table), {"name": spelling}).first():
            return Named(*exact)
    key = folded(name)
    if candidates:
        rows = candidates(name)
    else:
        # SQL's lower() is sure only of ASCII, so other names are compared here.
        narrowed = _lowered(table) if name.isascii() else _listing(table)
        rows = [Named(*row) for row in connection.execute(narrowed, {"name": key})]
    for found in (
        [row for row in rows if folded(row.name) == key],
        [row for row in rows if row.title == name],
        [row for row in rows if row.title and folded(row.title) == key],
    ):
        if len(found) == 1:
            return found[0]
        if found:
            names = [row.name for row in found[:SUGGESTIONS]]
            raise UnknownNameError(
                f"{quoted(name)} fits {len(found)} {table.name}. "
                f"Name one exactly: {', '.join(map(quoted, names))}.",
                suggestions=names,
            )
    return None


def find_or_add(connection: Connection, table: Table, name: str) -> tuple[Named, bool]:
    """The row for a name, and whether it is new."""
    if found := match(connection, table, name):
        return found, False
    name = clean_name(str(name))
    added = connection.execute(table.insert().returning(table.c.id), {"name": name})
    return Named(added.scalar_one(), name, None), True


def lookalikes(connection: Connection, table: Table, name: str) -> list[str]:
    """The names or titles for which `name` may be a slip of the hand."""
    digits = re.findall(r"\d", name)
    # Ids, sequels and remakes differ by a digit on purpose.
    others = [
        text
        for text in _labels(connection, table)
        if text != name and (not digits or re.findall(r"\d", text) == digits)
    ]
    return _close(name, others, cutoff=0.7)


def _labels(connection: Connection, table: Table) -> list[str]:
    return [text for row in connection.execute(_listing(table)) for text in row[1:] if text]


def find_tag(connection: Connection, tag: str) -> list[str]:
    """Every stored spelling of a tag."""
    stored = all_tags(connection)
    key = folded(clean_name(str(tag), "tag"))
    if found := [spelling for spelling in stored if folded(spelling) == key]:
        return found
    known = ", ".join(map(quoted, stored[:20]))
    advice = f"The tags include {known}." if stored else "Add tags with `import --catalog FILE`."
    raise _unknown("tag", str(tag), stored, advice)


def all_tags(connection: Connection) -> Sequence[str]:
    return sorted(connection.scalars(select(item_tags.c.tag).distinct()))


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _kind(table: Table) -> str:
    return table.name.removesuffix("s")


@cache
def _listing(table: Table) -> Query:
    title: Any = table.c.get("title", null().label("title"))
    return select(table.c.id, table.c.name, title).order_by(table.c.id)


@cache
def _exact(table: Table) -> Query:
    return _listing(table).where(table.c.name == bindparam("name"))


@cache
def _lowered(table: Table) -> Query:
    texts = [table.c[name] for name in ("name", "title") if name in table.c]
    return _listing(table).where(or_(*(func.lower(text) == bindparam("name") for text in texts)))


def _close(name: str, known: Sequence[str], cutoff: float = 0.6) -> list[str]:
    from difflib import get_close_matches

    key = folded(name.strip())
    spelled = {folded(text): text for text in reversed(known)}
    words = key.split()
    containing = sorted((text for text in spelled if all(word in text for word in words)), key=len)
    # difflib is slow on a long list, and a typo seldom hits both ends of a name.
    likely = [
        text for text in spelled if len(spelled) < 5_000 or text[0] == key[0] or text[-1] == key[-1]
    ]
    close = containing[:SUGGESTIONS] if len(key) > 2 else []
    close = close or get_close_matches(key[:100], likely[:20_000], SUGGESTIONS, cutoff)
    return [spelled[text] for text in close]


def _unknown(kind: str, name: str, known: Sequence[str], advice: str) -> UnknownNameError:
    if suggestions := _close(name, known):
        advice = f"Did you mean {' or '.join(map(quoted, suggestions))}?"
    return UnknownNameError(
        f"There is no {kind} named {quoted(name)}. {advice}", suggestions=suggestions
    )

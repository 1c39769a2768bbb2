"""An item's description and its vector: checking them, and the text that each is stored as."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing

from sqlalchemy import Connection, select

from tastesim.errors import InputError, LimitError
from tastesim.storage.schema.tables import item_content, items
from tastesim.text import counted, quoted, refuse_unstorable

DESCRIPTION, VECTOR = FIELDS = ("description", "vector")
MAX_DESCRIPTION = 100_000  # characters
MAX_VECTOR = 4_096  # numbers


def checked_description(given: object) -> str | None:
    """None for a blank one."""
    if not isinstance(given, str):
        raise InputError("The description is not text.", "Give text.")
    if len(text := given.strip()) > MAX_DESCRIPTION:
        raise LimitError(
            f"The description has {len(text):,} characters, so it was refused.",
            f"Shorten it to {MAX_DESCRIPTION:,} or fewer.",
        )
    refuse_unstorable(text, DESCRIPTION)
    return text or None


def cut_description(text: str) -> str | None:
    return checked_description(text.strip()[:MAX_DESCRIPTION])


def cut_note(names: Iterable[str]) -> str:
    first, *others = dict.fromkeys(names)
    count = counted(1 + len(others), "description")
    return f"Cut {count} to {MAX_DESCRIPTION:,} characters, such as that of {quoted(first)}."


def checked_vector(given: object) -> str | None:
    """A list, an array or its JSON, as compact JSON. None for a blank or empty one."""
    floats = _floats(given)
    return json.dumps(floats, separators=(",", ":")) if floats else None


def _floats(given: object) -> list[float]:
    numbers = given.tolist() if hasattr(given, "tolist") else given
    try:
        numbers = json.loads(numbers.strip() or "[]") if isinstance(numbers, str) else numbers
        if not isinstance(numbers, list | tuple) or {str, bool} & set(map(type, numbers)):
            raise TypeError
        floats = list(map(float, numbers))
    except (TypeError, ValueError, OverflowError, RecursionError):
        raise InputError(
            "The vector is not a list of finite numbers.", "Write it as in [0.12, -0.5, 0.33]."
        ) from None
    if len(floats) > MAX_VECTOR:
        raise LimitError(
            f"The vector has {len(floats):,} numbers.", f"Give {MAX_VECTOR:,} or fewer."
        )
    if not all(map(math.isfinite, floats)):
        raise InputError("The vector has a number that is not finite.", "Compute it again.")
    return floats


def numbers_of(stored: str) -> list[float] | None:
    """None if there is no vector, or if raw SQL has stored something that is none."""
    try:
        return _floats(stored) or None
    except InputError:
        return None


def require_one_length(
    connection: Connection, vectors: Mapping[str, str | None], places: Mapping[str, str]
) -> None:
    """Refuse these items' new vectors, unless all vectors would then have the same length.

    `places` says where in its source an item's vector stands.
    """
    lengths = {name: text.count(",") + 1 for name, text in vectors.items() if text}
    if not lengths:
        return
    row = item_content.c
    stored = select(items.c.name, row.value).join(item_content).where(row.field == VECTOR)
    with closing(connection.execute(stored.limit(len(vectors) + 1))) as rows:
        staying = next((text for name, text in rows if name not in vectors), None)
    usual = staying.count(",") + 1 if staying else Counter(lengths.values()).most_common()[0][0]
    for name, length in lengths.items():
        if length != usual:
            place = f"{places[name]}: " if name in places else ""
            raise InputError(
                f"{place}The vector of {quoted(name)} has {counted(length, 'number')}, and the "
                f"others have {usual:,}. Nothing was changed.",
                "Make all with one model. To change the model, import every vector at once.",
            )

"""What the host sets up for guests: the questionnaire, and the pinned method and metric."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from tastesim.storage.dialects import ordered_join
from tastesim.storage.lookup import case_twins, find_or_add
from tastesim.storage.schema.tables import items, pins, questionnaire
from tastesim.storage.unused import remove_if_unused

MAX_QUESTIONS = 100  # more than anyone rates on one screen


@dataclass(frozen=True, slots=True)
class Question:
    item_name: str
    title: str | None


@dataclass(frozen=True, slots=True)
class Lesson:
    """The page's questionnaire, and its method and metric where they are pinned."""

    questions: tuple[Question, ...]
    method: str | None
    metric: str | None


_QUESTIONS = (
    select(items.c.name, items.c.title)
    .select_from(ordered_join(questionnaire, items, items.c.id == questionnaire.c.item_id))
    .order_by(questionnaire.c.place)
)


def read_lesson(connection: Connection) -> Lesson:
    pinned = {row.name: row.value for row in connection.execute(select(pins))}
    questions = tuple(Question(*row) for row in connection.execute(_QUESTIONS))
    return Lesson(questions, pinned.get("method"), pinned.get("metric"))


def set_questions(connection: Connection, names: Sequence[str]) -> None:
    earlier = connection.execute(questionnaire.delete().returning(questionnaire)).all()
    added = {row.item_id for row in earlier if row.added}
    rows: dict[int, dict[str, int]] = {}
    for name in names:
        twins = case_twins(connection, items, name)  # `phoenix` means Phoenix
        item, is_new = find_or_add(connection, items, twins[0] if twins else name)
        row = {"item_id": item.id, "place": len(rows), "added": is_new or item.id in added}
        rows.setdefault(item.id, row)
    if rows:
        connection.execute(questionnaire.insert(), list(rows.values()))
    for item_id in added - rows.keys():  # a typo leaves nothing behind
        remove_if_unused(connection, items, item_id)


def set_pins(connection: Connection, **values: str | None) -> None:
    connection.execute(pins.delete())
    if rows := [{"name": name, "value": value} for name, value in values.items() if value]:
        connection.execute(pins.insert(), rows)

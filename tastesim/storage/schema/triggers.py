"""The triggers that both stores have: what a write may not do, and what writing to a view does.

Each store's own `triggers.py` adds those that keep the totals, which the two do differently.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tastesim.storage.schema import tables
from tastesim.storage.schema.tables import MAX_SHELF_LENGTH, event_kinds, events, settings

PREFIX = "tastesim_"
NAME_IS_TEXT = "a name must be text"
ID_IS_NEW = "ids are never reused: leave id out, and a new one is given"


class Refusal(NamedTuple):
    """A step that fails the write with a message, if a SQL condition holds."""

    message: str
    condition: str = "TRUE"


Step = str | Refusal


class Trigger(NamedTuple):
    event: str  # such as "BEFORE INSERT OR UPDATE ON ratings"
    steps: Sequence[Step]
    condition: str = ""
    scope: str = "FOR EACH ROW"


class Spelling(NamedTuple):
    """One store's SQL for the few things that differ. `{}` stands for a value."""

    trimmed: str  # a name without the blanks around it
    stored_time: str  # a view's time as the tables keep it
    now: str
    random_integer: str


def definitions(triggers: Iterable[Trigger]) -> Iterator[tuple[str, str, list[Step]]]:
    """The name, the heading and the steps for each CREATE TRIGGER.

    Each is for one operation, as SQLite requires. Triggers with the same heading become one, which
    runs their steps in the order given.
    """
    merged = defaultdict[tuple[str, str], list[Step]](list)
    for event, steps, condition, scope in triggers:
        [(timing, operations, table)] = re.findall(r"(BEFORE|AFTER|INSTEAD OF) (.+) ON (.+)", event)
        for operation in operations.split(" OR "):
            name = f"{table.removeprefix(PREFIX)}_{timing.split()[0]}_{operation.split()[0]}"
            when = f" WHEN ({condition})" if condition else ""
            merged[name.lower(), f"{timing} {operation} ON {table} {scope}{when}"] += steps
    numbers = Counter[str]()
    for (name, heading), steps in merged.items():
        numbers[name] += 1
        yield f"{PREFIX}{name}_{numbers[name]}", heading, steps


def shared_triggers(spelling: Spelling) -> Iterator[Trigger]:
    yield from _name_triggers()
    yield from _check_triggers()
    yield from _view_triggers(spelling)
    # Deleting an item deletes its prior, and processes must then read the model again.
    renewal = (
        f"UPDATE {tables.models} SET version = {spelling.random_integer} "
        "WHERE name = 'items' AND generation = OLD.generation"
    )
    yield Trigger(f"AFTER DELETE ON {tables.stored_table(tables.item_priors)}", [renewal])


def _name_triggers() -> Iterator[Trigger]:
    moved = Refusal("an id never changes: change the name instead", "NEW.id <> OLD.id")
    for owner, keys in (("users", tables.user_keys), ("items", tables.item_keys)):
        yield Trigger(f"BEFORE UPDATE ON {owner}", [moved])
        # An empty key marks a name whose search keys Python has yet to compute.
        yield Trigger(
            f"AFTER INSERT OR UPDATE ON {owner}",
            [
                f"DELETE FROM {keys} WHERE {keys.c[0].name} = NEW.id",
                f"INSERT INTO {keys} VALUES (NEW.id, '', '')",
            ],
        )


def _unknown(side: str, view: str = "named_ratings") -> Refusal:
    return Refusal(
        f"no such {side}: insert into {view}, which adds unknown names",
        f"NOT EXISTS (SELECT 1 FROM {side}s WHERE id = NEW.{side}_id)",
    )


_BAD_RATING = [
    Refusal(
        "a rating must be a finite number, at most 1e9 in size",
        "NOT coalesce(NEW.rating BETWEEN -1e9 AND 1e9, FALSE)",
    ),
    Refusal(
        "this database holds likes: the rating must be 1",
        f"NEW.rating <> 1 AND (SELECT likes FROM {settings})",
    ),
    Refusal(
        "the rating is outside the scale: correct it, or set another with tastesim config scale",
        "(SELECT NEW.rating NOT BETWEEN coalesce(scale_low, accepts_low) "
        f"AND coalesce(scale_high, accepts_high) FROM {settings})",
    ),
]
_BAD_ROWS = {
    "ratings": [_unknown("user"), _unknown("item")],
    "hidden_items": [_unknown("user"), _unknown("item")],
    "item_tags": [_unknown("item")],
    "item_attributes": [_unknown("item")],
    "item_content": [_unknown("item")],
    "events": [
        _unknown("user", "named_events"),
        _unknown("item", "named_events"),
        Refusal(
            "no such kind of event: see event_kinds, and add one with tastesim kinds KIND WEIGHT",
            f"NOT EXISTS (SELECT 1 FROM {event_kinds} WHERE kind = NEW.kind)",
        ),
        Refusal(
            "an amount must be a finite number from 0 to 1e9: to subtract, add a refund",
            "NOT coalesce(NEW.amount BETWEEN 0 AND 1e9, FALSE)",
        ),
        Refusal(
            "a value must be NULL or a finite number from 0 to 1e12: to subtract, add a refund",
            "NEW.value NOT BETWEEN 0 AND 1e12",
        ),
    ],
    "impressions": [
        _unknown("user", "named_impressions"),
        Refusal(
            "no such item: insert into named_impressions, which adds unknown names",
            "NEW.item_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM items WHERE id = NEW.item_id)",
        ),
        Refusal(
            f"a shelf must be named by 1 to {MAX_SHELF_LENGTH} characters",
            f"NOT coalesce(length(trim(NEW.shelf)) BETWEEN 1 AND {MAX_SHELF_LENGTH}, FALSE)",
        ),
        Refusal("an arm is treatment, control or NULL", "NEW.arm NOT IN ('treatment', 'control')"),
        Refusal("a rank must be NULL or a number from 0 to 1e9", "NEW.rank NOT BETWEEN 0 AND 1e9"),
    ],
}
ONE_ROW_OF_SETTINGS = Refusal("there is one row of settings: UPDATE it, to NULL for a default")


def _check_triggers() -> Iterator[Trigger]:
    for table, refusals in _BAD_ROWS.items():
        yield Trigger(f"BEFORE INSERT OR UPDATE ON {table}", refusals)
    yield Trigger("BEFORE INSERT ON ratings", _BAD_RATING)
    # A stored rating that lies outside the scale may still be moved or given a date.
    is_changed = "coalesce(NEW.rating <> OLD.rating, TRUE)"
    yield Trigger("BEFORE UPDATE ON ratings", _BAD_RATING, is_changed)
    in_use = Refusal(
        "events of that kind are stored: delete them first",
        f"EXISTS (SELECT 1 FROM {events} WHERE kind = OLD.kind)",
    )
    yield Trigger(f"BEFORE DELETE ON {event_kinds}", [in_use])
    yield Trigger(f"BEFORE UPDATE ON {event_kinds}", [in_use], "NEW.kind <> OLD.kind")
    yield Trigger(f"BEFORE INSERT OR DELETE ON {settings}", [ONE_ROW_OF_SETTINGS])
    too_narrow = Refusal(
        "stored ratings lie outside that scale: correct them first",
        "(NEW.likes OR NEW.scale_low IS NOT NULL) AND EXISTS (SELECT 1 FROM ratings "
        "WHERE rating NOT BETWEEN NEW.scale_low AND NEW.scale_high OR (NEW.likes AND rating <> 1))",
    )
    yield Trigger(f"BEFORE UPDATE OF likes, scale_low, scale_high ON {settings}", [too_narrow])


WRITABLE_VIEWS = ("named_ratings", "named_events", "named_impressions")


def _view_triggers(spelling: Spelling) -> Iterator[Trigger]:
    def new_name(side: str) -> str:
        return spelling.trimmed.format(f"NEW.{side}_name")

    def id_of(side: str, name: str) -> str:
        return f"(SELECT id FROM {side}s WHERE name = {name})"

    sides, stored_time = ("user", "item"), spelling.stored_time.format
    # In SQLite, INSERT OR IGNORE would yield to a client's OR REPLACE, and replace the user.
    add_names = [
        f"INSERT INTO {side}s (name) SELECT {new_name(side)} "
        f"WHERE {id_of(side, new_name(side))} IS NULL ON CONFLICT (name) DO NOTHING"
        for side in sides
    ]
    new_pair = ", ".join(id_of(side, new_name(side)) for side in sides)
    old_pair = " AND ".join(f"{side}_id = {id_of(side, f'OLD.{side}_name')}" for side in sides)

    columns = "(user_id, item_id, rating, rated_at)"
    rating = f"({new_pair}, NEW.rating, {stored_time('NEW.rated_at')})"
    set_rating = (
        f"INSERT INTO ratings {columns} VALUES {rating} ON CONFLICT (user_id, item_id) "
        "DO UPDATE SET rating = excluded.rating, rated_at = excluded.rated_at"
    )
    change_rating = f"UPDATE ratings SET {columns} = {rating} WHERE {old_pair}"
    yield Trigger("INSTEAD OF INSERT ON named_ratings", [*add_names, set_rating])
    yield Trigger("INSTEAD OF UPDATE ON named_ratings", [*add_names, change_rating])
    yield Trigger("INSTEAD OF DELETE ON named_ratings", [f"DELETE FROM ratings WHERE {old_pair}"])

    time = stored_time(f"coalesce(NEW.occurred_at, {spelling.now})")
    add_event = (
        "INSERT INTO events (user_id, item_id, kind, amount, occurred_at, value) "
        f"VALUES ({new_pair}, NEW.kind, coalesce(NEW.amount, 1), {time}, NEW.value)"
    )
    yield Trigger("INSTEAD OF INSERT ON named_events", [*add_names, add_event])
    same_event = (
        f"DELETE FROM events WHERE {old_pair} AND kind = OLD.kind AND amount = OLD.amount "
        "AND coalesce(value, -1) = coalesce(OLD.value, -1)"
    )
    yield Trigger(
        "INSTEAD OF DELETE ON named_events",
        [  # With one statement for both cases, neither could use the index on the time.
            f"{same_event} AND occurred_at = {stored_time('OLD.occurred_at')}",
            f"{same_event} AND occurred_at IS NULL AND OLD.occurred_at IS NULL",
        ],
    )

    add_user, add_item = add_names
    add_any_item = add_item.replace(" WHERE (", " WHERE NEW.item_name IS NOT NULL AND (", 1)
    time = stored_time(f"coalesce(NEW.shown_at, {spelling.now})")
    add_impression = (
        "INSERT INTO impressions (shelf, arm, user_id, item_id, rank, shown_at) "
        f"VALUES ({spelling.trimmed.format('NEW.shelf')}, NEW.arm, {new_pair}, NEW.rank, {time})"
    )
    yield Trigger(
        "INSTEAD OF INSERT ON named_impressions", [add_user, add_any_item, add_impression]
    )
    same_impression = (
        f"DELETE FROM impressions WHERE user_id = {id_of('user', 'OLD.user_name')} "
        f"AND shelf = OLD.shelf AND shown_at = {stored_time('OLD.shown_at')} "
        f"AND coalesce(item_id, 0) = coalesce({id_of('item', 'OLD.item_name')}, 0) "
        "AND coalesce(arm, '') = coalesce(OLD.arm, '') "
        "AND coalesce(rank, -1) = coalesce(OLD.rank, -1)"
    )
    yield Trigger("INSTEAD OF DELETE ON named_impressions", [same_impression])

"""SQLite triggers that keep the tables right whichever client writes.

Other clients run with foreign keys off, so the triggers do that work too: no row is ever orphaned,
and no query has to allow for one. `derived_triggers.py` has those that keep the derived tables.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product

from sqlalchemy import Connection

from tastesim.storage.schema import named_writes, refusals, tables
from tastesim.storage.schema.tables import keys_pending
from tastesim.storage.sqlite.derived_triggers import (
    PREFIX,
    Trigger,
    derived_triggers,
    scratch_definitions,
)

_BLANKS = "char(9, 10, 11, 12, 13, 32, 160)"
# REPLACE runs no delete trigger, so the users and items that it may remove are noted here first.
_DISPLACED = f"{PREFIX}displaced"


def install(connection: Connection) -> None:
    for definition in _definitions():
        connection.exec_driver_sql(definition)


@cache
def _definitions() -> list[str]:
    return [
        f"CREATE TABLE IF NOT EXISTS {_DISPLACED} (owner, id)",
        *scratch_definitions(),
        *(
            f"CREATE TRIGGER {PREFIX}{name} {event} BEGIN\n  " + ";\n  ".join(body) + ";\nEND"
            for name, event, body in _triggers()
        ),
    ]


def drop(connection: Connection) -> None:
    ours = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB ?"
    for name in connection.exec_driver_sql(ours, (f"{PREFIX}*",)).scalars().all():
        connection.exec_driver_sql(f'DROP TRIGGER "{name}"')


def _triggers() -> Iterator[Trigger]:
    yield from _owner_triggers("users")
    yield from _owner_triggers("items")
    yield from _check_triggers()
    yield from _time_triggers("ratings", "rated_at", "user_id", "item_id")
    yield from _time_triggers("events", "occurred_at", "id")
    yield from _named_triggers()
    yield from derived_triggers()
    renewal = tables.renew_version("abs(random() % 2147483647)")
    for table, event in product(tables.HELD_IN_MEMORY, ("INSERT", "UPDATE", "DELETE")):
        yield f"{table}_{event.lower()}", f"AFTER {event} ON {table}", [renewal]


def _refuse(message: str, when: str = "1") -> str:
    return f"SELECT RAISE(ABORT, '{message}') WHERE {when}"


def _text_checks(*columns: str) -> list[str]:
    """SQLite stores any bytes as text, as from a Latin-1 file, and Python cannot read them back."""
    checks = []
    for column in columns:
        value = f"NEW.{column}"
        misspelled = (
            f"WITH RECURSIVE tails(rest) AS (SELECT {value} UNION ALL SELECT substr(rest, 2) "
            "FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' "
            "AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))"
        )
        bad = (
            f"typeof({value}) = 'blob' OR instr({value}, char(0)) "
            f"OR ({value} GLOB '*[^ -~]*' AND EXISTS ({misspelled}))"
        )
        checks.append(_refuse(f"a {column} must be text, in UTF-8", bad))
    return checks


def _owner_triggers(owner: str) -> Iterator[Trigger]:
    """Deleting or replacing a user or an item takes all their rows along."""
    dependents = [
        (table.name, key.parent.name)
        for table in tables.metadata.tables.values()
        for key in table.foreign_keys
        if key.column.table.name == owner
    ]
    if owner == "items":  # a client that empties sqlite_sequence has ids given out again
        dependents.append((tables.item_weights.name, "source_id"))
    notes = f"{_DISPLACED} WHERE owner = '{owner}'"
    gone = f"NOT EXISTS (SELECT 1 FROM {owner} WHERE id = OLD.id)"
    note = (
        f"INSERT INTO {_DISPLACED} SELECT '{owner}', id FROM {owner} "
        "WHERE name = NEW.name AND id <> NEW.id"
    )
    text = [
        _refuse(refusals.NAME_IS_TEXT, "typeof(NEW.name) <> 'text'"),
        *_text_checks("name", *(["title"] if owner == "items" else [])),
    ]
    reused = _refuse(
        refusals.ID_IS_NEW,
        f"NEW.id <> -1 AND NEW.id <= coalesce("
        f"(SELECT seq FROM sqlite_sequence WHERE name = '{owner}'), "
        f"(SELECT max(id) FROM {owner}), 0) "
        f"AND NOT EXISTS (SELECT 1 FROM {owner} WHERE id = NEW.id AND name = NEW.name)",
    )
    # OR IGNORE skips the CHECK and still moves the counter, after which no id is left.
    large = _refuse("an id is at most 2147483647", "NEW.id > 2147483647")
    moved = _refuse(*refusals.MOVED_ID)
    yield f"{owner}_check_insert", f"BEFORE INSERT ON {owner}", [*text, large, reused, note]
    yield f"{owner}_check_update", f"BEFORE UPDATE ON {owner}", [*text, moved, note]
    for event in ("INSERT", "UPDATE"):
        after = [f"DELETE FROM {notes}", *keys_pending(owner)]
        yield f"{owner}_{event.lower()}", f"AFTER {event} ON {owner}", after
    deleted = f"INSERT INTO {_DISPLACED} VALUES ('{owner}', OLD.id)"
    yield f"{owner}_delete", f"AFTER DELETE ON {owner}", [deleted, f"DELETE FROM {notes}"]
    yield (
        f"{owner}_cascade",
        f"AFTER DELETE ON {_DISPLACED} WHEN OLD.owner = '{owner}' AND {gone}",
        [f"DELETE FROM {table} WHERE {key} = OLD.id" for table, key in dependents],
    )


def _check_triggers() -> Iterator[Trigger]:
    known = [_refuse(*each) for each in refusals.unknown_owners()]
    values = [_refuse(*each) for each in refusals.BAD_RATINGS]
    checks = {
        "ratings": known,
        "hidden_items": known,
        "item_tags": [known[1], *_text_checks("tag")],
        "item_attributes": [known[1], *_text_checks("name", "value")],
        "events": [_refuse(*each) for each in refusals.BAD_EVENTS],
        "event_kinds": _text_checks("kind"),
    }
    for table, body in checks.items():
        for event in ("INSERT", "UPDATE"):
            yield f"{table}_check_{event.lower()}", f"BEFORE {event} ON {table}", body
    yield "rating_insert", "BEFORE INSERT ON ratings", values
    # An old outlier may be moved or dated. Only a new value has to fit the scale.
    yield "rating_update", "BEFORE UPDATE ON ratings WHEN NEW.rating IS NOT OLD.rating", values
    in_use = [_refuse(*refusals.KIND_IN_USE)]
    yield "kind_delete", "BEFORE DELETE ON event_kinds", in_use
    yield "kind_rename", "BEFORE UPDATE ON event_kinds WHEN NEW.kind IS NOT OLD.kind", in_use
    one_row = [_refuse(refusals.ONE_ROW_OF_SETTINGS)]
    for event in ("INSERT", "DELETE"):
        yield f"settings_{event.lower()}", f"BEFORE {event} ON {tables.settings}", one_row
    yield (
        "settings_update",
        f"BEFORE UPDATE OF likes, scale_low, scale_high ON {tables.settings}",
        [_refuse(*refusals.SCALE_TOO_NARROW)],
    )


def _time_triggers(table: str, column: str, *key: str) -> Iterator[Trigger]:
    """Refuse what is no time, and store each time in one form, which sorts as text."""
    given = f"NEW.{column}"
    time = (
        f"CASE WHEN typeof({given}) = 'text' THEN datetime({given}) "
        f"ELSE datetime({given}, 'unixepoch') END"
    )
    # datetime() also takes the year 0, a bare time and February 30, which some versions keep and
    # others turn into March 1. A day survives arithmetic on every version only if it exists.
    day = f"substr({given}, 1, 10)"
    is_day = f"typeof({given}) <> 'text' OR {given} LIKE 'now' OR date({day}, '+0 days') = {day}"
    # The shell imports NULL as ''.
    is_bad = (
        f"{given} <> '' AND NOT coalesce({time} >= '0001' AND typeof({given}) <> 'blob' "
        f"AND ({is_day}), FALSE)"
    )
    message = f"{column} must be NULL, a time such as 2024-03-09 18:02:11, or seconds since 1970"
    same_row = " AND ".join(f"{name} = NEW.{name}" for name in key)
    tidy = f"UPDATE {table} SET {column} = datetime({time}, '+0 days') WHERE {same_row}"
    untidy = f"WHEN {given} IS NOT datetime({given}, '+0 days')"
    for name, event in (("insert", "INSERT"), ("update", f"UPDATE OF {column}")):
        yield f"{table}_time_{name}", f"BEFORE {event} ON {table}", [_refuse(message, is_bad)]
        yield f"{table}_tidy_{name}", f"AFTER {event} ON {table} {untidy}", [tidy]


def _named_triggers() -> Iterator[Trigger]:
    views = named_writes.steps_by_view(f"trim({{}}, {_BLANKS})", "datetime('now')")
    for view, operations in views.items():
        for event, body in operations.items():
            yield f"{view}_{event.lower()}", f"INSTEAD OF {event} ON {view}", body

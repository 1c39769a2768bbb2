"""SQLite triggers that keep the tables right whichever client writes.

Other clients run with foreign keys off, so the triggers do that work too: no row is ever orphaned,
and no query has to allow for one.
"""

from collections.abc import Iterator
from functools import cache

from sqlalchemy import ClauseElement, Connection, Dialect, Integer, literal_column, select
from sqlalchemy.dialects import sqlite

from tastesim.storage.dialects import render
from tastesim.storage.schema import named_writes, refusals, tables
from tastesim.storage.schema.totals import TOTALS, recount

PREFIX = "tastesim_"
_BLANKS = "char(9, 10, 11, 12, 13, 32, 160)"
_TIME = (
    "CASE WHEN typeof(NEW.rated_at) = 'text' THEN datetime(NEW.rated_at) "
    "ELSE datetime(NEW.rated_at, 'unixepoch') END"
)
# datetime() also takes the year 0, February 30 and a bare time. The shell imports NULL as ''.
_BAD_TIME = (
    f"NEW.rated_at <> '' AND NOT coalesce({_TIME} >= '0001' AND {_TIME} = datetime({_TIME}, "
    "'+0 days') AND typeof(NEW.rated_at) <> 'blob' AND NEW.rated_at NOT GLOB '??:*', FALSE)"
)


def install(connection: Connection) -> None:
    for definition in _definitions():
        connection.exec_driver_sql(definition)


@cache
def _definitions() -> list[str]:
    return [
        f"CREATE TRIGGER {PREFIX}{name} {event} BEGIN\n  " + ";\n  ".join(body) + ";\nEND"
        for name, event, body in _triggers(sqlite.dialect())
    ]


def drop(connection: Connection) -> None:
    ours = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB ?"
    for name in connection.exec_driver_sql(ours, (f"{PREFIX}*",)).scalars().all():
        connection.exec_driver_sql(f'DROP TRIGGER "{name}"')


Trigger = tuple[str, str, list[str]]


def _triggers(dialect: Dialect) -> Iterator[Trigger]:
    yield from _owner_triggers("users")
    yield from _owner_triggers("items")
    yield from _rating_triggers(dialect)
    yield from _named_rating_triggers()
    yield from _settings_triggers()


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


def _settings_triggers() -> Iterator[Trigger]:
    one_row = _refuse(refusals.ONE_ROW_OF_SETTINGS)
    for event in ("INSERT", "DELETE"):
        yield f"settings_{event.lower()}", f"BEFORE {event} ON {tables.settings}", [one_row]
    yield (
        "settings_update",
        f"BEFORE UPDATE OF likes, scale_low, scale_high ON {tables.settings}",
        [_refuse(*refusals.SCALE_TOO_NARROW)],
    )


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
    notes = f"{tables.displaced} WHERE owner = '{owner}'"
    gone = f"NOT EXISTS (SELECT 1 FROM {owner} WHERE id = OLD.id)"
    note = (
        f"INSERT INTO {tables.displaced} SELECT '{owner}', id FROM {owner} "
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
        yield f"{owner}_{event.lower()}", f"AFTER {event} ON {owner}", [f"DELETE FROM {notes}"]
    deleted = f"INSERT INTO {tables.displaced} VALUES ('{owner}', OLD.id)"
    yield f"{owner}_delete", f"AFTER DELETE ON {owner}", [deleted, f"DELETE FROM {notes}"]
    yield (
        f"{owner}_cascade",
        f"AFTER DELETE ON {tables.displaced} WHEN OLD.owner = '{owner}' AND {gone}",
        [f"DELETE FROM {table} WHERE {key} = OLD.id" for table, key in dependents],
    )


def _rating_triggers(dialect: Dialect) -> Iterator[Trigger]:
    known = [_refuse(*each) for each in refusals.UNKNOWN_OWNERS]
    checks = [
        *(_refuse(*each) for each in refusals.BAD_RATINGS),
        _refuse(
            "rated_at must be NULL, a time such as 2024-03-09 18:02:11, or seconds since 1970",
            _BAD_TIME,
        ),
    ]
    dated = "WHEN NEW.rated_at IS NOT NULL"
    tidy_time = (
        f"UPDATE ratings SET rated_at = {_TIME} "
        f"WHERE user_id = NEW.user_id AND item_id = NEW.item_id AND rated_at IS NOT {_TIME}"
    )
    for event in ("INSERT", "UPDATE"):
        name = event.lower()
        tag_checks = [known[1], *_text_checks("tag")]
        yield f"tags_check_{name}", f"BEFORE {event} ON {tables.item_tags}", tag_checks
        yield f"ratings_check_{name}", f"BEFORE {event} ON ratings", checks
        yield f"ratings_time_{name}", f"AFTER {event} ON ratings {dated}", [tidy_time]
        yield f"hidden_check_{name}", f"BEFORE {event} ON {tables.hidden_items}", known
    changed = (
        "WHEN (NEW.user_id, NEW.item_id, NEW.rating) <> (OLD.user_id, OLD.item_id, OLD.rating)"
    )
    yield "ratings_insert", "AFTER INSERT ON ratings", _recounts(dialect, "NEW")
    yield "ratings_update", f"AFTER UPDATE ON ratings {changed}", _recounts(dialect, "OLD", "NEW")
    yield "ratings_delete", "AFTER DELETE ON ratings", _recounts(dialect, "OLD")


def _recounts(dialect: Dialect, *rows: str) -> list[str]:
    steps: list[ClauseElement] = [
        tables.settings.update().values(changes=tables.settings.c.changes + 1)
    ]
    for totals, owner in zip(TOTALS, (tables.users, tables.items), strict=True):
        # An owner that is being deleted is passed over, or each rating would count the rest.
        touched = [literal_column(f"{row}.{totals.c[0].name}", Integer) for row in rows]
        steps += recount(totals, select(owner.c.id).where(owner.c.id.in_(touched)))
    return [render(step, dialect) for step in steps]


def _named_rating_triggers() -> Iterator[Trigger]:
    for event, body in named_writes.steps_by_event(f"trim({{}}, {_BLANKS})").items():
        yield f"named_{event.lower()}", f"INSTEAD OF {event} ON named_ratings", body

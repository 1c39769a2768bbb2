"""SQLite's own triggers, which keep the tables right whichever client writes.

Other clients run with foreign keys off, so the triggers do that work too: no row is ever orphaned,
and no query has to allow for one. The totals, the interests and the scale are kept row by row.

SQLite has no procedures. An empty view with an INSTEAD OF trigger stands in for one: to insert a
row into that view is to call it.
"""

from collections.abc import Iterable, Iterator

from sqlalchemy import ClauseElement, FromClause, case, literal_column, select
from sqlalchemy.dialects import sqlite

from tastesim.storage.dialects import Expression, render
from tastesim.storage.schema import interests, scale_rules, tables, totals
from tastesim.storage.schema.tables import settings
from tastesim.storage.schema.triggers import (
    ID_IS_NEW,
    NAME_IS_TEXT,
    PREFIX,
    Refusal,
    Spelling,
    Step,
    Trigger,
    definitions,
    shared_triggers,
)

_SPELLING = Spelling(
    trimmed="trim({}, char(9, 10, 11, 12, 13, 32, 160))",
    stored_time="{}",
    now="strftime('%Y-%m-%d %H:%M:%f', 'now')",
    random_integer="abs(random() % 2147483647)",
)
_TEXT_COLUMNS = {
    "users": ("name",),
    "items": ("name", "title"),
    "item_tags": ("tag",),
    "item_attributes": ("name", "value"),
    "item_content": ("value",),
    "event_kinds": ("kind",),
    "impressions": ("shelf",),
}
_PAIR = ("user_id", "item_id")
_EVENT = (*_PAIR, "kind", "amount")
_COUNTED = (*_PAIR, "sign", "rating", "interest", "changes")

# INSERT OR REPLACE runs no delete trigger, and a BEFORE trigger cannot tell it from OR IGNORE. So
# the row in the way is copied to a scratch table, and counts as deleted only if the write happens.
_DISPLACED = f"{PREFIX}displaced"  # for users and items
_REPLACEABLE = {"ratings": (_PAIR, (*_PAIR, "rating")), "events": (("id",), ("id", *_EVENT))}


def statements() -> Iterator[str]:
    """Those that create the triggers, and the scratch tables and views that they use."""
    procedures = _procedures()
    scratch = {f"{PREFIX}replaced_{table}": columns for table, (_, columns) in _REPLACEABLE.items()}
    for name, columns in {_DISPLACED: ("owner", "id"), **scratch}.items():
        yield f"DROP TABLE IF EXISTS {name}"
        yield f"CREATE TABLE {name} ({', '.join(columns)})"
    triggers = [*_value_triggers(), *shared_triggers(_SPELLING), *_total_triggers()]
    triggers += [*_owner_triggers("users"), *_owner_triggers("items")]
    for name, (columns, steps) in procedures.items():
        nothing = ", ".join(f"NULL AS {column}" for column in columns)
        yield f"DROP VIEW IF EXISTS {PREFIX}{name}"
        yield f"CREATE VIEW {PREFIX}{name} AS SELECT {nothing} WHERE 0"
        triggers.append(Trigger(f"INSTEAD OF INSERT ON {PREFIX}{name}", steps))
    for name, heading, body in definitions(triggers):
        text = "".join(f"  {_written(step)};\n" for step in body)
        yield f"CREATE TRIGGER {name} {heading} BEGIN\n{text}END"


def _written(step: Step) -> str:
    if isinstance(step, Refusal):
        return f"SELECT RAISE(ABORT, '{step.message}') WHERE {step.condition}"
    return step


def _value_triggers() -> Iterator[Trigger]:
    """SQLite's columns take a value of any type, so triggers check the texts and the times."""
    for owner in ("users", "items"):
        not_text = Refusal(NAME_IS_TEXT, "typeof(NEW.name) <> 'text'")
        yield Trigger(f"BEFORE INSERT OR UPDATE ON {owner}", [not_text])
    for table, columns in _TEXT_COLUMNS.items():
        yield Trigger(f"BEFORE INSERT OR UPDATE ON {table}", [*map(_not_utf8, columns)])
    for table, column in tables.GIVEN_TIMES.items():
        yield from _time_triggers(table, column)


def _not_utf8(column: str) -> Refusal:
    """SQLite stores any bytes as text, as from a Latin-1 file, and Python cannot read them back."""
    value = f"NEW.{column}"
    bad_characters = (
        f"WITH RECURSIVE tails(rest) AS (SELECT {value} UNION ALL SELECT substr(rest, 2) "
        "FROM tails WHERE rest <> '') SELECT 1 FROM tails WHERE rest <> '' "
        "AND substr(rest, 1, 1) NOT IN (char(unicode(rest)), char(65534), char(65535))"
    )
    return Refusal(
        f"a {column} must be text, in UTF-8",
        f"typeof({value}) = 'blob' OR instr({value}, char(0)) "
        f"OR ({value} GLOB '*[^ -~]*' AND EXISTS ({bad_characters}))",
    )


def _time_triggers(table: str, column: str) -> Iterator[Trigger]:
    """Refuse what is no time, and store each time in one form, which sorts as text."""
    given = f"NEW.{column}"
    time = (
        f"CASE WHEN typeof({given}) = 'text' THEN datetime({given}) "
        f"ELSE datetime({given}, 'unixepoch') END"
    )
    # datetime() also takes the year 0, a bare time and February 30, which some versions keep and
    # others turn into March 1. On every version, only a real day is unchanged by adding 0 days.
    day = f"substr({given}, 1, 10)"
    is_day = f"typeof({given}) <> 'text' OR {given} LIKE 'now' OR date({day}, '+0 days') = {day}"
    no_time = Refusal(
        f"{column} must be NULL, a time such as 2024-03-09 18:02:11, or seconds since 1970",
        f"{given} <> '' "  # the sqlite3 shell imports NULL as ''
        f"AND NOT coalesce({time} >= '0001' AND typeof({given}) <> 'blob' AND ({is_day}), FALSE)",
    )
    key = (column.name for column in tables.metadata.tables[table].primary_key)
    tidy = f"UPDATE {table} SET {column} = {_stored_form(given)} WHERE {_is_row('NEW', key)}"
    written = f"INSERT OR UPDATE OF {column} ON {table}"
    yield Trigger(f"BEFORE {written}", [no_time])
    yield Trigger(f"AFTER {written}", [tidy], f"{given} IS NOT {_stored_form(given)}")


def _stored_form(time: str) -> str:
    """`text.time_text` in SQL. SQLite would round a fraction, so its digits are cut as text."""
    dot = f"instr({time}, '.')"
    after = f"substr({time}, {dot} + 1)"
    zone = f"ltrim({after}, '0123456789')"
    digits = f"substr({after}, 1, length({after}) - length({zone}))"
    return (
        f"replace(CASE WHEN typeof({time}) <> 'text' THEN strftime('%Y-%m-%d %H:%M:%f', "
        f"CAST(round({time} * 1e6) AS INTEGER) / 1000 / 1e3, 'unixepoch') "
        f"WHEN {dot} THEN datetime(substr({time}, 1, {dot} - 1) || {zone}, '+0 days') "
        f"|| '.' || substr({digits} || '000', 1, 3) "
        f"ELSE strftime('%Y-%m-%d %H:%M:%f', {time}, '+0 days') END, '.000', '')"
    )


def _is_row(row: str, key: Iterable[str]) -> str:
    return " AND ".join(f"{name} = {row}.{name}" for name in key)


def _owner_triggers(owner: str) -> Iterator[Trigger]:
    """An id is given once, and deleting or replacing a user or an item deletes all their rows."""
    # OR IGNORE skips the table's CHECK and still moves the counter, after which no id is left.
    too_large = Refusal("an id is at most 2147483647", "NEW.id > 2147483647")
    reused = Refusal(
        ID_IS_NEW,
        "NEW.id <> -1 AND NEW.id <= coalesce("  # -1 stands for an id that was left out
        f"(SELECT seq FROM sqlite_sequence WHERE name = '{owner}'), "
        f"(SELECT max(id) FROM {owner}), 0) "
        f"AND NOT EXISTS (SELECT 1 FROM {owner} WHERE id = NEW.id AND name = NEW.name)",
    )
    yield Trigger(f"BEFORE INSERT ON {owner}", [too_large, reused])

    in_the_way = f"SELECT '{owner}', id FROM {owner} WHERE name = NEW.name AND id <> NEW.id"
    note = f"INSERT INTO {_DISPLACED}"
    yield Trigger(f"BEFORE INSERT OR UPDATE ON {owner}", [f"{note} {in_the_way}"])
    yield Trigger(f"AFTER DELETE ON {owner}", [f"{note} VALUES ('{owner}', OLD.id)"])
    # Deleting the notes sets off the last trigger, for each noted row that is really gone.
    clear = f"DELETE FROM {_DISPLACED} WHERE owner = '{owner}'"
    yield Trigger(f"AFTER INSERT OR UPDATE OR DELETE ON {owner}", [clear])
    cascade = [
        f"DELETE FROM {table} WHERE {key.parent.name} = OLD.id"
        for table in tables.metadata.tables.values()
        for key in table.foreign_keys
        if key.column.table.name == owner
    ]
    if owner == "items":  # a client that empties sqlite_sequence has ids given out again
        weights = tables.stored_table(tables.item_weights)
        cascade.append(f"DELETE FROM {weights} WHERE generation IN (0, 1) AND source_id = OLD.id")
    yield Trigger(
        f"AFTER DELETE ON {_DISPLACED}",
        cascade,
        f"OLD.owner = '{owner}' AND NOT EXISTS (SELECT 1 FROM {owner} WHERE id = OLD.id)",
    )


def _new(name: str) -> Expression:
    return literal_column(f"NEW.{name}")


def _new_row(names: Iterable[str]) -> FromClause:
    return select(*(_new(name).label(name) for name in names)).subquery("changed")


def _sql(statement: ClauseElement) -> str:
    return render(statement, sqlite.dialect())


def _call(procedure: str, rows: str) -> str:
    # SQLite compiles a trigger once for each conflict rule that reaches it. An upsert's is ABORT.
    return f"INSERT OR ABORT INTO {PREFIX}{procedure} {rows}"


_RENEW_PAIR = _call("renew", "VALUES (NEW.user_id, NEW.item_id)")


def _procedures() -> dict[str, tuple[tuple[str, ...], list[str]]]:
    """Each one's parameters and steps. A `sign` is 1 for a new row and -1 for a deleted one."""
    dialect, sign, rating = sqlite.dialect(), _new("sign"), _new("rating")
    differences = totals.differences(_new_row(_COUNTED))
    added = tuple(differences.selected_columns.keys())
    new_rating = case((sign > 0, rating))
    counters = scale_rules.update_counters(_new("changes"), sign, new_rating, new_rating)
    add = totals.add_to_totals(dialect, _new_row(added), one_row=True)
    count_event = [
        _sql(interests.add_to_event_totals(dialect, _new_row(_EVENT), sign)),
        _RENEW_PAIR,
        f"UPDATE {settings} SET changes = changes + 1",
    ]
    count = [_call("add", _sql(differences)), _sql(counters.where(rating.is_not(None)))]
    return {
        "count": (_COUNTED, count),
        "add": (added, [*map(_sql, add)]),
        "count_event": ((*_EVENT, "sign"), count_event),
        "renew": (_PAIR, [*map(_sql, interests.renew_interests(select(*map(_new, _PAIR))))]),
    }


def _total_triggers() -> Iterator[Trigger]:
    yield from _counting_triggers("ratings")
    yield from _counting_triggers("events")
    for operation, row, sign in (("INSERT", "NEW", 1), ("DELETE", "OLD", -1)):
        values = f"VALUES ({row}.user_id, {row}.item_id, {sign}, NULL, {row}.interest, 0)"
        yield Trigger(f"AFTER {operation} ON event_interests", [_call("count", values)])
    renew_kind = _call("renew", _sql(interests.pairs_with(_new("kind"))))
    yield Trigger("AFTER INSERT OR UPDATE ON event_kinds", [renew_kind])
    is_redated = "NEW.occurred_at IS NOT OLD.occurred_at"
    yield Trigger("AFTER UPDATE OF occurred_at ON events", [_RENEW_PAIR], is_redated)
    yield Trigger(
        f"AFTER UPDATE OF stored_ratings ON {settings}",
        [*map(_sql, scale_rules.renewals())],
        f"NEW.accepts_low IS NULL OR NEW.stored_ratings < {scale_rules.STORED_FROM}",
    )
    renew_scale = f"UPDATE {settings} SET stored_ratings = stored_ratings"  # by the trigger above
    yield scale_rules.when_cleared(sqlite.dialect(), renew_scale)


def _counting_triggers(table: str) -> Iterator[Trigger]:
    key, columns = _REPLACEABLE[table]
    replaced, is_new_row = f"{PREFIX}replaced_{table}", _is_row("NEW", key)

    def differ(names: Iterable[str]) -> str:
        return " OR ".join(f"NEW.{name} <> OLD.{name}" for name in names)

    def count(row: str, sign: int, changes: int = 1, source: str = "") -> str:
        if table == "events":
            values = ", ".join(f"{row}.{name}" for name in _EVENT)
            return _call("count_event", f"SELECT {values}, {sign} {source}")
        values = f"{row}.user_id, {row}.item_id, {sign}, {row}.rating, NULL, {changes}"
        return _call("count", f"SELECT {values} {source}")

    def renew(*rows: str) -> list[str]:
        """A rating overrides its pair's events, so their interest comes and goes with it."""
        pair = "SELECT user_id, item_id FROM event_totals WHERE {} LIMIT 1"
        return [_call("renew", pair.format(_is_row(r, key))) for r in rows if table == "ratings"]

    clear = f"DELETE FROM {replaced} WHERE 1"  # without a WHERE, it would write a page each time
    copy = f"INSERT INTO {replaced} SELECT {', '.join(columns)} FROM {table} WHERE {is_new_row}"
    in_the_way = f"FROM {replaced} AS gone WHERE {is_new_row}"
    yield Trigger(f"BEFORE INSERT ON {table}", [clear, copy])
    yield Trigger(f"BEFORE UPDATE ON {table}", [clear, copy], differ(key))
    # The new row is counted first, so that the count of ratings never dips below the truth.
    inserted = [count("NEW", 1), count("gone", -1, 0, in_the_way)]
    yield Trigger(f"AFTER INSERT ON {table}", [*inserted, clear, *renew("NEW")])
    updated = [count("NEW", 1), count("OLD", -1, 0)]
    updated += [count("gone", -1, 0, f"{in_the_way} AND ({differ(key)})"), clear]
    yield Trigger(f"AFTER UPDATE ON {table}", [*updated, *renew("OLD", "NEW")], differ(columns))
    deleted = [count("OLD", -1), f"DELETE FROM {replaced} WHERE {_is_row('OLD', key)}"]
    yield Trigger(f"AFTER DELETE ON {table}", [*deleted, *renew("OLD")])

"""SQLite triggers that keep the totals, the interests and the scale, one row at a time.

SQLite has no procedures. An empty view with an INSTEAD OF trigger stands in for one: to insert a
row into it is to call it.
"""

from collections.abc import Iterable, Iterator

from sqlalchemy import ClauseElement, FromClause, case, literal_column, select
from sqlalchemy.dialects import sqlite

from tastesim.storage.dialects import Expression, render
from tastesim.storage.schema import interests, scale_rules, totals
from tastesim.storage.schema.tables import settings

PREFIX = "tastesim_"
Trigger = tuple[str, str, list[str]]
"""A name, when it runs, and its statements."""

_PAIR = ("user_id", "item_id")
_EVENT = (*_PAIR, "kind", "amount")
_COUNTED = (*_PAIR, "sign", "rating", "interest", "changes")
# REPLACE runs no delete trigger unless a client asks for it, and a BEFORE trigger cannot tell it
# from IGNORE. So the row in the way is copied, and taken off only if the write then happens.
_REPLACEABLE = {"ratings": (_PAIR, (*_PAIR, "rating")), "events": (("id",), ("id", *_EVENT))}


def _new(name: str) -> Expression:
    return literal_column(f"NEW.{name}")


def _new_row(names: Iterable[str]) -> FromClause:
    return select(*(_new(name).label(name) for name in names)).subquery("changed")


_DIFFERENCES = totals.differences(_new_row(_COUNTED))
_PROCEDURES = {
    "count": _COUNTED,
    "add": tuple(_DIFFERENCES.selected_columns.keys()),
    "count_event": (*_EVENT, "sign"),
    "renew": _PAIR,
}


def scratch_definitions() -> Iterator[str]:
    for name, columns in _PROCEDURES.items():
        nothing = ", ".join(f"NULL AS {column}" for column in columns)
        yield f"CREATE VIEW IF NOT EXISTS {PREFIX}{name} AS SELECT {nothing} WHERE 0"
    for table, (_, columns) in _REPLACEABLE.items():
        yield f"CREATE TABLE IF NOT EXISTS {PREFIX}replaced_{table} ({', '.join(columns)})"


def derived_triggers() -> Iterator[Trigger]:
    yield from _procedures()
    yield from _scale_triggers()
    yield from _row_triggers("ratings")
    yield from _row_triggers("events")
    for event, row, sign in (("INSERT", "NEW", 1), ("DELETE", "OLD", -1)):
        values = f"{row}.user_id, {row}.item_id, {sign}, NULL, {row}.interest, 0"
        body = [_call("count", f"VALUES ({values})")]
        yield f"interests_{event.lower()}", f"AFTER {event} ON event_interests", body
    renew = _call("renew", _sql(interests.pairs_with(_new("kind"))))
    for event in ("INSERT", "UPDATE"):
        yield f"kinds_{event.lower()}", f"AFTER {event} ON event_kinds", [renew]
    dated = "AFTER UPDATE OF occurred_at ON events WHEN NEW.occurred_at IS NOT OLD.occurred_at"
    yield "events_dated", dated, [_call("renew", "VALUES (NEW.user_id, NEW.item_id)")]


def _sql(statement: ClauseElement) -> str:
    return render(statement, sqlite.dialect())


def _call(procedure: str, rows: str) -> str:
    # A trigger is compiled once for each conflict rule that reaches it, and an upsert's is ABORT.
    return f"INSERT OR ABORT INTO {PREFIX}{procedure} {rows}"


def _procedures() -> Iterator[Trigger]:
    dialect, sign = sqlite.dialect(), _new("sign")
    new_rating = case((sign > 0, _new("rating")))
    added = case((_new("rating").is_(None), 0), else_=sign)
    noted = scale_rules.noting(_new("changes"), added, new_rating, new_rating)
    bodies = {
        "count": [
            _call("add", _sql(_DIFFERENCES)),
            _sql(noted.where(_new("rating").is_not(None))),
        ],
        "add": map(_sql, totals.add_to_totals(dialect, _new_row(_PROCEDURES["add"]), one_row=True)),
        "count_event": [
            _sql(interests.add_to_event_totals(dialect, _new_row(_EVENT), sign)),
            _call("renew", "VALUES (NEW.user_id, NEW.item_id)"),
            f"UPDATE {settings} SET changes = changes + 1",
        ],
        "renew": map(_sql, interests.renew_interests(select(*map(_new, _PAIR)))),
    }
    for name, body in bodies.items():
        yield f"{name}_body", f"INSTEAD OF INSERT ON {PREFIX}{name}", list(body)


def _scale_triggers() -> Iterator[Trigger]:
    renewals = [*map(_sql, scale_rules.renewals())]
    is_open = f"NEW.accepts_low IS NULL OR NEW.stored_ratings < {scale_rules.STORED_FROM}"
    yield "scale_renew", f"AFTER UPDATE OF stored_ratings ON {settings} WHEN {is_open}", renewals
    yield (
        "scale_reopen",
        f"AFTER UPDATE OF likes, scale_low ON {settings} WHEN {scale_rules.RELEASED}",
        [
            *map(_sql, scale_rules.releasing()),
            f"UPDATE {settings} SET stored_ratings = stored_ratings",
        ],
    )


def _row_triggers(table: str) -> Iterator[Trigger]:
    key, columns = _REPLACEABLE[table]
    replaced = f"{PREFIX}replaced_{table}"

    def is_row(row: str) -> str:
        return " AND ".join(f"{name} = {row}.{name}" for name in key)

    def differ(names: Iterable[str]) -> str:
        return " OR ".join(f"NEW.{name} <> OLD.{name}" for name in names)

    def count(row: str, sign: int, changes: int = 1, rest: str = "") -> str:
        if table == "events":
            values = ", ".join(f"{row}.{name}" for name in _EVENT)
            return _call("count_event", f"SELECT {values}, {sign} {rest}")
        values = f"{row}.user_id, {row}.item_id, {sign}, {row}.rating, NULL, {changes}"
        return _call("count", f"SELECT {values} {rest}")

    def renew(*rows: str) -> list[str]:
        """A rating stands in for its pair's events."""
        having = "SELECT user_id, item_id FROM event_totals WHERE {} LIMIT 1"
        return [_call("renew", having.format(is_row(row))) for row in rows if table == "ratings"]

    clear = f"DELETE FROM {replaced} WHERE 1"  # without a WHERE, it would write a page each time
    copy = f"INSERT INTO {replaced} SELECT {', '.join(columns)} FROM {table} WHERE {is_row('NEW')}"
    in_the_way = f"FROM {replaced} AS gone WHERE {is_row('NEW')}"
    yield f"{table}_copy_insert", f"BEFORE INSERT ON {table}", [clear, copy]
    yield f"{table}_copy_update", f"BEFORE UPDATE ON {table} WHEN {differ(key)}", [clear, copy]
    # The new row is counted first, so that the count of ratings never dips below the truth.
    yield (
        f"{table}_insert",
        f"AFTER INSERT ON {table}",
        [count("NEW", 1), count("gone", -1, 0, in_the_way), clear, *renew("NEW")],
    )
    yield (
        f"{table}_update",
        f"AFTER UPDATE ON {table} WHEN {differ(columns)}",
        [
            count("NEW", 1),
            count("OLD", -1, 0),
            count("gone", -1, 0, f"{in_the_way} AND ({differ(key)})"),
            clear,
            *renew("OLD", "NEW"),
        ],
    )
    yield (
        f"{table}_delete",
        f"AFTER DELETE ON {table}",
        [count("OLD", -1), f"DELETE FROM {replaced} WHERE {is_row('OLD')}", *renew("OLD")],
    )

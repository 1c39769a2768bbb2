"""PostgreSQL triggers that keep the tables right whichever client writes.

Every write first takes the schema's one lock. So writers take turns, as in SQLite: no two add the
same name, and no recount misses a row that another is about to commit.
"""

from collections.abc import Iterator

from sqlalchemy import Connection, Dialect, Integer, func, literal_column, select

from tastesim.storage.dialects import render
from tastesim.storage.schema import named_writes, refusals, tables
from tastesim.storage.schema.totals import TOTALS, recount

PREFIX = "tastesim_"
_BLANKS = r"E' \t\n\013\f\r' || chr(160)"
_EVENTS = "INSERT OR UPDATE OR DELETE OR TRUNCATE"
_PAUSE, _PUT_OFF = "tastesim.paused", "tastesim.recounts_put_off"
_RUNNING = f"current_setting('{_PAUSE}', true) IS DISTINCT FROM 'on'"
# A session keeps a function's first plans, so they must suit one row and a million alike.
_BY_INDEX = " ".join(
    f"SET {name} = off" for name in ("jit", "enable_seqscan", "enable_hashjoin", "enable_mergejoin")
)

Function = tuple[str, list[str], list[str]]
"""A name, the events that call it, and its steps."""


def write_lock(schema: str) -> str:
    """The call that waits for other writers. `schema` is SQL for the schema's name."""
    return f"pg_advisory_xact_lock(hashtext('tastesim'), hashtext({schema}))"


def pause(connection: Connection, *, paused: bool) -> None:
    """Stop checks and recounts for this transaction alone. Dropping them would block readers."""
    connection.execute(select(func.set_config(_PAUSE, "on" if paused else "off", True)))


def install(connection: Connection) -> None:
    schema = connection.exec_driver_sql("SELECT quote_ident(current_schema())").scalar_one()
    statements = []
    for name, events, steps in _functions(connection.dialect):
        body = "".join(f"  {step};\n" for step in steps)
        # With its owner's rights, as a view has, a grant on named_ratings is all a client needs.
        statements += [
            f"CREATE FUNCTION {PREFIX}{name}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER "
            f"SET search_path = {schema}, pg_temp {_BY_INDEX} AS $$\n"
            f"DECLARE user_ids integer[]; item_ids integer[]; counted bigint;\nBEGIN\n{body}END $$",
            f"REVOKE EXECUTE ON FUNCTION {PREFIX}{name} FROM PUBLIC",
        ]
        statements += [
            f"CREATE TRIGGER {PREFIX}{name}_{place} {event} EXECUTE FUNCTION {PREFIX}{name}()"
            for place, event in enumerate(events, 1)
        ]
    connection.exec_driver_sql(";\n".join(statements), execution_options={"no_parameters": True})


def drop(connection: Connection) -> None:
    ours = (
        "SELECT quote_ident(proname) FROM pg_proc WHERE prorettype = 'trigger'::regtype "
        "AND pronamespace = quote_ident(current_schema())::regnamespace "
        f"AND starts_with(proname, '{PREFIX}')"
    )
    for name in connection.exec_driver_sql(ours).scalars().all():
        connection.exec_driver_sql(f"DROP FUNCTION {name} CASCADE")


def _functions(dialect: Dialect) -> Iterator[Function]:
    locked = [f"BEFORE {_EVENTS} ON {table}" for table in tables.metadata.tables]
    yield (
        "lock",
        [*locked, "BEFORE INSERT OR UPDATE OR DELETE ON named_ratings"],
        [f"PERFORM {write_lock('TG_TABLE_SCHEMA')}", "RETURN NULL"],
    )
    yield from _owner_functions("users")
    yield from _owner_functions("items")
    yield from _rating_functions(dialect)
    yield from _named_rating_functions(dialect)
    yield (
        "one_row",
        [f"BEFORE INSERT OR DELETE OR TRUNCATE ON {tables.settings}"],
        [_refuse(refusals.ONE_ROW_OF_SETTINGS, "TRUE"), "RETURN NULL"],
    )
    yield (
        "scale",
        [_each_row(f"UPDATE OF likes, scale_low, scale_high ON {tables.settings}")],
        [_refuse(*refusals.SCALE_TOO_NARROW), "RETURN NEW"],
    )


def _if(condition: str, *steps: str) -> str:
    return f"IF {condition} THEN {'; '.join(steps)}; END IF"


def _refuse(message: str, when: str) -> str:
    return _if(when, f"RAISE check_violation USING MESSAGE = '{message}'")


def _each_row(event: str) -> str:
    return f"BEFORE {event} FOR EACH ROW WHEN ({_RUNNING})"


def _owner_functions(owner: str) -> Iterator[Function]:
    """An id is given once, so that a new item never meets a deleted one's weights."""
    counter = f"{owner}_id_seq"
    last = f"(SELECT last_value - (NOT is_called)::integer FROM {counter})"
    same_row = f"EXISTS (SELECT 1 FROM {owner} WHERE id = NEW.id AND name = NEW.name)"
    text = _refuse(refusals.NAME_IS_TEXT, "NEW.name IS NULL")
    reused = _refuse(
        refusals.ID_IS_NEW,
        f"NEW.id < (SELECT last_value FROM {counter}) AND {_RUNNING} AND NOT {same_row}",
    )
    follow = _if(f"NEW.id > {last}", f"PERFORM setval('{counter}', NEW.id)")
    yield (
        f"{owner}_insert",
        [f"BEFORE INSERT ON {owner} FOR EACH ROW"],
        [text, reused, follow, "RETURN NEW"],
    )
    yield (
        f"{owner}_update",
        [_each_row(f"UPDATE ON {owner}")],
        [text, _refuse(*refusals.MOVED_ID), "RETURN NEW"],
    )
    # An insert may carry the id that was just drawn. After a delete, none counts as just drawn.
    yield (
        f"{owner}_delete",
        [f"AFTER DELETE OR TRUNCATE ON {owner}"],
        [f"PERFORM setval('{counter}', {last} + 1, false)", "RETURN NULL"],
    )


def _recount(dialect: Dialect) -> str:
    """Count `counted` changes, and renew the totals of `user_ids` and `item_ids`."""
    steps = [f"UPDATE {tables.settings} SET changes = changes + counted"]
    for totals, owner in zip(TOTALS, (tables.users, tables.items), strict=True):
        touched = func.any(literal_column(f"{totals.c[0].name}s", Integer))
        alive = select(owner.c.id).where(owner.c.id == touched)
        steps += [render(step, dialect) for step in recount(totals, alive)]
    return _if("counted > 0", *steps)


def _rating_functions(dialect: Dialect) -> Iterator[Function]:
    time = _refuse(
        "rated_at must be NULL or a time such as 2024-03-09 18:02:11",
        "NEW.rated_at NOT BETWEEN '0001-01-01' AND '9999-12-31 23:59:59'",
    )
    tidy_time = "NEW.rated_at := date_trunc('second', NEW.rated_at)"
    yield (
        "ratings_check",
        [_each_row("INSERT OR UPDATE ON ratings")],
        [*(_refuse(*each) for each in refusals.BAD_RATINGS), time, tidy_time, "RETURN NEW"],
    )
    yield (
        "hidden_check",
        [_each_row(f"INSERT OR UPDATE ON {tables.hidden_items}")],
        [*(_refuse(*each) for each in refusals.UNKNOWN_OWNERS), "RETURN NEW"],
    )
    new, old = (f"SELECT user_id, item_id, rating FROM {rows}" for rows in ("added", "removed"))
    events = {
        "INSERT": ("NEW TABLE AS added", new, 1),
        "DELETE": ("OLD TABLE AS removed", old, 1),
        "UPDATE": (
            "NEW TABLE AS added OLD TABLE AS removed",
            f"({new} EXCEPT {old}) UNION ALL ({old} EXCEPT {new})",
            2,
        ),
    }
    putting_off = f"current_setting('{_PUT_OFF}', true) = 'on'"
    note = (
        f"INSERT INTO {tables.displaced} SELECT 'users', unnest(user_ids) "
        "UNION ALL SELECT 'items', unnest(item_ids) UNION ALL SELECT 'changes', counted"
    )
    for event, (names, changed, rows_each) in events.items():
        gather = (
            f"SELECT array_agg(DISTINCT user_id), array_agg(DISTINCT item_id), "
            f"count(*) / {rows_each} INTO user_ids, item_ids, counted FROM ({changed}) AS changed"
        )
        yield (
            f"ratings_{event.lower()}",
            [f"AFTER {event} ON ratings REFERENCING {names} WHEN ({_RUNNING})"],
            [gather, _if(putting_off, note, "RETURN NULL"), _recount(dialect), "RETURN NULL"],
        )
    yield (
        "ratings_truncate",
        ["BEFORE TRUNCATE ON ratings"],
        [
            f"UPDATE {tables.settings} SET changes = changes + (SELECT count(*) FROM ratings)",
            *(f"DELETE FROM {totals}" for totals in TOTALS),
            "RETURN NULL",
        ],
    )


def _named_rating_functions(dialect: Dialect) -> Iterator[Function]:
    for event, steps in named_writes.steps_by_event(f"btrim({{}}, {_BLANKS})").items():
        body = [*steps, "RETURN OLD" if event == "DELETE" else "RETURN NEW"]
        yield f"named_{event.lower()}", [f"INSTEAD OF {event} ON named_ratings FOR EACH ROW"], body
    # The view writes row by row. Their recounts are noted, and run once for the whole statement.
    writes = "INSERT OR UPDATE OR DELETE ON named_ratings"
    noted = (
        f"WITH noted AS (DELETE FROM {tables.displaced} RETURNING *) "
        "SELECT array_agg(DISTINCT id) FILTER (WHERE owner = 'users'), "
        "array_agg(DISTINCT id) FILTER (WHERE owner = 'items'), "
        "sum(id) FILTER (WHERE owner = 'changes') INTO user_ids, item_ids, counted FROM noted"
    )
    on, off = (f"PERFORM set_config('{_PUT_OFF}', '{state}', true)" for state in ("on", "off"))
    yield "named_start", [f"BEFORE {writes}"], [on, "RETURN NULL"]
    yield "named_end", [f"AFTER {writes}"], [off, noted, _recount(dialect), "RETURN NULL"]

"""PostgreSQL triggers that keep the tables right whichever client writes.

Ratings and events are written side by side, under a shared lock. What changes their meaning (the
settings, the kinds, a deleted name, an import) takes that lock alone. `derived_triggers.py` has the
triggers that keep the derived tables.
"""

from collections.abc import Iterable, Iterator
from zlib import crc32

from sqlalchemy import Connection, Dialect, func, select

from tastesim.storage.postgresql.derived_triggers import (
    PAUSE,
    PENDING,
    PENDING_TABLE,
    RUNNING,
    Function,
    derived_functions,
    only_if,
)
from tastesim.storage.schema import named_writes, refusals, tables
from tastesim.storage.schema.tables import keys_pending
from tastesim.storage.statements import run_text

PREFIX = "tastesim_"
_USER_LOCKS = 256  # users share them, since the server has room for a few thousand locks in all
_BLANKS = r"E' \t\n\013\f\r' || chr(160)"
# A session keeps a function's first plans, so they must suit one row and a million alike.
_BY_INDEX = " ".join(
    f"SET {name} = off" for name in ("jit", "enable_seqscan", "enable_hashjoin", "enable_mergejoin")
)
# The schema is looked up at each call, since it may be renamed. The function's own SET undoes this.
_OWN_SCHEMA = "PERFORM set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true)"


def write_lock(schema: str, *, shared: bool = False) -> str:
    """The call that waits for other writers. `schema` is SQL for the schema's name."""
    mode = "_shared" if shared else ""
    return f"pg_advisory_xact_lock{mode}(hashtext('tastesim'), hashtext({schema}))"


def user_locks(schema: str, user_names: Iterable[str]) -> str:
    """The statement that opens a write of tastesim's own to a few users' ratings or events.

    Two such writes with a user in common take turns, so neither holds a row that the other needs.
    """
    keys = sorted({crc32(name.encode(errors="replace")) % _USER_LOCKS for name in user_names})
    locks = (f"pg_advisory_xact_lock(hashtext('tastesim_user' || {schema}), {key})" for key in keys)
    return f"SELECT {', '.join([write_lock(schema, shared=True), *locks])}"


def pause(connection: Connection, *, paused: bool) -> None:
    """Stop checks and counts for this transaction alone. Dropping them would block readers."""
    connection.exec_driver_sql("SET CONSTRAINTS ALL IMMEDIATE")  # earlier writes are counted first
    connection.execute(select(func.set_config(PAUSE, "on" if paused else "off", True)))


def install(connection: Connection) -> None:
    statements = [PENDING_TABLE]
    # The trigger draws each id, and so can tell a new one from one that a client made up.
    statements += [f"ALTER TABLE {owner} ALTER id DROP DEFAULT" for owner in ("users", "items")]
    for name, events, steps in _functions(connection.dialect):
        body = "".join(f"  {step};\n" for step in (_OWN_SCHEMA, *steps))
        # With its owner's rights, as a view has, a grant on named_ratings is all a client needs.
        statements += [
            f"CREATE FUNCTION {PREFIX}{name}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER "
            f"SET search_path = pg_catalog, pg_temp {_BY_INDEX} AS $$\nBEGIN\n{body}END $$",
            f"REVOKE EXECUTE ON FUNCTION {PREFIX}{name} FROM PUBLIC",
        ]
        statements += [
            f"CREATE {'CONSTRAINT ' * ('DEFERRED' in event)}TRIGGER {PREFIX}{name}_{place} {event} "
            f"EXECUTE FUNCTION {PREFIX}{name}()"
            for place, event in enumerate(events, 1)
        ]
    run_text(connection, ";\n".join(statements))


def drop(connection: Connection) -> None:
    ours = (
        "SELECT quote_ident(proname) FROM pg_proc WHERE prorettype = 'trigger'::regtype "
        "AND pronamespace = quote_ident(current_schema())::regnamespace "
        f"AND starts_with(proname, '{PREFIX}')"
    )
    for name in connection.exec_driver_sql(ours).scalars().all():
        connection.exec_driver_sql(f"DROP FUNCTION {name} CASCADE")
    connection.exec_driver_sql(f"DROP TABLE IF EXISTS {PENDING.name}")


def _functions(dialect: Dialect) -> Iterator[Function]:
    yield from _lock_functions()
    yield from _owner_functions("users")
    yield from _owner_functions("items")
    yield from _check_functions()
    now = "statement_timestamp() AT TIME ZONE 'UTC'"
    for view, operations in named_writes.steps_by_view(f"btrim({{}}, {_BLANKS})", now).items():
        for event, steps in operations.items():
            body = [*steps, "RETURN OLD" if event == "DELETE" else "RETURN NEW"]
            yield f"{view}_{event.lower()}", [f"INSTEAD OF {event} ON {view} FOR EACH ROW"], body
    yield from derived_functions(dialect)
    writes = "AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE"
    yield (
        "model_version",
        [f"{writes} ON {table} WHEN ({RUNNING})" for table in tables.HELD_IN_MEMORY],
        [tables.renew_version("floor(random() * 2147483647)"), "RETURN NULL"],
    )


def _refuse(message: str, when: str) -> str:
    return only_if(when, f"RAISE check_violation USING MESSAGE = '{message}'")


def _each_row(event: str) -> str:
    return f"BEFORE {event} FOR EACH ROW WHEN ({RUNNING})"


def _lock_functions() -> Iterator[Function]:
    """Their names sort first, so they run first."""
    written = [name for name in tables.metadata.tables if name != tables.settings.name]
    alone = [
        *(f"BEFORE TRUNCATE ON {table}" for table in written),
        *(f"BEFORE DELETE ON {owner}" for owner in ("users", "items")),
        "BEFORE INSERT OR UPDATE OR DELETE ON event_kinds",
        f"BEFORE UPDATE OF likes, scale_low, scale_high, method, neighbors, regularization, "
        f"recency ON {tables.settings}",
    ]
    shared = [
        f"BEFORE INSERT OR UPDATE OR DELETE ON {table}"
        for table in (*written, "named_ratings", "named_events")
    ]
    for name, events in (("_alone", alone), ("_shared", shared)):
        lock = write_lock("TG_TABLE_SCHEMA", shared=events is shared)
        yield f"_lock{name}", events, [f"PERFORM {lock}", "RETURN NULL"]


def _owner_functions(owner: str) -> Iterator[Function]:
    """An id is given once, so that a new item never meets a deleted one's weights."""
    counter = f"{owner}_id_seq"
    last = f"(SELECT last_value - (NOT is_called)::integer FROM {counter})"
    same_row = f"EXISTS (SELECT 1 FROM {owner} WHERE id = NEW.id AND name = NEW.name)"
    text = _refuse(refusals.NAME_IS_TEXT, "NEW.name IS NULL")
    # Two baskets with the same new items in another order would each wait for the other's first.
    turn = only_if(
        f"{RUNNING} AND NOT EXISTS (SELECT 1 FROM items WHERE name = NEW.name)",
        "PERFORM pg_advisory_xact_lock(hashtext('tastesim_items'), hashtext(TG_TABLE_SCHEMA))",
    )
    steps = [
        text,
        *([turn] if owner == "items" else []),
        only_if("NEW.id IS NULL", f"NEW.id := nextval('{counter}')", "RETURN NEW"),
        only_if(f"NEW.id > {last}", f"PERFORM setval('{counter}', NEW.id)", "RETURN NEW"),
        _refuse(refusals.ID_IS_NEW, f"{RUNNING} AND NOT {same_row}"),
        "RETURN NEW",
    ]
    yield f"{owner}_insert", [f"BEFORE INSERT ON {owner} FOR EACH ROW"], steps
    yield (
        f"{owner}_update",
        [_each_row(f"UPDATE ON {owner}")],
        [text, _refuse(*refusals.MOVED_ID), "RETURN NEW"],
    )
    written = f"AFTER INSERT OR UPDATE ON {owner} FOR EACH ROW WHEN ({RUNNING})"
    yield f"{owner}_keys", [written], [*keys_pending(owner), "RETURN NULL"]


def _time_checks(column: str) -> list[str]:
    return [
        _refuse(
            f"{column} must be NULL or a time such as 2024-03-09 18:02:11",
            f"NEW.{column} NOT BETWEEN '0001-01-01' AND '9999-12-31 23:59:59'",
        ),
        f"NEW.{column} := date_trunc('second', NEW.{column})",
    ]


def _check_functions() -> Iterator[Function]:
    known = [_refuse(*each) for each in refusals.unknown_owners()]
    # An old outlier may be moved or dated. Only a new value has to fit the scale.
    values = only_if(
        "TG_OP = 'INSERT' OR NEW.rating IS DISTINCT FROM OLD.rating",
        *(_refuse(*each) for each in refusals.BAD_RATINGS),
    )
    checks = {
        "ratings": [*known, values, *_time_checks("rated_at")],
        "hidden_items": known,
        "events": [*(_refuse(*each) for each in refusals.BAD_EVENTS), *_time_checks("occurred_at")],
    }
    for table, steps in checks.items():
        yield f"{table}_check", [_each_row(f"INSERT OR UPDATE ON {table}")], [*steps, "RETURN NEW"]
    message, in_use = refusals.KIND_IN_USE
    yield (
        "kind_check",
        [_each_row("DELETE OR UPDATE OF kind ON event_kinds")],
        [
            _refuse(message, f"NEW.kind IS DISTINCT FROM OLD.kind AND {in_use}"),
            "RETURN coalesce(NEW, OLD)",
        ],
    )
    yield (
        "one_row",
        [f"BEFORE INSERT OR DELETE OR TRUNCATE ON {tables.settings}"],
        [_refuse(refusals.ONE_ROW_OF_SETTINGS, "TRUE"), "RETURN NULL"],
    )
    yield (
        "scale_check",
        [_each_row(f"UPDATE OF likes, scale_low, scale_high ON {tables.settings}")],
        [_refuse(*refusals.SCALE_TOO_NARROW), "RETURN NEW"],
    )

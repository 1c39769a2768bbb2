"""PostgreSQL's own triggers, which keep the tables right whichever client writes.

Ratings and events are written side by side, under a shared lock. A write that changes their meaning
(to the settings or the kinds, a deleted name, an import) takes that lock exclusively.

An updated row stays locked until its transaction ends, so a write does not update the totals. It
appends what it changed to `tastesim_pending`, and a deferred trigger applies all of that at the
commit. Commits take turns for that moment, as each updates the one row of settings.
"""

from collections.abc import Iterable, Iterator
from zlib import crc32

from sqlalchemy import (
    ClauseElement,
    Double,
    Integer,
    Text,
    column,
    exists,
    func,
    literal_column,
    select,
    table,
)
from sqlalchemy.dialects import postgresql

from tastesim.storage.dialects import render
from tastesim.storage.schema import interests, scale_rules, tables, totals
from tastesim.storage.schema.tables import event_totals, settings
from tastesim.storage.schema.triggers import (
    ID_IS_NEW,
    NAME_IS_TEXT,
    ONE_ROW_OF_SETTINGS,
    WRITABLE_VIEWS,
    Refusal,
    Spelling,
    Step,
    Trigger,
    definitions,
    shared_triggers,
)

_DIALECT = postgresql.dialect()  # type: ignore[no-untyped-call]
_ONCE = "FOR EACH STATEMENT"
_SPELLING = Spelling(
    trimmed=r"btrim({}, E' \t\n\013\f\r' || chr(160))",
    stored_time="({} AT TIME ZONE 'UTC')",
    now="statement_timestamp()",
    random_integer="floor(random() * 2147483647)",
)
_USER_LOCKS = 256  # users share them, since the server has room for a few thousand locks in all

# A bulk write pauses the triggers for its own transaction, as dropping them would block readers.
# Any role may change a setting, so the pause counts only for one that may write the totals anyway.
# Within a trigger `current_user` is the owner, hence the longer way to the client's role.
PAUSE = "SELECT set_config('tastesim.paused', txid_current()::text, true)"
RESUME = "SELECT set_config('tastesim.paused', '', true)"
_RUNNING = (
    "(current_setting('tastesim.paused', true) IS DISTINCT FROM txid_current()::text "
    "OR NOT has_table_privilege(coalesce(nullif(current_setting('role'), 'none'), session_user), "
    "'user_totals'::regclass, 'INSERT'))"
)

# With its owner's rights, a function needs its client to have a grant on the view alone. A session
# keeps a function's first plans, so those must use indexes whether there is one row or a million.
_FUNCTION = (
    "RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp "
    "SET jit = off SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off"
)
# The schema is looked up at each call, since it may be renamed. The function's own SET undoes this.
_OWN_SCHEMA = "PERFORM set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true)"

PENDING = table(
    "tastesim_pending",
    column("transaction_id"),
    *(column(name, Integer) for name in ("user_id", "item_id", "sign", "changes")),
    *(column(name, Double) for name in ("rating", "interest", "amount")),
    column("kind", Text),
)
# No row outlives its transaction, so the table needs no write-ahead log.
_PENDING_TABLE = (
    f"CREATE UNLOGGED TABLE {PENDING.name} (transaction_id bigint DEFAULT txid_current(), "
    "id bigserial, user_id integer, item_id integer, sign integer, changes integer DEFAULT 0, "
    "rating float8, interest float8, amount float8, kind text, PRIMARY KEY (transaction_id, id))"
)
# The row with id 0 sets off the deferred trigger, and stands until that has applied all the rest.
_APPLY_AT_COMMIT = f"INSERT INTO {PENDING.name} (id) VALUES (0) ON CONFLICT DO NOTHING"


def _lock(name: str, schema: str = "TG_TABLE_SCHEMA", *, shared: bool = False) -> str:
    mode = "_shared" if shared else ""
    return f"pg_advisory_xact_lock{mode}(hashtext('{name}'), hashtext({schema}))"


def write_locks(schema: str, user_names: Iterable[str] | None = None) -> str:
    """The statement that waits for other writers. `schema` is SQL for the schema's name.

    With `user_names`, it waits only for tastesim's other writes to one of those users. They take
    turns, so that neither holds a row that the other needs.
    """
    keys = {crc32(name.encode(errors="replace")) % _USER_LOCKS for name in user_names or ()}
    user = f"hashtext('tastesim_user' || {schema})"
    users = (f"pg_advisory_xact_lock({user}, {key})" for key in sorted(keys))
    return f"SELECT {', '.join([_lock('tastesim', schema, shared=user_names is not None), *users])}"


def statements() -> Iterator[str]:
    """Those that create the triggers, their functions and the table of pending changes."""
    yield _PENDING_TABLE
    for owner in ("users", "items"):  # a trigger draws each id, to tell it from one that was given
        yield f"ALTER TABLE {owner} ALTER id DROP DEFAULT"
    pausable = [*shared_triggers(_SPELLING), *_check_triggers(), *_pending_triggers()]
    triggers = [*_lock_triggers(), *_id_triggers(), _apply_trigger()]
    triggers += map(_unless_paused, pausable)
    functions: dict[str, str] = {}  # triggers with the same steps share one
    for name, heading, steps in definitions(triggers):
        body = "".join(f"  {_written(step)};\n" for step in (_OWN_SCHEMA, *steps))
        body += "  RETURN coalesce(NEW, OLD);\n"
        if functions.setdefault(body, name) == name:
            yield f"CREATE FUNCTION {name}() {_FUNCTION} AS $$\nBEGIN\n{body}END $$"
        kind = "CONSTRAINT TRIGGER" if "DEFERRED" in heading else "TRIGGER"
        yield f"CREATE {kind} {name} {heading} EXECUTE FUNCTION {functions[body]}()"


def _written(step: Step) -> str:
    if isinstance(step, Refusal):
        return _if(step.condition, f"RAISE check_violation USING MESSAGE = '{step.message}'")
    return step


def _if(condition: str, *steps: str) -> str:
    return f"IF {condition} THEN {'; '.join(steps)}; END IF"


def _sql(*clauses: ClauseElement) -> list[str]:
    return [render(clause, _DIALECT) for clause in clauses]


def _unless_paused(trigger: Trigger) -> Trigger:
    if trigger.event.startswith("INSTEAD OF"):  # such a trigger can have no condition
        return trigger
    return trigger._replace(condition=f"({trigger.condition or 'TRUE'}) AND {_RUNNING}")


def _lock_triggers() -> Iterator[Trigger]:
    """Triggers fire in the order of their names, and these get the lowest numbers."""
    data = [name for name in tables.metadata.tables if name != settings.name]
    exclusive = [
        *(f"TRUNCATE ON {name}" for name in data),
        "DELETE ON users",
        "DELETE ON items",
        "INSERT OR UPDATE OR DELETE ON event_kinds",
        "UPDATE OF likes, scale_low, scale_high, method, neighbors, regularization, recency "
        f"ON {settings}",
    ]
    for event in exclusive:
        yield Trigger(f"BEFORE {event}", [f"PERFORM {_lock('tastesim')}"], scope=_ONCE)
    shared = [f"PERFORM {_lock('tastesim', shared=True)}"]
    for name in (*data, *WRITABLE_VIEWS):
        yield Trigger(f"BEFORE INSERT OR UPDATE OR DELETE ON {name}", shared, scope=_ONCE)


def last_id(name: str) -> str:
    """SQL for the last id that a table's sequence gave out."""
    return f"(SELECT last_value - (NOT is_called)::integer FROM {name}_id_seq)"


def _id_triggers() -> Iterator[Trigger]:
    """An id is given once, so that a new item never meets a deleted one's weights."""
    for name, each in tables.metadata.tables.items():
        if each.autoincrement_column is not None:
            # Logical replication copies the rows, and leaves their sequence behind.
            is_behind = f"(SELECT max(id) FROM {name}) > {last_id(name)}"
            catch_up = _if(is_behind, f"PERFORM setval('{name}_id_seq', max(id)) FROM {name}")
            step = _if(is_behind, f"PERFORM {_lock('tastesim_ids')}", catch_up)
            yield Trigger(f"BEFORE INSERT ON {name}", [step], scope=_ONCE)
    # Two baskets with the same new items in another order would each wait for the other's first.
    is_new = f"{_RUNNING} AND NOT EXISTS (SELECT 1 FROM items WHERE name = NEW.name)"
    yield Trigger("BEFORE INSERT ON items", [_if(is_new, f"PERFORM {_lock('tastesim_items')}")])
    for owner in ("users", "items"):
        same_row = f"EXISTS (SELECT 1 FROM {owner} WHERE id = NEW.id AND name = NEW.name)"
        reused = _written(Refusal(ID_IS_NEW, f"{_RUNNING} AND NOT {same_row}"))
        give_id = (
            f"IF NEW.id IS NULL THEN NEW.id := nextval('{owner}_id_seq'); "
            f"ELSIF NEW.id > {last_id(owner)} THEN PERFORM setval('{owner}_id_seq', NEW.id); "
            f"ELSE {reused}; END IF"
        )
        unnamed = Refusal(NAME_IS_TEXT, "NEW.name IS NULL")
        yield Trigger(f"BEFORE INSERT OR UPDATE ON {owner}", [unnamed])
        yield Trigger(f"BEFORE INSERT ON {owner}", [give_id])


def _check_triggers() -> Iterator[Trigger]:
    yield Trigger(f"BEFORE TRUNCATE ON {settings}", [ONE_ROW_OF_SETTINGS], scope=_ONCE)
    for name, time in tables.GIVEN_TIMES.items():
        out_of_range = Refusal(
            f"{time} must be NULL or a time such as 2024-03-09 18:02:11",
            f"NEW.{time} NOT BETWEEN '0001-01-01' AND '9999-12-31 23:59:59'",
        )
        to_seconds = f"NEW.{time} := date_trunc('milliseconds', NEW.{time})"
        yield Trigger(f"BEFORE INSERT OR UPDATE ON {name}", [out_of_range, to_seconds])


def _pending_triggers() -> Iterator[Trigger]:
    yield from _changed_row_triggers("ratings", "rating")
    yield from _changed_row_triggers("events", "kind, amount")
    yield from _changed_row_triggers("event_interests", "interest")
    [pairs] = _sql(interests.pairs_with(literal_column("NEW.kind")))
    note = f"INSERT INTO {PENDING.name} (user_id, item_id, sign) SELECT *, 0 FROM ({pairs}) AS p"
    yield Trigger("AFTER INSERT OR UPDATE ON event_kinds", [note, _APPLY_AT_COMMIT])
    yield scale_rules.when_cleared(_DIALECT, _APPLY_AT_COMMIT)


def _changed_row_triggers(name: str, values: str) -> Iterator[Trigger]:
    """Note each new row with a `sign` of 1, and each deleted one with -1."""
    columns = f"user_id, item_id, {values}"

    def note(rows: str, sign: int, changes: int = int(name != "event_interests")) -> str:
        insert = f"INSERT INTO {PENDING.name} ({columns}, sign, changes)"
        return f"{insert} SELECT {columns}, {sign}, {changes} FROM {rows}"

    def changed(rows: str, others: str) -> str:
        if name == "events":  # an event's time counts too, so every updated row is noted
            return rows
        return f"(SELECT {columns} FROM {rows} EXCEPT SELECT {columns} FROM {others}) AS changed"

    added, removed = "NEW TABLE AS added", "OLD TABLE AS removed"
    updates = [note(changed("added", "removed"), 1), note(changed("removed", "added"), -1, 0)]
    for operation, rows, notes in (
        ("INSERT", added, [note("added", 1)]),
        ("DELETE", removed, [note("removed", -1)]),
        ("UPDATE", f"{added} {removed}", updates),
    ):
        steps = [*notes, _if("FOUND", _APPLY_AT_COMMIT)]
        yield Trigger(f"AFTER {operation} ON {name}", steps, scope=f"REFERENCING {rows} {_ONCE}")
    # TRUNCATE ... CASCADE empties the totals too, between these two.
    yield Trigger(f"BEFORE TRUNCATE ON {name}", [note(name, -1)], scope=_ONCE)
    yield Trigger(f"AFTER TRUNCATE ON {name}", [_APPLY_AT_COMMIT], scope=_ONCE)


def _apply_trigger() -> Trigger:
    row, dialect = PENDING.c, _DIALECT
    is_ours = row.transaction_id == func.txid_current()
    noted = select(PENDING).where(is_ours)
    events = noted.where(row.kind.is_not(None)).subquery("changed")
    has_events = exists().where(
        event_totals.c.user_id == row.user_id, event_totals.c.item_id == row.item_id
    )
    pairs = select(row.user_id, row.item_id).where(is_ours, row.interest.is_(None))
    counted = noted.where(row.rating.is_not(None) | row.interest.is_not(None)).subquery("changed")
    differences = totals.differences(counted).subquery("added")
    steps = [
        # Under REPEATABLE READ this fails if another write has committed since the snapshot.
        *_sql(scale_rules.count_changed_rows(noted.subquery("changed"))),
        *_sql(interests.add_to_event_totals(dialect, events, events.c.sign)),
        _if(*_sql(exists(pairs.where(has_events)), *interests.renew_interests(pairs))),
        *_sql(*totals.add_to_totals(dialect, differences, one_row=False)),
        *_sql(*scale_rules.renewals(), PENDING.delete().where(is_ours)),
    ]
    deferred = "DEFERRABLE INITIALLY DEFERRED FOR EACH ROW"
    return Trigger(f"AFTER INSERT ON {PENDING.name}", steps, "NEW.id = 0", deferred)

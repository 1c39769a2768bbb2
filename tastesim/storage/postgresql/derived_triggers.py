"""PostgreSQL triggers that keep the totals, the interests and the scale, once for each commit.

A row that is updated stays locked until its transaction ends. So a write only appends what it
changed to `tastesim_pending`, and a deferred trigger applies all of that as the transaction
commits. Commits take turns for that moment, by the row of settings, and no open transaction holds
a derived row. `SET CONSTRAINTS ALL IMMEDIATE` has each statement applied as it ends.
"""

from collections.abc import Iterator

from sqlalchemy import (
    ClauseElement,
    Dialect,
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

from tastesim.storage.dialects import render
from tastesim.storage.schema import interests, scale_rules, totals
from tastesim.storage.schema.tables import event_totals, settings

PAUSE, _APPLYING = "tastesim.paused", "tastesim.applying"
RUNNING = f"current_setting('{PAUSE}', true) IS DISTINCT FROM 'on'"

Function = tuple[str, list[str], list[str]]
"""A name, the events that call it, and its steps."""

PENDING = table(
    "tastesim_pending",
    column("transaction_id"),
    *(column(name, Integer) for name in ("user_id", "item_id", "sign", "changes")),
    *(column(name, Double) for name in ("rating", "interest", "amount")),
    column("kind", Text),
)
# No row outlives its transaction, so the table needs no log. A row with no sign sets off `apply`.
PENDING_TABLE = (
    f"CREATE UNLOGGED TABLE {PENDING.name} (transaction_id bigint DEFAULT txid_current(), "
    "id bigserial, user_id integer, item_id integer, sign integer, changes integer DEFAULT 0, "
    "rating float8, interest float8, amount float8, kind text, PRIMARY KEY (transaction_id, id))"
)
_OURS = PENDING.c.transaction_id == func.txid_current()
_APPLY = f"INSERT INTO {PENDING.name} DEFAULT VALUES"
_VALUES = {"ratings": "rating", "events": "kind, amount", "event_interests": "interest"}


def only_if(condition: str, *steps: str) -> str:
    return f"IF {condition} THEN {'; '.join(steps)}; END IF"


def derived_functions(dialect: Dialect) -> Iterator[Function]:
    for name in _VALUES:
        yield from _noting_functions(name)
    pairs = render(interests.pairs_with(literal_column("NEW.kind")), dialect)
    yield (
        "kinds_note",
        [f"AFTER INSERT OR UPDATE ON event_kinds FOR EACH ROW WHEN ({RUNNING})"],
        [
            f"INSERT INTO {PENDING.name} (user_id, item_id, sign) SELECT *, 0 FROM ({pairs}) AS p",
            _APPLY,
            "RETURN NULL",
        ],
    )
    yield (
        "scale_reopen",
        [
            f"AFTER UPDATE OF likes, scale_low ON {settings} FOR EACH ROW "
            f"WHEN ({scale_rules.RELEASED} AND {RUNNING})"
        ],
        [*(render(step, dialect) for step in scale_rules.releasing()), _APPLY, "RETURN NULL"],
    )
    deferred = "DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.sign IS NULL)"
    yield "apply", [f"AFTER INSERT ON {PENDING.name} {deferred}"], _applying(dialect)


def _noting_functions(name: str) -> Iterator[Function]:
    columns = f"user_id, item_id, {_VALUES[name]}"
    counts = int(name != "event_interests")
    insert = f"INSERT INTO {PENDING.name} ({columns}, sign, changes)"

    def note(rows: str, sign: int, changes: int = counts) -> str:
        return f"{insert} SELECT {columns}, {sign}, {changes} FROM {rows}"

    # An event's time counts too, so there every updated row is noted.
    new, old = (
        rows if name == "events" else f"(SELECT {columns} FROM {rows} EXCEPT "
        f"SELECT {columns} FROM {others}) AS changed"
        for rows, others in (("added", "removed"), ("removed", "added"))
    )  # fmt: skip
    added, removed = "NEW TABLE AS added", "OLD TABLE AS removed"
    operations = {
        "insert": (f"AFTER INSERT ON {name} REFERENCING {added}", [note("added", 1)]),
        "delete": (f"AFTER DELETE ON {name} REFERENCING {removed}", [note("removed", -1)]),
        "update": (
            f"AFTER UPDATE ON {name} REFERENCING {added} {removed}",
            [note(new, 1), note(old, -1, 0)],
        ),
        "truncate": (f"BEFORE TRUNCATE ON {name}", [note(name, -1)]),
    }
    apply = only_if(f"FOUND AND current_setting('{_APPLYING}', true) IS DISTINCT FROM 'on'", _APPLY)
    for operation, (event, steps) in operations.items():
        last = [] if operation == "truncate" else [apply]
        yield f"{name}_{operation}", [f"{event} WHEN ({RUNNING})"], [*steps, *last, "RETURN NULL"]
    # TRUNCATE ... CASCADE empties the totals too, after its BEFORE triggers.
    yield (
        f"{name}_truncated",
        [f"AFTER TRUNCATE ON {name} WHEN ({RUNNING})"],
        [_APPLY, "RETURN NULL"],
    )


def _applying(dialect: Dialect) -> list[str]:
    def sql(*statements: ClauseElement) -> list[str]:
        return [render(statement, dialect) for statement in statements]

    row = PENDING.c
    noted = select(PENDING).where(_OURS)
    new_events = noted.where(row.kind.is_not(None)).subquery("changed")
    has_events = exists().where(
        event_totals.c.user_id == row.user_id, event_totals.c.item_id == row.item_id
    )
    pairs = select(row.user_id, row.item_id).where(_OURS, row.interest.is_(None))
    counted = noted.where(row.rating.is_not(None) | row.interest.is_not(None)).subquery("changed")
    differences = totals.differences(counted).subquery("added")
    is_mine = "transaction_id = NEW.transaction_id AND id = NEW.id"
    return [
        only_if(f"NOT EXISTS (SELECT 1 FROM {PENDING.name} WHERE {is_mine})", "RETURN NULL"),
        # Under REPEATABLE READ this fails if another write has committed since the snapshot.
        *sql(scale_rules.count_in(noted.subquery("changed"))),
        f"PERFORM set_config('{_APPLYING}', 'on', true)",
        *sql(interests.add_to_event_totals(dialect, new_events, new_events.c.sign)),
        only_if(*sql(exists(pairs.where(has_events)), *interests.renew_interests(pairs))),
        f"PERFORM set_config('{_APPLYING}', 'off', true)",
        *sql(*totals.add_to_totals(dialect, differences, one_row=False)),
        *sql(*scale_rules.renewals(), PENDING.delete().where(_OURS)),
        "RETURN NULL",
    ]

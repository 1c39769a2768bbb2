"""Running a caller's own SQL on PostgreSQL.

A read-only transaction guards the tables. It still lets COPY write a file and a function end a
session, so without `write` only a query runs, and only if it calls no volatile function.
"""

import re
from typing import Any

import psycopg
from psycopg.adapt import Buffer, Loader
from psycopg.errors import ReadOnlySqlTransaction, error_from_result
from psycopg.types.string import TextLoader

from tastesim.storage.failures import bad_statement, needs_write
from tastesim.text import printable

_GAP = r"(?:\s|--[^\n\r]*+|/\*(?:(?!/\*|\*/).)*+\*/)"
_QUERY = re.compile(rf"(?:{_GAP}|\()*+(?:select|with|values|table|show|explain)\b", re.I | re.S)
_VOLATILE = (
    "SELECT DISTINCT lower(proname) FROM pg_proc WHERE provolatile = 'v' "
    "AND prorettype NOT IN ('trigger'::regtype, 'tsm_handler'::regtype) "
    "AND (pronamespace <> 'pg_catalog'::regnamespace OR proname !~ "
    "'^(random|gen_random_uuid|clock_timestamp|timeofday|pg_sleep|pg_[a-z_]+_size)$')"
)
_DONE = {"INSERT": "inserted", "UPDATE": "updated", "DELETE": "deleted"}
_KEPT_TYPES = ("bool", "int2", "int4", "int8", "float4", "float8")
_OWN_FAULTS = ("0A", "21", "22", "25", "26", "2B", "34", "3B", "3F", "42", "54", "55000", "P0")


class _Number(Loader):
    def load(self, data: Buffer) -> int | float:
        digits = bytes(data)
        return int(digits) if len(digits) < 100 and digits.lstrip(b"-").isdigit() else float(digits)


class _UtcTime(Loader):
    """The session's zone is UTC, and tastesim shows such times with no offset, on both stores."""

    def load(self, data: Buffer) -> str:
        return bytes(data).decode().removesuffix("+00")


def run_statement(
    raw: psycopg.Connection[Any], statement: str, *, write: bool
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Numbers and booleans come back as such, and all else as the text that psql shows."""
    try:
        _require_one(raw, statement)
        if not write:
            _require_query(raw, statement)
        cursor = raw.execute("SET LOCAL TIME ZONE 'UTC'")
        for kind in raw.adapters.types:
            cursor.adapters.register_loader(kind.array_oid, TextLoader)
            if kind.name not in _KEPT_TYPES:
                cursor.adapters.register_loader(kind.oid, TextLoader)
        cursor.adapters.register_loader("numeric", _Number)
        cursor.adapters.register_loader("timestamptz", _UtcTime)
        columns = cursor.execute(statement).description
        if columns:
            return [each.name for each in columns], cursor.fetchall()
        done = _DONE.get((cursor.statusmessage or "").partition(" ")[0])
        return ([f"rows {done}"], [(cursor.rowcount,)]) if done else ([], [])
    except ReadOnlySqlTransaction as error:
        if write:
            raise
        raise needs_write("would change something") from error
    except UnicodeError as error:
        raise bad_statement("PostgreSQL", "it holds a byte that is not text") from error
    except psycopg.Error as error:
        state = error.sqlstate or ""
        if state.startswith(_OWN_FAULTS) or (not state and not raw.broken):
            raise bad_statement("PostgreSQL", error.diag.message_primary or str(error)) from error
        raise


def _require_one(raw: psycopg.Connection[Any], statement: str) -> None:
    """Have the server parse the text, which it does only for a single statement."""
    if "\0" in statement:
        raise UnicodeError
    parsed = raw.pgconn.prepare(b"", statement.encode(raw.info.encoding))
    if parsed.status != psycopg.pq.ExecStatus.COMMAND_OK:
        raise error_from_result(parsed, raw.info.encoding)


def _require_query(raw: psycopg.Connection[Any], statement: str) -> None:
    text = statement.lower()
    if not _QUERY.match(text) or 'u&"' in text:  # U&"..." could spell any function's name
        raise needs_write("would change something")
    for (name,) in raw.execute(_VOLATILE):
        word = re.escape(name)
        call = rf'(?<![\w$]){word}"?\s*(?:\(|--|/\*)'
        as_field = rf'(?:\.|\*/|--[^\n\r]*[\n\r])\s*"?{word}(?![\w$])'  # (1).f means f(1)
        if name in text and re.search(f"{call}|{as_field}", text):
            raise needs_write(f"calls {printable(name)}, which could change something")

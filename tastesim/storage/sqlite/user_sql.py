"""Running a caller's own SQL on SQLite."""

import re
import sqlite3
from contextlib import ExitStack
from typing import Any

from tastesim.storage import failures
from tastesim.storage.sqlite.file import code_of, pragma

_READS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_DESCRIBING_PRAGMAS = {
    "foreign_key_check",
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "integrity_check",
    "quick_check",
    "table_info",
    "table_list",
    "table_xinfo",
}
_READABLE_PRAGMAS = {
    "compile_options",
    "database_list",
    "foreign_keys",
    "freelist_count",
    "journal_mode",
    "page_count",
    "page_size",
    "user_version",
}


def stands_alone(statement: str) -> bool:
    """Whether a statement cannot run within a transaction."""
    return bool(re.match(r"\s*(vacuum|pragma)\b", statement, re.IGNORECASE))


def run_statement(
    raw: sqlite3.Connection, statement: str, *, write: bool
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """A write without RETURNING answers with a column such as "rows deleted", and the count."""
    refused = False

    def authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
        nonlocal refused
        if _only_reads(action, (first or "").lower(), second):
            return sqlite3.SQLITE_OK
        refused = True
        return sqlite3.SQLITE_DENY

    try:
        with ExitStack() as settings:
            # Unlike the cursor's count, this one includes the rows of a view.
            settings.enter_context(pragma(raw, "count_changes" if write else "query_only", 1))
            if not write:
                settings.callback(raw.set_authorizer, None)
                raw.set_authorizer(authorize)
            cursor = raw.execute(statement)
            return [column[0] for column in cursor.description or ()], cursor.fetchall()
    except (sqlite3.Error, ValueError) as error:
        code = code_of(error)
        changes = code == sqlite3.SQLITE_READONLY or str(error).startswith("cannot VACUUM")
        if refused or (not write and changes):
            raise failures.needs_write("would change something") from error
        if code in (0, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH):
            raise failures.bad_statement("SQLite", str(error)) from error
        raise


def _only_reads(action: int, subject: str, argument: str | None) -> bool:
    if action == sqlite3.SQLITE_PRAGMA:
        return subject in _DESCRIBING_PRAGMAS or (subject in _READABLE_PRAGMAS and argument is None)
    # SQLite asks this when it first sets up json_each. query_only stops a real one.
    declares_virtual_table = action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master"
    return action in _READS or declares_virtual_table

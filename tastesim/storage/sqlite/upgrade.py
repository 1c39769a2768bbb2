"""Carrying a SQLite database through migrations, which rebuild a table to change it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from tastesim.storage.schema.tables import metadata

_OTHERS_TRIGGERS = (
    "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND name NOT GLOB 'tastesim_*'"
)
_INDEXES_ON_EXPRESSIONS = (
    "SELECT name, sql, tbl_name FROM sqlite_master AS m WHERE type = 'index' "
    "AND EXISTS (SELECT 1 FROM pragma_index_xinfo(m.name) WHERE cid = -2)"
)


@contextmanager
def keeping_attachments(raw: sqlite3.Connection) -> Iterator[None]:
    """Put back what goes with a dropped table or view: its next id, and users' own triggers.

    Alembic carries indexes over, but not those on expressions.
    """
    indexes = [row for row in raw.execute(_INDEXES_ON_EXPRESSIONS) if row[2] in metadata.tables]
    for name, *_ in indexes:
        raw.execute('DROP INDEX "{}"'.format(name.replace('"', '""')))
    triggers, last_ids = dict(raw.execute(_OTHERS_TRIGGERS)), _last_ids(raw)
    yield
    kept, now = dict(raw.execute(_OTHERS_TRIGGERS)), _last_ids(raw)
    for _, definition, _ in indexes:
        raw.execute(definition)
    for name, definition in triggers.items():
        if name not in kept:
            raw.execute(definition)
    for name, last in last_ids.items():
        if now.get(name, 0) < last:
            raw.execute("DELETE FROM sqlite_sequence WHERE name = ?", (name,))
            raw.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))


def has_orphans(raw: sqlite3.Connection) -> bool:
    """In tastesim's tables. Those of an application that shares the file are its own affair."""
    check = "SELECT 1 FROM pragma_foreign_key_check(?)"
    stored = {name for (name,) in raw.execute("SELECT name FROM sqlite_master")}
    return any(raw.execute(check, (name,)).fetchone() for name in stored & {*metadata.tables})


def _last_ids(raw: sqlite3.Connection) -> dict[str, int]:
    if not raw.execute("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'").fetchone():
        return {}
    return dict(raw.execute("SELECT name, seq FROM sqlite_sequence"))

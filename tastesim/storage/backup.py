"""Copying a whole database into an empty one, on the same store or the other."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, DateTime, Table, select, text

from tastesim.errors import ConflictError, OptionError
from tastesim.messages import hint, location, option
from tastesim.progress import Progress
from tastesim.storage import list_tables
from tastesim.storage.attributes import typed
from tastesim.storage.opening import Place, store_at
from tastesim.storage.schema import tables
from tastesim.storage.schema.migrate import migrate
from tastesim.storage.sqlite.store import SQLiteStore
from tastesim.storage.store import Store
from tastesim.storage.temporary_files import whole_file
from tastesim.text import printable

_ROWS_AT_ONCE = 50_000
_LAST_ID = {
    "sqlite": "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = '{0}'",
    "postgresql": "SELECT last_value - CAST(NOT is_called AS integer) FROM {0}_id_seq",
}
_SET_LAST_ID = {
    "sqlite": (
        "DELETE FROM sqlite_sequence WHERE name = '{0}'",
        "INSERT INTO sqlite_sequence VALUES ('{0}', {1})",
    ),
    "postgresql": ("SELECT setval('{0}_id_seq', {1} + 1, false)",),
}
_FOLLOW_EVENTS = "SELECT setval('events_id_seq', max(id)) FROM events"

Columns = dict[str, Sequence[Any]]


@dataclass(frozen=True, slots=True)
class Backup:
    target: str
    message: str


def back_up(source: Store, place: Place, schema: str | None, progress: Progress) -> Backup:
    with closing(
        store_at(place, source.views, schema=schema, create=True, read_only=False)
    ) as target:
        source.open()
        progress("Copying", None)
        if isinstance(target, SQLiteStore):
            _to_file(source, _unused_file(source, target), progress)
        else:
            _fill(source, target, progress)
    return Backup(target.label, f"Copied {source.label} to {target.label}.")


def _unused_file(source: Store, target: SQLiteStore) -> Path:
    def family(path: Path | None) -> list[Path]:
        return [Path(f"{path}{end}") for end in ("", "-wal", "-shm", "-journal")] if path else []

    if target.path is None:
        raise OptionError("A copy in memory would be lost at once.", "Name a file or a URL.")
    if target.path in family(source.path):
        raise ConflictError(
            f"{target.label} is the database itself.", "Name a new file for the copy."
        )
    # SQLite would replay another database's log into the copy.
    for path in family(target.path):
        if path.exists() and (path.stat().st_size or not path.is_file()):
            raise ConflictError(
                f"{printable(str(path))} exists, so it was left alone.",
                "Name a new file for the copy, or remove that one first.",
            )
    return target.path


def _to_file(source: Store, path: Path, progress: Progress) -> None:
    if isinstance(source, SQLiteStore):
        source.copy_to(path)
        return
    with (
        whole_file(path) as draft,
        closing(store_at(draft, source.views, schema=None, create=True, read_only=False)) as target,
    ):
        _fill(source, target, progress)


def _fill(source: Store, target: Store, progress: Progress) -> None:
    """One transaction creates the tables and fills them."""
    with target.writing() if target.revision() else target.migrating() as connection:
        if target.revision_in(connection) is None:
            migrate(target, connection)
        _require_empty(target, connection)
        target.drop_triggers(connection)
        connection.execute(tables.event_kinds.delete())  # a new database has the built-in ones
        last_ids: dict[str, int] = {}
        with closing(_contents(source, last_ids)) as contents:
            for table, columns in contents:
                progress(f"Copying {table.name}", None)
                if columns is None:
                    list_tables.emptied(target, connection, table.name)
                elif table is tables.settings:
                    row = {name: values[0] for name, values in columns.items()}
                    connection.execute(table.update().values(row))
                elif table is tables.item_attributes and isinstance(target, SQLiteStore):
                    values = [*map(_number_or_text, columns["value"])]
                    target.insert_many(connection, table, {**columns, "value": values})
                else:
                    target.insert_many(connection, table, columns)
        for name, last in last_ids.items():
            for step in _SET_LAST_ID[connection.dialect.name]:
                connection.execute(text(step.format(name, last)))
        if connection.dialect.name == "postgresql":
            connection.execute(text(_FOLLOW_EVENTS))
        target.install_triggers(connection)


def _require_empty(target: Store, connection: Connection) -> None:
    for table in (tables.users, tables.items, tables.models):
        if connection.execute(select(table).limit(1)).first():
            raise ConflictError(
                location(target.label) + " already holds data, so it was left alone.",
                hint("name an empty database", "a new schema with " + option("to_schema")),
            )


def _contents(
    source: Store, last_ids: dict[str, int]
) -> Generator[tuple[Table, Columns | None], None, None]:
    """Every table's rows, in parts, from one state. None announces a table of `--into`."""
    with source.reading() as connection:
        for owner in (tables.users, tables.items):
            last = _LAST_ID[connection.dialect.name].format(owner.name)
            last_ids[owner.name] = connection.scalar(text(last))
        made = [*map(list_tables.output_table, list_tables.own_outputs(connection, source.schema))]
        for table in made:
            yield table, None
        for table in (*tables.metadata.sorted_tables, *made):
            rows = source.stream(connection, select(table).order_by(*table.primary_key))
            while part := list(islice(rows, _ROWS_AT_ONCE)):
                columns = zip(table.c, zip(*part, strict=True), strict=True)
                yield table, {c.name: _plain(c.type, values) for c, values in columns}


def _number_or_text(stored: str) -> object:
    """PostgreSQL keeps an attribute's number as its digits, and SQLite as a number."""
    value = typed(stored)
    return value if type(value) in (int, float) and str(value) == stored else stored


def _plain(kind: object, values: Sequence[Any]) -> Sequence[Any]:
    return [time and str(time) for time in values] if isinstance(kind, DateTime) else values

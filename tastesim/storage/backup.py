"""Copies of a database: making one on either store, and those that outlast `forget`."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, DateTime, Table, select

from tastesim.errors import ConflictError, OptionError, StorageError
from tastesim.messages import command, hint, location, option
from tastesim.progress import Progress
from tastesim.storage import list_tables
from tastesim.storage.attributes import number_or_text
from tastesim.storage.opening import Place, store_at
from tastesim.storage.schema import tables
from tastesim.storage.sqlite.store import SQLiteStore
from tastesim.storage.store import Store
from tastesim.temporary_files import whole_file
from tastesim.text import printable, time_text

_ROWS_AT_ONCE = 50_000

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


def erase_traces(store: Store) -> list[str]:
    """Wipe deleted rows from the database's files. Returns sentences on where a name may remain."""
    caveats: list[str] = []
    try:
        if not store.erase_traces():
            caveats += [
                "Another client is reading: the name leaves the file when the last one closes."
            ]
    except StorageError:  # its own message would say that nothing was changed
        caveats += [
            "The file is busy or its disk is full, so the name may linger in unused space.",
            hint("clear that with " + command("sql", "VACUUM", write=True)),
        ]
    if backups := ", ".join(map(printable, store.upgrade_backups())):
        caveats += [
            "The backup from before an upgrade may still hold the name.",
            hint("once you no longer need what " + command("upgrade") + f" kept, delete {backups}"),
        ]
    return caveats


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
    """One transaction creates the tables and fills them, from one state of the source."""
    with target.writing() if target.revision() else target.migrating() as connection:
        if target.revision_in(connection) is None:
            target.create_schema(connection)
        _require_empty(target, connection)
        with source.reading() as original, target.without_triggers(connection):
            connection.execute(tables.event_kinds.delete())  # a new database has the built-in ones
            outputs = list_tables.own_outputs(original, source.schema)
            made = [list_tables.emptied(target, connection, name) for name in outputs]
            settings = original.execute(select(tables.settings)).one()._asdict()
            connection.execute(tables.settings.update().values(settings))  # It has its one row.
            others = (each for each in tables.metadata.sorted_tables if each is not tables.settings)
            for table in (*others, *made):
                with closing(_parts(source, original, table)) as parts:
                    for columns in parts:
                        progress(f"Copying {table.name}", None)
                        _insert(target, connection, table, columns)
            for table in (tables.users, tables.items):
                target.set_last_id(connection, table, source.last_id(original, table))


def _insert(target: Store, connection: Connection, table: Table, columns: Columns) -> None:
    if table is tables.item_attributes and isinstance(target, SQLiteStore):
        columns["value"] = [*map(number_or_text, columns["value"])]
    target.insert_many(connection, table, columns)


def _require_empty(target: Store, connection: Connection) -> None:
    for table in (tables.users, tables.items, tables.models):
        if connection.execute(select(table).limit(1)).first():
            raise ConflictError(
                location(target.label) + " already holds data, so it was left alone.",
                hint("name an empty database", "a new schema with " + option("to_schema")),
            )


def _parts(source: Store, connection: Connection, table: Table) -> Generator[Columns, None, None]:
    rows = source.stream(connection, select(table).order_by(*table.primary_key))
    while part := list(islice(rows, _ROWS_AT_ONCE)):
        columns = zip(table.c, zip(*part, strict=True), strict=True)
        yield {column.name: _plain(column.type, values) for column, values in columns}


def _plain(kind: object, values: Sequence[Any]) -> Sequence[Any]:
    if not isinstance(kind, DateTime):
        return values
    return [time_text(time) if isinstance(time, datetime) else time for time in values]

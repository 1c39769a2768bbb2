"""The ratings, the events or the catalogue as text that `import` reads back to the same rows."""

import io
import json
import os
from collections.abc import Generator, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from itertools import chain, compress, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, TextIO

from sqlalchemy import Connection, Table, case, exists, func, or_, select

from tastesim import file_limits
from tastesim.catalog.content import FIELDS
from tastesim.catalog.undo_log import descriptions
from tastesim.errors import ConflictError, LimitError, OptionError
from tastesim.formats import (
    CATALOG_COLUMNS,
    EVENT_COLUMNS,
    GRID_CORNER,
    RATING_COLUMNS,
    csv_pieces,
    json_pieces,
)
from tastesim.messages import Message, command, hint, option
from tastesim.progress import Progress
from tastesim.storage.attributes import attribute_names, number_or_text
from tastesim.storage.dialects import Query, materialized, ordered_join
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.schema.tables import (
    events,
    item_attributes,
    item_content,
    item_marks,
    item_tags,
    items,
    ratings,
    settings,
    users,
)
from tastesim.storage.store import Store
from tastesim.temporary_files import whole_file
from tastesim.text import counted, printable, quoted

FORMATS = ("csv", "json", "grid")
_OTHER_KINDS = {".xlsx", ".xls", ".ods", ".tsv", ".jsonl", ".ndjson", ".parquet", ".gz", ".zip"}
_DATABASES = {".db", ".sqlite", ".sqlite3"}
_TABLES = {"rating": ratings, "event": events, "item": items}
_ROWS_AT_ONCE = 5_000

Target = str | os.PathLike[str] | TextIO
Rows = Iterator[tuple[Any, ...]]


@dataclass(frozen=True, slots=True)
class ExportReport:
    format: str
    ratings: int
    message: str
    events: int = 0
    items: int = 0


class Export:
    """Pieces of text, from one state of the database. Close it if you stop early.

    Attributes:
        rows: How many ratings, events or items the text holds.
        note: What the text leaves out, if anything.
    """

    def __init__(
        self, store: Store, format: str, progress: Progress, *, events: bool, catalog: bool
    ) -> None:
        self.format = str(format).strip().lower()
        if self.format not in FORMATS:
            raise OptionError(
                f"There is no format {quoted(str(format))}.", f"Use {', '.join(FORMATS)}."
            )
        if events and catalog:
            raise OptionError("The events and the catalogue need a file each.", "Export twice.")
        self.noun = "event" if events else "item" if catalog else "rating"
        if self.format == "grid" and self.noun != "rating":
            raise OptionError(f"A grid has no room for {self.noun}s.", "Write them as CSV or JSON.")
        self.rows, self.note, self._store, self._progress = 0, "", store, progress
        self.table = _TABLES[self.noun]
        self._writing = self._write(self.table)
        self._pieces = chain([next(self._writing)], self._writing)  # A refusal comes at once.

    def __iter__(self) -> "Export":
        return self

    def __next__(self) -> str:
        return next(self._pieces)

    def close(self) -> None:
        self._writing.close()

    def _write(self, table: Table) -> Generator[str, None, None]:
        with self._store.reading() as connection:
            self.rows = connection.execute(select(func.count()).select_from(table)).scalar_one()
            if table is ratings and connection.scalar(select(settings.c.likes)):
                self.noun = "like"
            self.note = _left_out(connection) if table is ratings else ""
            if table is items:
                columns, rows = _catalog(connection)
            else:
                columns = RATING_COLUMNS if table is ratings else EVENT_COLUMNS
                is_grid = self.format == "grid"
                query = _by_user(table) if is_grid else _in_order_of_ties(connection, table)
                has_values = select(exists().where(events.c.value.is_not(None)))
                if table is events and connection.scalar(has_values):
                    columns, query = (*columns, "value"), query.add_columns(events.c.value)
                rows = self._store.stream(connection, query)
            with closing(rows):  # type: ignore[type-var]  # a generator or a cursor
                rows = chain.from_iterable(self._batches(rows))
                if self.format == "grid":
                    yield from _grid(connection, rows)
                else:
                    yield from (csv_pieces if self.format == "csv" else json_pieces)(columns, rows)

    def _batches(self, rows: Rows) -> Iterator[list[Any]]:
        done = 0
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            done += len(batch)
            self._progress(f"Writing the {self.noun}s", done / self.rows)
            yield batch


def _left_out(connection: Connection) -> str:
    """What else there is to export beside the ratings."""
    details = (exists(each) for each in (item_tags, item_attributes, item_content, item_marks))
    has_catalog = or_(exists().where(items.c.title.is_not(None)), *details)
    notes: list[str] = []
    for name, cause, is_there in (
        ("events", "The events are not included.", exists().select_from(events)),
        ("catalog", "The catalogue is not included.", has_catalog),
    ):
        if connection.scalar(select(is_there)):
            notes += [cause, hint("export again with " + option(name, True))]
    return Message(*notes) if notes else ""


def _catalog(connection: Connection) -> tuple[tuple[str, ...], Rows]:
    """The header, and a row for every item in the order of their ids."""
    names = attribute_names(connection)
    # No attribute has = in its name, so one that is named like an earlier column ends in it.
    marked = (name + "=" * (name in (*CATALOG_COLUMNS, *FIELDS)) for name in names)
    has = (select(exists().where(item_content.c.field == each)) for each in FIELDS)
    content = [*compress(FIELDS, map(connection.scalar, has))]
    header = (*CATALOG_COLUMNS, *content, *marked)

    def rows() -> Rows:
        for found in in_chunks(connection.execute(select(items).order_by(items.c.id)).all()):
            described = descriptions(connection, *(row.id for row in found))
            for item, name, title in found:
                own = sorted(described[item].items())
                tags = [tag for key, tag in own if key.startswith("tag:")]
                marks = [f"{key[5:]}:{mark}" for key, mark in own if key.startswith("mark:")]
                values = (described[item].get(f"attribute:{each}") for each in names)
                texts = (described[item].get(f"content:{each}") for each in content)
                lists = _one_cell(tags), _one_cell(marks)
                yield name, title, *lists, *texts, *map(number_or_text, values)

    return header, rows()


def _one_cell(texts: list[str]) -> str | None:
    """Texts with bars between them, or as JSON if one might then be read as something else."""
    if all(text[:1].isalnum() and "|" not in text for text in texts):
        return "|".join(texts) or None
    return json.dumps(texts, ensure_ascii=False)


def _grid(connection: Connection, rows: Rows) -> Iterator[str]:
    rated = select(items.c.name).where(exists().where(ratings.c.item_id == items.c.id))
    header = [GRID_CORNER, *connection.scalars(rated.order_by(items.c.id))]
    characters = len(next(csv_pieces(header, ())))
    if len(header) > file_limits.COLUMNS or characters > file_limits.ROW_CHARACTERS:
        raise LimitError(
            f"A grid of {len(header) - 1:,} items is too wide to be read back.",
            "Write CSV or JSON, with one rating in each row.",
        )
    places = {name: place for place, name in enumerate(header[1:], 1)}

    def lines() -> Iterator[list[Any]]:
        for user, own in groupby(rows, itemgetter(0)):
            cells = [user] + [None] * len(places)
            for _, item, rating, _ in own:
                cells[places[item]] = rating
            yield cells

    return csv_pieces(header, lines(), at_once=1 + 20 * _ROWS_AT_ONCE // len(header))


def _by_user(table: Table) -> Query:
    row = table.c
    named = ordered_join(
        ordered_join(table, users, users.c.id == row.user_id), items, items.c.id == row.item_id
    )
    values = (RATING_COLUMNS if table is ratings else EVENT_COLUMNS)[2:]
    query = select(users.c.name, items.c.name, *row[values]).select_from(named)
    return query.order_by(row.user_id, row.item_id, *_last_key(table))


def _last_key(table: Table) -> list[Any]:
    return [events.c.id] if table is events else []


def _in_order_of_ties(connection: Connection, table: Table) -> Query:
    """Rows in which users and items both first appear in the order of their ids, if that can be.

    An import numbers them as they appear, and ties go by number. So an item's rows wait until
    every earlier item has had a user. If a user would then have to wait too, no order keeps
    both, and the users' is kept.
    """
    row = table.c
    first_users = select(row.item_id, func.min(row.user_id).label("user_id")).group_by(row.item_id)
    firsts = materialized(first_users, "firsts")
    turn = func.max(firsts.c.user_id).over(order_by=firsts.c.item_id).label("turn")
    turns = materialized(select(firsts, turn), "turns")
    first_item = select(func.min(row.item_id)).where(row.user_id == users.c.id).correlate(users)
    user_waits = exists().where(
        turns.c.item_id == first_item.scalar_subquery(), turns.c.turn > users.c.id
    )
    item_waits = exists().where(turns.c.turn > turns.c.user_id)
    if not connection.scalar(select(item_waits)) or connection.scalar(select(user_waits)):
        return _by_user(table)
    later = case((turns.c.turn > row.user_id, turns.c.turn), else_=row.user_id)
    staged = _by_user(table).join(turns, turns.c.item_id == row.item_id)
    return staged.order_by(None).order_by(later, row.item_id, row.user_id, *_last_key(table))


def export(
    store: Store, target: Target, format: str | None, progress: Progress, **which: bool
) -> ExportReport:
    if isinstance(target, str | os.PathLike):
        path, where = _checked_path(store, target), f" to {printable(os.fspath(target))}"
        format = format or ("json" if path.suffix.lower() == ".json" else "csv")
        with closing(Export(store, format, progress, **which)) as text:
            _write_file(store, path, text)
    elif isinstance(target, io.RawIOBase | io.BufferedIOBase) or not hasattr(target, "writelines"):
        raise OptionError(f"Export takes a path or an open text file, not {type(target).__name__}.")
    else:
        with closing(Export(store, format or "csv", progress, **which)) as text:
            target.writelines(text)
        where = ""
    reading = hint("read them back with " + option("likes", True)) if text.noun == "like" else ""
    message = Message(f"Wrote {counted(text.rows, text.noun)}{where}.", reading, text.note)
    rated, logged, listed = (text.rows * (text.table is table) for table in _TABLES.values())
    return ExportReport(text.format, rated, message, logged, listed)


def _write_file(store: Store, path: Path, text: Export) -> None:
    is_special = path.exists() and not (path.is_file() or path.is_dir())  # a pipe or a device
    with (
        nullcontext(path) if is_special else whole_file(path.resolve(), like=store.path) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        file.writelines(text)


def _checked_path(store: Store, target: str | os.PathLike[str]) -> Path:
    name = os.fspath(target)
    path = Path(os.path.expanduser(name))
    if "\0" in name or not path.name or os.path.isdir(path):
        raise OptionError(f"{quoted(name)} names no file.", "Give one such as ratings.csv.")
    if store.path:
        own = {f"{store.path}{end}" for end in ("", "-wal", "-shm", "-journal")}
        if os.path.realpath(path) in own or (
            os.path.exists(path) and store.exists() and path.samefile(store.path)
        ):
            raise ConflictError(
                f"{quoted(name)} is the database itself, so it was left alone.",
                "Name another file, such as ratings.csv.",
            )
    ending = "end the name in .csv or .json"
    if path.suffix.lower() in _DATABASES:
        raise OptionError(
            f"{quoted(name)} is named like a database, and an export is text.",
            hint(ending, "copy the database with " + command("backup")),
        )
    if path.suffix.lower() in _OTHER_KINDS:
        raise OptionError(f"An export is CSV or JSON, not {path.suffix}.", hint(ending))
    return path

"""The ratings as text that `import` reads back to the same ratings."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, TextIO

from sqlalchemy import Connection, case, exists, func, select

from tastesim import file_limits
from tastesim.errors import ConflictError, LimitError, OptionError
from tastesim.formats import to_json, write_csv
from tastesim.progress import Progress, silent
from tastesim.storage.atomic_file import whole_file
from tastesim.storage.dialects import Query, materialized, ordered_join
from tastesim.storage.schema.tables import item_totals, items, ratings, settings, user_totals, users
from tastesim.storage.sqlite.store import SQLiteStore
from tastesim.storage.store import Store
from tastesim.text import counted, printable, quoted

FORMATS = ("csv", "json", "grid")
COLUMNS = ("user_name", "item_name", "rating", "rated_at")
CORNER = "user_name \\ item_name"
_OTHER_KINDS = {".xlsx", ".xls", ".ods", ".tsv", ".jsonl", ".ndjson", ".parquet", ".gz", ".zip"}
_DATABASES = {".db", ".sqlite", ".sqlite3"}
_CELLS_AT_ONCE = 20_000

Target = str | os.PathLike[str] | TextIO


@dataclass(frozen=True, slots=True)
class ExportReport:
    format: str
    ratings: int
    message: str


class Export:
    """Pieces of text, from one state of the database. Close it if you stop early."""

    def __init__(self, store: Store, format: str, progress: Progress = silent) -> None:
        self.format = str(format).strip().lower()
        if self.format not in FORMATS:
            raise OptionError(f"There is no format {quoted(format)}. Use {', '.join(FORMATS)}.")
        self.ratings, self.likes = 0, False
        self._store, self._progress = store, progress
        self._pieces = self._write()
        self._first: str | None = next(self._pieces)  # so that a refusal comes before any output

    def __iter__(self) -> "Export":
        return self

    def __next__(self) -> str:
        first, self._first = self._first, None
        return next(self._pieces) if first is None else first

    def close(self) -> None:
        self._pieces.close()

    def _write(self) -> Generator[str, None, None]:
        with self._store.reading() as connection:
            self.ratings = int(connection.scalar(select(func.sum(user_totals.c.ratings))) or 0)
            self.likes = bool(connection.scalar(select(settings.c.likes)))
            yield from {"csv": self._csv, "json": self._json, "grid": self._grid}[self.format](
                connection
            )

    def _rows(self, connection: Connection, query: Query) -> Iterator[list[tuple[Any, ...]]]:
        rows, done = self._store.stream(connection, query), 0
        with closing(rows):  # type: ignore[type-var]  # a generator or a cursor
            while batch := list(islice(rows, _CELLS_AT_ONCE // len(COLUMNS))):
                done += len(batch)
                self._progress("Writing the ratings", done / self.ratings)
                yield batch

    def _csv(self, connection: Connection) -> Iterator[str]:
        yield _csv_lines([COLUMNS])
        yield from map(_csv_lines, self._rows(connection, _in_order_of_ties(connection)))

    def _json(self, connection: Connection) -> Iterator[str]:
        yield '{"results": ['
        for number, rows in enumerate(self._rows(connection, _in_order_of_ties(connection))):
            records = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
            yield (", " if number else "") + to_json(records)[1:-1]
        yield '], "reason": null}\n'

    def _grid(self, connection: Connection) -> Iterator[str]:
        rated = select(items.c.name).join(item_totals).order_by(items.c.id)
        places = {name: place for place, name in enumerate(connection.scalars(rated), 1)}
        header = _csv_lines([[CORNER, *places]])
        if len(places) >= file_limits.COLUMNS or len(header) > file_limits.ROW_CHARACTERS:
            raise LimitError(
                f"A grid of {len(places):,} items is too wide to be read back. Leave --grid out."
            )
        yield header
        rows = (row for batch in self._rows(connection, _by_user()) for row in batch)
        for user, own in groupby(rows, itemgetter(0)):
            cells = [user] + [None] * len(places)
            for _, item, rating, _ in own:
                cells[places[item]] = rating
            yield _csv_lines([cells])


def _csv_lines(rows: Sequence[Sequence[Any]]) -> str:
    pieces: list[str] = []
    write_csv(pieces.append, rows[0], rows[1:])
    return "".join(pieces)


def _by_user() -> Query:
    row = ratings.c
    named = ordered_join(
        ordered_join(ratings, users, users.c.id == row.user_id), items, items.c.id == row.item_id
    )
    return (
        select(users.c.name, items.c.name, row.rating, row.rated_at)
        .select_from(named)
        .order_by(row.user_id, row.item_id)
    )


def _in_order_of_ties(connection: Connection) -> Query:
    """Rows in which users and items both first appear in the order of their ids, if that can be.

    An import numbers them as they appear, and ties go by number. So an item's rows wait until
    every earlier item has had a rater. If a user would then have to wait too, no order keeps
    both, and the users' is kept.
    """
    row, item = ratings.c, item_totals.c.item_id
    rater = select(func.min(row.user_id)).where(row.item_id == item).scalar_subquery()
    firsts = materialized(select(item, rater.label("rater")), "firsts")
    turn = func.max(firsts.c.rater).over(order_by=firsts.c.item_id).label("turn")
    turns = materialized(select(firsts, turn), "turns")
    user = user_totals.c.user_id
    first_item = select(func.min(row.item_id)).where(row.user_id == user).correlate(user_totals)
    user_waits = exists().where(
        turns.c.item_id == first_item.scalar_subquery(), turns.c.turn > user
    )
    item_waits = exists().where(turns.c.turn > turns.c.rater)
    if not connection.scalar(select(item_waits)) or connection.scalar(select(user_waits)):
        return _by_user()
    later = case((turns.c.turn > row.user_id, turns.c.turn), else_=row.user_id)
    staged = _by_user().join(turns, turns.c.item_id == row.item_id)
    return staged.order_by(None).order_by(later, row.item_id, row.user_id)


def export(store: Store, target: Target, format: str | None, progress: Progress) -> ExportReport:
    if isinstance(target, str | os.PathLike):
        path = _checked_path(store, target)
        format = format or ("json" if Path(target).suffix.lower() == ".json" else "csv")
        with closing(Export(store, format, progress)) as text:
            _write_file(path, text)
        where = f" to {printable(os.fspath(target))}"
    else:
        with closing(Export(store, format or "csv", progress)) as text:
            target.writelines(text)
        where = ""
    message = f"Wrote {counted(text.ratings, 'like' if text.likes else 'rating')}{where}."
    if text.likes:
        message += " Read them back with --likes."
    return ExportReport(text.format, text.ratings, message)


def _write_file(path: Path, text: Export) -> None:
    is_special = path.exists() and not (path.is_file() or path.is_dir())  # a pipe or a device
    with (
        nullcontext(path) if is_special else whole_file(path.resolve()) as draft,
        draft.open("w", encoding="utf-8", newline="") as file,
    ):
        file.writelines(text)


def _checked_path(store: Store, target: str | os.PathLike[str]) -> Path:
    name = os.fspath(target)
    path = Path(os.path.expanduser(name))
    if "\0" in name or not path.name or os.path.isdir(path):
        raise OptionError(f"{quoted(name)} names no file. Give one such as ratings.csv.")
    if isinstance(store, SQLiteStore) and store.path:
        own = {f"{store.path}{end}" for end in ("", "-wal", "-shm", "-journal")}
        if os.path.realpath(path) in own or (
            os.path.exists(path) and store.exists() and path.samefile(store.path)
        ):
            raise ConflictError(
                f"{quoted(name)} is the database itself, so it was left alone. "
                "Name another file, such as ratings.csv."
            )
    if path.suffix.lower() in _DATABASES:
        raise OptionError(
            f"{quoted(name)} is named like a database, and export writes text. End the name "
            "in .csv or .json, or copy the database with `tastesim backup`."
        )
    if path.suffix.lower() in _OTHER_KINDS:
        raise OptionError(
            f"export writes CSV or JSON, not {path.suffix}. End the name in .csv or .json."
        )
    return path

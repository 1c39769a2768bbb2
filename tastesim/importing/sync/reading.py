"""Reading an application's queries into an `ImportRequest`, all from one state of its database."""

import sqlite3
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import compress, repeat
from typing import Any

import sqlalchemy as sa

from tastesim.catalog import content
from tastesim.errors import InputError
from tastesim.importing.load.records import SECOND
from tastesim.importing.load.request import ImportRequest, Source
from tastesim.importing.rows import (
    AttributeColumn,
    Catalog,
    CatalogEntry,
    EventBatch,
    RatingBatch,
    SourceReport,
)
from tastesim.importing.sync.columns import COLUMNS, column_reader, readers_for
from tastesim.importing.sync.roster import Roster
from tastesim.importing.sync.sync_file import Query, SyncFile
from tastesim.messages import Message, hint
from tastesim.progress import Progress
from tastesim.storage.attributes import kind_of, read_as
from tastesim.storage.events import unknown_kind
from tastesim.storage.scale import SET_SCALE, Range
from tastesim.storage.statements import run_text
from tastesim.text import quoted

_ROWS_AT_ONCE = 5_000
_LISTED = 10  # bad rows that a report quotes
_OVERLAP = 60  # seconds; a row that commits later than this after its time waits for a whole pass
_COPIED_UP_TO = 2**30  # bytes
_TIMES = {"ratings": "rated_at", "events": "occurred_at"}

Columns = dict[str, Sequence[Any]]
Bookmarks = dict[Query, tuple[str, Any]]
"""For each dated query, its column of times and a cell of it, after which new rows come.

The cell is as the source gave it, so it compares in the source's own type and zone. With None,
every row with a time counts as new.
"""


class SourceReading:
    """One reading of every query, or with `since` of the dated queries' newest rows."""

    def __init__(
        self,
        file: SyncFile,
        request: ImportRequest,
        roster: Roster,
        since: Bookmarks | None,
        kinds: dict[str, str | None],
        limits: Range | None,  # of the ratings
    ) -> None:
        self._file, self._request, self._roster = file, request, roster
        self._since, self._kinds, self._limits = since, kinds, limits
        self.bookmarks: Bookmarks = dict(since or {})
        self.left_out = Counter[str]()  # by the names of `SyncReport`'s fields
        self.first_skipped: list[str] = []

    def read(self, progress: Progress) -> None:
        kinds = self._kinds
        queries = self._file.queries if self._since is None else list(self._since)
        for query in queries:
            if query.kind and query.kind not in kinds:
                error = unknown_kind(query.kind, kinds)
                raise InputError(f"{query.label}: " + error.cause, *error.hints)
        stack = ExitStack()
        try:
            connection = self._connect(stack)
            for query in queries:
                progress(f"Reading {query.kind or query.table}", None)
                with self._file.source.explained(
                    f"{query.label} on", f"Correct it in {self._file.label}."
                ):
                    result = stack.enter_context(closing(self._run(connection, query)))
                self._read_query(query, result, progress)
        finally:
            with suppress(sa.exc.SQLAlchemyError):  # a lost connection has nothing to roll back
                stack.close()

    def _connect(self, stack: ExitStack) -> sa.Connection:
        """A connection that sees one state, and on which no single cell can fail a whole query."""
        source = self._file.source
        connection = source.connect(stack)
        raw: Any = connection.connection.driver_connection
        with source.explained("The connection to", "Check the database."):
            if connection.dialect.driver == "psycopg":
                from psycopg.types.string import TextLoader

                run_text(connection, "SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = 'UTC'")
                for name in ("date", "timestamp", "timestamptz"):  # Python has no "infinity"
                    raw.adapters.register_loader(name, TextLoader)
            elif connection.dialect.name in ("mysql", "mariadb"):
                run_text(connection, "SET time_zone = '+00:00'")
            elif isinstance(raw, sqlite3.Connection):
                raw.execute("BEGIN")
                facts = "pragma_journal_mode, pragma_page_count, pragma_page_size"
                mode, pages, size = raw.execute(f"SELECT * FROM {facts}").fetchone()
                # Without a log, a reader blocks the application's writes. A copy is much quicker
                # than the queries, and SQLite deletes a nameless one when it is closed.
                if mode != "wal" and self._since is None and pages * size <= _COPIED_UP_TO:
                    raw.backup(copy := sqlite3.connect(""))
                    raw.rollback()
                    engine = sa.create_engine(
                        "sqlite://", creator=lambda: copy, poolclass=sa.NullPool
                    )
                    connection, raw = stack.enter_context(engine.connect()), copy
                    raw.execute("PRAGMA query_only = 1")
                raw.text_factory = partial(str, encoding="utf-8", errors="surrogateescape")
        return connection

    def _run(self, connection: sa.Connection, query: Query) -> sa.CursorResult[Any]:
        if self._since is None:
            return run_text(connection, query.sql, stream_results=True)
        column, cell = self._since[query]
        # A colon would mark a parameter, and a comment may end the query's last line.
        rows = sa.text("(" + query.sql.replace(":", "\\:") + "\n) all_rows")
        since = sa.bindparam("since", cell, type_=sa.types.NullType())
        is_new = sa.column(column).is_not(None) if cell is None else sa.column(column) > since
        return connection.execute(sa.select(sa.text("*")).select_from(rows).where(is_new))

    def _read_query(self, query: Query, result: sa.CursorResult[Any], progress: Progress) -> None:
        request, chunks = self._request, self._chunks(query, result, progress)
        if query.table == "users":
            names = (name for columns in chunks for name in columns["user_name"] if name)
            self._roster.compare(dict.fromkeys(names))
        elif query.table == "catalog":
            request.catalog = _catalog(query, list(readers_for(query, [*result.keys()])), chunks)
        else:
            request.sources.append(Source(f"t{query.label[1:]}", unit="row"))
            if self._since is None:  # a query speaks for its kind even if it has no row
                request.covered.add(query.kind)
            for columns in chunks:
                self._add_rows(query, columns)

    def _chunks(
        self, query: Query, result: sa.CursorResult[Any], progress: Progress
    ) -> Iterator[Columns]:
        """The good rows, some at a time. The column "" has their numbers."""
        header = list(result.keys())
        readers = {n: column_reader(r) for n, r in readers_for(query, header).items()}
        recent: dict[float, Any] = {}
        rows, skipped, fault = 0, self.left_out["skipped"], None
        while True:
            with self._file.source.explained(f"{query.label} on", "Correct it."):
                cells = dict(zip(readers, zip(*result.fetchmany(_ROWS_AT_ONCE)), strict=False))  # noqa: B905
            if not cells:
                break
            columns: Columns = {name: readers[name](each) for name, each in cells.items()}
            columns[""] = range(rows + 1, (rows := rows + len(next(iter(cells.values())))) + 1)
            if (times := _TIMES.get(query.table, "")) and times in cells:
                recent = _latest(recent | dict(zip(columns[times], cells[times], strict=True)))
            if faults := self._faults(query, columns):
                fault = fault or faults[min(faults)]
                self._skip(query, columns, faults)
                columns = _where(columns, [at not in faults for at in range(len(columns[""]))])
            yield columns
            progress(f"Reading {query.kind or query.table}", None)
        if fault and self.left_out["skipped"] - skipped == rows > 1 and self._since is None:
            raise InputError(f"{query.label} has no row that can be read. In " + fault)
        for name, given in zip(readers, header, strict=True):
            if name == _TIMES.get(query.table):
                is_old = recent and min(recent) <= max(recent) - _OVERLAP
                earlier = self.bookmarks.get(query, (given, None))
                self.bookmarks[query] = (given, recent[min(recent)]) if is_old else earlier

    def _faults(self, query: Query, columns: Columns) -> dict[int, str]:
        """What is wrong with each bad row, by its place. A guest's row is left out anyway."""
        faults: dict[int, str] = {
            at: f"{name}: " + cell.message
            for name, cells in columns.items()
            if InputError in set(map(type, cells))
            for at, cell in enumerate(cells)
            if isinstance(cell, InputError)
        }
        if query.table == "ratings" and self._limits:
            low, high = self._limits
            for at, rating in enumerate(columns["rating"]):
                if isinstance(rating, float) and not low <= rating <= high:
                    cause = (
                        f"rating: {rating:g} is outside the scale, which takes {low:g} to {high:g}."
                    )
                    faults[at] = Message(cause, hint("correct it", "widen that with " + SET_SCALE))
        if query.kind and not self._taken_back(query.kind):
            for name in ("value", "amount"):
                for at, number in enumerate(columns.get(name, ())):
                    if isinstance(number, float) and number < 0:
                        faults[at] = f"{name}: That of a {query.kind} cannot be negative."
        people = columns.get("user_name")
        return {at: fault for at, fault in faults.items() if not people or people[at] is not None}

    def _taken_back(self, kind: str) -> str | None:
        """The kind of an event with a negative amount, as a refund is for a purchase."""
        undoing = (
            each for each, cancels in self._kinds.items() if cancels and kind in (each, cancels)
        )
        return next(undoing, None)

    def _skip(self, query: Query, columns: Columns, faults: dict[int, str]) -> None:
        """Report bad rows, and note as much of their keys as could be read."""
        self.left_out["skipped"] += len(faults)
        names = ("user_name", "item_name", "occurred_at")
        for at, fault in sorted(faults.items()):
            key = (columns[name][at] if name in columns else None for name in names)
            user, item, when = (None if isinstance(each, InputError) else each for each in key)
            if len(self.first_skipped) < _LISTED:
                place = f"{query.label}, row {columns[''][at]}" + (
                    f", item {quoted(item)}" if item else ""
                )
                self.first_skipped.append(f"{place}, " + fault)
            if query.table == "catalog" and item:
                self._request.unread_items.add(item)
            elif user:
                moment = None if when is None else round(when * SECOND)
                for kind in (query.kind, self._taken_back(query.kind) or query.kind):
                    self._request.unread_rows.add((user, item, kind, moment))

    def _add_rows(self, query: Query, columns: Columns) -> None:
        people = columns["user_name"]
        erased = self._roster.kept_out({*filter(None, people)})
        self.left_out["without_user"] += people.count(None)
        self.left_out["kept_out"] += sum(map(erased.__contains__, people))
        # A review may have no rating, and an order's line may have been set to no pieces.
        nothing, numbers = (0, columns.get("amount")) if query.kind else (None, columns["rating"])
        counts = (number != nothing for number in numbers or repeat(1))
        keep = [
            c and p is not None and p not in erased for p, c in zip(people, counts, strict=False)
        ]
        columns = _where(columns, keep)
        users, items, lines = columns["user_name"], columns["item_name"], columns[""]
        times = columns.get(_TIMES[query.table])
        if not query.kind:
            self._request.add(RatingBatch(users, items, columns["rating"], times, lines))
            return
        amounts = [amount or 1.0 for amount in columns.get("amount", [None] * len(users))]
        undoing = self._taken_back(query.kind) or query.kind
        values = columns.get("value", [None] * len(users))
        lowest = (min(amount, value or 0) for amount, value in zip(amounts, values, strict=True))
        kinds = [undoing if number < 0 else query.kind for number in lowest]
        amounts, values = [*map(abs, amounts)], [value and abs(value) for value in values]
        self._request.add(EventBatch(users, items, kinds, amounts, times, lines, values))


def _where(columns: Columns, keep: Sequence[bool]) -> Columns:
    return {name: list(compress(cells, keep)) for name, cells in columns.items()}


def _latest(cells: dict[Any, Any]) -> dict[float, Any]:
    """Of cells by their times, those of the last `_OVERLAP` seconds and one before them.

    A time in the future is passed over, or one wrong date would hide every new row.
    """
    now = time.time()
    times = [each for each in cells if isinstance(each, int | float) and each <= now]
    recent_from = max(times, default=0) - _OVERLAP
    first = max((each for each in times if each <= recent_from), default=recent_from)
    return {each: cells[each] for each in times if each >= first}


def _catalog(query: Query, names: list[str], chunks: Iterator[Columns]) -> Catalog:
    """An item may have several rows, as from a join. Then it has all their tags."""
    catalog, cut = Catalog(is_export=True), []
    cells: dict[str, dict[str, Any]] = {
        name: {} for name in names if name not in COLUMNS["catalog"]
    }
    for columns in chunks:
        for values in zip(*columns.values(), strict=True):
            row = dict(zip(columns, values, strict=True))
            item, given = row["item_name"], {k: row[k] for k in content.FIELDS if row.get(k)}
            if len(text := given.get(content.DESCRIPTION, "")) > content.MAX_DESCRIPTION:
                given[content.DESCRIPTION] = content.cut_description(text)
                cut.append(item)
            if content.VECTOR in given:
                catalog.vector_places[item] = f"{query.label}, row {row['']}"
            catalog.add(CatalogEntry(item, row.get("title"), row.get("tags", ()), (), given))
            for name, by_item in cells.items():
                if row[name] is not None:
                    by_item.setdefault(item, row[name])
    for name, by_item in cells.items():
        kind = kind_of(set(by_item.values()))
        typed = {item: read_as(kind, value) for item, value in by_item.items()}
        catalog.attributes.append(AttributeColumn(name, kind, typed))
    used = {name.removesuffix("_name"): name for name in names if name not in cells}
    notes = (content.cut_note(cut),) if cut else ()
    catalog.source = SourceReport(query.label, "a catalogue", (*used,), used, notes=notes)
    return catalog

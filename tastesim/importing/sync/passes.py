"""One pass over an application's queries: a complete one, or a quick one for the newest rows."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, fields, replace
from datetime import timedelta

from sqlalchemy import Connection

from tastesim.errors import StorageError, TastesimError
from tastesim.importing.import_options import LoadOptions
from tastesim.importing.load.plan import ImportPlan
from tastesim.importing.load.report import ImportReport
from tastesim.importing.load.request import ImportRequest
from tastesim.importing.load.rescale import OutsideScaleError
from tastesim.importing.load.stored import StoredRows, StoredState, read_kinds, read_state
from tastesim.importing.pipeline import is_there, plan_and_store
from tastesim.importing.sync.reading import Bookmarks, SourceReading
from tastesim.importing.sync.roster import ErasedMeanwhileError, Roster
from tastesim.importing.sync.sync_file import read_sync_file
from tastesim.messages import command
from tastesim.model.new_items import link_in_turns
from tastesim.progress import Progress
from tastesim.storage import following, list_tables
from tastesim.storage.backup import erase_traces
from tastesim.storage.events import BUILT_IN
from tastesim.storage.scale import Range
from tastesim.storage.schema.tables import settings, users
from tastesim.storage.store import Store
from tastesim.storage.writes import now
from tastesim.text import counted

_HEARTBEAT = timedelta(minutes=1)  # a pass that changes nothing renews `synced_at` this seldom


@dataclass(frozen=True, slots=True)
class SyncReport(ImportReport):
    """An import's report, and what only a sync has.

    Attributes:
        erased: The users who left the application, and were erased.
        without_user: The rows that were left out because they have no user.
        kept_out: The rows that were left out because their user is erased.
        skipped: The rows that could not be read. `first_skipped` says why for the first few.
    """

    erased: int = 0
    without_user: int = 0
    kept_out: int = 0
    skipped: int = 0
    first_skipped: tuple[str, ...] = ()

    def lines(self) -> list[str]:
        """The report in words. Pass each through `text.printable` for a terminal."""
        read = [counted(self.users, "user")] * bool(self.users)
        read += [counted(self.read, "rating")] * bool(self.read)
        read += [counted(count, f"{kind} event") for kind, count in self.kinds.items()]
        read += [counted(self.catalog.entries, "catalogue item")] if self.catalog else []
        lines = [f"Read {', '.join(read) or 'no row'}."]
        for count, whose in (
            (self.without_user, "with no user"),
            (self.kept_out, "of erased users"),
        ):
            lines += [f"Left out {counted(count, 'row')} {whose}."] * bool(count)
        lines += [*self.about_skipped(), *(list(self.changes()) or ["Nothing to change."])]
        lines += self.catalog.source.notes if self.catalog and self.catalog.source else ()
        lines += self.remarks()
        if self.dry_run:
            lines.append("This was a dry run: nothing was written.")
        elif self.should_train:
            lines.append("Run " + command("train") + " for better and faster lists.")
        return lines

    def about_skipped(self) -> Iterator[str]:
        if self.skipped:
            yield f"Skipped {counted(self.skipped, 'bad row')}, and kept what is stored for each:"
            yield from ("  " + fault for fault in self.first_skipped)

    def changes(self) -> Iterator[str]:
        """A line for each sort of change. None names a user, so they suit a log."""
        if self.replaced_sample:
            yield f"{'Would replace' if self.dry_run else 'Replaced'} the sample data."
        for noun, counts in (("rating", self), ("event", self.events)):
            if counts.added or counts.updated or counts.removed:
                yield replace(counts, unchanged=0).outcome(noun, dry_run=self.dry_run)
        new = {"user": self.new_users, "item": self.new_items}
        if added := [counted(count, noun) for noun, count in new.items() if count]:
            yield f"New: {' and '.join(added)}."
        if (c := self.catalog) and c.is_change():
            yield from replace(c, source=None, attributes={}).lines(dry_run=self.dry_run)
        if self.erased:
            verb = "Would erase" if self.dry_run else "Erased"
            yield f"{verb} {counted(self.erased, 'user')} who left the application."


class Follower:
    """Makes passes. One thread may make complete ones while another makes quick ones."""

    def __init__(self, store: Store, path: str | os.PathLike[str], options: LoadOptions) -> None:
        self.store = store
        with self._noting_failure(options):
            self._file = read_sync_file(path)
        self.bookmarks: Bookmarks = {}

    def complete_pass(self, options: LoadOptions, progress: Progress) -> SyncReport:
        """Make tastesim equal to the queries. Two such passes take turns."""
        with self._noting_failure(options), ExitStack() as turn:
            if is_there(self.store, options) and not options.dry_run:
                progress("Waiting for another sync to end its pass", None)
                turn.enter_context(self.store.exclusively("sync"))
            return self._pass(options, None, progress)

    def quick_pass(self, options: LoadOptions, progress: Progress) -> SyncReport:
        """Store the rows that are dated after the bookmarks. Nothing is removed."""
        options = replace(options, sync=False, update=True)
        with self._noting_failure(options):
            return self._pass(options, self.bookmarks, progress)

    @contextmanager
    def _noting_failure(self, options: LoadOptions) -> Iterator[None]:
        """Keep an error for monitors, if the database takes it. A complete pass's comes first."""
        try:
            yield
        except TastesimError as error:
            with suppress(StorageError):
                if not options.dry_run and self.store.revision():
                    with self.store.reading() as connection:
                        noted = following.read_sync_state(connection).error
                    if noted is None or (options.sync and noted != str(error)):
                        with self.store.writing() as connection:
                            connection.execute(settings.update().values(sync_error=str(error)))
            raise

    def _pass(
        self,
        options: LoadOptions,
        since: Bookmarks | None,
        progress: Progress,
        limits: Range | None = None,
    ) -> SyncReport:
        try:
            with closing(ImportRequest(options, is_application=True)) as request:
                return self._read_and_store(request, since, progress, limits)
        except OutsideScaleError as error:  # the first ratings give a scale, which a few miss
            if error.limits == limits:
                raise
            limits = error.limits
        except ErasedMeanwhileError:
            pass
        return self._pass(options, since, progress, limits)

    def _read_and_store(
        self,
        request: ImportRequest,
        since: Bookmarks | None,
        progress: Progress,
        limits: Range | None,
    ) -> SyncReport:
        store, options, is_complete = self.store, request.options, since is None
        kinds, scale, state, deleted = BUILT_IN, StoredState().scale, following.SyncState(), set()
        request.kinds.of(sorted(kinds))
        if is_there(store, options):
            with store.reading() as connection:
                kinds, scale = read_kinds(connection), read_state(connection).scale
                state = following.read_sync_state(connection)
                request.kinds.of(list(kinds))
                if is_complete:
                    self._note_baseline(request, connection, progress)
                    deleted = list_tables.deleted_users(connection, store.schema)
        roster = Roster(store, request, state.salt)
        roster.deleted = deleted
        limits = limits or ((1, 1) if scale.likes else scale.configured or scale.accepted)
        reading = SourceReading(self._file, request, roster, since, kinds, limits)
        reading.read(progress)
        is_finished, edited = False, set[str]()

        def finish(connection: Connection, plan: ImportPlan | None) -> None:
            nonlocal is_finished
            roster.require_none_erased(connection, plan.users.new if plan else ())
            if is_complete:
                roster.store(connection, following.note_pass(connection))
            is_finished = True
            edited.update(plan.catalog.changes.described() if plan else ())

        try:
            report = plan_and_store(store, request, progress, finish)
        except StorageError:
            reading.bookmarks = self.bookmarks  # those rows have yet to be stored
            raise
        finally:  # new rows keep coming while a refusal holds up the complete passes
            self.bookmarks = reading.bookmarks
        is_stale = state.error or not state.synced_at or now() - state.synced_at >= _HEARTBEAT
        if is_complete and not (is_finished or options.dry_run) and (roster.has_news or is_stale):
            with store.writing() as connection:
                finish(connection, None)
        link_in_turns(store, edited)
        if request.leaving and not options.dry_run:
            report = replace(report, notes=(*report.notes, *erase_traces(store)))
        return SyncReport(
            **{field.name: getattr(report, field.name) for field in fields(report)},
            **reading.left_out,  # type: ignore[arg-type]
            erased=len(request.leaving),
            first_skipped=tuple(reading.first_skipped),
        )

    def _note_baseline(
        self, request: ImportRequest, connection: Connection, progress: Progress
    ) -> None:
        baseline, tables = request.baseline, {query.table for query in self._file.queries}
        baseline.add_names(connection, with_details="catalog" in tables)
        for table, kinds in (("ratings", None), ("events", request.kinds)):
            if table in tables:
                rows, ids = (
                    StoredRows(self.store, connection, kinds),
                    baseline.names[users].values(),
                )
                baseline.add_rows(rows, list(ids), lambda: progress("Noting what is stored", None))

"""An import, all or nothing: read every source, plan the changes, and only then write.

Reading and planning first keeps the write lock short, and a refused import from leaving a new
database behind.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import count

from sqlalchemy import Connection

from tastesim.errors import ConflictError, InputError, OptionError
from tastesim.importing import seeding
from tastesim.importing.import_options import LoadOptions
from tastesim.importing.load import undo
from tastesim.importing.load.plan import APART, ImportPlan
from tastesim.importing.load.recheck import still_holds
from tastesim.importing.load.report import ImportReport, SeedReport, plan_id, report_on
from tastesim.importing.load.request import ImportRequest, Source
from tastesim.importing.load.stored import StoredRows, read_kinds
from tastesim.importing.read_options import CATALOG_OPTIONS, ReadOptions
from tastesim.messages import hint, option
from tastesim.model.head_start import HeadStart
from tastesim.progress import Progress, silent, within
from tastesim.storage.bulk_writes import loading
from tastesim.storage.events import BUILT_IN
from tastesim.storage.opening import store_at
from tastesim.storage.schema.tables import users
from tastesim.storage.store import Store
from tastesim.text import counted, quoted

_READ, _PLANNED = 0.35, 0.45  # the share of the job that is done by then
_TRIES_UNLOCKED = 3


def load(
    store: Store,
    sources: Sequence[object],
    catalog: object | None,
    options: LoadOptions,
    head_start: HeadStart,
    progress: Progress,
) -> ImportReport:
    from tastesim.importing.sources import read_catalog  # the readers are slow to import

    _check(sources, catalog, options)
    with closing(ImportRequest(options)) as request:
        request.head_start = None if options.train is False else head_start
        kinds = BUILT_IN
        if is_there(store, options):  # a wrong database should not wait for a long read
            with store.reading() as connection:
                kinds = read_kinds(connection)
                request.kinds.of(list(kinds))
                if options.sync:
                    request.baseline.add_names(connection, with_details=catalog is not None)
                if options.sync and sources:
                    _note_rows(request, store, connection, progress)
        request.kinds.of(sorted(kinds))
        if catalog is not None:
            progress("Reading the catalogue", None)
            own = options.reading
            if sources:  # then the other options are about those
                own = ReadOptions(
                    **{name: getattr(own, name) for name in ("encoding", *CATALOG_OPTIONS)}
                )
            request.catalog = read_catalog(catalog, own)
            if options.sync and not sources and not request.catalog.entries:
                cause = "The catalogue is empty, so nothing was changed."
                raise InputError(cause, "Check the source.")
        for number, source in enumerate(sources):
            start, end = (_READ * each / len(sources) for each in (number, number + 1))
            _read(request, source, kinds, within(progress, start, end))
        return plan_and_store(store, request, progress)


def seed(store: Store, names: Sequence[str]) -> SeedReport:
    sets = seeding.sets_named(names)
    with closing(ImportRequest(LoadOptions(ReadOptions()), is_seed=True)) as request:
        for name in sets:
            request.sources.append(Source(f"the sample set {name}"))
            request.add(seeding.batch(name))
        report = plan_and_store(store, request, silent)
    listed, kept = " and ".join(sets), report.read - report.added - report.unchanged
    told = f"Added {counted(report.added, 'sample rating')} from {listed}."
    if not report.added:
        told = f"The sample ratings of {listed} are there already."
    if kept:
        told += f" Kept {kept:,} that you changed."
    user = "Hailey" if "alt-rock" in sets else report.first_users[0]
    return SeedReport(sets, report.added, report.unchanged, kept, told, user)


def _note_rows(
    request: ImportRequest, store: Store, connection: Connection, progress: Progress
) -> None:
    baseline, reading = request.baseline, request.options.reading
    covered = [id_ for name, id_ in baseline.names[users].items() if request.covers(name)]
    # What the source holds is not known yet, unless an option says so.
    stored = [] if reading.kind or reading.baskets else [StoredRows(store, connection)]
    if reading.kind_col or not (reading.rating_col or reading.words):
        stored.append(StoredRows(store, connection, request.kinds))
    for rows in stored:
        baseline.add_rows(rows, covered, lambda: progress("Noting what is stored", None))


def _read(
    request: ImportRequest, source: object, kinds: dict[str, str | None], progress: Progress
) -> None:
    from tastesim.importing.sources import open_ratings

    with open_ratings(source, request.options.reading) as reading:
        request.sources.append(read := Source(reading.label, reading.scale, reading.unit))
        request.items.of(reading.item_order)
        for batch in reading.batches():
            progress(f"Reading {reading.label}", reading.done)
            request.add(batch)
            request.require_kinds(kinds)
        understood = reading.understood()
    request.understood.append(understood)
    request.works |= reading.works
    if read.kinds:  # a sync of orders must not remove views, but a log of any kind speaks for all
        has_all = request.options.sync and "kind" in understood.used
        request.covered.update(kinds if has_all else kinds.keys() & {request.options.reading.kind})
    request.titles |= reading.titles
    if twice := sorted(request.numbered.keys() & reading.numbered_users):
        raise ConflictError(
            f"The rows of {request.numbered[twice[0]]} and {read.label} have no names, and both "
            f"would have a {quoted(twice[0])}, so nothing was changed.",
            hint("import them one at a time, and " + APART),
        )
    request.numbered |= dict.fromkeys(reading.numbered_users, read.label)
    if understood.skipped and not (read.ratings or read.kinds):
        raise InputError(
            f"No row of {read.label} could be read, so nothing was changed.",
            "The first fault is in " + understood.first_skipped[0],
        )
    if request.options.sync and not (read.ratings or read.kinds):
        raise InputError(
            f"{read.label} is empty, and " + option("sync") + " would remove what is stored, so "
            "nothing was changed.",
            "Check the source.",
        )
    if request.options.sync and understood.skipped:
        raise InputError(
            understood.first_skipped[0],
            "With " + option("sync") + ", a skipped row would be removed, so nothing was changed.",
        )


def plan_and_store(
    store: Store,
    request: ImportRequest,
    progress: Progress,
    finish: Callable[[Connection, ImportPlan], None] = lambda connection, plan: None,
) -> ImportReport:
    """Store what has been read, or for a dry run only report on it.

    The plan is made without the write lock, and again if another client then changes what it rests
    on. The last try holds the lock throughout. `finish` runs in the transaction that stores the
    changes, so not at all if there are none.
    """
    options = request.options
    request.ratings.flush()
    request.events.flush()
    with ExitStack() as stack:

        def planned(within_store: Store, connection: Connection) -> tuple[ImportPlan, ImportReport]:
            if request.is_seed:
                seeding.require_room(store, connection)
            plan = stack.enter_context(closing(ImportPlan(request, within_store, connection)))
            plan.work_out(within(progress, _READ, 1 if options.dry_run else _PLANNED))
            if options.expect is not None and options.expect != plan_id(plan):
                raise ConflictError(
                    "The import would no longer do what was shown, since the source, an option or "
                    "the stored data has changed. Nothing was changed.",
                    "Look at it again before importing.",
                )
            return plan, report_on(plan, connection)

        for tries in count(1):
            present = store
            if not is_there(store, options):  # an empty database in memory stands in for it
                empty = store_at(":memory:", store.views, schema=None, create=True, read_only=False)
                present = stack.enter_context(closing(empty))
            with present.reading() as connection:
                plan, report = planned(present, connection)
            if options.dry_run or (present is store and not plan.changes_anything):
                break
            with loading(store) as connection:
                if not still_holds(plan, store, connection):
                    if tries < _TRIES_UNLOCKED and not plan.replaced_sets:
                        continue
                    plan, report = planned(store, connection)
                storing = within(progress, _PLANNED, 1)
                undo_id = undo.carry_out_logged(store, connection, plan, storing)
                finish(connection, plan)
            return replace(report, undo_id=undo_id)
        return report


def is_there(store: Store, options: LoadOptions) -> bool:
    """Whether the database has been made. One that tastesim cannot use is refused."""
    if not options.dry_run:
        store.require_writable()
    if store.revision() is None:
        return False
    store.open()
    return True


def _check(sources: Sequence[object], catalog: object | None, options: LoadOptions) -> None:
    if not sources and catalog is None:
        raise OptionError(
            "There is nothing to import.", hint("name a file", "give " + option("catalog"))
        )
    if sum(isinstance(source, str) and source == "-" for source in (*sources, catalog)) > 1:
        raise OptionError("Standard input can be read only once.", "Give - only once.")
    if catalog is None:
        options.reading.refuse("ratings or events", *CATALOG_OPTIONS)
    if not sources:
        options.reading.refuse("a catalogue", "scale")
        for name in ("update", "prefix"):
            if getattr(options, name):
                raise OptionError(option(name) + " does not apply to a catalogue.", "Leave it out.")

"""An import, all or nothing: read every source, plan the changes, and only then write.

Reading first keeps the write lock short, and a refused import from leaving a new database behind.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from tastesim.errors import InputError, OptionError
from tastesim.importing import seeding
from tastesim.importing.load.apply import BackgroundTraining, carry_out
from tastesim.importing.load.catalog import gathered
from tastesim.importing.load.diff import Changes
from tastesim.importing.load.import_report import ImportReport, SeedReport
from tastesim.importing.load.plan import Plan, Request
from tastesim.importing.load.spool import Source
from tastesim.importing.load.state import Stored, read_state
from tastesim.importing.read_options import ReadOptions
from tastesim.importing.rows import RatingBatch
from tastesim.options import finite_rating
from tastesim.progress import Progress, silent, within
from tastesim.storage.bulk_writes import loading
from tastesim.storage.store import Store
from tastesim.text import clean_name, counted

if TYPE_CHECKING:
    from tastesim.importing.sources import Reading

_READ, _PLANNED = 0.35, 0.45  # the share of the job that is done by then


@dataclass(frozen=True, slots=True)
class LoadOptions:
    scale: tuple[float, float] | None = None
    update: bool = False
    sync: bool = False
    prefix: str | None = None
    dry_run: bool = False


def load(
    store: Store,
    sources: Sequence[object],
    catalog: object | None,
    reading: ReadOptions,
    options: LoadOptions,
    progress: Progress,
    foresight: BackgroundTraining | None = None,
) -> ImportReport:
    from tastesim.importing.sources import open_catalog

    _check(sources, catalog, reading, options)
    scale, prefix = _checked_scale(options.scale), _checked_prefix(options.prefix)
    _is_there(store, dry_run=options.dry_run)  # a wrong --db should not wait for a long read
    request = Request("sync" if options.sync else "update" if options.update else "refuse")
    request.likes, request.prefix, request.only_user = reading.likes, prefix, reading.user
    with closing(request):
        if catalog is not None:
            progress("Reading the catalogue", None)
            own_options = ReadOptions(encoding=reading.encoding) if sources else reading
            with open_catalog(catalog, own_options) as entries:
                request.catalog = gathered(entries)
        for number, source in enumerate(sources):
            start, end = (_READ * each / len(sources) for each in (number, number + 1))
            _read(request, source, reading, scale, within(progress, start, end))
        plan = _store(store, request, progress, foresight, dry_run=options.dry_run)
        return plan.report(dry_run=options.dry_run)


def seed(store: Store, names: Sequence[str]) -> SeedReport:
    sets = seeding.sets_named(names)
    with closing(Request("keep")) as request:
        for name in sets:
            request.incoming.add(Source(f"the sample set {name}"), [seeding.batch(name)])
        plan = _store(store, request, silent, None, dry_run=False)
    changes, listed = plan.changes, " and ".join(sets)
    message = f"Added {counted(changes.added, 'sample rating')} from {listed}."
    if not changes.added:
        message = f"The sample ratings of {listed} are there already."
    if changes.kept:
        message += f" Kept {changes.kept:,} that you changed."
    user = "Hailey" if "alt-rock" in sets else plan.user_names[0]
    message += f" Try: tastesim recommend {user}"
    return SeedReport(sets, changes.added, changes.unchanged, changes.kept, message)


def _read(
    request: Request,
    source: object,
    options: ReadOptions,
    scale: tuple[float, float] | None,
    progress: Progress,
) -> None:
    from tastesim.importing.sources import open_ratings

    def batches(reading: "Reading") -> Iterator[RatingBatch]:
        for batch in reading.batches():
            progress(f"Reading {reading.label}", reading.done)
            yield batch

    with open_ratings(source, options) as reading:
        read = Source(reading.label, scale or reading.site_scale, reading.unit)
        request.incoming.items.of(reading.item_order)
        request.incoming.add(read, batches(reading))
        understood = reading.understood()
    request.understood.append(understood)
    request.works |= reading.works
    if request.policy == "sync" and not read.count:
        raise InputError(
            f"There are no ratings in {read.label}: it is empty, and --sync would remove those "
            "stored. Nothing was changed. Check the source."
        )
    if request.policy == "sync" and understood.skipped:
        raise InputError(
            f"{understood.first_skipped[0]} With --sync, a rating that is skipped would be "
            "removed, so nothing was changed."
        )


def _store(
    store: Store,
    request: Request,
    progress: Progress,
    foresight: BackgroundTraining | None,
    *,
    dry_run: bool,
) -> Plan:
    with ExitStack() as stack:

        def plan_for(stored: Stored, connection: Connection | None) -> Plan:
            changes = stack.enter_context(closing(Changes()))
            planning = within(progress, _READ, 1 if dry_run else _PLANNED)
            return Plan(request, stored, store, connection, changes, planning)

        plan = None if _is_there(store, dry_run=dry_run) else plan_for(Stored(), None)
        if plan and dry_run:
            return plan
        with store.reading() if dry_run else loading(store) as connection:
            if request.policy == "keep":
                seeding.require_room(store, connection)
            stored = read_state(store, connection, with_tags=bool(request.catalog))
            if plan is None or stored != plan.stored:  # another client may have come first
                plan = plan_for(stored, connection)
            if not dry_run:
                carry_out(store, connection, plan, within(progress, _PLANNED, 1), foresight)
        return plan


def _is_there(store: Store, *, dry_run: bool) -> bool:
    """Whether the database has been made. One that tastesim cannot use is refused."""
    if not dry_run:
        store.require_writable()
    if store.revision() is None:
        return False
    store.open()
    return True


def _check(
    sources: Sequence[object], catalog: object | None, reading: ReadOptions, options: LoadOptions
) -> None:
    if not sources and catalog is None:
        raise OptionError("Name a file of ratings to import, - for standard input, or --catalog.")
    if sum(isinstance(source, str) and source == "-" for source in (*sources, catalog)) > 1:
        raise OptionError("Standard input can be read only once. Give - only once.")
    for name in ("scale", "update", "sync", "prefix"):
        if getattr(options, name) and not sources:
            raise OptionError(f"--{name} does not apply to a catalogue. Leave it out.")
    if reading.likes and options.scale is not None:
        raise OptionError("Likes have no scale. Give either --likes or --scale.")


def _checked_scale(scale: Sequence[float] | None) -> tuple[float, float] | None:
    if scale is None:
        return None
    try:
        low, high = map(finite_rating, scale)
        if low < high:
            return low, high
    except (InputError, TypeError, ValueError):
        pass
    raise OptionError("--scale takes the lowest and then the highest rating, as in --scale 1 10.")


def _checked_prefix(prefix: str | None) -> str:
    if prefix is None:
        return ""
    try:
        clean_name(prefix, "--prefix")
    except InputError as error:
        raise OptionError(str(error)) from None
    return unicodedata.normalize("NFC", prefix).lstrip()  # a space at its end is meant

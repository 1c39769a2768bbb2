"""Ratings and events in and out.

The importer and the exporter are imported at first use, since NumPy is slow to import.
"""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from tastesim.database.base import Base
from tastesim.errors import OptionError
from tastesim.importing.import_options import IMPORT_OPTIONS, LoadOptions
from tastesim.memory import require_room, room_for
from tastesim.messages import option
from tastesim.model import upkeep
from tastesim.model.head_start import HeadStart
from tastesim.progress import Progress, silent, within

if TYPE_CHECKING:
    from tastesim.importing.exporting import Export, ExportReport, Target
    from tastesim.importing.load.report import ImportReport, SeedReport
    from tastesim.importing.load.undo import LastImport, UndoReport
    from tastesim.importing.sync.passes import SyncReport

Format = Literal["csv", "json", "grid"]
Report = TypeVar("Report", bound="ImportReport")
Method = TypeVar("Method", bound=Callable[..., Any])


def _show_options(method: Method) -> Method:
    """Put the declared options into a method's signature and docstring, for `help()`."""
    *own, _ = inspect.signature(method).parameters.values()
    keyword = inspect.Parameter.KEYWORD_ONLY
    declared = [inspect.Parameter(o.name, keyword, default=o.default) for o in IMPORT_OPTIONS]
    vars(method)["__signature__"] = inspect.signature(method).replace(parameters=[*own, *declared])
    before, _, after = (method.__doc__ or "").partition("{options}")
    lines = (f"{o.name}: {o.help}{' One or several.' * o.repeats}" for o in IMPORT_OPTIONS)
    method.__doc__ = before + before[before.rfind("\n") :].join(lines) + after
    return method


class Transfer(Base):
    def seed(self, *sets: str) -> SeedReport:
        """Load sample ratings. It is safe to repeat, and keeps a rating that you changed.

        Args:
            *sets: Any of "alt-rock", "indonesian-pop" and "thrillers". By default the first two.

        Returns:
            How many ratings were `added`, `unchanged` and `kept`, and a `message`.

        Raises:
            OptionError: There is no such set.
            ConflictError: The database holds other data.

        Example:
            >>> db.seed("thrillers").added
            6
        """
        require_room("numpy")
        from tastesim.importing.pipeline import seed

        return seed(self.store, sets)

    @_show_options
    def import_ratings(
        self,
        *sources: object,
        catalog: object | None = None,
        expect: str | None = None,
        undoable: bool = False,
        progress: Progress = silent,
        **options: Any,
    ) -> ImportReport:
        """Store the ratings and events of every source, and a catalogue, all or nothing.

        Args:
            *sources: Paths, open files, tuples, dictionaries or data frames. With `query`, a
                database URL or an Engine.
            catalog: A source of items with their titles, tags and attributes.
            expect: The `plan_id` of a dry run. The import makes just those changes, or none.
            undoable: Keep what `undo_import` needs, until another import changes something.
            {options}

        Returns:
            What was read and what changed. Its `lines()` say that in words.

        Raises:
            InputError: A source cannot be read, or a value does not fit. It names the line.
            OptionError: An option is unknown, has the wrong type, or does not fit the source.
            ConflictError: The import would overwrite ratings without `update`, remove too many
                without `force`, or make other changes than `expect` stands for.

        Example:
            >>> db.import_ratings([("Zoe", "Phoenix", 5), ("Zoe", "Muse", 3)]).added
            2
            >>> db.import_ratings([("Zoe", "Deadmau5")], kind="play").events.added
            1
        """
        require_room("numpy")
        from tastesim.importing.pipeline import load

        checked = LoadOptions.of(options | {"expect": expect, "undoable": undoable})
        with HeadStart(only_if_automatic=checked.train is None) as head_start:
            loading = partial(load, self.store, sources, catalog, checked, head_start)
            return self._loaded(loading, checked, progress, head_start)

    def _loaded(
        self,
        load: Callable[[Progress], Report],
        options: LoadOptions,
        progress: Progress,
        head_start: HeadStart | None = None,
    ) -> Report:
        """Run an import or a sync, and then the training that it calls for."""
        if options.dry_run:
            return load(progress)
        if options.train:
            require_room("scipy")
        share = 1 if options.train is False else 0.5
        report = load(within(progress, 0, share))
        learned = self._after_loading(options.train, within(progress, share, 1), head_start)
        with self.store.reading() as connection:
            is_due = upkeep.read_due(connection)
        return replace(report, should_train=is_due, notes=(*report.notes, *filter(None, [learned])))

    def _after_loading(
        self, train: bool | None, progress: Progress, head_start: HeadStart | None = None
    ) -> str | None:
        """Train always, never, or with None if that is due. Returns what to say of it."""
        if train is None:
            return upkeep.keep_current(self.store, progress, head_start)
        if train:
            with room_for():
                from tastesim.model import train as training

                return training.train(
                    self.store, predictor=False, progress=progress, head_start=head_start
                ).message
        upkeep.renew_if_due(self.store)
        return None

    def sync(
        self,
        path: str | os.PathLike[str] = "tastesim.toml",
        *,
        watch: bool = False,
        force: bool = False,
        train: bool | None = None,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> SyncReport:
        """Make the database equal to the queries on an application's tables, all or nothing.

        Args:
            path: The TOML file with the `source` and its queries.
            watch: Keep going until `progress` or a signal raises. What the passes change, and why
                one fails, goes to the logger "tastesim".
            force: Let the pass remove over 100 rows and a fifth. With `watch`, only the first.
            train: Whether to train afterwards. By default, if the model is due.
            dry_run: Report what would happen, and write nothing.

        Returns:
            What was read and what changed. Its `lines()` say that in words.

        Raises:
            InputError: The file, a query or a column is wrong, or the source cannot be reached.
            ConflictError: A query lacks too much of what is stored, and `force` was not given.

        Example:
            >>> import pathlib
            >>> _ = pathlib.Path("tastesim.toml").write_text('''source = "sqlite://"
            ... events.view = "SELECT 7 AS user_name, 'Phoenix' AS item_name"''')
            >>> db.sync().events.added
            1
        """
        require_room("numpy")
        from tastesim.importing.sync.passes import Follower
        from tastesim.importing.sync.watching import Watch

        options = LoadOptions.of({"sync": True, "force": force, "train": train, "dry_run": dry_run})
        if watch and dry_run:
            raise OptionError(option("watch") + " does not go with " + option("dry_run") + ".")
        follower = Follower(self.store, path, options)
        if watch:
            Watch(follower, options, self._after_loading).run(progress)
        return self._loaded(partial(follower.complete_pass, options), options, progress)

    def import_catalog(self, source: object, **options: Any) -> ImportReport:
        """Store titles, tags and attributes for items, before or after their ratings.

        Args:
            source: Whatever `import_ratings` takes as one source.
            **options: Those of `import_ratings` that apply to a catalogue, such as `item_col`,
                `query`, `sync` and `dry_run`.

        Returns:
            The import's report, whose `catalog` counts what changed.

        Raises:
            InputError: The source cannot be read as a catalogue.
            OptionError: An option applies only to ratings.

        Example:
            >>> db.import_catalog([{"item": "Phoenix", "tags": "indie"}]).catalog.tagged
            1
        """
        return self.import_ratings(catalog=source, **options)

    def last_import(self) -> LastImport | None:
        """The import that `undo_import` would undo.

        Returns:
            When it ran and what it changed, or None if the last import was not `undoable`.

        Example:
            >>> _ = db.import_ratings([("Zoe", "Phoenix", 5)], undoable=True)
            >>> db.last_import().added
            1
        """
        require_room("numpy")
        from tastesim.importing.load.undo import last_import

        with self.store.reading() as connection:
            return last_import(connection)

    def undo_import(self, *, expect: str | None = None) -> UndoReport:
        """Remove what the last import added, and bring back what it replaced or removed.

        Whatever has been changed since stays as it is, and an erased user stays erased. Rows
        come back under a merged name. The sample data comes back too, but no model does.

        Args:
            expect: The `undo_id` of an import's report, or of `last_import()`. Only that import
                is undone.

        Returns:
            How many rows were `removed`, `restored` and `kept`, and a `message`.

        Raises:
            InputError: The last import was not `undoable` or has been undone, or the earlier
                ratings do not fit the present scale.
            ConflictError: The last import is not the one that `expect` stands for.

        Example:
            >>> _ = db.import_ratings([("Zoe", "Phoenix", 5)], undoable=True)
            >>> db.undo_import().removed
            1
        """
        require_room("numpy")
        from tastesim.importing.load.undo import undo

        report = undo(self.store, expect)
        upkeep.renew_if_due(self.store)
        return report

    def export(
        self,
        target: Target,
        format: Format | None = None,
        *,
        events: bool = False,
        catalog: bool = False,
        progress: Progress = silent,
    ) -> ExportReport:
        """Write the ratings, the events or the catalogue as `import_ratings` reads them back.

        Args:
            target: A path or an open text file. A new file appears only once it is whole, and
                is no more readable than the database.
            format: "csv", "json" or "grid". By default JSON for a .json path, else CSV.

        Returns:
            The `format`, how many `ratings`, `events` or `items` were written, and a `message`.

        Raises:
            OptionError: The format is unknown, or the path's ending names another.
            ConflictError: The path is the database itself.
            StorageError: The file cannot be written.

        Example:
            >>> import io
            >>> db.export(io.StringIO()).ratings
            75
        """
        from tastesim.importing.exporting import export

        return export(self.store, target, format, progress, events=events, catalog=catalog)

    def export_text(
        self,
        format: Format = "csv",
        *,
        events: bool = False,
        catalog: bool = False,
        progress: Progress = silent,
    ) -> Export:
        """What `export` writes, as pieces of text that are made while they are read.

        Args:
            format: "csv", "json" or "grid".

        Returns:
            An iterator of text, from one state of the database. Close it if you stop early.

        Raises:
            OptionError: The format is unknown.
            LimitError: A grid would be too wide to read back.

        Example:
            >>> "".join(db.export_text()).splitlines()[0]
            'user_name,item_name,rating,rated_at'
        """
        from tastesim.importing.exporting import Export

        return Export(self.store, format, progress, events=events, catalog=catalog)

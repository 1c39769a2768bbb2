"""Ratings in and out."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from tastesim.database.base import Base
from tastesim.progress import Progress, silent, within

if TYPE_CHECKING:
    from tastesim.exporting import Export, ExportReport, Target
    from tastesim.importing.load.import_report import ImportReport, SeedReport
    from tastesim.importing.read_options import Column

Format = Literal["csv", "json", "grid"]


class Transfer(Base):
    def seed(self, *sets: str) -> SeedReport:
        """Load sample sets: alt-rock and indonesian-pop, unless some are named."""
        from tastesim.importing.pipeline import seed

        return seed(self.store, sets)

    def import_ratings(
        self,
        *sources: object,
        catalog: object | None = None,
        user: str | None = None,
        user_col: Column | None = None,
        item_col: Column | None = None,
        rating_col: Column | None = None,
        time_col: Column | None = None,
        ignore_cols: Column | Iterable[Column] = (),
        users_in: Literal["rows", "columns"] | None = None,
        missing: str | float | Iterable[str | float] = (),
        likes: bool = False,
        scale: tuple[float, float] | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        skip_bad: bool = False,
        query: str | None = None,
        update: bool = False,
        sync: bool = False,
        prefix: str | None = None,
        train: bool = False,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> ImportReport:
        """Store the ratings of every source, and a catalogue if one is given, all or nothing.

        A source is a path, an open file, tuples, dictionaries, a DataFrame, or with `query` a
        database URL or Engine. With `train`, the model for lists is then renewed, unless
        it is a dry run.
        """
        from tastesim.importing.pipeline import LoadOptions, load
        from tastesim.importing.read_options import ReadOptions

        reading = ReadOptions(
            user=user,
            user_col=user_col,
            item_col=item_col,
            rating_col=rating_col,
            time_col=time_col,
            ignore_cols=ignore_cols,  # type: ignore[arg-type]  # ReadOptions makes the tuples
            users_in=users_in,
            missing=missing,  # type: ignore[arg-type]
            likes=likes,
            sheet=sheet,
            encoding=encoding,
            skip_bad=skip_bad,
            query=query,
        )
        storing = LoadOptions(scale, update, sync, prefix, dry_run)
        if dry_run or not train:
            return load(self.store, sources, catalog, reading, storing, progress)

        from tastesim.training import background
        from tastesim.training import train as training

        with background.BackgroundTraining() as early:
            loading = within(progress, 0, 0.7)
            report = load(self.store, sources, catalog, reading, storing, loading, early.begin)
            learned = training.train(
                self.store, predictor=False, progress=within(progress, 0.7, 1), background=early
            )
        return replace(report, should_train=False, notes=(*report.notes, learned.message))

    def import_catalog(
        self,
        source: object,
        *,
        item_col: Column | None = None,
        ignore_cols: Column | Iterable[Column] = (),
        sheet: str | None = None,
        encoding: str | None = None,
        query: str | None = None,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> ImportReport:
        """Store titles and tags for items, before or after their ratings."""
        return self.import_ratings(
            catalog=source,
            item_col=item_col,
            ignore_cols=ignore_cols,
            sheet=sheet,
            encoding=encoding,
            query=query,
            dry_run=dry_run,
            progress=progress,
        )

    def export(
        self, target: Target, format: Format | None = None, *, progress: Progress = silent
    ) -> ExportReport:
        """Write the ratings to a path or an open text file: CSV, or JSON for a .json path."""
        from tastesim.exporting import export

        return export(self.store, target, format, progress)

    def export_text(self, format: Format = "csv", *, progress: Progress = silent) -> Export:
        """The same as pieces of text, made while they are read. Close it if you stop early."""
        from tastesim.exporting import Export

        return Export(self.store, format, progress)

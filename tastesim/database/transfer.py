"""Ratings in and out."""

from importlib.resources import files
from typing import Any

from tastesim.database.base import Base
from tastesim.progress import Progress, silent


class Transfer(Base):
    def seed(self, *sets: str) -> int:
        names = sets or ("alt-rock", "indonesian-pop")
        return self.import_ratings(*(files("tastesim.seeds") / f"{name}.csv" for name in names))

    def import_ratings(self, *sources: Any, progress: Progress = silent, **options: Any) -> int:
        from tastesim.importing.loading import load
        from tastesim.importing.options import ReadOptions

        return load(self.store, sources, ReadOptions(**options))

    def import_catalog(self, source: Any) -> int:
        from tastesim.importing.loading import load_catalog
        from tastesim.importing.options import ReadOptions

        return load_catalog(self.store, source, ReadOptions())

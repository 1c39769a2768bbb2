"""Jobs on the whole database: everyone's lists, and copies."""

from tastesim.answering.asking import Names
from tastesim.database.base import Base
from tastesim.options import Method, Page
from tastesim.progress import Progress, silent
from tastesim.results import (
    Recommendation,
    Stream,
)


class Bulk(Base):
    def recommend_all(
        self,
        *,
        method: str = "auto",
        metric: str | None = None,
        k: int | None = None,
        min_shared: int | None = None,
        tag: Names | None = None,
        exclude: Names | None = None,
        n: int = 10,
        offset: int = 0,
        progress: Progress = silent,
    ) -> Stream[Recommendation]:
        """Every user's list, from one state of the database, computed while it is read."""
        from tastesim.answering.batch import Everyone

        chosen, page = Method.of(method, metric, k, min_shared), Page.of(n, offset)
        return Everyone(self.store, chosen, tag, exclude, page, progress)

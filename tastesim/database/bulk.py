"""Jobs on the whole database: everyone's lists, and copies."""

from typing import TYPE_CHECKING

from tastesim.database.base import Base
from tastesim.options import Method, Page
from tastesim.progress import Progress, silent
from tastesim.queries.context import Names
from tastesim.results import Recommendation, Stream
from tastesim.storage.opening import Place

if TYPE_CHECKING:
    from tastesim.queries.batch_table import Stored
    from tastesim.storage.backup import Backup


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
        engine: str | None = None,
        progress: Progress = silent,
    ) -> Stream[Recommendation]:
        """Every user's list, from one state of the database, computed while it is read.

        `engine` is the URL of a Trino cluster to compute them on.
        """
        from tastesim.queries.batch import BatchRecommendations

        chosen, page = Method.of(method, metric, k, min_shared), Page.of(n, offset)
        everyone = BatchRecommendations(self.store, chosen, tag, exclude, page, progress)
        if engine is None:
            return everyone
        from tastesim.queries.batch_trino import TrinoRecommendations

        return TrinoRecommendations(everyone, engine)

    def recommend_into(
        self,
        table: str,
        *,
        method: str = "auto",
        metric: str | None = None,
        k: int | None = None,
        min_shared: int | None = None,
        tag: Names | None = None,
        exclude: Names | None = None,
        n: int = 10,
        offset: int = 0,
        engine: str | None = None,
        progress: Progress = silent,
    ) -> "Stored":
        """Leave the rows of `recommend_all` in a table, in place of those of an earlier call."""
        from tastesim.queries.batch_table import store_lists

        lists = self.recommend_all(
            method=method,
            metric=metric,
            k=k,
            min_shared=min_shared,
            tag=tag,
            exclude=exclude,
            n=n,
            offset=offset,
            engine=engine,
            progress=progress,
        )
        return store_lists(self.store, lists, table, progress)

    def backup(
        self, target: Place, *, to_schema: str | None = None, progress: Progress = silent
    ) -> "Backup":
        """Copy the whole database to a new file, or into an empty PostgreSQL database."""
        from tastesim.storage.backup import back_up

        return back_up(self.store, target, to_schema, progress)

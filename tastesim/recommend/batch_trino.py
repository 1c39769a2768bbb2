"""A list for every user, computed by a Trino cluster."""

from collections.abc import Iterator

from sqlalchemy import ClauseElement, Table, func, select

from tastesim.errors import OptionError
from tastesim.messages import command, hint, option
from tastesim.recommend.batch import BatchRecommendations
from tastesim.recommend.engines.trino import Cluster, over
from tastesim.recommend.sql import global_stats
from tastesim.results import Recommendation, Stream
from tastesim.storage.dialects import parts_of
from tastesim.storage.temporary_files import Batch, spooled


class TrinoRecommendations(Stream[Recommendation]):
    def __init__(self, everyone: BatchRecommendations, address: str) -> None:
        super().__init__(Recommendation)
        self.everyone, self.cluster = everyone, Cluster(address)
        self.note, everyone.on_cluster = everyone.note, True
        if everyone.store.engine.dialect.name != "postgresql":
            raise OptionError(
                "A cluster reads PostgreSQL, not a SQLite file.",
                hint(
                    "leave " + option("engine") + " out",
                    "copy the database first with " + command("backup", "postgresql://..."),
                ),
            )

    @property
    def sql(self) -> str:
        """For Trino's own client, on the live tables."""
        with self.everyone.store.reading() as connection:
            known = global_stats.fixed(connection.execute(global_stats.LIVE_STATS.query()).one())
            schema = connection.scalar(select(func.current_schema()))
        statement = self.everyone.statement(known)
        path = tuple(filter(None, (self.cluster.catalog, schema)))
        return over(statement, path, {name: name for name in _tables_in(statement)})

    def batches(self) -> Iterator[Batch]:
        # No row goes out before the last has come, so a lost worker leaves no half answer.
        with spooled(self._computed()) as whole:
            yield from self.everyone.finished(whole)
        self.reason, self.note = self.everyone.reason, self.everyone.note

    def _computed(self) -> Iterator[Batch]:
        from tastesim.storage.postgresql.frozen_tables import freezing
        from tastesim.storage.postgresql.store import PostgresStore

        everyone, cluster, store = self.everyone, self.cluster, self.everyone.store
        assert isinstance(store, PostgresStore)
        cluster.require_driver()
        everyone.progress("Setting the ratings aside", None)
        with freezing(store) as freezer:
            known = freezer.connection.execute(global_stats.LIVE_STATS.query()).one()
            statement = everyone.statement(global_stats.fixed(known))
            copies = freezer.freeze(_tables_in(statement))
            catalog = cluster.catalog_with(freezer.schema, copies["users"], store.label)
            everyone.progress(f"Ranking on {cluster.label}", None)
            yield from cluster.batches(over(statement, (catalog, freezer.schema), copies))


def _tables_in(statement: ClauseElement) -> list[str]:
    return sorted({node.name for node in parts_of(statement) if isinstance(node, Table)})

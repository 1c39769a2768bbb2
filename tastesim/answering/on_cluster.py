"""A list for every user, computed by a Trino cluster."""

from collections.abc import Iterator

from sqlalchemy import ClauseElement, Table, func, select

from tastesim.answering.batch import Everyone
from tastesim.errors import OptionError
from tastesim.results import Recommendation, Stream
from tastesim.scoring import facts
from tastesim.storage.spool import Batch, spooled
from tastesim.storage.trino import Cluster, over
from tastesim.storage.walking import parts_of


class OnCluster(Stream[Recommendation]):
    def __init__(self, everyone: Everyone, address: str) -> None:
        super().__init__(Recommendation)
        self.everyone, self.cluster = everyone, Cluster(address)
        if everyone.store.engine.dialect.name != "postgresql":
            raise OptionError(
                "A cluster reads PostgreSQL, not a SQLite file. Leave --engine out, or copy the "
                "database first with `tastesim backup postgresql://...`."
            )

    @property
    def sql(self) -> str:
        """For Trino's own client, on the live tables."""
        with self.everyone.store.reading() as connection:
            known = facts.fixed(connection.execute(facts.LIVE.query()).one())
            schema = connection.scalar(select(func.current_schema()))
        statement = self.everyone.statement(known)
        place = tuple(filter(None, (self.cluster.catalog, schema)))
        return over(statement, place, {name: name for name in _tables_in(statement)})

    def batches(self) -> Iterator[Batch]:
        # No row goes out before the last has come, so a lost worker leaves no half answer.
        with spooled(self._computed()) as whole:
            yield from whole

    def _computed(self) -> Iterator[Batch]:
        from tastesim.storage.postgresql import PostgresStore
        from tastesim.storage.postgresql_frozen import freezing

        everyone, cluster, store = self.everyone, self.cluster, self.everyone.store
        assert isinstance(store, PostgresStore)
        cluster.require_driver()
        everyone.progress("Setting the ratings aside", None)
        found = False
        with freezing(store) as freezer:
            known = freezer.connection.execute(facts.LIVE.query()).one()
            statement = everyone.statement(facts.fixed(known))
            copies = freezer.freeze(_tables_in(statement))
            catalog = cluster.catalog_with(freezer.schema, copies["users"], store.label)
            everyone.progress(f"Ranking on {cluster.label}", None)
            for batch in cluster.batches(over(statement, (catalog, freezer.schema), copies)):
                found = True
                yield batch
        if not found:
            everyone.explain_empty(has_ratings=known.mean is not None)
            self.reason, self.note = everyone.reason, everyone.note


def _tables_in(statement: ClauseElement) -> list[str]:
    return sorted({node.name for node in parts_of(statement) if isinstance(node, Table)})

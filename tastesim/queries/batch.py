"""A list for every user, a block of users at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from sqlalchemy import Connection, func, select, true

from tastesim.options import MAX_NAMES, Names, Page, names_in
from tastesim.progress import Progress
from tastesim.queries.context import FILTERED_OUT, NO_RATINGS, QueryContext
from tastesim.results import Recommendation, Stream
from tastesim.scoring import global_stats
from tastesim.scoring.filters import Filters
from tastesim.scoring.methods import REGISTRY
from tastesim.scoring.recommend import recommendations
from tastesim.scoring.subjects import A_BLOCK, many
from tastesim.scoring.terms import Scorer
from tastesim.storage.dialects import Expression, Query
from tastesim.storage.lookup import find_all
from tastesim.storage.scale import has_ratings
from tastesim.storage.schema.tables import item_totals, user_totals, users
from tastesim.storage.store import Store

DUCKDB_FROM = 3_000  # ratings; with fewer, starting DuckDB takes longer than the answer
ROWS_PER_BLOCK = 4_000_000  # of the largest intermediate result
WEIGHTS_PER_RATING = 60

Run = Callable[..., Sequence[Sequence[Any]]]
"""Runs a statement with the given values, on a snapshot."""


def blocks(run: Run, *, by_people: bool, last: int = 0) -> Iterator[tuple[dict[str, int], float]]:
    """The values of `A_BLOCK` for blocks of about equal work, each with the share done so far."""
    count = func.coalesce(user_totals.c.ratings, 0)
    sizes = run(select(users.c.id, count).outerjoin(user_totals).order_by(users.c.id))
    [(item_count,)] = run(select(func.count()).select_from(item_totals))
    widest = max(item_count, len(sizes) if by_people else 0)
    reach = widest if by_people else WEIGHTS_PER_RATING
    start, rows = 0, 0
    for place, (user_id, ratings) in enumerate(sizes):
        # A listed row is kept as Python objects, which weigh as much as twenty in the engine.
        rows += min(widest, ratings * reach) + 20 * min(last, item_count)
        if rows >= ROWS_PER_BLOCK or place == len(sizes) - 1:
            yield {"first_user": sizes[start][0], "last_user": user_id}, start / len(sizes)
            start, rows = place + 1, 0


def votes_by_people(scorer: Scorer) -> bool:
    return REGISTRY[scorer.method].by_people


class BatchRecommendations(Stream[Recommendation]):
    def __init__(
        self,
        store: Store,
        names: Names | None,
        options: Mapping[str, Any],
        progress: Progress,
    ) -> None:
        super().__init__(Recommendation)
        page = Page.within(options)
        self.store, self.progress, self.last = store, progress, page.last
        with store.reading() as connection:
            context = QueryContext(store, connection)
            self.scorer, bound_filters = context.scorer(options), context.bound_filters(options)
            self.chosen: Callable[[Expression], Expression] = lambda key: true()
            if names is not None:
                found = find_all(connection, users, names_in(names, "user", MAX_NAMES))
                ids = [user.id for user in found]
                self.chosen = lambda key: key.in_(ids)
        self.filters = bound_filters.filters
        self.parameters = {"skipped": page.offset, "last": page.last, **bound_filters.values}

    def statement(self, known: global_stats.GlobalStats = global_stats.LIVE_STATS) -> Query:
        """The whole answer as one statement."""
        return recommendations(known, many(self.chosen), self.scorer, self.filters).params(
            self.parameters
        )

    @property
    def sql(self) -> str:
        return self.store.render(self.statement())

    def batches(self) -> Iterator[Sequence[Sequence[Any]]]:
        self.progress("Reading the ratings", None)
        found = False
        with ExitStack() as cleanup:
            # The store is free again before the first row goes out, however slowly they are read.
            with self.store.reading() as connection:
                known = connection.execute(global_stats.LIVE_STATS.query()).one()
                parts: Iterable[Sequence[Sequence[Any]]]
                if connection.scalar(select(has_ratings(DUCKDB_FROM))):
                    parts = self._on_snapshot(connection, global_stats.fixed(known), cleanup)
                else:
                    parts = [connection.execute(self.statement(global_stats.fixed(known))).all()]
            for rows in parts:
                found |= bool(rows)
                yield rows
        if not found:
            self.explain_empty(has_ratings=known.mean is not None)

    def _on_snapshot(
        self, connection: Connection, known: global_stats.GlobalStats, cleanup: ExitStack
    ) -> Iterator[Sequence[Sequence[Any]]]:
        """Copy the tables now, and rank block by block when asked."""
        from tastesim.storage.engines.duckdb import open_snapshot

        block = many(lambda key: A_BLOCK.covers(key) & self.chosen(key))
        query = recommendations(known, block, self.scorer, self.filters)
        snapshot = cleanup.enter_context(open_snapshot())
        snapshot.copy_for(self.store, connection, query)

        def ranked() -> Iterator[Sequence[Sequence[Any]]]:
            by_people = votes_by_people(self.scorer)
            for ends, done in blocks(snapshot.rows, by_people=by_people, last=self.last):
                self.progress("Ranking", done or None)
                yield snapshot.rows(query, **ends, **self.parameters)

        return ranked()

    def explain_empty(self, *, has_ratings: bool) -> None:
        if not has_ratings:
            self.reason, self.note = "no-ratings", NO_RATINGS
        elif self.filters != Filters() or self.parameters["skipped"]:
            self.reason, self.note = "filtered-out", FILTERED_OUT
        else:
            self.reason = "nothing-new"
            self.note = "There is nothing new for anyone. `tastesim recommend USER` says why."

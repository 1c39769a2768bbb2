"""Many users' lists on a copy of the tables in DuckDB, a block of users at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Column, Double, Integer, MetaData, Table, func, select

from tastesim.progress import Progress
from tastesim.recommend.context import QueryContext
from tastesim.recommend.engines import Batches, ListRequest, in_memory
from tastesim.recommend.engines.duckdb import Snapshot
from tastesim.recommend.engines.sparse import SparseModel, best_for_many
from tastesim.recommend.sql.interests import pairs_in
from tastesim.recommend.sql.lists import recommendations
from tastesim.recommend.sql.methods import method_of
from tastesim.recommend.sql.ranking import barred_items, item_tests
from tastesim.recommend.sql.subjects import Subjects, block_of, in_block
from tastesim.storage.dialects import Query
from tastesim.storage.schema.tables import item_totals, items, user_totals, users

ROWS_PER_BLOCK = 4_000_000  # in the largest intermediate result
WEIGHTS_PER_ITEM = 60  # about how many other items one of a user's items leads to

_CANDIDATES = Table(  # Only the copy has this table.
    "best_rows",
    MetaData(),
    Column("subject_id", Integer),
    Column("item_id", Integer),
    Column("score", Double),
    Column("strongest", BigInteger),
)


@dataclass
class BatchEngine:
    """With a `model`, `sparse.py` does the sums, as it does for the in-memory engine."""

    context: QueryContext
    snapshot: Snapshot
    model: SparseModel | None
    progress: Progress

    def lists(self, request: ListRequest) -> Batches:
        each_block = request._replace(subjects=request.subjects.narrowed(in_block))
        last, by_people = request.values["last"], method_of(request.scorer).by_people
        if self.model is None:
            rank, reach = self._in_sql(each_block), None if by_people else WEIGHTS_PER_ITEM
            last = max(last, 500) if request.filters.caps else last  # A cap ranks every item.
        else:
            rank, reach = self._with_model(each_block, self.model), 2

        def batches() -> Iterator[Sequence[Sequence[Any]]]:
            for user_ids, done in blocks(self.snapshot.rows, request.subjects, reach, last):
                self.progress("Ranking", done or None)
                yield rank(user_ids)

        return batches()

    def _copy_for(self, *statements: Any) -> None:
        self.snapshot.copy_for(self.context.store, self.context.connection, *statements)

    def _in_sql(self, request: ListRequest) -> Callable[[list[int]], list[Any]]:
        """Copy the tables, and return a function that makes one block's lists."""
        query = request.statement()
        self._copy_for(query)
        return lambda user_ids: self.snapshot.rows(query, **block_of(user_ids), **request.values)

    def _with_model(
        self, request: ListRequest, model: SparseModel
    ) -> Callable[[list[int]], list[Any]]:
        """The same, in the three parts of `in_memory.py`."""
        subjects, scorer, filters, values, stats, _ = request
        sources = in_memory.sources(stats, subjects, scorer, model.ordered)
        barred = barred_items(subjects, allow_consumed=filters.only)
        allowed = select(items.c.id).where(
            *item_tests(stats, subjects, scorer, filters, items.c.id)
        )
        finished = recommendations(stats, subjects, scorer, filters, scores=select(_CANDIDATES))
        self._copy_for(sources, barred, allowed, finished)
        snapshot = self.snapshot
        is_allowed = model.marks(snapshot.columns(allowed, **values)["id"])

        def rank(user_ids: list[int]) -> list[Any]:
            block = block_of(user_ids)
            own, seen = (snapshot.columns(query, **block) for query in (sources, barred))
            best = best_for_many(model, user_ids, own, seen, is_allowed, values["last"])
            snapshot.load(_CANDIDATES, dict(zip(_CANDIDATES.c.keys(), best, strict=True)))
            return snapshot.rows(finished, **block, **values)

        return rank


def blocks(
    run: Callable[[Query], Sequence[Any]], subjects: Subjects, reach: int | None, last: int = 0
) -> Iterator[tuple[list[int], float]]:
    """The subjects' ids in blocks of about equal work, each with the share that is done so far.

    Args:
        run: Runs a statement.
        reach: How many rows one of a user's items leads to. None stands for a row for each user.
        last: The length of a user's list.
    """
    pairs = select(users.c.id, func.coalesce(pairs_in(user_totals), 0)).outerjoin(user_totals)
    sizes = run(pairs.where(subjects.covers(users.c.id)).order_by(users.c.id))
    [(item_count,)], [(user_count,)] = (
        run(select(func.count()).select_from(table)) for table in (item_totals, users)
    )
    widest = item_count if reach else max(item_count, user_count)
    start, rows = 0, 0
    for end, (_, count) in enumerate(sizes, 1):
        # A listed row is kept as Python objects, which weigh as much as twenty rows in DuckDB.
        rows += min(widest, count * (reach or widest)) + 20 * min(last, item_count)
        if rows >= ROWS_PER_BLOCK or end == len(sizes):
            yield [user_id for user_id, _ in sizes[start:end]], start / len(sizes)
            start, rows = end, 0

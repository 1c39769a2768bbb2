"""A list for every user, a block of users at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, exists, func, select, true, union_all

from tastesim.list_options import not_for_everyone
from tastesim.memory import require_room
from tastesim.messages import Message, Placeholder, command, hint
from tastesim.options import MAX_NAMES, Names, Page, names_in
from tastesim.progress import Progress
from tastesim.recommend import recommend
from tastesim.recommend.context import FILTERED_OUT, NEWCOMER, QueryContext
from tastesim.recommend.model_cache import model_in_memory
from tastesim.recommend.sql import global_stats, product
from tastesim.recommend.sql.filters import Filters
from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import pairs_in
from tastesim.recommend.sql.methods import method_of
from tastesim.recommend.sql.ranking import barred_items
from tastesim.recommend.sql.recommend import recommendations
from tastesim.recommend.sql.subjects import A_BLOCK, Subjects, many
from tastesim.recommend.sql.terms import Scorer
from tastesim.results import Recommendation, Stream
from tastesim.storage.dialects import Expression, Query, self_contained
from tastesim.storage.schema.tables import item_totals, ratings, user_totals, users
from tastesim.storage.store import Store

if TYPE_CHECKING:
    from tastesim.recommend.engines.duckdb import Snapshot
    from tastesim.recommend.engines.sparse import SparseModel

DUCKDB_FROM = 3_000  # pairs; with fewer, starting DuckDB takes longer than the answer
IN_STORE_UP_TO = 200  # named users; their lists take less time than copying the tables
ROWS_PER_BLOCK = 4_000_000  # of the largest intermediate result
WEIGHTS_PER_RATING = 60

Run = Callable[..., Sequence[Sequence[Any]]]
"""Runs a statement with the given values, on a snapshot."""
Batches = Iterable[Sequence[Sequence[Any]]]


def blocks(
    run: Run,
    asked: Collection[int] | None,
    *,
    by_people: bool,
    last: int = 0,
    rows_per_pair: int = WEIGHTS_PER_RATING,
) -> Iterator[tuple[dict[str, int], float]]:
    """The values of `A_BLOCK` for blocks of about equal work, each with the share done so far.

    Only the `asked` users, or with None all, are work. Each block reads whole tables, so blocks
    sized for everyone would make a sample's cost grow with the square of the data.
    """
    count = func.coalesce(pairs_in(user_totals), 0)
    sizes = run(select(users.c.id, count).outerjoin(user_totals).order_by(users.c.id))
    [(item_count,)] = run(select(func.count()).select_from(item_totals))
    widest = max(item_count, len(sizes) if by_people else 0)
    reach = widest if by_people else rows_per_pair
    if asked is not None:
        wanted = set(asked)
        sizes = [row for row in sizes if row[0] in wanted]
    start, rows = 0, 0
    for index, (user_id, pairs) in enumerate(sizes):
        # A listed row is kept as Python objects, which weigh as much as twenty in the engine.
        rows += min(widest, pairs * reach) + 20 * min(last, item_count)
        if rows >= ROWS_PER_BLOCK or index == len(sizes) - 1:
            yield {"first_user": sizes[start][0], "last_user": user_id}, start / len(sizes)
            start, rows = index + 1, 0


def _has_unrated_users() -> Query:
    return select(exists().where(users.c.id.not_in(select(ratings.c.user_id))))


class BatchRecommendations(Stream[Recommendation]):
    on_cluster = False

    def __init__(
        self, store: Store, names: Names | None, options: Mapping[str, Any], progress: Progress
    ) -> None:
        super().__init__(Recommendation)
        if options["recent"]:
            raise not_for_everyone("recent")
        page = Page.within(options)
        self.store, self.progress, self.last = store, progress, page.last
        self.user_ids: list[int] | None = None
        self._newcomers: list[tuple[str, Recommendation]] = []
        with store.reading() as connection:
            context = QueryContext(store, connection)
            self.bound = bound = context.bound_filters(options)
            # In a small database, `auto` is another method for those who have no rating.
            self.scorer, self.unrated = context.scorer(options), context.scorer(options, NEWCOMER)
            if self.scorer != self.unrated and not connection.scalar(_has_unrated_users()):
                self.unrated = self.scorer
            if names is not None:
                self.user_ids = sorted({*bound.ids(users, names_in(names, "user", MAX_NAMES))})
            if unknown := dict.fromkeys(bound.unknown.get("user", ())):
                rows = recommend.for_one(context, NEWCOMER, bound, options)
                self._newcomers = [(name, row) for name in unknown for row in rows]
        self.filters = bound.filters
        self._is_few = self.user_ids is not None and len(self.user_ids) <= IN_STORE_UP_TO
        self.parameters = {"skipped": page.offset, "last": page.last, **bound.values}
        bound.note_unknown(self)

    def _subjects(
        self, covers: Callable[[Expression], Expression], has_ratings: bool | None = None
    ) -> Subjects:
        def is_covered(key: Expression) -> Expression:
            test = covers(key) if self.user_ids is None else covers(key) & key.in_(self.user_ids)
            raters = select(ratings.c.user_id).correlate(None)
            if has_ratings is None:
                return test
            return test & (key.in_(raters) if has_ratings else key.not_in(raters))

        return many(is_covered, batch=self.on_cluster or not self._is_few)

    def _query(self, known: GlobalStats, covers: Callable[[Expression], Expression]) -> Query:
        def lists(scorer: Scorer, has_ratings: bool | None = None) -> Query:
            subjects = self._subjects(covers, has_ratings)
            return recommendations(known, subjects, scorer, self.filters)

        if self.scorer == self.unrated:
            return lists(self.scorer)
        parts = [lists(self.scorer, True).subquery(), lists(self.unrated, False).subquery()]
        apart = (self_contained(select(part), select(part)).subquery() for part in parts)
        both = union_all(*map(select, apart)).subquery("both_methods")
        in_order = select(both).join(users, users.c.name == both.c.user_name)
        return in_order.order_by(users.c.id, both.c.rank)

    def statement(self, known: GlobalStats = global_stats.LIVE_STATS) -> Query:
        """The whole answer as one statement."""
        return self._query(known, lambda key: true()).params(self.parameters)

    @property
    def sql(self) -> str:
        return self.store.render(self.statement())

    def batches(self) -> Iterator[Sequence[Sequence[Any]]]:
        self.progress("Reading the ratings", None)
        with ExitStack() as cleanup:
            # The store is free again before the first row goes out, however slowly they are read.
            with self.store.reading() as connection:
                known = global_stats.fixed(
                    connection.execute(global_stats.LIVE_STATS.query()).one()
                )
                pairs = connection.scalar(select(func.sum(pairs_in(user_totals)))) or 0
                parts: Batches
                if pairs >= DUCKDB_FROM and not self._is_few:
                    parts = self._on_snapshot(connection, known, cleanup)
                else:
                    parts = [connection.execute(self.statement(known)).all()]
            yield from self.finished(parts)

    def finished(self, parts: Batches) -> Iterator[Sequence[Sequence[Any]]]:
        """The stored users' rows, then those of unknown ones. With none, it sets the reason."""
        found = False
        for rows in parts:
            found |= bool(rows)
            yield rows
        if self._newcomers:
            yield [(name, *astuple(row)[1:]) for name, row in self._newcomers]
        elif not found:
            self._explain_empty()

    def _on_snapshot(
        self, connection: Connection, known: GlobalStats, cleanup: ExitStack
    ) -> Batches:
        """Copy the tables now, and rank block by block when asked."""
        require_room("numpy", "duckdb")
        from tastesim.recommend.engines.duckdb import open_snapshot

        snapshot = cleanup.enter_context(open_snapshot())
        # Under a cap, the first rows of a list may not be enough.
        if self.scorer == self.unrated and not self.filters.caps:
            context = QueryContext(self.store, connection)
            if model := model_in_memory(context, self.scorer, now=True):
                return self._by_product(context, known, snapshot, model)
        query = self._query(known, A_BLOCK.covers)
        snapshot.copy_for(self.store, connection, query)

        def ranked() -> Iterator[Sequence[Sequence[Any]]]:
            # Under a cap, every item is ranked for every user.
            last = max(self.last, 500) if self.filters.caps else self.last
            for ends, done in blocks(
                snapshot.rows, self.user_ids, by_people=method_of(self.scorer).by_people, last=last
            ):
                self.progress("Ranking", done or None)
                yield snapshot.rows(query, **ends, **self.parameters)

        return ranked()

    def _by_product(
        self, context: QueryContext, known: GlobalStats, snapshot: "Snapshot", model: "SparseModel"
    ) -> Batches:
        """The snapshot runs all of the statement but the sums, which the sparse product gives."""
        from tastesim.recommend.product_lists import best_rows

        subjects, scorer, filters = self._subjects(A_BLOCK.covers), self.scorer, self.filters
        everyone = select(users.c.id).where(subjects.covers(users.c.id)).order_by(users.c.id)
        sources = product.sources(known, subjects, scorer, model.channels)
        barred = barred_items(subjects, or_consumed=filters.only)
        allowed = product.allowed(known, subjects, scorer, filters, some=False)
        listed = recommendations(known, subjects, scorer, filters, own_rows=select(product.BEST))
        snapshot.copy_for(self.store, context.connection, sources, barred, allowed, listed)

        def ranked() -> Iterator[Sequence[Sequence[Any]]]:
            item_ids = snapshot.columns(allowed, **self.parameters)["item_id"]
            for ends, done in blocks(
                snapshot.rows, self.user_ids, by_people=False, last=self.last, rows_per_pair=2
            ):
                self.progress("Ranking", done or None)
                user_ids = snapshot.columns(everyone, **ends)["id"]
                if len(user_ids):
                    own, seen = (snapshot.columns(query, **ends) for query in (sources, barred))
                    best = best_rows(model, user_ids, own, seen, item_ids, self.last)
                    snapshot.load(product.BEST, best)
                    yield snapshot.rows(listed, **ends, **self.parameters)

        return ranked()

    def _explain_empty(self) -> None:
        with self.store.reading() as connection:
            no_data = QueryContext(self.store, connection).why_no_data()
        if no_data:
            self.reason, self.note = "no-ratings", no_data
        elif self.filters != Filters() or self.parameters["skipped"]:
            self.reason, self.note = "filtered-out", FILTERED_OUT
        else:
            advice = hint(command("recommend", Placeholder("USER")) + " says why")
            self.reason, self.note = (
                "nothing-new",
                Message("There is nothing new for anyone.", advice),
            )
        self.bound.note_unknown(self)

"""Making a list: from names and options to a `ListRequest`, and the choice of its engine.

No other module decides which engine answers.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import astuple, dataclass, field
from threading import Lock
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from sqlalchemy import exists, func, select, true

from tastesim.errors import LimitError, OptionError
from tastesim.list_options import not_for_everyone
from tastesim.memory import require_room
from tastesim.messages import Message, Placeholder, command, hint, option
from tastesim.options import MAX_NAMES, Names, Page, names_in
from tastesim.progress import Progress
from tastesim.recommend.context import (
    FILTERED_OUT,
    NEWCOMER,
    Options,
    QueryContext,
    Subject,
    page_of,
)
from tastesim.recommend.empty_answers import why_no_list
from tastesim.recommend.engines import DatabaseEngine, Engine, ListRequest
from tastesim.recommend.filters import BoundFilters, Filters
from tastesim.recommend.sql.global_stats import read_stats
from tastesim.recommend.sql.groups import MEMBERS
from tastesim.recommend.sql.interests import pairs_in
from tastesim.recommend.sql.subjects import many
from tastesim.recommend.sql.terms import Scorer
from tastesim.results import GroupRecommendation, Recommendation, Rows, Stream
from tastesim.storage.names.lookup import Named
from tastesim.storage.row_batches import id_array
from tastesim.storage.schema.tables import ratings, user_totals, users
from tastesim.storage.store import Store

if TYPE_CHECKING:
    from tastesim.recommend.engines.sparse import SparseModel

DUCKDB_FROM = 3_000  # With fewer pairs, starting DuckDB takes longer than the answer.
IN_STORE_UP_TO = 200  # This many named users' lists take less time than copying the tables.
RELOAD_AFTER = 200  # This many lists in SQL take about as long as reading a model does.


def recommend(
    context: QueryContext, names: Sequence[str], given: Mapping[str, float], options: Options
) -> Rows[Recommendation]:
    """The list for the named users, for a visitor, or for the `recent` items alone."""
    bound = context.bound_filters(options)
    members = list(dict.fromkeys(filter(None, bound.find(users, names))))
    if len(members) > 1:
        rows = _group_list(context, members, bound, options)
    else:
        user = Subject.visitor(given, bound) if given else Subject.user(*members)
        rows = _one_list(context, user.with_recent(options["recent"], bound), bound, options)
    bound.note_unknown(rows)
    return rows


def _one_list(
    context: QueryContext, user: Subject, bound: BoundFilters, options: Options
) -> Rows[Recommendation]:
    scorer = context.scorer(options, user)
    request = ListRequest(user.subjects, scorer, bound.filters, user.values)
    rows = _page(context, _engine_for_one(context, scorer), request, bound, options)
    return rows if rows or rows.reason else rows.because(*why_no_list(context, user, scorer))


def _group_list(
    context: QueryContext, members: Sequence[Named], bound: BoundFilters, options: Options
) -> Rows[Recommendation]:
    for name in ("recent", "again"):
        if options[name]:
            raise OptionError(
                option(name) + " is about one person, and not a group.",
                hint("leave it out", "name one user"),
            )
    scorer = context.scorer(options, *map(Subject.user, members))
    values = {"members": id_array(member.id for member in members), "size": len(members)}
    is_small = len(members) <= IN_STORE_UP_TO  # In memory, every member's every score is held.
    engine = _engine_for_one(context, scorer) if is_small else DatabaseEngine(context.connection)
    request = ListRequest(MEMBERS, scorer, bound.filters, values)
    rows = _page(context, engine, request, bound, options)
    if not (rows or rows.reason):
        advice = hint("try fewer people", "another " + option("method"))
        rows.because("nothing-new", "Nothing is left that suits them all.", advice)
    return rows


def _page(
    context: QueryContext, engine: Engine, asked: ListRequest, bound: BoundFilters, options: Options
) -> Rows[Recommendation]:
    row_type = GroupRecommendation if asked.subjects is MEMBERS else Recommendation

    def run(filters: Filters, values: Mapping[str, Any]) -> Rows[Recommendation]:
        request = ListRequest(asked.subjects, asked.scorer, filters, values)
        [found] = engine.lists(request)
        return context.answer(row_type, found, request.statement, values)

    return page_of(run, bound, Page.within(options), asked.values)


def _engine_for_one(context: QueryContext, scorer: Scorer) -> Engine:
    """The engine for a single list, be it a user's or a group's."""
    if model := _model_in_memory(context, scorer):
        # It is imported this late because it loads NumPy. `from` would be slower at each call.
        import tastesim.recommend.engines.in_memory as in_memory

        return in_memory.InMemoryEngine(context.connection, model)
    return DatabaseEngine(context.connection)


def _engine_for_many(
    context: QueryContext, request: ListRequest, progress: Progress, cleanup: ExitStack
) -> Engine:
    pairs = context.connection.scalar(select(func.sum(pairs_in(user_totals)))) or 0
    if pairs < DUCKDB_FROM or not request.subjects.batch:
        return DatabaseEngine(context.connection)
    require_room("numpy", "duckdb")
    from tastesim.recommend.engines.batch import BatchEngine
    from tastesim.recommend.engines.duckdb import open_snapshot

    snapshot, model = cleanup.enter_context(open_snapshot()), None
    # The model gives each user's first rows only, and a cap may need more than those.
    if not (request.filters.caps or request.unrated_scorer):
        model = _model_in_memory(context, request.scorer, now=True)
    return BatchEngine(context, snapshot, model, progress)


@dataclass
class _ModelCache:
    held: "tuple[object, SparseModel | None]" = None, None  # A version, and its model.
    lists_to_wait: int = 1
    reading: Lock = field(default_factory=Lock)


_caches: WeakKeyDictionary[Store, _ModelCache] = WeakKeyDictionary()


def _model_in_memory(
    context: QueryContext, scorer: Scorer, *, now: bool = False
) -> "SparseModel | None":
    """The stored model, or None where the database is to do the sums.

    A process reads the model at its second list, so a command that asks once never does. When the
    stored model changes it is read again, but at most once in `RELOAD_AFTER` lists.
    """
    if scorer.method != "items" or scorer.discovery:  # Discovery reads counts that keep changing.
        return None
    cache = _caches.get(context.store) or _caches.setdefault(context.store, _ModelCache())
    version = context.state().model_version
    cache.lists_to_wait -= 1
    is_due = cache.held[0] != version and (now or cache.lists_to_wait < 0)
    if is_due and cache.reading.acquire(blocking=False):  # Other threads go on in SQL meanwhile.
        try:
            cache.held = None, None  # The old model's memory is freed first.
            with suppress(LimitError):  # Without room for NumPy, SQL gives the same list.
                require_room("numpy")
                from tastesim.recommend.engines.in_memory import read_model

                cache.held = version, read_model(context)
            cache.lists_to_wait = RELOAD_AFTER
        finally:
            cache.reading.release()
    held_version, model = cache.held
    return model if held_version == version else None


class BatchRecommendations(Stream[Recommendation]):
    """A list for each of the named users, or with None for everyone."""

    def __init__(
        self,
        store: Store,
        names: Names | None,
        options: Options,
        progress: Progress,
        cluster: str | None = None,
    ) -> None:
        super().__init__(Recommendation)
        if options["recent"]:
            raise not_for_everyone("recent")
        self._store, self._progress, self._trino = store, progress, None
        if cluster is not None:
            from tastesim.recommend.engines.trino import TrinoEngine

            self._trino = TrinoEngine(store, cluster, progress)
        with store.reading() as connection:
            context = QueryContext(store, connection)
            self._bound = context.bound_filters(options)
            self._request = self._request_for(context, names, options)
            # With `ignore_unknown`, each unknown name gets the list for a newcomer.
            unknown = dict.fromkeys(self._bound.unknown.get("user", ()))
            rows = _one_list(context, NEWCOMER, self._bound, options) if unknown else []
            self._newcomers = [(name, *astuple(row)[1:]) for name in unknown for row in rows]
        self._bound.note_unknown(self)

    def _request_for(
        self, context: QueryContext, names: Names | None, options: Options
    ) -> ListRequest:
        bound, page, subjects = self._bound, Page.within(options), many(lambda key: true())
        # In a small database, `auto` stands for another method where a user has no rating.
        scorer, unrated = context.scorer(options), context.scorer(options, NEWCOMER)
        has_unrated = select(exists().where(users.c.id.not_in(select(ratings.c.user_id))))
        is_split = scorer != unrated and context.connection.scalar(has_unrated)
        if names is not None:
            ids = sorted({*bound.ids(users, names_in(names, "user", MAX_NAMES))})
            is_batch = self._trino is not None or len(ids) > IN_STORE_UP_TO
            subjects = many(lambda key: key.in_(ids), batch=is_batch)
        values = {"skipped": page.offset, "last": page.last, **bound.values}
        return ListRequest(
            subjects, scorer, bound.filters, values, unrated_scorer=unrated if is_split else None
        )

    @property
    def sql(self) -> str:
        if self._trino is not None:
            return self._trino.sql(self._request)
        return self._store.render(self._request.statement().params(self._request.values))

    def batches(self) -> Iterator[Sequence[Sequence[Any]]]:
        self._progress("Reading the ratings", None)
        found = False
        with ExitStack() as cleanup:
            # The store is free again before the first row goes out, however slowly they are read.
            with self._store.reading() as connection:
                context = QueryContext(self._store, connection)
                request = self._request._replace(stats=read_stats(connection))
                engine = self._trino or _engine_for_many(context, request, self._progress, cleanup)
                batches, no_data = engine.lists(request), context.why_no_data()
            for rows in batches:
                found |= bool(rows)
                yield rows
        if self._newcomers:
            yield self._newcomers
        elif not found:
            self._explain_empty(no_data)

    def _explain_empty(self, no_data: Message | None) -> None:
        if no_data:
            self.reason, self.note = "no-ratings", no_data
        elif self._request.filters != Filters() or self._request.values["skipped"]:
            self.reason, self.note = "filtered-out", FILTERED_OUT
        else:
            advice = hint(command("recommend", Placeholder("USER")) + " says why")
            self.reason = "nothing-new"
            self.note = Message("There is nothing new for anyone.", advice)
        self._bound.note_unknown(self)

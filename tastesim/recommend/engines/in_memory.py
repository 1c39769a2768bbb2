"""One trained list, with the model's weights held in memory.

Most of a trained list's time in SQL goes into one step: joining the user's items to the weights,
and summing by item. This engine does that step in `sparse.py`, and leaves the rest to the database:

a. The database gives the user's items with their strengths, and the items that are not new to them.
b. `sparse.py` sums the weights, and picks the best few candidates.
c. The database filters and ranks those, and adds names and reasons.

For a group, (a) and (b) run for each member, and (c) is the group's statement.

Both queries come from the builders of the whole statement. They run at every call, so only the
model is cached, and a new rating or a sold-out item counts at once.
"""

import json
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Double,
    Integer,
    Select,
    Text,
    TextualSelect,
    bindparam,
    case,
    cast,
    func,
    select,
)

from tastesim.recommend.context import QueryContext
from tastesim.recommend.engines import Batches, ListRequest
from tastesim.recommend.engines.sparse import Array, Best, BlockScores, Sources, SparseModel
from tastesim.recommend.filters import Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS, GlobalStats
from tastesim.recommend.sql.groups import MEMBERS, blend, group_recommendations
from tastesim.recommend.sql.lists import recommendations
from tastesim.recommend.sql.methods.items import items
from tastesim.recommend.sql.ranking import barred_items, item_tests
from tastesim.recommend.sql.subjects import A_USER, STEPS, Subjects
from tastesim.recommend.sql.terms import Scorer, Weights
from tastesim.results import GroupRecommendation
from tastesim.storage.arrays import read_columns
from tastesim.storage.dialects import Expression, Query, constant
from tastesim.storage.row_batches import bound_table, bound_values, comma_separated, json_table
from tastesim.storage.statements import fetch, prepared

MOST_WEIGHTS = 15_000_000  # These take about 600 MB. A larger model stays in the database.
_WIDER = 6  # If filters drop too many candidates, the next try has this many times more.
_BOUND_UP_TO = 24  # Up to this many candidates are passed as parameters.
_STRENGTH_UNIT = 2.0**-60  # No strength is over 1, so in these units each fits 64 bits.
_CANDIDATES = Column("item_id", Integer), Column("score", Double), Column("strongest", BigInteger)


def read_model(context: QueryContext) -> SparseModel | None:
    """The stored model, or None if it is too large to hold."""
    ordered = bool(context.state().ordered)
    terms = items(LIVE_STATS, A_USER, Scorer("items"))
    matrix, per_item, fallback_items = terms.edges.weights, terms.per_item, terms.fallback_items
    if matrix is None or per_item is None or fallback_items is None or terms.factor is None:
        return None
    if context.connection.execute(select(func.count(matrix.source))).scalar_one() > MOST_WEIGHTS:
        return None
    weights = (weight for _, weight in _channels(matrix, ordered))
    item_id, bonus = per_item.c.item_id, sum(terms.bonuses.values(), constant(0))
    queries = (
        select(matrix.source, matrix.target, *weights).order_by(matrix.source),
        select(item_id, terms.factor.label("factor"), bonus.label("bonus")).order_by(item_id),
        fallback_items,
    )
    edges, described, [fallback_ids] = (
        list(read_columns(context.store, context.connection, query).values()) for query in queries
    )
    return SparseModel(edges, described, fallback_ids, ordered=ordered)


def _channels(matrix: Weights, ordered: bool) -> tuple[tuple[Expression, Expression], ...]:
    """Each channel's strength and weight. A model that ignores order uses only the first."""
    return matrix.products if ordered else matrix.products[:1]


def sources(stats: GlobalStats, subjects: Subjects, scorer: Scorer, ordered: bool) -> Query:
    """The users' own items: `source_id`, `liked` as 0 or 1, and a strength for each channel."""
    terms = items(stats, subjects, replace(scorer, ordered=ordered))
    assert terms.edges.weights is not None
    assert isinstance(terms.sources.element, Select)
    rows = terms.sources.element.subquery("sources")  # They are read once, so no CTE is needed.
    liked = case((rows.c.liked, 1), else_=0).label("liked")
    strengths = (rows.c[strength.name] for strength, _ in _channels(terms.edges.weights, ordered))
    return select(*subjects.keys(rows), rows.c.source_id, liked, *strengths)


@dataclass(slots=True)
class InMemoryEngine:
    connection: Connection
    model: SparseModel

    def lists(self, request: ListRequest) -> Batches:
        if request.subjects is MEMBERS:
            return [self._group_list(request)]
        filters, values = request.filters, request.values
        scores, last = self._scores(request), values["last"]
        # `_scores` has applied the filter `only`. Any other may drop candidates.
        others = len(filters.tests) - (1 if filters.only else 0)
        count = last * _WIDER if others or filters.caps else last
        while True:
            best = scores.best(count)
            # Popular items may fill the list only once every candidate has been tried.
            is_all = len(best.item_id) < count
            rows = self._finish(request, best, fill=is_all)
            if is_all or len(rows) == last - values["skipped"]:
                return [rows]
            count *= _WIDER

    def _finish(self, request: ListRequest, best: Best, *, fill: bool) -> list[tuple[Any, ...]]:
        subjects, scorer, filters, values, *_ = request
        rows = list(zip(*(column.tolist() for column in best[1:]), strict=True))
        # Parameters are quicker than JSON, but need a statement for each number of rows. psycopg
        # would also prepare one for each mixture of small and large integers.
        if not fill and len(rows) <= _BOUND_UP_TO and self.connection.dialect.name == "sqlite":
            count, given = len(rows), bound_values("candidates", rows)
        else:
            count, given = None, {"candidates": json.dumps(rows), "count": len(rows)}
        query = _finished_list(subjects, scorer, filters, fill, count)
        return fetch(self.connection, query, {**values, **given})

    def _group_list(self, request: ListRequest) -> list[tuple[Any, ...]]:
        """The statement judges the most promising items, and more while any could do better."""
        _, scorer, filters, values, *_ = request
        members = json.loads(values["members"])
        alone = (ListRequest(A_USER, scorer, Filters(), {"subject": each}) for each in members)
        theirs = [self._scores(each).every() for each in alone]
        member = np.arange(len(members)).repeat([len(ids) for ids, _ in theirs])
        item_id, score = map(np.concatenate, zip(*theirs, strict=True))
        item_ids, column = np.unique(item_id, return_inverse=True)
        # The statement divides a member's scores by their largest, so that item is always sent.
        leading, largest = zip(*(self._largest(scorer, *each) for each in theirs), strict=True)
        fits = np.zeros((len(members), len(item_ids)))
        fits[member, column] = score / np.take(largest, member)
        promise = blend(fits.min(axis=0), fits.mean(axis=0))
        order, count = np.argsort(-promise), values["last"] + 5
        query = group_recommendations(scorer, filters, _members_scores(scorer))
        while True:
            is_sent = np.isin(item_id, [*item_ids[order[:count]], *leading])
            sent = (each[is_sent].tolist() for each in (np.take(members, member), item_id, score))
            scores = list(zip(*sent, strict=True))
            given = {"candidates": json.dumps(scores), "count": len(scores)}
            rows = fetch(self.connection, query, {**values, **given})
            if count >= len(order) or _ends_above(promise[order[count]], rows, request):
                return rows
            count *= _WIDER

    def _largest(self, scorer: Scorer, item_ids: Array, scores: Array) -> tuple[int, float]:
        """The item with the largest score among those that may be listed, and that score's size."""
        sizes = np.abs(scores)
        while sizes.any():
            at = sizes.argmax()
            if fetch(self.connection, _may_be_listed(scorer), {"item": int(item_ids[at])}):
                return item_ids[at], sizes[at]
            sizes[at] = 0
        return -1, np.inf

    def _scores(self, request: ListRequest) -> BlockScores:
        subjects, scorer, filters, values, *_ = request
        query = _own_items(subjects, scorer, self.model.ordered, filters.only)
        [texts] = fetch(self.connection, query, values)
        ids, liked, *strengths, barred = (np.fromstring(t or "", np.int64, sep=",") for t in texts)
        own = Sources(ids, liked > 0, [each * _STRENGTH_UNIT for each in strengths])
        scores = BlockScores(self.model, own, barred)
        if filters.only:
            scores.keep(self.model.marks(np.fromstring(values["only"][1:-1], np.int64, sep=",")))
        return scores


def _ends_above(score: float, rows: list[tuple[Any, ...]], request: ListRequest) -> bool:
    """Whether a group's page is full of items that are new to all and beat `score`."""
    if len(rows) < request.values["last"] - request.values["skipped"]:
        return False
    last = GroupRecommendation(*rows[-1])
    return last.method != "popular" and not last.seen_by and last.score > score + 2 / STEPS


@lru_cache(maxsize=64)
def _own_items(subjects: Subjects, scorer: Scorer, ordered: bool, only: bool) -> Query:
    """Part (a): each column of `sources`, and then the barred ids, as a text of whole numbers.

    NumPy parses such a text faster than the driver makes rows. Strengths travel as whole numbers
    because SQLite prints doubles slowly, and with too few digits.
    """
    source_id, liked, *strengths = sources(LIVE_STATS, subjects, scorer, ordered).subquery().c
    in_units = (cast(each * constant(1 / _STRENGTH_UNIT), BigInteger) for each in strengths)
    barred = barred_items(subjects, allow_consumed=only).subquery("barred")
    texts = map(comma_separated, (source_id, liked, *in_units))
    return prepared(select(*texts, select(comma_separated(barred.c.item_id)).scalar_subquery()))


@lru_cache(maxsize=256)
def _finished_list(
    subjects: Subjects, scorer: Scorer, filters: Filters, fill: bool, count: int | None
) -> Query:
    """Part (c): the whole statement, with the candidates in place of its sums.

    They are `count` rows of parameters or, with no `count`, any number of rows in one JSON text.
    """
    rows = bound_table("candidates", count, *_CANDIDATES) if count else _in_json(*_CANDIDATES)
    scores = _allowed(rows, subjects, scorer, filters)
    query = recommendations(LIVE_STATS, subjects, scorer, filters, scores=scores, fill=fill)
    return query if fill else prepared(query)


@cache
def _members_scores(scorer: Scorer) -> Query:
    rows = _in_json(Column("subject_id", Integer), *_CANDIDATES[:2])
    return _allowed(rows, MEMBERS, scorer, Filters())


@cache
def _may_be_listed(scorer: Scorer) -> Query:
    item = select(cast(bindparam("item"), Integer).label("item_id"))
    return prepared(_allowed(item, MEMBERS, scorer, Filters()))


def _in_json(*columns: Column[Any]) -> Query:
    # The limit cuts nothing. It keeps SQLite from parsing the JSON again for each use of a column,
    # and tells PostgreSQL that the rows are few.
    rows = json_table(bindparam("candidates", type_=Text), *columns)
    return rows.limit(bindparam("count", type_=Integer))


def _allowed(
    rows: Query | TextualSelect, subjects: Subjects, scorer: Scorer, filters: Filters
) -> Query:
    given = rows.subquery("given_candidates")
    return select(given).where(*item_tests(LIVE_STATS, subjects, scorer, filters, given.c.item_id))

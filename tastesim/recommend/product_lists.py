"""Lists of a learned method through the sparse product, which gives what the SQL would, sooner.

All but the model is read at each call: the user's items, the filters, names and reasons.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastesim.recommend.context import QueryContext
from tastesim.recommend.engines.sparse import Best, Product, Rules, Sources, SparseModel
from tastesim.recommend.sql import product, terms
from tastesim.recommend.sql.filters import Filters
from tastesim.recommend.sql.subjects import STEPS, Subjects, id_array
from tastesim.recommend.sql.terms import Scorer
from tastesim.storage.arrays import Columns, read_columns
from tastesim.storage.packed_rows import bound_values
from tastesim.storage.statements import fetch

_RULES = Rules(terms.LEAST_SUM, STEPS, terms.TERM_RANGE, terms.IDS)
_WIDER = 6  # times as many candidates as rows, to start with, under a filter
_BOUND_UP_TO = 24  # rows; parameters are quicker than JSON, but need a statement for each count
_TERMS_AT_ONCE = 200_000  # so that a block's arrays stay in the processor's cache
_CELLS_AT_ONCE = 1_000_000


def read_model(context: QueryContext, scorer: Scorer, channels: tuple[int, ...]) -> SparseModel:
    """`channels` are those of `product.channels_in_use`."""
    queries = product.model_queries(scorer)
    source, target, *weights = queries.edges.selected_columns
    in_use = queries.edges.with_only_columns(source, target, *(weights[at] for at in channels))
    (sources, targets, *by_channel), (item_ids, factor, bonus, unaided) = (
        read_columns(context.store, context.connection, query).values()
        for query in (in_use, queries.items)
    )
    edges = sources, targets, dict(zip(channels, by_channel, strict=True))
    return SparseModel(_RULES, edges, (item_ids, factor, bonus, unaided > 0))


def one_list(
    context: QueryContext,
    model: SparseModel,
    subjects: Subjects,
    scorer: Scorer,
    filters: Filters,
    values: Mapping[str, Any],
) -> list[tuple[Any, ...]]:
    """The rows of `recommendations`, whose parameters are `values`."""
    connection, last = context.connection, values["last"]
    queries = product.list_queries(subjects, scorer, filters, model.channels)

    def in_full(*columns: Sequence[Any]) -> list[tuple[Any, ...]]:
        ranked = zip(*columns, range(1, last + 1), strict=True)
        # psycopg types an integer by its size, and would prepare a statement for each mixture.
        count = last if last <= _BOUND_UP_TO and connection.dialect.name == "sqlite" else None
        given = bound_values("best", ranked) if count else {"best": json.dumps([*ranked])}
        query = product.full_list(subjects, scorer, filters, count)
        return fetch(connection, query, {**values, **given})

    [texts] = fetch(connection, queries.own, values)
    source_ids, liked, *strengths, barred = (np.fromstring(t or "", int, sep=",") for t in texts)
    sources = Sources(0, source_ids, liked > 0, [s * product.STRENGTH_UNIT for s in strengths])
    scores = Product(model, 1, sources, (0, barred))
    if filters.only:
        scores.keep_items(np.fromstring(values["only"][1:-1], int, sep=","))
    is_narrowed = len(filters.tests) > filters.only or filters.caps
    count, verdicts = last * _WIDER if is_narrowed else last, dict[int, bool]()
    while True:
        best = scores.best(count)
        ids = best.item_id.tolist()
        if len(ids) == last and not (is_narrowed or values["skipped"]):
            # As a rule all of these are allowed, so they are not checked first.
            listed = in_full(ids, best.score.tolist(), best.strongest.tolist())
            if len(listed) == last:
                return listed
        fresh = dict.fromkeys(ids[len(verdicts) :], False)
        passed = fetch(connection, queries.allowed, {**values, "candidates": id_array(fresh)})
        verdicts |= fresh | {item: True for (item,) in passed}
        is_allowed = np.array([verdicts[item] for item in ids], bool)
        rows = kept = list(zip(*(column[is_allowed].tolist() for column in best[1:]), strict=True))
        if filters.caps and len(rows) >= last:
            under_caps = fetch(connection, queries.capped, {**values, "best": json.dumps(rows)})
            wanted = {item for (item,) in under_caps}
            kept = [row for row in rows if row[0] in wanted]
        if len(kept) >= last:
            return in_full(*zip(*kept[:last], strict=True))
        if len(ids) < count:  # the fill of a short list counts every row above it against the caps
            return fetch(connection, queries.listed(), {**values, "best": json.dumps(rows)})
        count *= min(2 * last // (len(kept) + 1) + 1, 2 * _WIDER)


def best_rows(
    model: SparseModel,
    subject_ids: NDArray[Any],
    sources: Mapping[str, Any],
    barred: Mapping[str, Any],
    allowed: NDArray[Any],
    last: int,
) -> Columns:
    """The rows of `product.BEST`, for some subjects in the order of their ids.

    The other arguments are the results of the statements of those names, in any order.
    """
    own, seen = (_by_subject(columns) for columns in (sources, barred))
    starts = np.append(own[0].searchsorted(subject_ids), len(own[0]))
    is_allowed = np.isin(model.item_ids, allowed)
    strengths = np.array(own[3:], np.float64).reshape(len(model.channels), len(own[0]))
    work = np.append(0, model.edges_of(own[1])[1].cumsum())[starts]

    def block(first: int, end: int) -> Best:
        ids, part = subject_ids[first:end], slice(starts[first], starts[end])
        rows = np.arange(len(ids)).repeat(np.diff(starts[first : end + 1]))
        theirs = slice(*seen[0].searchsorted([ids[0], ids[-1] + 1]))
        scores = Product(
            model,
            len(ids),
            Sources(rows, own[1][part], own[2][part] > 0, strengths[:, part]),
            (ids.searchsorted(seen[0][theirs]), seen[1][theirs]),
        )
        scores.keep(is_allowed.take(scores.column))
        best = scores.best(last)
        return best._replace(row=ids[best.row])

    bounds = list(_block_starts(work, len(model.item_ids)))
    with ThreadPoolExecutor(2) as threads:  # NumPy works on one core
        parts = list(threads.map(block, bounds[:-1], bounds[1:]))
    columns = map(np.concatenate, zip(*parts, strict=True))
    return dict(zip(product.BEST.c.keys(), columns, strict=True))


def _by_subject(columns: Mapping[str, Any]) -> list[NDArray[Any]]:
    subjects = columns["subject_id"]
    is_in_order = (subjects[:-1] <= subjects[1:]).all()
    order = slice(None) if is_in_order else np.argsort(subjects, kind="stable")
    return [values[order] for values in columns.values()]


def _block_starts(work: NDArray[Any], items: int) -> Iterator[int]:
    """`work` has the number of terms before each subject, and lastly of all."""
    at, most = 0, max(_CELLS_AT_ONCE // max(items, 1), 1)
    while at < len(work) - 1:
        yield at
        fitting = int(work.searchsorted(work[at] + _TERMS_AT_ONCE, "right")) - 1
        at = min(max(fitting, at + 1), at + most)
    yield at

"""A group's list through the sparse product, which picks the few items for the SQL to judge."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tastesim.recommend.context import QueryContext
from tastesim.recommend.engines.sparse import Product, Sources, SparseModel, Values
from tastesim.recommend.sql import product
from tastesim.recommend.sql.filters import Filters
from tastesim.recommend.sql.groups import blend
from tastesim.recommend.sql.subjects import STEPS, id_array
from tastesim.recommend.sql.terms import Scorer
from tastesim.storage.statements import fetch

_MOST_CELLS = 5_000_000  # members times items; a larger group is left to the SQL
_TRIES = (1.5, 8, 40)  # candidates for each row, since filters and vetoes take some away


def group_list(
    context: QueryContext,
    model: SparseModel,
    members: Sequence[int],
    scorer: Scorer,
    filters: Filters,
    values: Mapping[str, Any],
) -> list[tuple[Any, ...]] | None:
    """The rows of `group_recommendations`, or None unless all are items that are new to everyone.

    `members` is in order.
    """
    if len(members) * len(model.item_ids) > _MOST_CELLS:
        return None
    queries, last = product.group_queries(scorer, filters, model.channels), values["last"]
    item_ids, scores, had = _scores(context, model, np.array(members), queries, values)
    leading = _leading(context, item_ids, scores, queries)
    fits = scores / np.maximum(scores.max(axis=1, initial=0), 1e-300)[:, None]
    blended = blend(fits.min(axis=0), fits.mean(axis=0)) * ~np.isin(item_ids, had)
    order = np.argsort(-blended)[: np.count_nonzero(blended)]
    for times in _TRIES if len(order) >= last else ():
        count = int(times * last) + 1
        picked = np.union1d(order[:count], leading)
        row, column = scores[:, picked].nonzero()
        given = np.take(members, row), item_ids[picked[column]], scores[row, picked[column]]
        passed = {
            "best": json.dumps(list(zip(*(each.tolist() for each in given), strict=True))),
            "candidates": id_array(item_ids[picked].tolist()),
        }
        rows = fetch(context.connection, queries.listed, {**values, **passed})
        if rows:
            _, rank, _, _, score, method, _, seen_by = rows[-1]
            unjudged = blended[order[count]] + 2 / STEPS if count < len(order) else 0
            if (rank, method, seen_by) == (last, scorer.method, 0) and score > unjudged:
                return rows
        if count >= len(order):
            break
    return None


def _scores(
    context: QueryContext,
    model: SparseModel,
    members: Any,
    queries: product.GroupQueries,
    values: Mapping[str, Any],
) -> tuple[Any, Values, Any]:
    """Some item ids, each member's scores of them or 0, and the ids that are not new to all."""
    found = fetch(context.connection, queries.sources, values)
    table = np.array(found, np.float64).reshape(len(found), 3 + len(model.channels)).T
    sources = Sources(members.searchsorted(table[0]), table[1].astype(int), table[2] > 0, table[3:])
    texts = dict(fetch(context.connection, queries.barred, values))
    barred = [
        np.fromstring(texts.get(member, ""), np.int64, sep=",") for member in members.tolist()
    ]
    had = np.concatenate(barred)
    rows = np.arange(len(members)).repeat([len(each) for each in barred])
    cells = Product(model, len(members), sources, (rows, had))
    cells.drop_unbacked()
    columns, column = np.unique(cells.column, return_inverse=True)
    scores = np.zeros((len(members), len(columns)))
    scores[cells.row, column] = np.nan_to_num(cells.score, neginf=0)
    return model.item_ids[columns], scores, had


def _leading(
    context: QueryContext, item_ids: Any, scores: Values, queries: product.GroupQueries
) -> Any:
    """The column of each member's best score. Items that no list may hold lose theirs first."""
    while len(item_ids):
        leading = np.unique(scores.argmax(axis=1)[scores.any(axis=1)])
        asked = {"candidates": id_array(item_ids[leading].tolist())}
        allowed = {item for (item,) in fetch(context.connection, queries.allowed, asked)}
        if len(allowed) == len(leading):
            return leading
        scores[:, [at for at in leading if item_ids[at] not in allowed]] = 0
    return item_ids

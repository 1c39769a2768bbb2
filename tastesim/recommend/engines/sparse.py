"""The sums of a trained list, as a sparse matrix product in NumPy.

For each user and item it works out

    score = factor * (sum over the user's items and the channels of strength * weight + bonus)

This repeats `ScoreTerms.scores` in `sql/terms.py`, and tests hold the two equal. Users are the rows
of a matrix, and items its columns, in the order of their ids. A cell is `row * width + column`.
Scores are compared in whole steps, of which `STEPS` make 1, so that rounding breaks no tie.
"""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tastesim.recommend.sql.subjects import STEPS
from tastesim.recommend.sql.terms import IDS, LEAST_SUM, TERM_RANGE
from tastesim.storage.arrays import position_finder

Array = NDArray[Any]

_LOWEST = np.finfo(float).min  # Only a cell that has been ruled out scores less.
_DENSE_UP_TO = 24  # With more cells than this for each term, sorting beats visiting every cell.
_TERMS_AT_ONCE = 200_000  # A block of this size keeps its arrays in the processor's cache.
_CELLS_AT_ONCE = 1_000_000


class Sources(NamedTuple):
    """The users' own items. `strengths` has an array for each channel."""

    id: Array
    liked: Array
    strengths: Iterable[Array]


class Owners(NamedTuple):
    """For several users: how many there are, and the row of each source and each barred item."""

    rows: int
    of_sources: Array
    of_barred: Array


class Best(NamedTuple):
    """Items by row, best first. `strongest` is as in `sql/terms.py`, or -1 for no source."""

    row: Array
    item_id: Array
    score: Array
    strongest: Array


class SparseModel:
    """The weights in compressed sparse rows, with each item's factor and bonus.

    A last column, which is never listed, stands for every item that the model lacks.
    """

    def __init__(
        self, edges: Sequence[Array], items: Sequence[Array], fallback_ids: Array, *, ordered: bool
    ) -> None:
        """`edges` has the source, the target and each channel's weight, sorted by source.

        `items` has the id, the factor and the bonus, sorted by id.
        """
        source, target, *self.weights = edges
        item_ids, self.factor, self.bonus = items
        self.ordered, self.item_ids = ordered, item_ids.astype(np.int64)
        self.columns_of = position_finder(self.item_ids)
        self.width, self.targets = len(item_ids) + 1, self.columns_of(target)
        source_ids, counts = np.unique(source, return_counts=True)
        self._place_of, self._counts = position_finder(source_ids), np.append(counts, 0)
        self._ends = self._counts.cumsum()
        self.is_fallback = self.marks(fallback_ids)[:-1]
        self.fallbacks = np.flatnonzero(self.is_fallback)
        # A sum must exceed this to be worth a look. A fallback item's bonus counts toward it.
        helped = np.maximum(self.bonus, 0) * self.is_fallback
        self.least_sums = np.append(LEAST_SUM - helped, np.inf)

    def marks(self, item_ids: Array) -> Array:
        """For each column, whether it is one of these items."""
        marked = np.zeros(self.width, bool)
        marked[self.columns_of(item_ids)] = True
        return marked

    def edges_of(self, source_ids: Array) -> tuple[Array, Array]:
        """Where each source's edges end, and how many it has."""
        at = self._place_of(source_ids)
        return self._ends.take(at), self._counts.take(at)


class BlockScores:
    """The scores of one user or a few, with an entry for each cell that may be listed."""

    def __init__(
        self, model: SparseModel, sources: Sources, barred: Array, owners: Owners | None = None
    ) -> None:
        """`barred` has the ids of the items that must not be listed."""
        self._model, self._rows, self._sources = model, owners.rows if owners else 1, sources
        # Each edge of each source gives one term, which belongs to one cell.
        end, count = model.edges_of(sources.id)
        self._counts, self._ends = count, count.cumsum()
        edge = (end - self._ends).repeat(count)
        edge += np.arange(len(edge))
        self._term_cells = model.targets.take(edge)
        barred_cells = model.columns_of(barred)
        if owners:
            self._term_cells += np.repeat(owners.of_sources * model.width, count)
            barred_cells += owners.of_barred * model.width
        products = (
            strengths.repeat(count) * weights.take(edge)
            for strengths, weights in zip(sources.strengths, model.weights, strict=True)
        )
        self._terms: Array = reduce(operator.iadd, products)

        self._cell, total = self._sums(barred_cells)
        self._row, self._column = np.zeros(len(total), np.intp), self._cell
        if owners:
            self._row, self._column = divmod(self._cell, model.width)
        self._with_bonus = total + model.bonus.take(self._column)
        self._score = self._with_bonus * model.factor.take(self._column)

    def _sums(self, barred: Array) -> tuple[Array, Array]:
        """The cells that are not barred and whose sum is large enough, and those sums."""
        model, size = self._model, self._rows * self._model.width
        if size <= _DENSE_UP_TO * len(self._terms):
            totals = np.bincount(self._term_cells, self._terms, size)
            is_kept = (totals.reshape(self._rows, -1) > model.least_sums).ravel()
            is_kept[barred] = False
            cells = is_kept.nonzero()[0]
            return cells, totals.take(cells)
        fallbacks = (np.arange(0, size, model.width)[:, None] + model.fallbacks).ravel()
        cells, index = np.unique(np.concatenate([self._term_cells, fallbacks]), return_inverse=True)
        totals = np.bincount(index[: len(self._terms)], self._terms, len(cells))
        is_kept = totals > model.least_sums.take(cells % model.width)
        is_kept &= ~self._marked(barred).take(cells)
        return cells[is_kept], totals[is_kept]

    def keep(self, is_allowed: Array) -> None:
        """Rule out the columns where `is_allowed` is false."""
        self._score[~is_allowed.take(self._column)] = -np.inf

    def best(self, count: int) -> Best:
        """The first `count` items of each row.

        An item needs a liked source, unless it is a fallback item. The best items nearly always
        have one, so all cells are checked for that only when one of the best turns out not to.
        """
        while True:
            chosen = self._first(count)
            strongest = self._strongest(self._cell.take(chosen))
            sourceless = chosen[strongest < 0]
            if not len(sourceless) or self._needs_no_source(sourceless).all():
                item_ids = self._model.item_ids.take(self._column.take(chosen))
                return Best(self._row.take(chosen), item_ids, self._score.take(chosen), strongest)
            self._score[~self._in_favour()] = -np.inf

    def every(self) -> tuple[Array, Array]:
        """The ids and the scores of all the items that may be on one user's list."""
        kept = self._in_favour()
        return self._model.item_ids.take(self._column[kept]), self._score[kept]

    def _in_favour(self) -> Array:
        speaks = self._sources.liked.repeat(self._counts) & (np.rint(self._terms * STEPS) >= 0)
        has_source = self._marked(self._term_cells[speaks]).take(self._cell)
        return np.asarray(has_source | self._needs_no_source(slice(None)))

    def _needs_no_source(self, at: Array | slice) -> Array:
        is_fallback = self._model.is_fallback.take(self._column[at])
        return np.asarray(is_fallback & (self._with_bonus[at] > LEAST_SUM))

    def _marked(self, cells: Array) -> Array:
        marks = np.zeros(self._rows * self._model.width, bool)
        marks[cells] = True
        return marks

    def _first(self, count: int) -> Array:
        """The entries of each row's best scores, in order. Ties go to the lower id, as in SQL.

        Only the scores down to two steps below a row's last are sorted, since no other can tie.
        """
        score, row = self._score, self._row
        if self._rows == 1:
            least = np.partition(score, -count)[-count] if len(score) > count else -np.inf
            chosen = (score >= max(least - 2 / STEPS, _LOWEST)).nonzero()[0]
            order = np.rint(score.take(chosen) * -STEPS).argsort(kind="stable")
            return np.asarray(chosen[order[:count]])
        lengths = np.diff(row.searchsorted(np.arange(self._rows + 1)))
        count = min(count, self._model.width)
        padded = np.full((self._rows, max(lengths.max(), count)), -np.inf)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = score
        padded.partition(-count)
        least = np.maximum(padded[:, -count] - 2 / STEPS, _LOWEST)
        chosen = (score >= least.repeat(lengths)).nonzero()[0]
        chosen = chosen[np.lexsort((np.rint(score[chosen] * -STEPS), row[chosen]))]
        rank = np.arange(len(chosen)) - row[chosen].searchsorted(row[chosen])
        return np.asarray(chosen[rank < count])

    def _strongest(self, cells: Array) -> Array:
        """For each cell, the key of its largest term from a liked source."""
        term = self._marked(cells).take(self._term_cells).nonzero()[0]
        source = self._ends.searchsorted(term, "right")
        low, high = TERM_RANGE
        steps = np.rint(np.minimum(np.maximum(self._terms.take(term), low), high) * STEPS)
        keys = steps.astype(np.int64) * IDS + (IDS - 1 - self._sources.id.take(source))
        keys[~self._sources.liked.take(source)] = -1
        by_cell = np.empty(self._rows * self._model.width, np.int64)  # Only `cells` are touched.
        by_cell[cells] = -1
        np.maximum.at(by_cell, self._term_cells.take(term), keys)
        return by_cell.take(cells)


def best_for_many(
    model: SparseModel,
    user_ids: Sequence[int],
    sources: Mapping[str, Array],
    barred: Mapping[str, Array],
    is_allowed: Array,
    count: int,
) -> Best:
    """The first `count` allowed items of each user, with the user's id as `row`.

    `user_ids` is sorted. `sources` and `barred` are the columns that the statements of those names
    gave, in any order of rows.
    """
    all_ids = np.array(user_ids)
    (owner, source_id, liked, *strengths), (barred_for, barred_id) = map(
        _by_user, (sources, barred)
    )
    starts = np.append(owner.searchsorted(all_ids), len(owner))
    terms_before = np.append(0, model.edges_of(source_id)[1].cumsum())[starts]

    def block(first: int, end: int) -> Best:
        ids, own = all_ids[first:end], slice(starts[first], starts[end])
        rows = np.arange(len(ids)).repeat(np.diff(starts[first : end + 1]))
        theirs = Sources(source_id[own], liked[own] > 0, [each[own] for each in strengths])
        seen = slice(*barred_for.searchsorted([ids[0], ids[-1] + 1]))
        owners = Owners(len(ids), rows, ids.searchsorted(barred_for[seen]))
        scores = BlockScores(model, theirs, barred_id[seen], owners)
        scores.keep(is_allowed)
        best = scores.best(count)
        return best._replace(row=ids[best.row])

    bounds = list(_block_bounds(terms_before, model.width))
    with ThreadPoolExecutor(2) as threads:  # NumPy by itself uses one core.
        parts = list(threads.map(block, bounds[:-1], bounds[1:]))
    return Best(*map(np.concatenate, zip(*parts, strict=True)))


def _by_user(columns: Mapping[str, Array]) -> list[Array]:
    order = np.argsort(columns["subject_id"], kind="stable")
    return [values[order] for values in columns.values()]


def _block_bounds(terms_before: Array, width: int) -> Iterator[int]:
    """Where each block of users starts, and lastly where the last one ends."""
    at, most_users = 0, max(_CELLS_AT_ONCE // width, 1)
    while at < len(terms_before) - 1:
        yield at
        fitting = int(terms_before.searchsorted(terms_before[at] + _TERMS_AT_ONCE, "right")) - 1
        at = min(max(fitting, at + 1), at + most_users)
    yield at

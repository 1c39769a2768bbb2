"""A learned score's last step as a sparse matrix product: join, sum, and take the best.

It knows no method's formula. It is given arrays that SQL statements selected, and works out

    score = factor * (sum over sources and channels of strength * weight + bonus)

for a block of subjects, which are the rows. Items are the columns, in the order of their ids.
"""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.intp]
Values = NDArray[np.float64]
Mask = NDArray[np.bool_]

_LOWEST = np.finfo(float).min  # of the scores of cells that are not ruled out
_TABLE_UP_TO = 50  # entries for each id; ids that lie further apart are searched for
_DENSE_UP_TO = 24  # cells for each term; past that, sorting the terms is quicker than a pass


@dataclass(frozen=True)
class Rules:
    """The scoring SQL's constants.

    Attributes:
        least_sum: What a sum must exceed to count.
        steps: Numbers are compared after multiplying by this, and rounding.
        term_range: Terms are clipped to this when the strongest is chosen.
        ids: More than any id. A packed term is its steps times this, plus what the id leaves of it.
    """

    least_sum: float
    steps: float
    term_range: tuple[float, float]
    ids: int


class Sources(NamedTuple):
    """One entry for each source of each row. `strengths` has a line for each channel."""

    row: Indexes | int
    id: NDArray[Any]
    liked: Mask
    strengths: Iterable[Values]


class Best(NamedTuple):
    """Items by row, and within a row best first. `strongest` is packed, or -1 for none."""

    row: Indexes
    item_id: NDArray[np.int64]
    score: Values
    strongest: NDArray[np.int64]


class Positions:
    """Finds ids in an ordered array. One that is not there stands just past its end."""

    def __init__(self, ordered: NDArray[Any]) -> None:
        self._ordered, self._table = np.append(ordered, -1), None
        size = int(ordered.max(initial=0)) + 2
        # An id outside the table is clipped to one of its ends, so neither may be an id.
        if size <= _TABLE_UP_TO * len(ordered) and ordered[0] > 0:
            self._table = np.full(size, len(ordered))
            self._table[ordered] = np.arange(len(ordered))

    def of(self, ids: NDArray[Any]) -> Indexes:
        if self._table is not None:
            return self._table.take(ids, mode="clip")
        at = self._ordered[:-1].searchsorted(ids)
        return np.where(self._ordered.take(at) == ids, at, len(self._ordered) - 1)


class SparseModel:
    """Edges in compressed sparse rows, with each item's factor and bonus.

    A last column, which is never listed, stands for every item that the model lacks.
    """

    def __init__(
        self,
        rules: Rules,
        edges: tuple[NDArray[Any], NDArray[Any], Mapping[int, Values]],
        items: tuple[NDArray[Any], Values, Values, Mask],
    ) -> None:
        """`edges` is sorted by source, and `items` by id. Weights go by their channel's number."""
        source, target, weights = edges
        item_ids, self.factor, self.bonus, self.is_unaided = items
        self.rules, self.item_ids, self.width = rules, item_ids.astype(np.int64), len(item_ids) + 1
        self.column = Positions(self.item_ids)
        self.targets = self.column.of(target)
        self.channels, self.weights = tuple(weights), list(weights.values())
        source_ids, counts = np.unique(source, return_counts=True)
        self._source, self._counts = Positions(source_ids), np.append(counts, 0)
        self._ends = self._counts.cumsum()
        self.unaided = np.flatnonzero(self.is_unaided)
        helped = np.maximum(self.bonus, 0) * self.is_unaided
        self.least_sums = np.append(rules.least_sum - helped, np.inf)

    def edges_of(self, source_ids: NDArray[Any]) -> tuple[Indexes, Indexes]:
        """Where each source's edges end, and how many it has."""
        at = self._source.of(source_ids)
        return self._ends.take(at), self._counts.take(at)


class Product:
    """The scores of some rows. Its arrays have one entry for each cell that may be listed.

    A cell that has been ruled out scores minus infinity.
    """

    def __init__(
        self,
        model: SparseModel,
        rows: int,
        sources: Sources,
        barred: tuple[Indexes | int, NDArray[Any]],
    ) -> None:
        """`barred` has the row and the item id of each cell that must not be listed."""
        self._model, self._rows, self._sources = model, rows, sources
        end, count = model.edges_of(sources.id)
        self._counts, self._ends = count, count.cumsum()
        edge = (end - self._ends).repeat(count)
        edge += np.arange(len(edge))
        self._cells = model.targets.take(edge)
        barred_cells = model.column.of(barred[1])
        if rows > 1:
            self._cells += np.repeat(sources.row * model.width, count)
            barred_cells += barred[0] * model.width
        products = (
            strengths.repeat(count) * weights.take(edge)
            for strengths, weights in zip(sources.strengths, model.weights, strict=True)
        )
        self._terms: Values = reduce(operator.iadd, products)

        self.cell, total = self._sums(barred_cells)
        self.row, self.column = np.zeros(len(total), np.intp), self.cell
        if rows > 1:
            self.row, self.column = divmod(self.cell, model.width)
        self._whole = total + model.bonus.take(self.column)
        self.score = self._whole * model.factor.take(self.column)

    def _sums(self, barred: Indexes) -> tuple[Indexes, NDArray[Any]]:
        """The cells whose sum is large enough and that are not barred, and those sums."""
        model, size = self._model, self._rows * self._model.width
        if size <= _DENSE_UP_TO * len(self._cells):
            totals = np.bincount(self._cells, self._terms, size)
            is_kept = (totals.reshape(self._rows, -1) > model.least_sums).ravel()
            is_kept[barred] = False
            cells = is_kept.nonzero()[0]
            return cells, totals.take(cells)
        unaided = (np.arange(0, size, model.width)[:, None] + model.unaided).ravel()
        cells, index = np.unique(np.concatenate([self._cells, unaided]), return_inverse=True)
        totals = np.bincount(index[: len(self._terms)], self._terms, len(cells))
        is_kept = totals > model.least_sums.take(cells % model.width)
        is_kept &= ~self._marked(barred).take(cells)
        return cells[is_kept], totals[is_kept]

    def keep_items(self, item_ids: NDArray[Any]) -> None:
        """Rule out every other item."""
        is_named = np.zeros(self._model.width, bool)
        is_named[self._model.column.of(item_ids)] = True
        self.keep(is_named.take(self.column))

    def keep(self, allowed: Mask) -> None:
        """Rule out the cells where `allowed` is false."""
        self.score[~allowed] = -np.inf

    def best(self, count: int) -> Best:
        """The first `count` items of each row."""
        while True:
            chosen = self._first(count)
            strongest = self._strongest(self.cell.take(chosen))
            unbacked = chosen[strongest < 0]
            if not len(unbacked) or self._needs_no_source(unbacked).all():
                item_ids = self._model.item_ids.take(self.column.take(chosen))
                return Best(self.row.take(chosen), item_ids, self.score.take(chosen), strongest)
            self.drop_unbacked()

    def drop_unbacked(self) -> None:
        """Rule out what no liked source speaks for. `best` does so only where it matters."""
        is_liked = self._sources.liked.repeat(self._counts)
        backing = is_liked & (np.rint(self._terms * self._model.rules.steps) >= 0)
        is_backed = self._marked(self._cells[backing]).take(self.cell)
        self.keep(is_backed | self._needs_no_source(slice(None)))

    def _needs_no_source(self, at: Indexes | slice) -> Mask:
        model = self._model
        is_unaided = model.is_unaided.take(self.column[at])
        return np.asarray(is_unaided & (self._whole[at] > model.rules.least_sum))

    def _marked(self, cells: Indexes) -> Mask:
        marks = np.zeros(self._rows * self._model.width, bool)
        marks[cells] = True
        return marks

    def _first(self, count: int) -> Indexes:
        """Scores within a step of a row's last may tie with it, so those are sorted too."""
        score, row, steps = self.score, self.row, self._model.rules.steps
        if self._rows == 1:
            least = np.partition(score, -count)[-count] if len(score) > count else -np.inf
            chosen = (score >= max(least - 2 / steps, _LOWEST)).nonzero()[0]
            order = np.rint(score.take(chosen) * -steps).argsort(kind="stable")
            return np.asarray(chosen[order[:count]])
        starts = row.searchsorted(np.arange(self._rows + 1))
        lengths = np.diff(starts)
        padded = np.full((self._rows, max(lengths.max(), count)), -np.inf)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = score
        padded.partition(-count)
        least = np.maximum(padded[:, -count] - 2 / steps, _LOWEST)
        chosen = (score >= least.repeat(lengths)).nonzero()[0]
        chosen = chosen[np.lexsort((np.rint(score[chosen] * -steps), row[chosen]))]
        rank = np.arange(len(chosen)) - row[chosen].searchsorted(row[chosen])
        return np.asarray(chosen[rank < count])

    def _strongest(self, cells: Indexes) -> NDArray[np.int64]:
        """For each cell, its largest term from a liked source, packed with that source's id."""
        rules, sources = self._model.rules, self._sources
        term = self._marked(cells).take(self._cells).nonzero()[0]
        source = self._ends.searchsorted(term, "right")
        low, high = rules.term_range
        steps = np.rint(np.minimum(np.maximum(self._terms.take(term), low), high) * rules.steps)
        packed = steps.astype(np.int64) * rules.ids + (rules.ids - 1 - sources.id.take(source))
        packed[~sources.liked.take(source)] = -1
        by_cell = np.empty(self._rows * self._model.width, np.int64)  # only `cells` are touched
        by_cell[cells] = -1
        np.maximum.at(by_cell, self._cells.take(term), packed)
        return by_cell.take(cells)

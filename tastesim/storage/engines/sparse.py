"""A learned score's last step as a sparse matrix product: join, sum, and take the best.

It knows no method's formula. It is given arrays that SQL statements selected, and works out

    score = factor * (sum over sources and channels of strength * weight + bonus)

for a block of subjects, which are the rows. Items are the columns, in the order of their ids.
"""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.intp]
Values = NDArray[np.float64]
Mask = NDArray[np.bool_]

_LOWEST = np.finfo(float).min  # of the keys of cells that are not ruled out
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

    row: Indexes
    id: NDArray[Any]
    liked: Mask
    strengths: Values


class Best(NamedTuple):
    """Items by row, and within a row best first. `strongest` is packed, or -1 for none."""

    row: Indexes
    item_id: NDArray[np.int64]
    score: Values
    strongest: NDArray[np.int64]


class SparseModel:
    """Edges in compressed sparse rows, with each item's factor and bonus."""

    def __init__(
        self,
        rules: Rules,
        edges: tuple[NDArray[Any], NDArray[Any], Mapping[int, Values]],
        items: tuple[NDArray[Any], Values, Values, Mask],
    ) -> None:
        """`edges` is sorted by source, and `items` by id. Weights go by their channel's number."""
        source, target, weights = edges
        item_ids, self.factor, self.bonus, self.is_unaided = items
        self.rules, self.item_ids = rules, item_ids.astype(np.int64)
        column, has_column = positions(self.item_ids, target)
        self.columns = column[has_column]
        self.channels = tuple(weights)
        self.weights = [each[has_column] for each in weights.values()]
        self.source_ids, starts = np.unique(source[has_column].astype(np.int64), return_index=True)
        self.starts = np.append(starts, len(self.columns))
        self.unaided = np.flatnonzero(self.is_unaided)

    def edges_of(self, source_ids: NDArray[Any]) -> tuple[Indexes, Indexes]:
        """Where each source's edges start, and how many it has."""
        at, is_known = positions(self.source_ids, source_ids)
        start = self.starts[at]
        return start, (self.starts[at + is_known] - start)


def positions(ordered: NDArray[Any], values: NDArray[Any]) -> tuple[Indexes, Mask]:
    """Where each value is in an ordered array, and whether it is there at all."""
    at = ordered.searchsorted(values)
    return at, (ordered.take(at, mode="clip") == values) if len(ordered) else at > 0


class Product:
    """The scores of some rows. Its arrays have one entry for each cell that may be listed."""

    def __init__(
        self,
        model: SparseModel,
        rows: int,
        sources: Sources,
        barred: tuple[Indexes, NDArray[Any]],
    ) -> None:
        """`barred` has the row and the item id of each cell that must not be listed."""
        self._model, self._rows, self._sources = model, rows, sources
        width = len(model.item_ids)
        start, count = model.edges_of(sources.id)
        self._counts, self._ends = count, count.cumsum()
        edge = (start - self._ends + count).repeat(count)
        edge += np.arange(len(edge))
        self._cells = model.columns.take(edge)
        if rows > 1:
            self._cells += (sources.row * width).repeat(count)
        products = (
            strengths.repeat(count) * weights.take(edge)
            for strengths, weights in zip(sources.strengths, model.weights, strict=True)
        )
        self._terms: Values = reduce(operator.iadd, products) if model.weights else edge * 0.0

        column, is_known = positions(model.item_ids, barred[1])
        unaided = model.unaided
        if rows > 1:
            unaided = (np.arange(rows)[:, None] * width + unaided).ravel()
        self.cell, total = self._sums(unaided, (barred[0] * width + column)[is_known])
        self.row, self.column = (
            (self.cell * 0, self.cell) if rows == 1 else divmod(self.cell, width)
        )
        whole = total + model.bonus.take(self.column)
        self.score = whole * model.factor.take(self.column)
        self._needs_none = model.is_unaided.take(self.column) & (whole > model.rules.least_sum)
        self._keys = np.rint(self.score * model.rules.steps)
        self.keep((total > model.rules.least_sum) | self._needs_none)

    def _sums(self, unaided: Indexes, barred: Indexes) -> tuple[Indexes, NDArray[Any]]:
        """The cells that are reached or unaided, but not barred, and their sums."""
        size = self._rows * len(self._model.item_ids)
        if size <= _DENSE_UP_TO * len(self._cells):
            totals = np.bincount(self._cells, self._terms, size)
            is_candidate = totals > 0
            is_candidate[unaided] = True
            is_candidate[barred] = False
            cells = is_candidate.nonzero()[0]
            return cells, totals.take(cells)
        cells, index = np.unique(np.concatenate([self._cells, unaided]), return_inverse=True)
        totals = np.bincount(index[: len(self._terms)], self._terms, len(cells))
        is_kept = ~positions(np.sort(barred), cells)[1]
        return cells[is_kept], totals[is_kept]

    @property
    def item_ids(self) -> NDArray[np.int64]:
        return self._model.item_ids.take(self.column)

    @property
    def is_kept(self) -> Mask:
        return np.asarray(self._keys > -np.inf)

    def keep(self, allowed: Mask) -> None:
        """Rule out the cells where `allowed` is false."""
        self._keys[~allowed] = -np.inf

    def best(self, count: int) -> Best:
        """The first `count` items of each row."""
        while True:
            chosen = self._first(count)
            strongest = self._strongest(self.cell.take(chosen))
            is_backed = (strongest >= 0) | self._needs_none.take(chosen)
            if is_backed.all():
                item_ids = self._model.item_ids.take(self.column.take(chosen))
                return Best(self.row.take(chosen), item_ids, self.score.take(chosen), strongest)
            self.drop_unbacked()

    def drop_unbacked(self) -> None:
        """Rule out what no liked source speaks for. `best` does so only where it matters."""
        is_liked = self._sources.liked.repeat(self._counts)
        backing = is_liked & (np.rint(self._terms * self._model.rules.steps) >= 0)
        self.keep(self._marked(self._cells[backing]).take(self.cell) | self._needs_none)

    def _marked(self, cells: Indexes) -> Mask:
        marks = np.zeros(self._rows * len(self._model.item_ids), bool)
        marks[cells] = True
        return marks

    def _first(self, count: int) -> Indexes:
        keys, row = self._keys, self.row
        if self._rows == 1:
            least = np.partition(keys, -count)[-count] if len(keys) > count else -np.inf
            chosen = (keys >= max(least, _LOWEST)).nonzero()[0]
            return np.asarray(chosen[np.argsort(-keys[chosen], kind="stable")[:count]])
        starts = row.searchsorted(np.arange(self._rows + 1))
        lengths = np.diff(starts)
        padded = np.full((self._rows, max(lengths.max(), count)), -np.inf)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = keys
        padded.partition(-count)
        least = np.maximum(padded[:, -count], _LOWEST)
        chosen = (keys >= least.repeat(lengths)).nonzero()[0]
        chosen = chosen[np.lexsort((-keys[chosen], row[chosen]))]
        rank = np.arange(len(chosen)) - row[chosen].searchsorted(row[chosen])
        return np.asarray(chosen[rank < count])

    def _strongest(self, cells: Indexes) -> NDArray[np.int64]:
        """For each cell, its largest term from a liked source, packed with that source's id."""
        rules, sources = self._model.rules, self._sources
        term = self._marked(cells).take(self._cells).nonzero()[0]
        source = self._ends.searchsorted(term, "right")
        low, high = rules.term_range
        steps = np.rint(np.minimum(np.maximum(self._terms[term], low), high) * rules.steps)
        packed = (steps.astype(np.int64) + 1) * rules.ids - 1 - sources.id[source]
        order, strongest = cells.argsort(), np.full(len(cells), -1)
        at = order[cells.searchsorted(self._cells[term], sorter=order)]
        np.maximum.at(strongest, at, np.where(sources.liked[source], packed, -1))
        return strongest

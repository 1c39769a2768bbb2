"""Which items are alike in content: TF-IDF vectors of tags, title words and attributes."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tastesim.model.matrices import Dense, Sparse, Values, largest, scaled, sparse, with_values

LONGEST_TERM = 100  # characters, which any index can hold
MOST_TERMS = 64  # of one item, which bounds the cost of a long description
LONGEST_LABEL = 3  # words; a longer attribute is prose, and counts word by word
APPEAL_DAMPING = 3  # so that a term counts by half once nine items have it
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Catalog:
    """Items in the order of their names, each with its terms."""

    ids: NDArray[Any]
    terms: Sequence[Sequence[str]]

    def take(self, kept: NDArray[np.bool_]) -> Self:
        return type(self)(self.ids[kept], [*compress(self.terms, kept)])

    def described(self) -> Self:
        return self.take(np.array([bool(each) for each in self.terms], bool))


def terms_of(
    title: str | None, tags: Iterable[str] = (), attributes: Iterable[tuple[str, str]] = ()
) -> list[str]:
    terms = _WORD.findall(title or "") + [f"#{tag}" for tag in tags]
    for name, value in attributes:
        terms += [f"{name}={each}" for each in _attribute_terms(value)]
    return sorted({term.casefold()[:LONGEST_TERM] for term in terms})


def _attribute_terms(value: str) -> list[str]:
    """A number also stands for its order of size, so that a price of 2.95 is like one of 3.25."""
    if re.fullmatch(r"\d{1,15}(\.\d+)?", value) and float(value) > 0:
        return [value, f"~{round(2 * math.log2(float(value)))}"]
    words = _WORD.findall(value)
    return words if len(words) > LONGEST_LABEL else [value]


def rarities(terms: Sequence[Sequence[str]], catalog_size: int = 0) -> dict[str, float]:
    """Each term's inverse document frequency, in the terms' order."""
    counts = Counter(chain.from_iterable(terms))
    size = max(catalog_size, len(terms)) + 1
    return {term: math.log(size / counts[term]) for term in sorted(counts)}


def vectors(terms: Sequence[Sequence[str]], rarity: Mapping[str, float]) -> Sparse:
    """A row of unit length for each item, and a column for each term of `rarity`."""
    column = {term: place for place, term in enumerate(rarity)}
    columns = np.array([column[term] for term in chain.from_iterable(terms)], np.int32)
    rows = np.repeat(np.arange(len(terms)), [len(each) for each in terms])
    matrix = sparse(np.array([*rarity.values()])[columns], rows, columns, len(terms), len(rarity))
    matrix = largest(matrix, MOST_TERMS, np.ones(len(rarity)))
    return scaled(matrix, ((matrix * matrix).sum(axis=1) + 1e-12) ** -0.5)


def top_postings(items: Sparse, raters: NDArray[Any], count: int | NDArray[Any]) -> Sparse:
    """Terms by items, with only the `count` items that each term describes best.

    Searching these lists takes the same time in a catalogue of any size.
    """
    return largest(items.T.tocsr(), count, (raters + 1.0) ** 0.25)


def appeals(items: Sparse, raters: NDArray[Any]) -> Values:
    """What each term adds to the logarithm of an item's raters, by ridge regression."""
    if not items.nnz:
        return np.zeros(items.shape[1])
    from scipy.sparse.linalg import lsqr  # slow to import, and only a catalogue needs it

    logs = np.log1p(raters)
    has_term = with_values(items, np.ones(items.nnz))
    return np.asarray(lsqr(has_term, logs - logs.mean(), damp=APPEAL_DAMPING, iter_lim=100)[0])


def cosines(items: Sparse, rows: NDArray[Any], columns: NDArray[Any]) -> Dense:
    return np.asarray(items[rows].multiply(items[columns]).sum(axis=1), np.float32)

"""Edges from content, for the items that nobody has had yet.

A new item leads to the items that are most like it. The edges that lead to it from known items come
from a ridge regression on the most alike of them, so that ten near copies count for little more
than one. They are stronger where items with its terms tend to be popular, which matters the more
the less of its content the regression explains.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tastesim.model.content import Profiles, top_postings
from tastesim.model.matrices import (
    Dense,
    Ids,
    Sparse,
    Values,
    largest,
    only,
    row_of,
    scaled,
    sparse,
    tie_breaks,
    with_values,
)
from tastesim.storage.arrays import Columns
from tastesim.storage.schema.tables import WEIGHTS

# These bound the work for one item, so that it is the same in a catalogue of any size.
INDEXED_TERMS = 32  # of one item: those by which it can be found
POSTINGS = 1_000  # items that one term leads to
SEARCHED = 4_000  # postings that one search reads
SPARE = 50  # candidates that are compared exactly, beyond those that are wanted
EDGES_IN_ALL, FEWEST_EDGES, MOST_EDGES = 500_000, 20, 100

FAINTEST = 0.02  # Two texts have a cosine below this if they share only words such as "the".

# Chosen on validation items of five public sets, with a fifth of their items made new.
NEIGHBORS = 150
RIDGE = 3
APPEAL = 1.3
INCOMING = (2, 0.1, 0.1, 1)  # of each channel's usual weight
SIZE = 10  # It turns a weight of the regression into a share of the usual weight.

_AT_ONCE = 500


class Pool(NamedTuple):
    """The items that may be linked.

    Attributes:
        raters: How many people had each item at training. It is 0 for a new item.
        factor: That of `item_priors`.
        appeal: What each term adds to the logarithm of an item's raters.
    """

    ids: Ids
    profiles: Profiles
    raters: NDArray[Any]
    factor: Dense
    appeal: Values


def strongest(terms: Sparse) -> Sparse:
    """Only the terms by which each item is indexed."""
    return largest(terms, INDEXED_TERMS, np.ones(terms.shape[1]))


def edges_for_each(items: int) -> int:
    """How many alike items each of so many gets an edge to."""
    return int(np.clip(EDGES_IN_ALL // max(items, 1), FEWEST_EDGES, MOST_EDGES))


def search(
    queries: Sparse, index: Sparse, count: int, raters: NDArray[Any]
) -> Iterator[NDArray[Any]]:
    """For each query, the `count` items of an index, terms by items, that match it best."""
    lengths, preference = np.diff(index.indptr), _preference(raters)
    for first in range(0, queries.shape[0], _AT_ONCE):
        block = queries[first : first + _AT_ONCE]
        # A query follows its most telling terms first, until it has read enough postings.
        cost, row = lengths[block.indices], row_of(block)
        order = np.lexsort((-block.data / np.sqrt(cost + 1), row))
        read = np.concatenate([[0], np.cumsum(cost[order])])
        is_followed = np.zeros(block.nnz, bool)
        is_followed[order] = read[:-1] - read[block.indptr[row]] < SEARCHED
        found = only(block, is_followed) @ index
        for start, end in zip(found.indptr[:-1], found.indptr[1:], strict=True):
            items = found.indices[start:end]
            yield items[_best(found.data[start:end] * preference[items], count)]


def _preference(raters: NDArray[Any]) -> Values:
    """Of two items that are as alike, the one that more people have had says more."""
    preference: Values = (raters + 1.0) ** 0.15 * tie_breaks(len(raters))
    return preference


def _best(values: NDArray[Any], count: int) -> NDArray[Any]:
    return (
        np.argpartition(-values, count)[:count] if len(values) > count else np.arange(len(values))
    )


def _alike(pool: Pool, rows: Ids, among: NDArray[np.bool_], count: int) -> Sparse:
    """Items by items: the cosines of these rows' `count` most alike items `among` some."""
    size = len(pool.ids)
    rows = rows if among.any() else rows[:0]
    indexed = strongest(pool.profiles.terms)
    index = top_postings(only(indexed, among[row_of(indexed)]), pool.raters, POSTINGS)
    words, embeddings = pool.profiles.words(), pool.profiles.embeddings
    own, preference = np.zeros(words.shape[1], np.float32), _preference(pool.raters)
    others, cosines = [np.zeros(0, np.int32)], [np.zeros(0, np.float32)]
    queries = pool.profiles.terms if len(rows) == size else pool.profiles.terms[rows]
    for row, found in zip(rows, search(queries, index, count + SPARE, pool.raters), strict=True):
        cells = slice(*words.indptr[row : row + 2])
        own[words.indices[cells]] = words.data[cells]
        exact = (words[found] @ own + embeddings[found] @ embeddings[row]) * (found != row)
        own[words.indices[cells]] = 0
        best = _best(exact * preference[found], count)
        others.append(found[best])
        cosines.append(exact[best] * (exact[best] >= FAINTEST))
    sources = np.repeat(rows, [*map(len, others[1:])])
    return sparse(np.concatenate(cosines), sources, np.concatenate(others), size)


def _kernel(cosines: Dense) -> Dense:
    """The square lets one close match count for more than several faint ones."""
    return cosines + cosines**2


def _regressed(profiles: Profiles, neighbors: Sparse) -> Sparse:
    """The weights with which each row's neighbours best make up its content."""
    words, weights = profiles.words(), np.zeros(neighbors.nnz, np.float32)
    for row in np.flatnonzero(np.diff(neighbors.indptr)):
        cells = slice(*neighbors.indptr[row : row + 2])
        others = neighbors.indices[cells]
        theirs, embedded = words[others], profiles.embeddings[others]
        # Without the columns that none of them has, the cost does not grow with the vocabulary.
        used, columns = np.unique(theirs.indices, return_inverse=True)
        theirs = csr_array((theirs.data, columns, theirs.indptr), (len(embedded), len(used)))
        among = _kernel((theirs @ theirs.T).toarray() + embedded @ embedded.T)
        among[np.diag_indices_from(among)] += RIDGE
        weights[cells] = np.linalg.solve(among, _kernel(neighbors.data[cells]))
    return with_values(neighbors, weights)


def link(pool: Pool, new: Ids, usual: Dense, most_out: int, trust: float = 1) -> Columns:
    """Rows of `item_weights`, to and from the new items.

    Args:
        pool: The new items, and at least those that are like them.
        new: Their rows in the pool.
        usual: The weight of a strong edge in each channel.
        most_out: How many of the new items one known item may lead to.
        trust: From 0 to 1, how far behaviour has taken over. Below 1, known items are also
            linked as if they were new, with the rest of the weight.

    An edge to a new item always has one back, by which it can be found and removed.
    """
    size, is_known = len(pool.ids), pool.raters > 0
    rows = new if trust == 1 else np.arange(size)
    count = edges_for_each(len(rows))
    neighbors = _alike(pool, new, is_known, min(3 * count, NEIGHBORS))
    alike = _alike(pool, rows, np.ones(size, bool), count)
    both_ways = scaled(alike.maximum(alike.T), np.where(is_known, 1 - trust, 1))

    words = pool.profiles.words()
    appeal = np.asarray(with_values(words, np.ones(words.nnz, np.int8)) @ pool.appeal).clip(-3, 3)
    fitted = _regressed(pool.profiles, neighbors)
    explained: Dense = with_values(fitted, fitted.data * _kernel(neighbors.data) / 2).sum(axis=1)
    incoming = scaled(fitted, SIZE * trust * np.exp(APPEAL * appeal * (1 - explained) ** 2))
    incoming = largest(incoming.T.tocsr(), most_out, np.ones(size))
    back = neighbors.multiply(incoming.T > 0)
    outgoing = csr_array(both_ways.maximum(back))
    outgoing = with_values(outgoing, _kernel(outgoing.data) / 2)

    edges = (outgoing + incoming).tocoo()
    weights = (edges.data / pool.factor[edges.col])[:, None] * usual
    weights[is_known[edges.row]] *= np.array(INCOMING, np.float32)
    ids = pool.ids.astype(np.int32)
    ends = {"source_id": ids[edges.row], "target_id": ids[edges.col], "shared": 0 * edges.row}
    return ends | dict(zip(WEIGHTS, weights.T, strict=True))


def postings_of(
    index: Sparse, ids: Ids, terms: NDArray[Any], rarity: Values, appeal: Values
) -> Columns:
    """Rows of `item_terms`, from a matrix of terms by items."""
    term = row_of(index)
    of_term = {"term": terms[term], "rarity": rarity[term], "appeal": appeal[term]}
    return of_term | {"item_id": ids[index.indices], "weight": index.data}


def index_of(terms: Sparse, raters: NDArray[Any]) -> Sparse:
    """The inverted index that is stored, terms by items.

    A common word is nobody's strongest. It still gets a few rows, since they hold its rarity.
    """
    having = np.bincount(terms.indices, minlength=terms.shape[1])
    is_drawn = np.arange(terms.nnz) % np.maximum(having // 20, 1).astype(np.int32)[terms.indices]
    drawn = top_postings(only(terms, is_drawn == 0), raters, 3 * (having > 1))
    return csr_array(top_postings(strongest(terms), raters, POSTINGS).maximum(drawn))


def priors_of(ids: Ids) -> Columns:
    """Rows of `item_priors` for new items."""
    none = np.zeros(len(ids))
    figures = {"prior": none, "trend": none, "factor": none + 1, "last_liked": none}
    return {"item_id": ids, **figures, "unaided": none > 0, "is_new": none == 0}

"""Edges for items that nobody has had yet, from the known items that are like them.

A new item is linked to the items alike in content, and to whatever the users of the most alike
ones also had. Its edges are stronger where items with its terms tend to be popular.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import hstack, vstack

from tastesim.model import content
from tastesim.model.matrices import (
    Dense,
    Ids,
    Sparse,
    Values,
    largest,
    only,
    positions,
    row_of,
    scaled,
    sparse,
)
from tastesim.storage.arrays import Columns
from tastesim.storage.schema.tables import WEIGHTS

MOST_NEW = 20_000  # items linked at once; of more, the ones that were added last
POSTINGS = 1_000  # items stored for one term
EDGES_IN_ALL, FEWEST_EDGES, MOST_EDGES = 500_000, 25, 200

# Chosen on validation rows of three public sets, with a fifth of their items made new.
NEIGHBORS = 30
DOUBT = 0.1  # added to the summed likeness of the neighbours, so that a faint one counts little
APPEAL = 0.3
DAMPING = 5  # raters
INCOMING = (1, 0.1, 0.3, 1)  # of each channel's usual weight
SIZE = 7  # at 5, new items took under 1% of the places in lists, and at 10 up to 11%

_AT_ONCE = 500


@dataclass(frozen=True)
class Alike:
    """A row for each new item. Columns are `ids`, which start with the new items."""

    ids: Ids
    likeness: Sparse
    neighbors: Sparse
    """The likeness of the most alike items that people have had."""
    appeal: Values
    """The expected logarithm of each new item's raters, less that of the mean item."""
    postings: Columns
    """Rows of `item_terms` for the new items."""

    def neighbor_ids(self) -> Ids:
        return self.ids[np.unique(self.neighbors.indices)]


def postings_of(index: Sparse, ids: Ids, rarity: dict[str, float], appeal: Values) -> Columns:
    """Rows of `item_terms`, from a matrix of terms by items."""
    term = row_of(index)
    return {
        "term": np.array([*rarity], object)[term],
        "item_id": ids[index.indices],
        "weight": index.data,
        "rarity": np.array([*rarity.values()])[term],
        "appeal": appeal[term],
    }


def find_alike(new: content.Catalog, stored: Columns, catalog_size: int) -> Alike:
    """`stored` has at least the new items' terms from `item_terms`, and each row's `is_new`."""
    rarity = content.rarities(new.terms, catalog_size)
    column = {term: place for place, term in enumerate(rarity)}
    term = np.array([column.get(each, -1) for each in stored["term"]], np.int32)
    stored, term = {name: values[term >= 0] for name, values in stored.items()}, term[term >= 0]
    rarity |= zip(stored["term"], stored["rarity"].tolist(), strict=True)
    vectors = content.vectors(new.terms, rarity)

    others = _distinct(stored["item_id"])
    place = positions(others, stored["item_id"])
    room = np.maximum(POSTINGS - np.bincount(term, minlength=len(rarity)), 0)
    own = content.top_postings(vectors, np.zeros(len(new.ids)), room)
    index = hstack([own, sparse(stored["weight"], term, place, len(rarity), len(others))], "csr")
    is_known = np.zeros(index.shape[1])
    is_known[len(new.ids) + place] = stored["is_new"] == 0

    likeness, neighbors = [], []
    for first in range(0, len(new.ids), _AT_ONCE):
        block = vectors[first : first + _AT_ONCE] @ index
        block = only(block, row_of(block) + first != block.indices)
        block.data **= 2
        # Another new item is in nobody's history yet, so it gives way to a known one.
        likeness.append(largest(block, MOST_EDGES, 0.3 + is_known))
        neighbors.append(largest(block, NEIGHBORS, is_known))
    ids = np.concatenate([new.ids, others])
    appeal = np.zeros(len(rarity))
    appeal[term] = stored["appeal"]
    postings = postings_of(own, new.ids, rarity, appeal)
    expected = np.bincount(row_of(vectors), appeal[vectors.indices], len(new.ids)).clip(-3.0, 3.0)
    return Alike(ids, vstack(likeness, "csr"), vstack(neighbors, "csr"), expected, postings)


def link(alike: Alike, edges: Columns, items: Columns, usual: Dense, most_out: int) -> Columns:
    """Rows of `item_weights`, to and from the new items.

    Args:
        alike: The new items.
        edges: `source_id`, `target_id` and `shared`, at least from the neighbours.
        items: `item_id`, `raters`, `factor` and `is_new`, at least for the items that are reached.
        usual: The weight of a strong edge in each channel.
        most_out: How many of the new items one known item may lead to.

    An edge to a new item always has one back, by which it can be found and removed.
    """
    count = alike.likeness.shape[0]
    ids = _distinct(np.concatenate([alike.ids, items["item_id"]]))
    raters, factor = np.zeros(len(ids)), np.ones(len(ids), np.float32)
    at = positions(ids, items["item_id"])
    raters[at], factor[at] = items["raters"], items["factor"]
    most = np.full(len(ids), count)  # a new item leads back to all that lead to it
    most[at[items["is_new"] == 0]] = most_out
    is_alive = np.isin(edges["source_id"], ids) & np.isin(edges["target_id"], ids)
    source, target = (positions(ids, edges[end][is_alive]) for end in ("source_id", "target_id"))
    together = sparse(edges["shared"][is_alive], source, target, len(ids))
    together = scaled(together, (raters + DAMPING) ** -0.5, (raters + DAMPING) ** -0.75)

    likeness, neighbors = (
        sparse(each.data, row_of(each), each.indices, count, len(ids))
        for each in (alike.likeness, alike.neighbors)
    )
    support = neighbors.sum(axis=1) + DOUBT
    links = scaled(likeness, support**-0.5) + scaled(neighbors, 1 / support) @ together
    limit = int(np.clip(EDGES_IN_ALL // count, FEWEST_EDGES, MOST_EDGES))
    links = largest(links, limit, np.ones(len(ids)))
    links = scaled(links, SIZE * (links.sum(axis=1) + 1e-9) ** -0.5)
    incoming = largest(scaled(links, np.exp(APPEAL * alike.appeal)).T.tocsr(), most, np.ones(count))

    links, incoming = (sparse(m.data, row_of(m), m.indices, len(ids)) for m in (links, incoming))
    both = links.maximum(incoming).tocoo()  # two new items may each have chosen the other
    shares = np.where((both.row >= count)[:, None], INCOMING, 1)
    weights = (both.data / factor[both.col])[:, None] * usual * shares
    ends = {"source_id": ids[both.row], "target_id": ids[both.col]}
    return ends | dict(zip(WEIGHTS, weights.T, strict=True)) | {"shared": 0 * both.row}


def priors_of(ids: Ids) -> Columns:
    """Rows of `item_priors` for new items."""
    none = np.zeros(len(ids))
    figures = {"prior": none, "trend": none, "factor": none + 1, "last_liked": none}
    return {"item_id": ids, **figures, "unaided": none > 0, "is_new": none == 0}


def _distinct(ids: NDArray[Any]) -> Ids:
    """In order of first appearance, which unlike the ids' own does not depend on an import's."""
    return ids[np.sort(np.unique(ids, return_index=True)[1])].astype(np.int64)

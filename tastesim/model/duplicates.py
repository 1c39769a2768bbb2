"""Groups of items that are nearly the same, such as one clock in six colours. See `--variety`."""

import numpy as np
from scipy.sparse import csr_array

from tastesim.model import content
from tastesim.model.content import Catalog, Profiles
from tastesim.model.matrices import (
    Dense,
    Ids,
    Indices,
    Sparse,
    Values,
    largest,
    only,
    row_of,
    sparse,
    with_values,
)
from tastesim.storage.arrays import Columns

# Two items are nearly the same if they have a description or a vector, and at least this cosine.
SAME_FROM = 0.8
# So are two that share most words of their titles, if those words are not merely common ones.
TITLE_SHARE = 0.4  # of the words' summed rarity
RELATED_FROM = 0.5  # With descriptions they also need this cosine: week 2's notes are not week 1's.
# Two items are no copies if each has a much closer one. A small rose mug goes with the large one,
# and not with the small rose teapot.
OF_BEST = 0.75
_TERMS, _POSTINGS, _CANDIDATES, _AT_ONCE = 8, 100, 30, 5_000


def groups(catalog: Catalog, profiles: Profiles, rarity: Values, settled: Ids) -> Columns:
    """Rows of `item_groups`. `settled` has the group of each item that has one already, or 0.

    Each item stays with its closest copy, and such a family is never split. The item with the most
    near copies takes their families into its group, and so on. Joining every chain of near copies
    would put half of a shop into one group.
    """
    pairs = _near_copies(catalog, profiles, rarity)
    if not pairs.nnz:
        return dict.fromkeys(("item_id", "group_id"), catalog.ids[:0])
    from scipy.sparse.csgraph import connected_components  # slow to import

    families, family = connected_components(largest(pairs, 1, np.ones(len(settled))))
    group_of, copies = np.zeros(families, np.int64), np.diff(pairs.indptr)
    group_of[family[settled > 0]] = settled[settled > 0]
    for item in np.argsort(-copies, kind="stable")[: np.count_nonzero(copies)]:
        if not group_of[family[item]]:
            others = pairs.indices[slice(*pairs.indptr[item : item + 2])]
            free = family[others][group_of[family[others]] == 0]
            group_of[free] = next(filter(None, settled[others]), catalog.ids[item])
    group = group_of[family]
    is_member = (settled == 0) & (group > 0) & (group != catalog.ids)
    return {"item_id": catalog.ids[is_member], "group_id": group[is_member]}


def _near_copies(catalog: Catalog, profiles: Profiles, rarity: Values) -> Sparse:
    """Items by items, and symmetric: how close each two near copies are, up to 1."""
    size = len(catalog.ids)
    titles = only(catalog.counts, catalog.is_title_word()[catalog.counts.indices])
    weighted = with_values(titles, np.sqrt(rarity, dtype=np.float32)[titles.indices])

    one, other = _candidates(weighted)
    share = _shares(weighted, one, other)
    is_near = (share > TITLE_SHARE) & (_shares(titles, one, other) > 0.5)
    one, other, share = one[is_near], other[is_near], share[is_near]
    beyond_title = only(profiles.terms, (catalog.fields() > 0)[profiles.terms.indices])
    has_more = np.diff(beyond_title.indptr) > 0
    is_related = ~(has_more[one] & has_more[other]) | (profiles.cosines(one, other) >= RELATED_FROM)
    by_title = sparse(share * is_related, one, other, size)

    one, other = _candidates(beyond_title, 0.3)
    cosine = profiles.cosines(one, other)
    both = by_title.maximum(sparse(cosine * (cosine >= SAME_FROM), one, other, size))
    pairs = csr_array(both.maximum(both.T))
    best = np.zeros(size, np.float32)
    np.maximum.at(best, pairs.indices, pairs.data)
    return only(pairs, pairs.data >= OF_BEST * np.minimum(best[row_of(pairs)], best[pairs.indices]))


def _shares(titles: Sparse, one: Indices, other: Indices) -> Dense:
    """How much of the longer title of each pair the other has too."""
    whole: Dense = titles.power(2).sum(axis=1)
    longer: Dense = np.maximum(whole[one], whole[other])
    return np.divide(content.cosines(titles, one, other), longer, out=longer)


def _candidates(items: Sparse, least: float = 0) -> tuple[Indices, Indices]:
    """Pairs of items that share their strongest terms, by at least this share."""
    size = items.shape[0]
    items = largest(items, _TERMS, np.ones(items.shape[1]))
    index = content.top_postings(items, np.zeros(size), _POSTINGS)
    needed, pairs = least * items.power(2).sum(axis=1), []
    for first in range(0, size, _AT_ONCE):
        found = items[first : first + _AT_ONCE] @ index
        row = row_of(found) + first
        found = only(found, (row != found.indices) & (found.data >= needed[row]))
        found = largest(found, _CANDIDATES, np.ones(size))
        pairs.append((row_of(found) + first, found.indices))
    one, other = map(np.concatenate, zip(*pairs, strict=True))
    return one, other

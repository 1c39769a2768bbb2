"""Items' content as vectors, whose products say how alike two items are.

An item has up to three fields: its title with its tags and attributes, its description, and the
user's own embedding. Each field gets a fixed length, or a long description would drown the title.
"""

import html
import json
import math
import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from tastesim.model.matrices import (
    BLOCK_CELLS,
    Dense,
    Ids,
    Sparse,
    Values,
    largest,
    only,
    row_of,
    scaled,
    unit_rows,
    with_values,
)

LONGEST_TERM = 100  # characters, which any index can hold
MOST_TERMS = 200  # of one item, which bounds the cost of a long description
LONGEST_LABEL = 4  # words; a longer attribute is prose, and counts as part of the description
# A term counts by half once 400 items have it. What rarer terms say, the neighbours say already.
APPEAL_DAMPING = 20
# An embedding is found through terms too: the random directions in which it points most.
DIRECTIONS, DIRECTIONS_KEPT = 1024, 16
IN_DESCRIPTION, IN_EMBEDDING = "<", ">"  # These start the terms of a field, and no other term.
FIELD_WEIGHTS = (1, 1.5, 1.5)  # title, description, embedding; chosen on validation catalogues
_ROWS_AT_ONCE = 5_000

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese, Chinese and Korean.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # which \w lacks
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(rf"[\w{_MARKS}]+")
_YEAR = re.compile("(19|20)[0-9][0-9]")
_MARKUP = re.compile(
    r"<(script|style)\b.*?(</\1>|$)|<!--.*?(-->|$)|</?[a-z][^<>]*>"  # HTML
    r"|https?://[^\s<>]+|\]\([^\s()]*\)",  # addresses, and the targets of Markdown's links
    re.S | re.I,
)


class Entry(NamedTuple):
    """What the catalogue says of one item. `vector` is JSON."""

    title: str | None = None
    tags: Sequence[str] = ()
    attributes: Sequence[tuple[str, str]] = ()
    description: str = ""
    vector: str = ""


def words_of(text: str) -> list[str]:
    """In a script that has no spaces, every two neighbouring characters count as a word."""
    text = unicodedata.normalize("NFKC", text).casefold()
    pairs = [run[at : at + 2] for run in _RUN.findall(text) for at in range(max(len(run) - 1, 1))]
    return _WORD.findall(_RUN.sub(" ", text) if pairs else text) + pairs


def terms_of(entry: Entry) -> dict[str, int]:
    """How often the item has each term. Only in a description does a repeat count."""
    terms = words_of(entry.title or "") + [f"#{tag}" for tag in entry.tags]
    terms += [f"year={span}" for word in terms for span in _spans_of_years(word)]
    prose = Counter(_plain_words(entry.description))
    for name, value in entry.attributes:
        if len(words := _plain_words(value)) > LONGEST_LABEL:
            prose.update(words)
        else:
            terms += [f"{name}={each}" for each in _attribute_terms(value)]
    counts = {IN_DESCRIPTION + word[:LONGEST_TERM]: times for word, times in prose.items()}
    return counts | {term.casefold()[:LONGEST_TERM]: 1 for term in terms}


def _plain_words(text: str) -> list[str]:
    return words_of(html.unescape(_MARKUP.sub(" ", text)))


def _spans_of_years(word: str) -> list[str]:
    """A year also stands for its five years and its decade, so that 1994 is like 1992."""
    return (
        [f"~{int(word) // span * span}+{span}" for span in (5, 10)] if _YEAR.fullmatch(word) else []
    )


def _attribute_terms(value: str) -> list[str]:
    """A number also stands for its order of size, so that a price of 2.95 is like one of 3.25."""
    if spans := _spans_of_years(value):
        return [value, *spans]
    if re.fullmatch(r"\d{1,15}(\.\d+)?", value) and float(value) > 0:
        return [value, f"~{round(2 * math.log2(float(value)))}"]
    return [value]


def centre_of(vectors: Sequence[str]) -> Dense:
    """What these embeddings have in common, which tells no two items apart.

    The mean of a few embeddings says little, so it is drawn towards 0.
    """
    units = [_embedding(each) for each in vectors]
    same = [each for each in units if len(each) == len(units[0])]
    return np.asarray(np.sum(same, axis=0) / (len(same) + 10) if same else [], np.float32)


def _embedding(text: str) -> Dense:
    """Of unit length. It is empty if raw SQL has stored something that is no embedding."""
    try:
        numbers = np.array(json.loads(text), np.float64)
    except (ValueError, TypeError):
        return np.zeros(0, np.float32)
    if numbers.ndim != 1 or not 0 < (length := math.hypot(*numbers.tolist())) < math.inf:
        return np.zeros(0, np.float32)
    return (numbers / length).astype(np.float32)


@lru_cache(maxsize=1)
def _directions(length: int) -> Dense:
    # Unlike the newer generators, this one gives the same numbers in every version of NumPy.
    return np.random.RandomState(0).standard_normal((length, DIRECTIONS)).astype(np.float32)


@dataclass(frozen=True)
class Catalog:
    """Items with their content.

    Attributes:
        terms: Sorted. They name the columns of `counts`, which has a row for each item.
        embeddings: A row of unit length for each item that has one, and of zeros for the others.
    """

    ids: Ids
    terms: NDArray[Any]
    counts: Sparse
    embeddings: Dense

    @classmethod
    def of(cls, ids: Sequence[int], entries: Iterable[Entry], centre: Dense) -> Self:
        """The entries are read one at a time, so that their texts need not fit in memory."""
        codes = defaultdict[str, int](count().__next__)
        columns, times, ends = array("i"), array("f"), [0]
        embeddings = np.zeros((len(ids), len(centre)), np.float32)
        for row, entry in enumerate(entries):
            terms = terms_of(entry)
            if entry.vector and len(own := _embedding(entry.vector)) == len(centre) > 0:
                embeddings[row] = unit_rows((own - centre)[None])
                along = embeddings[row] @ _directions(len(centre))
                nearest = np.argpartition(-along, DIRECTIONS_KEPT)[:DIRECTIONS_KEPT]
                terms |= {f"{IN_EMBEDDING}{each}": 1 for each in nearest}
            columns.extend(map(codes.__getitem__, terms))
            times.extend(terms.values())
            ends.append(len(columns))
        names = np.array([*codes], object)
        order = np.argsort(names)
        place = np.argsort(order).astype(np.int32)[np.asarray(columns, np.int32)]
        cells = np.asarray(times, np.float32), place, np.array(ends, np.int32)
        counts: Sparse = csr_array(cells, shape=(len(ids), len(names)), dtype=np.float32)
        counts.sort_indices()
        return cls(np.array(ids, np.int64), names[order], counts, embeddings)

    def rarities(self, catalog_size: int = 0) -> Values:
        """Each term's inverse document frequency, if these are all the items that have it."""
        having = np.bincount(self.counts.indices, minlength=len(self.terms))
        return np.log((max(len(self.ids), catalog_size) + 1) / having)

    def fields(self) -> NDArray[np.int8]:
        """Each term's field, as a place in `FIELD_WEIGHTS`."""
        signs = {IN_DESCRIPTION: 1, IN_EMBEDDING: 2}
        return np.array([signs.get(term[0], 0) for term in self.terms], np.int8)

    def is_title_word(self) -> NDArray[np.bool_]:
        """Each other term is marked, as a tag is by # and an attribute by =."""
        return np.array([not (term[0] in "#<>" or "=" in term) for term in self.terms], bool)

    def is_described(self) -> NDArray[np.bool_]:
        return np.diff(self.counts.indptr) > 0

    def profiles(self, rarity: Values) -> "Profiles":
        field, parts, lengths = self.fields(), [], []
        # A title has few words, so at full strength one rare name would outweigh all the tags.
        rarity = np.where(self.is_title_word(), np.sqrt(rarity), rarity)
        for first in range(0, max(len(self.ids), 1), _ROWS_AT_ONCE):
            counts = self.counts[first : first + _ROWS_AT_ONCE]
            part = scaled(with_values(counts, 1 + np.log(counts.data)), columns=rarity)
            cell = 3 * row_of(part) + field[part.indices]
            squares = np.bincount(cell, part.data**2, 3 * part.shape[0]).reshape(-1, 3)
            shares = (squares > 0) * FIELD_WEIGHTS
            shares = shares / (shares.sum(axis=1, keepdims=True) + 1e-12)
            part.data *= np.sqrt(shares / (squares + 1e-12)).ravel()[cell]
            lengths.append(np.sqrt(shares[:, 2:]))
            parts.append(largest(part, MOST_TERMS, np.ones(len(rarity))))
        embeddings = self.embeddings * np.concatenate(lengths, dtype=np.float32)
        return Profiles(vstack(parts, "csr"), field < 2, embeddings)


class Profiles(NamedTuple):
    """Each item's fields side by side, of unit length together.

    Attributes:
        terms: TF-IDF weights, by which alike items are searched for.
        is_word: False for the terms that only stand in for an embedding in such a search.
    """

    terms: Sparse
    is_word: NDArray[np.bool_]
    embeddings: Dense

    def take(self, rows: NDArray[Any]) -> "Profiles":
        return Profiles(self.terms[rows], self.is_word, self.embeddings[rows])

    def cosines(self, rows: NDArray[Any], columns: NDArray[Any]) -> Dense:
        found = cosines(self.terms, rows, columns, self.is_word)
        for pairs in _blocks(len(rows), self.embeddings.shape[1]) if self.embeddings.size else ():
            ends = self.embeddings[rows[pairs]], self.embeddings[columns[pairs]]
            found[pairs] += np.einsum("ij,ij->i", *ends)
        return found.clip(0)

    def words(self) -> Sparse:
        if self.is_word.all():
            return self.terms
        return only(self.terms, self.is_word[self.terms.indices])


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


def cosines(
    items: Sparse, rows: NDArray[Any], columns: NDArray[Any], counted: NDArray[Any] | None = None
) -> Dense:
    """The product of each pair of rows, over all terms or over the `counted` ones."""
    each = np.ones(items.shape[1], np.float32) if counted is None else counted.astype(np.float32)
    found = np.zeros(len(rows), np.float32)
    for pairs in _blocks(len(rows), items.nnz // items.shape[0]):
        found[pairs] = items[rows[pairs]].multiply(items[columns[pairs]]) @ each
    return found


def _blocks(pairs: int, width: int) -> list[slice]:
    step = BLOCK_CELLS // (width + 1)
    return [slice(at, at + step) for at in range(0, pairs, step)]

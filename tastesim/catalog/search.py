"""Search: names and titles that hold some words, or nearly do."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Table, case, func, literal, or_, select

from tastesim.options import Page
from tastesim.recommend.context import QueryContext
from tastesim.recommend.sql.interests import pairs_in
from tastesim.recommend.sql.ranking import LAST, SKIPPED
from tastesim.recommend.sql.subjects import Axis
from tastesim.results import Match, Rows, columns_of
from tastesim.storage.dialects import Expression, Query, UserText
from tastesim.storage.names import lookup, name_keys
from tastesim.storage.names.name_keys import PENDING, Named
from tastesim.storage.names.titles import ARTICLES, Title, likeness, undated, words_of
from tastesim.text import clean_name, folded, quoted

_RERANKED = 500  # of the most rated hits; the rest follow by their ratings alone
_WORDS = 10
_TYPO_FROM = 75  # likeness: one wrong letter in four
# A sequel's number is written in any of these ways.
_NUMERALS = "2 ii two,3 iii three,4 iv four,5 v five,6 vi six,7 vii seven,8 viii eight,9 ix nine"
_SPELLINGS = {word: same.split() for same in _NUMERALS.split(",") for word in same.split()}
_LIKE_SIGN = re.compile("(?=[%_/])")


class _Hit(NamedTuple):
    id: int
    name: str
    title: str | None
    ratings: int

    @property
    def text(self) -> str:
        """An id beside a title is no part of it, if it is a number."""
        if not self.title:
            return self.name
        return self.title if self.name.isdigit() else f"{self.name} {self.title}"


def matches(axis: Axis) -> Query:
    """Users or items, as `Match` rows. A pair with events counts as a rating."""
    counted = func.coalesce(pairs_in(axis.totals), 0).label("ratings")
    return (
        select(*name_keys.listing(axis.names).selected_columns[1:], counted)
        .select_from(axis.names)
        .outerjoin(axis.totals, axis.totals.c[axis.key] == axis.names.c.id)
    )


def _most_rated(axis: Axis) -> Query:
    query = matches(axis)
    return query.order_by(query.selected_columns.ratings.desc(), axis.names.c.id)


def search(context: QueryContext, axis: Axis, text: str, page: Page) -> Rows[Match]:
    """A whole name or title first, then those that hold every word. If none does, near misses."""
    if not text.strip():
        rows = context.page(Match, _most_rated(axis).limit(LAST - SKIPPED).offset(SKIPPED), page)
        return rows if rows or rows.reason else rows.because("filtered-out", "There are no names.")
    text = clean_name(text, "search")
    exact = _holding(context, axis, text, page.last)
    hits = exact or _misspelled(context, axis, text)
    shown = hits[page.offset : page.last]
    rows = Rows(
        (Match(*hit[1:]) for hit in shown),
        columns_of(Match),
        lambda: context.store.render(_in_order(axis, shown)),
    )
    if not hits:
        return rows.because("filtered-out", "No name holds those words.", "Try fewer letters.")
    if not shown:
        return rows.because("filtered-out", f"The list ends before rank {page.offset + 1:,}.")
    if not exact:
        rows.note = f"No name holds {quoted(text)}. These are the closest."
    return rows


def _in_order(axis: Axis, hits: Sequence[_Hit]) -> Query:
    """The statement that gives these rows. SQL cannot rank by spelling, so it names them."""
    ranks, key = {hit.id: rank for rank, hit in enumerate(hits)}, axis.names.c.id
    return matches(axis).where(key.in_(ranks)).order_by(case(ranks, value=key) if ranks else key)


def _hits(context: QueryContext, axis: Axis, condition: Expression, most: int | None) -> list[_Hit]:
    query = _most_rated(axis).add_columns(axis.names.c.id).where(condition).limit(most)
    return [_Hit(row.id, *row[:3]) for row in context.connection.execute(query)]


def _pattern(part: str) -> Expression:
    return literal(f"%{_LIKE_SIGN.sub('/', part)}%", UserText())


def _in_label(table: Table, part: str) -> Expression:
    labels = [table.c[name] for name in ("name", "title") if name in table.c]
    return or_(*(label.ilike(_pattern(part), escape="/") for label in labels))


def _has_key(table: Table, *conditions: Expression) -> Expression:
    return table.c.id.in_(select(name_keys.owner_of(table)).where(*conditions))


def _holding(context: QueryContext, axis: Axis, text: str, last: int) -> list[_Hit]:
    table, words = axis.names, words_of(text)[:_WORDS]
    key = name_keys.keys_table(table).c.key
    # Keys lack a title's article and year, and a numeric id has none.
    numbers = [w for at, w in enumerate(words) if w.isdigit() or (at and w in _SPELLINGS)]
    keyed = [word for word in words if word not in (*ARTICLES, *numbers)]
    if keyed and not (len(text) < 3 and text.isascii()):  # most keys hold so few letters
        condition = _has_key(table, *(key.like(_pattern(word), escape="/") for word in keyed))
        for number in numbers:
            label = func.coalesce(table.c.get("title"), table.c.name)
            condition &= or_(
                label.like(_pattern(number)),
                _has_key(table, key.like(_pattern(number))),
                *(label.ilike(_pattern(f" {each}")) for each in _SPELLINGS.get(number, ())),
            )
    else:
        condition = _in_label(table, text)
    hits = _hits(context, axis, condition, max(last, _RERANKED))

    near = lookup.candidates(context.connection, table, [text])
    near += lookup.exact_matches(context.connection, table, [text]).values()
    ranks = _whole_matches(text, near)
    likely = sorted(ranks, key=ranks.__getitem__)[:_RERANKED]
    first = _hits(context, axis, table.c.id.in_(likely), None)
    if keyed:
        pending = _hits(context, axis, _has_key(table, key == PENDING), None)
        first += [hit for hit in pending if _closeness(words, hit.text) < 3]

    def rank(hit: _Hit) -> tuple[int, ...]:
        closeness = (_closeness(words, each) for each in (undated(hit.text), hit.text))
        whole = (ranks[hit.id], 0, 0) if hit.id in ranks else (3, *closeness)
        return *whole, -hit.ratings, hit.id

    return list(dict.fromkeys([*sorted({*first, *hits[:_RERANKED]}, key=rank), *hits]))


def _whole_matches(text: str, rows: Sequence[Named]) -> dict[int, int]:
    """By id: 0 for the very name, 1 for the work that is meant, 2 for others of that title."""
    given = Title.of(text)
    ranks = {row.id: 2 for row in rows if given.key in Title.of(row.label).all_keys()}
    ranks |= {row.id: 1 for row in lookup.by_title([text], rows, {}, any_name=True).get(text, [])}
    for row in rows:
        if folded(row.name) == folded(text):  # the film "300" comes before the one whose id it is
            ranks[row.id] = 2 if row.title and text.isdigit() else 0 if row.name == text else 1
    return ranks


def _closeness(words: Sequence[str], text: str) -> int:
    """0 if each word is one of the text's, 1 if it starts one, 2 if it is inside, else 3."""
    theirs = words_of(text)
    if set(words) <= {each for word in theirs for each in _SPELLINGS.get(word, [word])}:
        return 0
    if all(any(each.startswith(word) for each in theirs) for word in words):
        return 1
    return 2 if all(word in "".join(theirs) for word in words) else 3


def _misspelled(context: QueryContext, axis: Axis, text: str) -> list[_Hit]:
    table, typed = axis.names, Title.of(text).key
    if len(typed) < 4 or typed.isdigit():
        return []
    near = [row.id for row in name_keys.near_key(context.connection, table, typed)]
    hits = _hits(context, axis, table.c.id.in_(near), None)
    word, key = max(words_of(text), key=len, default=""), name_keys.keys_table(table).c.key
    if len(word) >= 6:  # one typo leaves a half whole, wherever in a title the word stands
        halves = word[: len(word) // 2], word[len(word) // 2 + 1 :]
        either = or_(*(key.like(_pattern(half), escape="/") for half in halves))
        hits += _hits(context, axis, _has_key(table, either), 4 * _RERANKED)
    scores = {
        hit: max((likeness(typed, k) for k in name_keys.keys_of(hit.name, hit.title)), default=0)
        for hit in hits
    }
    least = max(_TYPO_FROM, max(scores.values(), default=0) - 10)
    close = [hit for hit, score in scores.items() if score >= least]
    return sorted(close, key=lambda hit: (-scores[hit], -hit.ratings, hit.id))

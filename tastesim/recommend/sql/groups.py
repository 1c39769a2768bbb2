"""One list for several people: items are ranked by the member whom they suit least."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from sqlalchemy import (
    Double,
    FromClause,
    Integer,
    Text,
    bindparam,
    case,
    cast,
    false,
    func,
    literal,
    null,
    select,
    true,
    union_all,
)

from tastesim.recommend.filters import Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS, mostly_events
from tastesim.recommend.sql.interests import is_liked, is_return
from tastesim.recommend.sql.methods import method_of, terms_for
from tastesim.recommend.sql.ranking import (
    LAST,
    SKIPPED,
    best_first,
    is_filled,
    is_new,
    method_label,
    popular_items,
    scored,
)
from tastesim.recommend.sql.reasons import by_popularity
from tastesim.recommend.sql.subjects import Subjects, many, round_score
from tastesim.recommend.sql.terms import Scorer, ScoreTerms
from tastesim.storage.dialects import (
    Expression,
    Query,
    as_double,
    as_text,
    constant,
    least,
    materialized,
    ordered_join,
)
from tastesim.storage.row_batches import among
from tastesim.storage.scale import has_ratings
from tastesim.storage.schema.tables import (
    event_interests,
    event_totals,
    hidden_items,
    item_totals,
    items,
)

# These are chosen, not tuned: no public data set says what groups went on to like.
HATED_BELOW = 0.3 - 1e-9  # An item is left out if a member's neighbours give it less on average.
LEAST_SHARE = 0.8  # This share of a score comes from the least suited member, the rest from all.
VETO_BESIDE_MODEL_BELOW = 5_000  # A club or a class has fewer ratings than this.

Fit = TypeVar("Fit", bound=Any)  # a SQL expression, or an array

MEMBERS = many(lambda key: among(key, "members"), batch=False)
SIZE = bindparam("size", type_=Integer)


def blend(lowest: Fit, mean: Fit) -> Fit:
    """The group's score, from the members' lowest fit and their mean fit."""
    score: Fit = lowest * LEAST_SHARE + mean * (1 - LEAST_SHARE)
    return score


@lru_cache(maxsize=64)
def group_recommendations(scorer: Scorer, filters: Filters, scores: Query | None = None) -> Query:
    """First what is new to all, then popular items, and last what some have had already.

    An engine that has done the members' sums itself passes rows of `scored` as `scores`.
    """
    hidden = select(hidden_items.c.item_id).where(MEMBERS.covers(hidden_items.c.user_id))
    fits = materialized(_fits(replace(scorer, discovery=0), scores), "fits")
    is_vetoed = false() if filters.only else fits.c.vetoed == 1
    judged = _judged(scorer, fits).where(
        fits.c.known > 0, ~is_vetoed, fits.c.item_id.not_in(hidden), *filters.allow(fits.c.item_id)
    )
    parts = [judged.where(fits.c.seen_by == 0), judged.where(fits.c.seen_by > 0)]
    if is_filled(scorer, filters):
        popular = popular_items(LIVE_STATS, scorer, filters).subquery("popular")
        item_id, taken = popular.c.item_id, (fits.c.known > 0) | is_vetoed
        fill = select(
            item_id,
            literal(0).label("seen_by"),
            literal(0).label("suits"),
            literal(1).label("filled"),
            popular.c.score,
        ).where(item_id.not_in(select(fits.c.item_id).where(taken)), item_id.not_in(hidden))
        parts.insert(1, fill)
    if filters.caps:
        # The first part is capped by itself too, so that a full list never ranks the catalogue.
        every = filters.capped(select(union_all(*parts).subquery("parts")), _in_order)
        is_later = every.selected_columns.seen_by + every.selected_columns.filled > 0
        parts = [filters.capped(parts[0], _in_order), every.where(is_later)]
    # The parts are in the list's order, so the limit spares a fill that is not needed.
    heads = (select(part.subquery("part")) for part in map(_first_rows, parts))
    best = union_all(*heads).limit(LAST).subquery("best")
    row = select(func.row_number().over(order_by=_in_order(best)).label("rank"), best).cte("listed")
    return (
        select(
            cast(null(), Text).label("user_name"),
            row.c.rank,
            items.c.name.label("item_name"),
            items.c.title,
            round_score(row.c.score),
            method_label(scorer, row.c.filled),
            _because(row).label("because"),
            row.c.seen_by,
        )
        .select_from(ordered_join(row, items, items.c.id == row.c.item_id))
        .outerjoin(item_totals, item_totals.c.item_id == row.c.item_id)
        .where(row.c.rank > SKIPPED)
        .order_by(row.c.rank)
    )


def _in_order(rows: FromClause) -> list[Expression]:
    return [rows.c.seen_by, rows.c.filled, *best_first(rows.c.score, rows.c.item_id)]


def _first_rows(query: Query) -> Query:
    rows = query.subquery("candidates")
    return select(rows).order_by(*_in_order(rows)).limit(LAST)


def _judged(scorer: Scorer, fits: FromClause) -> Query:
    """The score of each item of which something is known."""
    row, is_complete = fits.c, method_of(scorer).filled

    def looked_up(value: Expression) -> Expression:
        return select(value).where(item_totals.c.item_id == row.item_id).scalar_subquery()

    # `nearest` says nothing of most items. The other methods leave out those that do not suit.
    unknown = constant(0 if is_complete else 0.5)
    lowest = case((row.known == SIZE, row.lowest), else_=least(row.lowest, unknown))
    mean = (row.total + as_double(SIZE - row.known) * unknown) / as_double(SIZE)
    score = blend(lowest, mean)
    filled: Expression = literal(0)
    if is_complete:  # An item that some have had, and that suits no other, goes by popularity.
        filled = case((row.known > row.seen_by, 0), else_=1)
        score = case((filled == 1, looked_up(LIVE_STATS.popularity(item_totals))), else_=score)
    if scorer.discovery:
        score *= func.coalesce(looked_up(scorer.discovery_factor(item_totals)), 1)
    return select(row.item_id, row.seen_by, row.suits, filled.label("filled"), score.label("score"))


def _opinions(
    item_id: Expression,
    fit: Expression | None,
    *,
    seen: int = 0,
    suits: Expression | None = None,
    vetoes: Expression | None = None,
) -> Query:
    """One kind of evidence about items, in the columns that `_fits` adds up."""

    def counted(test: Expression | None) -> Expression:
        return literal(0) if test is None else case((test, 1), else_=0)

    return select(
        item_id.label("item_id"),
        (cast(null(), Double) if fit is None else fit).label("fit"),
        literal(seen).label("seen"),
        counted(suits).label("suits"),
        counted(vetoes).label("vetoes"),
    )


def _fits(scorer: Scorer, given: Query | None) -> Query:
    """How well each item suits the members of whom anything is known, from 0 to 1."""
    own = MEMBERS.interests(LIVE_STATS, "consumed").subquery("of_members")
    had = _opinions(own.c.item_id, own.c.interest, seen=1, vetoes=~is_liked(own.c.interest))
    returned = _opinions(event_totals.c.item_id, None, vetoes=true()).where(
        MEMBERS.covers(event_totals.c.user_id), is_return(event_totals)
    )
    parts = [had.where(own.c.consumed), returned]
    terms, by_people = terms_for(LIVE_STATS, MEMBERS, scorer), method_of(scorer).by_people
    if terms is not None:
        summed = scored(LIVE_STATS, scorer, terms, Filters()) if given is None else given
        scores = materialized(summed, "scores")
        rows: FromClause = scores
        fit = LIVE_STATS.z(scores.c.score)
        if not terms.averaged:
            # A longer history gives larger scores, so each member's are set against their best.
            largest = func.max(func.abs(scores.c.score), type_=Double).label("score")
            best = select(scores.c.subject_id, largest).group_by(scores.c.subject_id).subquery()
            rows = ordered_join(scores, best, MEMBERS.same(scores, best))
            fit = func.coalesce(scores.c.score / func.nullif(best.c.score, 0, type_=Double), 0)
        suits = None if by_people else true()
        parts.append(_opinions(scores.c.item_id, fit, suits=suits).select_from(rows))
    people = terms if by_people else terms_for(LIVE_STATS, _searched(scorer), Scorer("users"))
    assert people is not None
    parts.append(_by_neighbors(people, can_suit=by_people))
    each = union_all(*parts).subquery("opinions").c
    return select(
        each.item_id,
        func.count(each.fit).label("known"),
        func.sum(each.seen).label("seen_by"),
        func.sum(each.suits).label("suits"),
        func.max(each.vetoes).label("vetoed"),
        func.min(each.fit).label("lowest"),
        func.sum(each.fit).label("total"),
    ).group_by(each.item_id)


def _searched(scorer: Scorer) -> Subjects:
    """The members whose neighbours may veto an item, for a method that has none of its own.

    Finding them takes many times as long as a model's list. So beside a model they are asked only
    while there are few ratings, from which the model can have learnt little.
    """
    if not method_of(scorer).needs_model:
        return MEMBERS
    is_small = ~has_ratings(VETO_BESIDE_MODEL_BELOW) & ~LIVE_STATS.likes & ~mostly_events()
    return MEMBERS.narrowed(lambda key: is_small)


def _by_neighbors(people: ScoreTerms, *, can_suit: bool) -> Query:
    """Whether a member's neighbours on average like an item that is new to them, or hate it."""
    edges, source = people.edges, people.sources.c
    mean = func.sum(source.strength * edges.interest) / func.sum(source.strength)
    means = (
        select(source.subject_id, edges.target.label("item_id"), mean.label("mean"))
        .select_from(edges.rows)
        .where(edges.target.is_not(None))
        .group_by(source.subject_id, edges.target)
        .subquery("means")
    )
    suits = is_liked(means.c.mean) if can_suit else None
    hated = means.c.mean < constant(HATED_BELOW)
    return _opinions(means.c.item_id, None, suits=suits, vetoes=hated).where(
        *is_new(MEMBERS, means)
    )


def _because(rows: FromClause) -> Expression:
    def some(count: Expression) -> Expression:
        return case((count == SIZE, "all of you"), else_=as_text(count) + " of you")

    row, acted = rows.c, event_interests.c
    by_event = select(acted.item_id).where(
        MEMBERS.covers(acted.user_id), acted.item_id == row.item_id, acted.consumed
    )
    verb = case((by_event.exists(), " had it"), (LIVE_STATS.likes, " liked it"), else_=" rated it")
    history = case((row.seen_by == 0, "new to all"), else_=some(row.seen_by) + verb)
    return history + case(
        (row.filled == 1, literal("; ").concat(by_popularity(LIVE_STATS, item_totals))),
        (row.suits == 0, ""),
        (row.seen_by == 0, "; suits " + some(row.suits)),
        else_="; suits " + as_text(row.suits) + " more",
    )

"""One list for several people: items are ranked by the member whom they suit least."""

from sqlalchemy import (
    Double,
    Integer,
    Text,
    bindparam,
    case,
    cast,
    func,
    literal,
    null,
    select,
    union_all,
)

from tastesim.scoring.filters import Filters
from tastesim.scoring.global_stats import LIVE_STATS
from tastesim.scoring.methods import is_filled, terms_for
from tastesim.scoring.ranking import LAST, SKIPPED, best_first, is_new, scored
from tastesim.scoring.recommend import by_popularity
from tastesim.scoring.subjects import comparable, id_list, many
from tastesim.scoring.terms import Scorer, ScoreTerms
from tastesim.storage.dialects import Expression, Query, as_double, as_text, constant, least
from tastesim.storage.schema.tables import hidden_items, item_totals, items, users

DISLIKED_BELOW = 0.5  # on the scale from 0 to 1: a member's own rating
HATED_BELOW = 0.3  # the mean rating of a member's neighbours
LEAST_SHARE = 0.8  # of the score comes from the least suited member, the rest from the mean

MEMBERS = many(lambda key: key.in_(id_list("members")))
SIZE = bindparam("size", type_=Integer)


def group_recommendations(scorer: Scorer, filters: Filters) -> Query:
    terms = terms_for(LIVE_STATS, MEMBERS, scorer)
    people = (
        terms
        if terms and terms.source_table is users
        else terms_for(LIVE_STATS, MEMBERS, Scorer("users"))
    )
    assert people is not None
    fits = _fits(terms).cte("fits")
    item_id = item_totals.c.item_id
    seen_by = func.coalesce(fits.c.seen_by, 0)
    # `nearest` says nothing of most items. The other methods leave out those that do not suit.
    unknown = constant(0.5 if scorer.method == "nearest" else 0)
    lowest = case((fits.c.known == SIZE, fits.c.lowest), else_=least(fits.c.lowest, unknown))
    mean = (fits.c.total + as_double(SIZE - fits.c.known) * unknown) / as_double(SIZE)
    blend = constant(LEAST_SHARE) * lowest + constant(1 - LEAST_SHARE) * mean
    filled = case(
        (fits.c.known > fits.c.seen_by, 0), else_=1 if is_filled(scorer) else fits.c.known - seen_by
    )
    score = case((filled == 1, LIVE_STATS.popularity(item_totals)), else_=blend)
    candidates = (
        select(
            item_id,
            seen_by.label("seen_by"),
            func.coalesce(fits.c.known - fits.c.seen_by, 0).label("suits"),
            filled.label("filled"),
            score.label("score"),
        )
        .select_from(item_totals.join(fits, fits.c.item_id == item_id, isouter=is_filled(scorer)))
        .where(*filters.allow(item_id), *(item_id.not_in(veto) for veto in _vetoes(people)))
        .subquery("candidates")
    )
    c = candidates.c
    order = [c.seen_by, c.filled, *best_first(c.score, c.item_id)]
    best = select(candidates).order_by(*order).limit(LAST).subquery("best")
    c = best.c
    order = [c.seen_by, c.filled, *best_first(c.score, c.item_id)]
    listed = select(func.row_number().over(order_by=order).label("rank"), best).cte("listed")
    row = listed.c
    return (
        select(
            cast(null(), Text).label("user_name"),
            row.rank,
            items.c.name.label("item_name"),
            items.c.title,
            row.score,
            case((row.filled == 1, "popular"), else_=scorer.method).label("method"),
            _because(row.seen_by, row.suits, row.filled).label("because"),
            row.seen_by,
        )
        .join_from(listed, items, items.c.id == row.item_id)
        .join(item_totals, item_id == row.item_id)
        .where(row.rank > SKIPPED)
        .order_by(row.rank)
    )


def _fits(terms: ScoreTerms | None) -> Query:
    """How well each item suits the members of whom anything is known, from 0 to 1."""
    rated = MEMBERS.rated().subquery("rated_by_members")
    opinions = [
        select(
            rated.c.shared_id.label("item_id"),
            LIVE_STATS.z(rated.c.rating).label("fit"),
            literal(1).label("seen"),
        )
    ]
    if terms is not None:
        scores = scored(terms, Filters()).cte("scores")
        # A longer history gives larger scores, so each member's are set against their best.
        best = func.max(func.abs(scores.c.score), type_=Double).over(
            partition_by=scores.c.subject_id
        )
        relative = scores.c.score / func.nullif(best, 0, type_=Double)
        fit = LIVE_STATS.z(scores.c.score) if terms.averaged else func.coalesce(relative, 0)
        opinions.append(select(scores.c.item_id, fit.label("fit"), literal(0).label("seen")))
    each = union_all(*opinions).subquery("opinions")
    return select(
        each.c.item_id,
        func.count().label("known"),
        func.sum(each.c.seen).label("seen_by"),
        func.min(each.c.fit).label("lowest"),
        func.sum(each.c.fit).label("total"),
    ).group_by(each.c.item_id)


def _vetoes(people: ScoreTerms) -> list[Query]:
    """Items that a member hid, disliked, or, going by their neighbours, would hate."""
    rated, sources = MEMBERS.rated().subquery("rated_by_members"), people.sources
    mean = func.sum(sources.c.strength * people.rating) / func.sum(sources.c.strength)
    hated = (
        select(sources.c.subject_id, people.edge_target.label("item_id"))
        .select_from(people.joined())
        .group_by(sources.c.subject_id, people.edge_target)
        .having(_below(mean, HATED_BELOW))
        .subquery("hated")
    )
    return [
        select(hidden_items.c.item_id).where(MEMBERS.covers(hidden_items.c.user_id)),
        select(rated.c.shared_id).where(_below(rated.c.rating, DISLIKED_BELOW)),
        select(hated.c.item_id).where(*is_new(MEMBERS, hated)),
    ]


def _below(rating: Expression, share: float) -> Expression:
    return comparable(LIVE_STATS.z(rating)) < comparable(constant(share))


def _because(seen_by: Expression, suits: Expression, filled: Expression) -> Expression:
    def some(count: Expression) -> Expression:
        return case((count == SIZE, "all of you"), else_=as_text(count) + " of you")

    verb = case((LIVE_STATS.likes, " liked it"), else_=" rated it")
    history = case((seen_by == 0, "new to all"), else_=some(seen_by) + verb)
    return history + case(
        (filled == 1, "; " + by_popularity(LIVE_STATS)),
        (suits == 0, ""),
        (seen_by == 0, "; suits " + some(suits)),
        else_="; suits " + as_text(suits) + " more",
    )

"""Lists for a user, a visitor or a group, and why an item is on one."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from sqlalchemy import literal, select

from tastesim.errors import InputError
from tastesim.options import MAX_NAMES, Page, finite_rating, names_in
from tastesim.queries.context import (
    FILTERED_OUT,
    NO_RATINGS,
    UNFILTERED,
    QueryContext,
    Subject,
)
from tastesim.queries.filters import BoundFilters
from tastesim.queries.similarity import why_alone
from tastesim.results import Contribution, GroupRecommendation, Reason, Recommendation, Rows
from tastesim.scoring import recommend
from tastesim.scoring.explain import explanation
from tastesim.scoring.filters import Filters
from tastesim.scoring.global_stats import LIVE_STATS
from tastesim.scoring.methods.nearest import nearest
from tastesim.scoring.subjects import A_USER, Subjects, visitor, visitor_values
from tastesim.scoring.terms import Scorer
from tastesim.storage.dialects import Query
from tastesim.storage.lookup import find_all, find_item, find_user
from tastesim.storage.scale import read_scale
from tastesim.storage.schema.tables import item_totals, items, users
from tastesim.text import quoted

_explanation = lru_cache(maxsize=64)(explanation)


@lru_cache(maxsize=256)
def _for_a_user(subjects: Subjects, scorer: Scorer, filters: Filters) -> Query:
    return recommend.recommendations(LIVE_STATS, subjects, scorer, filters)


@lru_cache(maxsize=64)
def _for_a_group(scorer: Scorer, filters: Filters) -> Query:
    from tastesim.scoring.groups import group_recommendations

    return group_recommendations(scorer, filters)


def for_users(
    context: QueryContext,
    names: Sequence[str],
    scorer: Scorer,
    bound_filters: BoundFilters,
    page: Page,
) -> Rows[Recommendation]:
    members = list(dict.fromkeys(find_all(context.connection, users, names)))
    if len(members) == 1:
        return _for_one(context, Subject.stored(A_USER, members[0]), scorer, bound_filters, page)
    values = {"members": [member.id for member in members], "size": len(members)}
    rows = _listed(
        context, GroupRecommendation, partial(_for_a_group, scorer), values, bound_filters, page
    )
    if rows or rows.reason:
        return rows
    return rows.because(
        "nothing-new", "Nothing is left that suits them all. Try fewer people or another --method."
    )


def for_visitor(
    context: QueryContext,
    given: Mapping[str, float],
    scorer: Scorer,
    bound_filters: BoundFilters,
    page: Page,
) -> Rows[Recommendation]:
    scale, rated = read_scale(context.connection), dict[int, float]()
    found = find_all(context.connection, items, names_in(given, "given", MAX_NAMES))
    for item, value in zip(found, given.values(), strict=True):
        rating = finite_rating(value)
        scale.check(rating)
        if rated.setdefault(item.id, rating) != rating:
            raise InputError(f"{quoted(item.label)} is given two ratings. Keep one.")
    subject = Subject(visitor(len(rated)), "The visitor", visitor_values(rated))
    return _for_one(context, subject, scorer, bound_filters, page)


def _for_one(
    context: QueryContext, user: Subject, scorer: Scorer, bound_filters: BoundFilters, page: Page
) -> Rows[Recommendation]:
    build = partial(_for_a_user, user.subjects, scorer)
    rows = _listed(context, Recommendation, build, user.values, bound_filters, page)
    return rows if rows or rows.reason else rows.because(*_why_empty(context, user, scorer))


def _listed(
    context: QueryContext,
    row_type: type[Recommendation],
    build: Callable[[Filters], Query],
    values: Mapping[str, Any],
    bound_filters: BoundFilters,
    page: Page,
) -> Rows[Recommendation]:
    """A page of a list. An empty one has a reason if the page or the filters are the cause."""
    rows = context.page(
        row_type, build(bound_filters.filters), page, **values, **bound_filters.values
    )
    if rows or rows.reason or bound_filters == UNFILTERED:
        return rows
    unfiltered = context.page(row_type, build(Filters()), Page.of(1), **values)
    return rows.because("filtered-out", FILTERED_OUT) if unfiltered else rows


def _why_empty(context: QueryContext, user: Subject, scorer: Scorer) -> tuple[Reason, str]:
    def first(query: Query) -> Any:
        return context.connection.scalar(query.limit(1), user.values)

    offered = select(item_totals.c.item_id)
    if first(offered) is None:
        return "no-ratings", NO_RATINGS
    exhausted = f"{user.label} has rated everything. Add more items, or other people's ratings."
    if scorer.method == "nearest":
        terms = nearest(LIVE_STATS, user.subjects, scorer)
        sources = select(users.c.name).join(terms.sources, terms.sources.c.source_id == users.c.id)
        closest = first(sources.order_by(terms.sources.c.strength.desc(), users.c.id))
        if closest is None:
            return why_alone(context, user, scorer.metric, scorer.min_shared or 1)
        offered = select(terms.edge_target.label("item_id")).select_from(terms.joined())
        who = (
            f"{closest}, the closest person," if scorer.k == 1 else f"the {scorer.k} closest people"
        )
        exhausted = (
            f"{user.label} has already rated everything that {who} rated. "
            f"Try more neighbours with --k {max(3, scorer.k * 2)}, or --method users."
        )
    on_offer, own = offered.subquery(), user.subjects.rated().subquery()
    if first(select(literal(1)).where(on_offer.c.item_id.not_in(select(own.c.shared_id)))):
        return "filtered-out", (
            f"{user.label} has hidden all that is left. `tastesim unhide` brings an item back."
        )
    return "nothing-new", exhausted


def explain(
    context: QueryContext, user_name: str, item_name: str, scorer: Scorer
) -> Rows[Contribution]:
    user, item = find_user(context.connection, user_name), find_item(context.connection, item_name)
    rows = context.rows(Contribution, _explanation(scorer), subject=user.id, item=item.id)
    if not rows and scorer.method == "nearest":
        note = f"Nobody close to {user.name} rated {item.label}. Try --k 3, or --method users."
        return rows.because("no-overlap", note)
    if not rows:
        return rows.because("no-ratings", f"Nobody has rated {item.label}. Try `tastesim rate`.")
    if rows[0].method != scorer.method:
        rows.note = (
            f"Nothing in the {scorer.method} method speaks for {item.label}, "
            "so this is its popularity, which fills short lists."
        )
    return rows

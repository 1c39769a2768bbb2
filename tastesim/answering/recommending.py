"""Lists for a user, a visitor or a group, and why an item is on one."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import literal, select

from tastesim.answering.asking import FILTERED_OUT, NO_RATINGS, UNFILTERED, Asking, Narrowing
from tastesim.answering.comparing import why_alone
from tastesim.errors import InputError
from tastesim.options import MAX_NAMES, Page, finite_rating, names_in
from tastesim.results import Contribution, GroupRecommendation, Reason, Recommendation, Rows
from tastesim.scoring import reasons
from tastesim.scoring.facts import LIVE
from tastesim.scoring.lists import Filters
from tastesim.scoring.methods import Plan, vote_for
from tastesim.scoring.whom import A_USER, VISITOR_ID, Whom, visitor
from tastesim.storage.dialects import Query
from tastesim.storage.names import Named, find_item, find_user
from tastesim.storage.scale import read_scale
from tastesim.storage.tables import item_totals, users
from tastesim.text import quoted

_explanation = lru_cache(maxsize=64)(reasons.explanation)


@lru_cache(maxsize=256)
def _for_a_user(plan: Plan, filters: Filters) -> Query:
    return reasons.recommendations(LIVE, A_USER, plan, filters)


@lru_cache(maxsize=64)
def _for_a_group(plan: Plan, filters: Filters) -> Query:
    from tastesim.scoring.groups import group_recommendations

    return group_recommendations(plan, filters)


def for_users(
    ask: Asking, names: Sequence[str], plan: Plan, narrowing: Narrowing, page: Page
) -> Rows[Recommendation]:
    members = list(dict.fromkeys(find_user(ask.connection, name) for name in names))
    if len(members) > 1:
        return _for_group(ask, members, plan, narrowing, page)
    return _for_one(ask, A_USER, members[0], plan, narrowing, page)


def for_visitor(
    ask: Asking, given: Mapping[str, float], plan: Plan, narrowing: Narrowing, page: Page
) -> Rows[Recommendation]:
    scale, rated = read_scale(ask.connection), dict[int, float]()
    for name, value in zip(names_in(given, "--given", MAX_NAMES), given.values(), strict=True):
        rating = finite_rating(value)
        scale.check(rating)
        if rated.setdefault(find_item(ask.connection, name).id, rating) != rating:
            raise InputError(f"{quoted(name)} is given two ratings. Keep one.")
    return _for_one(
        ask, visitor(rated), Named(VISITOR_ID, "the visitor", None), plan, narrowing, page
    )


def _for_one(
    ask: Asking, whom: Whom, user: Named, plan: Plan, narrowing: Narrowing, page: Page
) -> Rows[Recommendation]:
    def listed(narrowed: Narrowing, ranks: Page) -> Rows[Recommendation]:
        if whom is A_USER:
            query = _for_a_user(plan, narrowed.filters)
        else:
            query = reasons.recommendations(LIVE, whom, plan, narrowed.filters)
        return ask.page(Recommendation, query, ranks, subject=user.id, **narrowed.values)

    rows = listed(narrowing, page)
    if rows or rows.reason:
        return rows
    if narrowing != UNFILTERED and listed(UNFILTERED, Page.of(1)):
        return rows.because("filtered-out", FILTERED_OUT)
    reason, note = _why_empty(ask, whom, user, plan)
    return rows.because(reason, note[0].upper() + note[1:] if whom is not A_USER else note)


def _why_empty(ask: Asking, whom: Whom, user: Named, plan: Plan) -> tuple[Reason, str]:
    def first(query: Query) -> Any:
        return ask.connection.scalar(query.limit(1), {"subject": user.id})

    offered = select(item_totals.c.item_id)
    if first(offered) is None:
        return "no-ratings", NO_RATINGS
    exhausted = f"{user.name} has rated everything. Add more items, or other people's ratings."
    if plan.method == "nearest":
        vote = vote_for(LIVE, whom, plan)
        assert vote is not None
        assert plan.metric is not None
        voices = select(users.c.name).join(vote.voices, vote.voices.c.source_id == users.c.id)
        closest = first(voices.order_by(vote.voices.c.strength.desc(), users.c.id))
        if closest is None:
            return why_alone(ask, whom, user, plan.metric, plan.min_shared or 1)
        offered = select(vote.link_item.label("item_id")).select_from(vote.terms())
        who = f"{closest}, the closest person," if plan.k == 1 else f"the {plan.k} closest people"
        exhausted = (
            f"{user.name} has already rated everything that {who} rated. "
            f"Try more neighbours with --k {max(3, plan.k * 2)}, or --method users."
        )
    on_offer, own = offered.subquery(), whom.rated().subquery()
    if first(select(literal(1)).where(on_offer.c.item_id.not_in(select(own.c.shared_id)))):
        return "filtered-out", (
            f"{user.name} has hidden all that is left. `tastesim unhide` brings an item back."
        )
    return "nothing-new", exhausted


def _for_group(
    ask: Asking, members: Sequence[Named], plan: Plan, narrowing: Narrowing, page: Page
) -> Rows[Recommendation]:
    def listed(narrowed: Narrowing, ranks: Page) -> Rows[Recommendation]:
        query, ids = _for_a_group(plan, narrowed.filters), [member.id for member in members]
        values = {"members": ids, "size": len(ids), **narrowed.values}
        return ask.page(GroupRecommendation, query, ranks, **values)

    rows = listed(narrowing, page)
    if rows or rows.reason:
        return rows
    if narrowing != UNFILTERED and listed(UNFILTERED, Page.of(1)):
        return rows.because("filtered-out", FILTERED_OUT)
    return rows.because(
        "nothing-new", "Nothing is left that suits them all. Try fewer people or another --method."
    )


def explain(ask: Asking, user_name: str, item_name: str, plan: Plan) -> Rows[Contribution]:
    user, item = find_user(ask.connection, user_name), find_item(ask.connection, item_name)
    rows = ask.rows(Contribution, _explanation(plan), subject=user.id, item=item.id)
    if not rows and plan.method == "nearest":
        note = f"Nobody close to {user.name} rated {item.label}. Try --k 3, or --method users."
        return rows.because("no-overlap", note)
    if not rows:
        return rows.because("no-ratings", f"Nobody has rated {item.label}. Try `tastesim rate`.")
    if rows[0].method != plan.method:
        rows.note = (
            f"Nothing in the {plan.method} method speaks for {item.label}, "
            "so this is its popularity, which fills short lists."
        )
    return rows

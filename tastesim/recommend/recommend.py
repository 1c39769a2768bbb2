"""Lists for a user, a visitor or a group, and why an item is on one."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, cast

from sqlalchemy import select

from tastesim.errors import InputError, OptionError
from tastesim.messages import command, hint, option
from tastesim.options import MAX_NAMES, Page, finite_rating, names_in
from tastesim.recommend.context import FILTERED_OUT, NEWCOMER, QueryContext, Subject
from tastesim.recommend.filters import BoundFilters
from tastesim.recommend.model_cache import model_in_memory
from tastesim.recommend.similarity import why_alone
from tastesim.recommend.sql import recommend
from tastesim.recommend.sql.explain import explanation
from tastesim.recommend.sql.filters import Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.groups import group_recommendations
from tastesim.recommend.sql.methods import method_of
from tastesim.recommend.sql.methods.nearest import nearest
from tastesim.recommend.sql.ranking import is_new
from tastesim.recommend.sql.subjects import (
    A_USER,
    Subjects,
    id_array,
    pair_values,
    visitor,
    with_recent,
)
from tastesim.recommend.sql.terms import Scorer
from tastesim.results import Contribution, GroupRecommendation, Recommendation, Rows
from tastesim.storage.attributes import is_available
from tastesim.storage.dialects import Query
from tastesim.storage.names.lookup import Named, find_item
from tastesim.storage.scale import read_scale
from tastesim.storage.schema.tables import hidden_items, items, users
from tastesim.text import quoted

Options = Mapping[str, Any]
_explanation = lru_cache(maxsize=64)(explanation)
_for_a_group = lru_cache(maxsize=64)(group_recommendations)


@lru_cache(maxsize=256)
def _for_a_user(subjects: Subjects, scorer: Scorer, filters: Filters) -> Query:
    return recommend.recommendations(LIVE_STATS, subjects, scorer, filters)


def listed(
    context: QueryContext, names: Sequence[str], given: Mapping[str, float], options: Options
) -> Rows[Recommendation]:
    """The list for the named users, for a visitor, or for the `recent` items alone."""
    bound = context.bound_filters(options)
    members = list(dict.fromkeys(filter(None, bound.find(users, names))))
    if len(members) > 1:
        rows = _for_group(context, members, bound, options)
    else:
        user = _visitor(context, given, bound) if given else _stored(members)
        rows = for_one(context, _with_recent(user, bound, options), bound, options)
    bound.note_unknown(rows)
    return rows


def _stored(found: Sequence[Named]) -> Subject:
    """One user, or with none a newcomer."""
    return Subject.stored(A_USER, found[0]) if found else NEWCOMER


def _visitor(context: QueryContext, given: Mapping[str, float], bound: BoundFilters) -> Subject:
    scale, rated = read_scale(context.connection), dict[int, float]()
    found = bound.find(items, names_in(given, "given", MAX_NAMES))
    for item, value in zip(found, given.values(), strict=True):
        rating = finite_rating(value)
        scale.check(rating)
        if item and rated.setdefault(item.id, rating) != rating:
            raise InputError(f"{quoted(item.label)} is given two ratings.", hint("keep one"))
    if not rated:
        return NEWCOMER
    return Subject(visitor(len(rated)), "The visitor", pair_values("given", rated.items()))


def _with_recent(user: Subject, bound: BoundFilters, options: Options) -> Subject:
    if not options["recent"]:
        return user
    positions = {item: index for index, item in enumerate(bound.ids(items, options["recent"]))}
    if not positions:
        return user
    values = {**user.values, **pair_values("recent", positions.items())}
    return Subject(with_recent(user.subjects, len(positions)), user.label, values)


def for_one(
    context: QueryContext, user: Subject, bound: BoundFilters, options: Options
) -> Rows[Recommendation]:
    scorer = context.scorer(options, user)
    build = partial(_for_a_user, user.subjects, scorer)
    page = Page.within(options)
    if model := model_in_memory(context, scorer):
        import tastesim.recommend.product_lists as by_product  # `from` is slower each time

        values = {**user.values, **bound.values, "skipped": page.offset, "last": page.last}
        run = partial(by_product.one_list, context, model, user.subjects, scorer)
        found = run(bound.filters, values)
        rows = context.answer(Recommendation, found, partial(build, bound.filters), values)
        if rows:
            return rows
        if not page.offset and run(Filters(), {**values, "last": 1}):
            return rows.because("filtered-out", FILTERED_OUT)
    rows = context.filtered(Recommendation, build, bound, page, **user.values)
    return rows if rows or rows.reason else _why_empty(context, rows, user, scorer)


def _for_group(
    context: QueryContext, members: Sequence[Named], bound: BoundFilters, options: Options
) -> Rows[Recommendation]:
    for name in ("recent", "again"):
        if options[name]:
            raise OptionError(
                option(name) + " is about one person, and not a group.",
                hint("leave it out", "name one user"),
            )
    ids = [member.id for member in members]
    scorer = context.scorer(options, *(Subject.stored(A_USER, member) for member in members))
    build = partial(_for_a_group, scorer)
    values = {"members": id_array(ids), "size": len(ids)}
    page = Page.within(options)
    if model := model_in_memory(context, scorer):
        from tastesim.recommend.product_groups import group_list

        every = {**values, **bound.values, "skipped": page.offset, "last": page.last}
        if found := group_list(context, model, sorted(ids), scorer, bound.filters, every):
            return context.answer(GroupRecommendation, found, partial(build, bound.filters), every)
    rows: Any = context.filtered(GroupRecommendation, build, bound, page, **values)
    if not (rows or rows.reason):
        advice = hint("try fewer people", "another " + option("method"))
        rows.because("nothing-new", "Nothing is left that suits them all.", advice)
    return cast(Rows[Recommendation], rows)


def _why_empty(
    context: QueryContext, rows: Rows[Recommendation], user: Subject, scorer: Scorer
) -> Rows[Recommendation]:
    def first(query: Query) -> Any:
        return context.connection.scalar(query.limit(1), user.values)

    subjects, name = user.subjects, user.label
    if no_data := context.why_no_data():
        return rows.because("no-ratings", no_data)
    if method_of(scorer).repeats:
        cause = f"{name} has not liked or consumed anything that can be listed."
        return rows.because("nothing-new", cause, hint("leave " + option("again", True) + " out"))
    offered = select(items.c.id.label("item_id"))
    cause = f"{name} has {context.in_words('rated', 'had')} everything."
    advice = hint("add more items", context.in_words("other people's ratings", "more events"))
    if scorer.method == "nearest":
        terms = nearest(LIVE_STATS, subjects, scorer)
        sources = select(users.c.name).join(terms.sources, terms.sources.c.source_id == users.c.id)
        closest = first(sources.order_by(terms.sources.c.strength.desc(), users.c.id))
        if closest is None:
            least = scorer.min_shared or 1
            return rows.because(*why_alone(context, user, scorer.metric, least, scorer.implicit))
        edges = terms.edges
        offered = select(edges.target.label("item_id")).select_from(edges.rows).where(edges.liked)
        offered = offered.where(edges.target.is_not(None))
        one = context.in_words(f"{closest}, the closest person,", "the closest person")
        who = one if scorer.k == 1 else f"the {scorer.k} closest people"
        had = context.in_words("rated", "had")
        cause = f"{name} has already {had} everything that {who} {had}."
        more = option("k", max(3, scorer.k * 2))
        advice = hint("try more neighbours with " + more, option("method", "users"))
    on_offer, own = offered.subquery(), subjects.interests(LIVE_STATS, "consumed").subquery()
    item_id = on_offer.c.item_id
    left = select(item_id).where(item_id.not_in(select(own.c.item_id).where(own.c.consumed)))
    if first(left.where(is_available(item_id), *is_new(subjects, on_offer))):
        cause = f"Nobody likes any item that is new to {name}."
        return rows.because("nothing-new", cause, hint(option("method", "popular") + " lists them"))
    hidden = select(hidden_items.c.item_id).where(hidden_items.c.user_id == subjects.id)
    if first(left.where(item_id.in_(hidden))):
        advice = hint("bring an item back with " + command("unhide"))
        return rows.because("filtered-out", f"{name} has hidden all that is left.", advice)
    if first(left.where(~is_available(item_id))):
        return rows.because("filtered-out", f"All that is left for {name} is unavailable.")
    return rows.because("nothing-new", cause, advice)


def explain(
    context: QueryContext, user_name: str, item_name: str, options: Options
) -> Rows[Contribution]:
    bound = context.bound_filters({})
    user = _with_recent(_stored([*filter(None, bound.find(users, [user_name]))]), bound, options)
    item, scorer = find_item(context.connection, item_name), context.scorer(options, user)
    query = _explanation(user.subjects, scorer)
    rows = context.rows(Contribution, query, item=item.id, **user.values)
    if not rows and method_of(scorer).repeats:
        return rows.because("no-ratings", f"{user.label} has not liked or consumed {item.label}.")
    if not rows and scorer.method == "nearest":
        advice = hint("try " + option("k", 3), option("method", "users"))
        cause = f"Nobody close to {user.label} {context.in_words('rated', 'had')} {item.label}."
        return rows.because("no-overlap", cause, advice)
    if not rows:
        did, adding = context.in_words(("rated", "rate"), ("tried", "event"))
        advice = hint("try " + command(adding))
        return rows.because("no-ratings", f"Nobody has {did} {item.label}.", advice)
    if rows[0].method != scorer.method:
        rows.note = (
            f"Nothing in the {scorer.method} method speaks for {item.label}, "
            "so this is its popularity, which fills short lists."
        )
    return rows

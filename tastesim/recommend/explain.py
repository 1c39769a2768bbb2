"""`explain`: the terms that add up to the score that `recommend` gives one item."""

from functools import lru_cache

from sqlalchemy import (
    CTE,
    Double,
    FromClause,
    Integer,
    Text,
    bindparam,
    case,
    cast,
    exists,
    false,
    func,
    literal,
    null,
    select,
    union_all,
)

from tastesim.messages import command, hint, option
from tastesim.recommend.context import Options, QueryContext, Subject
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.interests import stored_interests
from tastesim.recommend.sql.methods import REGISTRY, method_of, terms_for
from tastesim.recommend.sql.reasons import NamedSource, people, person, they_did, you_did
from tastesim.recommend.sql.subjects import Subjects, comparable
from tastesim.recommend.sql.terms import Scorer, ScoreTerms
from tastesim.results import Contribution, Rows, columns_of
from tastesim.storage.dialects import Expression, Query, ordered_join
from tastesim.storage.names.lookup import find_item
from tastesim.storage.schema.tables import item_totals, items, users

ITEM = bindparam("item", type_=Integer)
_NO_TEXT, _NO_RATING = cast(null(), Text), cast(null(), Double)


@lru_cache(maxsize=64)
def _explanation(subjects: Subjects, scorer: Scorer) -> Query:
    """An item that the method does not speak for is explained by its popularity, if that fills."""
    terms = terms_for(LIVE_STATS, subjects, scorer)
    parts = []
    unscored: Expression = ITEM
    if terms is not None:
        outcome = _outcome(scorer, terms)
        parts = _by_method(scorer, terms, outcome)
        # With a separate test, SQLite would first read all of a bestseller's fans.
        unscored = case((~exists().select_from(outcome), ITEM))
    if method_of(scorer).filled:
        parts.append(_by_people(_popularity_terms(scorer, unscored), "popular"))
    every = union_all(*parts).subquery("every_term")
    return select(*list(every.c)[:-1]).order_by(
        comparable(every.c.contribution).desc(), every.c.source_id
    )


def _row(
    source: Expression,
    contribution: Expression,
    kind: Expression,
    method: str,
    because: Expression,
    source_id: Expression,
    *,
    rating: Expression = _NO_RATING,
    event: Expression = _NO_TEXT,
    title: Expression = _NO_TEXT,
) -> Query:
    """The columns of `Contribution`, and then the `source_id` that breaks ties."""
    values = source, rating, contribution, kind, title, literal(method), event, because, source_id
    names = *columns_of(Contribution), "source_id"
    return select(*(value.label(name) for name, value in zip(names, values, strict=True)))


def _outcome(scorer: Scorer, terms: ScoreTerms) -> CTE:
    """The item's factor and bonuses, if the method speaks for it."""
    scores = terms.scores(scorer, only=ITEM)
    return (
        select(scores.factor.label("factor"), *(b.label(name) for name, b in terms.bonuses.items()))
        .select_from(scores.rows)
        .where(scores.in_favour)
        .cte("outcome")
    )


def _by_method(scorer: Scorer, terms: ScoreTerms, outcome: CTE) -> list[Query]:
    edges, method = terms.edges, scorer.method
    each = (
        select(terms.sources.c.source_id, edges.rating.label("rating"), edges.kind.label("event"))
        .add_columns((edges.term * outcome.c.factor).label("contribution"))
        .select_from(ordered_join(edges.rows, outcome))
        .where(edges.target == ITEM)
        .subquery("each_term")
    )
    parts = [_by_people(each, method) if method_of(scorer).by_people else _by_items(each, method)]
    for name in terms.bonuses:
        bonus, because = outcome.c[name] * outcome.c.factor, literal(f"its {name}")
        row = _row(literal(name), bonus, literal(name), method, because, literal(0))
        parts.append(row.where(outcome.c[name] != 0))
    return parts


def _by_items(terms: FromClause, method: str) -> Query:
    """A row for each of the user's own items."""
    term, label = terms.c, func.coalesce(items.c.title, items.c.name)
    because = you_did(LIVE_STATS, NamedSource(items, label, term.rating, term.event))
    details = {"rating": term.rating, "event": term.event, "title": items.c.title}
    row = _row(
        items.c.name, term.contribution, literal("item"), method, because, items.c.id, **details
    )
    return row.select_from(ordered_join(terms, items, items.c.id == term.source_id))


def _by_people(terms: FromClause, method: str) -> Query:
    """A row for each person who may be named. The others are counted by what they did."""
    may_name = ~LIVE_STATS.has_events if REGISTRY[method].names_people else false()
    term = select(terms, case((may_name, terms.c.source_id)).label("named_id")).subquery().c
    alike = term.named_id, term.rating, term.event
    sums = func.count().label("people"), func.sum(term.contribution).label("contribution")
    first = func.min(term.source_id).label("source_id")
    groups = select(*alike, *sums, first).group_by(*alike).subquery("alike")
    group, name = groups.c, users.c.name
    counted = people(group.people, similar=method != "popular")
    did = they_did(LIVE_STATS, group.people, group.rating, group.event, mean=False)
    return _row(
        func.coalesce(name, counted),
        group.contribution,
        case((name.is_(None), "people"), else_="user"),
        method,
        func.coalesce(person(name), counted, type_=Text).concat(did),
        group.source_id,
        rating=group.rating,
        event=group.event,
    ).outerjoin_from(groups, users, users.c.id == group.named_id)


def _popularity_terms(scorer: Scorer, item_id: Expression) -> FromClause:
    parts = []
    for side in stored_interests(LIVE_STATS, "fan"):
        pair, rows = side.table.c, side.table
        share = side.opinion if "rating" in pair else side.interest
        if scorer.discovery:
            rows = ordered_join(rows, item_totals, item_totals.c.item_id == pair.item_id)
            share *= scorer.discovery_factor(item_totals)
        did = side.rating.label("rating"), side.kind.label("event")
        part = select(pair.user_id.label("source_id"), *did, share.label("contribution"))
        parts.append(part.select_from(rows).where(pair.item_id == item_id))
    return union_all(*parts).subquery("each_fan")


def explain(
    context: QueryContext, user_name: str, item_name: str, options: Options
) -> Rows[Contribution]:
    bound = context.bound_filters({})
    user = Subject.user(*bound.find(users, [user_name])).with_recent(options["recent"], bound)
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

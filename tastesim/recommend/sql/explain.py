"""The statement behind `explain`: the terms of the score that `recommend` gives one item."""

from sqlalchemy import (
    CTE,
    Double,
    FromClause,
    Integer,
    Text,
    bindparam,
    cast,
    exists,
    func,
    literal,
    null,
    select,
    union_all,
)

from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.interests import stored_interests
from tastesim.recommend.sql.methods import method_of, terms_for
from tastesim.recommend.sql.reasons import NamedSource, they_did, you_did
from tastesim.recommend.sql.subjects import Subjects, comparable
from tastesim.recommend.sql.terms import Scorer, ScoreTerms
from tastesim.storage.dialects import Expression, Query, ordered_join
from tastesim.storage.schema.tables import item_totals, users

ITEM = bindparam("item", type_=Integer)
_NO_TEXT = cast(null(), Text)


def explanation(subjects: Subjects, scorer: Scorer) -> Query:
    terms = terms_for(LIVE_STATS, subjects, scorer)
    parts, unscored = [], []
    if terms is not None:
        outcome = _outcome(scorer, terms)
        parts, unscored = _by_method(scorer, terms, outcome), [~exists().select_from(outcome)]
    if method_of(scorer).filled:
        parts += [part.where(*unscored) for part in _by_popularity(scorer)]
    every = union_all(*parts).subquery("every_term")
    return select(*list(every.c)[:-1]).order_by(
        comparable(every.c.contribution).desc(), every.c.source_id
    )


def _row(
    source: FromClause, rating: Expression, event: Expression, contribution: Expression, method: str
) -> Query:
    title = source.c.get("title")
    label = source.c.name if title is None else func.coalesce(title, source.c.name)
    phrase = they_did if title is None else you_did
    return select(
        source.c.name.label("source"),
        rating.label("rating"),
        contribution.label("contribution"),
        literal("user" if title is None else "item").label("kind"),
        (_NO_TEXT if title is None else title).label("title"),
        literal(method).label("method"),
        event.label("event"),
        phrase(LIVE_STATS, NamedSource(source, label, rating, event)).label("because"),
        source.c.id.label("source_id"),
    )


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
    source = terms.source_table.alias("source")
    is_source = source.c.id == terms.sources.c.source_id
    parts = [
        _row(source, edges.rating, edges.kind, edges.term * outcome.c.factor, scorer.method)
        .select_from(ordered_join(ordered_join(edges.rows, outcome), source, is_source))
        .where(edges.target == ITEM)
        for edges in terms.edges
    ]
    for name in terms.bonuses:
        row = select(literal(name), cast(null(), Double), outcome.c[name] * outcome.c.factor)
        row = row.add_columns(literal(name), _NO_TEXT, literal(scorer.method), _NO_TEXT)
        parts.append(
            row.add_columns(literal(f"its {name}"), literal(0)).where(outcome.c[name] != 0)
        )
    return parts


def _by_popularity(scorer: Scorer) -> list[Query]:
    parts = []
    for side in stored_interests(LIVE_STATS, "fan"):
        pair = side.table.c
        rows = ordered_join(side.table, users, users.c.id == pair.user_id)
        share = side.opinion if "rating" in pair else side.interest
        if scorer.discovery:
            rows = ordered_join(rows, item_totals, item_totals.c.item_id == pair.item_id)
            share *= scorer.obscurity(item_totals)
        row = _row(users, side.rating, side.kind, share, "popular")
        parts.append(row.select_from(rows).where(pair.item_id == ITEM))
    return parts

"""The terms of one score."""

from sqlalchemy import (
    Double,
    FromClause,
    Integer,
    Text,
    bindparam,
    cast,
    exists,
    literal,
    null,
    select,
    union_all,
)

from tastesim.scoring.global_stats import LIVE_STATS
from tastesim.scoring.methods import is_filled, terms_for
from tastesim.scoring.subjects import A_USER, comparable
from tastesim.scoring.terms import Scorer
from tastesim.storage.dialects import (
    Expression,
    Query,
    constant,
    ordered_join,
)
from tastesim.storage.schema.tables import ratings, users

ITEM = bindparam("item", type_=Integer)


def explanation(scorer: Scorer) -> Query:
    """The rows of `explain`: the terms of the score that `recommend` gives one item."""

    def part(
        kind: str,
        source: FromClause | None,
        rating: Expression,
        contribution: Expression,
        method: str = scorer.method,
    ) -> Query:
        title = None if source is None else source.c.get("title")
        return select(
            (literal(kind) if source is None else source.c.name).label("source"),
            rating.label("rating"),
            contribution.label("contribution"),
            literal(kind).label("kind"),
            (cast(null(), Text) if title is None else title).label("title"),
            literal(method).label("method"),
            (literal(0) if source is None else source.c.id).label("source_id"),
        )

    parts = []
    raters = (
        part("user", users, ratings.c.rating, LIVE_STATS.z(ratings.c.rating), "popular")
        .select_from(ordered_join(ratings, users, users.c.id == ratings.c.user_id))
        .where(ratings.c.item_id == ITEM)
    )
    terms = terms_for(LIVE_STATS, A_USER, scorer)
    if terms is not None:
        tally = terms.tally(only=ITEM)
        bonus = constant(0) if terms.bonus is None else terms.bonus
        outcome = (
            select(tally.factor.label("factor"), bonus.label("bonus"))
            .select_from(tally.rows)
            .where(*tally.in_favour)
            .cte("outcome")
        )
        source = terms.source_table.alias("source")
        named = ordered_join(
            ordered_join(terms.joined(), outcome), source, source.c.id == terms.sources.c.source_id
        )
        kind = terms.source_table.name.removesuffix("s")
        parts.append(
            part(kind, source, terms.rating, terms.term * outcome.c.factor)
            .select_from(named)
            .where(terms.edge_target == ITEM)
        )
        if terms.bonus is not None:
            parts.append(part("popularity", None, cast(null(), Double), outcome.c.bonus))
        raters = raters.where(~exists().select_from(outcome))
    if is_filled(scorer):
        parts.append(raters)
    every = union_all(*parts).subquery("terms")
    return select(*list(every.c)[:-1]).order_by(
        comparable(every.c.contribution).desc(), every.c.source_id
    )

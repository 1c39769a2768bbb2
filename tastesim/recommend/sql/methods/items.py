"""Item-based collaborative filtering, with the model that `train` stored."""

from sqlalchemy import FromClause, case, literal, select

from tastesim.list_options import TRENDING_DAYS
from tastesim.recommend.sql import recency_weights
from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import RECENT
from tastesim.recommend.sql.reasons import (
    NamedSource,
    by_popularity,
    own_item,
    which_you_did,
    you_did,
)
from tastesim.recommend.sql.subjects import Subjects
from tastesim.recommend.sql.terms import Method, Scorer, ScoreTerms, weighted
from tastesim.recommend.sql.trending import DAY
from tastesim.storage.dialects import Expression, Query, constant, greatest
from tastesim.storage.schema.tables import WEIGHTS, item_priors, item_totals, item_weights
from tastesim.storage.schema.tables import items as item_names

NAMED_FROM = 0.1  # A reason names an item that gave at least this share of the score.


def items(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms:
    """factor · (Σ strength · weight + prior + trend), over the user's items and the channels."""
    sources = recency_weights.sources(stats, subjects, scorer.ordered)
    edge, item = item_weights.c, item_priors.c
    products = zip(sources.c[recency_weights.STRENGTHS], edge[WEIGHTS], strict=True)
    return ScoreTerms(
        subjects,
        item_names,
        sources,
        weighted(sources, item_weights, edge.source_id, edge.target_id, *products),
        item_priors,
        factor=item.factor,
        bonuses={"popularity": item.prior, "trend": item.trend},
        fallback_items=select(item.item_id).where(item.unaided).correlate(None),
    )


def reason(stats: GlobalStats, subjects: Subjects, rows: FromClause) -> Query:
    """The user's item that added most, unless it added little."""
    source = own_item(stats, subjects, rows)
    item, totals = item_priors.alias("its_model"), item_totals.alias("its_counts")
    joined = source.rows.outerjoin(item, item.c.item_id == rows.c.item_id)
    joined = joined.outerjoin(totals, totals.c.item_id == rows.c.item_id)
    origin = item_priors.alias("source_model")
    joined = joined.outerjoin(origin, origin.c.item_id == rows.c.source_id)
    popularity = by_popularity(stats, totals)
    whole = rows.c.score / item.c.factor
    is_largest = rows.c.term >= greatest(item.c.prior, item.c.trend)
    is_popularity = rows.c.source_id.is_(None) | (
        item.c.prior + item.c.trend > whole * constant(0.5)
    )
    # The trend may be older than the data, so the word is kept for what `trending` would list now.
    is_trending = item.c.last_liked > stats.newest - constant(TRENDING_DAYS * DAY)
    is_trending &= item.c.trend > item.c.prior
    because = case(
        ((item.c.is_new | origin.c.is_new) & ~is_popularity, like_what(stats, source)),
        (is_largest & ~item.c.is_new, you_did(stats, source)),
        (is_popularity & is_trending, literal("trending: ").concat(popularity)),
        (is_popularity, popularity),
        (rows.c.term >= whole * constant(NAMED_FROM), you_did(stats, source)),
        else_="goes with several of your items",
    )
    return select(rows, because.label("because")).select_from(joined)


def like_what(stats: GlobalStats, source: NamedSource) -> Expression:
    """Such as "about the same things as Teapot, which you bought"."""
    own = case((source.kind == RECENT, ""), else_=which_you_did(stats, source))
    return literal("about the same things as ").concat(source.label).concat(own)


METHOD = Method(
    "items",
    "Trained model",
    position=3,
    terms=items,
    reason=reason,
    needs_model=True,
    tuning={"regularization": (0.25, 0.5, 2, 4)},
)

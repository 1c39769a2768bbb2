"""Item-based collaborative filtering, with the model that `train` stored."""

from sqlalchemy import FromClause, case, exists, literal, null, select

from tastesim.list_options import TRENDING_DAYS
from tastesim.recommend.sql import recency_weights
from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import RECENT
from tastesim.recommend.sql.reasons import NamedSource, own_item, which_you_did, you_did
from tastesim.recommend.sql.subjects import Subjects
from tastesim.recommend.sql.terms import Edges, Method, Scorer, ScoreTerms, Weights
from tastesim.recommend.sql.trending import DAY
from tastesim.storage.dialects import Expression, Query, constant, greatest, ordered_join
from tastesim.storage.schema.tables import WEIGHTS, content_links, item_priors, item_weights
from tastesim.storage.schema.tables import items as item_names

NAMED_FROM = 0.1  # A reason names an item that gave at least this share of the score.


def items(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms:
    """factor · (Σ strength · weight + prior + trend), over the user's items and the channels."""
    sources = recency_weights.sources(stats, subjects, scorer.ordered)
    edge, item = item_weights.c, item_priors.c
    products = tuple(zip(sources.c[recency_weights.STRENGTHS], edge[WEIGHTS], strict=True))
    whole, *by_recency = (strength * weight for strength, weight in products)
    edges = Edges(
        rows=ordered_join(sources, item_weights, edge.source_id == sources.c.source_id),
        target=edge.target_id,
        # Where the model ignores order, the other strengths are 0 and their weights stay unread.
        term=case((sources.c.lasting == 0, whole), else_=sum(by_recency, whole)),
        liked=sources.c.liked,
        rating=sources.c.rating,
        kind=sources.c.kind,
        weights=Weights(item_weights, edge.source_id, edge.target_id, products),
    )
    return ScoreTerms(
        subjects,
        item_names,
        sources,
        edges,
        item_priors,
        factor=item.factor,
        bonuses={"popularity": item.prior, "trend": item.trend},
        fallback_items=select(item.item_id).where(item.unaided).correlate(None),
    )


def reason(stats: GlobalStats, subjects: Subjects, rows: FromClause) -> Query:
    """The user's item that added most, unless it added little."""
    source, item = own_item(stats, subjects, rows), item_priors.alias("its_model")
    origin = item_priors.alias("source_model")
    is_from_new = exists().where(origin.c.item_id == rows.c.source_id, origin.c.is_new)
    link = content_links.c
    is_linked = exists().where(link.source_id == rows.c.source_id, link.target_id == rows.c.item_id)
    whole = rows.c.score / item.c.factor
    is_largest = rows.c.term >= greatest(item.c.prior, item.c.trend)
    is_popularity = rows.c.source_id.is_(None) | (
        item.c.prior + item.c.trend > whole * constant(0.5)
    )
    # The trend may be older than the data, so the word is kept for what `trending` would list now.
    is_trending = item.c.last_liked > stats.newest - constant(TRENDING_DAYS * DAY)
    is_trending &= (item.c.trend > item.c.prior) & (rows.c.method != "popular")
    is_large = ~is_popularity & (rows.c.term >= whole * constant(NAMED_FROM))
    because = case(
        (~is_popularity & (item.c.is_new | is_from_new | is_linked), like_what(stats, source)),
        ((is_largest & ~item.c.is_new) | is_large, you_did(stats, source)),
        (is_popularity, null()),
        else_="goes with several of your items",
    )
    lead_in = case((is_trending, "trending: "), else_="")
    told = select(rows, because.label("because"), lead_in.label("lead_in"))
    return told.outerjoin_from(source.rows, item, item.c.item_id == rows.c.item_id)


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

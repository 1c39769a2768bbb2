"""Similar items by the trained model: an item's own edges, and what follows where they run out."""

from sqlalchemy import Double, Integer, cast, exists, func, null, select, union_all

from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.storage.dialects import Expression, Query, constant, greatest, least, ordered_join
from tastesim.storage.schema import tables

_EDGE, _ITEM = tables.item_weights.c, tables.item_priors.c


def is_modelled(item_id: Expression) -> Expression:
    """Whether the model can say what is like the item. Otherwise the live formula does."""
    has_edges = exists().where(_EDGE.source_id == item_id, _weight() > 0)
    return exists().where(tables.item_curve.c.has_shared) & has_edges


def _weight() -> Expression:
    """In all channels together."""
    return sum(_EDGE[tables.WEIGHTS[1:]], _EDGE.weight)


def by_edges(item_id: Expression, min_shared: Expression | None = None) -> Query:
    """`item_id`, `shared` and `score`."""
    edges = (
        select(_ITEM.item_id, _EDGE.shared, (_weight() * _ITEM.factor).label("score"))
        .select_from(
            ordered_join(tables.item_weights, tables.item_priors, _ITEM.item_id == _EDGE.target_id)
        )
        .where(_EDGE.source_id == item_id, _weight() > constant(1e-12))
    )
    return edges if min_shared is None else edges.where(_EDGE.shared >= min_shared)


def beyond_edges(item_id: Expression) -> Query:
    """Every other item: those of `by_edges`, then the alike in content, then the popular.

    `score` only orders them. `value` and `shared` are NULL for an item with no edge.
    """
    edges = by_edges(item_id).subquery("edges")
    own, other = tables.item_terms.alias("own_terms"), tables.item_terms.alias("other_terms")
    cosine = least(func.sum(own.c.weight * other.c.weight), constant(1))
    totals, item = tables.item_totals, tables.items.c
    popularity = greatest(func.coalesce(LIVE_STATS.popularity(totals), 0), constant(0))
    unknown = cast(null(), Integer), cast(null(), Double)
    offers = union_all(
        select(
            *edges.c["item_id", "shared"],
            edges.c.score.label("value"),
            (edges.c.score + 2).label("score"),
        ),
        select(other.c.item_id, *unknown, cosine)
        .select_from(ordered_join(own, other, other.c.term == own.c.term))
        .where(own.c.item_id == item_id)
        .group_by(other.c.item_id),
        select(item.id, *unknown, popularity - constant(1e9)).outerjoin_from(
            tables.items, totals, totals.c.item_id == item.id
        ),
    ).subquery("offers")
    best = (func.max(c).label(c.name) for c in offers.c["shared", "value", "score"])
    return (
        select(offers.c.item_id, *best)
        .where(offers.c.item_id != item_id)
        .group_by(offers.c.item_id)
    )

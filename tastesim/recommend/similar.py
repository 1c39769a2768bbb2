"""`similar`: the items most like an item, by the trained model or else by who rated both."""

from functools import lru_cache, partial

from sqlalchemy import Double, Integer, bindparam, cast, exists, func, null, select, union_all

from tastesim.messages import Message, hint, option
from tastesim.options import Page
from tastesim.recommend.context import Options, QueryContext, Subject
from tastesim.recommend.empty_answers import why_alone
from tastesim.recommend.filters import BoundFilters, Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.lists import named
from tastesim.recommend.sql.metrics import METRICS, Metric
from tastesim.recommend.sql.neighbors import measured
from tastesim.recommend.sql.ranking import LAST
from tastesim.recommend.sql.subjects import AN_ITEM, VISITOR_ID, Subjects
from tastesim.results import Rows, SimilarItem
from tastesim.storage.dialects import Expression, Query, constant, greatest, least, ordered_join
from tastesim.storage.names.lookup import Named
from tastesim.storage.schema import tables
from tastesim.storage.statements import fetch
from tastesim.text import counted, printable

_SUBJECT = bindparam("subject", type_=Integer)
_MIN_SHARED = bindparam("min_shared", type_=Integer)
_EDGE, _ITEM = tables.item_weights.c, tables.item_priors.c


def is_modelled(item_id: Expression) -> Expression:
    """Whether the model can say what is like the item. Otherwise the live formula does."""
    has_edges = exists().where(_EDGE.source_id == item_id, _weight() > 0)
    return exists().where(tables.item_curve.c.has_shared) & has_edges


def _weight() -> Expression:
    """An edge's weight in all channels together."""
    return sum(_EDGE[tables.WEIGHTS[1:]], _EDGE.weight)


def by_edges(item_id: Expression, min_shared: Expression | None = None) -> Query:
    """`item_id`, `shared` and `score` of the items to which the model links this one."""
    edges = (
        select(_ITEM.item_id, _EDGE.shared, (_weight() * _ITEM.factor).label("score"))
        .select_from(
            ordered_join(tables.item_weights, tables.item_priors, _ITEM.item_id == _EDGE.target_id)
        )
        .where(_EDGE.source_id == item_id, _weight() > constant(1e-12))
    )
    return edges if min_shared is None else edges.where(_EDGE.shared >= min_shared)


def beyond_edges(item_id: Expression) -> Query:
    """Every other item: first those of `by_edges`, then by content, and then by popularity.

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


def by_raters(
    item: Subjects, metric: Metric | None, min_shared: Expression | None, *, implicit: bool = True
) -> Query:
    """`item_id`, `shared` and `score`. With no metric, items rated far apart are left out."""
    others = measured(
        LIVE_STATS,
        item,
        metric or METRICS["affinity"],
        min_shared=min_shared,
        implicit=implicit,
        agreeing=metric is None,
    ).cte("measured")
    row = others.c
    return select(row.other_id.label("item_id"), row.shared, row.value.label("score")).where(
        row.value.is_not(None)
    )


@lru_cache(maxsize=64)
def _similar(metric: Metric | None, implicit: bool, filters: Filters) -> Query:
    scores = by_raters(AN_ITEM, metric, _MIN_SHARED, implicit=implicit)
    ascending = metric is not None and metric.smaller_is_closer
    return named(scores, filters, LAST, "shared", "score", ascending=ascending)


_IS_MODELLED = select(is_modelled(_SUBJECT))


@lru_cache(maxsize=64)
def _learned(past_edges: bool, filters: Filters) -> Query:
    if past_edges:
        return named(beyond_edges(_SUBJECT), filters, LAST, "shared", "value")
    scores = by_edges(_SUBJECT, _MIN_SHARED)
    return named(scores, filters, LAST, "shared", "score")


def similar_items(context: QueryContext, name: str, options: Options) -> Rows[SimilarItem]:
    bound, least = context.bound_filters(options), options["min_shared"] or 1
    [found] = bound.find(tables.items, [name])
    found = found or Named(VISITOR_ID, printable(str(name)), None)
    item = Subject(AN_ITEM, found.label, {"subject": found.id})
    bound.vary_from([found.id])
    if options["metric"] is None and fetch(context.connection, _IS_MODELLED, item.values)[0][0]:
        rows = _by_model(context, item, bound, options)
        bound.note_unknown(rows)
        return rows
    metric, implicit = None, True
    if options["metric"] is not None:
        metric, implicit = context.metric_for(item, options["metric"])
    build, page = partial(_similar, metric, implicit), Page.within(options)
    rows = context.filtered(SimilarItem, build, bound, page, min_shared=least, **item.values)
    if not (rows or rows.reason):
        rows.because(*why_alone(context, item, metric or METRICS["affinity"], least, implicit))
    elif rows and metric and least == 1 and 0 < (shared := rows[0].shared or 0) <= 2:
        rows.note = Message(
            f"The first rests on {counted(shared, 'shared rating')}, which may be chance.",
            hint("try " + option("min_shared", 5), "the default metric"),
        )
    bound.note_unknown(rows)
    return rows


def _by_model(
    context: QueryContext, item: Subject, bound: BoundFilters, options: Options
) -> Rows[SimilarItem]:
    page, least = Page.within(options), options["min_shared"] or 0
    values = {**item.values, "min_shared": least}
    rows = context.filtered(SimilarItem, partial(_learned, False), bound, page, **values)
    is_short = len(rows) < page.last - page.offset or rows[-1].value is None
    if is_short and not least and bound.filters != Filters():
        rows = context.filtered(SimilarItem, partial(_learned, True), bound, page, **item.values)
        if first := next((row.rank for row in rows if row.value is None), None):
            rows.note = Message(
                f"The model links no more of these items to {item.label}. From rank {first:,}, "
                "the list goes on by content, and then by popularity."
            )
    if not (rows or rows.reason):
        if not least:
            return rows.because("filtered-out", f"No item like {item.label} is available.")
        cause = f"No item like {item.label} shares {least} users with it."
        rows.because("no-overlap", cause, hint("try a lower " + option("min_shared")))
    return rows

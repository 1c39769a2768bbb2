"""How close users, or items, are to each other."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

from sqlalchemy import Integer, bindparam, literal, select

from tastesim.messages import Message, command, hint, option
from tastesim.options import Page
from tastesim.recommend.context import QueryContext, Subject
from tastesim.recommend.filters import BoundFilters
from tastesim.recommend.sql import learned_similarity, neighbors, top_lists
from tastesim.recommend.sql.comparison import comparison
from tastesim.recommend.sql.filters import Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.metrics import METRICS, Metric
from tastesim.recommend.sql.ranking import LAST
from tastesim.recommend.sql.subjects import A_USER, AN_ITEM, ITEMS, VISITOR_ID, Subjects
from tastesim.results import (
    Comparison,
    Distance,
    Neighbor,
    Reason,
    Rows,
    SharedItem,
    SimilarItem,
)
from tastesim.storage.dialects import Query
from tastesim.storage.names.lookup import Named, find, find_user
from tastesim.storage.schema import tables
from tastesim.storage.statements import fetch
from tastesim.text import counted, printable

_distance = lru_cache(maxsize=64)(neighbors.distance)
_comparison = lru_cache(maxsize=64)(comparison)


MIN_SHARED = bindparam("min_shared", type_=Integer)


@lru_cache(maxsize=64)
def _neighbors(metric: Metric, implicit: bool) -> Query:
    return top_lists.neighbors(metric, MIN_SHARED, implicit=implicit)


@lru_cache(maxsize=64)
def _similar(metric: Metric | None, implicit: bool, filters: Filters) -> Query:
    scores = top_lists.similarities(AN_ITEM, metric, MIN_SHARED, implicit=implicit)
    ascending = metric is not None and metric.smaller_is_closer
    return top_lists.named(scores, filters, LAST, "shared", "score", ascending=ascending)


_ITEM = bindparam("subject", type_=Integer)
_IS_MODELLED = select(learned_similarity.is_modelled(_ITEM))


@lru_cache(maxsize=64)
def _learned(beyond_edges: bool, filters: Filters) -> Query:
    if beyond_edges:
        return top_lists.named(
            learned_similarity.beyond_edges(_ITEM), filters, LAST, "shared", "value"
        )
    scores = learned_similarity.by_edges(_ITEM, MIN_SHARED)
    return top_lists.named(scores, filters, LAST, "shared", "score")


def distance(
    context: QueryContext, a: str, b: str, metric_name: str | None, items: bool
) -> Rows[Distance]:
    subjects, metric = AN_ITEM if items else A_USER, context.metric(metric_name)
    first, second = (find(context.connection, subjects.axis.names, name) for name in (a, b))
    rows = context.rows(Distance, _distance(subjects, metric), subject=first.id, other=second.id)
    if not rows[0].shared:
        rows.note = _nothing_shared(first, second, subjects)
    elif rows[0].value is None:
        rows.note = Message(
            f"{metric.name} is undefined on these {counted(rows[0].shared, 'shared rating')}: "
            "they do not vary enough.",
            hint("try " + option("metric", "manhattan")),
        )
    return rows


def compare(context: QueryContext, a: str, b: str, metric_name: str | None) -> Comparison:
    metric = context.metric(metric_name)
    first, second = find_user(context.connection, a), find_user(context.connection, b)
    found = context.rows(SharedItem, _comparison(metric), subject=first.id, other=second.id)
    rows = Comparison(found, found.columns, lambda: found.sql)
    rows.metric, rows.is_distance = metric.name, metric.smaller_is_closer
    rows.term_meaning, rows.total_meaning = metric.term.meaning, metric.term.combined
    if not rows:
        rows.because("no-overlap", _nothing_shared(first, second, A_USER))
    return rows


def _metric_for(context: QueryContext, subject: Subject, name: str | None) -> tuple[Metric, bool]:
    """The metric, and whether it reads events: it does where there is no rating to go by."""
    implicit = context.compares_events(name, unrated=not context.has_ratings(subject))
    return context.metric(name, likes=implicit), implicit


def closest_users(context: QueryContext, name: str, options: Mapping[str, Any]) -> Rows[Neighbor]:
    user, least = (
        Subject.stored(A_USER, find_user(context.connection, name)),
        options["min_shared"] or 1,
    )
    metric, implicit = _metric_for(context, user, options["metric"])
    query, page = _neighbors(metric, implicit), Page.within(options)
    rows = context.page(Neighbor, query, page, min_shared=least, **user.values)
    if rows or rows.reason:
        return rows
    return rows.because(*why_alone(context, user, metric, least, implicit))


def similar_items(
    context: QueryContext, name: str, options: Mapping[str, Any]
) -> Rows[SimilarItem]:
    bound, least = context.bound_filters(options), options["min_shared"] or 1
    [found] = bound.find(tables.items, [name])
    item = Subject.stored(AN_ITEM, found or Named(VISITOR_ID, printable(str(name)), None))
    if options["metric"] is None and fetch(context.connection, _IS_MODELLED, item.values)[0][0]:
        rows = _by_model(context, item, bound, options)
        bound.note_unknown(rows)
        return rows
    metric, implicit = None, True
    if options["metric"] is not None:
        metric, implicit = _metric_for(context, item, options["metric"])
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
    context: QueryContext, item: Subject, bound: BoundFilters, options: Mapping[str, Any]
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


def why_alone(
    context: QueryContext, subject: Subject, metric: Metric, min_shared: int, implicit: bool
) -> tuple[Reason, str, str]:
    """Why a user or an item has no neighbour, and what to try."""
    name, subjects, of_items = subject.label, subject.subjects, subject.subjects.axis is ITEMS

    def holds_rows(query: Any) -> bool:
        return bool(context.connection.scalar(select(query.exists()), subject.values))

    def shares(count: int) -> bool:
        least, metric = literal(count), METRICS["jaccard"]
        return holds_rows(
            neighbors.measured(LIVE_STATS, subjects, metric, min_shared=least, implicit=implicit)
        )

    rated, ratings = context.in_words(
        ("rated", "ratings"), ("had", "users" if of_items else "items")
    )
    if not holds_rows(subjects.interests(LIVE_STATS)):
        what, adding = context.in_words(("ratings", "rate"), ("events or ratings", "event"))
        return "no-ratings", f"{name} has no {what} yet.", hint("add some with " + command(adding))
    if not (implicit or holds_rows(subjects.rated())):
        cause = f"{name} has no ratings yet, and {metric.name} does not read events."
        return (
            "no-ratings",
            cause,
            hint("try " + command("similar" if of_items else "recommend", name)),
        )
    if not shares(1):
        if of_items:
            cause = f"Nobody who {rated} {name} {rated} anything else."
            return "no-overlap", cause, hint("try " + command("top"))
        more = ["rate something that others know", "see what " + command("ask", name) + " suggests"]
        advice = hint(*context.in_words(more, []), "try " + option("method", "popular"))
        item = "item" if implicit and context.state().has_events else "rated item"
        return "no-overlap", f"{name} shares no {item} with anyone.", advice
    if not shares(min_shared):
        others = "No item shares" if of_items else "Nobody shares"
        advice = hint("try a lower " + option("min_shared"))
        return "no-overlap", f"{others} {min_shared} {ratings} with {name}.", advice
    cause = (
        f"{metric.name} finds nothing close to {name}: the shared ratings are too few, too even or "
        "opposed."
    )
    return "no-overlap", cause, hint("try another " + option("metric"))


def _nothing_shared(first: Named, second: Named, subjects: Subjects) -> str:
    if subjects.axis is ITEMS:
        cause = f"Nobody rated both {first.label} and {second.label}."
        return Message(cause, hint("try " + command("similar", first.name)))
    return Message(
        f"{first.name} and {second.name} have rated nothing in common.",
        hint(command("neighbors", first.name) + " lists who can be compared"),
    )

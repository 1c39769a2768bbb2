"""How close users, or items, are to each other."""

from functools import lru_cache

from sqlalchemy import Integer, bindparam, select

from tastesim.options import Page
from tastesim.queries.context import QueryContext, Subject
from tastesim.results import (
    Comparison,
    Distance,
    Neighbor,
    Reason,
    Row,
    Rows,
    SharedItem,
    SimilarItem,
)
from tastesim.scoring import neighbors, top_lists
from tastesim.scoring.comparison import comparison
from tastesim.scoring.metrics import METRICS, Metric
from tastesim.scoring.subjects import A_USER, AN_ITEM, ITEMS, Subjects
from tastesim.storage.dialects import Query
from tastesim.storage.lookup import Named, find, find_user
from tastesim.text import counted

_distance = lru_cache(maxsize=64)(neighbors.distance)
_comparison = lru_cache(maxsize=64)(comparison)


@lru_cache(maxsize=64)
def _closest(subjects: Subjects, metric: Metric) -> Query:
    return top_lists.neighbors(subjects, metric, bindparam("min_shared", type_=Integer))


def distance(
    context: QueryContext, a: str, b: str, metric_name: str | None, items: bool
) -> Rows[Distance]:
    subjects, metric = AN_ITEM if items else A_USER, context.metric(metric_name)
    first, second = (find(context.connection, subjects.axis.names, name) for name in (a, b))
    rows = context.rows(Distance, _distance(subjects, metric), subject=first.id, other=second.id)
    if not rows[0].shared:
        rows.note = _nothing_shared(first, second, subjects)
    elif rows[0].value is None:
        rows.note = (
            f"{metric.name} is undefined on these {counted(rows[0].shared, 'shared rating')}: "
            "they do not vary enough. Try --metric manhattan."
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


def closest_users(
    context: QueryContext, user: str, metric_name: str | None, min_shared: int, page: Page
) -> Rows[Neighbor]:
    return _ranked(context, Neighbor, A_USER, user, context.metric(metric_name), min_shared, page)


def similar_items(
    context: QueryContext, item: str, metric_name: str | None, min_shared: int, page: Page
) -> Rows[SimilarItem]:
    metric = top_lists.SIMILAR_METRIC if metric_name is None else context.metric(metric_name)
    rows = _ranked(context, SimilarItem, AN_ITEM, item, metric, min_shared, page)
    if rows and metric_name and min_shared == 1 and rows[0].shared <= 2:
        rows.note = (
            f"The first rests on {counted(rows[0].shared, 'shared rating')}, which may be chance. "
            "Try --min-shared 5, or the default metric."
        )
    return rows


def _ranked(
    context: QueryContext,
    row_type: type[Row],
    subjects: Subjects,
    name: str,
    metric: Metric,
    min_shared: int,
    page: Page,
) -> Rows[Row]:
    subject = Subject.stored(subjects, find(context.connection, subjects.axis.names, name))
    rows = context.page(
        row_type, _closest(subjects, metric), page, min_shared=min_shared, **subject.values
    )
    if rows or rows.reason:
        return rows
    return rows.because(*why_alone(context, subject, metric, min_shared))


def why_alone(
    context: QueryContext, subject: Subject, metric: Metric, min_shared: int
) -> tuple[Reason, str]:
    """Why a user or an item has no neighbour."""
    name, subjects, of_items = subject.label, subject.subjects, subject.subjects.axis is ITEMS

    def shares(count: int) -> bool:
        values = {**subject.values, "min_shared": count, "skipped": 0, "last": 1}
        return bool(
            context.connection.execute(_closest(subjects, METRICS["jaccard"]), values).all()
        )

    if not context.connection.scalar(select(subjects.rated().exists()), subject.values):
        return "no-ratings", f"{name} has no ratings yet. Add some with `tastesim rate`."
    if not shares(1):
        if of_items:
            return "no-overlap", f"Nobody who rated {name} rated anything else. Try `tastesim top`."
        return "no-overlap", (
            f"{name} shares no rated item with anyone. Rate something that others know "
            "(`tastesim ask` suggests what), or try `recommend --method popular`."
        )
    if not shares(min_shared):
        others = "No item shares" if of_items else "Nobody shares"
        return "no-overlap", f"{others} {min_shared} ratings with {name}. Try a lower --min-shared."
    return "no-overlap", (
        f"{metric.name} finds nothing close to {name}: the shared ratings are too few, too even or "
        "opposed. Try another --metric."
    )


def _nothing_shared(first: Named, second: Named, subjects: Subjects) -> str:
    if subjects.axis is ITEMS:
        return f"Nobody rated both {first.label} and {second.label}. Try `tastesim similar`."
    return (
        f"{first.name} and {second.name} have rated nothing in common. "
        "`tastesim neighbors` lists who can be compared."
    )

"""How close users, or items, are to each other."""

from functools import cache, lru_cache

from sqlalchemy import Integer, bindparam, select

from tastesim.answering.asking import Asking, Subject
from tastesim.options import Page
from tastesim.results import Distance, Neighbor, Reason, Row, Rows, SharedItem, SimilarItem
from tastesim.scoring import browsing, neighbors
from tastesim.scoring.metrics import METRICS, Metric
from tastesim.scoring.whom import A_USER, AN_ITEM, ITEMS, Whom
from tastesim.storage.dialects import Query
from tastesim.storage.names import Named, find, find_user
from tastesim.text import counted

_distance = lru_cache(maxsize=64)(neighbors.distance)
_comparison = cache(neighbors.comparison)


@lru_cache(maxsize=64)
def _closest(whom: Whom, metric: Metric) -> Query:
    return browsing.neighbors(whom, metric, bindparam("min_shared", type_=Integer))


def distance(ask: Asking, a: str, b: str, metric_name: str | None, items: bool) -> Rows[Distance]:
    whom, metric = AN_ITEM if items else A_USER, ask.metric(metric_name)
    first, second = (find(ask.connection, whom.axis.names, name) for name in (a, b))
    rows = ask.rows(Distance, _distance(whom, metric), subject=first.id, other=second.id)
    if not rows[0].shared:
        rows.note = _nothing_shared(first, second, whom)
    elif rows[0].value is None:
        rows.note = (
            f"{metric.name} is undefined on these {counted(rows[0].shared, 'shared rating')}: "
            "they do not vary enough. Try --metric manhattan."
        )
    return rows


def compare(ask: Asking, a: str, b: str) -> Rows[SharedItem]:
    first, second = find_user(ask.connection, a), find_user(ask.connection, b)
    rows = ask.rows(SharedItem, _comparison(), subject=first.id, other=second.id)
    return rows or rows.because("no-overlap", _nothing_shared(first, second, A_USER))


def closest_users(
    ask: Asking, user: str, metric_name: str | None, min_shared: int, page: Page
) -> Rows[Neighbor]:
    return _ranked(ask, Neighbor, A_USER, user, ask.metric(metric_name), min_shared, page)


def similar_items(
    ask: Asking, item: str, metric_name: str | None, min_shared: int, page: Page
) -> Rows[SimilarItem]:
    metric = browsing.SIMILAR_METRIC if metric_name is None else ask.metric(metric_name)
    rows = _ranked(ask, SimilarItem, AN_ITEM, item, metric, min_shared, page)
    if rows and metric_name and min_shared == 1 and rows[0].shared <= 2:
        rows.note = (
            f"The first rests on {counted(rows[0].shared, 'shared rating')}, which may be chance. "
            "Try --min-shared 5, or the default metric."
        )
    return rows


def _ranked(
    ask: Asking,
    row_type: type[Row],
    whom: Whom,
    name: str,
    metric: Metric,
    min_shared: int,
    page: Page,
) -> Rows[Row]:
    subject = Subject.stored(whom, find(ask.connection, whom.axis.names, name))
    rows = ask.page(row_type, _closest(whom, metric), page, min_shared=min_shared, **subject.values)
    if rows or rows.reason:
        return rows
    return rows.because(*why_alone(ask, subject, metric, min_shared))


def why_alone(ask: Asking, subject: Subject, metric: Metric, min_shared: int) -> tuple[Reason, str]:
    """Why a user or an item has no neighbour."""
    name, whom, of_items = subject.label, subject.whom, subject.whom.axis is ITEMS

    def shares(count: int) -> bool:
        values = {**subject.values, "min_shared": count, "skipped": 0, "last": 1}
        return bool(ask.connection.execute(_closest(whom, METRICS["jaccard"]), values).all())

    if not ask.connection.scalar(select(whom.rated().exists()), subject.values):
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


def _nothing_shared(first: Named, second: Named, whom: Whom) -> str:
    if whom.axis is ITEMS:
        return f"Nobody rated both {first.label} and {second.label}. Try `tastesim similar`."
    return (
        f"{first.name} and {second.name} have rated nothing in common. "
        "`tastesim neighbors` lists who can be compared."
    )

"""How close users are: `distance`, `compare`, `neighbors`, and the closest pairs of a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from types import SimpleNamespace

from sqlalchemy import Double, FromClause, Integer, bindparam, func, literal, null, select

from tastesim.messages import Message, command, hint, option
from tastesim.options import Page
from tastesim.recommend.context import Options, QueryContext, Subject
from tastesim.recommend.empty_answers import why_alone
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.groups import MEMBERS
from tastesim.recommend.sql.metrics import METRICS, Metric, Pair
from tastesim.recommend.sql.neighbors import closest, closest_first, measured
from tastesim.recommend.sql.ranking import LAST, SKIPPED
from tastesim.recommend.sql.subjects import A_USER, AN_ITEM, ITEMS, Subjects, comparable
from tastesim.results import Comparison, Distance, Neighbor, Rows, SharedItem
from tastesim.storage.dialects import Expression, Query, as_double, constant, ordered_join
from tastesim.storage.names.lookup import Named, find, find_all, find_user
from tastesim.storage.row_batches import id_array
from tastesim.storage.schema.tables import item_totals, items, ratings, users
from tastesim.text import counted

MAX_USERS = 200  # The work of `closest_pairs` grows with the square of this.
OTHER = bindparam("other", type_=Integer)
_MIN_SHARED = bindparam("min_shared", type_=Integer)


@lru_cache(maxsize=64)
def _comparison(metric: Metric) -> Query:
    """The rows of `compare`: one for each item that both users rated."""
    mine, theirs = ratings.alias("mine"), ratings.alias("theirs")
    same_item = (theirs.c.user_id == OTHER) & (theirs.c.item_id == mine.c.item_id)
    shared = (
        select(mine.c.item_id, mine.c.rating.label("a"), theirs.c.rating.label("b"))
        .select_from(ordered_join(mine, theirs, same_item))
        .where(A_USER.covers(mine.c.user_id))
        .cte("shared")
    )
    item_mean = item_totals.c.total / as_double(item_totals.c.ratings)
    pair = Pair(shared.c.a, shared.c.b, item_mean, LIVE_STATS.span)
    whole = measured(LIVE_STATS, A_USER, metric, only=OTHER).subquery("measured")
    named = ordered_join(shared, items, items.c.id == shared.c.item_id)
    return (
        select(
            items.c.name.label("item_name"),
            items.c.title,
            shared.c.a.label("rating"),
            shared.c.b.label("other_rating"),
            func.abs(shared.c.a - shared.c.b).label("difference"),
            select(whole.c.value).scalar_subquery().label("total"),
            _largest(metric, shared).label("largest"),
            metric.term.value(pair).label("term"),
        )
        .select_from(ordered_join(named, item_totals, item_totals.c.item_id == items.c.id))
        .order_by(items.c.id)
    )


def _largest(metric: Metric, shared: FromClause) -> Expression:
    """The distance if every two shared ratings were at opposite ends of the scale."""
    if not metric.smaller_is_closer:
        return constant(1)
    span = func.coalesce(LIVE_STATS.span, 0, type_=Double)
    spans = select(span.label("span")).select_from(shared).correlate(None).subquery("spans")
    sums = metric.sums(Pair(spans.c.span, constant(0), constant(0), spans.c.span))
    value = metric.value(SimpleNamespace(shared=func.count(), **sums), None, None)
    return select(value).scalar_subquery()


@lru_cache(maxsize=64)
def _neighbors(metric: Metric, implicit: bool) -> Query:
    others = measured(LIVE_STATS, A_USER, metric, min_shared=_MIN_SHARED, implicit=implicit)
    near = closest(A_USER, metric, others.cte("measured"), LAST).cte("closest")
    listed = select(A_USER.rank(near, closest_first(metric, near)).label("rank"), near).cte(
        "listed"
    )
    return (
        select(listed.c.rank, users.c.name.label("other_name"), listed.c.shared, listed.c.value)
        .select_from(ordered_join(listed, users, users.c.id == listed.c.other_id))
        .where(listed.c.rank > SKIPPED)
        .order_by(listed.c.rank)
    )


@lru_cache(maxsize=64)
def _distance(subjects: Subjects, metric: Metric) -> Query:
    """One row, also where nothing is shared."""
    found = measured(LIVE_STATS, subjects, metric, only=OTHER).cte("measured")
    first, second = subjects.axis.names.alias("a"), subjects.axis.names.alias("b")
    return (
        select(
            first.c.name,
            second.c.name.label("other_name"),
            literal(metric.name).label("metric"),
            func.coalesce(found.c.shared, 0).label("shared"),
            found.c.value,
        )
        .select_from(
            first.join(second, second.c.id == OTHER).outerjoin(found, found.c.other_id == OTHER)
        )
        .where(subjects.covers(first.c.id))
    )


def all_distances(metric_name: str) -> Query:
    """Every pair of users, for a metric that needs only the two ratings.

    It groups by the names, so that a filter on either is applied before the join. SQLite sorts
    faster with the other's name first, since that is the one that varies.
    """
    metric = METRICS[metric_name]
    user, other = users.alias("a"), users.alias("b")
    mine, theirs = ratings.alias("mine"), ratings.alias("theirs")
    sums = metric.sums(Pair(mine.c.rating, theirs.c.rating, null(), null()))
    return (
        select(
            user.c.name.label("user_name"),
            other.c.name.label("other_name"),
            func.count().label("shared"),
            metric.value(SimpleNamespace(**sums), None, None).label("distance"),
        )
        .join_from(user, mine, mine.c.user_id == user.c.id)
        .join(theirs, theirs.c.item_id == mine.c.item_id)
        .join(other, other.c.id == theirs.c.user_id)
        .where(mine.c.user_id != theirs.c.user_id)
        .group_by(other.c.name, user.c.name)
    )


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


def closest_users(context: QueryContext, name: str, options: Options) -> Rows[Neighbor]:
    user, least = Subject.user(find_user(context.connection, name)), options["min_shared"] or 1
    metric, implicit = context.metric_for(user, options["metric"])
    query, page = _neighbors(metric, implicit), Page.within(options)
    rows = context.page(Neighbor, query, page, min_shared=least, **user.values)
    if rows or rows.reason:
        return rows
    return rows.because(*why_alone(context, user, metric, least, implicit))


def _nothing_shared(first: Named, second: Named, subjects: Subjects) -> str:
    if subjects.axis is ITEMS:
        cause = f"Nobody rated both {first.label} and {second.label}."
        return Message(cause, hint("try " + command("similar", first.name)))
    return Message(
        f"{first.name} and {second.name} have rated nothing in common.",
        hint(command("neighbors", first.name) + " lists who can be compared"),
    )


@dataclass(frozen=True, slots=True)
class ClosePair:
    user_name: str
    other_name: str
    shared: int
    value: float


@lru_cache(maxsize=64)
def _pairs(metric: Metric) -> Query:
    pair = measured(LIVE_STATS, MEMBERS, metric, min_shared=_MIN_SHARED, mutual=True).cte("pairs").c
    first, second, value = users.alias("a"), users.alias("b"), comparable(pair.value)
    names = (first.c.name.label("user_name"), second.c.name.label("other_name"))
    closeness = value if metric.smaller_is_closer else value.desc()
    return (
        select(*names, pair.shared, pair.value)
        .where(first.c.id == pair.subject_id, second.c.id == pair.other_id, value.is_not(None))
        .order_by(closeness, pair.shared.desc(), pair.subject_id, pair.other_id)
        .limit(LAST)
    )


def closest_pairs(
    context: QueryContext, names: Sequence[str], metric: str | None, min_shared: int, n: int
) -> Rows[ClosePair]:
    members = id_array(user.id for user in find_all(context.connection, users, names))
    statement = _pairs(context.metric(metric))
    rows = context.rows(ClosePair, statement, members=members, min_shared=min_shared, last=n)
    return rows or rows.because("no-overlap", "No two of them have rated enough in common.")

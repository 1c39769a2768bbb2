"""The closest pairs among a few users."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import Integer, bindparam, select

from tastesim.recommend.context import QueryContext
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.groups import MEMBERS
from tastesim.recommend.sql.metrics import Metric
from tastesim.recommend.sql.neighbors import measured
from tastesim.recommend.sql.subjects import comparable, id_array
from tastesim.results import Rows
from tastesim.storage.dialects import Query
from tastesim.storage.names.lookup import find_all
from tastesim.storage.schema.tables import users

MAX_USERS = 200  # the work grows with their square


@dataclass(frozen=True, slots=True)
class ClosePair:
    user_name: str
    other_name: str
    shared: int
    value: float


@lru_cache(maxsize=64)
def _statement(metric: Metric) -> Query:
    least = bindparam("min_shared", type_=Integer)
    pair = measured(LIVE_STATS, MEMBERS, metric, min_shared=least, mutual=True).cte("pairs").c
    first, second, value = users.alias("a"), users.alias("b"), comparable(pair.value)
    names = (first.c.name.label("user_name"), second.c.name.label("other_name"))
    closeness = value if metric.smaller_is_closer else value.desc()
    return (
        select(*names, pair.shared, pair.value)
        .where(first.c.id == pair.subject_id, second.c.id == pair.other_id, value.is_not(None))
        .order_by(closeness, pair.shared.desc(), pair.subject_id, pair.other_id)
        .limit(bindparam("last", type_=Integer))
    )


def closest_pairs(
    context: QueryContext, names: Sequence[str], metric: str | None, min_shared: int, n: int
) -> Rows[ClosePair]:
    members = id_array(user.id for user in find_all(context.connection, users, names))
    statement = _statement(context.metric(metric))
    rows = context.rows(ClosePair, statement, members=members, min_shared=min_shared, last=n)
    return rows or rows.because("no-overlap", "No two of them have rated enough in common.")

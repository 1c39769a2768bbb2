"""How much each of a user's items counts in the trained model, by how recently they had it.

The model has four channels, from one that ignores order to one that heeds only the last few items.
With x the item's interest to the model's power, and n the number of the user's items:

    whole    x · n / (n + 20)
    latest   √x · 0.85 · 0.15^b      b is the item's place from the newest, which is 0
    recent   √x · 0.3 · 0.7^b
    lasting  x · ((b + 2)^0.7 - (b + 1)^0.7) / ((n + 1)^0.7 - 1)

What someone wants in the middle of a visit differs from what they want when they return. So
`latest` counts only for items from `item_curve.visit_from` on.

Items with the same time share the weights of their places equally. Training needs these weights
for histories that are not stored, so `model/` has the same formulas in NumPy.
"""

from sqlalchemy import CTE, Double, FromClause, case, func, select, union_all

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import is_liked, pairs_in
from tastesim.recommend.sql.subjects import Subjects
from tastesim.storage.dialects import Expression, as_double, constant, least, materialized
from tastesim.storage.schema.tables import item_curve

STRENGTHS = ("strength", "latest", "recent", "lasting")
"""The columns that multiply those of `tables.WEIGHTS`."""

# `train` weighs the channels, so these only have to span the range of useful memories.
SHORT_HISTORY = 20
RATES = (0.15, 0.7)
LASTING_POWER = 0.7
MOST_SOURCES = 200  # the newest, where the model heeds order; it bounds the cost of a list

UNDATED = -1e18  # the time of an item that has none, which makes it the oldest


def sources(stats: GlobalStats, subjects: Subjects, ordered: bool | None) -> CTE:
    """`source_id`, `liked`, `rating`, `kind` and `STRENGTHS`, after the subject's key.

    The statement has one branch for a model that heeds order, and a quicker one for a model that
    does not. A caller who knows which is stored passes `ordered`, and gets that branch alone.
    """
    curve = item_curve.c["power", "ordered", "visit_from"]
    power, is_ordered, visit_from = (select(c).scalar_subquery() for c in curve)

    def counted(*more: str) -> tuple[FromClause, list[Expression], FromClause]:
        own, totals = subjects.interests(stats, "kind", *more).subquery("mine"), subjects.totals
        pairs = pairs_in(totals)
        joined: FromClause = own
        if subjects.id is None:
            joined = own.join(totals, totals.c.user_id == own.c.subject_id)
        else:  # for a join, SQLite would first copy the items, even in the branch that is not run
            pairs = select(pairs).where(totals.c.user_id == subjects.id).scalar_subquery()
        columns = [
            *subjects.keys(own),
            own.c.item_id.label("source_id"),
            is_liked(own.c.interest).label("liked"),
            *own.c["rating", "kind"],
            func.power(own.c.interest, power, type_=Double).label("liking"),
            as_double(pairs).label("pairs"),
        ]
        return own, columns, joined

    def row(rows: FromClause, *by_recency: Expression) -> list[Expression]:
        strengths = zip(STRENGTHS, (_whole(rows.c.liking, rows.c.pairs), *by_recency), strict=True)
        described = rows.c["source_id", "liked", "rating", "kind"]
        return [*subjects.keys(rows), *described, *(value.label(name) for name, value in strengths)]

    _, columns, joined = counted()
    plain = select(*columns).select_from(joined).where(~is_ordered).subquery("unordered")

    own, columns, joined = counted("at")
    each, newest = subjects.keys(own) or None, func.coalesce(as_double(own.c.at), constant(UNDATED))
    newer = func.rank().over(partition_by=each, order_by=newest.desc()) - 1
    through = func.count().over(partition_by=each, order_by=newest.desc())  # counts its ties too
    places = (
        as_double(newer).label("newer"),
        as_double(through).label("through"),
        newest.label("at"),
    )
    placed = select(*columns, *places).select_from(joined).where(is_ordered).subquery("ordered")
    by_recency = _by_recency(*placed.c["liking", "pairs", "newer", "through"])
    by_recency[0] = case((placed.c.at >= visit_from, by_recency[0]), else_=constant(0))
    branches = (
        select(*row(plain, *[constant(0)] * len(by_recency))),
        select(*row(placed, *by_recency)).where(placed.c.newer < MOST_SOURCES),
    )
    if ordered is not None:
        return materialized(branches[ordered], "sources")
    return materialized(select(union_all(*branches).subquery("own_items")), "sources")


def _whole(liking: Expression, pairs: Expression) -> Expression:
    return liking * pairs / (pairs + constant(SHORT_HISTORY))


def _by_recency(
    liking: Expression, pairs: Expression, newer: Expression, through: Expression
) -> list[Expression]:
    """Each channel's mean weight over the places from `newer` up to `through`, which are tied."""

    def power(base: Expression, exponent: Expression) -> Expression:
        return func.power(base, exponent, type_=Double)

    def geometric(rate: float) -> Expression:
        # PostgreSQL refuses a power that underflows.
        first, last = (least(place, constant(MOST_SOURCES)) for place in (newer, through))
        return power(constant(rate), first) - power(constant(rate), last)

    def lasting(place: Expression) -> Expression:
        return power(place + 1, constant(LASTING_POWER))

    tied, root = through - newer, power(liking, constant(0.5))
    return [
        *(root * geometric(rate) / tied for rate in RATES),
        liking * (lasting(through) - lasting(newer)) / tied / (lasting(pairs) - 1),
    ]

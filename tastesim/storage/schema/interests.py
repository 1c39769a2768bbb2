"""A pair's interest, from its events: for the triggers of both stores, and for bulk writes.

For each kind, n is the pair's amounts, less those of the kinds that cancel it. While n is above 0,

    strength = weight · 4n / (n + 3)
    interest = 1/2 + 1/2 · strength / (strength + 0.4)

so one event has its kind's weight, and no number of them has more than four times that. A kind
with a negative weight has the interest (1 + weight) / 2, or 0 if that is less, and the strength
-5 · weight. The strongest kind decides, so the order of events never matters.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Dialect,
    FromClause,
    Table,
    Text,
    UpdateBase,
    case,
    cast,
    exists,
    func,
    select,
    tuple_,
)

from tastesim.storage.dialects import (
    Expression,
    Query,
    as_double,
    constant,
    greatest,
    ordered_join,
    truncated,
    unmerged,
    upsert,
)
from tastesim.storage.schema.tables import (
    event_interests,
    event_kinds,
    event_totals,
    events,
    items,
    ratings,
    users,
)

# Chosen, not tuned. With these and the built-in weights, no number of views outweighs a cart, nor
# of carts a purchase. One view gives 0.57, a cart 0.69 and a purchase 0.86.
MOST_REPEATS = 4
HALF_STRENGTH = 0.4
_MILLION = 1_000_000


def add_to_event_totals(dialect: Dialect, changed: FromClause, sign: Expression) -> UpdateBase:
    """Add the amounts of rows with `user_id`, `item_id`, `kind` and `amount`, times `sign`.

    They are summed as whole millionths, so that refunds of 0.1 and 0.2 leave nothing of 0.3.
    """
    key = [changed.c[column.name] for column in event_totals.primary_key]
    millionths = func.sum(sign * truncated(changed.c.amount * _MILLION + constant(0.5)))
    rows = select(*key, cast(millionths, BigInteger).label("millionths")).group_by(*key)

    def merged(new: Any) -> dict[str, Expression]:
        return {"millionths": event_totals.c.millionths + new.millionths}

    return upsert(dialect, event_totals, rows, merged)


def renew_interests(pairs: Query | None) -> list[UpdateBase]:
    """Statements that renew the interests of the pairs of ids in `pairs`, or of every pair."""

    def is_listed(table: Table) -> list[Expression]:
        return [] if pairs is None else [tuple_(table.c.user_id, table.c.item_id).in_(pairs)]

    fresh = _strongest(unmerged(_counting_kinds().where(*is_listed(event_totals)), "counting"))
    return [
        event_totals.delete().where(*is_listed(event_totals), event_totals.c.millionths == 0),
        event_interests.delete().where(*is_listed(event_interests)),
        event_interests.insert().from_select(event_interests.c.keys(), fresh),
    ]


def pairs_with(*kinds: Expression) -> Query:
    row = event_totals.c
    return select(row.user_id, row.item_id).where(row.kind.in_(kinds))


def _same_pair(rows: FromClause, others: FromClause) -> Expression:
    return (rows.c.user_id == others.c.user_id) & (rows.c.item_id == others.c.item_id)


def _counting_kinds() -> Query:
    """Each kind of each unrated pair, with `n`, the amount that is left of it."""
    own, kinds = event_totals, event_kinds.c
    taken, cancelling = event_totals.alias("taken"), event_kinds.alias("cancelling")
    cancelled = (
        select(func.sum(taken.c.millionths))
        .join_from(taken, cancelling, cancelling.c.kind == taken.c.kind)
        .where(_same_pair(taken, own), cancelling.c.cancels == own.c.kind)
        .scalar_subquery()
    )
    may_be_cancelled = own.c.kind.in_(select(cancelling.c.cancels))
    left = as_double(
        own.c.millionths - func.coalesce(case((may_be_cancelled, cancelled)), 0)
    ) / constant(_MILLION)
    return (
        select(own.c.user_id, own.c.item_id, own.c.kind, kinds.weight, kinds.consumes)
        .add_columns(left.label("n"))
        .select_from(ordered_join(own, event_kinds, kinds.kind == own.c.kind))
        .where(kinds.cancels.is_(None), (kinds.weight != 0) | kinds.consumes)
        .where(~exists().where(_same_pair(ratings, own)))
    )


def _strongest(counting: FromClause) -> Query:
    row = counting.c
    repeats = MOST_REPEATS * row.n / (row.n + (MOST_REPEATS - 1))
    strength = row.weight * case((row.weight < 0, -MOST_REPEATS - 1), else_=repeats)
    # To find the strongest kind, take the max() of the strength in 16 digits followed by the kind.
    # A window function would take three times as long.
    ranked = cast(truncated(strength * constant(1e9) + constant(1e15)), Text) + row.kind
    pairs = (
        select(
            row.user_id,
            row.item_id,
            func.substr(func.max(ranked), 17).label("kind"),
            func.max(strength).label("strength"),
            func.max(case((row.consumes, 1), else_=0)).label("consumed"),
        )
        .where(row.n > 0)
        .group_by(row.user_id, row.item_id)
        .subquery("pairs")
    )
    best, weight = pairs.c, event_kinds.c.weight
    share = case(
        (weight < 0, greatest(weight, -1)),
        else_=best.strength / (best.strength + constant(HALF_STRENGTH)),
    )
    latest = select(func.max(events.c.occurred_at)).where(
        _same_pair(events, pairs), events.c.kind == best.kind
    )
    return (
        select(best.user_id, best.item_id, (1 + share) * constant(0.5), best.consumed == 1)
        .add_columns(best.kind, latest.scalar_subquery())
        .select_from(ordered_join(pairs, event_kinds, event_kinds.c.kind == best.kind))
        # While a user or an item is being deleted, some of its events may still be there.
        .where(exists().where(users.c.id == best.user_id))
        .where(exists().where(items.c.id == best.item_id))
    )

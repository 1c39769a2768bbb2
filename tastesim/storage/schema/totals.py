"""The counts and sums that are kept for each user and item.

A write adds to them or subtracts, so its cost does not depend on the other rows. In floating point
that would drift: add a rating of 1e9 and take it off, and the squares of the rest are lost. So each
sum is kept in fixed point too, as whole digits of 38 bits, and the double is made from those. The
digits reach down to 1e-25, and have room for 33 million rows.
"""

import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

from sqlalchemy import (
    BigInteger,
    Dialect,
    FromClause,
    Table,
    UpdateBase,
    case,
    cast,
    exists,
    func,
    literal,
    select,
    union_all,
)

from tastesim.storage.dialects import Expression, Query, as_double, constant, truncated, upsert
from tastesim.storage.schema.tables import (
    EXACT_SUMS,
    event_interests,
    item_totals,
    items,
    ratings,
    user_totals,
    users,
)

TOTALS = (user_totals, item_totals)
Terms = dict[str, Expression]
_ADDED = ["ratings", "event_pairs", *(name for units in EXACT_SUMS.values() for name in units)]


def summed(rated: FromClause, key: str, interests: FromClause | None = None) -> Query:
    """The rows of a totals table, counted afresh, without the fixed-point digits."""
    rating = rated.c.rating
    parts: list[tuple[FromClause, Terms]] = [
        (rated, {"ratings": func.count(), **_each(func.sum, _rating_terms(rating))})
    ]
    if interests is not None:
        sums: Terms = {"event_pairs": func.count(), "interest": func.sum(interests.c.interest)}
        parts.append((interests, sums))
    names = ["ratings", "total", "squares", "event_pairs", "interest"]
    grouped = [_grouped(rows.c[key], sums, names) for rows, sums in parts]
    return grouped[0] if interests is None else _merged(grouped)


def recount(totals: Table, ids: Query | None, *, exact: bool = False) -> list[UpdateBase]:
    """Statements that renew the rows of `ids`, or every row.

    `exact` says that every rating `sums_exactly`, which makes the count three times as fast.
    """
    key, terms = totals.c[0], _rating_terms(ratings.c.rating)
    digits = _digits(_each(func.sum, terms)) if exact else _each(func.sum, _digits(terms))
    interests = _each(func.sum, _digits({"interest": event_interests.c.interest}))
    parts = [
        _grouped(ratings.c[key.name], {"ratings": func.count(), **digits}, _ADDED),
        _grouped(event_interests.c[key.name], {"event_pairs": func.count(), **interests}, _ADDED),
    ]
    stale = totals.delete()
    if ids is not None:
        stale = stale.where(key.in_(ids))
        parts = [part.where(part.selected_columns[0].in_(ids)) for part in parts]
    fresh = _with_doubles(_merged(parts).subquery("sums"))
    return [stale, totals.insert().from_select(fresh.selected_columns.keys(), fresh)]


def from_sums(totals: Table, sums: FromClause) -> UpdateBase:
    """Add rows for the `id`, `ratings`, `total` and `squares` of ratings that sum exactly."""
    terms = {"ratings": sums.c.ratings, **_digits({n: sums.c[n] for n in ("total", "squares")})}
    rows = _grouped(sums.c.id.label(totals.c[0].name), _each(func.max, terms), _ADDED)
    fresh = _with_doubles(rows.subquery("sums"))
    return totals.insert().from_select(fresh.selected_columns.keys(), fresh)


def sums_exactly(rating: float) -> bool:
    """Whether such ratings add up in floating point with no rounding, as stars and halves do."""
    return (rating * 4.0).is_integer() and abs(rating) <= 1024


def differences(changed: FromClause) -> Query:
    """What each row adds to its user's and item's totals.

    `changed` has `user_id`, `item_id`, a `rating` or else an `interest`, and `sign`, which is 1 for
    a row that came and -1 for one that went.
    """
    row = changed.c
    terms = {
        "ratings": case((row.rating.is_(None), 0), else_=1),
        "event_pairs": case((row.interest.is_(None), 0), else_=1),
        **_digits({**_rating_terms(row.rating), "interest": row.interest}),
    }
    signed = (func.coalesce(row.sign * terms[name], 0).label(name) for name in _ADDED)
    return select(row.user_id, row.item_id, *signed)


def add_to_totals(dialect: Dialect, added: FromClause, *, one_row: bool) -> list[UpdateBase]:
    """Statements that apply rows of `differences`."""
    steps: list[UpdateBase] = []
    for totals, owner in zip(TOTALS, (users, items), strict=True):
        key = added.c[totals.c[0].name]
        sums = added
        if not one_row:
            sums = _grouped(key, {n: func.sum(added.c[n]) for n in _ADDED}, _ADDED).subquery("sums")

        def merged(new: Any, old: Any = totals.c) -> Terms:
            counts = {name: old[name] + new[name] for name in _ADDED}
            return counts | _doubles(counts)

        # A user or an item that is being deleted must not get a new row.
        rows = _with_doubles(sums, key.name).where(exists().where(owner.c.id == sums.c[key.name]))
        is_empty = (totals.c.ratings == 0) & (totals.c.event_pairs == 0)
        steps += [
            upsert(dialect, totals, rows, merged),
            totals.delete().where(totals.c[0].in_(select(key)), is_empty),
        ]
    return steps


def _rating_terms(rating: Expression) -> Terms:
    return {"total": rating, "squares": rating * rating}


def _each(function: Any, terms: Terms) -> Terms:
    return {name: function(term) for name, term in terms.items()}


def _digits(terms: Terms) -> Terms:
    """Each term as its digits. Scaling by a power of two and taking off a whole part are exact."""
    digits: Terms = {}
    for total, rest in terms.items():
        above = 0
        for name, power in EXACT_SUMS[total].items():
            rest = rest * constant(2.0 ** (above - power))
            digits[name] = truncated(rest)
            rest, above = rest - as_double(digits[name]), power
    return digits


def _doubles(digits: Mapping[str, Expression]) -> Terms:
    return {
        total: reduce(
            operator.add,
            (as_double(digits[name]) * constant(2.0**power) for name, power in units.items()),
        )
        for total, units in EXACT_SUMS.items()
    }


def _with_doubles(sums: FromClause, key: str | None = None) -> Query:
    digits = {name: sums.c[name] for name in _ADDED}
    doubles = (double.label(name) for name, double in _doubles(digits).items())
    return select(sums.c[key or 0], *digits.values(), *doubles)


def _grouped(key: Expression, sums: Terms, names: list[str]) -> Query:
    def column(name: str) -> Expression:
        if name in EXACT_SUMS:
            return sums.get(name, constant(0))
        return cast(sums[name], BigInteger) if name in sums else literal(0)

    return select(key, *(column(name).label(name) for name in names)).group_by(key)


def _merged(parts: list[Query]) -> Query:
    key, *columns = union_all(*parts).subquery("parts").c
    return _grouped(key, {c.name: func.sum(c) for c in columns}, [c.name for c in columns])

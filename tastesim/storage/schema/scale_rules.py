"""How the scale is chosen where none is configured, as SQL for triggers and for Python.

Below 50 ratings it is provisional, and follows them. From 50 it is stored, with the range that it
accepts. That range leaves room for an end of the same scale that nobody has used yet, such as a
first 10 or a first half star, and the scale widens when one comes:

    ratings           scale       also accepts
    1 to 5, 4 to 5    1 to 5      down to 0.5
    1 to 4            1 to 4      0.5 to 5
    1 to 9, 6 to 8    1 to 10     down to 0
    35 to 92          0 to 100    nothing
    2 to 900          2 to 900    0 to 1800
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import BigInteger, Dialect, FromClause, Update, case, func, literal, null, select

from tastesim.storage.dialects import (
    EVERY_ROW,
    Expression,
    Query,
    as_double,
    constant,
    greatest,
    least,
    render,
    truncated,
    unmerged,
)
from tastesim.storage.schema.tables import ratings, settings
from tastesim.storage.schema.triggers import Trigger

STORED_FROM = 50  # with fewer ratings, their range says too little about the scale
MOST_OUTLIERS = 500  # at each end, and at most one rating in 25
_USUAL_TOPS = (5, 10, 100)
_ALL_TOPS = (5, 10, 20, 50, 100)
_HALF = constant(0.5)
_ROW = settings.c
_RANGE = select(_ROW.lowest.label("low"), _ROW.highest.label("high")).correlate(None)


def provisional(low: Expression, high: Expression) -> tuple[Expression, Expression]:
    """The smallest usual scale that holds a range of ratings, or else that range itself."""
    usual = (low >= 0) & (high <= 100)
    top = _top(high, _USUAL_TOPS)
    return case((usual, _bottom(low, high)), else_=low), case((usual, top), else_=high)


def is_flat(low: Expression, high: Expression) -> Expression:
    """Whether a range says nothing of a scale, as when likes were imported as ratings of 1."""
    return (low == high) & ((high <= 1) | (high > 100))


def inliers(rated: FromClause, count: Expression) -> Query:
    """`low` and `high` of all ratings, but for a few that lie far from the rest."""
    few = least(greatest(count // 25, 1), MOST_OUTLIERS)

    def highest_inlier(value: Expression) -> Expression:
        top = select(value.label("value")).order_by(value.desc()).limit(few + 1).subquery("top")
        above = func.lag(top.c.value).over(order_by=top.c.value.desc())
        steps = select(top.c.value, above.label("above")).subquery("steps").c
        is_far = _is_far(steps.value, steps.above)
        last = func.min(case((is_far & (steps.above > 0), steps.value)))
        return select(func.coalesce(last, func.max(steps.value))).scalar_subquery()

    rating = rated.c.rating
    return select(
        (0 - highest_inlier(0 - rating)).label("low"), highest_inlier(rating).label("high")
    )


def chosen(ends: Query) -> Query:
    """The scale to store for `low` to `high`, and the range that it accepts."""
    low, high = unmerged(ends, "ends").c
    top = _top(high, _ALL_TOPS)
    is_tiny = (low >= 0) & (high < _HALF)
    scale = select(
        case(
            (is_tiny | (high > 100), low),
            (low < 0, 0 - _ceiling(0 - low)),
            else_=_bottom(low, high),
        ).label("low"),
        case(
            (is_tiny | (high > 100), high),
            (low < 0, _ceiling(high)),
            # Ratings that start at the bottom and stop well short of the top: 0 to 2, or 1 to 7.
            ((low <= 1) & ((top == 5) | (high < constant(0.8) * top)), _ceiling(high)),
            else_=top,
        ).label("high"),
    )
    low, high = unmerged(scale, "scale").c
    reach = greatest(high, 0 - low)
    accepts = case(
        (reach > 100, 2 * reach),  # counts, such as hours played, have no top
        (((low <= 0) & (reach < 4)) | reach.between(6, 7), _ceiling(reach)),
        else_=_top(reach, _ALL_TOPS),
    )
    return select(
        low.label("auto_low"),
        high.label("auto_high"),
        case((low < 0, 0 - accepts), ((low >= _HALF) & (high < 10), _HALF), else_=0).label(
            "accepts_low"
        ),
        accepts.label("accepts_high"),
    )


def count_changed_rows(changed: FromClause) -> Update:
    """`update_counters` for rows that have a `sign`, `changes`, and a `rating` or NULL."""
    row = changed.c
    new = case((row.sign > 0, row.rating))
    sums = select(
        func.coalesce(func.sum(row.changes), 0).label("changes"),
        func.sum(case((row.rating.is_(None), 0), else_=row.sign)).label("ratings"),
        func.min(new).label("low"),
        func.max(new).label("high"),
    )
    return update_counters(*sums.subquery("sums").c)


def update_counters(
    changes: Expression, added: Expression, low: Expression, high: Expression
) -> Update:
    """Count `changes` more writes and `added` more ratings, which run from `low` to `high`."""

    def accepted(rating: Expression) -> Expression:
        return case((rating.between(_ROW.accepts_low, _ROW.accepts_high), rating))

    def wider(extreme: Any, old: Expression, new: Expression) -> Expression:
        return func.coalesce(extreme(old, new), old, new)

    return settings.update().values(
        changes=_ROW.changes + changes,
        stored_ratings=_ROW.stored_ratings + added,
        lowest=wider(least, _ROW.lowest, low),
        highest=wider(greatest, _ROW.highest, high),
        auto_low=wider(least, _ROW.auto_low, accepted(low)),
        auto_high=wider(greatest, _ROW.auto_high, accepted(high)),
    )


def renewals(*, has_outliers: bool = True) -> list[Update]:
    """Statements that bring the scale up to date with the count and the range of the ratings."""
    is_few, low, high = _ROW.stored_ratings < STORED_FROM, _ROW.lowest, _ROW.highest
    usual, keeps_range = provisional(low, high), _ROW.likes | ~is_few
    count = select(_ROW.stored_ratings).correlate(None).scalar_subquery()
    ends = inliers(_ratings_if(_can_be_stored()), count) if has_outliers else _RANGE
    return [
        forget_scale(is_few),
        settings.update()
        .where(_ROW.accepts_low.is_(None))
        .values(
            auto_low=case((keeps_range, low), else_=usual[0]),
            auto_high=case((keeps_range, high), else_=usual[1]),
        ),
        _set_from(chosen(ends)).where(_can_be_stored()),
    ]


def when_cleared(dialect: Dialect, renew: str) -> Trigger:
    """Choose a scale once a configured one is cleared, then run the store's own step `renew`.

    Every stored rating fitted the configured scale, so none is taken for an outlier.
    """
    steps = forget_scale(), _set_from(chosen(_RANGE)).where(_can_be_stored())
    return Trigger(
        f"AFTER UPDATE OF likes, scale_low ON {settings}",
        [*(render(step, dialect) for step in steps), renew],
        "NEW.scale_low IS NULL AND (OLD.scale_low IS NOT NULL OR NEW.likes <> OLD.likes)",
    )


def _can_be_stored() -> Expression:
    is_provisional = _ROW.accepts_low.is_(None) & (_ROW.stored_ratings >= STORED_FROM)
    return is_provisional & ~is_flat(_ROW.lowest, _ROW.highest) & ~_ROW.likes


def forget_scale(when: Expression | None = None) -> Update:
    """Forget the scale, and read the range of the ratings afresh."""
    rating = (ratings if when is None else _ratings_if(when)).c.rating
    ends = select(func.min(rating).label("lowest"), func.max(rating).label("highest"))
    forgotten = dict.fromkeys(("auto_low", "auto_high", "accepts_low", "accepts_high"), null())
    statement = _set_from(ends).values(forgotten)
    return statement if when is None else statement.where(when)


def _set_from(one_row: Query) -> Update:
    """Set each column of the settings that the query has, to its value there."""
    key, *values = (
        one_row.with_only_columns(literal(1).label("id"), *one_row.selected_columns)
        .subquery("new_values")
        .c
    )
    return settings.update().where(_ROW.id == key).values({value.name: value for value in values})


def _ratings_if(condition: Expression) -> FromClause:
    """All ratings if the settings meet the condition, and otherwise none.

    The condition is in the LIMIT, since SQLite would test a WHERE again for each rating.
    """
    count = select(case((condition, literal(EVERY_ROW, BigInteger)), else_=0)).correlate(None)
    return select(ratings.c.rating).limit(count.scalar_subquery()).subquery("rated")


def _top(value: Expression, tops: Iterable[int]) -> Expression:
    return case(*((value <= top, constant(top)) for top in tops), else_=value)


def _bottom(low: Expression, high: Expression) -> Expression:
    return case(
        ((high > 10) & (low != 1), 0), (low >= 1, 1), ((low >= _HALF) & (high > 1), _HALF), else_=0
    )


def _ceiling(value: Expression) -> Expression:
    whole = as_double(truncated(value))
    return case((value > whole, whole + 1), else_=whole)


def _is_far(value: Expression, above: Expression) -> Expression:
    """Whether the next larger rating is too far off to be on the same scale.

    Chosen so that a lone 7 among stars, 14 among tens, or 99 among marks out of 20 is far, and a
    lone 10 among sevens is not.
    """
    size = func.abs(value)
    return above - value >= case(
        (size > 100, 10 * size),
        ((value > 0) & (above <= _top(value, _USUAL_TOPS)), greatest(constant(1.5) * size, 5)),
        else_=constant(0.3) * greatest(size, 5),
    )

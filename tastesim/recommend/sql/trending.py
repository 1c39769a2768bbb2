"""What people have taken up lately."""

from sqlalchemy import FromClause, func, select, union_all

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import is_liked, of_ratings
from tastesim.storage.dialects import (
    Expression,
    Query,
    as_double,
    epoch_seconds,
    from_epoch,
    materialized,
)
from tastesim.storage.schema.tables import event_interests, ratings

MOST_DAYS = 365_000  # More days would reach back past the year 1.
_DAY = 86_400
_NEWEST_ROWS = 1_000  # No single order has this many lines.
_CONFIRMED_WITHIN = 30 * _DAY
_TIMES = (ratings.c.rated_at, event_interests.c.latest_at)


def newest_time() -> Expression:
    """The data's "now", in seconds: the newest time that has another user's in the month before.

    So one wrongly dated row, or one order, does not move it.
    """

    def newest(time: Expression, table: FromClause) -> Query:
        rows = select(table.c.user_id, time.label("at")).where(time.is_not(None))
        return select(rows.order_by(time.desc()).limit(_NEWEST_ROWS).subquery())

    rows = union_all(*(newest(time, time.table) for time in _TIMES)).subquery("newest").c
    last = epoch_seconds(func.max(rows.at))
    gap = last - func.lag(last).over(order_by=last)
    users = select(last.label("at"), gap.label("gap")).group_by(rows.user_id).subquery("by_user").c
    confirmed = func.max(users.at).filter(users.gap <= _CONFIRMED_WITHIN)
    return select(func.coalesce(confirmed, func.max(users.at))).scalar_subquery()


def trend_scores(stats: GlobalStats, days: Expression) -> Query:
    """`item_id` and `score`: the sum of the likings of the last days, one for each user."""
    now = materialized(select(newest_time().label("at")), "now")
    start, end = (
        select(from_epoch(at)).scalar_subquery()
        for at in (now.c.at - as_double(days) * _DAY, now.c.at)
    )
    interests = of_ratings(stats, ratings).interest, event_interests.c.interest
    recent = union_all(
        *(
            select(time.table.c.item_id, interest.label("interest")).where(
                time > start, time <= end
            )
            for time, interest in zip(_TIMES, interests, strict=True)
        )
    ).subquery("recent")
    return (
        select(recent.c.item_id, func.sum(recent.c.interest).label("score"))
        .where(is_liked(recent.c.interest))
        .group_by(recent.c.item_id)
    )

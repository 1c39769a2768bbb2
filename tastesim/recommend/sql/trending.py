"""What people have taken up lately, and the data's "now", from which days are counted back."""

from sqlalchemy import Double, case, func, literal, select, union_all

from tastesim.recommend.sql.global_stats import TIMES, GlobalStats
from tastesim.recommend.sql.interests import is_liked, of_ratings
from tastesim.storage.dialects import (
    Expression,
    Query,
    a_day_ahead,
    as_double,
    constant,
    epoch_seconds,
    from_epoch,
    materialized,
)
from tastesim.storage.schema.tables import event_interests, ratings, user_totals

DAY = 86_400
MOST_DAYS = 365_000  # More days would reach back past the year 1.
ENOUGH_PEOPLE, ENOUGH_SHARE = 50, 0.2  # Whichever is fewer are enough to tell a trend by.
_NEWEST_ROWS = 3_000  # These usually hold enough people, which spares reading all the rest.


def data_now(stats: GlobalStats, days: Expression) -> Expression:
    """In seconds: the time of the newest row, if enough people were seen in the `days` before it.

    If too few were, it is the time that one must go back to in order to find enough. So a few
    visitors on top of an old log do not move it.
    """
    some_users = select(literal(1)).select_from(user_totals)
    counted = some_users.limit(round(ENOUGH_PEOPLE / ENOUGH_SHARE)).subquery("some_users")
    share = func.floor(as_double(func.count()) * constant(ENOUGH_SHARE), type_=Double)
    enough = select(share).select_from(counted).scalar_subquery()

    def reach(limit: int | None) -> Query:
        """When the last of the newest people that are enough was seen."""
        parts = []
        for time in TIMES:
            part = select(time.table.c.user_id, time.label("at")).where(time <= a_day_ahead())
            parts.append(select(part.order_by(time.desc()).limit(limit).subquery()))
        rows = union_all(*parts).subquery("dated").c
        seen = func.max(rows.at).label("at")
        by_user = select(seen).group_by(rows.user_id).order_by(seen.desc())
        newest = by_user.limit(ENOUGH_PEOPLE).subquery("newest_people").c
        place = func.row_number().over(order_by=newest.at.desc())
        people = select(newest.at, place.label("place")).subquery("people").c
        return select(epoch_seconds(func.min(people.at))).where(people.place <= enough)

    quick = reach(_NEWEST_ROWS).having(func.count() >= enough)
    found = func.coalesce(quick.scalar_subquery(), reach(None).scalar_subquery(), type_=Double)
    times = materialized(select(found.label("reach"), stats.newest.label("newest")), "reach").c
    is_too_few = times.reach <= times.newest - as_double(days) * DAY
    now = case((is_too_few, times.reach), else_=times.newest)
    return select(now).scalar_subquery()


def trend_scores(stats: GlobalStats, days: Expression, now: Expression | None = None) -> Query:
    """`item_id` and `score`: the sum of the likings of the last days, one for each user.

    `now` spares a caller who has `data_now` for these days from computing it again.
    """
    now = data_now(stats, days) if now is None else now
    first = select(from_epoch(now - as_double(days) * DAY).label("at"))
    start = select(materialized(first, "window_start")).scalar_subquery()
    interests = of_ratings(stats, ratings).interest, event_interests.c.interest
    recent = union_all(
        *(
            select(time.table.c.item_id, interest.label("interest")).where(
                time > start, time <= a_day_ahead()
            )
            for time, interest in zip(TIMES, interests, strict=True)
        )
    ).subquery("recent")
    return (
        select(recent.c.item_id, func.sum(recent.c.interest).label("score"))
        .where(is_liked(recent.c.interest))
        .group_by(recent.c.item_id)
    )

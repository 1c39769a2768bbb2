"""The few numbers about the whole database that formulas use."""

from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import (
    Connection,
    Double,
    FromClause,
    case,
    cast,
    func,
    literal,
    null,
    select,
    union_all,
)

from tastesim.storage.dialects import (
    Expression,
    a_day_ahead,
    as_double,
    constant,
    epoch_seconds,
    materialized,
)
from tastesim.storage.scale import scale_low, scale_span
from tastesim.storage.schema.tables import (
    event_interests,
    events,
    item_totals,
    ratings,
    settings,
    user_totals,
)

SPARSE_BELOW = 10  # Data is sparse if users have fewer items than this on average.
USERS_COUNTED = 10_000  # That average is over this many, so that its cost has a limit.
TIMES = (ratings.c.rated_at, event_interests.c.latest_at)


@dataclass(frozen=True, eq=False)
class GlobalStats:
    """In `LIVE_STATS` these are subqueries, so that an answer is always current."""

    likes: Expression
    has_events: Expression
    low: Expression
    span: Expression  # It is NULL where the scale has no width, as with likes.
    mean: Expression
    mean_raters: Expression
    sparse: Expression
    neighbors: Expression
    newest: Expression  # The time of the newest row, in seconds, or NULL.

    def z(self, rating: Expression) -> Expression:
        """A rating's position on the scale, from 0 to 1."""
        return func.coalesce((rating - self.low) / self.span, 1, type_=Double)

    def popularity(self, totals: FromClause) -> Expression:
        """The sum of z over an item's ratings, and of the interest in its events."""
        count = as_double(totals.c.ratings)
        rated = func.coalesce((totals.c.total - count * self.low) / self.span, count, type_=Double)
        return rated + totals.c.interest


def read_stats(connection: Connection) -> GlobalStats:
    """The present values as constants, which spare a batch many subqueries."""
    query = select(
        *(getattr(LIVE_STATS, each.name).label(each.name) for each in fields(LIVE_STATS))
    )

    def written(value: Any) -> Expression:
        if value is None:
            return cast(null(), Double)
        return constant(value) if isinstance(value, float) else literal(value)

    return GlobalStats(*map(written, connection.execute(query).one()))


def _live() -> GlobalStats:
    def one(value: Expression) -> Expression:
        return select(value).correlate(None).scalar_subquery()

    sizes = select((user_totals.c.ratings + user_totals.c.event_pairs).label("pairs"))
    counted = sizes.order_by(user_totals.c.user_id).limit(USERS_COUNTED).subquery("counted")
    density = select((func.coalesce(func.avg(counted.c.pairs), 0) < SPARSE_BELOW).label("sparse"))
    rated = as_double(func.nullif(item_totals.c.ratings, 0))
    means = func.sum(item_totals.c.total) / func.sum(rated), func.avg(rated, type_=Double)
    # Both read every item, which a statement then does once, however often it uses them.
    overall = materialized(select(means[0].label("rating"), means[1].label("raters")), "overall").c
    sparse = one(materialized(density, "density").c.sparse)
    newest = (select(func.max(time).label("at")).where(time <= a_day_ahead()) for time in TIMES)
    return GlobalStats(
        likes=one(settings.c.likes),
        has_events=select(events.c.id).correlate(None).exists(),
        low=scale_low(),
        span=scale_span(),
        mean=one(overall.rating),
        mean_raters=one(overall.raters),
        sparse=sparse,
        neighbors=func.coalesce(one(settings.c.neighbors), case((sparse, 200), else_=100)),
        newest=one(epoch_seconds(func.max(union_all(*newest).subquery("newest").c.at))),
    )


LIVE_STATS = _live()


def mostly_events() -> Expression:
    """Whether more pairs have events than have a rating, as in a shop with a few reviews.

    Questions that usually go by ratings alone then go by both.
    """
    event_pairs = select(func.sum(item_totals.c.event_pairs)).correlate(None).scalar_subquery()
    rated = select(settings.c.stored_ratings).correlate(None).scalar_subquery()
    return case((LIVE_STATS.has_events, func.coalesce(event_pairs, 0)), else_=0) > rated

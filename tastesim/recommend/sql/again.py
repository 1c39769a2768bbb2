"""`again`: what a user has consumed, by how likely they are to want it once more.

    score = interest · Σ 0.5^(age / 180 days) over the times they had it · (1 + trend)^0.35

The constants gave the best nDCG@10 over four validation cuts of the Online Retail orders. A
half-life of 365 days, a trend of 28 days or a power of 0.25 is within 1% of them.
"""

from dataclasses import replace

from sqlalchemy import Double, FromClause, case, func, literal, select

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import is_liked
from tastesim.recommend.sql.reasons import own_item, you_did
from tastesim.recommend.sql.subjects import Subjects
from tastesim.recommend.sql.terms import Edges, Method, Scorer, ScoreTerms
from tastesim.recommend.sql.trending import data_now, trend_scores
from tastesim.storage.dialects import (
    Expression,
    Query,
    as_double,
    as_text,
    constant,
    epoch_seconds,
    greatest,
    least,
    materialized,
    ordered_join,
)
from tastesim.storage.schema.tables import event_kinds, events, items

HALF_LIFE = 180 * 86_400  # seconds
TREND_DAYS = 14
TREND_POWER = 0.35
_MOST_HALVINGS = 20  # so that an old or misdated row is still listed


def again(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms:
    now = data_now(stats, literal(TREND_DAYS))
    own = subjects.interests(stats, "kind", "consumed", "at").subquery("mine")
    times = _times_had(subjects, now).subquery("times_had")
    trend = trend_scores(stats, literal(TREND_DAYS), now).subquery("trend")
    # A rating counts as having had the item once.
    worth = greatest(
        func.coalesce(times.c.worth, 0), _decayed(own.c.at, now) * _one_if(own.c.kind.is_(None))
    )
    rising = func.power(1 + func.coalesce(trend.c.score, 0), constant(TREND_POWER), type_=Double)
    liked = is_liked(own.c.interest).label("liked")
    sources = (
        select(*subjects.keys(own), own.c.item_id.label("source_id"), liked, own.c.rating)
        .add_columns(own.c.kind, (own.c.interest * worth * rising).label("strength"))
        .outerjoin_from(own, times, subjects.same(own, times) & (times.c.item_id == own.c.item_id))
        .outerjoin(trend, trend.c.item_id == own.c.item_id)
        .where(own.c.consumed)
    )
    had = materialized(sources, "had")
    edges = Edges(had, had.c.source_id, had.c.strength, had.c.liked, had.c.rating, had.c.kind)
    return ScoreTerms(subjects, items, had, edges)


def _one_if(test: Expression) -> Expression:
    return case((test, constant(1)), else_=constant(0))


def _decayed(at: Expression, now: Expression) -> Expression:
    """The weight of a time, which halves with each `HALF_LIFE`. A missing time counts as now."""
    halvings = func.coalesce(as_double(now - at) / constant(HALF_LIFE), 0)
    return func.power(constant(0.5), least(greatest(halvings, 0), _MOST_HALVINGS), type_=Double)


def _times_had(subjects: Subjects, now: Expression) -> Query:
    """For each pair, its consuming events, weighted by age, less the share that was refunded."""
    row, kind, counted = events.c, event_kinds.alias("its_kind"), event_kinds.alias("counted")
    # An event counts as its own kind, or against the kind that it cancels.
    rows = ordered_join(events, kind, kind.c.kind == row.kind)
    rows = ordered_join(rows, counted, counted.c.kind == func.coalesce(kind.c.cancels, row.kind))
    adds = _one_if(kind.c.cancels.is_(None))
    taken = func.sum(row.amount * (1 - adds)) / func.nullif(
        func.sum(row.amount * adds), 0, type_=Double
    )
    decayed = func.sum(adds * _decayed(epoch_seconds(row.occurred_at), now))
    worth = decayed * greatest(1 - func.coalesce(taken, 0), 0)
    return (
        select(row.user_id.label("subject_id"), row.item_id, worth.label("worth"))
        .select_from(rows)
        .where(subjects.covers(row.user_id) if subjects.id is None else row.user_id == subjects.id)
        .where(counted.c.consumes, counted.c.weight > 0)
        .group_by(row.user_id, row.item_id)
    )


def _reason(stats: GlobalStats, subjects: Subjects, rows: FromClause) -> Query:
    source = replace(own_item(stats, subjects, rows), label=literal("it"))
    row = events.c
    same = row.user_id == subjects.of(rows), row.item_id == rows.c.item_id, row.kind == source.kind
    count = select(func.count()).where(*same).correlate_except(events).scalar_subquery()
    counted = select(rows, you_did(stats, source).label("did"), count.label("times"))
    told = counted.select_from(source.rows).subquery("told")
    often = case(
        (told.c.times > 1, literal(" ").concat(as_text(told.c.times)).concat(" times")), else_=""
    )
    return select(told, told.c.did.concat(often).label("because"))


AGAIN = Method("again", "Once more", 0, again, _reason, filled=False, repeats=True)

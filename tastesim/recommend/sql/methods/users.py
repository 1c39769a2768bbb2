"""User-based kNN: what many similar users liked.

The powers, the damping and the numbers of neighbours were tuned for nDCG@10 on held-out MovieLens
and MovieTweetings ratings.
"""

from sqlalchemy import Double, case, func, select

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import pairs_in
from tastesim.recommend.sql.metrics import affinity
from tastesim.recommend.sql.neighbors import closest, measured
from tastesim.recommend.sql.reasons import by_similar_people
from tastesim.recommend.sql.subjects import Subjects, comparable
from tastesim.recommend.sql.terms import Method, Scorer, ScoreTerms, their_interests
from tastesim.storage.dialects import as_double, constant, materialized
from tastesim.storage.schema import tables


def users(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms:
    """Σ w·z^1.5 / Σ w / raters^0.1 over the closest users by affinity.

    Where users have few ratings, one shared item proves little, so more of them count and a short
    history counts for less.
    """
    metric = affinity(case((stats.sparse, 20), else_=0))
    others = measured(stats, subjects, metric, implicit=True, bounded=True).cte("measured")
    near = closest(subjects, metric, others, stats.neighbors).cte("closest")
    weight = func.power(near.c.value, case((stats.sparse, 3), else_=2), type_=Double)
    share = weight / func.sum(weight).over(partition_by=subjects.keys(near) or None)
    chosen = select(
        *subjects.keys(near), near.c.other_id.label("source_id"), share.label("strength")
    )
    sources = materialized(chosen.where(comparable(near.c.value) > 0), "neighbors")
    edges = their_interests(stats, sources, lambda z: func.power(z, constant(1.5), type_=Double))
    raters = as_double(pairs_in(tables.item_totals))
    factor = func.power(raters, constant(-0.1), type_=Double)
    return ScoreTerms(subjects, tables.users, sources, edges, tables.item_totals, factor)


METHOD = Method(
    "users",
    "Many people",
    position=2,
    terms=users,
    reason=by_similar_people,
    by_people=True,
    tuning={"neighbors": (20, 50, 400)},
)

"""User-based kNN: what many similar users liked."""

from sqlalchemy import Double, case, func, select

from tastesim.scoring.global_stats import GlobalStats
from tastesim.scoring.metrics import affinity
from tastesim.scoring.neighbors import closest
from tastesim.scoring.subjects import Subjects, comparable
from tastesim.scoring.terms import Method, Scorer, ScoreTerms, by_neighbors
from tastesim.storage.dialects import (
    as_double,
    constant,
    materialized,
)
from tastesim.storage.schema import tables


def users(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms:
    """Σ w·z^1.5 / Σ w / raters^0.1 over the closest users by affinity.

    Where users have few ratings, one shared item proves little, so more of them vote and a short
    history counts for less.
    """
    metric = affinity(case((stats.sparse, 20), else_=0))
    near = closest(stats, subjects, metric, stats.neighbors, None).cte("closest")
    weight = func.power(near.c.value, case((stats.sparse, 3), else_=2), type_=Double)
    share = weight / func.sum(weight).over(partition_by=subjects.keys(near) or None)
    chosen = select(
        *subjects.keys(near), near.c.other_id.label("source_id"), share.label("strength")
    )
    sources = materialized(chosen.where(comparable(near.c.value) > 0), "neighbors")
    return by_neighbors(
        subjects,
        sources,
        lambda rating: func.power(stats.z(rating), constant(1.5), type_=Double),
        factor=func.power(as_double(tables.item_totals.c.ratings), constant(-0.1), type_=Double),
    )


METHOD = Method(
    "users", "Many people", 2, users, by_people=True, tuning={"neighbors": (20, 50, 400)}
)

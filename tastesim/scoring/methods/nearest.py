"""The textbook rule: what the closest users rated."""

from sqlalchemy import literal, select

from tastesim.scoring.global_stats import GlobalStats
from tastesim.scoring.neighbors import closest
from tastesim.scoring.subjects import Subjects, comparable
from tastesim.scoring.terms import Method, Scorer, ScoreTerms, by_neighbors
from tastesim.storage.dialects import (
    constant,
    materialized,
)


def nearest(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms:
    """The mean rating of the k closest users, weighted by similarity or by 1 / (1 + distance)."""
    min_shared = None if scorer.min_shared is None else literal(scorer.min_shared)
    near = closest(stats, subjects, scorer.metric, literal(scorer.k), min_shared).cte("closest")
    chosen = select(*subjects.keys(near), near.c.other_id.label("source_id"))
    if scorer.k == 1:
        strength = constant(1)
    elif scorer.metric.smaller_is_closer:
        strength = constant(1) / (1 + near.c.value)
    else:
        strength, chosen = near.c.value, chosen.where(comparable(near.c.value) > 0)
    sources = materialized(chosen.add_columns(strength.label("strength")), "neighbors")
    return by_neighbors(subjects, sources, lambda rating: rating, averaged=True)


METHOD = Method(
    "nearest",
    "Nearest person",
    1,
    nearest,
    by_people=True,
    filled=False,
    options=("metric", "k", "min_shared"),
)

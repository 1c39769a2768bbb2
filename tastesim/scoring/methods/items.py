"""Item-based collaborative filtering, with the weights that `train` stored."""

from sqlalchemy import Double, func, select

from tastesim.scoring.global_stats import GlobalStats
from tastesim.scoring.subjects import Subjects
from tastesim.scoring.terms import Method, Scorer, ScoreTerms
from tastesim.storage.dialects import (
    as_double,
    greatest,
    least,
    materialized,
)
from tastesim.storage.schema import tables


def items(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms:
    """n / (n + 20) · Σ z^power·weight over the user's n ratings, plus the item's learned prior.

    The prior is popularity, which so counts most for a newcomer.
    """
    own = subjects.rated().subquery("mine")
    z = least(greatest(stats.z(own.c.rating), 0), 1)  # a visitor may rate off the scale
    power = select(tables.item_curve.c.power).scalar_subquery()
    count = as_double(subjects.totals.c.ratings)
    sources = materialized(
        select(
            *subjects.keys(own),
            own.c.shared_id.label("source_id"),
            own.c.rating,
            (func.power(z, power, type_=Double) * count / (count + 20)).label("strength"),
        ).join_from(own, subjects.totals, subjects.totals.c.user_id == own.c.subject_id),
        "rated",
    )
    weights = tables.item_weights
    return ScoreTerms(
        subjects=subjects,
        source_table=tables.items,
        sources=sources,
        edges=weights,
        edge_source=weights.c.source_id,
        edge_target=weights.c.target_id,
        rating=sources.c.rating,
        term=sources.c.strength * weights.c.weight,
        per_item=tables.item_priors,
        bonus=tables.item_priors.c.prior,
    )


METHOD = Method(
    "items",
    "Trained model",
    3,
    items,
    needs_model=True,
    tuning={"regularization": (0.25, 0.5, 2, 4)},
)

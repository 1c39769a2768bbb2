"""Item-based collaborative filtering, with the weights that `train` stored."""

from sqlalchemy import Double, func, select

from tastesim.scoring.global_stats import GlobalStats
from tastesim.scoring.interests import pairs_in
from tastesim.scoring.reasons import by_own_item
from tastesim.scoring.subjects import Subjects
from tastesim.scoring.terms import Method, Scorer, ScoreTerms, weighted
from tastesim.storage.dialects import as_double, materialized
from tastesim.storage.schema import tables


def items(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms:
    """n / (n + 20) · Σ z^power·weight over the user's n items, plus the item's learned prior.

    The prior is popularity, which so counts most for a newcomer.
    """
    own, totals = subjects.interests(stats, timed=False).subquery("mine"), subjects.totals
    power = select(tables.item_curve.c.power).scalar_subquery()
    count = as_double(pairs_in(totals))
    strength = func.power(own.c.interest, power, type_=Double) * count / (count + 20)
    sources = materialized(
        select(
            *subjects.keys(own),
            own.c.item_id.label("source_id"),
            own.c.liked,
            own.c.rating,
            own.c.kind,
            strength.label("strength"),
        ).join_from(own, totals, totals.c.user_id == own.c.subject_id),
        "rated",
    )
    row, priors = tables.item_weights.c, tables.item_priors
    edges = weighted(
        sources, tables.item_weights, row.source_id, row.target_id, (sources.c.strength, row.weight)
    )
    bonuses = {"popularity": priors.c.prior}
    return ScoreTerms(subjects, tables.items, sources, (edges,), priors, bonuses=bonuses)


METHOD = Method(
    "items",
    "Trained model",
    position=3,
    terms=items,
    reason=by_own_item,
    needs_model=True,
    tuning={"regularization": (0.25, 0.5, 2, 4)},
)

"""The textbook rule: what the closest users rated."""

from sqlalchemy import CTE, Double, case, func, literal, select, true

from tastesim.recommend.sql.global_stats import GlobalStats
from tastesim.recommend.sql.interests import of_ratings
from tastesim.recommend.sql.neighbors import closest, measured
from tastesim.recommend.sql.reasons import by_nearest_person
from tastesim.recommend.sql.subjects import Subjects, comparable
from tastesim.recommend.sql.terms import Edges, Method, Scorer, ScoreTerms, their_interests
from tastesim.storage.dialects import constant, greatest, materialized, ordered_join
from tastesim.storage.schema.tables import item_totals, ratings, settings, users


def nearest(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> ScoreTerms:
    """The mean rating of the k closest users, weighted by similarity or by 1 / (1 + distance).

    A mean of likes is always 1, so with likes or events the score is the share of the k weights.
    """
    sources = _neighbors(stats, subjects, scorer)
    if scorer.implicit:
        edges = their_interests(stats, sources, lambda interest: interest)
        return ScoreTerms(subjects, users, sources, edges, per_item=item_totals)
    theirs = of_ratings(stats, ratings.alias("theirs"))
    term = sources.c.strength * theirs.rating
    largest = greatest(func.abs(stats.low), func.abs(stats.low + func.coalesce(stats.span, 0)))
    edges = Edges(
        rows=ordered_join(sources, theirs.table, theirs.table.c.user_id == sources.c.source_id),
        target=theirs.table.c.item_id,
        term=term,
        liked=true(),
        rating=theirs.rating,
        kind=theirs.kind,
        interest=theirs.interest,
        prominence=2 + func.coalesce(term / func.nullif(largest, 0, type_=Double), 0),
    )
    return ScoreTerms(subjects, users, sources, edges, averaged=True)


def _neighbors(stats: GlobalStats, subjects: Subjects, scorer: Scorer) -> CTE:
    metric = scorer.metric
    least = None if scorer.min_shared is None else literal(scorer.min_shared)
    values = measured(stats, subjects, metric, min_shared=least, implicit=scorer.implicit)
    others = values.cte("measured")
    first = []
    if scorer.automatic:  # Someone who shares one item is too often at distance 0 by chance.
        is_auto = select(settings.c.method).correlate(None).scalar_subquery().is_(None)
        first = [case(((others.c.shared == 1) & is_auto, 1), else_=0)]
    near = closest(subjects, metric, others, literal(scorer.k), *first).cte("closest")
    chosen = select(*subjects.keys(near), near.c.other_id.label("source_id"))
    if scorer.k == 1:
        strength = constant(1)
    elif metric.smaller_is_closer:
        strength = constant(1) / (1 + near.c.value)
    else:
        strength, chosen = near.c.value, chosen.where(comparable(near.c.value) > 0)
    if scorer.implicit and scorer.k > 1:
        strength /= func.sum(strength).over(partition_by=subjects.keys(near) or None)
    return materialized(chosen.add_columns(strength.label("strength")), "neighbors")


METHOD = Method(
    "nearest",
    "Nearest person",
    position=1,
    terms=nearest,
    reason=by_nearest_person,
    names_people=True,
    by_people=True,
    filled=False,
    options=("metric", "k", "min_shared"),
)

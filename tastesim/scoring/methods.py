"""How each method scores an item.

Every method is a vote. Its voices (a user's neighbours, or the items that they rated) each reach
items through links (those neighbours' ratings, or learned weights), and an item's score is

    factor * sum of the terms that reach it + bonus

Lists, explanations and groups are built from that one form.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import CTE, Double, FromClause, Table, case, exists, func, literal, select

from tastesim.scoring.global_stats import GlobalStats
from tastesim.scoring.metrics import METRICS, Metric, affinity
from tastesim.scoring.neighbors import closest
from tastesim.scoring.subjects import Subjects, comparable
from tastesim.storage.dialects import (
    Expression,
    as_double,
    constant,
    greatest,
    least,
    materialized,
    ordered_join,
)
from tastesim.storage.scale import has_ratings
from tastesim.storage.schema import tables

NEAREST_BELOW = 100  # ratings
STALE_FROM = 0.1  # of the ratings changed since `train`


@dataclass(frozen=True)
class Plan:
    """A method by its real name, never `auto`. The rest is for `nearest`."""

    method: str
    metric: Metric = METRICS["manhattan"]
    k: int = 1
    min_shared: int | None = None


@dataclass(frozen=True, eq=False)
class ScoreTerms:
    subjects: Subjects
    source_table: Table  # what the voices are: users or items
    sources: CTE  # source_id, strength
    edges: FromClause
    edge_source: Expression
    edge_target: Expression
    rating: Expression  # the rating behind a term
    term: Expression
    per_item: FromClause  # the table that factor and bonus read
    factor: Expression | None = None
    bonus: Expression | None = None
    averaged: bool = False  # a mean rating, whose sign says nothing, and not a weight of evidence

    def joined(self) -> FromClause:
        return ordered_join(self.sources, self.edges, self.edge_source == self.sources.c.source_id)

    def tally(self, only: Expression | None = None) -> "Tally":
        keys = self.subjects.keys(self.sources)
        summed = (
            select(*keys, self.edge_target.label("item_id"), func.sum(self.term).label("total"))
            .select_from(self.joined())
            .group_by(*keys, self.edge_target)
        )
        if self.averaged:
            summed = summed.add_columns(func.sum(self.sources.c.strength).label("strength"))
        if only is not None:
            summed = summed.where(self.edge_target == only)
        sums = summed.cte("votes")
        factor = constant(1) / sums.c.strength if self.averaged else self.factor
        score = sums.c.total if factor is None else sums.c.total * factor
        return Tally(
            sums,
            ordered_join(sums, self.per_item, self.per_item.c.item_id == sums.c.item_id),
            [] if self.averaged else [sums.c.total > constant(1e-12)],
            constant(1) if factor is None else factor,
            score if self.bonus is None else score + self.bonus,
        )


@dataclass(frozen=True, eq=False)
class Tally:
    sums: CTE  # item_id, total
    rows: FromClause
    in_favour: list[Expression]
    factor: Expression
    score: Expression


def nearest(stats: GlobalStats, subjects: Subjects, plan: Plan) -> ScoreTerms:
    """The mean rating of the k closest users, weighted by similarity or by 1 / (1 + distance)."""
    min_shared = None if plan.min_shared is None else literal(plan.min_shared)
    near = closest(stats, subjects, plan.metric, literal(plan.k), min_shared).cte("closest")
    chosen = select(*subjects.keys(near), near.c.other_id.label("source_id"))
    if plan.k == 1:
        strength = constant(1)
    elif plan.metric.smaller_is_closer:
        strength = constant(1) / (1 + near.c.value)
    else:
        strength, chosen = near.c.value, chosen.where(comparable(near.c.value) > 0)
    sources = materialized(chosen.add_columns(strength.label("strength")), "neighbors")
    return _by_neighbors(subjects, sources, lambda rating: rating, averaged=True)


def users(stats: GlobalStats, subjects: Subjects, plan: Plan) -> ScoreTerms:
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
    return _by_neighbors(
        subjects,
        sources,
        lambda rating: func.power(stats.z(rating), constant(1.5), type_=Double),
        factor=func.power(as_double(tables.item_totals.c.ratings), constant(-0.1), type_=Double),
    )


def _by_neighbors(
    subjects: Subjects,
    sources: CTE,
    worth: Callable[[Expression], Expression],
    *,
    factor: Expression | None = None,
    averaged: bool = False,
) -> ScoreTerms:
    theirs = tables.ratings.alias("theirs")
    return ScoreTerms(
        subjects=subjects,
        source_table=tables.users,
        sources=sources,
        edges=theirs,
        edge_source=theirs.c.user_id,
        edge_target=theirs.c.item_id,
        rating=theirs.c.rating,
        term=sources.c.strength * worth(theirs.c.rating),
        per_item=tables.item_totals,
        factor=factor,
        averaged=averaged,
    )


def items(stats: GlobalStats, subjects: Subjects, plan: Plan) -> ScoreTerms:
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


_VOTES = {"nearest": nearest, "users": users, "items": items}


def terms_for(stats: GlobalStats, subjects: Subjects, plan: Plan) -> ScoreTerms | None:
    """None for `popular`, which is the fill alone."""
    return None if plan.method == "popular" else _VOTES[plan.method](stats, subjects, plan)


def is_filled(plan: Plan) -> bool:
    """Whether popular items make up a short list."""
    return plan.method != "nearest"


def is_trained(model: str) -> Expression:
    return exists().where(tables.models.c.name == model)


def automatic_method() -> Expression:
    """What `auto` stands for. It is SQL because any client's write can change it."""
    by_data = case(
        (~has_ratings(NEAREST_BELOW), "nearest"), (is_trained("items"), "items"), else_="users"
    )
    return func.coalesce(select(tables.settings.c.method).scalar_subquery(), by_data)

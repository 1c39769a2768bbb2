"""How each method scores an item.

Every method is a vote. Its voices (a user's neighbours, or the items that they rated) each reach
items through links (those neighbours' ratings, or learned weights), and an item's score is

    factor * sum of the terms that reach it + bonus

Lists, explanations and groups are built from that one form.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import CTE, Double, FromClause, Table, case, exists, func, literal, select

from tastesim.scoring.facts import Facts
from tastesim.scoring.metrics import METRICS, Metric, affinity
from tastesim.scoring.neighbors import closest
from tastesim.scoring.whom import Whom, comparable
from tastesim.storage import tables
from tastesim.storage.dialects import (
    Expression,
    computed_once,
    constant,
    greatest,
    least,
    real,
    then,
)
from tastesim.storage.scale import has_ratings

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
class Vote:
    whom: Whom
    sources: Table  # what the voices are: users or items
    voices: CTE  # source_id, strength
    links: FromClause
    link_source: Expression
    link_item: Expression
    rating: Expression  # the rating behind a term
    term: Expression
    per_item: FromClause  # the table that factor and bonus read
    factor: Expression | None = None
    bonus: Expression | None = None
    averaged: bool = False  # a mean rating, whose sign says nothing, and not a weight of evidence

    def terms(self) -> FromClause:
        return then(self.voices, self.links, self.link_source == self.voices.c.source_id)

    def tally(self, only: Expression | None = None) -> "Tally":
        keys = self.whom.keys(self.voices)
        summed = (
            select(*keys, self.link_item.label("item_id"), func.sum(self.term).label("total"))
            .select_from(self.terms())
            .group_by(*keys, self.link_item)
        )
        if self.averaged:
            summed = summed.add_columns(func.sum(self.voices.c.strength).label("strength"))
        if only is not None:
            summed = summed.where(self.link_item == only)
        sums = summed.cte("votes")
        factor = constant(1) / sums.c.strength if self.averaged else self.factor
        score = sums.c.total if factor is None else sums.c.total * factor
        return Tally(
            sums,
            then(sums, self.per_item, self.per_item.c.item_id == sums.c.item_id),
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


def nearest(facts: Facts, whom: Whom, plan: Plan) -> Vote:
    """The mean rating of the k closest users, weighted by similarity or by 1 / (1 + distance)."""
    min_shared = None if plan.min_shared is None else literal(plan.min_shared)
    near = closest(facts, whom, plan.metric, literal(plan.k), min_shared).cte("closest")
    chosen = select(*whom.keys(near), near.c.other_id.label("source_id"))
    if plan.k == 1:
        strength = constant(1)
    elif plan.metric.smaller_is_closer:
        strength = constant(1) / (1 + near.c.value)
    else:
        strength, chosen = near.c.value, chosen.where(comparable(near.c.value) > 0)
    voices = computed_once(chosen.add_columns(strength.label("strength")), "neighbors")
    return _by_neighbors(whom, voices, lambda rating: rating, averaged=True)


def users(facts: Facts, whom: Whom, plan: Plan) -> Vote:
    """Σ w·z^1.5 / Σ w / raters^0.1 over the closest users by affinity.

    Where users have few ratings, one shared item proves little, so more of them vote and a short
    history counts for less.
    """
    metric = affinity(case((facts.sparse, 20), else_=0))
    near = closest(facts, whom, metric, facts.neighbors, None).cte("closest")
    weight = func.power(near.c.value, case((facts.sparse, 3), else_=2), type_=Double)
    share = weight / func.sum(weight).over(partition_by=whom.keys(near) or None)
    chosen = select(*whom.keys(near), near.c.other_id.label("source_id"), share.label("strength"))
    voices = computed_once(chosen.where(comparable(near.c.value) > 0), "neighbors")
    return _by_neighbors(
        whom,
        voices,
        lambda rating: func.power(facts.z(rating), constant(1.5), type_=Double),
        factor=func.power(real(tables.item_totals.c.ratings), constant(-0.1), type_=Double),
    )


def _by_neighbors(
    whom: Whom,
    voices: CTE,
    worth: Callable[[Expression], Expression],
    *,
    factor: Expression | None = None,
    averaged: bool = False,
) -> Vote:
    theirs = tables.ratings.alias("theirs")
    return Vote(
        whom=whom,
        sources=tables.users,
        voices=voices,
        links=theirs,
        link_source=theirs.c.user_id,
        link_item=theirs.c.item_id,
        rating=theirs.c.rating,
        term=voices.c.strength * worth(theirs.c.rating),
        per_item=tables.item_totals,
        factor=factor,
        averaged=averaged,
    )


def items(facts: Facts, whom: Whom, plan: Plan) -> Vote:
    """n / (n + 20) · Σ z^power·weight over the user's n ratings, plus the item's learned prior.

    The prior is popularity, which so counts most for a newcomer.
    """
    own = whom.rated().subquery("mine")
    z = least(greatest(facts.z(own.c.rating), 0), 1)  # a visitor may rate off the scale
    power = select(tables.item_curve.c.power).scalar_subquery()
    count = real(whom.totals.c.ratings)
    voices = computed_once(
        select(
            *whom.keys(own),
            own.c.shared_id.label("source_id"),
            own.c.rating,
            (func.power(z, power, type_=Double) * count / (count + 20)).label("strength"),
        ).join_from(own, whom.totals, whom.totals.c.user_id == own.c.whose),
        "rated",
    )
    weights = tables.item_weights
    return Vote(
        whom=whom,
        sources=tables.items,
        voices=voices,
        links=weights,
        link_source=weights.c.source_id,
        link_item=weights.c.target_id,
        rating=voices.c.rating,
        term=voices.c.strength * weights.c.weight,
        per_item=tables.item_priors,
        bonus=tables.item_priors.c.prior,
    )


_VOTES = {"nearest": nearest, "users": users, "items": items}


def vote_for(facts: Facts, whom: Whom, plan: Plan) -> Vote | None:
    """None for `popular`, which is the fill alone."""
    return None if plan.method == "popular" else _VOTES[plan.method](facts, whom, plan)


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

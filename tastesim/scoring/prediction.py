"""Predicted ratings. One statement serves one pair and many.

Every predictor starts from the baseline, which also stands in, by name, where it has no evidence.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import CTE, Double, FromClause, Integer, bindparam, case, func, literal, select

from tastesim.scoring.facts import Facts
from tastesim.scoring.metrics import METRICS, Metric
from tastesim.scoring.neighbors import measured
from tastesim.scoring.whom import Whom, comparable
from tastesim.storage.dialects import (
    Expression,
    Query,
    computed_once,
    constant,
    greatest,
    least,
    real,
    then,
)
from tastesim.storage.tables import (
    item_totals,
    predictor_factors,
    predictor_items,
    ratings,
    user_totals,
)

# Each of these counts as so many ratings' worth of "nothing special".
ITEM_DAMPING = 5
USER_DAMPING = 4
SHRINKAGE = 50
NEIGHBOR_DAMPING = 0.2


@dataclass(frozen=True, eq=False)
class Asked:
    """`pairs` has `place`, `whose` and `item_id`; an id of 0 stands for an unknown name."""

    facts: Facts
    whom: Whom
    pairs: CTE


@dataclass(frozen=True, eq=False)
class Predictor:
    """`evidence` yields `place`, `value` and `support` for the pairs that it knows about."""

    evidence: Callable[[Asked], Query]
    rating: Callable[[Facts, Expression, Expression], Expression]  # of the baseline and the value


def one_pair() -> Query:
    return select(
        literal(0).label("place"),
        bindparam("subject", type_=Integer).label("whose"),
        bindparam("item", type_=Integer).label("item_id"),
    )


def _bias(totals: FromClause, mean: Expression, damping: float) -> Expression:
    count = real(totals.c.ratings)
    return (totals.c.total - count * mean) / (count + damping)


def _on_scale(facts: Facts, rating: Expression) -> Expression:
    high = facts.low + func.coalesce(facts.span, 0)
    clamped: Expression = least(greatest(rating, facts.low), high)
    return clamped


def _baselines(asked: Asked) -> Query:
    """The mean, plus how far the item lies above it, plus how far the user rates above items."""
    facts, whom, pairs = asked.facts, asked.whom, asked.pairs
    own = whom.rated().subquery("mine")
    item_bias = _bias(item_totals, facts.mean, ITEM_DAMPING)
    above = func.sum(own.c.rating - facts.mean - item_bias)
    habits = (
        select(
            own.c.whose,
            (above / (real(func.count()) + USER_DAMPING)).label("bias"),
            func.count().label("ratings"),
        )
        .select_from(then(own, item_totals, item_totals.c.item_id == own.c.shared_id))
        .group_by(own.c.whose)
        .cte("habits")
    )
    biases = func.coalesce(item_bias, 0, type_=Double) + func.coalesce(habits.c.bias, 0)
    fewer = least(func.coalesce(item_totals.c.ratings, 0), func.coalesce(habits.c.ratings, 0))
    return select(
        pairs.c.place, (facts.mean + biases).label("value"), fewer.label("support")
    ).select_from(
        pairs.outerjoin(item_totals, item_totals.c.item_id == pairs.c.item_id).outerjoin(
            habits, habits.c.whose == pairs.c.whose
        )
    )


def _raters(asked: Asked, metric: Metric) -> tuple[FromClause, CTE, FromClause]:
    """Each pair with the others who rated its item: the join, their measure, and their rating."""
    near = computed_once(measured(asked.facts, asked.whom, metric), "measured")
    pairs, theirs = asked.pairs, ratings.alias("raters")
    # `near` has no index, so it is read once and the ratings are searched.
    joined = then(
        then(pairs, near, asked.whom.same(near, pairs)),
        theirs,
        (theirs.c.user_id == near.c.other_id) & (theirs.c.item_id == pairs.c.item_id),
    )
    return joined, near, theirs


def _neighbors(asked: Asked) -> Query:
    """How far like-minded people rated the item above their own baselines."""
    joined, near, theirs = _raters(asked, METRICS["pearson"])
    mean, shared = asked.facts.mean, real(near.c.shared)
    agreement = near.c.value * shared / (shared + SHRINKAGE)
    weight = agreement * agreement
    expected = (
        mean + _bias(item_totals, mean, ITEM_DAMPING) + _bias(user_totals, mean, USER_DAMPING)
    )
    pull = func.sum(weight * (theirs.c.rating - expected))
    joined = then(joined, user_totals, user_totals.c.user_id == theirs.c.user_id)
    return (
        select(
            asked.pairs.c.place,
            (pull / (func.sum(weight) + constant(NEIGHBOR_DAMPING))).label("value"),
            func.count().label("support"),
        )
        .select_from(then(joined, item_totals, item_totals.c.item_id == theirs.c.item_id))
        .where(comparable(near.c.value) > 0)
        .group_by(asked.pairs.c.place)
    )


_LEAD = Metric("lead", False, lambda pair: {"total": func.sum(pair.a - pair.b)})


def _slope_one(asked: Asked) -> Query:
    """Weighted Slope One (Lemire and Maclachlan, 2005), summed by rater and not by item.

    It is the mean of r(v, item) - r(v, j) + r(user, j) over every other item j of the user's and
    everyone v who rated both.
    """
    joined, near, theirs = _raters(asked, _LEAD)
    pairs, own = asked.pairs, ratings.alias("own_rating")
    sums = (
        select(
            pairs,
            func.sum(real(near.c.shared) * theirs.c.rating + near.c.value).label("total"),
            func.sum(real(near.c.shared)).label("terms"),
        )
        .select_from(joined)
        .group_by(*pairs.c)
        .subquery("by_rater")
    )
    # If the user rated the item too, the terms with j = item go, and those with v = user come.
    # Each of these equals that rating.
    others = user_totals.c.ratings - item_totals.c.ratings
    more = case((own.c.rating.is_(None), 0), else_=others)
    terms = func.coalesce(sums.c.terms, 0, type_=Double) + more
    total = func.coalesce(sums.c.total, 0, type_=Double) + func.coalesce(more * own.c.rating, 0)
    return (
        select(pairs.c.place, (total / terms).label("value"), terms.label("support"))
        .select_from(
            pairs.join(user_totals, user_totals.c.user_id == pairs.c.whose)
            .join(item_totals, item_totals.c.item_id == pairs.c.item_id)
            .outerjoin(own, (own.c.user_id == pairs.c.whose) & (own.c.item_id == pairs.c.item_id))
            .outerjoin(sums, sums.c.place == pairs.c.place)
        )
        .where(terms > 0)
    )


def _tastes(asked: Asked) -> Query:
    """Each user's `habit`, and their `taste` on each learned factor, from their present ratings."""
    whom, factors = asked.whom, predictor_factors
    own = whom.rated().subquery("mine")
    gap, each_user = own.c.rating - predictor_items.c.expected, whom.keys(own) or None
    count = real(func.count().over(partition_by=each_user))
    habit = func.sum(gap).over(partition_by=each_user) / (count + USER_DAMPING)
    gaps = (
        select(own.c.whose, own.c.shared_id, gap.label("gap"), habit.label("habit"))
        .select_from(then(own, predictor_items, predictor_items.c.item_id == own.c.shared_id))
        .cte("gaps")
    )
    pull = func.sum((gaps.c.gap - gaps.c.habit) * factors.c.loading)
    return (
        select(
            gaps.c.whose,
            factors.c.factor,
            (pull / (1 + func.sum(factors.c.information))).label("taste"),
            func.max(gaps.c.habit).label("habit"),
            func.count().label("ratings"),
        )
        .select_from(then(gaps, factors, factors.c.item_id == gaps.c.shared_id))
        .group_by(gaps.c.whose, factors.c.factor)
    )


def _trained(asked: Asked) -> Query:
    """The item's expected rating, plus the user's habit, plus Σ taste·loading."""
    pairs, factors, tastes = asked.pairs, predictor_factors, _tastes(asked).cte("tastes")
    joined = then(pairs, tastes, tastes.c.whose == pairs.c.whose)
    same_factor = (factors.c.item_id == pairs.c.item_id) & (factors.c.factor == tastes.c.factor)
    joined = then(joined, factors, same_factor)
    for per_item in (predictor_items, item_totals):
        joined = then(joined, per_item, per_item.c.item_id == pairs.c.item_id)
    usual = func.max(predictor_items.c.expected + tastes.c.habit)
    return (
        select(
            pairs.c.place,
            (usual + func.sum(tastes.c.taste * factors.c.loading)).label("value"),
            func.max(least(tastes.c.ratings, item_totals.c.ratings)).label("support"),
        )
        .select_from(joined)
        .group_by(pairs.c.place)
    )


_PREDICTORS = {
    "trained": Predictor(_trained, lambda facts, base, rating: _on_scale(facts, rating)),
    "neighbors": Predictor(_neighbors, lambda facts, base, pull: _on_scale(facts, base + pull)),
    "slope-one": Predictor(_slope_one, lambda facts, base, rating: rating),
}


def predictions(facts: Facts, whom: Whom, pairs: Query, method: str) -> Query:
    """`place`, `predicted`, `support` and `method`. `whom` must cover the users of the pairs."""
    asked = Asked(facts, whom, pairs.cte("pairs"))
    base = _baselines(asked).cte("baselines")
    rows: FromClause = base
    predicted = _on_scale(facts, base.c.value)
    support: Expression = base.c.support
    label: Expression = literal("baseline")
    if method != "baseline":
        predictor = _PREDICTORS[method]
        found = predictor.evidence(asked).cte("evidence")
        rows, lacking = (
            base.outerjoin(found, found.c.place == base.c.place),
            found.c.place.is_(None),
        )
        rating = predictor.rating(facts, base.c.value, found.c.value)
        predicted, label = (
            case((lacking, predicted), else_=rating),
            case((lacking, label), else_=method),
        )
        support = func.coalesce(found.c.support, 0)
    return select(
        base.c.place,
        predicted.label("predicted"),
        support.cast(Integer).label("support"),
        label.label("method"),
    ).select_from(rows)

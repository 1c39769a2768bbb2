"""`predict`: the rating that a user would give an item. `predict_pairs.py` does many at once.

Every predictor starts from the baseline. Where it has no evidence, the answer is the baseline, and
says so. One statement serves one pair and many.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from sqlalchemy import (
    CTE,
    Connection,
    Double,
    FromClause,
    Integer,
    bindparam,
    case,
    func,
    literal,
    select,
)

from tastesim.errors import InputError, NotEnoughDataError, NotTrainedError, OptionError
from tastesim.messages import Message, command, hint, remarks
from tastesim.recommend.context import QueryContext
from tastesim.recommend.sql.global_stats import LIVE_STATS, GlobalStats
from tastesim.recommend.sql.methods import is_trained
from tastesim.recommend.sql.metrics import METRICS, Metric, Term
from tastesim.recommend.sql.neighbors import measured
from tastesim.recommend.sql.subjects import A_USER, Subjects, comparable
from tastesim.results import Rows
from tastesim.storage.dialects import (
    Expression,
    Query,
    as_double,
    constant,
    greatest,
    least,
    materialized,
    ordered_join,
)
from tastesim.storage.names.lookup import find_item, find_user
from tastesim.storage.scale import has_ratings
from tastesim.storage.schema.tables import (
    item_totals,
    items,
    predictor_factors,
    predictor_items,
    ratings,
    user_totals,
    users,
)
from tastesim.text import quoted

# Each of these pulls an estimate toward the average, as that many average ratings would.
ITEM_DAMPING = 5
USER_DAMPING = 4
SHRINKAGE = 50
NEIGHBOR_DAMPING = 0.2


@dataclass(frozen=True, eq=False)
class PairQuery:
    """`pairs` has `position`, `subject_id` and `item_id`; an id of 0 stands for an unknown name."""

    stats: GlobalStats
    subjects: Subjects
    pairs: CTE


@dataclass(frozen=True, eq=False)
class Predictor:
    """`evidence` yields `position`, `value` and `support` for the pairs that it knows about.

    `rating` makes the prediction from the baseline and that value.
    """

    evidence: Callable[[PairQuery], Query]
    rating: Callable[[GlobalStats, Expression, Expression], Expression]


def _one_pair() -> Query:
    return select(
        literal(0).label("position"),
        bindparam("subject", type_=Integer).label("subject_id"),
        bindparam("item", type_=Integer).label("item_id"),
    )


def _bias(totals: FromClause, mean: Expression, damping: float) -> Expression:
    count = as_double(totals.c.ratings)
    return (totals.c.total - count * mean) / (count + damping)


def _on_scale(stats: GlobalStats, rating: Expression) -> Expression:
    high = stats.low + func.coalesce(stats.span, 0)
    clamped: Expression = least(greatest(rating, stats.low), high)
    return clamped


def _baselines(query: PairQuery) -> Query:
    """The mean, plus how far the item lies above it, plus how far the user rates above items."""
    stats, subjects, pairs = query.stats, query.subjects, query.pairs
    own = subjects.rated().subquery("mine")
    item_bias = _bias(item_totals, stats.mean, ITEM_DAMPING)
    above = func.sum(own.c.rating - stats.mean - item_bias)
    user_biases = (
        select(
            own.c.subject_id,
            (above / (as_double(func.count()) + USER_DAMPING)).label("bias"),
            func.count().label("ratings"),
        )
        .select_from(ordered_join(own, item_totals, item_totals.c.item_id == own.c.shared_id))
        .group_by(own.c.subject_id)
        .cte("user_biases")
    )
    biases = func.coalesce(item_bias, 0, type_=Double) + func.coalesce(user_biases.c.bias, 0)
    fewer = least(func.coalesce(item_totals.c.ratings, 0), func.coalesce(user_biases.c.ratings, 0))
    return select(
        pairs.c.position, (stats.mean + biases).label("value"), fewer.label("support")
    ).select_from(
        pairs.outerjoin(item_totals, item_totals.c.item_id == pairs.c.item_id).outerjoin(
            user_biases, user_biases.c.subject_id == pairs.c.subject_id
        )
    )


def _raters(query: PairQuery, metric: Metric) -> tuple[FromClause, CTE, FromClause]:
    """Each pair with the others who rated its item: the join, their measure, and their rating."""
    near = materialized(measured(query.stats, query.subjects, metric), "measured")
    pairs, theirs = query.pairs, ratings.alias("raters")
    # `near` has no index, so it is read once and the ratings are searched.
    joined = ordered_join(
        ordered_join(pairs, near, query.subjects.same(near, pairs)),
        theirs,
        (theirs.c.user_id == near.c.other_id) & (theirs.c.item_id == pairs.c.item_id),
    )
    return joined, near, theirs


def _neighbors(query: PairQuery) -> Query:
    """How far like-minded people rated the item above their own baselines."""
    joined, near, theirs = _raters(query, METRICS["pearson"])
    mean, shared = query.stats.mean, as_double(near.c.shared)
    agreement = near.c.value * shared / (shared + SHRINKAGE)
    weight = agreement * agreement
    expected = (
        mean + _bias(item_totals, mean, ITEM_DAMPING) + _bias(user_totals, mean, USER_DAMPING)
    )
    pull = func.sum(weight * (theirs.c.rating - expected))
    joined = ordered_join(joined, user_totals, user_totals.c.user_id == theirs.c.user_id)
    return (
        select(
            query.pairs.c.position,
            (pull / (func.sum(weight) + constant(NEIGHBOR_DAMPING))).label("value"),
            func.count().label("support"),
        )
        .select_from(ordered_join(joined, item_totals, item_totals.c.item_id == theirs.c.item_id))
        .where(comparable(near.c.value) > 0)
        .group_by(query.pairs.c.position)
    )


_GAP = Term(lambda pair: pair.a - pair.b, "the signed difference")
_DEVIATION = Metric("deviation", False, _GAP, lambda pair: {"total": func.sum(_GAP.value(pair))})


def _slope_one(query: PairQuery) -> Query:
    """Weighted Slope One (Lemire and Maclachlan, 2005), summed by rater and not by item.

    It is the mean of r(v, item) - r(v, j) + r(user, j) over every other item j of the user's and
    everyone v who rated both.
    """
    joined, near, theirs = _raters(query, _DEVIATION)
    pairs, own = query.pairs, ratings.alias("own_rating")
    sums = (
        select(
            pairs,
            func.sum(as_double(near.c.shared) * theirs.c.rating + near.c.value).label("total"),
            func.sum(as_double(near.c.shared)).label("terms"),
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
        select(pairs.c.position, (total / terms).label("value"), terms.label("support"))
        .select_from(
            pairs.join(user_totals, user_totals.c.user_id == pairs.c.subject_id)
            .join(item_totals, item_totals.c.item_id == pairs.c.item_id)
            .outerjoin(
                own, (own.c.user_id == pairs.c.subject_id) & (own.c.item_id == pairs.c.item_id)
            )
            .outerjoin(sums, sums.c.position == pairs.c.position)
        )
        .where(terms > 0)
    )


def _user_factors(query: PairQuery) -> Query:
    """Each user's bias and factors, folded in from their present ratings."""
    subjects, factors = query.subjects, predictor_factors
    own = subjects.rated().subquery("mine")
    gap, each_user = own.c.rating - predictor_items.c.expected, subjects.keys(own) or None
    count = as_double(func.count().over(partition_by=each_user))
    user_bias = func.sum(gap).over(partition_by=each_user) / (count + USER_DAMPING)
    gaps = (
        select(own.c.subject_id, own.c.shared_id, gap.label("gap"), user_bias.label("user_bias"))
        .select_from(
            ordered_join(own, predictor_items, predictor_items.c.item_id == own.c.shared_id)
        )
        .cte("gaps")
    )
    pull = func.sum((gaps.c.gap - gaps.c.user_bias) * factors.c.loading)
    return (
        select(
            gaps.c.subject_id,
            factors.c.factor,
            (pull / (1 + func.sum(factors.c.information))).label("user_factors"),
            func.max(gaps.c.user_bias).label("user_bias"),
            func.count().label("ratings"),
        )
        .select_from(ordered_join(gaps, factors, factors.c.item_id == gaps.c.shared_id))
        .group_by(gaps.c.subject_id, factors.c.factor)
    )


def _trained(query: PairQuery) -> Query:
    """The item's expected rating, plus the user's bias, plus Σ user factor · loading."""
    pairs, factors, folded = query.pairs, predictor_factors, _user_factors(query).cte("folded")
    joined = ordered_join(pairs, folded, folded.c.subject_id == pairs.c.subject_id)
    same_factor = (factors.c.item_id == pairs.c.item_id) & (factors.c.factor == folded.c.factor)
    joined = ordered_join(joined, factors, same_factor)
    for per_item in (predictor_items, item_totals):
        joined = ordered_join(joined, per_item, per_item.c.item_id == pairs.c.item_id)
    usual = func.max(predictor_items.c.expected + folded.c.user_bias)
    return (
        select(
            pairs.c.position,
            (usual + func.sum(folded.c.user_factors * factors.c.loading)).label("value"),
            func.max(least(folded.c.ratings, item_totals.c.ratings)).label("support"),
        )
        .select_from(joined)
        .group_by(pairs.c.position)
    )


_PREDICTORS = {
    "trained": Predictor(_trained, lambda stats, base, rating: _on_scale(stats, rating)),
    "neighbors": Predictor(_neighbors, lambda stats, base, pull: _on_scale(stats, base + pull)),
    "slope-one": Predictor(_slope_one, lambda stats, base, rating: rating),
}


def predictions(stats: GlobalStats, subjects: Subjects, pairs: Query, method: str) -> Query:
    """`position`, `predicted`, `support` and `method`. `subjects` must cover the pairs' users."""
    query = PairQuery(stats, subjects, pairs.cte("pairs"))
    base = _baselines(query).cte("baselines")
    rows: FromClause = base
    predicted = _on_scale(stats, base.c.value)
    support: Expression = base.c.support
    label: Expression = literal("baseline")
    if method != "baseline":
        predictor = _PREDICTORS[method]
        found = predictor.evidence(query).cte("evidence")
        rows, lacking = (
            base.outerjoin(found, found.c.position == base.c.position),
            found.c.position.is_(None),
        )
        rating = predictor.rating(stats, base.c.value, found.c.value)
        predicted, label = (
            case((lacking, predicted), else_=rating),
            case((lacking, label), else_=method),
        )
        support = func.coalesce(found.c.support, 0)
    return select(
        base.c.position,
        predicted.label("predicted"),
        support.cast(Integer).label("support"),
        label.label("method"),
    ).select_from(rows)


PREDICTORS = ("default", "baseline", "neighbors", "trained", "slope-one")
ONLY_LIKES = Message(
    "This database holds likes or events, so there is no rating to predict.",
    hint("rank items with " + command("recommend"), "score one with " + command("explain")),
)
_NO_RATINGS = Message(
    "There are no ratings yet.", hint("add some with " + command("import_ratings"))
)
_TRAINING = command("train", predictor=True)


@dataclass(frozen=True, slots=True)
class Prediction:
    """`method` says how it was made: `baseline` where the one asked for had no evidence."""

    user_name: str
    item_name: str
    predicted: float
    support: int
    method: str

    def __float__(self) -> float:
        return self.predicted


def default_predictor(*, trained: bool) -> str:
    return "trained" if trained else "neighbors"


def choose(connection: Connection, method: str) -> tuple[str, list[str]]:
    """The predictor by its real name, and what to tell the user about it."""
    name = str(method).strip().lower()
    if name not in (*PREDICTORS, "auto"):
        raise OptionError(f"There is no predictor {quoted(name)}. Use {', '.join(PREDICTORS)}.")
    likes, has_events, rated, trained = connection.execute(_state()).one()
    if likes:
        raise InputError(ONLY_LIKES)
    if not rated:
        raise NotEnoughDataError(ONLY_LIKES if has_events else _NO_RATINGS)
    if name == "trained" and not trained:
        raise NotTrainedError("That predictor needs a model.", "Run " + _TRAINING + ".")
    if name not in ("default", "auto"):
        return name, []
    advice: list[str] = [] if trained else ["Predictions are better after " + _TRAINING + "."]
    return default_predictor(trained=trained), advice


def predict(context: QueryContext, user_name: str, item_name: str, method: str) -> Rows[Prediction]:
    name, advice = choose(context.connection, method)
    user, item = find_user(context.connection, user_name), find_item(context.connection, item_name)
    pair = {"subject": user.id, "item": item.id}
    rows, notes = context.rows(Prediction, _for_a_pair(name), **pair), []
    if (stored := context.connection.scalar(_stored_rating(), pair)) is not None:
        notes.append(f"{user.name} has already rated {item.label} {stored:g}.")
    if rows[0].method != name:
        notes.append(
            f"The {name} predictor has nothing that links {user.name} to {item.label}, "
            "so this is the baseline, from averages."
        )
    rows.note = remarks(*notes, *advice)
    return rows


@cache
def _state() -> Query:
    return select(LIVE_STATS.likes, LIVE_STATS.has_events, has_ratings(1), is_trained("predictor"))


@cache
def _stored_rating() -> Query:
    return select(ratings.c.rating).where(
        ratings.c.user_id == bindparam("subject"), ratings.c.item_id == bindparam("item")
    )


@cache
def _for_a_pair(method: str) -> Query:
    found = predictions(LIVE_STATS, A_USER, _one_pair(), method).subquery("predictions")
    return select(
        users.c.name.label("user_name"), items.c.name.label("item_name"), *list(found.c)[1:]
    ).select_from(
        found.join(users, A_USER.covers(users.c.id)).join(items, items.c.id == bindparam("item"))
    )

"""The metrics. Each is some aggregates over the shared ratings, and a formula over those.

Add one to `METRICS`, and every interface offers it, for users and for items.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import Double, and_, case, func

from tastesim.errors import OptionError
from tastesim.storage.dialects import Expression, as_double, constant, greatest, least
from tastesim.text import quoted

MAX_POWER = 100
AFFINITY_DAMPING = 10


@dataclass(frozen=True)
class Pair:
    """Two ratings of one thing. `centre` is that thing's mean rating; `span` the scale's width."""

    a: Expression
    b: Expression
    centre: Expression
    span: Expression


@dataclass(frozen=True)
class Term:
    """What one shared rating adds to a metric, and in words how the terms make its value."""

    value: Callable[[Pair], Expression]
    meaning: str
    combined: str = "the sum of the terms"


@dataclass(frozen=True, eq=False)
class Metric:
    """`value` takes the sums, with `shared`, and each side's totals over all its ratings."""

    name: str
    smaller_is_closer: bool
    term: Term
    sums: Callable[[Pair], dict[str, Expression]]
    value: Callable[[Any, Any, Any], Expression] = lambda sums, own, other: sums.total
    suits_likes: bool = False
    power: float = 2  # The highest power of a rating that it computes.


def _root(number: Expression) -> Expression:
    return func.sqrt(number, type_=Double)


def _gap(pair: Pair) -> Expression:
    return func.abs(pair.a - pair.b, type_=Double)


def _squared_gap(pair: Pair) -> Expression:
    return (pair.a - pair.b) * (pair.a - pair.b)


def _distance(
    name: str,
    term: Term,
    value: Callable[[Any], Expression] = lambda sums: sums.total,
    aggregate: Callable[[Expression], Expression] = func.sum,
    power: float = 2,
) -> Metric:
    return Metric(
        name,
        True,
        term,
        lambda pair: {"total": aggregate(term.value(pair))},
        lambda sums, own, other: value(sums),
        power=power,
    )


def _products(a: Expression, b: Expression) -> dict[str, Expression]:
    return {"ab": func.sum(a * b), "aa": func.sum(a * a), "bb": func.sum(b * b)}


def _cosine(ab: Expression, aa: Expression, bb: Expression, *defined: Expression) -> Expression:
    within_bounds = least(greatest(ab / _root(aa * bb), constant(-1)), constant(1))
    return case((and_(aa * bb > 0, aa > 0, *defined), within_bounds))


def _pearson_sums(pair: Pair) -> dict[str, Expression]:
    a, b = pair.a, pair.b
    # A constant rater's variance is not exactly 0 in floating point, but their range is.
    narrowest = least(func.max(a) - func.min(a), func.max(b) - func.min(b))
    return {**_products(a, b), "a": func.sum(a), "b": func.sum(b), "narrowest": narrowest}


def _pearson(s: Any, own: Any, other: Any) -> Expression:
    n = as_double(s.shared)
    return _cosine(
        n * s.ab - s.a * s.b, n * s.aa - s.a * s.a, n * s.bb - s.b * s.b, s.narrowest > 0
    )


def _centred_sums(pair: Pair) -> dict[str, Expression]:
    # A rating that equals the mean may miss it by rounding noise of about this size.
    noise = func.sum(pair.centre * pair.centre) * constant(1e-24)
    return {**_products(pair.a - pair.centre, pair.b - pair.centre), "noise": noise}


def minkowski(power: float) -> Metric:
    term = Term(
        lambda pair: func.power(_gap(pair), constant(power), type_=Double),
        f"the difference to the power {power:g}",
        f"the sum of the terms, to the power 1/{power:g}",
    )
    return _distance(
        f"minkowski:{power:g}",
        term,
        lambda sums: func.power(sums.total, constant(1 / power), type_=Double),
        power=power,
    )


def _cosine_term(value: Callable[[Pair], Expression], meaning: str, squares: str) -> Term:
    return Term(value, meaning, f"the sum of the terms, over the root of each side's {squares}")


def _product(pair: Pair) -> Expression:
    return pair.a * pair.b


def _share_of_scale(gaps: Expression, pair: Pair) -> Expression:
    return func.coalesce(gaps / pair.span, 0, type_=Double)


def _agreeing(combined: str) -> Term:
    meaning = "1 less the difference as a share of the scale"
    return Term(lambda pair: 1 - _share_of_scale(_gap(pair), pair), meaning, combined)


def _disagreement(pair: Pair) -> dict[str, Expression]:
    return {"total": _share_of_scale(func.sum(_gap(pair)), pair)}


def affinity(damping: Expression) -> Metric:
    """Overlap and agreement together: Σ(1 - |a - b| / span) / √((n_a + d)(n_b + d))."""
    return Metric(
        "affinity",
        False,
        _agreeing(
            "the sum of the terms, over the root of the product of each side's number of ratings "
            f"plus {AFFINITY_DAMPING}, which keeps those with few ratings from seeming close"
        ),
        _disagreement,
        lambda s, own, other: (
            greatest(as_double(s.shared) - s.total, 0)
            / _root((as_double(own.ratings) + damping) * (as_double(other.ratings) + damping))
        ),
        suits_likes=True,
    )


METRICS = {
    metric.name: metric
    for metric in (
        _distance("manhattan", Term(_gap, "the difference")),
        _distance(
            "euclidean",
            Term(_squared_gap, "the difference squared", "the square root of the sum of the terms"),
            lambda sums: _root(sums.total),
        ),
        _distance(
            "chebyshev", Term(_gap, "the difference", "the largest term"), aggregate=func.max
        ),
        _distance(
            "msd",
            Term(_squared_gap, "the difference squared", "the mean of the terms"),
            lambda sums: sums.total / as_double(sums.shared),
        ),
        Metric(
            "pearson",
            False,
            _cosine_term(
                lambda p: (p.a - func.avg(p.a).over()) * (p.b - func.avg(p.b).over()),
                "the product of the ratings, each less its rater's mean over these items",
                "sum of those squared",
            ),
            _pearson_sums,
            _pearson,
        ),
        Metric(
            "cosine",
            False,
            _cosine_term(_product, "the product of the ratings", "sum of those squared"),
            lambda pair: _products(pair.a, pair.b),
            lambda s, own, other: _cosine(s.ab, s.aa, s.bb),
        ),
        Metric(
            "cosine-all",
            False,
            _cosine_term(
                _product, "the product of the ratings", "sum of all their squared ratings"
            ),
            lambda pair: {"ab": func.sum(_product(pair))},
            lambda s, own, other: _cosine(s.ab, own.squares, other.squares),
            suits_likes=True,
        ),
        Metric(
            "adjusted-cosine",
            False,
            _cosine_term(
                lambda p: (p.a - p.centre) * (p.b - p.centre),
                "the product of the ratings, each less the item's mean",
                "sum of those squared",
            ),
            _centred_sums,
            lambda s, own, other: _cosine(s.ab, s.aa, s.bb, s.aa > s.noise, s.bb > s.noise),
        ),
        Metric(
            "jaccard",
            False,
            Term(
                lambda pair: constant(1),
                "1 for a shared item",
                "the sum of the terms, over the number of items that either has",
            ),
            lambda pair: {},
            lambda s, own, other: (
                as_double(s.shared) / as_double(own.ratings + other.ratings - s.shared)
            ),
            suits_likes=True,
        ),
        Metric(
            "agreement",
            False,
            _agreeing("the mean of the terms"),
            _disagreement,
            lambda s, own, other: greatest(1 - s.total / as_double(s.shared), 0),
        ),
        affinity(constant(AFFINITY_DAMPING)),
    )
}
METRIC_NAMES = (*METRICS, "minkowski:P")
DISTANCES = (*(name for name, each in METRICS.items() if each.smaller_is_closer), "minkowski")


def default_metric(*, likes: bool) -> Metric:
    return METRICS["jaccard" if likes else "manhattan"]


@lru_cache(maxsize=64)
def metric_named(name: str) -> Metric:
    family, _, argument = name.strip().lower().partition(":")
    if family in METRICS and not argument:
        return METRICS[family]
    if family != "minkowski":
        raise OptionError(f"There is no metric {quoted(name)}. Use {', '.join(METRIC_NAMES)}.")
    try:
        power = float(argument)
    except ValueError:
        power = 0
    if not 1 <= power <= MAX_POWER:
        raise OptionError(
            f"The metric {quoted(name)} needs a power from 1 to {MAX_POWER}, as in minkowski:3. "
            "For a larger one, use chebyshev."
        )
    return minkowski(power)

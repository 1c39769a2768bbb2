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


@dataclass(frozen=True, eq=False)
class Metric:
    """`value` takes the sums, with `shared`, and each side's totals over all its ratings."""

    name: str
    smaller_is_closer: bool
    sums: Callable[[Pair], dict[str, Expression]]
    value: Callable[[Any, Any, Any], Expression] = lambda sums, own, other: sums.total
    suits_likes: bool = False
    power: float = 2  # the highest to which it raises a rating


def _root(number: Expression) -> Expression:
    return func.sqrt(number, type_=Double)


def _gap(pair: Pair) -> Expression:
    return func.abs(pair.a - pair.b, type_=Double)


def _squared_gaps(pair: Pair) -> dict[str, Expression]:
    return {"total": func.sum((pair.a - pair.b) * (pair.a - pair.b))}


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
    return Metric(
        f"minkowski:{power:g}",
        True,
        lambda pair: {"total": func.sum(func.power(_gap(pair), constant(power)))},
        lambda s, own, other: func.power(s.total, constant(1 / power), type_=Double),
        power=power,
    )


def affinity(damping: Expression) -> Metric:
    """Overlap and agreement together: Σ(1 - |a - b| / span) / √((n_a + d)(n_b + d))."""
    return Metric(
        "affinity",
        False,
        lambda pair: {"total": func.coalesce(func.sum(_gap(pair)) / pair.span, 0, type_=Double)},
        lambda s, own, other: (
            greatest(as_double(s.shared) - s.total, 0)
            / _root((as_double(own.ratings) + damping) * (as_double(other.ratings) + damping))
        ),
        suits_likes=True,
    )


METRICS = {
    metric.name: metric
    for metric in (
        Metric("manhattan", True, lambda pair: {"total": func.sum(_gap(pair))}),
        Metric("euclidean", True, _squared_gaps, lambda s, own, other: _root(s.total)),
        Metric("chebyshev", True, lambda pair: {"total": func.max(_gap(pair))}),
        Metric("msd", True, _squared_gaps, lambda s, own, other: s.total / as_double(s.shared)),
        Metric("pearson", False, _pearson_sums, _pearson),
        Metric(
            "cosine",
            False,
            lambda pair: _products(pair.a, pair.b),
            lambda s, own, other: _cosine(s.ab, s.aa, s.bb),
        ),
        Metric(
            "cosine-all",
            False,
            lambda pair: {"ab": func.sum(pair.a * pair.b)},
            lambda s, own, other: _cosine(s.ab, own.squares, other.squares),
            suits_likes=True,
        ),
        Metric(
            "adjusted-cosine",
            False,
            _centred_sums,
            lambda s, own, other: _cosine(s.ab, s.aa, s.bb, s.aa > s.noise, s.bb > s.noise),
        ),
        Metric(
            "jaccard",
            False,
            lambda pair: {},
            lambda s, own, other: (
                as_double(s.shared) / as_double(own.ratings + other.ratings - s.shared)
            ),
            suits_likes=True,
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

"""How good lists and predictions are. This shares no code with what it measures."""

import math
from collections.abc import Mapping, Sequence, Set
from statistics import fmean, stdev

LIST_LENGTH = 10


def ndcg(listed: Sequence[str], wanted: Set[str], length: int = LIST_LENGTH) -> float:
    """nDCG of the head of one list. An item counts once."""
    hits = [item in wanted for item in dict.fromkeys(listed)]
    return _discounted(hits[:length]) / _discounted([True] * min(len(wanted), length))


def _discounted(hits: Sequence[bool]) -> float:
    return sum(hit / math.log2(rank + 1) for rank, hit in enumerate(hits, 1))


def mean_ndcg(
    lists: Mapping[str, Sequence[str]], wanted: Mapping[str, Set[str]], length: int = LIST_LENGTH
) -> float:
    """Over the users of `wanted`. One who got no list scores 0."""
    return fmean(ndcg(lists.get(user, ()), items, length) for user, items in wanted.items())


def rmse(predicted: Sequence[float], actual: Sequence[float]) -> float:
    return math.dist(predicted, actual) / math.sqrt(len(actual))


def paired_interval(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, float, float]:
    """The mean of the differences, and the ends of its 95% interval (normal approximation)."""
    differences = [a - b for a, b in zip(ours, theirs, strict=True)]
    mean, margin = fmean(differences), 1.96 * stdev(differences) / math.sqrt(len(differences))
    return mean, mean - margin, mean + margin

"""Files of ratings, their held-out part, and the scores of lists and predictions.

The scores share no code with tastesim's own `evaluate`, so that each checks the other.
"""

import csv
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import click

import tastesim

Rating = tuple[str, str, float]
Lists = dict[str, list[str]]
HEADER = ["user", "item", "rating"]


def read_ratings(path: Path) -> list[Rating]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = filter(None, csv.reader(file))
        if next(rows, None) != HEADER:
            raise click.ClickException(f"{path} must start with the line {','.join(HEADER)}")
        return [(user, item, float(rating)) for user, item, rating in rows]


def write_ratings(path: Path, ratings: Iterable[Rating]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(HEADER)
        writer.writerows((user, item, f"{rating:.15g}") for user, item, rating in ratings)
    return path


def numbered(ratings: Iterable[Rating]) -> list[Rating]:
    """The same ratings with numbers for names, which every library reads fastest and unchanged."""
    users: dict[str, str] = {}
    items: dict[str, str] = {}
    return [
        (users.setdefault(user, str(len(users))), items.setdefault(item, str(len(items))), rating)
        for user, item, rating in ratings
    ]


def liked_from(ratings: Iterable[float]) -> float:
    """Where the top quarter of the scale begins."""
    values = set(ratings)
    return max(values) - (max(values) - min(values)) / 4


def sizes_of(db: tastesim.Database, column: str) -> Counter[str]:
    """The number of ratings and events of each `user_name` or `item_name`."""
    rows = f"SELECT {column} FROM named_ratings UNION ALL SELECT {column} FROM named_events"
    return Counter(dict(db.sql(f"SELECT *, count(*) FROM ({rows}) GROUP BY 1")))


def evenly_by_size(sizes: Counter[str], count: int) -> list[str]:
    """Names at even steps from the smallest to the largest, so that a few stand for all."""
    ordered = sorted(sizes, key=sizes.__getitem__)
    count = min(count, len(ordered))
    return [ordered[(2 * step + 1) * len(ordered) // (2 * count)] for step in range(count)]


@dataclass(frozen=True)
class Split:
    train: list[Rating]
    test: list[Rating]

    @classmethod
    def of(cls, ratings: Iterable[Rating]) -> "Split":
        """Hold out every fifth rating."""
        split = cls([], [])
        for place, rating in enumerate(ratings):
            (split.test if place % 5 == 4 else split.train).append(rating)
        return split

    def wanted(self) -> dict[str, set[str]]:
        """The held-out items that each user of the training part likes."""
        threshold = liked_from(rating for _, _, rating in self.train)
        trained = {user for user, _, _ in self.train}
        liked: dict[str, set[str]] = {}
        for user, item, rating in self.test:
            if rating >= threshold and user in trained:
                liked.setdefault(user, set()).add(item)
        return liked


def lists_of(db: tastesim.Database, **options: Any) -> Lists:
    """Each user's items from `recommend_all`, best first."""
    lists: Lists = {}
    for row in db.recommend_all(**options):
        lists.setdefault(str(row.user_name), []).append(row.item_name)
    return lists


def ndcg(listed: Sequence[str], wanted: Set[str], length: int = 10) -> float:
    """nDCG of the head of one list. An item counts once."""
    hits = [item in wanted for item in dict.fromkeys(listed)]
    return _discounted(hits[:length]) / _discounted([True] * min(len(wanted), length))


def _discounted(hits: Sequence[bool]) -> float:
    return sum(hit / math.log2(rank + 1) for rank, hit in enumerate(hits, 1))


def mean_ndcg(
    lists: Mapping[str, Sequence[str]], wanted: Mapping[str, Set[str]], length: int = 10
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

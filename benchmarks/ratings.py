"""Files of ratings with the header user,item,rating, and their held-out part."""

import argparse
import csv
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

Rating = tuple[str, str, float]
HEADER = ["user", "item", "rating"]


def ratings_file(text: str) -> Path:
    """An argparse type."""
    try:
        with open(text, newline="", encoding="utf-8-sig") as file:
            header = next(csv.reader(file), None)
    except (OSError, UnicodeError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {text}: {error}") from None
    if header != HEADER:
        raise argparse.ArgumentTypeError(f"{text} must start with the line {','.join(HEADER)}")
    return Path(text).resolve()


def read_ratings(path: Path) -> list[Rating]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = filter(None, csv.reader(file))
        next(rows)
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

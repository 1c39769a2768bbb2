"""Made-up data, the same at every run: lifelike ratings, and shapes that are slow to serve."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.ratings import HEADER

Integers = NDArray[np.int64]
TASTES = 12
CELLS_PER_BLOCK = 1_000_000
PER_USER = 130  # ratings, on average

BESTSELLER, BOT = "bestseller", "bot"
SHAPES = (BESTSELLER, BOT, "catalogue", "events")
SHAPE_ROWS_PER_USER, SHAPE_TASTES = 8, 50
YEAR = 365 * 86_400


def _user_sizes(ratings: int, items: int) -> Integers:
    """Log-normal numbers of ratings, which add up to `ratings`."""
    drawn = np.random.default_rng(0).lognormal(math.log(PER_USER) - 0.5, 1, ratings)
    ends = np.cumsum(np.clip(drawn.round(), 1, max(0.6 * items, 1)).astype(np.int64))
    return np.diff(ends[ends < ratings], prepend=0, append=ratings)


def _ratings(sizes: Integers, items: int) -> Iterator[tuple[Integers, Integers]]:
    """Each user's items and ratings. Hidden tastes shape both what they rate and how."""
    chance = np.random.default_rng([0, items])
    fame = chance.normal(0, 1.5, items).astype(np.float32)
    merit = 3.1 + 0.1 * fame + chance.normal(0, 0.4, items)
    traits = chance.normal(0, TASTES**-0.5, (TASTES, items)).astype(np.float32)
    for block in np.array_split(sizes, math.ceil(len(sizes) * items / CELLS_PER_BLOCK)):
        fit = chance.standard_normal((len(block), TASTES), np.float32) @ traits
        # The first to arrive in a race of exponential waits are a weighted draw with no repeats.
        waits = chance.standard_exponential(fit.shape, np.float32) * np.exp(-fame - fit)
        for size, their_fit, their_waits in zip(block, fit, waits, strict=True):
            rated = chance.permutation(np.sort(np.argpartition(their_waits, size - 1)[:size]))
            mood = chance.normal(chance.normal(0, 0.4), 0.75, size)
            ratings = merit[rated] + 0.45 * their_fit[rated] + mood
            yield rated, np.clip(ratings.round(), 1, 5).astype(np.int64)


def write_lifelike(path: Path, ratings: int, times: int = 1) -> Path:
    """So many ratings from 1 to 5, with long tails of users' activity and of items' popularity.

    With `times`, there are that many users of each size. Catalogues grow as in MovieLens: 4,000
    items at a million ratings, and 13,000 at ten million.
    """
    items = math.ceil(max(4 * math.sqrt(ratings), 8 * PER_USER))
    sizes, items = np.tile(_user_sizes(ratings, items), times), round(items * times**0.5)
    endings = np.array([[f"{item},{r}\n" for r in range(6)] for item in range(items)], object)
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(HEADER) + "\n")
        for user, (rated, values) in enumerate(_ratings(sizes, items)):
            file.write(f"{user},".join(["", *endings[rated, values]]))
    return path


def _pairs(users: int, items: int, skew: float) -> Iterator[tuple[str, str]]:
    """Each user picks among the items of one taste, and the more so the higher `skew`."""
    chance = np.random.default_rng(0)
    picks = (chance.random((users, SHAPE_ROWS_PER_USER)) ** skew * items / SHAPE_TASTES).astype(int)
    for user, row in enumerate(picks.tolist()):
        yield from (
            (f"u{user}", f"i{at * SHAPE_TASTES + user % SHAPE_TASTES}") for at in dict.fromkeys(row)
        )


def write_shape(folder: Path, shape: str, users: int) -> Path:
    """A file that `import` reads with no option. The items grow with the users."""
    items = users * SHAPE_ROWS_PER_USER // 2 if shape == "catalogue" else users // 4
    pairs = list(_pairs(users, items, 1 if shape == "catalogue" else 2))
    if shape == BOT:
        pairs += [(BOT, f"i{item}") for item in range(items)]
    elif shape != "catalogue":
        pairs += [(f"u{user}", BESTSELLER) for user in range(users)]
    chance = np.random.default_rng(1)
    columns = {"rating": chance.choice([1, 2, 3, 4, 4, 5, 5], len(pairs))}
    if shape == "events":
        columns = {
            "kind": chance.choice(["view", "view", "cart", "purchase"], len(pairs)),
            "time": 1_700_000_000 + chance.integers(YEAR, size=len(pairs)),
        }
    path = folder / f"{shape}-{users}.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        rest = zip(*(values.tolist() for values in columns.values()), strict=True)
        writer = csv.writer(file)
        writer.writerow(["user", "item", *columns])
        writer.writerows((*pair, *more) for pair, more in zip(pairs, rest, strict=True))
    return path

"""Write made-up ratings from 1 to 5, the same for the same seed.

Users' activity and items' popularity have long tails. Users and items have hidden tastes, which
shape both what a user rates and how. More ratings mean more users, not larger ones.

    python -m benchmarks.generate 1m.csv --ratings 1_000_000
    python -m benchmarks.generate 10m.csv --like 1m.csv --times 10
"""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import report
from benchmarks.ratings import HEADER, ratings_file, read_ratings

Integers = NDArray[np.int64]
TASTES = 12
CELLS_PER_BLOCK = 1_000_000


def usual_item_count(ratings: int, per_user: float) -> int:
    """Catalogues grow as in MovieLens: 4,000 items at a million ratings, 13,000 at ten million."""
    return math.ceil(max(4 * math.sqrt(ratings), 8 * per_user))


def user_sizes(ratings: int, per_user: float, items: int, seed: int) -> Integers:
    """Log-normal numbers of ratings, which add up to `ratings`."""
    drawn = np.random.default_rng(seed).lognormal(math.log(per_user) - 0.5, 1, ratings)
    ends = np.cumsum(np.clip(drawn.round(), 1, max(0.6 * items, 1)).astype(np.int64))
    return np.diff(ends[ends < ratings], prepend=0, append=ratings)


def generate(sizes: Integers, items: int, seed: int) -> Iterator[tuple[Integers, Integers]]:
    """Each user's items and ratings."""
    chance = np.random.default_rng([seed, items])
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


def write(path: Path, sizes: Integers, items: int, seed: int) -> None:
    endings = np.array([[f"{item},{r}\n" for r in range(6)] for item in range(items)], object)
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(HEADER) + "\n")
        for user, (rated, ratings) in enumerate(generate(sizes, items, seed)):
            file.write(f"{user},".join(["", *endings[rated, ratings]]))


def main() -> None:
    parser = report.parser_for("generate", __doc__)
    parser.add_argument("target", type=Path, metavar="NEW.csv")
    size = parser.add_mutually_exclusive_group(required=True)
    size.add_argument("--ratings", type=report.count, help="how many ratings")
    size.add_argument("--like", type=ratings_file, help="take each user's size from this file")
    parser.add_argument("--times", type=report.count, default=1, help="repeat each user's size (1)")
    parser.add_argument("--per-user", type=report.count, help="with --ratings: the mean size (130)")
    parser.add_argument(
        "--items",
        type=report.count,
        help="the catalogue's size (grows with the square root of the number of ratings)",
    )
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if given.target.exists():
        parser.error(f"{given.target} exists. Name a new file.")
    if given.like and given.per_user:
        parser.error("--like sets the users' sizes. Leave out --per-user.")
    if given.like:
        model = read_ratings(given.like)
        sizes = np.array(list(Counter(user for user, _, _ in model).values()))
        items = len({item for _, item, _ in model})
    else:
        per_user = given.per_user or 130
        items = given.items or usual_item_count(given.ratings, per_user)
        sizes = user_sizes(given.ratings, per_user, items, given.seed)
    sizes, items = np.tile(sizes, given.times), given.items or round(items * given.times**0.5)
    if items < sizes.max():
        parser.error(f"A user has {sizes.max():,} ratings, so --items must be at least that.")
    write(given.target, sizes, items, given.seed)
    print(f"{sizes.sum():,} ratings by {len(sizes):,} users, from a catalogue of {items:,} items.")


if __name__ == "__main__":
    main()

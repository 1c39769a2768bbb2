"""Made-up data of the shapes that make a recommender slow.

bestseller  Every user has also rated one item.
bot         One user has rated every item.
catalogue   Most items have one rating, and there are as many items as half the ratings.
events      A year of views, carts and purchases, with a bestseller.
"""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

BESTSELLER, BOT = "bestseller", "bot"
SHAPES = (BESTSELLER, BOT, "catalogue", "events")
USERS = 20_000
_EACH = 8  # items for each user
_TASTES = 50
_YEAR = 365 * 86_400


def _pairs(users: int, items: int, skew: float) -> Iterator[tuple[str, str]]:
    """Each user picks among the items of one taste, and the more so the higher `skew`."""
    chance = np.random.default_rng(0)
    picks = (chance.random((users, _EACH)) ** skew * items / _TASTES).astype(int)
    for user, row in enumerate(picks.tolist()):
        yield from ((f"u{user}", f"i{at * _TASTES + user % _TASTES}") for at in dict.fromkeys(row))


def write_shape(folder: Path, shape: str, users: int = USERS) -> Path:
    """A file that `import` reads with no option. The items grow with the users."""
    items = users * _EACH // 2 if shape == "catalogue" else users // 4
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
            "time": 1_700_000_000 + chance.integers(_YEAR, size=len(pairs)),
        }
    path = folder / f"{shape}-{users}.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        rest = zip(*(values.tolist() for values in columns.values()), strict=True)
        writer = csv.writer(file)
        writer.writerow(["user", "item", *columns])
        writer.writerows((*pair, *more) for pair, more in zip(pairs, rest, strict=True))
    return path

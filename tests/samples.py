"""Seeded ratings for tests."""

import random

AWKWARD_NAMES = ["007", "7", "NA", "SM*SH", "O'Brien", "100%", ":name"]
SCALES = [
    [1, 2, 3, 4, 5],
    [0, 1],
    [-2, -1, 0, 1, 2],
    [-10, -7.5, -0.25, 0, 3.3, 10],
    [0.1, 0.2, 0.3, 0.7],
    [-5, -4, -1],
]


def awkward_ratings(seed):
    """Small, with ties, twins, a constant rater, one shared item and someone who shares none."""
    chance, scale = random.Random(seed), SCALES[seed % len(SCALES)]
    items = AWKWARD_NAMES + [f"i{n}" for n in range(chance.choice([1, 16]))]
    rows = [
        (user, item, chance.choice(scale))
        for user in AWKWARD_NAMES
        for item in chance.sample(items, chance.randint(len(items) // 2, len(items)))
    ]
    rows += [("twin", item, rating) for user, item, rating in rows if user == "NA"]
    rows += [("constant", item, scale[0]) for item in items[:3]]
    rows += [("single", items[0], scale[-1]), ("loner", "unshared", scale[-1])]
    chance.shuffle(rows)
    return rows


def clustered_ratings(users=60, items=40, each=12, seed=1):
    """Three tastes, each of which loves a third of the items and rates those more often."""
    chance, rows = random.Random(seed), []
    for user in range(users):
        weights = [(5 if item % 3 == user % 3 else 1) / (item + 8) for item in range(items)]
        for item in dict.fromkeys(chance.choices(range(items), weights, k=each)):
            rating = chance.choice([4, 4.5, 5] if item % 3 == user % 3 else [1, 2, 3])
            rows.append((f"u{user}", f"i{item}", rating))
    return rows


def add_tags(db):
    """Tags every item `even` or `odd` by its id, and every third one `Third`."""
    for tag, test in (("even", "id % 2 = 0"), ("odd", "id % 2 = 1"), ("Third", "id % 3 = 0")):
        db.sql(f"INSERT INTO item_tags SELECT id, '{tag}' FROM items WHERE {test}", write=True)

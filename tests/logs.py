"""Seeded logs whose hidden rules a model should find."""

import random
from datetime import datetime, timedelta

START = datetime(2024, 1, 1)
KINDS = ("teapot", "lantern", "blanket", "puzzle")


def at(hours):
    return START + timedelta(hours=hours)


def walks(users=150, items=60, steps=6, seed=0):
    """Each user starts anywhere on a ring of items, and nearly always goes on to the next."""
    chance, rows = random.Random(seed), []
    for user in range(users):
        item, hour = chance.randrange(items), chance.uniform(0, 100)
        for step in range(steps):
            rows.append((f"u{user}", f"i{item % items}", 5, at(hour + step)))
            item += 1 if chance.random() < 0.85 else chance.randint(2, 9)
    return rows


def fashions(users=700, seed=0):
    """Over 100 days, each item is in fashion for about ten. The first ones sold most."""
    chance, rows = random.Random(seed), {}
    for user in range(users):
        for day in [chance.uniform(0, 100) for _ in range(5)] + [chance.uniform(0, 30)] * 3:
            item = f"i{int(day / 2 + chance.uniform(0, 5))}"
            rows.setdefault((user, item), (f"u{user}", item, 5, at(24 * day)))
    return list(rows.values())


def shelves(users=120, each=10, seed=0):
    """Undated ratings by users who keep to one kind of item, and a catalogue of the kinds."""
    chance = random.Random(seed)
    catalog = [
        {"item": f"{kind}{n}", "title": f"{kind.title()} {chance.choice('ABCDE')}{n}", "tags": kind}
        for kind in KINDS
        for n in range(each)
    ]
    rows = [
        (f"u{user}", f"{KINDS[user % len(KINDS)]}{n}", chance.choice([4, 5, 5]))
        for user in range(users)
        for n in chance.sample(range(each), 4)
    ]
    return [*rows, ("critic", "puzzle0", 1)], catalog


def load(db, rows, catalog=None):
    columns = ("user", "item", "rating", "time")
    named = [dict(zip(columns, row, strict=False)) for row in rows]
    db.import_ratings(named, catalog=catalog, train=False)


def names(rows):
    return [row.item_name for row in rows]

"""Freezes a well-used database of a release on each store, with the answers that it gives.

Run it once, with the Python in which that release is installed and an empty server:

    python tests/storage/schema/freeze_release.py postgresql://USER@HOST/postgres
"""

import gzip
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg

import tastesim

sys.path.append(str(Path(__file__).parents[2]))
from samples import clustered_ratings

FOLDER = Path(__file__).with_name("frozen") / tastesim.__version__
QUERIES = (
    "SELECT user_name, item_name, rating, rated_at FROM named_ratings ORDER BY 1, 2",
    "SELECT user_name, item_name, kind, amount, occurred_at FROM named_events ORDER BY 1, 2, 3, 5",
    "SELECT kind, weight FROM event_kinds WHERE kind = 'share'",
    "SELECT id, name, title FROM items ORDER BY 1",
    "SELECT item_id, tag FROM item_tags ORDER BY 1, 2",
    "SELECT item_id, name, value FROM item_attributes ORDER BY 1, 2",
    "SELECT user_id, item_id FROM hidden_items",
    "SELECT * FROM picks ORDER BY 1, 2",
)


def fill(db):
    """Uses every feature that stores something. Returns what the release then answers."""
    rows = clustered_ratings(30, 24, 10)
    db.import_ratings(rows)
    db.sql("UPDATE ratings SET rated_at = '2024-03-09 18:02:11' WHERE user_id = 2", write=True)
    db.kinds("share", 0.5)
    kinds = ("view", "purchase", "cart", "share")
    db.event_many(
        (f"buyer {n % 9}", f"i{n * 7 % 24}", kinds[n % 4], 1 + n % 3, f"2024-03-{1 + n % 28:02}")
        for n in range(70)
    )
    db.event("buyer 1", "i7", "refund", 1, "2024-04-01 09:30:00")
    for n in range(0, 24, 2):
        attributes = {"price": n + 0.5, "description": f"Words about number {n}"}
        db.item(f"i{n}", title=f"Thing {n}", tag=["even"], set={**attributes, "available": n != 4})
    db.hide("u1", db.recommend("u1")[0].item_name)
    db.config("neighbors", 20)
    changed = (*rows[0][:2], 1 if rows[0][2] > 3 else 5)
    db.import_ratings([changed, ("Late", "i1", 4), ("Late", "i2", 2)], update=True, undoable=True)
    secret = db.open_session("guest", "sesame")
    db.claim(secret, "Zoë")
    db.rate("Zoë", "i3", 5)
    db.release("u3")
    db.set_questionnaire(["i1", "i2", "Only asked"])
    db.pin(method="nearest")
    db.train(predictor=True)
    db.recommend_into("picks", method="items", n=3)
    users = [name for (name,) in db.sql("SELECT name FROM users ORDER BY id")]
    lists = {user: db.recommend(user, method="items") for user in users}
    return {
        "lists": {user: [[row.item_name, row.score] for row in lists[user]] for user in users},
        "rows": {query: [list(row) for row in db.sql(query)] for query in QUERIES},
        "prediction": float(db.predict("u1", "i5")),
        "before the last import": rows[0],
        "guest's secret": secret,
    }


def freeze(place, store):
    with tastesim.connect(place, create=True) as db:
        keep(f"used.{store}.json", json.dumps(fill(db)).encode())


def keep(name, content):
    (FOLDER / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "used.db")
        freeze(path, "sqlite")
        keep("used.sqlite", path.read_bytes())
    with psycopg.connect(sys.argv[1], autocommit=True) as connection:
        connection.execute("CREATE DATABASE used")
    url = f"{sys.argv[1].rpartition('/')[0]}/used"
    freeze(url, "postgresql")
    dump = subprocess.check_output(["pg_dump", "--no-owner", "--rows-per-insert=500", url])
    keep("used.postgresql", re.sub(rb"(?m)^\\.*\n", b"", dump))  # without psql's own commands

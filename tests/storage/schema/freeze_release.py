"""Freezes databases of a release, with the lists that it gives from them.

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


def fill(place, kind):
    rows = clustered_ratings(30, 24, 10)
    with tastesim.connect(place, create=True) as db:
        if kind == "likes":
            db.import_ratings([row[:2] for row in rows if row[2] >= 4], likes=True)
        else:
            db.import_ratings(rows)
        db.hide("u1", db.recommend("u1")[0].item_name)
        db.sql("INSERT INTO item_tags SELECT id, 'even' FROM items WHERE id % 2 = 0", write=True)
        db.sql("UPDATE items SET title = 'The first' WHERE name = 'i0'", write=True)
        db.sql("UPDATE ratings SET rated_at = '2024-03-09 18:02:11' WHERE user_id = 2", write=True)
        db.train(predictor=kind == "ratings")
        db.recommend_into("picks", method="items", n=3)
        users = [name for (name,) in db.sql("SELECT name FROM users ORDER BY id")]
        lists = {user: db.recommend(user, method="items") for user in users}
        return {
            "lists": {user: [[r.item_name, r.score] for r in lists[user]] for user in users},
            "ratings": [list(row) for row in db.sql("SELECT * FROM named_ratings ORDER BY 1, 2")],
            "picks": [list(row) for row in db.sql("SELECT * FROM picks ORDER BY 1, 2")],
        }


def keep(name, content):
    (FOLDER / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    server = sys.argv[1]
    for kind in ("ratings", "likes"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "frozen.db")
            keep(f"{kind}.sqlite.json", json.dumps(fill(path, kind)).encode())
            keep(f"{kind}.sqlite", path.read_bytes())
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {kind}")
        url = f"{server.rpartition('/')[0]}/{kind}"
        keep(f"{kind}.postgresql.json", json.dumps(fill(url, kind)).encode())
        dump = subprocess.check_output(["pg_dump", "--no-owner", "--rows-per-insert=500", url])
        keep(f"{kind}.postgresql", re.sub(rb"(?m)^\\.*\n", b"", dump))  # less psql's commands

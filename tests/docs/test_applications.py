"""The recipes of docs/applications.md, run from that page's own text."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import tastesim
from samples import clustered_ratings

PAGE = (Path(__file__).parents[2] / "docs/applications.md").read_text()
BLOCKS = dict(re.findall(r"```\w+\n(?:--|#) (.+)\n((?s:.*?))```", PAGE))
USERS, PRO = 200, (7, 8, 999)  # 999 has reviewed nothing


class Shop:
    def __init__(self, client, url, folder):
        self.client, self.url, self.folder = client, url, folder

    def script(self, text):
        (self.client.execute if self.url else self.client.executescript)(text)

    def rows(self, title):
        return self.client.execute(BLOCKS[title]).fetchall()

    def shell(self, title):
        setup = BLOCKS["PostgreSQL" if self.url else "SQLite"]
        setup = re.sub(r"postgresql://\S+", self.url or "", setup)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command = ["sh", "-ec", setup + BLOCKS[title]]
        subprocess.run(command, cwd=self.folder, env={**os.environ, "PATH": path}, check=True)

    def work(self, statement):
        """Pages that PostgreSQL reads, or steps that SQLite takes."""
        if self.url:
            explain = f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {statement}"
            [[[report]]] = self.client.execute(explain)
            return report["Plan"]["Shared Hit Blocks"] + report["Plan"]["Shared Read Blocks"]
        ticks = []
        self.client.set_progress_handler(lambda: ticks.append(1), 100)
        self.client.execute(statement).fetchall()
        return len(ticks)


@contextmanager
def opened(client, url, folder):
    shop = Shop(client, url, folder)
    shop.script(BLOCKS["The shop's tables"])
    plans = {id: "pro" if id in PRO else "free" for id in (*range(USERS), 999)}
    rows = {
        "users": [(id, f"{id}@example.com", plan) for id, plan in plans.items()],
        "products": [(id, f"Product {id}") for id in range(100)],
        "reviews": [(int(u[1:]), int(i[1:]), r) for u, i, r in clustered_ratings(USERS, 100, 20)],
    }
    for table, listed in rows.items():
        shop.script(f"INSERT INTO {table} VALUES {', '.join(map(repr, listed))}; ANALYZE {table}")
    shop.shell("Sync")
    if not url:
        shop.script(BLOCKS["Attach"].replace("tastesim.db", str(folder / "tastesim.db")))
    with tastesim.connect(url or folder / "tastesim.db", schema=url and "tastesim") as shop.db:
        yield shop


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shop(request, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("shop"), None
    if request.param == "sqlite":
        client = sqlite3.connect(folder / "shop.db")
    else:
        import psycopg

        url = request.getfixturevalue("postgres").new_database()
        with psycopg.connect(url) as admin:
            admin.execute("CREATE ROLE shop LOGIN; CREATE ROLE storefront ROLE shop")
            admin.execute(f"ALTER DATABASE {admin.info.dbname} OWNER TO shop")
        url = url.replace("tastesim@", "shop@")
        client = psycopg.connect(url, autocommit=True)
    with closing(client), opened(client, url, folder) as ready:
        yield ready


def ids(rows):
    return [int(row.item_name) for row in rows]


def test_the_joins_give_the_lists(shop):
    db = shop.db
    assert db.stats().method == "items"
    assert [row[0] for row in shop.rows("One user")] == ids(db.recommend("7", n=5))
    assert [row[0] for row in shop.rows("Similar products")] == ids(db.similar("3", n=5))
    assert shop.rows("Several users") == [
        (user, row.rank, f"Product {row.item_name}")
        for user in (7, 8)
        for row in db.recommend(str(user), n=3)
    ]


def test_only_an_unknown_user_gets_the_fallback(shop):
    assert shop.rows("With a fallback") == [(r.rank, r.item_name, "top") for r in shop.db.top(n=5)]
    known = shop.client.execute(BLOCKS["With a fallback"].replace("999", "7")).fetchall()
    assert known == [(r.rank, r.item_name, r.method) for r in shop.db.recommend("7", n=5)]


def test_the_outer_joins_agree(shop):
    shop.shell("Store")
    best = [*((user, shop.db.recommend(str(user))[0].item_name) for user in (7, 8)), (999, None)]
    for title in ("Slow on SQLite", "One value for each user", "Stored lists"):
        assert shop.rows(title) == best


def test_the_joins_compute_only_what_they_ask_for(shop):
    lists = shop.work("SELECT max(score) FROM tastesim.recommendations")
    for title in ("One user", "Several users", "With a fallback", "One value for each user"):
        assert shop.work(BLOCKS[title]) < lists / 10, title
    assert (shop.work(BLOCKS["Slow on SQLite"]) < lists / 10) == bool(shop.url)
    similar = shop.work("SELECT max(value) FROM tastesim.similar_items")
    assert shop.work(BLOCKS["Similar products"]) < similar / 10


def test_a_review_counts_at_once_and_a_sync_follows_the_shop(shop):
    rated = "SELECT rating FROM named_ratings WHERE user_name = '7' AND item_name = '31'"
    shop.script("DELETE FROM reviews WHERE user_id = 7 AND product_id = 31")
    if shop.url:
        shop.script("GRANT INSERT ON reviews TO storefront")
        shop.script(BLOCKS["Grants"] + "SET ROLE storefront")
    shop.script(BLOCKS["A new review"])
    assert shop.rows("With a fallback")
    if shop.url:
        shop.script("RESET ROLE")
    assert shop.db.sql(rated) == [(5,)]
    shop.script("DELETE FROM reviews WHERE user_id = 7 AND product_id = 31")
    shop.shell("Sync")
    assert shop.db.sql(rated) == []
    assert shop.client.execute("SELECT count(email) FROM users").fetchall() == [(USERS + 1,)]

"""The recipes for applications, run from the manual's own text.

`more_shelves.sql` has the variations on them that the manual tells of but does not print.
"""

import os
import re
import shlex
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest

import tastesim
from samples import clustered_ratings

DOCS = Path(__file__).parents[2] / "docs"
PAGES = ("applications.md", "sql-shelves.md", "operations.md")
PAGE = "".join((DOCS / name).read_text("utf-8") for name in PAGES)
MORE = Path(__file__).with_name("more_shelves.sql").read_text("utf-8")
BLOCKS = dict(re.findall(r"```(?:sql|sh|toml)\n(?:--|#) (.+)\n((?s:.*?))```", PAGE))
BLOCKS |= dict(re.findall(r"-- (.+)\n((?:.+\n)+)", MORE))
PYTHON = dict(re.findall(r"```python\n# (.+)\n((?s:.*?))```", PAGE))
USERS, PRO = 200, (7, 8, 999)  # 999 signs up after the first sync


class Shop:
    def __init__(self, client, url, folder):
        self.client, self.url, self.folder = client, url, folder

    def script(self, text):
        (self.client.execute if self.url else self.client.executescript)(text)

    def rows(self, title):
        return self.client.execute(BLOCKS[title]).fetchall()

    def python(self, title):
        names = {"db": self.db}
        exec(PYTHON["Shelves"], names)
        return names[title.lower().replace(" ", "_")]

    def start(self, commands, **options):
        setup = BLOCKS["PostgreSQL" if self.url else "SQLite"]
        setup = re.sub(r"postgresql://\S+", self.url or "", setup)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        command = ["sh", "-ec", setup + commands]
        return subprocess.Popen(
            command, cwd=self.folder, env={**os.environ, "PATH": path}, **options
        )

    def shell(self, title):
        assert self.start(BLOCKS[title]).wait() == 0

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


def product(id):
    category, added = ("mugs", "bags", "lamps")[id % 3], f"2024-0{3 if id > 94 else 1}-02"
    return id, f"Product {id}", category, f"Brand {id % 4}", id % 10 + 0.5, int(id != 40), added


@contextmanager
def opened(client, url, folder):
    shop = Shop(client, url, folder)
    shop.script(BLOCKS["The shop's tables"])
    plans = {id: "pro" if id in PRO else "free" for id in range(USERS)}
    rows = {
        "users": [(id, f"{id}@example.com", plan) for id, plan in plans.items()],
        "products": [product(id) for id in range(103)],  # nobody has tried the last three
        "orders": [
            *((id, id % 9 + 50, 1, f"2024-03-0{id % 8 + 1} 12:00:00") for id in range(9, USERS)),
            *((7, 60, 1, f"2024-03-0{day} 12:00:00") for day in (1, 4, 8)),
            (7, 61, 1, "2024-03-02 12:00:00"),
            (7, 62, 1, "2024-03-02 12:00:00"),
            (7, 62, -1, "2024-03-03 12:00:00"),
        ],
        "reviews": [(int(u[1:]), int(i[1:]), r) for u, i, r in clustered_ratings(USERS, 100, 20)],
    }
    for table, listed in rows.items():
        shop.script(f"INSERT INTO {table} VALUES {', '.join(map(repr, listed))}; ANALYZE {table}")
    (folder / "tastesim.toml").write_text(BLOCKS["tastesim.toml"])
    shop.shell("Sync")
    shop.script("INSERT INTO users VALUES (999, '999@example.com', 'pro')")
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


@pytest.mark.parametrize(
    "title", ["For you", "Also bought", "A category", "New arrivals", "Trending"]
)
def test_a_shelf_is_the_same_in_python_and_sql(shop, title):
    listed = ids(shop.python(title))
    assert len(listed) >= 5
    assert [row[0] for row in shop.rows(title)] == listed


def test_the_shelves_hold_what_the_page_says(shop):
    assert shop.db.stats().method == "items"
    assert [row[2] for row in shop.rows("For you")] == [r.because for r in shop.python("For you")]
    assert all(id % 3 == 0 and id % 10 < 8 for id in ids(shop.python("A category")))
    cheap = shop.db.recommend("7", where="price<8", n=12)
    assert shop.rows("By attribute") == [(id, id % 10 + 0.5) for id in ids(cheap)]
    assert {100, 101, 102} <= set(ids(shop.python("New arrivals"))) <= set(range(95, 103))
    assert sorted(ids(shop.python("Search results"))) == [3, 12, 99]  # 40 is sold out
    cart, summed = set(ids(shop.python("The cart"))), {row[0] for row in shop.rows("The cart")}
    assert len(cart & summed) >= 3
    assert not {3, 12} & (cart | summed)
    assert shop.rows("Buy again") == [(60, "Product 60", 3), (61, "Product 61", 1)]
    assert ids(shop.python("Buy again"))[0] == 60


def test_several_users_get_their_lists(shop):
    db = shop.db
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
    for title in (
        *("For you", "Several users", "With a fallback", "One value for each user"),
        *("A category", "By attribute", "New arrivals"),
    ):
        assert shop.work(BLOCKS[title]) < lists / 10, title
    assert (shop.work(BLOCKS["Slow on SQLite"]) < lists / 10) == bool(shop.url)
    similar = shop.work("SELECT max(value) FROM tastesim.similar_items")
    assert shop.work(BLOCKS["Also bought"]) < similar / 10
    every_item = BLOCKS["The cart"].replace("item_name IN ('3', '12') AND", "")
    assert shop.work(BLOCKS["The cart"]) < shop.work(every_item) / 10


MODELS = """
from django.db import models

class Product(models.Model):
    name = models.TextField()

    class Meta:
        db_table = "products"
"""
WSGI = """
import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import transaction
from django.http import JsonResponse
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["127.0.0.1"],
    INSTALLED_APPS=["shop"],
    DATABASES={"default": %r},
    TASTESIM_DB=os.environ["TASTESIM_DB"],
    TASTESIM_SCHEMA=os.environ.get("TASTESIM_SCHEMA"),
)
application = get_wsgi_application()

from shop import recommender

recommender.db.recommend("7")  # so that a connection is open at the fork

def page(request, product, kind):
    with transaction.atomic():
        recommender.record(999, product, kind)
        transaction.set_rollback("fail" in request.GET)
    return JsonResponse({p.pk: because for p, because in recommender.for_you(999)})

urlpatterns = [path("<int:product>/<kind>", page)]
"""


def test_django_under_a_preloading_gunicorn(shop):
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}
    if shop.url:
        info = shop.client.info
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": info.dbname}
        database |= {"USER": info.user, "HOST": info.host, "PORT": info.port}
    (package := shop.folder / "shop").mkdir()
    files = {"__init__": "", "models": MODELS, "wsgi": WSGI % database}
    for name, text in {**files, "recommender": PYTHON["shop/recommender.py"]}.items():
        (package / f"{name}.py").write_text(text)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        home, fd = shlex.quote(str(shop.folder)), listener.fileno()  # for its control socket
        command = (
            f"XDG_RUNTIME_DIR={home} exec python -m {BLOCKS['Gunicorn'].strip()} --bind fd://{fd}"
        )
        server = shop.start(command, pass_fds=[fd])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        paths = ("3/view?fail", "3/no-such-kind", "12/view")
        first, second, third = (
            httpx.get(f"{url}/{path}", timeout=60, trust_env=False).json() for path in paths
        )
    finally:
        server.terminate()
        server.wait()
    assert len(first) == 5
    assert first == second
    assert "you viewed Product 12" in third.values()
    assert list(third.items()) == [(r.item_name, r.because) for r in shop.db.recommend("999", n=5)]
    assert [row.item_name for row in shop.db.events("999")] == ["12"]


# These come last: they train on live events, whose times differ from run to run.


def test_a_write_counts_at_once_and_a_sync_follows_the_shop(shop):
    pair = "WHERE user_name = '7' AND item_name = '31'"
    rated = f"SELECT rating FROM named_ratings {pair}"
    logged = f"SELECT kind, amount FROM named_events {pair} ORDER BY kind"
    shop.script("DELETE FROM reviews WHERE user_id = 7 AND product_id = 31")
    if shop.url:
        shop.script("GRANT SELECT, INSERT ON reviews, orders, products, users TO storefront")
        shop.script(BLOCKS["Grants"] + "SET ROLE storefront")
    shop.script(BLOCKS["A new review"] + BLOCKS["A new order"])
    for title in ("With a fallback", "Also bought", "By attribute", "Trending", "Buy again"):
        assert shop.rows(title)
    if shop.url:
        shop.script("RESET ROLE")
    assert (shop.db.sql(rated), shop.db.sql(logged)) == ([(5,)], [("purchase", 2)])

    shop.db.event("7", "31", "view")
    shop.db.item("31", set={"available": False})
    assert not shop.db.top(only=["31"])
    shop.script("DELETE FROM reviews WHERE user_id = 7 AND product_id = 31")
    shop.shell("Sync")
    assert (shop.db.sql(rated), shop.db.sql(logged)) == ([], [("purchase", 2), ("view", 1)])
    assert shop.db.top(only=["31"])
    assert shop.client.execute("SELECT count(email) FROM users").fetchall() == [(USERS + 1,)]


def test_the_experiment_records_the_shelf(shop):
    shop.shell("Experiment")
    [seen] = [row for row in shop.db.report("home") if row.users]
    assert (seen.users, seen.shown) == (1, 10)
    assert seen.arm in ("treatment", "control")


def test_a_pool_of_processes_gives_the_lists(shop):
    script = PYTHON["Connect"] + PYTHON["Processes"] + "    print(lists)"
    (shop.folder / "pool.py").write_text(script)
    printed, _ = shop.start("python pool.py", stdout=subprocess.PIPE, text=True).communicate()
    assert printed == f"{[shop.db.recommend(user) for user in '78']}\n"

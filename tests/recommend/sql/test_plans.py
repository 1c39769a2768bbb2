"""Filtered views do the work of one user or item. Work is counted in virtual-machine steps."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import tastesim
from samples import clustered_ratings
from tastesim.storage.sqlite.pools import add_math_functions

USERS = 150


def fill_films(db):
    db.import_ratings(clustered_ratings(USERS, 150, 30))
    db.train()


@pytest.fixture
def films(original):
    with tastesim.connect(shutil.copy(original("sqlite", fill_films), "films.db")) as db:
        yield db


def steps(statement):
    ticks = []
    with closing(sqlite3.connect("films.db")) as client:
        client.execute("CREATE TEMP TABLE members (id INTEGER PRIMARY KEY, login TEXT)")
        client.execute("INSERT INTO members SELECT id, name FROM users")
        client.set_progress_handler(lambda: ticks.append(1), 100)
        assert client.execute(statement).fetchall()
    return len(ticks)


@pytest.mark.parametrize("method", ["nearest", "users", "items", "popular"])
def test_recommendations_for_one_user_cost_about_one_list(films, method):
    films.config("method", method)
    one_list = steps(films.recommend("u7", n=100).sql)
    for query in (
        "SELECT * FROM recommendations WHERE user_name = 'u7' AND rank <= 3 ORDER BY rank",
        "SELECT r.* FROM members m JOIN recommendations r ON r.user_name = m.login WHERE m.id = 8",
        "SELECT r.* FROM recommendations r JOIN members m ON r.user_name = m.login WHERE m.id = 8",
        "SELECT (SELECT item_name FROM recommendations WHERE user_name = login AND rank = 1) "
        "FROM members WHERE id = 8",
    ):
        assert steps(query) < 2.5 * one_list, query


@pytest.mark.parametrize("method", ["users", "items"])
def test_filling_a_short_list_scores_once(films, method):
    obscure = [("other", f"rare {number}", 5) for number in range(20)]
    films.import_ratings([("few", "rare 0", 5), *obscure], train=True)
    films.config("method", method)
    listed = films.recommend("few", n=100)
    assert {row.method for row in listed} == {method, "popular"}
    assert steps("SELECT * FROM recommendations WHERE user_name = 'few'") < 2 * steps(listed.sql)


@pytest.mark.parametrize(
    ("view", "test"),
    [
        ("manhattan_distances", "user_name = 'u7'"),
        ("euclidean_distances", "other_name = 'u7'"),
        ("similar_items", "item_name = 'i40'"),
    ],
)
def test_other_views_take_a_filter(films, view, test):
    assert steps(f"SELECT * FROM {view} WHERE {test}") < steps(f"SELECT * FROM {view}") / 40


@pytest.mark.parametrize("method", ["neighbors", "slope-one"])
def test_a_prediction_grows_with_the_raters_and_not_with_their_square(films, method):
    statement = films.prediction("u7", "i0", method=method).sql
    before = steps(statement)
    films.import_ratings(clustered_ratings(USERS * 9, 150, 30), prefix="more ")
    assert steps(statement) < 12 * before


def test_an_items_list_reads_only_that_users_ratings(films):
    statement = films.recommend("u7").sql
    before = steps(statement)
    films.import_ratings(clustered_ratings(USERS * 5, 150, 30), prefix="more ")
    assert steps(statement) <= before * 1.05


def test_the_stand_ins_for_missing_math_functions_give_the_same_lists(films):
    statement = films.recommend("u7", method="users").sql
    with closing(sqlite3.connect("films.db")) as client:
        built_in = client.execute(statement).fetchall()
        add_math_functions(client)
        assert client.execute(statement).fetchall() == built_in
        assert client.execute("SELECT sqrt(NULL)").fetchone() == (None,)


@pytest.mark.parametrize("metric", ["manhattan", "euclidean"])
def test_a_distance_view_costs_about_what_neighbors_does(films, metric):
    view = f"SELECT * FROM {metric}_distances WHERE user_name = 'u7' ORDER BY distance LIMIT 10"
    assert steps(view) < 2 * steps(films.neighbors("u7", metric=metric, n=10).sql)


def test_a_lateral_join_on_a_distance_view_reads_one_users_pairs_on_postgresql(served, client):
    served.import_ratings(clustered_ratings(USERS, 150, 12), prefix="more ")
    client.execute("CREATE TABLE members AS SELECT id, name AS login FROM users")
    client.execute("ALTER TABLE members ADD PRIMARY KEY (id)")
    client.execute("ANALYZE")

    def rows_read(node):
        own = node["Actual Rows"] * node["Actual Loops"] if "Relation Name" in node else 0
        return own + sum(map(rows_read, node.get("Plans", ())))

    def work(query):
        [([report],)] = client.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")
        assert report["Plan"]["Actual Rows"]
        return rows_read(report["Plan"])

    closest = "SELECT * FROM manhattan_distances WHERE user_name = login ORDER BY distance LIMIT 10"
    joined = work(f"SELECT d.* FROM members m, LATERAL ({closest}) d WHERE m.id = 30")
    assert joined < work("SELECT * FROM manhattan_distances") / 30


def add_crowd(db, first, last):
    """Users who all have the bestseller and one of ten other items, and a bot with many."""
    rows = [(f"c{n}", item, 5) for n in range(first, last) for item in ("best", f"i{n % 10}")]
    db.import_ratings([*rows, *(("bot", f"rare {n}", 5) for n in range(first, last))])


def test_a_bestseller_and_a_bot_add_little_to_the_cost_of_users(monkeypatch):
    with tastesim.connect("films.db", create=True) as db:
        add_crowd(db, 0, 2_000)
        db.rate_many([("me", "best", 5), ("bot", "best", 5)])
        statement = db.recommend("me", method="users").sql
        before = steps(statement)
        add_crowd(db, 2_000, 12_000)
        rows = db.recommend("me", method="users")
        assert {(row.method, row.item_name[0]) for row in rows} == {("users", "i")}
        assert steps(statement) < 2 * before
        monkeypatch.setattr("tastesim.recommend.service.IN_STORE_UP_TO", 0)
        everyone = db.recommend_all(users="me", method="users")
        assert [(r.item_name, pytest.approx(r.score)) for r in everyone] == [
            (r.item_name, r.score) for r in rows
        ]
        assert len(db.neighbors("me", n=20_000)) == 12_001  # distances stay exact


def test_a_bots_row_of_a_distance_view_costs_no_more_as_it_rates_more():
    costs, view = [], "SELECT * FROM manhattan_distances WHERE user_name = 'bot'"
    with tastesim.connect("films.db", create=True) as db:
        for first, last in ((0, 200), (200, 2_000)):
            add_crowd(db, first, last)
            db.rate("bot", "best", 4)
            assert {row[2:] for row in db.sql(view)} == {(1, 1)}
            costs.append(steps(view) / last)
    assert costs[1] < 1.2 * costs[0]


def test_a_trained_group_costs_a_few_lists_and_does_not_grow(films):
    films.import_ratings(clustered_ratings(USERS, 150, 30), prefix="other ")
    statement = films.recommend("u7", "u8", "u9").sql
    before = steps(statement)
    assert before < 5 * steps(films.recommend("u7").sql)
    films.import_ratings(clustered_ratings(USERS * 5, 150, 30), prefix="more ")
    assert steps(statement) < 1.1 * before


def test_explaining_a_score_reads_none_of_the_items_other_fans(films):
    [first] = films.recommend("u7", n=1)
    statement = films.explain("u7", first.item_name).sql
    before = steps(statement)
    films.import_ratings([(f"fan {n}", first.item_name, 5) for n in range(500)], train=False)
    assert steps(statement) <= before + 1


def test_a_groups_full_list_under_variety_reads_no_other_item(films):
    statement = films.recommend("u7", "u8", n=3, variety=True).sql
    before = steps(statement)
    films.import_ratings([("other", f"rare {n}", 5) for n in range(500)], train=False)
    assert steps(statement) < 1.05 * before

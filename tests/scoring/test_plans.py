"""Filtered views do the work of one user or item. Work is counted in virtual-machine steps."""

import sqlite3
from contextlib import closing

import pytest

import tastesim
from samples import clustered_ratings
from tastesim.storage.sqlite.store import add_math_functions

USERS = 150


@pytest.fixture
def films():
    with tastesim.connect("films.db", create=True) as db:
        db.import_ratings(clustered_ratings(USERS, 150, 30))
        db.train()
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
def test_filling_a_short_list_holds_the_vote_once(films, method):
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
    assert steps(statement) <= before + 2


def test_the_stand_ins_for_missing_math_functions_give_the_same_lists(films):
    statement = films.recommend("u7", method="users").sql
    with closing(sqlite3.connect("films.db")) as client:
        built_in = client.execute(statement).fetchall()
        add_math_functions(client)
        assert client.execute(statement).fetchall() == built_in
        assert client.execute("SELECT sqrt(NULL)").fetchone() == (None,)

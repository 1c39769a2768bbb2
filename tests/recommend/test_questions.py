import pickle

import pytest

import tastesim
from samples import add_tags, clustered_ratings


@pytest.fixture(scope="module")
def sample():
    with tastesim.connect(":memory:", create=True) as db:
        db.seed()
        yield db


@pytest.mark.both_stores
def test_auto_follows_the_data_and_the_setting(db):
    rows = clustered_ratings()

    def methods():
        view = db.sql("SELECT method FROM recommendations WHERE user_name = 'u0' AND rank = 1")
        return {db.recommend("u0")[0].method, view[0][0], db.stats().method}

    db.rate_many(rows[:99])
    assert methods() == {"nearest"}
    db.sql("INSERT INTO named_ratings VALUES ('new', 'i0', 5, NULL)", write=True)
    assert methods() == {"users"}
    with pytest.raises(tastesim.NotTrainedError, match=r"db\.train"):
        db.recommend("u0", method="items")
    db.train()
    assert methods() == {"items"}
    db.config("method", "popular")
    assert methods() == {"popular"}
    assert db.recommend("u0", k=2)[0].method == "nearest"
    db.config("method", "auto")
    assert methods() == {"items"}


def test_new_ratings_and_users_need_no_training(db):
    db.import_ratings(clustered_ratings())
    db.train()
    db.rate_many([("new", "i1", 5), ("new", "i4", 5)])
    rows = db.recommend("new", n=3)
    assert {(row.method, int(row.item_name[1:]) % 3) for row in rows} == {("items", 1)}
    assert rows[0].because in ("you rated i1 5", "you rated i4 5")
    assert db.stats().model_lag == 2
    db.rate("u0", "fresh", 5)
    assert {row.item_name: row.method for row in db.recommend("new", n=99)}["fresh"] == "popular"


@pytest.mark.both_stores
def test_each_empty_list_has_its_own_reason_and_next_step(bands):
    bands.sql("INSERT INTO users (name) VALUES ('Newcomer')", write=True)
    bands.hide("Dan", "Norah Jones")
    for rows, reason, advice in (
        (bands.recommend("GrungeBob"), "no-overlap", 'method="popular"'),
        (bands.neighbors("Angga"), "no-overlap", "db.ask("),
        (bands.recommend("Angelica"), "nothing-new", "k=3"),
        (bands.recommend("Newcomer", method="nearest"), "no-ratings", "db.rate("),
        (bands.recommend("Dan"), "filtered-out", "unhide"),
        (bands.recommend("Jordyn", exclude="Blues Traveler"), "filtered-out", "fewer"),
        (bands.recommend("Hailey", min_shared=9), "no-overlap", "min_shared"),
        (bands.recommend("Hailey", offset=3), "filtered-out", "offset"),
        (bands.compare("Agus", "Angga"), "no-overlap", "neighbors"),
        (bands.explain("Hailey", "Ungu"), "no-overlap", "k=3"),
    ):
        assert (rows, rows.reason) == ([], reason)
        assert advice in rows.note


@pytest.mark.both_stores
def test_an_empty_database_answers_with_a_reason(db):
    everyone = db.recommend_all(method="users")
    assert (list(everyone), everyone.reason) == ([], "no-ratings")
    assert db.top().reason == "no-ratings"
    assert db.stats().ratings == 0
    assert db.sql("SELECT * FROM recommendations") == []


@pytest.mark.both_stores
def test_names_are_found_exactly_then_by_title(db):
    db.import_ratings([("Sam", "1", 5), ("SAM", "2", 4), ("Émile", "3", 3), ("Sam", "3", 1)])
    db.sql("UPDATE items SET title = CASE name WHEN '1' THEN 'Alien' ELSE 'Dune' END", write=True)
    assert db.measure(" Sam ", "E\u0301mile")[0].other_name == "Émile"
    assert db.rate("Émile", "ALIEN", 2).added == ()
    assert db.distance("Sam", "Émile") == 5
    for call, suggestions in (
        (lambda: db.recommend("sam"), ("Sam", "SAM")),
        (lambda: db.similar("Dune"), ("2", "3")),
        (lambda: db.similar("Alein"), ("Alien",)),
        (lambda: db.recommend("Emile"), ("Émile",)),
        (lambda: db.recommend("Sam", tag="x"), ()),
    ):
        with pytest.raises(tastesim.UnknownNameError) as error:
            call()
        assert error.value.suggestions == suggestions


def test_a_group_is_spared_what_one_member_would_hate(db):
    db.rate_many(
        [
            *[(user, "a", 5) for user in ("A", "like A")],
            *[(user, "b", 5) for user in ("B", "like B")],
            *[("like A", "divisive", 5), ("like B", "divisive", 1)],
            *[("like A", "fine", 4), ("like B", "fine", 4)],
        ]
    )
    db.train()
    for method in ("nearest", "users", "items", "popular"):
        names = [row.item_name for row in db.recommend("A", "B", method=method)]
        assert names == ["fine", "a", "b"], method


def test_top_and_similar_are_not_swayed_by_one_rater(db):
    db.import_ratings([*clustered_ratings(), ("u0", "obscure", 5)])
    db.rate_many((f"u{n}", "loved", 4.5) for n in range(40))
    db.rate("u0", "loved", 5)
    assert db.top()[0].item_name == "loved"
    assert "obscure" not in [row.item_name for row in db.similar("loved")]
    assert db.similar("loved", metric="manhattan")[0].item_name == "obscure"


def test_top_damps_by_the_mean_number_of_ratings(db):
    db.rate_many([("a", "x", 5), ("a", "y", 4), ("b", "y", 4), ("c", "y", 3)])
    assert [(row.item_name, row.score, row.ratings) for row in db.top()] == [
        ("x", pytest.approx((5 + 2 * 4) / 3), 1),
        ("y", pytest.approx((11 + 2 * 4) / 5), 3),
    ]


def test_ask_offers_only_new_items_and_takes_filters(bands):
    add_tags(bands)
    bands.hide("Hailey", "Phoenix")
    asked = {row.item_name for row in bands.ask("Hailey", n=99)}
    seen = {row.item_name for row in bands.ratings("Hailey")} | {"Phoenix"}
    assert asked == {row.name for row in bands.search(items=True, n=99)} - seen
    odd = {row.item_name for row in bands.top(tag="odd", n=99)}
    assert {row.item_name for row in bands.ask("Hailey", tag="odd", n=99)} == asked & odd


def test_likes_get_a_metric_that_means_something(db):
    db.import_ratings([("a", "x"), ("a", "y"), ("b", "x"), ("b", "z"), ("c", "x")], likes=True)
    assert (db.measure("a", "b")[0].metric, db.distance("a", "b")) == ("jaccard", 1 / 3)
    assert [(row.item_name, row.because) for row in db.recommend("c")] == [("y", "a likes it")]
    assert db.sql("SELECT item_name FROM recommendations WHERE user_name = 'c'") == [("y",)]
    assert db.top()[0].score == 3
    with pytest.raises(tastesim.OptionError, match="jaccard"):
        db.neighbors("a", metric="manhattan")
    with pytest.raises(tastesim.ConflictError, match="likes"):
        db.rate("a", "z", 4)


@pytest.mark.both_stores
def test_search_takes_its_text_literally(db):
    db.rate_many((name, "x", 1) for name in ("100%", "1000", "a_b", "axb", "Éva Li", "a/b", "Li"))
    for text, found in (("0%", ["100%"]), ("a_", ["a_b"]), ("/", ["a/b"]), ("li éva", ["Éva Li"])):
        assert [row.name for row in db.search(text)] == found
    assert [row.name for row in db.search("li")] == ["Li", "Éva Li"]


def test_stats_points_out_what_hurts_answers(bands):
    bands.rate_many(("Flat", item, 3) for item in ("Phoenix", "Deadmau5", "Dead-mau5"))
    found = bands.stats()
    assert (found.users, found.ratings, found.scale_low, found.scale_high) == (16, 78, 1, 5)
    advice = " ".join(found.advice)
    assert (found.isolated_users, found.near_duplicate_names) == (2, 1)
    assert all(name in advice for name in ("GrungeBob", "Angga", "Flat", "Dead-mau5"))


@pytest.mark.parametrize(
    "options",
    [
        {"n": 0},
        {"n": 1.5},
        {"offset": -1},
        {"k": 0},
        {"method": "best"},
        {"metric": "taxi"},
        {"metric": "minkowski"},
        {"metric": "minkowski:nan"},
        {"metric": "manhattan:2"},
        {"given": {"Phoenix": 5}},
        {"given": ["Phoenix"]},
        {"tag": [["a"]]},
        {"only": True},
        {"metric": 3},
        {"again": "no"},
        {"discovery": 1.5},
        {"discovery": float("nan")},
        {"where": "price"},
        {"max_per": "brand"},
        {"max_per": "brand=0"},
        {"colour": "red"},
    ],
)
def test_wrong_options_are_refused(sample, options):
    with pytest.raises(tastesim.OptionError):
        sample.recommend("Hailey", **options)


@pytest.mark.both_stores
def test_a_power_that_would_overflow_is_refused(db):
    db.rate_many([("a", "x", 0), ("b", "x", 1e6)])
    assert db.distance("a", "b", metric="minkowski:40") == pytest.approx(1e6)
    with pytest.raises(tastesim.OptionError, match="chebyshev"):
        db.distance("a", "b", metric="minkowski:100")


def test_answers_can_be_pickled(bands):
    rows = bands.recommend("GrungeBob")
    copy = pickle.loads(pickle.dumps(rows))
    assert (copy, copy.reason, copy.sql) == (rows, "no-overlap", rows.sql)

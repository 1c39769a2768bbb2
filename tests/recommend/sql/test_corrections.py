"""Lists that were wrong with no option given."""

import pytest

from samples import clustered_ratings


def names(rows):
    return [row.item_name for row in rows]


def test_one_shared_item_does_not_make_the_automatic_neighbour(bands):
    people = [row.name for row in bands.search(n=99)]
    before = [bands.recommend(user) for user in people]
    bands.rate("Solo", "Broken Bells", 4)
    assert [bands.recommend(user) for user in people] == before
    view = "SELECT item_name FROM recommendations WHERE user_name = 'Hailey' AND rank = 1"
    assert bands.sql(view) == [("Phoenix",)]
    assert names(bands.recommend_all(users="Hailey"))[0] == "Phoenix"
    assert bands.recommend("Solo")
    assert bands.recommend("Hailey", method="nearest").reason == "nothing-new"
    bands.config("method", "nearest")
    assert (bands.recommend("Hailey"), bands.sql(view)) == ([], [])


def test_on_likes_an_item_that_all_neighbours_like_leads(db):
    likes = [("a", "by one"), ("me", "x")]
    likes += [(user, item) for user in "abc" for item in ("x", "by all")]
    db.import_ratings(likes, likes=True)
    scores = [(row.item_name, row.score) for row in db.recommend("me", k=3)]
    assert scores == [("by all", pytest.approx(1)), ("by one", pytest.approx(1 / 4))]


@pytest.mark.both_stores
@pytest.mark.parametrize("method", ["users", "items"])
def test_an_item_that_nobody_liked_is_on_no_list(db, method):
    db.import_ratings([*clustered_ratings(), *((f"u{n}", "dud", 2.5) for n in range(1, 60))])
    db.train()
    db.config("method", method)
    assert "dud" not in names(db.recommend("u0", n=99))
    assert "dud" not in names(db.recommend("u0", "u3", n=99))
    assert "dud" not in names(db.recommend_all(n=99))
    assert not db.sql("SELECT * FROM scores WHERE user_name = 'u0' AND item_name = 'dud'")
    db.rate("u1", "dud", 3)
    assert "dud" in names(db.recommend("u0", n=99))


def test_a_low_rating_is_never_the_reason(db):
    db.import_ratings(clustered_ratings(), train=True)
    assert {row.method for row in db.recommend(given={"i0": 2}, n=99)} == {"popular"}
    reasons = {row.because for row in db.recommend(given={"i0": 2.5, "i1": 3}, n=99)}
    assert "you rated i1 3" in reasons
    assert not any("i0" in reason for reason in reasons)
    for row in db.recommend("u0", method="users", n=99):
        assert row.method == "popular" or float(row.because.split("rated it")[1].split()[0]) >= 3


def test_similar_leaves_out_what_the_same_people_rated_the_other_way(bands):
    assert names(bands.similar("SM*SH")) == ["Cherrybelle", "Kangen Band", "Ungu", "Netral"]
    view = bands.sql("SELECT other_name FROM similar_items WHERE item_name = 'SM*SH'")
    assert ("PAS Band",) not in view
    assert "PAS Band" in names(bands.similar("SM*SH", metric="manhattan"))


@pytest.mark.parametrize("method", ["nearest", "users"])
def test_an_item_suits_only_members_who_would_like_it(db, method):
    db.config("scale", 1, 5)
    db.rate_many([("A", "a", 5), ("like A", "a", 5), ("B", "b", 5), ("like B", "b", 5)])
    db.rate_many([("like A", "x", 5), ("like B", "x", 2.5), ("like A", "y", 4), ("like B", "y", 3)])
    reasons = {row.item_name: row.because for row in db.recommend("A", "B", method=method)}
    assert reasons["x"] == "new to all; suits 1 of you"
    assert reasons["y"] == "new to all; suits all of you"

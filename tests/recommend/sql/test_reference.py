"""Published values. The credits are in seeds/README.md and in published.json."""

import json
from pathlib import Path

import pytest

import tastesim

pytestmark = pytest.mark.both_stores

PUBLISHED = json.loads((Path(__file__).parents[2] / "published.json").read_text())


def scores(rows):
    return [(row.item_name, row.score) for row in rows]


@pytest.fixture(params=["alone", "together"])
def seeded(request, db):
    def seed(name):
        db.seed(*([name] if request.param == "alone" else ["alt-rock", "indonesian-pop", name]))
        return db

    return seed


def test_alt_rock_distances(seeded):
    db = seeded("alt-rock")
    assert db.distance("Jordyn", "Sam") == 6
    assert [(row.total, row.largest) for row in db.compare("Jordyn", "Sam")] == [(6, 20)] * 5
    assert db.distance("Chan", "Dan") == 14
    assert db.distance("Dan", "Dan") == 0
    assert db.distance("GrungeBob", "Jordyn") is None
    assert [(row.other_name, row.value) for row in db.neighbors("Hailey")] == [
        ("Veronica", 2),
        ("Chan", 4),
        ("Sam", 4),
        ("Dan", 4.5),
        ("Angelica", 5),
        ("Bill", 5.5),
        ("Jordyn", 7.5),
    ]


def test_alt_rock_lists(seeded):
    db = seeded("alt-rock")
    manhattan = {
        "Hailey": [("Phoenix", 4), ("Blues Traveler", 3), ("Slightly Stoopid", 2.5)],
        "Angelica": "nothing-new",
        "Bill": [("Norah Jones", 5), ("The Strokes", 3)],
        "Chan": [("The Strokes", 4), ("Vampire Weekend", 1)],
        "Dan": [("Norah Jones", 5)],
        "Jordyn": [("Blues Traveler", 3)],
        "Sam": [("Deadmau5", 1)],
        "Veronica": [("Broken Bells", 4), ("Vampire Weekend", 1), ("Deadmau5", 1)],
        "GrungeBob": "no-overlap",
    }
    euclidean = manhattan | {
        "Bill": [("The Strokes", 4)],
        "Chan": [("The Strokes", 2.5), ("Vampire Weekend", 2)],
        "Dan": "nothing-new",
        "Sam": [("Vampire Weekend", 1), ("Deadmau5", 1)],
    }
    for metric, expected in ((None, manhattan), ("euclidean", euclidean)):
        lists = {user: db.recommend(user, metric=metric) for user in expected}
        assert {user: scores(rows) or rows.reason for user, rows in lists.items()} == expected
    assert [row.because for row in db.recommend("Hailey")] == [
        "Veronica rated it 4",
        "Veronica rated it 3",
        "Veronica rated it 2.5",
    ]


def test_thrillers(seeded):
    db = seeded("thrillers")
    assert (db.distance("Bill", "Jim"), db.distance("Jim", "Amy")) == (2, 5)


def test_indonesian_pop(seeded):
    db = seeded("indonesian-pop")
    near = db.neighbors("Agus", metric="euclidean")
    assert [row.other_name for row in near] == ["Siti", "Solihah", "Indah", "Andi"]
    assert [row.value for row in near] == pytest.approx(
        [2.179449471770337, 2.179449471770337, 2.449489742783178, 3.5355339059327378], abs=1e-14
    )
    assert db.distance("Andi", "Indah", metric="euclidean") == pytest.approx(
        1.6583123951777, abs=1e-13
    )
    assert db.distance("Siti", "Solihah", metric="euclidean") == 0
    assert db.distance("Agus", "Angga", metric="euclidean") is None
    expected = {"Agus": [("PAS Band", 1)], "Andi": [("Ungu", 4)], "Angga": "no-overlap"}
    expected |= dict.fromkeys(["Indah", "Siti", "Solihah"], "nothing-new")
    lists = {user: db.recommend(user, metric="euclidean") for user in expected}
    assert {user: scores(rows) or rows.reason for user, rows in lists.items()} == expected


def test_small_manhattan_cases(db):
    cases = [
        ({"x": 0, "y": 0}, {"x": 1, "y": 1}, 2),
        ({"x": 1, "y": 2, "z": 3}, {"x": 1, "y": 2, "z": 3}, 0),
        ({"x": 1, "y": 2, "z": 3}, {"x": 4, "y": 5, "z": 6}, 9),
        ({"x": 1, "y": 2, "z": 3}, {"b": 4, "y": 5, "z": 6}, 6),
        ({"x": 1, "y": 2, "z": 3}, {"a": 4, "b": 5, "c": 6}, None),
    ]
    for number, (first, second, expected) in enumerate(cases):
        for user, ratings in ((f"a{number}", first), (f"b{number}", second)):
            db.rate_many((user, item, rating) for item, rating in ratings.items())
        assert db.distance(f"a{number}", f"b{number}") == expected


@pytest.mark.parametrize("dataset", PUBLISHED["datasets"])
def test_the_books_values(place, dataset):
    cases = [case for case in PUBLISHED["cases"] if case["dataset"] == dataset]
    assert cases
    with tastesim.connect(place, create=True) as db:
        db.import_ratings(PUBLISHED["datasets"][dataset]["ratings"])
        for case in cases:
            if case["kind"] == "slope-one":
                found = db.predict(case["a"], case["b"], method="slope-one").predicted
            else:
                of_items = case["kind"] == "items"
                found = db.distance(case["a"], case["b"], metric=case["metric"], items=of_items)
            assert found == pytest.approx(case["value"], abs=1e-12), case

"""`merge` and `forget --items`."""

from collections import Counter

import pytest

from samples import clustered_ratings
from tastesim import InputError, UnknownNameError

DATED = ("user", "item", "rating", "rated_at")


def dated(*rows):
    return [dict(zip(DATED, row, strict=True)) for row in rows]


def log(db):
    return sorted(db.sql("SELECT user_name, item_name, kind FROM named_events"))


@pytest.mark.both_stores
def test_merging_users_keeps_the_later_rating_and_tells_of_the_other(db, stored):
    db.import_ratings(
        dated(
            ("sam", "Up", 1, "2024-05-01"),
            ("Sam", "Up", 2, "2024-01-01"),
            ("sam", "It", 3, "2024-01-01"),
            ("Sam", "It", 4, "2024-05-01"),
            ("sam", "Us", 5, "2024-01-01"),
        )
    )
    db.event_many([("sam", "Mug", "purchase"), ("Sam", "Mug", "purchase")])
    db.hide("sam", "It")
    merged = db.merge("sam", "Sam")
    assert stored(db) == {("Sam", "Up"): 1, ("Sam", "It"): 4, ("Sam", "Us"): 5}
    assert merged.dropped == (
        "Kept 1 as the rating of Up, and dropped 2.",
        "Kept 4 as the rating of It, and dropped 3.",
    )
    assert log(db) == [("Sam", "Mug", "purchase")] * 2
    assert [row.name for row in db.hidden("Sam")] == ["It"]
    assert db.sql("SELECT name FROM users") == [("Sam",)]


@pytest.mark.both_stores
def test_merging_items_carries_everything_over(bands, stored):
    bands.item("Phoenix", tag="French", set={"formed": 1995})
    bands.item(
        "Fenix", title="Fénix", tag="Pop", set={"formed": 1997, "size": 4, "available": False}
    )
    bands.rate_many([("Agus", "Fenix", 2), ("Sam", "Fenix", 1)])
    bands.event("Hailey", "Fenix", "view")
    bands.hide("Hailey", "Fenix")
    bands.sql(
        "INSERT INTO item_marks SELECT id, 'IMDb', 'tt1' FROM items WHERE name = 'Fenix'",
        write=True,
    )
    merged = bands.merge("Fenix", "Phoenix", items=True)
    (item,) = bands.items("Phoenix")
    assert (item.title, item.tags) == ("Fénix", ("French", "Pop"))
    assert item.attributes == {"formed": 1995, "size": 4}
    assert 'Kept "1995" for formed, and dropped "1997".' in merged.dropped
    assert (stored(bands)["Agus", "Phoenix"], log(bands)) == (2, [("Hailey", "Phoenix", "view")])
    assert [row.name for row in bands.hidden("Hailey")] == ["Phoenix"]
    assert bands.sql("SELECT name FROM items JOIN item_marks ON item_id = id") == [("Phoenix",)]


@pytest.mark.both_stores
def test_a_duplicate_named_as_a_title_merges_into_that_title(films, place, shell):
    shell(
        place,
        "INSERT INTO items (name) VALUES ('The Matrix (1999)')",
    )
    assert films.merge("The Matrix (1999)", "Matrix (1999)", items=True).new == "1"
    for again in (
        lambda: films.merge("The Matrix (1999)", "2", items=True),
        lambda: films.forget("The Matrix (1999)", items=True),
    ):
        with pytest.raises(UnknownNameError):
            again()


@pytest.mark.both_stores
def test_a_merge_into_a_new_name_renames(bands, typed):
    listed = [row.item_name for row in bands.recommend("Hailey")]
    assert typed("merge", "Hailey", "hailey").stdout.startswith("Renamed Hailey to hailey")
    assert [row.item_name for row in bands.recommend("hailey")] == listed
    with pytest.raises(InputError):
        bands.merge("Sam", "Sam")


@pytest.mark.both_stores
def test_stored_lists_follow(bands):
    bands.recommend_into("picks")
    bands.merge("Phoenix", "Fenix", items=True)
    bands.forget("Blues Traveler", items=True)
    bands.merge("Jordyn", "Sam")
    bands.merge("Hailey", "Haley")
    hers = bands.sql("SELECT item_name FROM picks WHERE user_name = 'Haley' ORDER BY rank")
    assert hers == [("Fenix",), ("Slightly Stoopid",)]
    assert not bands.sql("SELECT 1 FROM picks WHERE user_name = 'Jordyn'")


def test_forgetting_an_item_erases_all_its_rows(bands, typed, everything):
    bands.item("Sam", title="A band", tag="Rock", set={"formed": 1995})
    bands.rate("Agus", "Sam", 4)
    bands.event("Hailey", "Sam", "view")
    bands.hide("Hailey", "Sam")
    assert typed("forget", "Sam", "--items").stdout.startswith(
        "Erased A band and its 1 rating and 1 event."
    )
    left = everything(bands)
    assert not any(
        left[name] for name in ("events", "hidden_items", "item_tags", "item_attributes")
    )
    assert bands.ratings("Sam")


@pytest.mark.both_stores
@pytest.mark.parametrize("code", ["catalogued", "rated since", "trained on"])
def test_a_bestseller_merged_into_a_stored_code_keeps_its_place(db, code):
    db.import_ratings(clustered_ratings())
    db.item("code", title="A new code")
    if code == "trained on":
        db.rate("stranger", "code", 5)
    db.train(predictor=True)
    if code == "rated since":
        db.rate("stranger", "code", 5)

    def lists():
        rows = db.recommend_all(n=3)
        return {(r.user_name, r.item_name, r.score) for r in rows if r.user_name != "stranger"}

    before = lists()
    [(best, _)] = Counter(item for _, item, _ in before).most_common(1)
    predicted = db.predict("u1", best)
    db.merge(best, "code", items=True)
    assert lists() == {(u, "code" if item == best else item, score) for u, item, score in before}
    assert float(db.predict("u1", "code")) == pytest.approx(float(predicted))

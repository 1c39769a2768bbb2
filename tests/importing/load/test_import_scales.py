"""Scales, the guard against slips, and likes."""

import pytest

from tastesim import ConflictError, InputError

pytestmark = pytest.mark.both_stores

HEAD = "user,item,rating"
FIVES = [(f"u{n}", f"i{n % 7}", 1 + n % 5) for n in range(50)]
LETTERBOXD = (
    "Date,Name,Year,Letterboxd URI,Rating",
    "2024-01-20,Dune,2021,https://boxd.it/a,4",
    "2024-01-21,Heat,1995,https://boxd.it/b,0.5",
)


def scale(db):
    return db.config("scale")[0].value


def test_a_value_outside_the_configured_scale_is_named_with_its_line(db, stored, write):
    db.config("scale", 1, 5)
    with pytest.raises(InputError, match=r"r\.csv, line 3: The rating 6 .*config\("):
        db.import_ratings(write("r.csv", HEAD, "Sam,a,4", "Sam,b,6", "Sam,c,2"))
    assert stored(db) == {}


def test_a_slip_is_refused_from_fifty_stored_ratings(db, other, stored, write):
    slip = write("r.csv", HEAD, "Sam,a,4", "Sam,c,2", "Sam,b,10")
    db.import_ratings(FIVES)
    with pytest.raises(InputError, match=r"r\.csv, line 4: The rating 10 .*scale=.*config\("):
        db.import_ratings(slip)
    assert db.import_ratings([("Sam", "b", 0.5)]).scale_low == 0.5
    other.import_ratings(FIVES[:40])
    other.import_ratings(slip)
    assert stored(other)["Sam", "b"] == 10


@pytest.mark.parametrize("count", [30, 400])
@pytest.mark.parametrize("slip", [50, -99])
def test_a_first_import_refuses_a_rating_far_from_the_rest(db, stored, write, count, slip):
    lines = [f"u{n // 7},i{n % 7},{1 + n * n % 11 % 5}" for n in range(count)]
    file = write("r.csv", HEAD, *lines[:25], f"Sam,i1,{slip}", *lines[25:])
    with pytest.raises(InputError, match=f"line 27.*{slip}"):
        db.import_ratings(file)
    assert stored(db) == {}
    assert db.import_ratings(file, missing=slip).added == count
    assert db.import_ratings(file, scale=(-100, 100), prefix="b ").added == count + 1


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([], [4, 5], (1, 5)),
        ([], [0, 1, 2] * 34, (0, 2)),
        ([3, 4] * 15, [3, 4] * 12 + [8, 9, 10] * 3, (1, 10)),  # the whole import chooses
        ([6, 7, 8] * 20, [10], (1, 10)),
    ],
)
def test_a_dry_run_names_the_scale_that_is_then_stored(db, first, second, expected):
    db.import_ratings([("Sam", f"i{n}", rating) for n, rating in enumerate(first)])
    rows = [(f"u{n // 7}", f"i{n % 7}", rating) for n, rating in enumerate(second)]
    planned = db.import_ratings(rows, dry_run=True)
    db.import_ratings(rows)
    assert (planned.scale_low, planned.scale_high) == db.scale().range == expected


def test_a_huge_rating_is_refused_with_its_line(db, write):
    with pytest.raises(InputError, match="line 3"):
        db.import_ratings(write("r.csv", HEAD, "Sam,a,4", "Sam,b,1e300", "Sam,c,2"))


def test_scale_maps_onto_the_stored_range(db, stored, everything):
    db.import_ratings(FIVES)
    tens = [("Sam", "a", 0), ("Sam", "b", 7), ("Sam", "c", 10)]
    report = db.import_ratings(tens, scale=(0, 10))
    assert [stored(db)["Sam", item] for item in "abc"] == [1, 3.8, 5]
    assert "from 0 to 10 onto the database's 1 to 5" in report.notes[0]
    assert scale(db) == "auto"
    before = everything(db)
    db.import_ratings(tens, scale=(0, 10))
    assert everything(db) == before


def test_scale_sets_that_of_an_empty_database(db, stored):
    db.import_ratings([("Sam", "a", -3), ("Sam", "b", 7)], scale=(-10, 10))
    assert (scale(db), stored(db)) == ("-10 10", {("Sam", "a"): -3, ("Sam", "b"): 7})


def test_a_value_outside_the_given_scale_is_refused(db, write):
    with pytest.raises(InputError, match=r"line 3: The rating 0 .*1 to 10"):
        db.import_ratings(write("r.csv", HEAD, "Sam,a,4", "Sam,b,0"), scale=(1, 10))
    assert scale(db) == "auto"


def test_equal_ratings_give_no_scale_to_convert_onto(db):
    db.rate("Sam", "a", 400)
    with pytest.raises(ConflictError, match="no scale to convert"):
        db.import_ratings([("Amy", "a", 7)], scale=(1, 10))


def test_a_converting_sync_is_stable(db, everything):
    db.import_ratings(FIVES)
    tens = [("Sam", "a", 5), ("Sam", "b", 7)]
    db.import_ratings(tens, scale=(0, 10), sync=True)
    before = everything(db)
    db.import_ratings(tens, scale=(0, 10), sync=True)
    assert everything(db) == before


def test_a_site_sets_the_scale_of_an_empty_database_and_converts_to_another(
    db, other, stored, write
):
    export = write("ratings.csv", *LETTERBOXD)
    db.import_ratings(export, user="Amy")
    assert (scale(db), stored(db)["Amy", "Dune (2021)"]) == ("0.5 5", 4)
    other.config("scale", 1, 10)
    other.import_ratings(export, user="Amy")
    assert stored(other) == {("Amy", "Dune (2021)"): 8, ("Amy", "Heat (1995)"): 1}


def test_a_site_that_replaces_the_sample_keeps_its_own_scale(bands, stored, write):
    bands.import_ratings(write("ratings.csv", *LETTERBOXD), user="Amy")
    assert stored(bands) == {("Amy", "Dune (2021)"): 4, ("Amy", "Heat (1995)"): 0.5}


def test_likes_are_stored_as_ones_and_take_no_ratings(db, stored, write):
    report = db.import_ratings([("Sam", "a"), ("Amy", "a"), ("Sam", "a")], likes=True)
    assert (report.likes, report.added, report.repeated, db.stats().likes) == (True, 2, 1, True)
    with pytest.raises(ConflictError, match="likes"):
        db.import_ratings([("Bob", "a", 4)])
    with pytest.raises(ConflictError, match="likes=True"):
        db.import_ratings(write("ratings.csv", *LETTERBOXD), user="Amy")
    db.import_ratings([("Bob", "a", 1)])
    assert stored(db) == {("Sam", "a"): 1, ("Amy", "a"): 1, ("Bob", "a"): 1}


@pytest.mark.parametrize("sync", [False, True])
def test_ratings_take_no_likes(db, sync):
    db.rate("Sam", "a", 1)
    with pytest.raises(ConflictError, match="do not mix"):
        db.import_ratings([("Amy", "a")], likes=True, sync=sync)


def test_likes_refuse_a_configured_scale(db):
    db.config("scale", 1, 5)
    with pytest.raises(ConflictError, match='"scale", "auto"'):
        db.import_ratings([("Amy", "a")], likes=True)


def test_many_ones_can_be_declared_likes_afterwards(db):
    ones = [(user, item, 1) for user, item, _ in FIVES]
    assert "likes=True" in db.import_ratings(ones).notes[0]
    db.import_ratings(ones, likes=True)
    assert db.stats().likes


def test_a_database_whose_likes_are_gone_takes_ratings(db, stored):
    db.import_ratings([("Sam", "a")], likes=True)
    db.forget("Sam")
    db.import_ratings([("Amy", "a", 4)])
    assert (stored(db), db.stats().likes) == ({("Amy", "a"): 4}, False)

"""The scale is provisional below 50 ratings, and from then on no single rating moves it far."""

import shutil
from itertools import cycle, islice
from pathlib import Path

import pytest

import tastesim
from fault_tools import script
from tastesim.storage.scale import scale_for, widen_to_usual_scale

pytestmark = pytest.mark.both_stores

FROZEN = Path(__file__).with_name("schema") / "frozen" / "0001.sqlite"


def rows_of(values, count):
    return [
        (f"u{n // 7}", f"i{n % 7}", value) for n, value in enumerate(islice(cycle(values), count))
    ]


def insert(db, rows):
    values = ", ".join(f"('{user}', '{item}', {rating}, NULL)" for user, item, rating in rows)
    db.sql(f"INSERT INTO named_ratings VALUES {values}", write=True)


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([4], (1, 5)),
        ([4, 5], (1, 5)),
        ([0.5, 3], (0.5, 5)),
        ([0, 2], (0, 5)),
        ([3, 7], (1, 10)),
        ([30, 45], (0, 100)),
        ([-2, 1], (-2, 1)),
        ([3, 250], (3, 250)),
    ],
)
def test_few_ratings_have_the_smallest_usual_scale(values, scale):
    assert scale_for(values, len(values)).range == scale


@pytest.mark.parametrize(
    ("values", "scale", "taken", "refused"),
    [
        ([4, 5], (1, 5), [0.5, 1], [0, 5.5, 9]),
        ([5], (1, 5), [1], [6]),
        ([1, 2, 3, 4], (1, 4), [5], [6]),
        (range(1, 10), (1, 10), [0, 10], [11, -1]),
        ([6, 7], (1, 10), [1, 10], [11]),
        (range(1, 8), (1, 7), [7], [0, 9]),
        ([0, 1, 2], (0, 2), [1.5], [3, -1]),
        ([0, 1], (0, 1), [0.5], [2]),
        ([-1, 1], (-1, 1), [0], [2, -2]),
        ([-9.95, 0, 8.4], (-10, 9), [10], [99]),
        (range(3, 20), (0, 20), [0, 20], [21]),
        (range(35, 93), (0, 100), [0, 100], [101]),
        ([2, 40, 300, 900], (2, 900), [0, 1500], [9000]),
    ],
)
def test_ordinary_ratings_are_neither_refused_nor_squeezed(values, scale, taken, refused):
    found = scale_for([rating for *_, rating in rows_of(values, 100)], 100)
    assert found.range == scale
    for rating in taken:
        found.check(rating)
    for rating in refused:
        with pytest.raises(tastesim.InputError, match="config scale"):
            found.check(rating)


def test_the_scale_is_stored_at_the_fiftieth_rating_from_any_client(db):
    rows = rows_of([1, 2, 3, 4, 5], 50)
    insert(db, [*rows[:48], ("typo", "i1", 55)])
    assert (db.scale().range, db.scale().accepted) == ((1, 100), None)
    insert(db, rows[48:49])
    assert db.scale().range == (1, 5)
    assert db.stats().outliers == 1
    assert '"typo" rated "i1" 55' in " ".join(db.stats().advice)
    for write in (lambda: insert(db, [("a", "b", 9)]), lambda: db.rate("a", "b", 9)):
        with pytest.raises(tastesim.InputError, match="config scale"):
            write()
    with pytest.raises(tastesim.InputError, match="config scale"):
        db.sql("UPDATE ratings SET rating = 50 WHERE rating = 5", write=True)
    db.sql("UPDATE ratings SET rated_at = '2024-01-01'", write=True)
    db.rate("typo", "i1", 5)
    assert db.stats().outliers == 0
    insert(db, [("late", "i1", 0.5)])
    assert db.scale().range == (0.5, 5)
    db.unrate("late", "i1")
    assert db.scale().range == (0.5, 5)
    db.config("scale", "auto")
    assert db.scale().range == (1, 5)
    db.sql("DELETE FROM ratings WHERE rating < 4", write=True)
    assert db.rate("a", "b", 9).changed
    assert db.scale().range == (1, 10)


def test_a_first_batch_settles_the_scale_as_a_whole(db):
    rows = sorted(rows_of(range(1, 11), 200), key=lambda row: row[2])
    with pytest.raises(tastesim.InputError, match="99 lies far from the rest"):
        db.rate_many([*rows, ("typo", "i1", 99)])
    db.rate_many(rows)
    assert (db.scale().range, db.stats().ratings) == ((1, 10), 200)


def test_ratings_that_are_all_1_settle_no_scale(db):
    db.rate_many(rows_of([1], 60))
    assert db.scale().range == (1, 1)
    db.rate("a", "b", 4)
    assert db.rate("a", "c", 5).changed
    assert db.scale().range == (1, 5)


def test_a_like_needs_no_rating(db):
    with pytest.raises(tastesim.OptionError, match="rating is missing"):
        db.rate("a", "b")
    db.import_ratings([("a", "b"), ("c", "b")], likes=True)
    assert db.rate("a", "d").rating == 1
    assert db.rate_many([("e", "d")])[0].rating == 1
    assert db.scale().range == (1, 1)


@pytest.mark.parametrize(
    ("change", "kept", "trained", "outliers"),
    [
        ("UPDATE ratings SET rating = 4 + (rating > 3)", (4, 5), (1, 5), 0),
        ("UPDATE ratings SET rating = 50 WHERE user_id = 1 AND item_id = 1", (1, 5), (1, 5), 1),
    ],
)
def test_an_upgrade_keeps_every_rating_and_the_models_scale(change, kept, trained, outliers):
    shutil.copy(FROZEN, "old.db")
    script("old.db", f"UPDATE tastesim_settings SET scale_low = NULL, scale_high = NULL; {change}")
    with tastesim.Database("old.db") as db:
        db.upgrade()
        assert (db.scale().range, db.stats().outliers) == (kept, outliers)
        assert db.sql("SELECT count(*) FROM ratings") == [(db.stats().ratings,)]
        widen_to_usual_scale(db.store)
        assert db.scale().range == trained


def test_an_outlier_counts_as_the_end_of_the_scale():
    lists = []
    for rating in (5, 5e8):
        shutil.copy(FROZEN, f"{rating}.db")
        script(
            f"{rating}.db",
            "UPDATE tastesim_settings SET scale_low = NULL, scale_high = NULL; "
            f"INSERT INTO named_ratings VALUES ('Hailey', 'Phoenix', {rating}, NULL)",
        )
        with tastesim.Database(f"{rating}.db") as db:
            db.upgrade()
            lists.append([(r.item_name, r.score) for r in db.recommend("Hailey", method="items")])
    assert lists[0]
    assert lists[1] == lists[0]

"""The sample sets, and their replacement by real data."""

import pytest

from tastesim import ConflictError, InputError, OptionError

FILMS = [("Sam", "Alien", 9), ("Zoe", "Alien", 10), ("Zoe", "Heat", 3)]
ONLY_FILMS = {(user, item): rating for user, item, rating in FILMS}


def test_seeding_again_changes_nothing(db, everything):
    assert db.seed().added == 75
    before = everything(db)
    assert (db.seed().added, everything(db)) == (0, before)
    assert db.seed("Thrillers").added == 6


def test_seeding_keeps_a_changed_rating_and_added_ones(bands, stored):
    bands.rate("Hailey", "Deadmau5", 5)
    bands.rate("Zoe", "Alien", 2)
    before = stored(bands)
    assert (bands.seed().kept, stored(bands)) == (1, before)


def test_seeding_refuses_other_data_and_unknown_sets(db, stored):
    db.import_ratings(FILMS)
    with pytest.raises(ConflictError, match="other data"):
        db.seed()
    with pytest.raises(OptionError, match="alt-rock"):
        db.seed("../jazz")
    assert stored(db) == ONLY_FILMS


@pytest.mark.both_stores
def test_real_data_replaces_the_untouched_sample_and_all_that_came_of_it(bands, stored, everything):
    bands.seed("thrillers")
    bands.train()
    bands.config("method", "items")
    bands.rate("Passer-by", "Whim", 3)
    bands.unrate("Passer-by", "Whim")
    ((last_user, last_item),) = bands.sql("SELECT max(id), (SELECT max(id) FROM items) FROM users")
    assert bands.import_ratings(FILMS, dry_run=True).replaced_sample
    report = bands.import_ratings(FILMS)
    assert (report.replaced_sample, report.new_users, report.scale_low) == (True, 2, 1)
    assert "Replaced the sample" in "\n".join(report.lines())
    assert stored(bands) == ONLY_FILMS
    left = everything(bands)
    assert [(id_ > last_user, name) for id_, name in sorted(left["users"])] == [
        (True, "Sam"),
        (True, "Zoe"),
    ]
    assert {name for id_, name, _ in left["items"] if id_ > last_item} == {"Alien", "Heat"}
    assert len(left["items"]) == 2
    assert not any(left[f"tastesim_{name}"] for name in ("models", "item_weights", "item_priors"))
    assert bands.config("method")[0].value == "auto"


def test_likes_replace_the_sample(bands, stored):
    bands.import_ratings([("Sam", "Alien")], likes=True)
    assert (stored(bands), bands.stats().likes) == ({("Sam", "Alien"): 1}, True)


@pytest.mark.both_stores
@pytest.mark.parametrize(
    "touch",
    [
        lambda db: db.rate("Hailey", "Deadmau5", 5),
        lambda db: db.rate("Hailey", "Phoenix", 5),
        lambda db: db.unrate("Hailey", "Deadmau5"),
        lambda db: db.hide("Hailey", "Phoenix"),
        lambda db: db.config("neighbors", 5),
        lambda db: db.config("method", "popular"),
    ],
)
def test_a_sample_with_changes_stays_and_the_report_says_so(bands, stored, touch):
    touch(bands)
    before = stored(bands)
    report = bands.import_ratings([("Sam", "Alien", 4)])
    assert stored(bands) == before | {("Sam", "Alien"): 4}
    assert not report.replaced_sample
    assert '"Sam" also has' in report.notes[0]


def test_a_file_that_shares_an_item_joins_the_sample(bands, stored):
    report = bands.import_ratings([("Zoe", "Phoenix", 4), ("Zoe", "Muse", 5)])
    assert (len(stored(bands)), report.notes) == (77, ())


def test_own_ratings_that_happen_to_be_in_the_sample_are_not_replaced(db, stored):
    db.import_ratings([("Sam", "Phoenix", 5)])
    db.import_ratings(FILMS)
    assert stored(db) == ONLY_FILMS | {("Sam", "Phoenix"): 5}


def test_the_sample_outlasts_an_empty_or_refused_import(bands, everything):
    before = everything(bands)
    assert bands.import_ratings([]).read == 0
    with pytest.raises(InputError):
        bands.import_ratings(FILMS, scale=(1, 5))
    assert everything(bands) == before


@pytest.mark.both_stores
def test_a_catalogue_neither_replaces_the_sample_nor_keeps_it(bands, stored, write):
    bands.import_catalog(write("c.csv", "item,title,tags", "Alien,Alien (1979),space", "7,Up,"))
    assert len(stored(bands)) == 75
    assert bands.import_ratings(FILMS).replaced_sample
    assert bands.sql("SELECT name, title FROM items ORDER BY id") == [
        ("Alien", "Alien (1979)"),
        ("7", "Up"),
        ("Heat", None),
    ]
    assert bands.sql("SELECT tag FROM item_tags") == [("space",)]

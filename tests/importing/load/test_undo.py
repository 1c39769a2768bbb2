"""Importing just what a dry run showed, and undoing an import."""

import pytest

from tastesim import ConflictError, InputError

FIRST = [("Sam", "Alien", 5), ("Sam", "Heat", 2), ("Amy", "Heat", 4)]
NEWER = [("Sam", "Heat", 3), ("Sam", "Up", 1), ("Bob", "Up", 4)]
SHOWN = ("users", "items", "ratings", "named_events", "item_tags", "item_attributes")


def state(db):
    tables = {name: sorted(db.sql(f"SELECT * FROM {name}"), key=repr) for name in SHOWN}
    return tables, db.config("scale")[0].value, db.stats().likes


def test_an_import_runs_the_plan_that_was_shown_or_none(db, stored):
    db.import_ratings(FIRST)
    plan = db.import_ratings(NEWER, update=True, dry_run=True).plan_id
    before = stored(db)
    for rows, options in (([("Sam", "Heat", 4), *NEWER[1:]], {}), (NEWER, {"prefix": "b "})):
        with pytest.raises(ConflictError, match="what was shown"):
            db.import_ratings(rows, update=True, expect=plan, **options)
    assert stored(db) == before
    db.rate("Zoe", "Jaws", 5)  # which the plan does not touch
    assert db.import_ratings(NEWER, update=True, expect=plan).updated == 1
    with pytest.raises(ConflictError, match="what was shown"):
        db.import_ratings(NEWER, update=True, expect=plan)


def test_a_plan_is_refused_once_it_would_overwrite_something_else(db):
    db.import_ratings(FIRST)
    plan = db.import_ratings(NEWER, update=True, dry_run=True).plan_id
    db.rate("Sam", "Up", 5)
    with pytest.raises(ConflictError, match="what was shown"):
        db.import_ratings(NEWER, update=True, expect=plan)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (NEWER, {"update": True}),
        (NEWER, {"sync": True}),
        ([(f"u{n // 9}", f"i{n % 9}", 1 + n % 5) for n in range(200)], {}),
        ([("Sam", "Up"), ("Zoe", "Heat")], {"kind": "view", "sync": True}),
        (
            NEWER[1:],
            {"catalog": [{"item": i, "title": "T" + i, "price": 3} for i in ("Heat", "X")]},
        ),
    ],
    ids=["update", "sync", "many", "events", "catalogue"],
)
def test_undo_brings_back_the_state_before(db, stored, rows, options):
    db.import_ratings(FIRST, catalog=[{"item": "Heat", "title": "Heat (1995)", "tags": "crime"}])
    db.event("Amy", "Alien", "view")
    before = state(db)
    assert db.last_import() is None
    report = db.import_ratings(rows, undoable=True, **options)
    assert state(db) != before
    assert db.last_import().added == report.added + report.events.added
    db.undo_import()
    assert (state(db), len(stored(db)), db.last_import()) == (before, 3, None)
    with pytest.raises(InputError, match="no import"):
        db.undo_import()


@pytest.mark.parametrize("options", [{"scale": (0, 10)}, {"likes": True}])
def test_undo_brings_back_the_sample_and_its_scale(bands, stored, options):
    before = stored(bands), state(bands)[1:]
    assert bands.import_ratings([("Zoe", "Alien", 9)], undoable=True, **options).replaced_sample
    bands.undo_import()
    assert (stored(bands), state(bands)[1:]) == before


def test_later_changes_stand(db, stored):
    db.import_ratings(FIRST)
    db.import_ratings([*NEWER, ("Sam", "Alien", 1), ("Eve", "Jaws", 2)], sync=True, undoable=True)
    db.rate("Sam", "Heat", 5)
    db.unrate("Sam", "Alien")
    db.rate("Amy", "Heat", 1)
    db.rate("Bob", "Jaws", 3)
    assert db.undo_import().kept == 3
    assert stored(db) == {("Sam", "Heat"): 5, ("Amy", "Heat"): 1, ("Bob", "Jaws"): 3}
    assert set(db.sql("SELECT name FROM users")) == {("Sam",), ("Amy",), ("Bob",)}


@pytest.mark.parametrize(
    "erase",
    [
        lambda db: db.forget("Amy"),
        lambda db: db.sql("DELETE FROM users WHERE name = 'Amy'", write=True),
    ],
)
def test_an_erased_user_leaves_no_trace_and_never_comes_back(db, stored, everything, erase):
    db.import_ratings([*FIRST[:2], ("Amy", "Heat", 4.125)])
    db.import_ratings([("Sam", "Heat", 3), ("Amy", "Up", 2.125)], sync=True, undoable=True)
    erase(db)
    assert not any(trace in repr(everything(db)) for trace in ("Amy", "4.125", "2.125"))
    db.undo_import()
    assert stored(db) == {("Sam", "Alien"): 5, ("Sam", "Heat"): 2}


def test_an_ordinary_import_keeps_nothing_and_ends_the_undo_before_it(db):
    db.import_ratings(FIRST, undoable=True)
    db.import_ratings(NEWER, update=True, dry_run=True)
    assert db.last_import().added == 3
    db.import_ratings(NEWER, update=True)
    assert (db.last_import(), db.sql("SELECT * FROM tastesim_undo_rows")) == (None, [])


def test_undo_refuses_ratings_that_no_longer_fit_the_scale(db, stored):
    db.import_ratings([("Sam", "Heat", 9)])
    db.import_ratings([("Sam", "Heat", 3)], update=True, undoable=True)
    db.config("scale", 1, 5)
    with pytest.raises(InputError, match="scale"):
        db.undo_import()
    assert (stored(db), db.last_import().updated) == ({("Sam", "Heat"): 3}, 1)

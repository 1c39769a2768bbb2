"""Importing just what a dry run showed, and undoing an import."""

from itertools import product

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


@pytest.mark.both_stores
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


@pytest.mark.both_stores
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


@pytest.mark.both_stores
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


@pytest.mark.both_stores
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


def test_undo_takes_back_only_the_import_that_is_expected(db, stored):
    first = db.import_ratings(FIRST, undoable=True).undo_id
    second = db.import_ratings(NEWER, update=True, undoable=True).undo_id
    with pytest.raises(ConflictError, match="another has come after"):
        db.undo_import(expect=first)
    assert db.last_import().undo_id == second
    db.undo_import(expect=second)
    with pytest.raises(ConflictError, match="undone already"):
        db.undo_import(expect=second)
    assert len(stored(db)) == len(FIRST)


@pytest.mark.parametrize("undoable", [False, True])
def test_an_import_that_changes_nothing_leaves_the_undo(bands, stored, undoable):
    before = stored(bands)
    bands.import_ratings(FIRST, undoable=True)
    assert bands.import_ratings(FIRST, undoable=undoable).undo_id is None
    bands.undo_import()
    assert stored(bands) == before


@pytest.mark.parametrize(("rating", "scale"), [(4, (1, 5)), (9, (0, 10))])
def test_the_sample_comes_back_beside_later_ratings_and_events(bands, stored, rating, scale):
    before = stored(bands)
    bands.import_ratings([("Zoe", "Alien", 9)], scale=(0, 10), undoable=True)
    later = {("Zoe", "Heat"): rating, ("Hailey", "Norah Jones"): 1}
    bands.rate_many((*pair, value) for pair, value in later.items())
    bands.event("Zoe", "Up", "view")
    bands.undo_import()
    assert (stored(bands), bands.scale().range) == (before | later, scale)


@pytest.mark.parametrize("options", [{}, {"scale": (1, 7)}])
def test_a_scale_that_was_set_later_stands(bands, stored, options):
    before = stored(bands)
    bands.import_ratings(FIRST, undoable=True, **options)
    bands.config("scale", 0, 10)
    bands.undo_import()
    assert (stored(bands), bands.scale().configured) == (before, (0, 10))


def test_undo_says_so_where_the_sample_no_longer_fits(bands, stored):
    bands.import_ratings([("Zoe", "Alien")], likes=True, undoable=True)
    bands.rate("Zoe", "Heat")
    assert "sample data stays out" in bands.undo_import().message
    assert (stored(bands), bands.stats().likes) == ({("Zoe", "Heat"): 1}, True)


@pytest.mark.parametrize("of_items", [False, True])
@pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
def test_an_undo_after_a_merge_gives_what_the_merge_alone_would(
    db, other, stored, logged, of_items, names
):
    # Each other name has one way in which the two can have a rating before and after the import.
    ways = product((None, 1), (None, 1, 3), (None, 2), (None, 1, 2, 4))
    before, after = [], []
    for number, (a, new_a, b, new_b) in enumerate(ways):
        for rows, *values in ((before, a, b), (after, new_a, new_b)):
            for name, rating, day in zip("ab", values, (1, 2), strict=True):
                pair = (f"x{number}", name) if of_items else (name, f"x{number}")
                rows += [(*pair, rating, f"2024-01-0{day}")] if rating else []
    views = [(*row[:2], "2024-01-01") for row in after]
    for each in (db, other):
        each.import_ratings(before, catalog=[{"item": "a", "title": "Old", "tags": "one|two"}])
        each.event_many((*row[:2], "view", 1, row[2]) for row in views[::3])
    catalog = [{"item": "a", "title": "New", "tags": "two"}, {"item": "b", "tags": "two|three"}]
    log = [{"user": u, "item": i, "kind": "view", "amount": 2, "time": at} for u, i, at in views]
    db.import_ratings(after, log, catalog=catalog, update=True, undoable=True)
    for each in (db, other):
        each.merge(*names, items=of_items)
    db.undo_import()
    assert (stored(db), logged(db)) == (stored(other), logged(other))
    name = names[1] if of_items else "a"
    assert db.items([name]) == other.items([name])

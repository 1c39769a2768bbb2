import math
from datetime import UTC, datetime, timedelta

import pytest

import tastesim


def test_rate_says_what_it_added_and_what_it_replaced(bands):
    change = bands.rate(" Zoe\u0308 ", "Muse", 4)
    assert (change.added, change.previous) == (("Zoë", "Muse"), None)
    assert "new user" in change.message
    assert "new item" in change.message
    change = bands.rate("Zoë", "Muse", 1)
    assert (change.added, change.previous, change.user_name) == ((), 4, "Zoë")
    assert bands.unrate("Zoë", "Muse").previous == 1
    assert not bands.unrate("Zoë", "Muse").changed


@pytest.mark.both_stores
def test_a_rating_takes_a_time(db, place, run):
    db.rate("a", "x", 4, "2024-03-09T18:02:11-08:00")
    db.rate_many(
        [("a", "y", 3, 86400), {"user": "a", "item": "z", "rating": 2, "at": "2001-02-03"}]
    )
    run("rate", "b", "x", 5, "--at", "2020-01-01 10:00", "--db", place)
    stored = db.sql("SELECT rated_at FROM named_ratings ORDER BY user_name, item_name")
    assert [str(at)[:10] for (at,) in stored] == [
        "2024-03-10",
        "1970-01-02",
        "2001-02-03",
        "2020-01-01",
    ]


def test_a_time_over_a_day_ahead_is_refused():
    soon, late = (datetime.now(UTC) + timedelta(hours=hours) for hours in (23, 25))
    with tastesim.connect(":memory:", create=True) as db:
        for write, value in ((db.rate, 4), (db.event, "view")):
            assert write("a", "x", value, at=soon).changed
            for at in (late, late.timestamp(), "2999-01-01 00:00:00"):
                with pytest.raises(tastesim.InputError, match="more than a day in the future"):
                    write("b", "x", value, at=at)
        assert db.stats().users == 1


@pytest.mark.both_stores
def test_forget_can_ignore_an_unknown_name(bands, place, run):
    bands.item("1", title="Heat (1995)")
    for name in "23":
        bands.item(name, title="Solaris")
    before = bands.stats()
    assert "nothing" in run("forget", "hailey", "--ignore-unknown", "--db", place).stdout
    for name in ("Nobody", "Heat", "Hailey"):
        assert not bands.forget(name, items=True, ignore_unknown=True).changed
    with pytest.raises(tastesim.UnknownNameError, match="fits 2"):
        bands.forget("Solaris", items=True, ignore_unknown=True)
    assert bands.stats() == before
    for name, items in (("Hailey", False), ("Heat (1995)", True), ("2", True)):
        assert bands.forget(name, items=items, ignore_unknown=True).changed
        assert not bands.forget(name, items=items, ignore_unknown=True).changed


@pytest.mark.parametrize(
    "row",
    [
        *[("New", "Muse", bad) for bad in (math.nan, math.inf, "4x", "1_0", None, True, 10**5000)],
        *[(bad, "Muse", 4) for bad in ("", "  ", "a\0b", "\ud800", "x" * 1001)],
        ("New", "Muse", 45),
        ("New", "Muse", 10),
    ],
    ids=lambda row: "",
)
def test_a_bad_rating_changes_nothing(row):
    with tastesim.connect(":memory:", create=True) as db:
        db.seed()
        before = db.stats()
        with pytest.raises(tastesim.InputError):
            db.rate_many([("First", "Phoenix", 3), row])
        assert db.stats() == before


def test_the_scale_guards_ratings(bands):
    with pytest.raises(tastesim.InputError, match="config scale"):
        bands.rate("Hailey", "Phoenix", 10)
    with pytest.raises(tastesim.ConflictError, match="1 to 5"):
        bands.config("scale", 1, 4)
    assert bands.config("scale", 0, 10)[0].value == "0 10"
    assert bands.compare("Jordyn", "Sam")[0].largest == 50
    bands.rate("Hailey", "Phoenix", 10)
    with pytest.raises(tastesim.InputError, match="outside the scale"):
        bands.rate("Hailey", "Phoenix", 10.5)
    bands.config("scale", "auto")
    assert bands.compare("Jordyn", "Sam")[0].largest == 45


def test_few_ratings_set_no_scale(db):
    db.rate("a", "x", 1)
    assert db.rate("a", "y", 100).changed


@pytest.mark.parametrize(
    "setting",
    [
        ("scale", 5, 1),
        ("scale", 1),
        ("scale", 1, "inf"),
        ("method", "x"),
        ("method", "items"),
        ("neighbors", 0),
        ("colour",),
    ],
)
def test_a_bad_setting_is_refused(setting):
    with tastesim.connect(":memory:", create=True) as db:
        with pytest.raises(tastesim.InputError):
            db.config(*setting)
        assert {row.value for row in db.config()} == {"auto"}


@pytest.mark.both_stores
def test_forget_erases_a_user_and_their_id_is_not_reused(bands):
    bands.hide("Veronica", "Deadmau5")
    [(highest,)] = bands.sql("SELECT max(id) FROM users")
    for (name,) in bands.sql(f"SELECT name FROM users WHERE id = {highest} OR name = 'Veronica'"):
        bands.forget(name)
    assert bands.stats().hidden == 0
    assert bands.neighbors("Hailey")[0].other_name == "Chan"
    bands.rate("Veronica", "Phoenix", 1)
    assert bands.sql("SELECT id FROM users WHERE name = 'Veronica'")[0][0] > highest
    assert len(bands.ratings("Veronica")) == 1


@pytest.mark.both_stores
def test_a_read_only_database_refuses_every_write(bands, place):
    before = bands.stats()
    with tastesim.connect(place, read_only=True) as db:
        assert db.recommend("Hailey")
        for write in (
            lambda: db.rate("Hailey", "Phoenix", 5),
            lambda: db.hide("Hailey", "Phoenix"),
            lambda: db.forget("Hailey"),
            lambda: db.config("scale", 0, 5),
            lambda: db.sql("DELETE FROM ratings", write=True),
            lambda: db.import_ratings([("a", "Phoenix", 1)]),
            db.seed,
            db.train,
        ):
            with pytest.raises(tastesim.ReadOnlyError):
                write()
    assert bands.stats() == before

import math
from datetime import date, datetime, timedelta, timezone

import pytest

import tastesim
from event_oracle import assert_derived_tables_are_right
from tastesim.storage import events
from tastesim.storage.events import BUILT_IN


def pair(db, item="Teapot"):
    """Ann's interest in an item, whether she consumed it, its strongest kind, and when."""
    rows = db.sql(
        "SELECT interest, consumed, kind, latest_at FROM event_interests "
        f"JOIN items ON items.id = item_id WHERE name = '{item}'"
    )
    return rows[0] if rows else None


@pytest.mark.both_stores
def test_a_weaker_event_changes_nothing_and_a_refund_takes_a_purchase_back(db):
    assert db.event("Ann", "Teapot", "View", at="2024-01-01").added == ("Ann", "Teapot")
    viewed = pair(db)
    db.event("Ann", "Teapot", "purchase", 2, "2024-01-02")
    bought = pair(db)
    assert (viewed[1], bought[1]) == (False, True)
    assert 0.5 < viewed[0] < bought[0] < 1
    db.event_many([("Ann", "Teapot", kind, 1000) for kind in ("click", "cart", "remove_from_cart")])
    assert pair(db) == bought
    db.sql("DELETE FROM named_events WHERE kind = 'click'", write=True)
    db.event("Ann", "Teapot", "refund", 1.9)
    assert pair(db)[1]
    db.event("Ann", "Teapot", "refund", 0.1)
    assert pair(db) == viewed
    db.event("Ann", "Teapot", "dislike")
    assert pair(db)[:3] == (0, True, "dislike")


def test_repeats_raise_interest_less_and_less(db):
    db.event_many([("Ann", f"song {n}", "play", n) for n in (1, 10, 10_000)])
    once, ten, many = (pair(db, f"song {n}")[0] for n in (1, 10, 10_000))
    assert 0 < many - ten < ten - once


def test_a_rating_overrides_events_until_it_is_removed(db):
    db.event("Ann", "Teapot", "purchase")
    bought = pair(db)
    db.rate("Ann", "Teapot", 2)
    assert pair(db) is None
    db.unrate("Ann", "Teapot")
    assert pair(db) == bought


@pytest.mark.both_stores
def test_a_kind_is_added_and_changed_and_stored_events_follow(db):
    assert {row.kind: row.cancels for row in db.kinds()} == BUILT_IN
    db.kinds("Share", 0.5)
    db.event("Ann", "Teapot", "share")
    before = pair(db)
    assert db.kinds("share", 2, consumes=True)[0].consumes
    assert pair(db)[0] > before[0]
    assert (before[1], pair(db)[1]) == (False, True)
    assert db.kinds("share", 1)[0].consumes
    for bad in (("x", math.nan), ("x", 1e4), ("rating", 1), ("refund", 1), (3, 1), ("nope",)):
        with pytest.raises(tastesim.InputError):
            db.kinds(*bad)
    with pytest.raises(tastesim.InputError, match="events of that kind"):
        db.sql("DELETE FROM event_kinds WHERE kind = 'share'", write=True)


@pytest.mark.both_stores
def test_times_are_stored_in_utc(db):
    moment = datetime(2024, 3, 9, 20, 2, 11, 500, timezone(timedelta(hours=2)))
    times = [moment, moment.isoformat(), "2024-03-09T18:02:11Z", 1710007331, "1710007331"]
    db.event_many([{"user": 1, "item": 2, "kind": "view", "at": at} for at in times])
    db.event(1, 2, "cart", at=date(2024, 3, 9))
    stored = [str(at) for (at,) in db.sql("SELECT occurred_at FROM events ORDER BY id")]
    assert stored == [*["2024-03-09 18:02:11"] * 5, "2024-03-09 00:00:00"]


@pytest.mark.both_stores
def test_a_bad_event_gets_one_clear_error_and_stores_nothing(db, everything):
    before = everything(db)
    bad_rows = {
        "kind": [("a", "b", kind) for kind in ("bought", "", None, "rating", ["view"])],
        "amount": [("a", "b", "view", n) for n in (math.nan, math.inf, -1, "x", True, 10**5000)],
        "time": [("a", "b", "view", 1, at) for at in ("soon", "2024-02-30", "", 1.7e12, math.nan)],
        "name": [(None, "b", "view"), ("a", " ", "view")],
        "form": ["abc", ("a", "b"), {"user": "a", "item": "b", "kind": "view", "when": 1}, 3],
    }
    for word, rows in bad_rows.items():
        for row in rows:
            with pytest.raises(tastesim.InputError, match=word):
                db.event_many([("fine", "fine", "view"), row])
    for values, word in {
        "'bought', 1, NULL": "tastesim kinds",
        "NULL, 1, NULL": "tastesim kinds",
        "'view', -1, NULL": "amount",
        "'view', 2e9, NULL": "amount",
        "'view', 'NaN', NULL": "amount",
        "'view', 1, '2024-02-30'": "2024-0",
        "'view', 1, 'soon'": "time",
    }.items():
        with pytest.raises(tastesim.InputError, match=word):
            db.sql(f"INSERT INTO named_events VALUES ('a', 'b', {values}, NULL)", write=True)
    assert everything(db) == before


def test_a_refused_event_creates_no_database(tmp_path):
    with tastesim.Database("new.db", create=True) as db, pytest.raises(tastesim.InputError):
        db.event("a", "b", "bought")
    assert not (tmp_path / "new.db").exists()


@pytest.mark.both_stores
def test_event_many_always_adds_and_stats_forget_and_backup_cover_events(
    db, new_place, monkeypatch
):
    monkeypatch.setitem(events._BULK_FROM, "postgresql", 200)
    rows = [(f"u{n % 20}", f"i{n % 13}", "purchase", 1, "2024-01-01") for n in range(250)]
    changes = db.event_many(rows)
    assert [len(change.added) for change in changes[12:21]] == [2, 1, 1, 1, 1, 1, 1, 1, 0]
    db.event_many(rows)
    assert db.case_twins("U19") == ["u19"]
    db.kinds("share", 0.5)
    assert (db.stats().events, db.stats().isolated_users) == (500, 0)
    assert db.forget("u19").message == "Erased u19 and their 24 events."
    assert_derived_tables_are_right(db.sql)
    db.backup("copy.db")
    with tastesim.connect("copy.db") as copy:
        copy.backup(again := new_place())
    with tastesim.connect(again) as copy:
        copy.event("u1", "i1", "share")
        assert copy.stats().events == 477
        assert_derived_tables_are_right(copy.sql)


@pytest.mark.both_stores
def test_a_write_never_reaches_a_name_in_another_case(db):
    db.rate_many([("Sam", "x", 1), ("sam", "x", 2), ("aB3x", "x", 3)])
    assert db.rate("Ab3X", "x", 5).added == ("Ab3X",)
    assert db.event("SAM", "x", "view").added == ("SAM",)
    db.forget("Sam")
    for write in (db.forget, *(lambda user, f=f: f(user, "x") for f in (db.unrate, db.hide))):
        with pytest.raises(tastesim.UnknownNameError):
            write("Sam")
    assert sorted(db.sql("SELECT user_name, rating FROM named_ratings")) == [
        ("Ab3X", 5),
        ("aB3x", 3),
        ("sam", 2),
    ]


def test_the_commands(run):
    assert "kinds bought WEIGHT" in run("event", "Ann", "Mug", "bought", code=1).stderr
    run("kinds", "bought", "1", "--consumes")
    run("event", "Ann", "Mug", "bought", "--amount", "2", "--at", "2024-03-09 18:02")
    stopped = run("rate", "ann", "Mug", "4", code=1).stderr
    assert '"Ann"' in stopped
    assert "--new" in stopped
    assert "new user" in run("rate", "ann", "Mug", "4", "--new").stdout
    with tastesim.connect("tastesim.db") as db:
        assert db.sql(
            "SELECT user_name, item_name, kind, amount, occurred_at FROM named_events"
        ) == [("Ann", "Mug", "bought", 2, "2024-03-09 18:02:00")]

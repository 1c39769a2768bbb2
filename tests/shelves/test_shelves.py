"""Recording what shelves show, rotation, and the arms of an experiment."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

import tastesim
from tastesim import InputError, OptionError, ReadOnlyError, TastesimError
from tastesim.shelves import recorder

both_stores = pytest.mark.both_stores


def shown(db, columns="shelf, arm, user_name, item_name, rank"):
    return list(db.sql(f"SELECT {columns} FROM named_impressions ORDER BY {columns}"))


def names(rows):
    return [row.item_name for row in rows]


def shop(db):
    db.event_many([(f"u{u}", f"i{i}", "purchase") for u in range(12) for i in range(u)])
    for i in range(11):
        db.item(f"i{i}", set={"brand": "ab"[i % 2]})


@pytest.fixture
def by_hand(monkeypatch):
    """No timer fires within the test, so its visits wait until something stores them."""
    monkeypatch.setattr(recorder, "WRITE_AFTER", 600)


@both_stores
def test_a_shelf_records_and_rotates_until_nothing_else_remains(filled):
    db = filled(shop)
    plain = names(db.recommend("u1", n=99))
    lists = [db.recommend("u1", shelf="mail", rotate=7, n=4) for _ in range(2)]
    assert shown(db) == sorted(
        ("mail", None, "u1", r.item_name, r.rank) for rows in lists for r in rows
    )
    last = db.recommend("u1", shelf="mail", rotate=7, n=4)
    assert names([*lists[0], *lists[1], *last]) == plain + plain[:2]
    assert [row.rank for row in last] == [1, 2, 3, 4]
    assert names(db.recommend("u1", shelf="home", rotate=7, n=4)) == plain[:4]
    assert len(db.recommend("u1", shelf="home", rotate=7, max_per={"brand": 1})) == 2
    assert len(db.recommend("u1", shelf="home", rotate=7, max_per={"brand": 4})) == 8


def test_a_mail_that_is_stored_in_several_parts_has_each_row_once(filled, by_hand, monkeypatch):
    monkeypatch.setattr(recorder, "USERS_AT_ONCE", 2)
    db = filled(shop)
    rows = sorted((row.user_name, row.item_name) for row in db.recommend_all(shelf="mail", n=2))
    assert (shown(db, "user_name, item_name"), len(rows)) == (rows, 19)


@both_stores
def test_old_rows_rotate_nothing_and_go_unless_they_have_an_arm(filled):
    db = filled(shop)
    [best] = names(db.recommend("u1", n=1))
    for arm in ("NULL", "'control'"):
        row = f"'mail', {arm}, 'u1', '{best}', 1, '2020-01-01'"
        db.sql(f"INSERT INTO named_impressions VALUES ({row})", write=True)
    assert names(db.recommend("u1", shelf="mail", rotate=90, n=1)) == [best]
    assert sorted(shown(db, "arm"), key=str) == [("control",), (None,)]


@both_stores
@pytest.mark.parametrize("control", ["trending", "popular", "own"])
def test_the_control_gets_its_list_alone_and_among_everyones(filled, control):
    db = filled(shop)
    db.experiment("home", control=control)
    lists = {f"u{u}": db.recommend(f"u{u}", shelf="home", n=2, exclude="i9") for u in range(1, 12)}
    arms = dict(shown(db, "user_name, arm"))
    assert arms.keys() == lists.keys()
    assert set(arms.values()) == {"treatment", "control"}
    for user, rows in lists.items():
        if arms[user] == "treatment":
            assert rows == db.recommend(user, n=2, exclude="i9")
        elif control == "own":
            assert (rows, rows.reason) == ([], "control")
        else:
            assert names(rows) == [f"i{i}" for i in range(int(user[1:]), 11) if i != 9][:2]
            assert {row.method for row in rows} <= {control}
    assert list(db.recommend_all(shelf="home", n=2, exclude="i9")) == [
        row for rows in lists.values() for row in rows
    ]
    assert sum(row.shown for row in db.report()) == 2 * sum(map(len, lists.values()))
    db.experiment("home", stop=True)
    assert list(db.recommend_all(shelf="home")) == list(db.recommend_all())
    assert db.report()[-1].shown == len(list(db.recommend_all()))


@both_stores
def test_merge_backup_and_forget_reach_impressions(bands, tmp_path):
    bands.recommend("Guest", shelf="home", n=1, ignore_unknown=True)
    [(item,)] = shown(bands, "item_name")
    bands.merge("Guest", "Hailey")
    bands.backup(tmp_path / "copy.db")
    with tastesim.connect(tmp_path / "copy.db") as copy:
        assert shown(copy) == [("home", None, "Hailey", item, 1)]
    bands.recommend("Hailey", shelf="home")
    bands.forget("Hailey")
    assert bands.sql("SELECT count(*) FROM impressions") == [(0,)]


@both_stores
def test_a_late_write_brings_back_nobody(bands, place, by_hand):
    for user in ("Hailey", "Guest", "Sam"):
        bands.recommend(user, shelf="home", n=1, ignore_unknown=True)
    with tastesim.connect(place) as other:
        other.event("Guest", "Phoenix", "view")
        other.forget("Guest")
        other.forget("Hailey")
    assert shown(bands, "user_name") == [("Sam",)]
    assert not bands.sql("SELECT 1 FROM users WHERE name IN ('Hailey', 'Guest')")


def test_a_busy_database_still_answers_and_stores_the_rows_later(bands, place):
    with closing(sqlite3.connect(place, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert len(bands.recommend("Hailey", shelf="home")) == 3
        other.execute("COMMIT")
        for _ in range(600):
            if stored := other.execute("SELECT count(*) FROM impressions").fetchone()[0]:
                break
            time.sleep(0.05)
    assert stored == 3


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_an_exit_stores_each_row_once_also_after_a_fork(bands, place):
    program = f"""import os, tastesim
db = tastesim.connect({str(place)!r})
db.recommend("Hailey", shelf="before", n=1)
child = os.fork()
db.recommend("Hailey", shelf="parent" if child else "child", n=1)
if child: os.wait()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert shown(bands, "shelf") == [("before",), ("child",), ("parent",)]


@both_stores
def test_the_view_takes_and_deletes_rows_and_refuses_bad_ones(db):
    insert = "INSERT INTO named_impressions (shelf, arm, user_name, item_name) VALUES "
    db.sql(insert + "('home', 'control', 'Ann', NULL), ('home', NULL, 'Ann', 'Tea')", write=True)
    for bad in (
        "('home', 'b', 'Cy', NULL)",
        "(' ', NULL, 'Cy', NULL)",
        "(NULL, NULL, 'Cy', 'Pot')",
    ):
        with pytest.raises(TastesimError, match=r"an arm is|a shelf must"):
            db.sql(insert + bad, write=True)
    with pytest.raises(InputError, match="view"):
        db.sql("UPDATE named_impressions SET rank = 1", write=True)
    db.sql("DELETE FROM named_impressions WHERE item_name IS NULL", write=True)
    assert shown(db) == [("home", None, "Ann", "Tea", None)]
    assert db.stats().users == 1


def test_bad_input_stores_nothing(bands, place):
    for options in (
        {"rotate": 7},
        {"shelf": "a", "rotate": 91},
        {"shelf": "a", "rotate": 0},
        {"shelf": " "},
        {"shelf": "x" * 101},
    ):
        with pytest.raises((InputError, OptionError)):
            bands.recommend("Hailey", **options)
    with pytest.raises(OptionError, match="one user"):
        bands.recommend("Hailey", "Sam", shelf="home")
    for options in (
        {"control": "best"},
        {"control": "own", "share": 1},
        {"share": 0.5},
        {"stop": True},
    ):
        with pytest.raises((InputError, OptionError)):
            bands.experiment("home", **options)
    with tastesim.connect(place, read_only=True) as reader, pytest.raises(ReadOnlyError):
        reader.recommend("Hailey", shelf="home")
    assert shown(bands) == bands.experiment() == []

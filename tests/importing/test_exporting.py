"""Exports, and reading them back."""

import io
import json
import os
import random
from datetime import datetime
from pathlib import Path

import pytest

import tastesim
from tastesim import ConflictError, LimitError, OptionError, StorageError, file_limits
from tastesim.storage import forking
from tastesim.storage.schema.tables import metadata

HOSTILE = [
    *("007", "7", "NA", "None", "null", "nan", "1.0", "1e5", "-1", "2024-01-01", "TRUE", "?"),
    *("=1+1", "'=1+1", "+x", "@x", '="007"', "'", "#1", "# note", "Total", "Average", "user_name"),
    *("O'Brien", 'say "hi"', 'back\\"slash', "end\\", "a,b", "a;b", "a\tb", "a|b", "a::b", "a  b"),
    *("two\nlines", "c\rr", "\x1b[31m", "Beyoncé", "東京", "😀", "Sam", "sam", "Sam (2)", "ID"),
    *("Timestamp", "Rate [Phoenix]", "x" * 1000),
]
RATINGS = [0, -1, 1 / 3, 0.1 + 0.2, 1e-100, -1e9, 123456789.125, 2020, 4]
ALL = "SELECT user_name, item_name, rating, rated_at FROM named_ratings"


def names(db, table):
    return db.sql(f"SELECT name FROM {table} ORDER BY id")


def fill(db):
    chance = random.Random(1)
    rows = [
        (user, item, chance.choice(RATINGS))
        for user, own in zip(HOSTILE, HOSTILE[::-1], strict=True)
        for item in {own: 0, **dict.fromkeys(chance.sample(HOSTILE, 2))}
    ]
    db.config("scale", -1e9, 1e9)
    for table in ("users", "items"):
        with db.store.writing() as connection:
            db.store.insert_many(connection, metadata.tables[table], {"name": HOSTILE})
    db.rate_many(rows)
    db.sql("UPDATE ratings SET rated_at = NULL WHERE item_id % 3 = 0", write=True)
    db.sql("UPDATE ratings SET rated_at = '1965-03-04 05:06:07' WHERE item_id = 1", write=True)


@pytest.mark.both_stores
@pytest.mark.parametrize("style", ["csv", "json", "grid"])
def test_hostile_names_and_exact_ratings_come_back(db, other, stored, style):
    fill(db)
    report = db.export("out", style)
    other.import_ratings("out")
    assert stored(other) == stored(db)
    assert report.ratings == len(stored(db)) > 100
    assert names(other, "users") == names(db, "users")
    if style != "grid":
        assert set(other.sql(ALL)) == set(db.sql(ALL))
    assert db.import_ratings("out").unchanged == report.ratings


@pytest.mark.parametrize("style", ["csv", "json", "grid"])
def test_the_order_of_ties_comes_back(db, other, style):
    chance = random.Random(2)
    db.import_ratings(
        [(f"u{chance.randrange(30)}", f"i{chance.randrange(40)}", 3) for _ in range(150)]
    )
    db.export("out", style)
    other.import_ratings("out")
    assert names(other, "users") == names(db, "users")
    assert names(other, "items") == names(db, "items")


@pytest.mark.both_stores
def test_the_shapes(db):
    db.import_ratings([("=Sam", "a", -1.5, datetime(2024, 3, 9, 18, 2)), ("Amy", "b", 4, None)])
    assert "".join(db.export_text()) == (
        "user_name,item_name,rating,rated_at\n'=Sam,a,-1.5,2024-03-09 18:02:00\nAmy,b,4.0,\n"
    )
    assert "".join(db.export_text("grid")) == "user_name \\ item_name,a,b\n'=Sam,-1.5,\nAmy,,4.0\n"
    db.export("out.JSON")
    assert json.loads(Path("out.JSON").read_text()) == {
        "results": [
            {
                "user_name": "=Sam",
                "item_name": "a",
                "rating": -1.5,
                "rated_at": "2024-03-09 18:02:00",
            },
            {"user_name": "Amy", "item_name": "b", "rating": 4, "rated_at": None},
        ],
        "reason": None,
    }


@pytest.mark.parametrize("style", ["csv", "json", "grid"])
def test_an_empty_database_comes_back_empty(db, other, style):
    db.export("out", style)
    assert other.import_ratings("out").read == 0


@pytest.mark.parametrize("style", ["csv", "json", "grid"])
def test_a_long_export_shows_one_state(db, other, stored, style):
    db.import_ratings([(f"u{n // 60}", f"i{n % 60}", n % 5) for n in range(6000)])
    before, pieces = stored(db), db.export_text(style)
    opening = next(pieces)
    db.rate("u99", "i59", 2.5)
    other.import_ratings(io.StringIO(opening + "".join(pieces)))
    assert stored(other) == before


def test_an_export_that_is_stopped_frees_its_connection(bands):
    pieces = bands.export_text()
    next(pieces)
    pieces.close()
    assert not forking.leases


def test_a_failed_export_leaves_the_earlier_file(bands, tmp_path):
    def stop(step, done):
        raise KeyboardInterrupt

    Path("out.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        bands.export("out.csv", progress=stop)
    assert Path("out.csv").read_text() == "earlier"
    assert not list(tmp_path.glob(".*partial"))


def test_a_grid_too_wide_to_read_back_is_refused(bands, monkeypatch):
    monkeypatch.setattr(file_limits, "COLUMNS", 5)
    with pytest.raises(LimitError, match="too wide"):
        bands.export_text("grid")


def test_the_database_itself_is_never_overwritten(stored):
    with tastesim.connect("mine", create=True) as db:
        db.seed()
        os.symlink("mine", "soft.csv")
        os.link("mine", "hard.csv")
        for target in ("mine", "./mine-wal", "soft.csv", "hard.csv"):
            with pytest.raises(ConflictError, match="database itself"):
                db.export(target)
        for target in ("other.db", "out.xlsx", ".", ""):
            with pytest.raises(OptionError):
                db.export(target)
        with pytest.raises(StorageError, match="cannot be written"):
            db.export("nowhere/out.csv")
        assert len(stored(db)) == 75


@pytest.mark.both_stores
@pytest.mark.parametrize("style", ["csv", "json"])
def test_events_come_back(db, other, logged, style):
    chance = random.Random(3)
    db.import_ratings([{"user_name": "Sam", "item_name": "rated", "rating": 4}])
    db.event_many(
        (user, item, chance.choice(["view", "refund", "play"]), chance.choice([1, 0.1, 2730]))
        for user, item in zip(HOSTILE, HOSTILE[::-1], strict=True)
    )
    db.sql("INSERT INTO events SELECT 900, 1, 1, 'cart', 2, NULL, NULL", write=True)
    report = db.export("out", style, events=True)
    other.import_ratings("out")
    assert logged(other) == logged(db)
    assert db.import_ratings("out").events.unchanged == report.events == len(HOSTILE) + 1
    assert "events=True" in db.export("ratings.csv").message
    with pytest.raises(OptionError, match="grid"):
        db.export("out", "grid", events=True)


@pytest.mark.parametrize("earlier", [False, True])
def test_an_export_is_no_more_readable_than_its_database(earlier):
    with tastesim.connect("mine.db", create=True) as db:
        db.seed()
        os.chmod("mine.db", 0o600)
        if earlier:
            Path("out.csv").touch(0o644)
        db.export("out.csv")
    assert os.stat("out.csv").st_mode & 0o777 == 0o600


@pytest.mark.both_stores
@pytest.mark.parametrize("style", ["csv", "json"])
def test_everything_comes_back_with_the_catalogue(db, other, stored, logged, style):
    with db.store.writing() as connection:
        db.store.insert_many(connection, metadata.tables["items"], {"name": HOSTILE})
    for number, name in enumerate(HOSTILE):
        text, last = HOSTILE[number - 1], HOSTILE[number - 2]
        values = {"note": text, "title": last, "genre": "$5", "price": -number / 3, "new": True}
        db.item(name, title=text, tag=[name, last], set=values | {"available": number % 2})
    db.item("bare")
    db.sql("INSERT INTO item_marks VALUES (1, 'IMDb', 'tt1'), (1, 'Goodreads', 'A|B')", write=True)
    db.rate_many([("Sam", "bare", 4), ("Sam", "7", 2)])
    db.event("Amy", "NA", "view")
    assert "catalog=True" in db.export("ratings", style).message
    db.export("events", style, events=True)
    assert db.export("items", style, catalog=True).items == len(HOSTILE) + 1
    other.import_ratings("ratings", "events", catalog="items")
    for table in ("items", "item_tags", "item_marks"):
        assert set(other.sql(f"SELECT * FROM {table}")) == set(db.sql(f"SELECT * FROM {table}"))
    assert other.items(HOSTILE) == db.items(HOSTILE)
    assert (stored(other), logged(other)) == (stored(db), logged(db))
    again = db.import_catalog("items").catalog
    assert (again.titled, again.tagged, again.values) == (0, 0, 0)


@pytest.mark.parametrize("style", ["csv", "json"])
def test_a_catalogue_of_bare_names_or_of_none_comes_back(db, other, style):
    for _ in range(2):
        db.export("items", style, catalog=True)
        other.import_catalog("items")
        assert names(other, "items") == names(db, "items")
        db.seed()

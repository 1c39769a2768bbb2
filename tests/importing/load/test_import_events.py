"""Importing events."""

import random
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import pytest

import tastesim
from tastesim import ConflictError, InputError
from tastesim.importing.load import apply, records

HEAD = "user,item,event,quantity,time"
NOON, LATER = "2024-03-09 12:00:00", "2024-03-10 08:30:00"
LOG = (
    f"Ada,tea,purchase,2,{NOON}",
    f"Ada,jam,view,1,{NOON}",
    f"Ada,tea,purchase,3,{LATER}",
    f"Bo,tea,addtocart,1,{LATER}",
)


def test_a_log_is_stored_once_however_often_it_is_imported(db, logged, everything, write):
    report = db.import_ratings(write("log.csv", HEAD, *LOG))
    assert logged(db) == [
        ("Ada", "jam", "view", 1, NOON),
        ("Ada", "tea", "purchase", 2, NOON),
        ("Ada", "tea", "purchase", 3, LATER),
        ("Bo", "tea", "cart", 1, LATER),
    ]
    assert (report.read, report.events.added) == (0, 4)
    assert report.kinds == {"cart": 1, "purchase": 2, "view": 1}
    before = everything(db)
    for options in ({}, {"update": True}, {"sync": True}):
        assert db.import_ratings("log.csv", **options).events.unchanged == 4
    assert everything(db) == before


def test_logs_that_overlap_store_each_event_once(db, other, logged, write):
    order = f"Ada,mug,purchase,1,{NOON}"
    first = write("a.csv", HEAD, *LOG[:3], order)  # cut in the middle of an order
    second = write("b.csv", HEAD, *LOG[1:], order, order)
    db.import_ratings(second)
    db.import_ratings(first)
    other.import_ratings(first, second)
    assert logged(db) == logged(other)
    assert len(logged(db)) == 5
    assert ("Ada", "mug", "purchase", 2, NOON) in logged(db)


def test_a_row_with_no_time_matches_only_one_with_none(db, logged, write):
    db.event("Ada", "game", "play", at=datetime(2024, 3, 9, 12))
    for hours in (5, 8, 6):
        db.import_ratings(write("h.csv", "user,item,hours", f"Ada,game,{hours}"), kind="play")
    assert logged(db) == [("Ada", "game", "play", 1, NOON), ("Ada", "game", "play", 8, None)]
    db.import_ratings("h.csv", kind="play", update=True)
    assert logged(db)[1] == ("Ada", "game", "play", 6, None)


def test_an_unknown_kind_is_refused_with_its_line_and_the_way_to_add_it(db, everything, write):
    log, before = write("log.csv", HEAD, *LOG, f"Bo,tea,share,1,{NOON}"), everything(db)
    with pytest.raises(InputError, match=r'log\.csv, line 6: .*db\.kinds\("share", WEIGHT\)'):
        db.import_ratings(log)
    assert everything(db) == before
    db.kinds("share", 2)
    assert db.import_ratings(log).kinds["share"] == 1


def test_ratings_and_events_come_from_one_source(db, stored, logged, write):
    lines = "Ada,tea,view,", "Ada,jam,rating,4", "Bo,tea,purchase,"
    report = db.import_ratings(write("log.csv", "user,item,event,rating", *lines))
    assert (stored(db), len(logged(db))) == ({("Ada", "jam"): 4}, 2)
    assert "Added 1 rating. Added 2 events." in "\n".join(report.lines())


def test_events_join_a_database_of_likes(db, stored, logged, write):
    db.import_ratings([("Ada", "mug")], likes=True)
    db.import_ratings(write("log.csv", HEAD, *LOG))
    assert (stored(db), len(logged(db)), db.stats().likes) == ({("Ada", "mug"): 1}, 4, True)


def test_events_replace_the_sample_and_keep_it_out(bands, stored, logged, write):
    assert bands.import_ratings(write("log.csv", HEAD, *LOG)).replaced_sample
    assert (stored(bands), len(logged(bands))) == ({}, 4)
    with pytest.raises(ConflictError, match="other data"):
        bands.seed()


def test_a_sample_with_an_event_stays(bands, stored, logged):
    bands.event("Hailey", "Phoenix", "play")
    assert not bands.import_ratings([("Zoe", "Alien", 4)]).replaced_sample
    assert (len(stored(bands)), len(logged(bands))) == (76, 1)


def test_a_sync_reaches_only_what_its_source_could_hold(db, stored, logged, write):
    db.import_ratings(write("log.csv", HEAD, *LOG, f"Bo,jam,refund,1,{NOON}"))
    db.import_ratings([("Ada", "mug", 4)], sync=True)
    orders = write("orders.csv", "user,item,quantity,time", f"Ada,tea,1,{NOON}")
    db.import_ratings(orders, kind="purchase", sync=True)
    assert [row[2:4] for row in logged(db)] == [("view", 1), ("purchase", 1), ("cart", 1)]
    db.import_ratings(write("log.csv", HEAD, LOG[0]), sync=True)
    assert logged(db) == [("Ada", "tea", "purchase", 2, NOON)]
    assert stored(db) == {("Ada", "mug"): 4}


def test_a_dry_run_counts_the_events(db, place, logged, write):
    db.import_ratings(write("log.csv", HEAD, *LOG[:2]))
    with tastesim.connect(place, read_only=True) as reader:
        planned = reader.import_ratings(write("log.csv", HEAD, *LOG), dry_run=True)
    assert (planned.events.added, len(logged(db))) == (2, 2)
    assert db.import_ratings("log.csv") == replace(planned, dry_run=False)


def test_events_come_from_a_query_and_from_a_frame(db, other, logged):
    pandas = pytest.importorskip("pandas")
    rows = [("Ada", "tea", 2, NOON), ("Ada", "tea", -1, LATER)]
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as shop:
        shop.execute("CREATE TABLE orders (customer, product, quantity, created_at)")
        shop.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", rows)
    db.import_ratings("shop.db", query="SELECT * FROM orders", kind="purchase")
    frame = pandas.DataFrame(rows, columns=["customer", "product", "quantity", "created_at"])
    other.import_ratings(frame, kind="purchase")
    expected = [("Ada", "tea", "purchase", 2, NOON), ("Ada", "tea", "refund", 1, LATER)]
    assert logged(db) == logged(other) == expected


@pytest.mark.both_stores
def test_a_column_of_titles_names_only_items_that_have_none(db, write):
    db.import_catalog([{"item": "A1", "title": "Teapot"}])
    lines = "Ada,A1,TEAPOT RED,1", "Bo,B2,BLUE MUG,2", "Bo,A1,TEAPOT RED,1"
    orders = write("orders.csv", "CustomerID,StockCode,Description,Quantity", *lines)
    db.import_ratings(orders, kind="purchase", item_col="StockCode")
    assert db.sql("SELECT name, title FROM items ORDER BY id") == [
        ("A1", "Teapot"),
        ("B2", "BLUE MUG"),
    ]


def test_importing_events_can_train(db):
    rows = [(f"u{u}", f"i{i}") for u in range(30) for i in range(12) if (u + i) % 3]
    db.import_ratings(rows, kind="purchase", train=True)
    assert db.recommend("u0")[0].method == "items"


@pytest.mark.both_stores
@pytest.mark.parametrize("seed", range(2))
def test_random_logs_in_many_parts_match_a_counter_and_single_writes(
    db, other, logged, monkeypatch, seed
):
    monkeypatch.setattr(records, "ROWS_AT_ONCE", 70)
    monkeypatch.setattr(records, "ROWS_IN_MEMORY", 150)
    monkeypatch.setattr(apply, "BULK_FROM", 100)
    chance, expected = random.Random(seed), Counter()
    for size in (400, 5, 150, 60, 200):
        rows = [
            {
                "user": f"u{chance.randrange(10 + size // 20)}",
                "item": f"i{chance.randrange(6)}",
                "event": chance.choice(["view", "purchase", "refund"]),
                "quantity": chance.randrange(1, 4),
                "time": chance.choice([NOON, LATER, None]),
            }
            for _ in range(size)
        ]
        log = Counter()
        for row in rows:
            log[row["user"], row["item"], row["event"], row["time"]] += row["quantity"]
        expected = log if size == 150 else expected | log
        db.import_ratings(rows, sync=size == 150, force=size == 150)
        assert Counter(logged(db)) == Counter((*k[:3], n, k[3]) for k, n in expected.items())
    values = ", ".join(str(row).replace("None", "NULL") for row in logged(db))
    columns = "user_name, item_name, kind, amount, occurred_at"
    other.sql(f"INSERT INTO named_events ({columns}) VALUES {values}", write=True)
    interests = (
        "SELECT u.name, i.name, round(1e9 * interest), consumed, kind FROM event_interests "
        "JOIN users u ON u.id = user_id JOIN items i ON i.id = item_id"
    )
    assert set(db.sql(interests)) == set(other.sql(interests))

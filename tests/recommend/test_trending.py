"""`trending` counts back from the newest data."""

import pytest


def bought(db, item, day, *users):
    db.event_many([(user, item, "purchase", 1, f"{day} 12:00:00") for user in users])


def names(rows):
    return [row.item_name for row in rows]


@pytest.fixture
def shop(db):
    bought(db, "Scarf", "2011-01-10", *"abcdef")
    bought(db, "Hat", "2011-06-01", *"abc")
    bought(db, "Fan", "2011-06-20", *"ab")
    bought(db, "Sandals", "2011-06-24", "c", "c", "c")
    return db


@pytest.mark.both_stores
def test_the_last_week_of_the_data_counts_each_user_once(shop):
    assert names(shop.trending()) == ["Fan", "Sandals"]
    assert names(shop.trending(days=30)) == ["Hat", "Fan", "Sandals"]
    assert names(shop.trending(days=10**9)) == ["Scarf", "Hat", "Fan", "Sandals"]
    assert names(shop.trending(days=30, exclude="Hat", offset=1)) == ["Sandals"]
    listed = [(row.rank, row.item_name, row.title, row.score) for row in shop.trending()]
    assert shop.sql("SELECT * FROM trending_items ORDER BY rank") == listed
    assert shop.sql(shop.trending().sql) == listed


@pytest.mark.both_stores
def test_a_wrongly_dated_order_does_not_move_now(shop):
    before = shop.trending()
    wrong = [("f", item, "2101-06-24") for item in ("Scarf", "Hat", "Gloves")]
    for user, item, day in [*wrong, ("e", "Gloves", "2031-01-01")]:
        shop.sql(
            "INSERT INTO named_events (user_name, item_name, kind, occurred_at) "
            f"VALUES ('{user}', '{item}', 'purchase', '{day} 12:00:00')",
            write=True,
        )
    assert shop.trending() == before


@pytest.mark.both_stores
def test_refunds_dislikes_and_low_ratings_are_no_trend(shop):
    shop.event_many([(user, "Fan", "refund", 1, "2011-06-24 09:00:00") for user in "ab"])
    shop.event("d", "Kite", "dislike", at="2011-06-24 09:00:00")
    rows = "('a', 'Drum', 1, '2011-06-23 10:00:00'), ('a', 'Flute', 5, '2011-06-23 10:00:00')"
    shop.sql(f"INSERT INTO named_ratings VALUES {rows}", write=True)
    assert names(shop.trending()) == ["Flute", "Sandals"]
    assert shop.trending()[0].score == 1


@pytest.mark.both_stores
def test_without_times_it_says_so(bands):
    rows = bands.trending()
    assert (list(rows), rows.reason) == ([], "no-ratings")
    assert "time" in rows.note


@pytest.mark.both_stores
def test_a_few_visitors_on_top_of_an_old_log_do_not_move_now(db):
    for day in range(1, 29):
        bought(db, f"Item {day}", f"2011-02-{day:02}", *(f"u{day}-{n}" for n in range(10)))
    bought(db, "Item 20", "2011-02-27", "u1-1")
    before, again = names(db.trending(n=30)), db.recommend("u1-1", again=True)
    assert set(before) == {f"Item {day}" for day in range(22, 29)} | {"Item 20"}
    db.event_many([(visitor, "Novelty", "view") for visitor in ("v1", "v2")])
    after = names(db.trending(n=30))
    assert {*before, "Novelty"} <= set(after) <= {"Novelty", *(f"Item {n}" for n in range(17, 29))}
    for old, new in zip(again, db.recommend("u1-1", again=True), strict=True):
        assert (new.item_name, new.score) == (old.item_name, pytest.approx(old.score, rel=0.05))
    db.event_many([(f"v{n}", "Novelty", "view") for n in range(3, 60)])
    assert names(db.trending()) == ["Novelty"]

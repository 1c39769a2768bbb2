"""What a sync must not remove or bring back."""

import sqlite3
from contextlib import closing

import pytest

import tastesim
from tastesim import ConflictError, OptionError

REVIEWS = [("Sam", "Alien", 5), ("Sam", "Heat", 2), ("Amy", "Heat", 4), ("Bob", "Up", 3)]
RAW = "INSERT INTO named_ratings (user_name, item_name, rating) VALUES "


def once_read(action):
    """A progress function that acts once the source's rows have been read."""
    waiting = [action]

    def progress(step, done):
        if step.startswith("Reading") and waiting:
            waiting.pop()()

    return progress


@pytest.fixture(params=["file", "query"])
def sync(request, db, write):
    """Syncs with these ratings, while `meanwhile` happens."""

    def run(rows, meanwhile):
        source, query = (
            write("r.csv", "user,item,rating", *(f"{u},{i},{r}" for u, i, r in rows)),
            None,
        )
        if request.param == "query":
            source, query = "shop.db", "SELECT * FROM reviews"
            with closing(sqlite3.connect(source, isolation_level=None)) as shop:
                shop.execute("CREATE TABLE reviews (customer, product, stars)")
                shop.executemany("INSERT INTO reviews VALUES (?, ?, ?)", rows)
        return db.import_ratings(source, query=query, sync=True, progress=once_read(meanwhile))

    return run


@pytest.mark.both_stores
def test_ratings_written_changed_or_removed_meanwhile_stand(db, place, stored, sync):
    db.import_ratings([*REVIEWS, ("Amy", "Old", 1), ("Amy", "Rerated", 1)])

    def meanwhile():
        with tastesim.connect(place) as client:
            client.rate("Zoe", "Alien", 4)
            client.sql(RAW + "('Sam', 'Up', 1), ('Amy', 'Rerated', 2)", write=True)
            client.sql("UPDATE ratings SET rating = 3 WHERE rating = 5", write=True)
            client.unrate("Bob", "Up")

    report = sync([*REVIEWS[:2], ("Amy", "Heat", 5), REVIEWS[3], ("Bob", "Heat", 1)], meanwhile)
    assert stored(db) == {
        ("Zoe", "Alien"): 4,
        ("Sam", "Up"): 1,
        ("Sam", "Alien"): 3,
        ("Sam", "Heat"): 2,
        ("Amy", "Rerated"): 2,
        ("Amy", "Heat"): 5,
        ("Bob", "Heat"): 1,
    }
    assert (report.added, report.updated, report.removed, report.overtaken) == (1, 1, 1, 2)


@pytest.mark.both_stores
def test_a_user_or_an_item_erased_meanwhile_stays_erased(db, stored, sync):
    db.import_ratings(REVIEWS)

    def meanwhile():
        db.forget("Sam")
        db.sql("DELETE FROM items WHERE name = 'Up'", write=True)
        db.sql("UPDATE users SET name = 'Amelia' WHERE name = 'Amy'", write=True)

    sync([*REVIEWS, ("Sam", "New", 4), ("Bob", "Alien", 1)], meanwhile)
    assert stored(db) == {("Amelia", "Heat"): 4, ("Bob", "Alien"): 1}
    assert set(db.sql("SELECT name FROM users")) == {("Amelia",), ("Bob",)}
    assert not db.sql("SELECT 1 FROM items WHERE name = 'Up'")


@pytest.mark.both_stores
def test_a_database_made_meanwhile_keeps_its_ratings(place, stored):
    def meanwhile():
        with tastesim.connect(place, create=True) as client:
            client.rate("Zoe", "Alien", 4)
            client.rate("Sam", "Alien", 1)

    with tastesim.Database(place, create=True) as db:
        db.import_ratings(REVIEWS[:2], sync=True, progress=once_read(meanwhile))
        assert stored(db) == {("Zoe", "Alien"): 4, ("Sam", "Alien"): 1, ("Sam", "Heat"): 2}


@pytest.mark.both_stores
def test_events_written_or_removed_meanwhile_stand(db, logged):
    orders = [("Ada", "tea"), ("Ada", "jam"), ("Bo", "tea")]
    db.import_ratings([*orders, ("Ada", "old")], kind="purchase")

    def meanwhile():
        db.event("Ada", "mug", "purchase")
        db.sql("DELETE FROM named_events WHERE item_name = 'jam'", write=True)
        db.forget("Bo")

    db.import_ratings(orders, kind="purchase", sync=True, progress=once_read(meanwhile))
    assert [row[:2] for row in logged(db)] == [("Ada", "mug"), ("Ada", "tea")]


@pytest.mark.parametrize("options", [{}, {"kind": "purchase"}], ids=["ratings", "events"])
def test_removing_over_100_rows_and_a_fifth_needs_force(db, everything, options):
    rows = [(f"u{n // 10}", f"i{n % 10}", 1 + n % 5)[: 2 if options else 3] for n in range(600)]
    db.import_ratings(rows, **options)
    before = everything(db)
    for dry_run in (True, False):
        with pytest.raises(ConflictError, match=r"lacks 121 of the 600 .*force=True"):
            db.import_ratings(rows[:479], sync=True, dry_run=dry_run, **options)
    assert everything(db) == before
    db.import_ratings(rows[:480], sync=True, **options)  # a fifth
    db.import_ratings(rows[:380], sync=True, **options)  # a hundred
    report = db.import_ratings(rows[:5], sync=True, force=True, **options)
    assert report.removed + report.events.removed == 375
    with pytest.raises(OptionError, match="sync"):
        db.import_ratings(rows, force=True, **options)


@pytest.mark.both_stores
def test_a_catalogue_sync_spares_the_items_that_changed_meanwhile(db):
    listed = [{"item": name, "title": name.title(), "price": 1} for name in ("tea", "jam", "mug")]
    db.import_catalog([*listed, {"item": "old", "title": "Old", "price": 1}])

    def source():
        yield from ({**entry, "price": 2} for entry in listed)
        db.item("pot", title="Pot")
        db.sql("UPDATE items SET title = 'Plum jam' WHERE name = 'jam'", write=True)
        db.forget("mug", items=True)

    assert db.import_catalog(source(), sync=True).catalog.made_unavailable == 1
    found = {name: db.item(name) for (name,) in db.sql("SELECT name FROM items")}
    assert {name: (item.title, item.attributes) for name, item in found.items()} == {
        "tea": ("Tea", {"price": 2}),
        "jam": ("Plum jam", {"price": 1}),
        "old": ("Old", {"price": 1, "available": False}),
        "pot": ("Pot", {}),
    }

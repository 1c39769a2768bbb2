"""The model in memory gives the rows of the SQL statement: scores, ties and reasons."""

import random
from datetime import datetime, timedelta

import pytest

import tastesim
from samples import add_tags, clustered_ratings
from tastesim.recommend import service
from tastesim.recommend.engines import batch, sparse
from tastesim.recommend.engines.in_memory import InMemoryEngine


def same(found, expected):
    found, expected = ([list(row) for row in rows] for rows in (found, expected))
    assert [r.pop(4) for r in found] == pytest.approx([r.pop(4) for r in expected], abs=1e-9)
    assert found == expected


@pytest.fixture
def in_memory(monkeypatch):
    """Counts the lists that the in-memory engine made."""
    made, lists = [], InMemoryEngine.lists
    monkeypatch.setattr(InMemoryEngine, "lists", lambda *a: made.append(1) or lists(*a))
    monkeypatch.setattr(service, "RELOAD_AFTER", 0)
    return made


def fill(db, dated):
    """Ratings with twin items, which tie; or a log in which one item leads to the next."""
    if not dated:
        rows = clustered_ratings(users=80)
        db.import_ratings(rows + [(u, f"twin of {i}", r) for u, i, r in rows if i < "i2"])
    else:
        chance, start = random.Random(0), datetime(2024, 1, 1)
        db.event_many(
            (f"u{user}", f"i{(first + step) % 40}", kind, 1, start + timedelta(first + step, user))
            for user in range(150)
            for first in [chance.randrange(40)]
            for step in range(chance.randint(2, 9))
            for kind in [chance.choice(["purchase"] * 6 + ["view", "view", "dislike"])]
        )
    add_tags(db)
    db.sql("INSERT INTO item_attributes SELECT id, 'brand', id % 4 FROM items", write=True)
    db.train()


def raw_write(chance):
    user, item = f"'u{chance.randrange(12)}'", f"'i{chance.randrange(10, 40)}'"
    return chance.choice(
        [
            f"INSERT INTO named_ratings VALUES ({user}, {item}, {chance.randint(1, 5)}, NULL)",
            f"INSERT INTO named_events VALUES ({user}, {item}, 'cart', 1, '2024-03-01 10:00', 5)",
            f"DELETE FROM named_ratings WHERE user_name = {user}",
            f"DELETE FROM named_events WHERE user_name = {user}",
            f"DELETE FROM items WHERE name = {item}",
            f"UPDATE ratings SET rating = 1 WHERE user_id = {chance.randrange(1, 12)}",
            f"INSERT INTO hidden_items SELECT u.id, i.id FROM users u, items i "
            f"WHERE u.name = {user} AND i.name = {item} ON CONFLICT DO NOTHING",
            f"INSERT INTO item_attributes SELECT id, 'available', 'no' FROM items "
            f"WHERE name = {item} ON CONFLICT DO NOTHING",
        ]
    )


@pytest.mark.both_stores
@pytest.mark.parametrize("dated", [False, True])
def test_it_equals_the_view_after_raw_writes_and_anothers_train(db, place, in_memory, dated):
    fill(db, dated)
    chance, view = random.Random(1), "SELECT * FROM recommendations WHERE user_name = '{}'"
    with tastesim.connect(place) as other:
        for step in range(18):
            other.sql(raw_write(chance), write=True)
            if step == 6:
                other.train()
            if step == 3:
                other.merge("i2", "i5", items=True)
            if step == 8:
                other.sql("UPDATE item_curve SET ordered = NOT ordered", write=True)
            if step == 11:
                other.item("novelty", tag=["even", "Third"])
            user, n = f"u{chance.randrange(12)}", chance.choice([1, 5, 100])
            expected = sorted(other.sql(view.format(user)), key=lambda row: row[1])
            same(db.recommend(user, n=n).values(), expected[:n])
    assert len(in_memory) >= 9


@pytest.mark.both_stores(first=1)
@pytest.mark.parametrize("dated", [False, True])
def test_it_equals_the_statement_under_every_option(db, in_memory, dated):
    fill(db, dated)
    db.recommend("u0")
    calls = [
        {"tag": "Third", "n": 3},
        {"not_tag": "even", "exclude": ["i1", "i3"], "offset": 2},
        {"where": "brand>=2", "n": 30},
        {"max_per": "brand=1", "n": 3},
        {"max_per": "brand=2", "n": 30},
        {"only": [f"i{item}" for item in range(0, 40, 3)], "n": 20},
        {"recent": ["i5", "i6"]},
    ]
    for index, options in enumerate(calls):
        rows = db.recommend(f"u{index}", **options)
        same(rows.values(), db.sql(rows.sql))
    for rows in (db.recommend(given={"i1": 5, "i2": 1}), db.recommend("?", ignore_unknown=True)):
        same(rows.values(), db.sql(rows.sql))
    assert len(in_memory) == len(calls) + 2


@pytest.mark.both_stores(first=1)
@pytest.mark.parametrize("dated", [False, True])
def test_a_groups_list_equals_the_statement(db, in_memory, dated):
    fill(db, dated)
    db.sql("INSERT INTO users (name) VALUES ('new'), ('newer')", write=True)
    db.item(db.recommend("u0")[0].item_name, set={"available": "no"})
    db.hide("u3", db.recommend("u0", "u3")[0].item_name)
    calls = [{"n": 1}, {"n": 2, "offset": 1}, {"n": 100}, {"tag": "Third", "n": 2}]
    calls += [{"max_per": "brand=1", "n": 3}, {"only": ["i1", "i12", "i25"]}]
    for group in (["u0", "u3"], ["u4", "u1", "u2"], ["u5", "new"], ["new", "newer"]):
        for options in calls:
            in_memory.clear()
            rows = db.recommend(*group, **options)
            same(rows.values(), db.sql(rows.sql))
            assert in_memory


@pytest.mark.both_stores
@pytest.mark.parametrize("dated", [False, True])
def test_everyones_lists_equal_the_statement(db, monkeypatch, dated):
    fill(db, dated)
    db.sql("INSERT INTO users (name) VALUES ('newcomer')", write=True)
    db.sql("UPDATE ratings SET rating = 1 WHERE user_id = 3", write=True)
    db.hide("u1", db.recommend("u1")[0].item_name)
    monkeypatch.setattr("tastesim.recommend.service.DUCKDB_FROM", 0)
    monkeypatch.setattr("tastesim.recommend.engines.batch.ROWS_PER_BLOCK", 20_000)
    monkeypatch.setattr(sparse, "_TERMS_AT_ONCE", 3_000)
    made, best_rows = [], batch.best_for_many
    monkeypatch.setattr(batch, "best_for_many", lambda *a: made.append(1) or best_rows(*a))
    for cells, options in ((24, {"n": 4}), (0, {"tag": "Third", "n": 15, "offset": 1})):
        monkeypatch.setattr(sparse, "_DENSE_UP_TO", cells)
        lists = db.recommend_all(**options)
        same(lists.values(), db.sql(lists.sql))
    assert len(made) > 2


def test_a_model_that_keeps_changing_is_not_read_for_each_list(db, in_memory, monkeypatch):
    fill(db, dated=False)
    monkeypatch.setattr(service, "RELOAD_AFTER", 3)
    used = []
    for _ in range(7):
        db.train()
        db.recommend("u1")
        used.append(len(in_memory))
    assert used == [0, 1, 1, 1, 1, 2, 2]


@pytest.mark.both_stores
def test_ids_that_lie_far_apart_give_the_same_lists(db, in_memory):
    far = "INSERT INTO items (id, name) VALUES (5, 'i7'), (70000, 'i3'), (2000000000, 'i1')"
    db.sql(far, write=True)
    fill(db, dated=False)
    db.rate("u2", "unknown to the model", 5)
    for user in ("u0", "u1", "u2", "u3"):
        rows = db.recommend(user)
        same(rows.values(), db.sql(rows.sql))
    assert len(in_memory) == 3


def test_one_question_reads_no_model_and_the_next_gives_the_very_same_rows(db, in_memory):
    fill(db, dated=False)
    first = db.recommend("u1")
    assert not in_memory
    assert (db.recommend("u1"), len(in_memory)) == (first, 1)

"""Interests and totals follow any client's writes, in any order."""

import random
import sqlite3
from contextlib import closing, suppress

import psycopg
import pytest

import tastesim
from event_oracle import assert_derived_tables_are_right
from fault_tools import client as sqlite_client
from tastesim.storage import bulk_writes

pytestmark = pytest.mark.both_stores

KINDS = ["view", "cart", "purchase", "play", "refund", "remove_from_cart", "dislike"]
RATINGS = [0, 0.1, 3.7, 5, 1e9, -123456.789, 1e-9]


def random_statement(chance, conflicts):
    pick = chance.choice
    user, item, kind = f"'u{pick(range(4))}'", f"'i{pick(range(4))}'", f"'{pick(KINDS)}'"
    side, conflict, rating = pick(["user", "item"]), pick(conflicts), pick(RATINGS)
    ids = {
        t: f"(SELECT id FROM {t}s WHERE name = {n})" for t, n in (("user", user), ("item", item))
    }
    pair, some = f"{ids['user']}, {ids['item']}", f"id % 7 = {pick(range(7))}"
    amount, time = pick([1, 1, 2, 0.1, 0.2, 0.3, 0, 5000]), f"'2024-01-0{pick(range(1, 9))}'"
    event_id = pick(["(SELECT max(id) FROM events)", "(SELECT min(id) FROM events)"])
    add = f"INSERT {conflict} INTO named_events "
    add += f"VALUES ({user}, {item}, {kind}, {amount}, {time}, 5)"
    return pick(
        [
            *[add] * 18,
            *[f"INSERT {conflict} INTO named_ratings VALUES ({user}, {item}, {rating}, NULL)"] * 2,
            f"INSERT INTO named_events SELECT name, {item}, {kind}, 1, {time}, 5 FROM users",
            f"INSERT INTO events (user_id, item_id, kind) VALUES ({pair}, {kind})",
            f"INSERT {conflict} INTO events VALUES ({event_id}, {pair}, {kind}, 3, NULL, 5)",
            f"INSERT {conflict} INTO ratings VALUES ({pair}, {rating}, NULL)",
            f"INSERT INTO ratings VALUES ({pair}, {rating}, NULL) "
            "ON CONFLICT (user_id, item_id) DO UPDATE SET rating = ratings.rating / 3",
            f"UPDATE {conflict} ratings SET {side}_id = {ids[side]} WHERE rating = {rating}",
            f"UPDATE {conflict} events SET id = {event_id} WHERE {some}",
            f"UPDATE events SET {side}_id = {ids[side]} WHERE {some}",
            f"UPDATE events SET kind = {kind}, amount = {amount} WHERE {some}",
            f"UPDATE events SET occurred_at = {time} WHERE {some}",
            f"DELETE FROM named_events WHERE user_name = {user} AND kind = {kind}",
            f"DELETE FROM events WHERE {some}",
            *[f"DELETE FROM ratings WHERE {side}_id = {ids[side]}"] * 3,
            f"DELETE FROM {side}s WHERE id = {ids[side]}",
            f"INSERT {conflict} INTO users (name) VALUES ({user})",
            f"UPDATE event_kinds SET weight = {pick([0, -0.21, 0.5, 2])} WHERE kind = {kind}",
            f"UPDATE event_kinds SET consumes = NOT consumes WHERE kind = {kind}",
        ]
    )


@pytest.mark.parametrize("keys", ["ON", "OFF"])
@pytest.mark.parametrize("recursive", ["ON", "OFF"])
def test_random_statements_on_sqlite(empty_file, keys, recursive):
    chance, most = random.Random(keys + recursive), 0
    with sqlite_client(empty_file) as raw:
        raw.executescript(
            f"PRAGMA foreign_keys = {keys}; PRAGMA recursive_triggers = {recursive}; "
            "PRAGMA synchronous = OFF"
        )
        for _ in range(300):
            statement = random_statement(chance, ["", "OR REPLACE", "OR IGNORE", "OR FAIL"])
            with suppress(sqlite3.IntegrityError):
                raw.execute(statement)
            assert_derived_tables_are_right(lambda q: raw.execute(q).fetchall(), statement)
            most = max(most, *raw.execute("SELECT count(*) FROM event_interests").fetchone())
    assert most > 8


@pytest.mark.parametrize("timing", ["DEFERRED", "IMMEDIATE"])
def test_random_transactions_on_postgresql(url, client, timing):
    tastesim.connect(url, create=True).close()
    chance, most = random.Random(timing), 0
    truncations = ["TRUNCATE events", "TRUNCATE ratings", "TRUNCATE items CASCADE"]
    for turn in range(90):
        statements = [random_statement(chance, [""]) for _ in range(chance.randint(1, 5))]
        statements[1:1] = [truncations[turn // 30]] if turn % 30 == 25 else []
        with client.transaction():
            client.execute(f"SET CONSTRAINTS ALL {timing}")
            for statement in statements:
                with suppress(psycopg.IntegrityError), client.transaction():
                    client.execute(statement)
        assert_derived_tables_are_right(lambda q: client.execute(q).fetchall(), statements)
        most = max(most, *client.execute("SELECT count(*) FROM event_interests").fetchone())
    assert most > 8
    assert not client.execute("SELECT * FROM tastesim_pending").fetchall()


def test_bulk_writes_derive_what_triggers_would(db):
    chance, store = random.Random(0), db.store
    db.rate_many([(f"u{n}", f"i{n}", chance.choice(RATINGS)) for n in range(12)])
    for turn in range(3):
        columns = {
            "user_id": chance.choices(range(1, 13), k=150),
            "item_id": chance.choices(range(1, 13), k=150),
            "kind": chance.choices(KINDS, k=150),
            "occurred_at": chance.choices(
                [None, "2024-01-01 10:00:00", "2024-02-01 00:00:00"], k=150
            ),
        }
        with (
            bulk_writes.loading(store) as connection,
            store.without_triggers(connection),
        ):
            bulk_writes.add_events(store, connection, [columns], 150)
            bulk_writes.remove_events(store, connection, chance.sample(range(1, 151), 20 * turn))
        assert_derived_tables_are_right(db.sql)
    db.config("scale", -1e9, 1e9)
    db.import_ratings(
        [(f"u{u}", f"i{i}", 0.1 * u + 1e8 * (i == 3)) for u in range(9) for i in range(6)],
        update=True,
    )
    assert_derived_tables_are_right(db.sql)
    db.sql("DELETE FROM ratings WHERE rating > 100", write=True)
    assert_derived_tables_are_right(db.sql)


def steps_of(raw, statement):
    """The work of a statement, in steps of SQLite's virtual machine."""
    steps = []
    raw.set_progress_handler(lambda: steps.append(1), 10)
    raw.execute(statement)
    raw.set_progress_handler(None, 0)
    return len(steps)


def test_a_write_costs_the_same_however_many_rows_are_stored():
    costs = []
    for count in (60, 1200):
        with tastesim.connect(f"{count}.db", create=True) as db:
            db.rate_many([(f"u{n}", "hit", 1 + n % 5) for n in range(count)])
            db.event_many([(f"u{n}", "sold", "purchase") for n in range(count)])
            db.event_many([("u1", "song", "play", 1, n) for n in range(count)])
        with closing(sqlite3.connect(f"{count}.db")) as raw:
            # The times are given, since "now" is rewritten whenever it falls on a whole second.
            single = [
                "INSERT INTO named_ratings VALUES ('new', 'hit', 3.7, 9)",
                "INSERT OR REPLACE INTO ratings VALUES (1, 1, 2, NULL)",
                "DELETE FROM ratings WHERE user_id = 2",
                "INSERT INTO named_events VALUES ('new', 'sold', 'purchase', 1, 9, 5)",
                "INSERT INTO named_events VALUES ('u1', 'song', 'play', 1, 9, 5)",
                "INSERT INTO named_ratings VALUES ('u3', 'sold', 4, 9)",
                "DELETE FROM users WHERE name = 'u7'",
            ]
            whole = [
                "UPDATE ratings SET rating = 5.5 - rating WHERE item_id = 1 AND rating > 1",
                "DELETE FROM named_events WHERE item_name = 'song'",
                "DELETE FROM items WHERE name = 'sold'",
            ]
            costs.append(
                [steps_of(raw, each) for each in single]
                + [steps_of(raw, each) / count for each in whole]
            )
    assert costs[1] == pytest.approx(costs[0], rel=0.2)


@pytest.mark.parametrize("kind", ["likes", "all ones", "configured"])
def test_a_write_reads_no_other_rating_where_no_scale_is_stored(kind):
    costs = []
    for count in (60, 1200):
        with tastesim.connect(f"{count}.db", create=True) as db:
            if kind == "configured":
                db.config("scale", 0, 5)
            db.import_ratings([(f"u{n}", "hit", 1) for n in range(count)], likes=kind == "likes")
        with closing(sqlite3.connect(f"{count}.db")) as raw:
            writes = (
                "INSERT INTO named_ratings VALUES ('new', 'hit', 1, 9)",
                "DELETE FROM ratings WHERE user_id = 2",
            )
            costs.append([steps_of(raw, each) for each in writes])
    assert costs[1] == pytest.approx(costs[0], rel=0.2)

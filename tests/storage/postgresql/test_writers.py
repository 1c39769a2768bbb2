"""The totals stay right whichever client writes."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime

import psycopg
import pytest

import tastesim
from samples import clustered_ratings
from tastesim.storage import bulk_writes


def assert_totals_are_right(client):
    sums = "count(*), sum(rating), sum(rating * rating)"
    for side in ("user", "item"):
        fresh = client.execute(f"SELECT {side}_id, {sums} FROM ratings GROUP BY 1 ORDER BY 1")
        kept = client.execute(
            f"SELECT {side}_id, ratings, total, squares FROM {side}_totals ORDER BY 1"
        )
        assert kept.fetchall() == fresh.fetchall()


def one(client, statement):
    return client.execute(statement).fetchone()[0]


def test_sixteen_writers_adding_the_same_names_lose_nothing(url, client):
    def write(writer):
        with (
            tastesim.connect(url, create=True) as db,
            psycopg.connect(url, prepare_threshold=None) as raw,
        ):
            for turn in range(6):
                shared_user = (f"user {turn}", f"item of {writer}", 1 + writer % 5)
                shared_item = (f"user of {writer}", f"item {turn}", 1 + turn % 5)
                for row in (shared_user, shared_item):
                    if writer % 2:
                        db.rate(*row)
                    else:
                        raw.execute("INSERT INTO named_ratings VALUES (%s, %s, %s)", row)
                        raw.commit()

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(16)))
    assert one(client, "SELECT count(*) FROM ratings") == 16 * 12
    assert one(client, "SELECT changes FROM tastesim_settings") == 16 * 12
    assert one(client, "SELECT count(*) FROM users") == 16 + 6
    assert_totals_are_right(client)


def test_every_raw_write_keeps_the_totals_and_is_counted(served, client):
    def ratings():
        rows = client.execute("SELECT user_id, item_id, rating FROM ratings")
        return {(user, item): rating for user, item, rating in rows}

    for statement in (
        "UPDATE ratings SET rating = 3 WHERE user_id < 4",
        "UPDATE ratings SET rated_at = now()",
        "INSERT INTO named_ratings SELECT name, ' new ', 2 FROM users",
        "UPDATE named_ratings SET rating = 2 WHERE user_name = 'u5'",
        "DELETE FROM named_ratings WHERE item_name = 'i1'",
        "INSERT INTO ratings SELECT id, 1, 5 FROM users "
        "ON CONFLICT (user_id, item_id) DO UPDATE SET rating = 5",
        "DELETE FROM users WHERE id < 3",
        "DELETE FROM items WHERE id < 3",
        "TRUNCATE ratings",
        "INSERT INTO named_ratings VALUES ('a', 'b', 1)",
        "TRUNCATE users CASCADE",
    ):
        before, counted = ratings(), one(client, "SELECT changes FROM tastesim_settings")
        client.execute(statement)
        assert_totals_are_right(client)
        changed = {pair for pair, _ in before.items() ^ ratings().items()}
        assert one(client, "SELECT changes FROM tastesim_settings") == counted + len(changed)


def test_raw_writes_that_would_do_harm_are_refused(served, client):
    served.config("scale", 1, 5)
    client.execute("DELETE FROM users WHERE id = 20 OR id = 5")
    for statement, message in {
        "INSERT INTO named_ratings VALUES ('a', 'b', 'NaN')": "finite",
        "INSERT INTO named_ratings VALUES ('a', 'b', NULL)": "finite",
        "INSERT INTO named_ratings VALUES ('a', 'b', 6)": "config scale",
        "INSERT INTO named_ratings VALUES (NULL, 'b', 3)": "must be text",
        "INSERT INTO named_ratings VALUES ('a', 'b', 3, 'infinity')": "rated_at",
        "INSERT INTO ratings VALUES (500, 1, 3)": "no such user",
        "INSERT INTO users VALUES (5, 'again')": "never reused",
        "DELETE FROM users WHERE id = 19; INSERT INTO users VALUES (20, 'again')": "never reused",
        "UPDATE items SET id = 900 WHERE id = 1": "never changes",
        "UPDATE tastesim_settings SET scale_high = 2": "outside that scale",
        "TRUNCATE tastesim_settings": "one row",
    }.items():
        with pytest.raises(psycopg.IntegrityError, match=message):
            client.execute(statement)
    client.execute("INSERT INTO users VALUES (700, 'ahead')")
    assert one(client, "INSERT INTO users (name) VALUES ('next') RETURNING id") == 701


def test_a_first_load_leaves_the_triggers_on(url, client, monkeypatch):
    monkeypatch.setattr(bulk_writes, "REBUILT_FROM", 100)
    with tastesim.connect(url, create=True) as db:
        db.import_ratings(clustered_ratings(300, 40), train=False)
    with pytest.raises(psycopg.IntegrityError, match="outside the scale"):
        client.execute("INSERT INTO named_ratings VALUES ('a', 'b', 999)")
    assert_totals_are_right(client)


def test_a_time_means_its_instant_in_any_zone(served, client):
    client.execute(
        "SET TIME ZONE 'America/Los_Angeles'; "
        "INSERT INTO named_ratings VALUES ('Zed', 'i1', 3, '2024-03-09T18:02:00-08:00'), "
        "('Zed', 'i2', 3, '2024-03-09 18:02:00'), ('Zed', 'i3', 3, NULL); "
        "UPDATE named_ratings SET rating = 4 WHERE user_name = 'Zed'; "
        "INSERT INTO named_events (user_name, item_name, kind, occurred_at) "
        "VALUES ('Zed', 'i4', 'view', now()), ('Zed', 'i5', 'view', NULL)"
    )
    times = "SELECT rated_at FROM named_ratings WHERE user_name = 'Zed' ORDER BY item_name"
    assert served.sql(times) == [("2024-03-10 02:02:00",)] * 2 + [(None,)]
    assert one(client, times) == datetime(2024, 3, 10, 2, 2, tzinfo=UTC)
    recent = "occurred_at BETWEEN {0} - interval '5 minutes' AND {0}"
    stored = recent.format("(now() AT TIME ZONE 'UTC')")
    assert one(client, f"SELECT count(*) FROM events WHERE {stored}") == 2
    client.execute(f"DELETE FROM named_events WHERE {recent.format('now()')}")
    assert served.stats().events == 0


def test_new_rows_follow_those_that_logical_replication_copied(served, client):
    served.event("u1", "i1", "view")
    last = one(client, "SELECT max(id) FROM users")
    client.execute("SELECT setval(oid, 1, false) FROM pg_class WHERE relkind = 'S'")
    served.rate("Newcomer", "novelty", 3)
    served.event("Newcomer", "i2", "view")
    assert one(client, "SELECT id FROM users WHERE name = 'Newcomer'") == last + 1
    assert served.stats().events == 2


def test_a_writer_with_an_old_snapshot_cannot_spoil_the_totals(served, client):
    client.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 FROM ratings")
    served.rate("new", "i1", 3)
    client.execute("INSERT INTO named_ratings VALUES ('other', 'i1', 4)")
    with pytest.raises(psycopg.errors.SerializationFailure):
        client.execute("COMMIT")
    assert_totals_are_right(client)


def test_a_waiting_writer_gives_up_and_readers_never_wait(served, client):
    before, served.store.busy_timeout = served.recommend("u1"), 0.05
    item = served.ratings("u1")[0].item_name
    with client.transaction(force_rollback=True):
        client.execute("DELETE FROM ratings")
        with pytest.raises(tastesim.UnavailableError, match="busy"):
            served.rate("u1", item, 3)
        assert served.recommend("u1") == before
    assert served.rate("u1", "new", 3).changed


def test_an_import_and_a_training_block_no_reader(served, client, monkeypatch):
    client.execute("SET lock_timeout = 100")
    before, insert, seen = one(client, "SELECT count(*) FROM ratings"), served.store.insert_many, []

    def look():
        assert one(client, "SELECT count(*) FROM recommendations WHERE user_name = 'u1'")
        seen.append(one(client, "SELECT count(*) FROM ratings"))

    @contextmanager
    def pausing(connection):
        with pause(connection):
            yield
            look()

    pause = served.store.without_triggers
    monkeypatch.setattr(served.store, "insert_many", lambda *a: (insert(*a), look()))
    monkeypatch.setattr(served.store, "without_triggers", pausing)
    served.import_ratings(clustered_ratings(300, 40), prefix="more ", train=False)
    assert set(seen) == {before}
    seen.clear()
    served.train()
    assert seen
    assert_totals_are_right(client)
    assert one(client, "SELECT reltuples FROM pg_class WHERE relname = 'ratings'") == seen[0]

"""The totals stay right whichever client writes."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

import tastesim
from samples import clustered_ratings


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

    resume = served.store.install_triggers
    monkeypatch.setattr(served.store, "insert_many", lambda *a: (insert(*a), look()))
    monkeypatch.setattr(served.store, "install_triggers", lambda c: (look(), resume(c)))
    served.import_ratings(clustered_ratings(300, 40), prefix="more ")
    assert set(seen) == {before}
    seen.clear()
    served.train()
    assert seen
    assert_totals_are_right(client)
    assert one(client, "SELECT reltuples FROM pg_class WHERE relname = 'ratings'") == seen[0]

"""One customer's open transaction keeps no other waiting, and triggers move with their schema."""

import random
from concurrent.futures import ThreadPoolExecutor

import psycopg

import tastesim
from event_oracle import assert_derived_tables_are_right

ADD = "INSERT INTO named_events (user_name, item_name, kind) VALUES (%s, %s, %s)"


def reader(client):
    return lambda query: client.execute(query).fetchall()


def test_an_open_checkout_keeps_no_other_customer_waiting(served, url, client):
    served.store.busy_timeout = 0.2
    with client.transaction(), psycopg.connect(url, autocommit=True, prepare_threshold=None) as raw:
        client.execute(ADD, ("buyer", "i1", "purchase"))
        client.execute("INSERT INTO named_ratings VALUES ('buyer', 'i2', 5)")
        assert client.execute("SELECT count(*) FROM named_events").fetchone() == (1,)
        raw.execute("SET lock_timeout = 200")
        raw.execute(ADD, ("newcomer", "i1", "purchase"))
        raw.execute("INSERT INTO named_ratings VALUES ('u1', 'i2', 1)")
        served.event_many([("u2", "i1", "purchase"), ("another", "a new item", "view")])
        served.rate("third", "i2", 4)
        served.hide("u3", "i1")
        assert served.stats().events == 3
    assert served.stats().events == 4
    assert_derived_tables_are_right(reader(client))


def test_a_transaction_can_ask_for_its_own_events_to_count(served, client):
    with client.transaction():
        client.execute("SET CONSTRAINTS ALL IMMEDIATE")
        client.execute(ADD, ("buyer", "i1", "purchase"))
        assert client.execute("SELECT kind FROM event_interests").fetchall() == [("purchase",)]


def test_sixteen_writers_lose_nothing_and_never_deadlock(served, url, client):
    def write(writer):
        chance = random.Random(writer)
        with tastesim.connect(url) as db, psycopg.connect(url, prepare_threshold=None) as raw:
            for turn in range(4):
                # The same items in any order, of which some are new to all.
                basket = chance.sample(["i1", "i2", f"new {turn}", f"newer {turn}"], 4)
                users = chance.sample(["u1", "u2", "u3", "u4"], 4)
                if writer % 4 == 0:
                    db.event_many(
                        [(f"{u} {turn}", i, "cart") for u, i in zip(users, basket, strict=True)]
                    )
                elif writer % 4 == 1:
                    db.rate_many([(u, i, 1 + turn) for u in users for i in basket])
                else:
                    for user, item in zip(users, basket, strict=True):
                        raw.execute(
                            ADD, (user if writer % 2 else f"buyer {turn}", item, "purchase")
                        )
                    raw.commit()

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(16)))
    assert served.stats().events == 12 * 4 * 4
    assert_derived_tables_are_right(reader(client))


def test_triggers_follow_a_renamed_schema(url, client):
    tastesim.connect(url, schema="shop", create=True).close()
    client.execute("INSERT INTO shop.named_ratings VALUES ('first', 'b', 3)")
    client.execute('ALTER SCHEMA shop RENAME TO "Old shop"')
    with tastesim.connect(url, schema="shop", create=True) as new:
        client.execute("""INSERT INTO "Old shop".named_ratings VALUES ('a', 'b', 3)""")
        with tastesim.connect(url, schema="Old shop") as old:
            old.event("a", "c", "view")
            assert (old.stats().ratings, old.stats().events) == (2, 1)
            assert_derived_tables_are_right(old.sql)
        assert (new.stats().users, new.stats().ratings) == (0, 0)
    assert client.execute("SHOW search_path").fetchone() == ('"$user", public',)


def test_every_table_can_be_published(served, client):
    keyless = (
        "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace "
        "AND relkind = 'r' AND oid NOT IN (SELECT conrelid FROM pg_constraint WHERE contype = 'p')"
    )
    assert client.execute(keyless).fetchall() == []
    client.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    served.train()
    served.train()
    client.execute("INSERT INTO named_ratings VALUES ('u1', 'i1', 3)")
    client.execute(ADD, ("u1", "new", "view"))
    assert served.forget("u1").changed

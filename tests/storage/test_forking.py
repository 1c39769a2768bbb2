"""Forking, as multiprocessing and gunicorn --preload do."""

import os
import pickle
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from sqlalchemy import StaticPool, create_engine

import tastesim
from fault_tools import Child, query, state
from tastesim.storage import forking

USERS = ["Hailey", "Sam", "Jordyn", "Veronica"]
NEW_RATINGS = "SELECT count(*) FROM named_ratings WHERE user_name = 'child'"
pytestmark = [
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
    pytest.mark.both_stores,
]


def engine_for(place):
    is_server = place.startswith("postgresql")
    return create_engine(place.replace(":", "+psycopg:", 1) if is_server else f"sqlite:///{place}")


def rate_fifty(db):
    for item in range(50):
        db.rate("child", f"item {item}", 3)


@pytest.mark.parametrize("given", ["place", "engine"])
def test_each_worker_gets_its_own_users_list(bands, place, given):
    with tastesim.connect(engine_for(place) if given == "engine" else place) as db:
        expected = {user: list(db.recommend(user)) for user in USERS}

        def ask(user):
            return all(list(db.recommend(user)) == expected[user] for _ in range(20))

        assert [child.wait() for child in [Child(ask, user) for user in USERS]] == [True] * 4
        assert ask("Hailey")


@pytest.mark.parametrize("given", ["path", "engine"])
@pytest.mark.parametrize("through", ["its own", "the parent's"])
def test_a_childs_ratings_outlast_its_parent_closing(bands_file, given, through):
    (opened, tell_opened), (closed, tell_closed) = os.pipe(), os.pipe()
    engine = create_engine(f"sqlite:///{bands_file}")
    parent = tastesim.connect(engine if given == "engine" else bands_file)
    parent.rate("Zed", "Phoenix", 2)

    def work():
        db = tastesim.connect(bands_file) if through == "its own" else parent
        db.top()
        os.write(tell_opened, b".")
        os.read(closed, 1)
        rate_fifty(db)
        os._exit(0)  # with no close()

    child = Child(work)
    os.close(tell_opened)
    os.read(opened, 1)
    parent.close()
    engine.dispose()
    os.write(tell_closed, b".")
    os.waitpid(child.pid, 0)
    assert query(bands_file, NEW_RATINGS) == [(50,)]
    assert state(bands_file)


@pytest.mark.parametrize("given", ["name", "engine"])
def test_a_child_gets_a_copy_of_a_database_in_memory(given):
    engine = create_engine("sqlite://", poolclass=StaticPool)
    with tastesim.connect(engine if given == "engine" else ":memory:", create=True) as db:
        db.rate("Zed", "Phoenix", 2)

        def work():
            rate_fifty(db)
            return db.stats().ratings

        assert (Child(work).wait(), db.stats().ratings) == (51, 1)


def test_a_fork_waits_for_another_threads_write(bands):
    begun = threading.Event()

    def write():
        with bands.store.writing() as connection:
            connection.exec_driver_sql("INSERT INTO users (name) VALUES ('thread')")
            begun.set()
            threading.Event().wait(0.2)

    thread = threading.Thread(target=write)
    thread.start()
    begun.wait()
    Child(rate_fifty, bands).wait()
    thread.join()
    assert bands.sql(NEW_RATINGS) == [(50,)]
    assert bands.sql("SELECT 1 FROM users WHERE name = 'thread'")


def test_a_child_leaves_its_parents_transaction_alone(bands):
    transaction = bands.store.writing()
    connection = transaction.__enter__()
    connection.exec_driver_sql("INSERT INTO users (name) VALUES ('first')")

    def finish():
        with pytest.raises(tastesim.StorageError, match="forked"):
            transaction.__exit__(None, None, None)

    Child(finish).wait()
    assert not bands.sql("SELECT 1 FROM users WHERE name = 'first'")
    connection.exec_driver_sql("INSERT INTO users (name) VALUES ('second')")
    transaction.__exit__(None, None, None)
    assert len(bands.sql("SELECT 1 FROM users WHERE name IN ('first', 'second')")) == 2
    assert not forking.leases


EXITING_CHILD = """
import os, sqlite3, sys, tastesim
db, other = tastesim.connect(sys.argv[1]), sqlite3.connect(sys.argv[1])
other.executescript("CREATE TABLE big (bytes)").connection.close()  # this stays in the log
with db, db.store.writing() as connection:
    connection.exec_driver_sql("PRAGMA cache_size = 5")  # so that the write reaches the log
    connection.exec_driver_sql("INSERT INTO big VALUES (randomblob(900000))")
    if os.fork() == 0:
        sys.exit()
    os.wait()
    connection.exec_driver_sql("UPDATE big SET bytes = bytes || 'x'")
"""


def test_a_child_that_exits_normally_does_not_undo_its_parents_write(bands_file):
    subprocess.run([sys.executable, "-c", EXITING_CHILD, bands_file], check=True)
    assert query(bands_file, "SELECT length(CAST(bytes AS BLOB)) FROM big") == [(900_001,)]


@pytest.mark.parametrize("holder", ["tastesim", "sqlite3"])
def test_a_child_refuses_a_file_that_it_cannot_lock(bands_file, holder):
    def work():
        with pytest.raises(tastesim.StorageError, match="spawn"):
            tastesim.connect(bands_file)

    if holder == "tastesim":
        with tastesim.connect(bands_file) as db, db.store.reading():
            Child(work).wait()
    else:
        with closing(sqlite3.connect(bands_file)) as raw:
            raw.execute("SELECT * FROM users").fetchall()
            Child(work).wait()


def test_a_pickled_database_opens_the_same_one(bands, place):
    with tastesim.connect(place, read_only=True) as db, pickle.loads(pickle.dumps(db)) as copy:
        assert copy.recommend("Hailey") == bands.recommend("Hailey")
        assert (copy.read_only, copy.location) == (True, db.location)
    with pytest.raises(tastesim.OptionError, match="in memory"):
        pickle.dumps(tastesim.Database(":memory:"))

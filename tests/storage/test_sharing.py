"""Many processes, many threads, and an engine that belongs to an application."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from sqlalchemy import StaticPool, create_engine, event

import tastesim
from fault_tools import Child, client, query, script, state
from samples import clustered_ratings
from tastesim.storage.sqlite import file

MODEL = (
    "SELECT (SELECT count(*) FROM item_weights), (SELECT count(*) FROM item_priors), "
    "(SELECT max(ratings) FROM tastesim_models WHERE name = 'items')"
)


@pytest.mark.parametrize("name", ["films.db", "new.db"])
def test_eight_writers_beside_an_import_a_train_and_readers(films_file, name):
    before = query(name, MODEL) if name == "films.db" else [(0, 0, None)]
    imported = [(f"other {user}", *rest) for user, *rest in clustered_ratings()]

    def write(number):
        for visit in range(3):
            with tastesim.connect(name, create=True) as db:
                for item in range(5):
                    db.rate(f"writer {number}", f"new {visit} {item}", 1 + (number + item) % 5)

    def load_and_train():
        with tastesim.connect(name, create=True) as db:
            db.import_ratings(imported, scale=(1, 5))
            return [(t.weights, t.items, t.ratings) for t in (db.train(), db.train())]

    def read():
        models, counts = set(), set()
        with tastesim.connect(name, create=True) as db:
            while not os.path.exists("done"):
                models.update(db.sql(MODEL))
                others = "SELECT count(*) FROM named_ratings WHERE user_name LIKE 'other%'"
                counts.update(db.sql(others))
                db.top()
        return models, counts

    readers, trainer = [Child(read), Child(read)], Child(load_and_train)
    try:
        assert [each.wait() for each in [Child(write, n) for n in range(8)]] == [None] * 8
        trained = trainer.wait()
    finally:
        Path("done").touch()
    for models, counts in [reader.wait() for reader in readers]:
        assert models
        assert models <= {*before, *trained}
        assert counts <= {(0,), (len(imported),)}
    written = query(name, "SELECT count(*) FROM named_ratings WHERE user_name LIKE 'writer%'")
    assert written == [(8 * 15,)]
    rows = state(name)[1]
    assert sum(row[1] for row in rows["item_totals"]) == len(rows["ratings"])


def test_the_file_alone_is_complete_while_another_client_holds_it_open(bands_file, run):
    with tastesim.connect(bands_file) as server:
        server.recommend("Hailey")
        for step in (
            ("rate", "Zed", "Phoenix", 2),
            ("sql", "--write", "DELETE FROM users WHERE id = 1"),
        ):
            run(*step, "--db", bands_file)
            # Not in this process, which would drop its locks as it closed the file.
            Child(shutil.copy, bands_file, "copy.db").wait()
            assert state("copy.db") == state(bands_file)


def test_a_write_waits_only_so_long(bands_file):
    with client(bands_file) as other, tastesim.connect(bands_file) as db:
        other.execute("BEGIN IMMEDIATE")
        db.store.busy_timeout = 0.05
        assert db.recommend("Hailey")
        with pytest.raises(tastesim.UnavailableError, match="busy"):
            db.rate("Zed", "Phoenix", 2)
        other.execute("ROLLBACK")
        assert db.rate("Zed", "Phoenix", 2).changed


def test_a_write_to_a_replaced_file_is_refused_and_not_lost(bands_file, films_file):
    with tastesim.connect(bands_file) as db:
        films_file.replace(bands_file)
        with pytest.raises(tastesim.StorageError, match="replaced"):
            db.rate("Zed", "Phoenix", 2)


def test_a_write_after_an_upgrade_by_a_newer_tastesim_is_refused(bands_file):
    with tastesim.connect(bands_file) as db:
        script(bands_file, "UPDATE tastesim_version SET version_num = '9999'")
        with pytest.raises(tastesim.SchemaError, match="newer"):
            db.rate("Zed", "Phoenix", 2)


def engine_that_begins(url):
    """As SQLAlchemy's manual advises for SQLite."""
    engine = create_engine(url, connect_args={"isolation_level": None})
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine


PLACES = {
    "path": lambda: "app.db",
    "memory": lambda: ":memory:",
    "engine": lambda: create_engine("sqlite:///app.db"),
    "engine that begins": lambda: engine_that_begins("sqlite:///app.db"),
    "engine in memory": lambda: create_engine(
        "sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False}
    ),
}


@pytest.mark.parametrize("kind", PLACES)
def test_threads_share_one_database(kind):
    start = threading.Barrier(6)

    def work(number):
        start.wait()
        for item in range(10):
            db.rate(f"user {number}", f"item {item}", 1 + number % 5)
            assert len(db.ratings(f"user {number}", n=99)) == item + 1
            with pytest.raises(tastesim.ReadOnlyError):
                db.sql("DELETE FROM ratings")

    with tastesim.Database(PLACES[kind](), create=True) as db, ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
        assert db.stats().ratings == 60


@pytest.mark.parametrize("url", ["sqlite:///app.db", "sqlite://"])
def test_a_borrowed_engine_goes_back_as_it_came(url):
    def seen_by_application():
        names = ("foreign_keys", "journal_mode", "synchronous", "query_only", "busy_timeout")
        with engine.connect() as connection:
            pragmas = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in names]
            return pragmas, connection.exec_driver_sql("SELECT * FROM orders").all()

    engine = create_engine(url)
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE shops (id INTEGER PRIMARY KEY)")
        connection.exec_driver_sql("CREATE TABLE orders (shop REFERENCES shops)")
        connection.exec_driver_sql("INSERT INTO orders VALUES (404)")
    before = seen_by_application()
    with tastesim.connect(engine, create=True) as db:
        db.seed()
        db.train()
        db.forget("Sam")
        assert db.recommend("Hailey")[0].item_name == "Phoenix"
        assert db.sql(
            "SELECT count(*) FROM ratings WHERE user_id NOT IN (SELECT id FROM users)"
        ) == [(0,)]
        db.backup("copy.db")
    assert seen_by_application() == before
    assert query("copy.db", "SELECT count(*) FROM users WHERE name = 'Hailey'") == [(1,)]
    engine.dispose()


def test_ctrl_c_keeps_a_database_in_memory():
    def interrupt(*_):
        raise KeyboardInterrupt

    with tastesim.connect(":memory:", create=True) as db:
        db.rate("Zed", "Phoenix", 2)
        event.listen(db.store.engine, "do_execute", interrupt)
        with pytest.raises(KeyboardInterrupt):
            db.unrate("Zed", "Phoenix")
        event.remove(db.store.engine, "do_execute", interrupt)
        assert [row.rating for row in db.ratings("Zed")] == [2]


def test_forget_leaves_the_name_in_no_file(films_file):
    name = "Wilhelmina Quist"
    with client(films_file) as other, tastesim.connect(films_file) as db:
        other.execute("PRAGMA secure_delete = OFF")
        for item in range(8):
            other.execute("INSERT INTO named_ratings VALUES (?, ?, 5, NULL)", (name, f"i{item}"))
        other.execute("CREATE TABLE scratch AS SELECT * FROM named_ratings")
        other.execute("DROP TABLE scratch")
        db.recommend_into("picks", method="nearest")
        db.sql(f"INSERT INTO picks VALUES ('{name}', 99, 'i', '', 5, 'nearest', '')", write=True)
        assert db.forget(name).message == f"Erased {name} and their 8 ratings."
        assert Child(files_that_hold, name).wait() == []


def test_forget_says_when_a_reader_keeps_the_name(bands_file):
    with client(bands_file) as reader, tastesim.connect(bands_file) as db:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM users").fetchall()
        assert "Another client is reading" in db.forget("Hailey").message
        reader.execute("COMMIT")
    assert files_that_hold("Hailey") == []


def test_a_long_reader_makes_no_write_wait(bands_file, monkeypatch):
    """Litestream, for one, always has a transaction open. Here only a sleep moves the clock."""
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept))
    monkeypatch.setattr(file, "time", clock)
    with client(bands_file) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM users").fetchall()
        with tastesim.connect(bands_file) as db:
            db.rate("Zed", "Phoenix", 2)
            db.import_ratings([("Ann", "Phoenix", 3)])
            assert not slept
        assert sum(slept) < 0.1
        with tastesim.connect(bands_file) as db:
            db.forget("Sam")
        assert sum(slept) < 0.5
        assert len(query(bands_file, "SELECT id FROM users WHERE name IN ('Zed', 'Ann')")) == 2


def files_that_hold(name):
    return [path.name for path in Path().iterdir() if name.encode() in path.read_bytes()]

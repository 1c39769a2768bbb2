"""Reaching the server, sharing it, and running a caller's SQL on it."""

import json
import subprocess
import sys
import time
import traceback
from pathlib import Path

import httpx
import pytest
from sqlalchemy import create_engine, text

import tastesim
from postgres_server import Pooler, free_port
from tastesim.storage.schema import migrate
from tastesim.storage.schema.tables import metadata
from tastesim.storage.store import VIEWS

SECRET = "s3cr3tw0rd"


@pytest.fixture
def _direct(postgres, monkeypatch):
    """For tests that stop the server, whose clients a pooler would keep waiting."""
    monkeypatch.setattr(postgres, "pooler", None)


def test_a_password_shows_nowhere(postgres, url, client, run):
    client.execute(f"CREATE ROLE guarded LOGIN SUPERUSER PASSWORD '{SECRET}'")
    host, name = f"127.0.0.1:{postgres.port}", url.rpartition("/")[2]
    for address, message in {
        f"postgresql://guarded:{SECRET}x@{host}/{name}": "refused the login",
        f"postgresql://guarded@{host}/{name}?password={SECRET}x": "refused the login",
        f"postgres://guarded:{SECRET}@{host}/absent": "createdb",
        f"postgresql://guarded:{SECRET}@{host}/{name}": "no tastesim database",
        f"postgresql://guarded:{SECRET}@127.0.0.1:{free_port()}/{name}": "cannot be reached",
        f"postgresql://guarded:{SECRET}@{host}/{name}?colour=red": "colour",
        f"postgresql://guarded:a@{SECRET}@{host}/{name}": "%40",
        f"postgresql://guarded:{SECRET}/{name}": "cannot be read",
        f"postgresql:/guarded:{SECRET}@{host}/{name}": "cannot be read",
        f"host=127.0.0.1 password={SECRET}": "cannot be read",
        f"mysql://guarded:{SECRET}@{host}/{name}": "mysql",
    }.items():
        with pytest.raises(tastesim.TastesimError, match=message) as caught:
            tastesim.connect(address)
        error = caught.value
        while error:
            assert SECRET not in "".join(traceback.format_exception_only(error))
            error = error.__cause__ or error.__context__
    good = f"postgresql+psycopg://guarded:{SECRET}@{host}/{name}"
    run("seed", "--db", "bands.db")
    done = run("backup", good, "--db", "bands.db")
    assert host in done.stdout
    assert SECRET not in done.stdout + done.stderr


def test_a_missing_driver_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(tastesim.StorageError, match=r"tastesim\[postgres\]"):
        tastesim.connect(f"postgresql://127.0.0.1:{free_port()}/any")


def test_sqlite_loads_nothing_of_postgresql():
    code = (
        "import sys, tastesim; db = tastesim.connect('a.db', create=True); db.seed(); db.close()\n"
        "print([name for name in sys.modules if name == 'psycopg' or 'storage.postgres' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.usefixtures("_direct")
def test_a_lost_server_is_reported_and_found_again(served, postgres):
    before = served.recommend("u1")

    def stop(step, done):
        if step == "Storing the lists":
            postgres.stop()

    try:
        with pytest.raises(tastesim.UnavailableError, match="was lost"):
            served.recommend_into("picks", progress=stop)
        with pytest.raises(tastesim.UnavailableError, match="cannot be reached"):
            served.recommend("u1")
    finally:
        postgres.start()
    assert served.recommend("u1") == before
    postgres.stop()
    postgres.start()
    assert served.recommend("u1") == before  # on a connection that the pool still held


@pytest.mark.usefixtures("_direct")
def test_serve_recovers_and_logs_no_password(served, url, postgres):
    port, program = free_port(), Path(sys.executable).with_name("tastesim")
    command = [program, "serve", f"--port={port}", "--db", url.replace("@", f":{SECRET}@")]

    def ask():
        address = f"http://127.0.0.1:{port}/api/recommend?user=u1"
        return httpx.get(address, trust_env=False, timeout=60)

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            before = None
            while before is None and server.poll() is None:
                try:
                    before = ask().json()
                except httpx.ConnectError:
                    time.sleep(0.2)
            postgres.stop()
            try:
                down = ask()
            finally:
                postgres.start()
            assert down.status_code == 503
            assert before["results"]
            assert ask().json() == before
        finally:
            server.terminate()
        assert SECRET not in server.communicate()[0].decode() + down.text


@pytest.mark.parametrize("isolation", ["SERIALIZABLE", "AUTOCOMMIT"])
def test_a_borrowed_engine_and_its_tables_stay_as_they_were(url, client, isolation):
    client.execute("CREATE TABLE users AS SELECT 'mine' AS email")
    address = url.replace("postgresql:", "postgresql+psycopg:")
    engine = create_engine(address, isolation_level=isolation, pool_size=1, max_overflow=0)

    def state():
        with engine.connect() as connection:
            queries = (
                "SELECT name, setting FROM pg_settings WHERE name !~ 'plpgsql'",
                "TABLE users",
            )
            return [connection.execute(text(query)).all() for query in queries]

    before = state()
    with pytest.raises(tastesim.SchemaError, match="schema="):
        tastesim.connect(engine, create=True)
    with pytest.raises(tastesim.MissingDatabaseError):
        tastesim.connect(engine, schema="Taste sim")
    with tastesim.connect(engine, schema="Taste sim", create=True) as db:
        db.seed()
        db.forget("Sam")
        db.config("scale", 0, 5)
        with pytest.raises(tastesim.InputError):
            db.rate_many([("new", "Phoenix", 3), ("new", "Deadmau5", 9)])
        rows = db.recommend("Hailey")
        assert [row[2] for row in client.execute(rows.sql)] == [row.item_name for row in rows]
        assert state() == before
        assert db.sql("SELECT * FROM users WHERE name IN ('new', 'Sam')") == []
    engine.dispose()


def test_printed_sql_keeps_a_backslash(served, client):
    client.execute("INSERT INTO item_tags SELECT id, 'a\\b%''' FROM items")
    rows = served.top(tag="a\\b%'")
    assert len(client.execute(rows.sql).fetchall()) == len(rows) == 10


def test_sql_without_write_changes_nothing(served, client, postgres):
    file = postgres.folder / "written"
    client.execute(
        "CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM ratings'; "
        "CREATE VIEW wiping AS SELECT wipe()::text"
    )
    before = served.stats().ratings
    for statement in (
        "DELETE FROM ratings",
        "COMMIT",
        "SET TRANSACTION READ WRITE",
        "WITH gone AS (DELETE FROM ratings RETURNING 1) SELECT * FROM gone",
        "SELECT * INTO made FROM ratings",
        "EXPLAIN ANALYZE DELETE FROM ratings",
        f"COPY ratings TO '{file}'",
        f"/* /* */ SELECT */ COPY ratings TO '{file}'",
        f"DO $$ BEGIN COPY ratings TO '{file}'; END $$",
        "SELECT wipe()",
        "SELECT * FROM wiping",
        "SELECT pg_catalog.NEXTVAL /**/ ('users_id_seq')",
        "SELECT (1::bigint).pg_advisory_lock",
        "SELECT pg_stat_reset()",
    ):
        with pytest.raises(tastesim.ReadOnlyError, match="write=True"):
            served.sql(statement)
    for statement in ("SELECT 1; COMMIT; DELETE FROM ratings", "SELEC 1", "SELECT 1 / 0", "\0"):
        with pytest.raises(tastesim.InputError, match="could not run"):
            served.sql(statement)
    served.sql("EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1")
    assert client.execute("SELECT to_regclass('made')").fetchone() == (None,)
    assert served.stats().ratings == before
    assert not file.exists()


def test_sql_answers_in_plain_values_and_leaves_no_setting(served):
    [row] = served.sql(
        "-- a remark\n(SELECT 1.5, 2::numeric, '100%', true, TIMESTAMP '2024-03-09 18:02:11', "
        "ARRAY[1], 'nextval', random() < 2);"
    )
    assert (
        json.dumps(row) == '[1.5, 2, "100%", true, "2024-03-09 18:02:11", "{1}", "nextval", true]'
    )
    served.sql("SET search_path = nowhere", write=True)
    assert "20 rows" in served.sql("UPDATE users SET name = name", write=True).note


def test_a_view_for_a_few_users_is_too_cheap_to_compile(served, client):
    explain = "EXPLAIN (FORMAT JSON) SELECT * FROM recommendations WHERE user_name = 'u1'"
    [[[view]]] = client.execute(explain)
    [[[alone]]] = client.execute("EXPLAIN (FORMAT JSON) " + served.recommend("u1").sql)
    assert view["Plan"]["Total Cost"] < alone["Plan"]["Total Cost"]


def test_an_upgrade_keeps_a_backup_and_the_triggers(served, client, monkeypatch):
    monkeypatch.setitem(migrate._RELEASED, migrate.REVISION, (tuple(metadata.tables), VIEWS))
    monkeypatch.setattr(migrate, "REVISION", "9999")  # as if there were a later one
    schema = served.upgrade().backup.split()[-1]
    count = served.stats().ratings
    assert client.execute(f"SELECT count(*) FROM {schema}.ratings").fetchone() == (count,)
    client.execute("INSERT INTO named_ratings VALUES ('a', 'b', 1)")
    assert served.stats().ratings == count + 1


def test_a_name_too_large_to_index_is_refused(served):
    name = "".join(chr(0x4E00 + number * 7919 % 20_000) for number in range(1_000))
    with pytest.raises(tastesim.LimitError, match="Shorten"):
        served.rate(name, "i1", 3)
    assert served.rate(name[: 2_600 // 3], "i1", 3).changed


def test_a_url_may_name_several_hosts(served, url):
    start, _, name = url.rpartition("/")
    user, _, host = start.rpartition("@")
    with tastesim.connect(f"{user}:{SECRET}@127.0.0.1:{free_port()},{host}/{name}") as db:
        assert db.recommend("u1") == served.recommend("u1")
        assert SECRET not in db.location


@pytest.mark.parametrize("given", ["url", "engine"])
def test_calls_work_behind_pgbouncer(served, url, postgres, given):
    pooler = Pooler(postgres)
    try:
        place = pooler.url(url.rpartition("/")[2])
        engine = create_engine(place.replace(":", "+psycopg:", 1))
        with tastesim.connect(place) as first:
            with tastesim.connect(engine if given == "engine" else place) as second:
                for item in range(8):
                    for db in (first, second):
                        db.rate("Zed", f"i{item}", 4)
                        assert db.recommend("u1")
            first.sql("SET search_path = nowhere", write=True)
            assert len(first.ratings("Zed")) == 8
        engine.dispose()
    finally:
        pooler.stop()


def test_a_renamed_schema_is_missed_and_then_found_by_its_new_name(url, client):
    with tastesim.connect(url, schema="old", create=True) as db:
        db.rate("Zed", "Phoenix", 2)
        client.execute("ALTER SCHEMA old RENAME TO new")
        for call in (db.top, lambda: db.rate("Zed", "Phoenix", 3)):
            with pytest.raises(tastesim.MissingDatabaseError):
                call()
    with (
        tastesim.connect(url, schema="old", create=True) as namesake,
        tastesim.connect(url, schema="new") as db,
    ):
        db.rate("Ann", "Phoenix", 3)
        assert (db.stats().ratings, namesake.stats().ratings) == (2, 0)


def test_a_lists_statements_stay_prepared_on_a_direct_connection(served, postgres):
    served.train()
    with tastesim.connect(postgres.direct_url(served.location.rpartition("/")[2])) as db:
        for _ in range(12):
            rows = db.recommend("u1", n=3)
        with db.store.reading() as connection:
            listing = "SELECT custom_plans + generic_plans FROM pg_prepared_statements"
            uses = connection.exec_driver_sql(listing).scalars().all()
    assert rows == served.recommend("u1", n=3)
    assert sum(count >= 11 for count in uses) >= 4

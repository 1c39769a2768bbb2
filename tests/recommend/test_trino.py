"""`recommend --all --engine`: on one real node, and on a stand-in that fails halfway."""

import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import tastesim
from logs import walks
from postgres_server import free_port
from samples import add_tags, awkward_ratings

SCRIPT = [sys.executable, Path(__file__).parents[2] / "scripts/trino_cluster.py"]
QUICK = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}  # too short a run for Java to optimise
FROZEN = "SELECT tablename FROM pg_tables WHERE tablename LIKE 'tastesim_frozen%'"


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    """The same ratings in SQLite and in PostgreSQL, and a node that reads the latter."""
    if not (os.environ.get("TRINO_HOME") or shutil.which("trino-server")):
        pytest.skip("Trino is not installed: set TRINO_HOME")
    folder, url = tmp_path_factory.mktemp("trino"), postgres.new_database()
    with tastesim.connect(folder / "small.db", create=True) as small:
        small.import_ratings(awkward_ratings(0))
        add_tags(small)
        small.hide("single", "NA")
        small.train()
        small.backup(url, to_schema="Taste")
        where = ["--folder", folder / "cluster"]
        start = [*SCRIPT, "start", "--db", url, "--workers=0", f"--port={free_port()}", *where]
        try:
            engine = subprocess.check_output(start, text=True, env=os.environ | QUICK).strip()
            with tastesim.connect(url, schema="Taste") as large:
                yield small, large, engine
        finally:
            subprocess.run([*SCRIPT, "stop", *where], check=True)


@pytest.fixture(scope="module")
def shop(cluster):
    """A log with an order, in SQLite and in another schema of the node's database."""
    url = cluster[1].store.address()
    with tastesim.connect(":memory:", create=True) as small:
        kinds = ("purchase", "purchase", "view")
        small.event_many((u, i, kinds[n % 3], 1, at) for n, (u, i, _, at) in enumerate(walks()))
        small.import_catalog({"item": f"i{n}", "price": n, "brand": n % 5} for n in range(60))
        small.train()
        assert small.sql("SELECT ordered FROM item_curve") == [(True,)]
        small.backup(url, to_schema="shop")
        with tastesim.connect(url, schema="shop") as large:
            yield small, large


@pytest.mark.parametrize(
    "options",
    [
        {"method": "items", "tag": "odd", "exclude": "007"},
        {"metric": "pearson", "k": 3, "n": 4, "offset": 1},
    ],
)
def test_the_cluster_gives_the_same_lists(cluster, options, alike):
    small, large, engine = cluster
    found = large.recommend_all(engine=engine, **options)
    alike(found.values(), small.recommend_all(**options).values())
    assert large.sql(FROZEN) == []


@pytest.mark.parametrize(
    "options", [{"where": "price<40", "max_per": "brand=2", "n": 4}, {"again": True, "n": 2}]
)
def test_the_cluster_reads_events_order_and_attributes(cluster, shop, options, alike):
    small, large = shop
    found = large.recommend_all(engine=cluster[2], **options)
    alike(found.values(), small.recommend_all(**options).values())


def test_the_printed_statement_runs_on_the_cluster(cluster, alike):
    import trino

    small, large, engine = cluster
    statement = large.recommend_all(engine=f"{engine}/postgresql", method="popular").sql
    with trino.dbapi.connect("127.0.0.1", int(engine.rpartition(":")[2]), "test") as client:
        rows = client.cursor().execute(statement).fetchall()
    alike(rows, small.recommend_all(method="popular").values())


def test_into_stores_one_state_while_others_write(cluster, alike):
    small, large, engine = cluster

    def write(step, done):
        if step.startswith("Ranking"):
            large.rate("latecomer", "NA", 5)

    large.recommend_into("picks", engine=engine, method="users", progress=write)
    stored = large.sql("SELECT p.* FROM picks p JOIN users ON name = user_name ORDER BY id, rank")
    large.forget("latecomer")
    alike(stored, small.recommend_all(method="users").values())


def test_a_cluster_on_another_database_is_refused(cluster, url):
    small, _, engine = cluster
    small.backup(url, to_schema="Taste")
    with tastesim.connect(url, schema="Taste") as twin:
        for address in (engine, f"{engine}/postgresql", f"{engine}/absent"):
            with pytest.raises(tastesim.StorageError, match="does not read"):
                list(twin.recommend_all(engine=address))
        assert twin.sql(FROZEN) == []


class LosesAWorker(BaseHTTPRequestHandler):
    """Answers the lists with 30,000 rows, and then with an error."""

    def do_POST(self):
        if not self.rfile.read(int(self.headers["Content-Length"])).startswith(b"WITH"):
            return self.answer()
        column = {
            "name": "a",
            "type": "integer",
            "typeSignature": {"rawType": "integer", "arguments": []},
        }
        more = f"http://127.0.0.1:{self.server.server_port}/more"
        return self.answer(columns=[column] * 7, data=[[1] * 7] * 30_000, nextUri=more)

    def do_GET(self):
        gone = {"errorName": "REMOTE_HOST_GONE", "errorType": "INTERNAL_ERROR", "message": "Gone."}
        self.answer(error=gone)

    def answer(self, **parts):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"id": "1", "stats": {}, "infoUri": "", **parts}).encode())


def test_a_lost_worker_gives_an_error_and_no_rows(served, url, run):
    with HTTPServer(("127.0.0.1", 0), LosesAWorker) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        engine = f"trino://127.0.0.1:{server.server_port}/any"
        done = run("recommend", "--all", "--engine", engine, "--db", url, "--format=csv", code=1)
        server.shutdown()
    assert done.stdout == ""
    assert "REMOTE_HOST_GONE" in done.stderr


def test_engines_that_cannot_work_are_refused(served, monkeypatch):
    closed = f"127.0.0.1:{free_port()}"
    for engine, message in {
        f"trino://me:s3cr3t@{closed}": "does not answer",
        f"trino://me:s3cr3t@{closed}?http_scheme=http": "https",
        f"spark://me:s3cr3t@{closed}": "Trino URL",
        "duckdb": "cannot be read",
    }.items():
        with pytest.raises(tastesim.TastesimError, match=message) as caught:
            list(served.recommend_all(engine=engine))
        assert "s3cr3t" not in f"{caught.value} {caught.value.__cause__}"
    assert served.sql(FROZEN) == []
    with tastesim.connect(":memory:", create=True) as small, pytest.raises(tastesim.OptionError):
        small.recommend_all(engine=f"trino://{closed}")
    monkeypatch.setitem(sys.modules, "trino", None)
    with pytest.raises(tastesim.StorageError, match=r"tastesim\[trino\]"):
        list(served.recommend_all(engine=f"trino://{closed}"))


def test_forget_removes_the_copies_of_a_killed_run(served, client):
    client.execute("CREATE TABLE tastesim_frozen_0123456789ab_users AS TABLE users")
    served.forget("u1")
    assert served.sql(FROZEN) == []

import gc
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

import tastesim
from postgres_server import PostgresServer, find_programs

pytest_plugins = ["fixtures.files", "fixtures.servers", "fixtures.transfers"]

PROGRAM = Path(sys.executable).with_name("tastesim")


def pytest_collection_finish():
    """Building statements makes many objects, and each collection would search every module."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under TASTESIM_NO_SKIPS, as in CI, a missing server or browser is a failure."""
    report = yield
    if report.skipped and os.environ.get("TASTESIM_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if "postgres" in item.fixturenames or parameters.get("new_place") == "postgresql":
            item.add_marker("postgresql")


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("TASTESIM_DB", "TASTESIM_SCHEMA", "TASTESIM_TOKEN", "TASTESIM_GUEST_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def postgres():
    programs = find_programs()
    if programs is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    server = PostgresServer(programs)
    server.start()
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgresql"])
def new_place(request, tmp_path):
    """Makes places for databases, as --db takes them. A test that uses it runs on both stores."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database
    numbers = count()

    def new_file(*, created=False):
        path = tmp_path / f"test{next(numbers)}.db"
        if created:
            shutil.copy(request.getfixturevalue("empty_original"), path)
        return str(path)

    return new_file


@pytest.fixture(scope="session")
def empty_original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "empty.db"
    tastesim.connect(path, create=True).close()
    return path


@pytest.fixture
def place(new_place, request):
    """Under the `db` fixture it starts as a copy of an empty database, which saves migrating."""
    if "db" not in request.fixturenames:
        return new_place()
    return new_place(created=True)


@pytest.fixture
def db(place):
    with tastesim.connect(place, create=True) as database:
        yield database


@pytest.fixture
def bands(db):
    db.seed()
    return db


@pytest.fixture
def run():
    """Runs the installed command in a process of its own."""

    def run_command(*arguments, code=0, stdin=None, env=None):
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    return run_command


@pytest.fixture
def shell():
    """Runs SQL in the store's own client, sqlite3 or psql. Rows come back as CSV with a header."""

    def run_sql(place, statement, *, check=True):
        if str(place).startswith("postgresql"):
            command = ["psql", "-X", "-q", "--csv", "-v", "ON_ERROR_STOP=1", place]
        else:
            command = ["sqlite3", "-bail", "-csv", "-header", "-init", os.devnull, place]
        if not shutil.which(command[0]):
            pytest.skip(f"{command[0]} is not installed")
        done = subprocess.run(command, input=statement, capture_output=True, encoding="utf-8")
        assert not check or done.returncode == 0, done.stderr
        return done

    return run_sql

"""A kill or a full disk leaves the old state or the new, and loses no acknowledged write."""

import os
import shutil
import signal
from functools import partial
from itertools import count
from pathlib import Path

import pytest

import tastesim
from fault_tools import (
    Child,
    command,
    limit_files,
    on_each_statement,
    query,
    state,
    write_ratings,
)
from samples import clustered_ratings

JOBS = {
    "import": ("import", "../more.csv", "--update", "--no-train"),
    "sync": ("import", "../more.csv", "--sync", "--force", "--no-train"),
    "train": ("train", "--predictor"),
    "upgrade": ("upgrade",),
    "backup": ("backup", "copy.db"),
}


@pytest.fixture(params=JOBS)
def job(request, films_file, next_release, monkeypatch):
    """Runs the job on a new copy of the database, and says which state it left."""
    write_ratings("more.csv", clustered_ratings(users=90, seed=2))
    with tastesim.connect(films_file) as db:
        db.rate("u1", "i2", 1)
    if request.param == "upgrade":
        next_release()
    # Each step of storing a model then commits, so every run has the same statements.
    monkeypatch.setattr("tastesim.model.storing.TURN_SECONDS", -1)
    monkeypatch.setattr("tastesim.model.storing.PAUSE_SECONDS", 0)
    folders, old = count(), state(films_file)

    def attempt(fault):
        folder = films_file.with_name(f"try{next(folders)}")
        folder.mkdir()
        monkeypatch.chdir(folder)
        shutil.copy(films_file, "tastesim.db")
        done = command(*JOBS[request.param], before=fault, code=None)
        for backup in folder.glob("*.backup"):
            assert state(backup) == old
        return done, (state("tastesim.db"), os.path.exists("copy.db") and state("copy.db"))

    log = films_file.with_name("statements.log")
    done, new = attempt(partial(log_statements, log))
    assert done.code == 0, done
    assert new != (old, False)

    def run(fault):
        done, found = attempt(fault)
        assert found in ((old, False), new)
        return done, "new" if found == new else "old"

    run.statements = log.read_text().split()
    return run


def log_statements(path):
    log = open(path, "w", buffering=1)  # noqa: SIM115
    on_each_statement(lambda statement: print(statement.split()[0], file=log))


def signal_at(point, number=signal.SIGKILL):
    seen = count()
    on_each_statement(lambda _: next(seen) == point and os.kill(os.getpid(), number))


def points(statements, spread):
    """Evenly spread, and on both sides of the last commit."""
    commit = max((n for n, word in enumerate(statements) if word == "COMMIT"), default=1)
    even = range(0, len(statements), max(len(statements) // spread, 1))
    return sorted({*even, commit - 1, commit, commit + 1} - {len(statements)})


def test_kill_at_any_statement(job):
    left = set()
    for point in points(job.statements, 8):
        done, which = job(partial(signal_at, point))
        assert done == signal.SIGKILL
        left.add(which)
    assert "old" in left


def test_kill_in_the_middle_of_a_write(job):
    ends = [job(partial(limit_files, size, fatal=True))[0] for size in (41_000, 90_000, 200_000)]
    assert signal.SIGXFSZ in ends


def test_full_disk(job):
    left = []
    for size in (2_000, 41_000, 90_000, 200_000):
        done, which = job(partial(limit_files, size))
        assert (done.code, which) in ((0, "new"), (1, "old")), done
        assert done.code == 0 or "full" in done.err or "room" in done.err, done
        assert not list(Path().glob(".*.partial*"))
        left.append(which)
    assert "old" in left


def test_kill_in_a_first_seed(bands_file):
    command("seed", "--db", "whole.db", before=partial(log_statements, "log"))
    ratings = query(bands_file, "SELECT * FROM named_ratings")
    for point in points(Path("log").read_text().split(), 4):
        path = f"{point}.db"
        command("seed", "--db", path, before=partial(signal_at, point), code=signal.SIGKILL)
        assert len(state(path)[1].get("ratings", [])) in (0, len(ratings))
        with tastesim.connect(path, create=True) as db:
            db.seed()
        assert query(path, "SELECT * FROM named_ratings") == ratings


@pytest.mark.parametrize("point", [150, 777, 1_500])
def test_acknowledged_ratings_outlast_a_kill(bands_file, point):
    def rate_on():
        signal_at(point)
        db = tastesim.connect(bands_file)
        with open("acknowledged", "w", buffering=1) as log:
            for number in count():
                db.rate("Zed", str(number), 3)
                print(number, file=log)

    assert Child(rate_on).wait() == signal.SIGKILL
    acknowledged = set(Path("acknowledged").read_text().split())
    with tastesim.connect(bands_file) as db:
        stored = {row.item_name for row in db.ratings("Zed", n=10_000)}
    assert acknowledged
    assert stored >= acknowledged
    assert len(stored - acknowledged) <= 1


def test_a_full_disk_can_still_be_read(bands_file):
    full = partial(limit_files, 2_000)
    assert "Phoenix" in command("recommend", "Hailey", "--db", bands_file, before=full).out
    assert (
        "full" in command("rate", "Zed", "Phoenix", 2, "--db", bands_file, before=full, code=1).err
    )


def test_forget_on_a_full_disk_says_what_it_did(bands_file):
    done = command("forget", "Hailey", "--db", bands_file, before=partial(limit_files, 100_000))
    assert "Erased Hailey" in done.out
    assert "VACUUM" in done.out
    command("sql", "--write", "VACUUM", "--db", bands_file)
    assert b"Hailey" not in bands_file.read_bytes()

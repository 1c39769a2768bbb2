"""A file that is overwritten, replaced, moved or deleted while a program has it open."""

import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest

import tastesim
from fault_tools import client, query, script, state

RATINGS = "SELECT user_name, item_name, rating FROM named_ratings ORDER BY 1, 2"


def overwrite(source, target):
    # Not from this process, which would drop its locks as it closed the file.
    subprocess.run(["cp", source, target], check=True)


@pytest.fixture(params=["larger", "smaller", "an earlier copy"])
def live_and_other(request, bands_file, films_file):
    if request.param == "an earlier copy":
        return bands_file, Path(shutil.copy(bands_file, "earlier.db"))
    script(films_file, "CREATE TABLE padding AS SELECT zeroblob(500000) AS zeros")
    return (bands_file, films_file) if request.param == "larger" else (films_file, bands_file)


@pytest.mark.parametrize("writer", ["itself", "another"])
@pytest.mark.parametrize("then", ["write", "close"])
def test_an_overwritten_file_stays_sound(live_and_other, writer, then):
    live, other = live_and_other
    expected = query(other, RATINGS)
    with tastesim.connect(live) as db:
        db.top()
        if writer == "itself":
            db.rate("Before", "Phoenix", 2)
        else:
            with tastesim.connect(live) as another:
                another.rate("Before", "Phoenix", 2)
        overwrite(other, live)
        if then == "write":
            assert db.sql(RATINGS) == expected
            db.rate("After", "Phoenix", 3)
            expected = sorted([*expected, ("After", "Phoenix", 3)])
            assert db.stats().ratings == len(expected)
    assert state(live)
    assert query(live, RATINGS) == expected


def test_a_replaced_file_is_read_and_not_mixed_with_the_old_log(live_and_other):
    live, other = live_and_other
    expected = state(other)
    with tastesim.connect(live) as db:
        db.rate("Before", "Phoenix", 2)
        other.replace(live)
        with pytest.raises(tastesim.StorageError, match="replaced"):
            db.rate("After", "Phoenix", 3)
        assert db.stats().ratings == len(expected[1]["ratings"])
    assert state(live) == expected


def test_a_moved_file_takes_every_write_along(bands_file):
    with tastesim.connect(bands_file, create=True) as db:
        db.rate("Before", "Phoenix", 2)
        bands_file.rename("moved.db")
        with pytest.raises(tastesim.MissingDatabaseError):
            db.rate("After", "Phoenix", 3)
    assert not bands_file.exists()
    assert ("Before", "Phoenix", 2) in query("moved.db", RATINGS)


def test_a_deleted_file_gives_no_old_answer_and_is_not_made_anew(bands_file):
    with tastesim.connect(bands_file, create=True) as db:
        db.rate("Before", "Phoenix", 2)
        bands_file.unlink()
        for call in (db.top, lambda: db.rate("After", "Phoenix", 3)):
            with pytest.raises(tastesim.MissingDatabaseError):
                call()
    assert not bands_file.exists()


def test_touching_the_file_loses_nothing(bands_file):
    with client(bands_file) as other, tastesim.connect(bands_file) as db:
        other.execute("INSERT INTO named_ratings VALUES ('Raw', 'Phoenix', 2, NULL)")
        os.utime(bands_file, (0, 0))
        db.rate("After", "Phoenix", 3)
    assert {"Raw", "After"} <= {row[0] for row in query(bands_file, RATINGS)}


def test_a_write_that_a_reader_held_in_the_log_reaches_the_file_after_it(bands_file):
    with tastesim.connect(bands_file) as db:
        with db.store.reading() as connection:
            connection.exec_driver_sql("SELECT * FROM users").all()
            db.rate("Zed", "Phoenix", 2)
        overwrite(bands_file, "copy.db")
    assert ("Zed", "Phoenix", 2) in query("copy.db", RATINGS)


def test_a_read_notices_an_upgrade_by_a_newer_tastesim(bands_file):
    with tastesim.connect(bands_file) as db:
        db.top()
        script(
            bands_file,
            "UPDATE tastesim_version SET version_num = '9999'; CREATE TABLE more (a); "
            "PRAGMA wal_checkpoint",
        )
        with pytest.raises(tastesim.SchemaError, match="newer"):
            db.top()


@pytest.mark.parametrize("copy", ["dump", "vacuum"])
def test_a_restored_file_returns_to_wal(bands_file, shell, copy):
    if copy == "dump":
        shell("restored.db", shell(bands_file, ".dump").stdout)
    else:
        script(bands_file, "VACUUM INTO 'restored.db'")
    assert query("restored.db", "PRAGMA journal_mode") == [("delete",)]
    with tastesim.connect("restored.db") as db:
        db.rate("Zed", "Phoenix", 2)
        assert db.recommend("Hailey")
    assert query("restored.db", "PRAGMA journal_mode") == [("wal",)]


def test_no_commit_can_come_during_a_checkpoint(bands_file, monkeypatch):
    """That is what SQLite's WAL-reset bug needs."""
    connect, writable = sqlite3.connect, []

    def watch(statement):
        if "wal_checkpoint" in statement:
            other = connect(bands_file, timeout=0, isolation_level=None)
            try:
                writable.append(bool(other.execute("BEGIN IMMEDIATE")))
            except sqlite3.OperationalError:
                writable.append(False)
            other.close()

    def traced(*arguments, **options):
        raw = connect(*arguments, **options)
        raw.set_trace_callback(watch)
        return raw

    monkeypatch.setattr(sqlite3, "connect", traced)
    with tastesim.connect(bands_file) as db:
        db.rate("Zed", "Phoenix", 2)
        db.forget("Sam")
        with db.store.reading() as connection:
            assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
    assert set(writable) == {False}

"""Hostile names, broken streams and Ctrl-C."""

import csv
import io
import json
import os
import pty
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from sqlalchemy import text

import tastesim
from fault_tools import command, on_each_statement, script, state
from samples import clustered_ratings
from tastesim.cli.output import ProgressBar
from tastesim.recommend.engines.duckdb import Snapshot
from tastesim.text import printable, unguard_formula

PROGRAM = Path(sys.executable).with_name("tastesim")
HOSTILE = [
    "O'Brien\"; DROP TABLE users; --",
    "two\nlines\r\n.quit",
    "\x1b]0;title\x07\x1b[2J\x9b31m",
    "[bold red]x[/] [/nope] :smile:",
    "=cmd|' /C calc'!A0",
    "@sum(1)",
    "{0} %s :name \\",
    "\u202egnp.exe 東京",
]


@pytest.fixture
def hostile(empty_file):
    """Every name is a user, an item, a title and a tag. Plain has rated only the first item."""
    with tastesim.connect(empty_file) as db:
        db.rate_many([(user, item, 4) for user in HOSTILE for item in HOSTILE])
        db.rate("Plain", HOSTILE[0], 4)
    script(
        empty_file,
        "UPDATE items SET title = name; INSERT INTO item_tags SELECT id, name FROM items",
    )
    return empty_file.rename("tastesim.db")


def on_terminal(*arguments, **env):
    ours, theirs = pty.openpty()
    env = {**os.environ, "COLUMNS": "200", "LINES": "50", "TERM": "dumb", **env}
    with subprocess.Popen([PROGRAM, *arguments], stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while part := os.read(ours, 65536):
                shown += part
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode(env.get("PYTHONIOENCODING", "utf-8")).replace("\r\n", "\n")


def is_harmless(shown):
    return all(printable(line) == line for line in shown.split("\n"))


def test_tables_show_names_as_text(hostile):
    for shown in (command("recommend", "Plain").out, on_terminal("recommend", "Plain")):
        assert is_harmless(shown)
        assert all(printable(name) in shown for name in HOSTILE[1:])


def test_a_table_wider_than_the_terminal_loses_nothing(bands_file):
    numbers = [str(123_456_789 + step) for step in range(12)]
    shown = on_terminal("sql", f"SELECT {', '.join(numbers)}", "--db", bands_file, COLUMNS="80")
    assert shown.split() == numbers * 2


def test_csv_and_json_carry_names_exactly(hostile):
    printed = command("top", "--format", "csv").out
    cells = [row["item_name"] for row in csv.DictReader(io.StringIO(printed, newline=""))]
    assert not any(cell.startswith(("=", "@")) for cell in cells)
    assert sorted(map(unguard_formula, cells)) == sorted(HOSTILE)
    rows = json.loads(command("top", "--format", "json").out)["results"]
    assert sorted(row["item_name"] for row in rows) == sorted(HOSTILE)
    assert is_harmless(on_terminal("top", "--format", "csv"))


@pytest.mark.parametrize("name", HOSTILE[1:3])
def test_messages_and_notes_show_names_as_text(hostile, name):
    for *call, code in [
        ("recommend", name, 0),
        ("compare", name, HOSTILE[0], 0),
        ("recommend", name + "?", 1),
        ("top", "--tag", name + "?", 1),
        ("top", "--" + name, 2),
        ("stats", "--db", name, 1),
        ("sql", name, 1),
        ("stats", 0),
        ("rate", name, name + "!", 4, 0),
        ("forget", name, 0),
    ]:
        done = command(*call, code=code)
        assert is_harmless(done.out + done.err), call
        assert done.err.count("\n") <= 1, call


@pytest.mark.parametrize("name", HOSTILE)
def test_shown_sql_runs_in_the_shell_to_the_same_rows(hostile, shell, name):
    with tastesim.connect(hostile) as db:
        for answer in (
            db.top(tag=name),
            db.measure(name, "Plain"),
            db.recommend(given={HOSTILE[HOSTILE.index(name) - 1]: 4}, tag=name),
            db.prediction("Plain", name),
        ):
            assert is_harmless(answer.sql)
            rows = json.loads(shell(hostile, f".mode json\n{answer.sql};").stdout)
            assert rows == [pytest.approx(row) for row in answer.as_json()["results"]]


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_a_terminal_that_is_not_utf_8(hostile, encoding):
    assert "\\u6771" in on_terminal("recommend", "Plain", PYTHONIOENCODING=encoding)


def test_piped_csv_is_utf_8_in_any_locale(hostile, run):
    assert "東京" in run("export", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_arguments_that_are_not_utf_8(bands_file):
    bad, before = os.fsdecode(b"Zo\xeb"), state(bands_file)
    for call in [
        ("rate", bad, "Phoenix", 3),
        ("rate", "Sam", "Phoenix", bad),
        ("recommend", bad),
        ("recommend", "--given", f"{bad}=3"),
        ("recommend", "Sam", "--metric", bad),
        ("recommend", "--all", "--into", bad),
        ("top", "--tag", bad),
        ("config", "method", bad),
        ("sql", "--write", f"INSERT INTO users (name) VALUES ('{bad}')"),
        ("import", bad),
    ]:
        done = command(*call, "--db", bands_file, code=None)
        assert done.code in (1, 2), call
        assert done.err.encode().startswith(b"Error: ")
    assert state(bands_file) == before


@pytest.mark.parametrize("call", ["--help", "top", "export", "recommend --all -n 99 --format json"])
def test_a_closed_pipe_ends_quietly(films_file, call):
    ours, theirs = os.pipe()
    os.close(ours)
    words = [PROGRAM, "--db", films_file, *call.split()]
    done = subprocess.run(words, stdout=theirs, stderr=subprocess.PIPE)
    os.close(theirs)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("call", "code", "message"),
    [
        ("top >/dev/full", 1, "Error: No space left"),
        ("recommend --all -n 99 >/dev/full", 1, "Error: No space left"),
        ("top <&- >&- 2>&-", 0, ""),
        ("recommend nobody 2>/dev/full", 1, ""),
    ],
)
def test_a_full_or_closed_stream(films_file, call, code, message):
    line = f'"$0" --db films.db {call}'
    done = subprocess.run(["sh", "-c", line, PROGRAM], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (code, bool(message)), done.stderr
    assert done.stderr.startswith(message)


def interrupt():
    os.kill(os.getpid(), signal.SIGINT)


def interrupt_during(opening):
    """Ctrl-C, once such a statement is running. One in the trace callback would be swallowed."""
    timer = threading.Timer(0.2, interrupt)
    on_each_statement(lambda sql: opening in sql and timer.ident is None and timer.start())


def interrupt_at_step(point):
    steps = count()
    ProgressBar.__call__ = lambda *_: next(steps) == point and interrupt()


def assert_stops(path, *call, fault):
    def before():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        fault()

    old = state(path)
    done = command(*call, "--db", path, before=before, code=130)
    assert done.err.strip() == "Error: Stopped. Nothing unfinished was stored."
    assert state(path) == old


@pytest.mark.parametrize("action", ["SELECT count(*)", "INSERT INTO users (name) SELECT max(n)"])
def test_ctrl_c_stops_an_endless_statement(bands_file, action):
    endless = f"WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) {action} FROM up"
    write = ["--write"] * action.startswith("INSERT")
    assert_stops(bands_file, "sql", *write, endless, fault=partial(interrupt_during, "RECURSIVE"))


def test_ctrl_c_stops_a_wait_for_the_lock(bands_file):
    others = []

    def lock_and_interrupt():
        others.append(sqlite3.connect(bands_file))
        others[0].execute("BEGIN IMMEDIATE")
        interrupt_during("BEGIN IMMEDIATE")

    assert_stops(bands_file, "rate", "Zed", "Phoenix", 2, fault=lock_and_interrupt)


@pytest.mark.parametrize("point", [0, 1])
@pytest.mark.parametrize("call", ["train", "recommend --all", "recommend --all --into picks"])
def test_ctrl_c_stops_a_job(empty_file, call, point):
    with tastesim.connect(empty_file) as db:
        db.import_ratings(clustered_ratings(users=400))  # enough to be ranked in blocks
    assert_stops(empty_file, *call.split(), fault=partial(interrupt_at_step, point))


def test_ctrl_c_stops_a_statement_in_duckdb(empty_file):
    def run_endlessly():
        def rows(snapshot, *_, **__):
            threading.Timer(0.2, interrupt).start()
            return usual(snapshot, text("SELECT sum(hash(range)) FROM range(1000000000000)"))

        usual, Snapshot.rows = Snapshot.rows, rows

    with tastesim.connect(empty_file) as db:
        db.import_ratings(clustered_ratings(users=400))
    assert_stops(empty_file, "recommend", "--all", fault=run_endlessly)

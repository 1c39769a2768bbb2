"""Child processes that fail on cue, and ways to look at a database from outside."""

import io
import os
import pickle
import re
import resource
import signal
import sqlite3
import sys
import tempfile
import traceback
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from tastesim.cli import main

NOBODY = 65534


class Child:
    """Runs a function in a fork, which starts at once. No database may be open in the parent."""

    def __init__(self, work, *arguments):
        self._result = tempfile.TemporaryFile()  # noqa: SIM115
        self.pid = os.fork()
        if self.pid:
            return
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(120)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            try:
                outcome = work(*arguments), None
            except BaseException:
                outcome = None, traceback.format_exc()
            pickle.dump(outcome, self._result)
            self._result.flush()
        finally:
            os._exit(0)

    def wait(self):
        """What the function returned, or the signal that ended it."""
        status = os.waitpid(self.pid, 0)[1]
        with self._result as result:
            if os.WIFSIGNALED(status):
                return signal.Signals(os.WTERMSIG(status))
            result.seek(0)
            value, failure = pickle.load(result)
        assert failure is None, failure
        return value


@dataclass
class Done:
    code: int
    out: str
    err: str


def command(*arguments, before=None, code=0):
    """Runs the command line in a child, after `before` has set the fault up there."""

    def work():
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as sys.stdout:
            sys.stderr, sys.argv = io.StringIO(), ["tastesim", *map(str, arguments)]
            if before:
                before()
            try:
                main()
            except SystemExit as end:
                sys.stdout.seek(0)
                return Done(end.code or 0, sys.stdout.read(), sys.stderr.getvalue())

    done = Child(work).wait()
    assert code is None or getattr(done, "code", done) == code, done
    return done


def on_each_statement(act):
    """Calls `act` with each SQL statement that this process starts from now on."""
    connect = sqlite3.connect

    def traced(*arguments, **options):
        raw = connect(*arguments, **options)
        raw.set_trace_callback(act)
        return raw

    sqlite3.connect = traced


def limit_files(size, *, fatal=False):
    """No file can grow past `size`. With `fatal`, the process dies in the write that tries."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)


def limit_memory(more=600_000_000):
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + more, used + more))


def drop_privileges():
    """File modes mean nothing to root."""
    if os.geteuid() == 0:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)


def client(path):
    """Another program's connection, with SQLite's defaults."""
    return closing(sqlite3.connect(path, isolation_level=None))


def query(path, statement):
    with client(path) as raw:
        return raw.execute(statement).fetchall()


def script(path, statements):
    with client(path) as raw:
        raw.executescript(statements)


def clauses(definition):
    """In sorted order, since that of a table's constraints means nothing."""
    # ADD COLUMN puts a column on the line of the last one.
    parts = re.split(
        r",? *\n|, (?=\w+ (?:INTEGER|BIGINT|DOUBLE|BOOLEAN|TEXT|DATETIME)\b)", definition
    )
    return sorted(" ".join(part.replace('"', "").split()) for part in parts)


def state(path):
    """The schema and all rows of a sound database, but for a model's time and random version.

    A model's rows are read from its views, since no reader sees those of its spare generation.
    """
    with client(path) as raw:
        assert raw.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        schema = sorted(
            (name, kind, clauses(sql or ""))
            for name, kind, sql in raw.execute("SELECT name, type, sql FROM sqlite_master")
        )
        views = {f"tastesim_{name}": name for name, kind, _ in schema if kind == "view"}
        rows = {}
        for name in (views.get(name, name) for name, kind, _ in schema if kind == "table"):
            columns = [row[1] for row in raw.execute(f'PRAGMA table_info("{name}")')]
            if name == "tastesim_models":
                columns = [each for each in columns if each not in ("trained_at", "version")]
            listed = ", ".join(f'"{each}"' for each in columns)
            rows[name] = sorted(raw.execute(f'SELECT {listed} FROM "{name}"'), key=repr)
    return schema, rows


def files_in(folder):
    """All but the lock files, which hold nothing."""
    paths = (path for path in Path(folder).iterdir() if path.suffix != ".lock")
    return {path.name: path.is_file() and path.read_bytes() for path in paths}


def write_ratings(path, rows):
    Path(path).write_text("user,item,rating\n" + "".join(f"{u},{i},{r}\n" for u, i, r in rows))
    return path

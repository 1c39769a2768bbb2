"""tastesim as its users run it."""

import compileall
import csv
import io
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.timing import ROOT, BenchmarkError, Run, run_process

PROGRAM = Path(sys.executable).with_name("tastesim")
TOP_TEN_VIEW = "SELECT * FROM recommendations WHERE user_name = ? AND rank <= 10"


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder under $TMPDIR. Writes are only timed fairly if that is on a real disk."""
    with tempfile.TemporaryDirectory(prefix="tastesim-benchmark-") as folder:
        yield Path(folder)


def tastesim(database: Path, *words: object) -> Run:
    return run_process(PROGRAM, "--db", database, *words)


def compile_source() -> None:
    """As pip does for an install, and did for the peers. Else each process might compile it."""
    compileall.compile_dir(ROOT / "tastesim", quiet=1)


@contextmanager
def serving(database: Path, *options: str, program: Path = PROGRAM) -> Iterator[int]:
    """The port of a `tastesim serve` of our own, on loopback."""
    words = ["--db", str(database), "serve", "--port", "0", *options]
    env = {name: value for name, value in os.environ.items() if name != "TASTESIM_TOKEN"}
    with subprocess.Popen([program, *words], stdout=subprocess.PIPE, env=env) as server:
        try:
            assert server.stdout is not None
            if not (port := re.search(rb"127\.0\.0\.1:(\d+)", server.stdout.readline())):
                raise BenchmarkError("`tastesim serve` failed. The cause is printed above.")
            yield int(port[1])
        finally:
            server.terminate()


def remove(database: Path) -> None:
    for ending in ("", "-wal", "-shm"):
        Path(f"{database}{ending}").unlink(missing_ok=True)


def import_anew(database: Path, ratings: Path, *options: str) -> Run:
    remove(database)
    return tastesim(database, "import", ratings, *options)


def rows_of(database: Path, *words: object) -> Iterator[dict[str, str]]:
    return csv.DictReader(io.StringIO(tastesim(database, "--format", "csv", *words).output))


def lists_of(database: Path, *options: object) -> dict[str, list[str]]:
    """Every user's items, best first."""
    lists: dict[str, list[str]] = {}
    for row in rows_of(database, "recommend", "--all", *options):
        lists.setdefault(row["user_name"], []).append(row["item_name"])
    return lists


def sizes_of(database: Path, column: str) -> Counter[str]:
    """The number of ratings and events of each `user_name` or `item_name`."""
    rows = f"SELECT {column} FROM named_ratings UNION ALL SELECT {column} FROM named_events"
    with closing(sqlite3.connect(database)) as connection:
        return Counter(dict(connection.execute(f"SELECT *, count(*) FROM ({rows}) GROUP BY 1")))

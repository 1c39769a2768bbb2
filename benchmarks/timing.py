"""Timing calls and whole processes, and running an installed tastesim as its users do."""

import compileall
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import click

from benchmarks.report import duration, megabytes

Key = TypeVar("Key")
Result = TypeVar("Result")
FOLDER = Path(__file__).resolve().parent
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tastesim-benchmark-") as folder:
        yield Path(folder)


def seconds_of(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def in_turns(
    calls: Mapping[Key, Callable[[], Result]], runs: int, budget: float
) -> dict[Key, list[Result]]:
    """Make the calls in turn, so that all meet the same load on the machine.

    Each is made `runs` times, or until it has used up `budget` seconds.
    """
    results: dict[Key, list[Result]] = {key: [] for key in calls}
    spent = dict.fromkeys(calls, 0.0)
    for _ in range(runs):
        for key, call in calls.items():
            if spent[key] < budget:
                started = time.perf_counter()
                results[key].append(call())
                spent[key] += time.perf_counter() - started
    return results


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    peak_bytes: int  # of the largest process, where it starts others
    output: str

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {megabytes(self.peak_bytes)}"


def run_process(*command: object, env: Mapping[str, str] | None = None) -> Run:
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as report:
        ended = subprocess.run(
            [sys.executable, "-IS", FOLDER / "launcher.py", report.name, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
        )
        if ended.returncode:
            raise click.ClickException(f"{shlex.join(words)} failed:\n{ended.stderr[-3000:]}")
        seconds, peak = report.read().split()
    return Run(float(seconds), int(peak), ended.stdout)


def compile_source() -> None:
    """Do as pip does for an install, or each timed process might compile the checkout anew."""
    compileall.compile_dir(FOLDER.parent / "tastesim", quiet=1)


@dataclass(frozen=True)
class Commands:
    """The `tastesim` program that is installed beside `python`, on one database."""

    place: Path | str  # a file, or a PostgreSQL URL
    python: Path = Path(sys.executable)
    schema: str = ""

    @property
    def env(self) -> dict[str, str]:
        return {"TASTESIM_DB": str(self.place), "TASTESIM_SCHEMA": self.schema}

    def run(self, *words: object) -> Run:
        return run_process(self.python.with_name("tastesim"), *words, env=self.env)

    def erase(self) -> None:
        if self.schema:
            import psycopg

            with psycopg.connect(str(self.place)) as connection:
                connection.execute(f"DROP SCHEMA IF EXISTS {self.schema} CASCADE")
        else:
            for ending in ("", "-wal", "-shm"):
                Path(f"{self.place}{ending}").unlink(missing_ok=True)

    def import_anew(self, ratings: Path, *, train: bool) -> Run:
        self.erase()
        return self.run("import", ratings, *(["--train"] if train else self._no_train))

    @cached_property
    def _no_train(self) -> list[str]:
        """A version that lacks this option does not train unless it is asked to."""
        return ["--no-train"] if "--no-train" in self.run("import", "--help").output else []

    @contextmanager
    def serving(self, *options: str) -> Iterator[int]:
        """A server's port, on loopback. It is killed at the end, so only its commits remain."""
        program = self.python.with_name("tastesim")
        with subprocess.Popen(
            [program, "serve", "--port=0", "--format=json", *options],
            stdout=subprocess.PIPE,
            env={**os.environ, **self.env, "TASTESIM_TOKEN": ""},
            process_group=0,
        ) as server:
            try:
                if not (line := server.stdout and server.stdout.readline()):
                    raise click.ClickException("`serve` failed. The cause is printed above.")
                yield urlsplit(json.loads(line)["results"][0]["url"]).port or 0
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)

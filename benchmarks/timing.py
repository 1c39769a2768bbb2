"""Time calls and whole processes."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Key = TypeVar("Key")
Result = TypeVar("Result")
ROOT = Path(__file__).resolve().parent.parent


class BenchmarkError(SystemExit):
    """Ends the program with its message, unless it is caught."""


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    peak_bytes: int  # of the largest process, where it starts others
    output: str

    def then(self, later: "Run") -> "Run":
        peak = max(self.peak_bytes, later.peak_bytes)
        return Run(self.seconds + later.seconds, peak, later.output)


def run_process(*command: object, env: Mapping[str, str] | None = None) -> Run:
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as report:
        ended = subprocess.run(
            [sys.executable, "-IS", Path(__file__).with_name("launcher.py"), report.name, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            cwd=ROOT,
        )
        if ended.returncode:
            raise BenchmarkError(f"{shlex.join(words)} failed:\n{ended.stderr[-3000:]}")
        seconds, peak = report.read().split()
    return Run(float(seconds), int(peak), ended.stdout)


def seconds_of(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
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

"""Figures as Markdown on standard output, and progress on standard error."""

import argparse
import os
import platform
import re
import sqlite3
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


def parser_for(module: str, description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=f"python -m benchmarks.{module}",
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def count(text: str) -> int:
    """An argparse type."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def progress(step: str) -> None:
    print(f"[{step}]", file=sys.stderr, flush=True)


def paragraph(text: str) -> None:
    print(text, end="\n\n", flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, ["---"] * len(header), *rows]
    paragraph("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines))


def duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{_rounded(seconds / 60)} min"
    return f"{_rounded(seconds)} s" if seconds >= 1 else f"{_rounded(seconds * 1000)} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def cost(seconds: float, peak_bytes: int) -> str:
    return f"{duration(seconds)}, {megabytes(peak_bytes)}"


def times(ratio: float) -> str:
    return f"{_rounded(ratio)}\N{MULTIPLICATION SIGN}"


def score(value: float) -> str:
    return f"{value:.4f}"


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def hardware() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = cpu_info.exists() and re.search(r"model name\s*: (.+)", cpu_info.read_text())
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {cores} cores, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}. Load average at the start: {os.getloadavg()[0]:.1f}."
    )


@dataclass(frozen=True)
class Target:
    """A measured value, and the most that it may be (or the least, with `at_least`)."""

    name: str
    value: float
    limit: float
    shown: Callable[[float], str] = duration
    at_least: bool = False

    @property
    def gap(self) -> float:
        """The value as a multiple of its limit, turned so that above 1 is a miss."""
        return self.limit / self.value if self.at_least else self.value / self.limit

    @property
    def verdict(self) -> str:
        return "met" if self.gap <= 1 else "**missed**"


def verdicts(targets: Iterable[Target]) -> None:
    table(
        ["Target", "Measured", "Limit", "Measured / limit", "Verdict"],
        (
            [t.name, t.shown(t.value), t.shown(t.limit), f"{t.value / t.limit:.3f}", t.verdict]
            for t in targets
        ),
    )

"""Figures as Markdown on standard output, and progress on standard error."""

import os
import platform
import re
import sqlite3
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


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


def times(ratio: float) -> str:
    return f"{_rounded(ratio)}\N{MULTIPLICATION SIGN}"


def score(value: float) -> str:
    return f"{value:.4f}"


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def hardware() -> None:
    cpu_info = Path("/proc/cpuinfo")
    model = cpu_info.exists() and re.search(r"model name\s*: (.+)", cpu_info.read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    paragraph(
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}, "
        f"SQLite {sqlite3.sqlite_version}. Load average at the start: {os.getloadavg()[0]:.1f}."
    )

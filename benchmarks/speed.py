"""The everyday jobs, timed beside another version of tastesim and beside other libraries."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks import report, worker
from benchmarks.ratings import Split, evenly_by_size, numbered, read_ratings, write_ratings
from benchmarks.timing import (
    COUNT,
    FILE,
    Commands,
    Run,
    compile_source,
    in_turns,
    run_process,
    scratch,
)

OURS, OTHER = "tastesim", "The other"
BUDGET = 15  # seconds, after which a contestant does not repeat a job
SAMPLE = 40
Figures = dict[str, dict[str, float]]
"""Seconds by job, and then by contestant."""

peers_option = click.option(
    "--peers", type=FILE, metavar="PYTHON", help="A Python that has LensKit and implicit."
)
other_option = click.option(
    "--other", type=FILE, metavar="PYTHON", help="A Python that has another tastesim installed."
)


@dataclass(frozen=True)
class Contestant:
    """A library of `worker.py`, under the Python that has it."""

    library: str
    python: Path
    model: Path
    commands: Commands | None = None  # only tastesim has them

    def _worker(self) -> tuple[list[str], dict[str, str]]:
        words = [str(self.python), "-P", worker.__file__, self.library, str(self.model)]
        return words, self.commands.env if self.commands else {}

    def run(self, job: str, argument: object) -> Run:
        words, env = self._worker()
        return run_process(*words, job, argument, env=env)

    @contextmanager
    def loaded(self) -> Iterator[Callable[..., Any]]:
        """A function that calls the library's methods by name, in a process that stays."""
        words, env = self._worker()
        with subprocess.Popen(
            words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | env, text=True
        ) as process:

            def call(*request: object) -> Any:
                print(json.dumps(request), file=process.stdin, flush=True)
                if not (answer := process.stdout and process.stdout.readline()):
                    raise click.ClickException(f"{self.library} failed, as printed above.")
                return json.loads(answer)

            yield call


def builds(who: Contestant, ratings: Path) -> dict[str, Callable[[], Run]]:
    if not (commands := who.commands):
        return {"Build": partial(who.run, "build", ratings)}

    def in_python() -> Run:
        commands.erase()
        return who.run("build", ratings)

    def in_two_steps() -> Run:
        first, second = commands.import_anew(ratings, train=False), commands.run("train")
        return Run(first.seconds + second.seconds, max(first.peak_bytes, second.peak_bytes), "")

    return {
        "Build": partial(commands.import_anew, ratings, train=True),
        "Build, in Python": in_python,
        "Build, as two commands": in_two_steps,
    }


def cold_lists(who: Contestant, user: str) -> dict[str, Callable[[], Run]]:
    in_python = partial(who.run, "cold", user)
    if not (commands := who.commands):
        return {"Cold": in_python}
    routes = {"Cold": partial(commands.run, "recommend", user), "Cold, in Python": in_python}
    if not commands.schema and shutil.which("sqlite3"):
        query = worker.TOP_TEN_VIEW.replace("?", f"'{user}'")
        routes["Cold, from the view in `sqlite3`"] = partial(
            run_process, "sqlite3", commands.place, query
        )
    return dict(routes)


def best_runs(
    routes: Mapping[str, Mapping[str, Callable[[], Run]]], runs: int
) -> dict[str, dict[str, Run]]:
    """`routes` is by contestant and then by job, and the result is the other way round."""
    calls = {(job, name): call for name, jobs in routes.items() for job, call in jobs.items()}
    best: dict[str, dict[str, Run]] = {}
    for (job, name), done in in_turns(dict(sorted(calls.items())), runs, BUDGET).items():
        if job.startswith("Cold") and not all(run.output.strip() for run in done):
            raise click.ClickException(f"{name} gave no list.")
        best.setdefault(job, {})[name] = min(done)
    return best


def in_process(
    loaded: Mapping[str, Callable[..., Any]], sizes: Counter[str], highest: float, runs: int
) -> Figures:
    sample = [int(user) for user in evenly_by_size(sizes, SAMPLE)]
    few = [int(user) for user in evenly_by_size(sizes, 5)]  # for calls that read many users' rows
    ours = {name: call for name, call in loaded.items() if name in (OURS, OTHER)}

    def race(who: Mapping[str, Any], passes: int, *request: object) -> dict[str, list[Any]]:
        report.progress(" ".join(word for word in request if isinstance(word, str)))
        return in_turns({name: partial(who[name], *request) for name in who}, passes, BUDGET)

    def typical(who: Mapping[str, Any], passes: int, *request: object) -> dict[str, float]:
        """The median over the users of each one's median."""
        found = race(who, passes, *request)
        return {name: median(map(median, zip(*found[name], strict=True))) for name in found}

    race(loaded, 1, "lists", sample * 3)  # a process reads its model only once it has been asked
    everyone = sorted(map(int, sizes))
    return {
        "Warm": typical(loaded, 7 * runs, "each", "top", sample),
        "Warm, by the `users` method": typical(ours, runs, "each", "top_by_users", few),
        "Warm, from the view": typical(ours, runs, "each", "top_from_view", sample),
        "Warm, from the view, unprepared": typical(
            ours, runs, "each", "top_from_view_unprepared", few
        ),
        "`neighbors`": typical(ours, runs, "each", "neighbors", few),
        "`neighbors`, from the view": typical(ours, runs, "each", "neighbors_from_view", few),
        "Batch": {name: min(each) for name, each in race(loaded, runs, "batch", everyone).items()},
        # This comes last, since it changes the ratings.
        "Fresh": typical(loaded, 2 * runs, "fresh", sample, highest),
    }


def print_figures(seconds: Figures, built: Mapping[str, Run]) -> None:
    names = list(seconds["Warm"])
    rows = []
    for job, found in seconds.items():
        ratio = [report.times(found[OURS] / found[OTHER])] if OTHER in found else []
        rows.append(
            [job, *(report.duration(found[n]) if n in found else "" for n in names), *ratio]
        )
    rows.append(["Build's peak memory", *(report.megabytes(built[n].peak_bytes) for n in names)])
    report.table(["Job", *names, *(["tastesim / the other"] if OTHER in names else [])], rows)

    ours = list(seconds["`neighbors`"])
    compared = {
        "A top 10": ("Warm, from the view", "Warm"),
        "A top 10, unprepared": ("Warm, from the view, unprepared", "Warm"),
        "The closest 10": ("`neighbors`, from the view", "`neighbors`"),
    }
    report.table(
        ["The view's time over Python's", *ours],
        (
            [title, *(report.times(seconds[view][n] / seconds[python][n]) for n in ours)]
            for title, (view, python) in compared.items()
        ),
    )


@click.command()
@click.argument("ratings", type=FILE)
@other_option
@peers_option
@click.option("--postgres", metavar="URL", help="Keep the data there, in schemas made for the run.")
@click.option("--runs", type=COUNT, default=3, show_default=True, help="The most builds of each.")
def speed(
    ratings: Path, other: Path | None, peers: Path | None, postgres: str | None, runs: int
) -> None:
    """Time the everyday jobs, beside another version or the peers.

    RATINGS has the header user,item,rating. Every fifth row is left out, and names become numbers.
    All contestants take turns at each job, so that they meet the same load on the machine.

    \b
    Build  From the CSV file to a saved model. The best of several whole processes.
    Cold   A new process prints the median user's top 10. Timed as Build is.
    Warm   One top 10 from a loaded model. The median over users of all sizes.
    Batch  A top 10 for everyone, by the library's fastest route. The best run.
    Fresh  A new rating, then a top 10 that reflects it. Only tastesim stores it.

    Views are read on an open connection, for the same users as in Python. The driver prepares a
    statement that it sees often. An unprepared one is planned anew each time, as in `psql`.
    """
    report.hardware()
    compile_source()
    train = Split.of(numbered(read_ratings(ratings))).train
    sizes = Counter(user for user, _, _ in train)
    report.paragraph(f"`{ratings.stem}`: {len(train):,} ratings by {len(sizes):,} users.")
    with scratch() as folder, ExitStack() as stack:
        contestants = {}
        for name, python in {OURS: Path(sys.executable), OTHER: other}.items():
            if python:
                schema = f"tastesim_benchmark_{secrets.token_hex(8)}" if postgres else ""
                commands = Commands(postgres or folder / f"{name}.db", python, schema)
                stack.callback(commands.erase)
                contestants[name] = Contestant("tastesim", python, folder, commands)
        for name in worker.LIBRARIES:
            if peers and name != "tastesim":
                contestants[name] = Contestant(name, peers, folder / name)

        report.progress("build")
        path = write_ratings(folder / "train.csv", train)
        best = best_runs({name: builds(who, path) for name, who in contestants.items()}, runs)
        report.progress("cold")
        [user] = evenly_by_size(sizes, 1)
        routes = {name: cold_lists(who, user) for name, who in contestants.items()}
        best |= best_runs(routes, 3 * runs)
        seconds = {job: {name: run.seconds for name, run in best[job].items()} for job in best}

        loaded = {name: stack.enter_context(who.loaded()) for name, who in contestants.items()}
        seconds |= in_process(loaded, sizes, max(rating for _, _, rating in train), runs)
    print_figures(seconds, best["Build"])

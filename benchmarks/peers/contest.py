"""Run the jobs for each contestant, and keep the figures."""

import json
import os
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import quality
from benchmarks.commands import TOP_TEN_VIEW, import_anew, remove, tastesim
from benchmarks.peers.jobs import Found, write_plan
from benchmarks.ratings import Split, evenly_by_size, write_ratings
from benchmarks.report import progress
from benchmarks.timing import BenchmarkError, Run, in_turns, run_process

BUDGET = 12  # seconds, after which a whole process is not run again


@dataclass(frozen=True)
class Contestant:
    label: str
    library: str
    variant: str = ""
    env: tuple[tuple[str, str], ...] = ()


# implicit asks for one BLAS thread. LensKit would leave one, but EASE is faster with all.
_ONE_THREAD = (("OPENBLAS_NUM_THREADS", "1"), ("MKL_NUM_THREADS", "1"))
_ALL_THREADS = (("LK_NUM_BACKEND_THREADS", str(os.cpu_count())),)
TASTESIM = Contestant("tastesim, Python", "tastesim", "auto")
USERS = Contestant("tastesim, Python, `users`", "tastesim", "users")
COMMANDS = Contestant("tastesim, commands", "tastesim")
IN_TWO_STEPS = Contestant("tastesim, `import` and then `train`", "tastesim")
SHELL = Contestant("tastesim, view in `sqlite3`", "tastesim")
ALS = Contestant("implicit ALS", "implicit", env=_ONE_THREAD)
ITEM_KNN = Contestant("LensKit ItemKNN", "lenskit", "knn")
EASE = Contestant("LensKit EASE", "lenskit", "ease", _ALL_THREADS)
SURPRISE = Contestant("Surprise kNN", "surprise")
PEERS = {"als": ALS, "itemknn": ITEM_KNN, "ease": EASE, "surprise": SURPRISE}
SYSTEMS = {"tastesim": TASTESIM, **PEERS}


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    note: str = ""


class Contest:
    def __init__(
        self, split: Split, folder: Path, systems: list[Contestant], python: Path, users: int
    ) -> None:
        self.split, self.folder, self.systems, self.python = split, folder, systems, python
        self.sizes = Counter(user for user, _, _ in split.train)
        self.sample = evenly_by_size(self.sizes, users)
        self.train = write_ratings(folder / "train.csv", split.train)
        self.database = self.model(TASTESIM)
        write_ratings(folder / "test.csv", split.test)
        write_plan(folder, split, self.sample)
        self.costs: dict[str, dict[Contestant, Cost]] = defaultdict(dict)
        self.ndcg: dict[Contestant, dict[str, float]] = defaultdict(dict)
        self.rmse: dict[Contestant, dict[str, float]] = {}
        self._found: dict[tuple[Contestant, str], Found] = {}

    def model(self, who: Contestant) -> Path:
        name = "tastesim" if who.library == "tastesim" else f"{who.library}-{who.variant}"
        return self.folder / name

    def work(self, who: Contestant, job: str, *arguments: object) -> Run:
        python = sys.executable if who.library == "tastesim" else self.python
        words = who.library, who.variant, self.model(who), job, *arguments
        return run_process(python, "-m", "benchmarks.peers.worker", *words, env=dict(who.env))

    def found(self, who: Contestant, job: str) -> Found:
        """What a job finds. Speed and quality share one run of it."""
        if (who, job) not in self._found:
            progress(f"{job}: {who.label}")
            run = self.work(who, job)
            self._found[who, job] = json.loads(run.output.splitlines()[-1])
            self._found[who, job]["peak_bytes"] = run.peak_bytes
        return self._found[who, job]

    def race(self, job: str, calls: dict[Contestant, Callable[[], Run]], runs: int) -> None:
        progress(job)
        for who, done in in_turns(calls, runs, BUDGET).items():
            if job == "cold" and not all(run.output.strip() for run in done):
                raise BenchmarkError(f"{who.label} gave no list.")
            self.costs[job][who] = Cost(min(done).seconds, max(run.peak_bytes for run in done))

    def build(self, runs: int, *, by_commands: bool) -> None:
        def by_worker(who: Contestant) -> Run:
            remove(self.model(who))
            return self.work(who, "build", self.train)

        def import_then_train() -> Run:
            return import_anew(self.database, self.train).then(tastesim(self.database, "train"))

        calls: dict[Contestant, Callable[[], Run]] = {}
        if by_commands and TASTESIM in self.systems:
            calls[IN_TWO_STEPS] = import_then_train
            calls[COMMANDS] = partial(import_anew, self.database, self.train, "--train")
        self.race("build", calls | {who: partial(by_worker, who) for who in self.systems}, runs)

    def cold(self, runs: int) -> None:
        [user] = evenly_by_size(self.sizes, 1)
        calls: dict[Contestant, Callable[[], Run]] = {}
        if TASTESIM in self.systems:
            calls[COMMANDS] = partial(tastesim, self.database, "recommend", user)
            if shutil.which("sqlite3"):
                query = TOP_TEN_VIEW.replace("?", f"'{user}'")
                calls[SHELL] = partial(run_process, "sqlite3", self.database, query)
            else:
                progress("sqlite3 is not installed, so the view is not timed from it")
        calls |= {who: partial(self.work, who, "cold", user) for who in self.systems}
        self.race("cold", calls, runs)

    def in_process(self, job: str) -> None:
        """Time `warm`, `batch` or `fresh`."""
        also = [USERS] if job == "warm" and TASTESIM in self.systems else []
        for who in [*self.systems, *also]:
            if (who, job) == (SURPRISE, "batch"):
                found = self.found(who, "warm")
                seconds = found["mean"] * len(self.sizes)
                note = f"estimated from {len(self.sample)} users"
            else:
                found = self.found(who, job)
                seconds, note = found["seconds"], found.get("route", "")
            self.costs[job][who] = Cost(seconds, found["peak_bytes"], note)

    def quality(self) -> None:
        for who in self.systems:
            if who == TASTESIM:
                progress("quality: tastesim")
                self.ndcg[who] = quality.list_quality(self.database, self.split)
                copy = self.folder / "with-predictor"  # the timed model stays as it was built
                tastesim(self.database, "backup", copy)
                self.rmse[who] = quality.prediction_errors(copy, self.split)
            elif who == SURPRISE:
                if (sampled := self.found(who, "warm")["ndcg"]) is not None:
                    self.ndcg[who][f"estimated from {len(self.sample)} users"] = sampled
                found = self.found(who, "predict")
                self.rmse[who] = {name: found[name] for name in found if name != "peak_bytes"}
            else:
                self.ndcg[who]["all ratings"] = self.found(who, "batch")["ndcg"]
                self.ndcg[who]["liked ratings"] = self.found(who, "liked")["ndcg"]

"""Time the calls on one database, and hold each against its targets."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

import tastesim
from benchmarks import commands
from benchmarks.report import Target, progress
from benchmarks.sweep import calls
from benchmarks.sweep.calls import Call
from benchmarks.sweep.interfaces import COMMAND, HTTP, PYTHON, VIEW, Interfaces
from benchmarks.timing import BenchmarkError, in_turns, seconds_of

QUESTION_SECONDS = 0.1
VIEW_FACTOR = 2
HTTP_SECONDS = 0.003
EVALUATE_FACTOR = 10
RUNS = 15
BUDGET = 0.4  # seconds for one call through one interface, after which it is not repeated


@dataclass
class Timing:
    call: str
    case: str
    state: str
    seconds: dict[str, float] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)
    failure: str = ""

    @property
    def worst(self) -> Target | None:
        return max(self.targets, key=lambda target: target.gap, default=None)


def time_call(interfaces: Interfaces, call: Call, case: str, state: str, *, warm: bool) -> Timing:
    """Median seconds. With `warm`, the first runs in each long-lived process do not count."""
    timing = Timing(call.name, case, state)
    runs = {name: partial(interfaces.seconds, name, call) for name in interfaces.offering(call)}
    in_process = {name: run for name, run in runs.items() if name != COMMAND}
    try:
        if warm:
            in_turns(in_process, 2, BUDGET)  # the second list reads the model
        # A new process empties the processor's caches, so those come after the others.
        taken = in_turns(in_process, RUNS if warm else 1, BUDGET)
        taken |= in_turns({COMMAND: runs[COMMAND]}, 3, BUDGET) if COMMAND in runs else {}
    except (BenchmarkError, tastesim.TastesimError) as error:
        timing.failure = str(error).strip().splitlines()[-1]
        return timing
    timing.seconds = {name: median(seconds) for name, seconds in taken.items()}
    if warm:
        timing.targets += _targets(timing)
    return timing


def _targets(timing: Timing) -> Iterator[Target]:
    if (python := timing.seconds.get(PYTHON)) is None:
        return
    if timing.case == "median":
        yield Target("Python within 100 ms", python, QUESTION_SECONDS)
    if VIEW in timing.seconds:
        yield Target("view within twice Python", timing.seconds[VIEW], VIEW_FACTOR * python)
    if HTTP in timing.seconds:
        yield Target("HTTP within 3 ms of Python", timing.seconds[HTTP], python + HTTP_SECONDS)


def time_loading(database: Path, ratings: Path | None, names: Sequence[str]) -> Timing:
    """Time `import`, or `seed` where there is no file, which leaves the database filled."""

    def in_python() -> None:
        with tastesim.connect(database, create=True) as db:
            db.import_ratings(ratings) if ratings else db.seed()

    timing = Timing("`import`" if ratings else "`seed`", "all", "empty")
    if COMMAND in names:
        words = ["import", ratings] if ratings else ["seed"]
        timing.seconds[COMMAND] = commands.tastesim(database, *words).seconds
    if PYTHON in names or COMMAND not in names:
        commands.remove(database)
        timing.seconds[PYTHON] = seconds_of(in_python)
    return timing


def sweep(
    database: Path, ratings: Path | None, names: Sequence[str], chosen: Sequence[str], slow: bool
) -> list[Timing]:
    """Time the `chosen` commands through the named interfaces; whole-database jobs if `slow`."""
    timings = [time_loading(database, ratings, names)]
    with ExitStack() as stack:
        interfaces = Interfaces(database, names, stack)
        if HTTP in names and "serve" in chosen:
            start = {HTTP: interfaces.seconds_to_serve}
            timings.append(Timing("`serve`, to its first answer", "all", "untrained", start))

        def add(these: Iterable[Call], case: str, state: str, *, warm: bool = True) -> None:
            for call in these:
                if call.command in chosen and (warm or slow) and interfaces.offering(call):
                    progress(f"{call.name}: {case}, {state}")
                    timings.append(time_call(interfaces, call, case, state, warm=warm))

        for state in ("untrained", "trained"):
            if state == "trained":
                add(calls.training_jobs(), "all", "untrained", warm=False)
                if interfaces.db.stats().predictor_lag is None:
                    interfaces.db.train(predictor=True)
            for case in calls.cases(database):
                questions = calls.questions(interfaces.db, case, trained=state == "trained")
                add([*questions, *calls.changes(interfaces.db, case)], case.name, state)
            add(calls.quick_jobs(), "all", state)
            add(calls.scoring_jobs(database), "all", state, warm=False)
        add(calls.other_jobs(database), "all", "trained", warm=False)
    _hold_evaluate_to_build(timings)
    return timings


def _hold_evaluate_to_build(timings: list[Timing]) -> None:
    by_call = {timing.call: timing for timing in timings}
    if "`evaluate`" in by_call and "`train`" in by_call:
        evaluate, loading, train = by_call["`evaluate`"], timings[0], by_call["`train`"]
        for name in evaluate.seconds.keys() & loading.seconds.keys() & train.seconds.keys():
            limit = EVALUATE_FACTOR * (loading.seconds[name] + train.seconds[name])
            target = Target("within ten times import and train", evaluate.seconds[name], limit)
            evaluate.targets.append(target)


def median_case_targets(database: Path) -> list[Target]:
    """The worst question and the worst view, for a trained database's median user and item."""
    progress("questions")
    by_name: dict[str, list[Target]] = {}
    with ExitStack() as stack:
        interfaces, (case, _) = Interfaces(database, (PYTHON, VIEW), stack), calls.cases(database)
        for call in calls.questions(interfaces.db, case, trained=True):
            timing = time_call(interfaces, call, case.name, "trained", warm=True)
            if timing.failure:
                raise BenchmarkError(f"{call.name} failed: {timing.failure}")
            for each in timing.targets:
                name = f"Every question: {each.name} (worst: {call.name})"
                by_name.setdefault(each.name, []).append(Target(name, each.value, each.limit))
    return [max(targets, key=lambda target: target.gap) for targets in by_name.values()]

"""How costs grow with the data: jobs on the whole database, and single calls."""

import csv
import gzip
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import click

import tastesim
from benchmarks import report
from benchmarks.generate import BESTSELLER, write_lifelike, write_shape
from benchmarks.ratings import evenly_by_size, sizes_of
from benchmarks.report import duration, times
from benchmarks.timing import (
    COUNT,
    FILE,
    Commands,
    Run,
    compile_source,
    in_turns,
    scratch,
    seconds_of,
)

JOBS: dict[str, Callable[[Commands, Path], Run]] = {
    "`import`": lambda commands, ratings: commands.import_anew(ratings, train=False),
    "`train`": lambda commands, _: commands.run("train"),
    "`recommend --all`": lambda commands, _: commands.run("recommend", "--all", "--format=csv"),
    "`evaluate`": lambda commands, _: commands.run("evaluate"),
}
JOB_BUDGET = 20  # seconds, after which a job is not run again
CALL_RUNS, CALL_BUDGET = 60, 3
Call = Callable[[int], object]
"""Takes the number of the run, so that each run can be about someone else."""


def medians(calls: Mapping[str, Call]) -> dict[str, float]:
    def timed(call: Call, runs: Iterator[int]) -> float:
        return seconds_of(call, next(runs))

    turns = {name: partial(timed, call, count()) for name, call in calls.items()}
    return {name: median(each) for name, each in in_turns(turns, CALL_RUNS, CALL_BUDGET).items()}


def load_model(db: tastesim.Database) -> None:
    """A batch leaves the model in memory, as a process has it that has answered for a while."""
    next(iter(db.recommend_all(n=1)))


def warm_seconds(small: tastesim.Database, large: tastesim.Database) -> list[float]:
    """The time of a list on each. The users of the small one are in the large one too."""
    users = evenly_by_size(sizes_of(small, "user_name"), CALL_RUNS)

    def one_list(db: tastesim.Database, run: int) -> None:
        db.recommend(users[run % len(users)], method="items")

    load_model(small)
    load_model(large)
    return [
        *medians({"small": partial(one_list, small), "large": partial(one_list, large)}).values()
    ]


@click.command()
@click.option("--ratings", type=COUNT, default=10**6, show_default=True, help="Of the smaller.")
@click.option("--runs", type=COUNT, default=3, show_default=True, help="The most runs of a job.")
def growth(ratings: int, runs: int) -> None:
    """Time whole jobs on generated ratings, and on ten times as many.

    The larger set has ten users for each one of the smaller, with the same number of ratings, and
    about three times the items. Jobs are whole processes that take turns, and the best run counts.
    """
    report.hardware()
    compile_source()
    rows = []
    with scratch() as folder:
        files = [write_lifelike(folder / f"{size}.csv", ratings, size) for size in (1, 10)]
        places = [file.with_suffix(".db") for file in files]
        for name, job in JOBS.items():
            report.progress(name)
            calls = {f: partial(job, Commands(p), f) for f, p in zip(files, places, strict=True)}
            small, large = map(min, in_turns(calls, runs, JOB_BUDGET).values())
            rows.append([name, str(small), str(large), times(large.seconds / small.seconds)])
        with tastesim.connect(places[0]) as first, tastesim.connect(places[1]) as second:
            warm = warm_seconds(first, second)
    rows.append(["One warm `items` list", *map(duration, warm), times(warm[1] / warm[0])])
    report.table(["Job", f"{ratings:,} ratings", f"{10 * ratings:,} ratings", "Growth"], rows)


def single_calls(db: tastesim.Database) -> dict[str, Call]:
    return {
        "`recommend`": lambda run: db.recommend(f"u{run}"),
        "`recommend`, a group of three": lambda run: db.recommend(
            *(f"u{run + at}" for at in range(3))
        ),
        "`similar`, the bestseller": lambda run: db.similar(BESTSELLER),
        "`rate`, the bestseller": lambda run: db.rate(f"u{run}", BESTSELLER, 1 + run % 5),
        "`rate`, a new user": lambda run: db.rate(f"newcomer {run}", BESTSELLER, 4),
        "`rate`, a new item": lambda run: db.rate(f"u{run}", f"Crème brûlée {run}", 4),
        "`event`, the bestseller": lambda run: db.event(f"visitor {run}", BESTSELLER, "purchase"),
        "`event`, a little-known item": lambda run: db.event(f"browser {run}", "i1000", "purchase"),
    }


def at_two_sizes(folder: Path, users: int) -> None:
    found = []
    for size in (users, 10 * users):
        report.progress(f"{size:,} users")
        with tastesim.connect(folder / f"{size}.db", create=True) as db:
            db.import_ratings(write_shape(folder, BESTSELLER, size), train=True)
            load_model(db)
            found.append(medians(single_calls(db)))
    small, large = found
    report.table(
        ["Call in Python, trained", f"{users:,} users", f"{10 * users:,} users", "Growth"],
        ([n, duration(small[n]), duration(large[n]), times(large[n] / small[n])] for n in small),
    )


def many_events(folder: Path, users: int) -> None:
    path = write_shape(folder, "events", users)
    with path.open(newline="") as file:
        rows = [(r["user"], r["item"], r["kind"], 1, int(r["time"])) for r in csv.DictReader(file)]
    with (
        tastesim.connect(folder / "imported.db", create=True) as imported,
        tastesim.connect(folder / "called.db", create=True) as called,
    ):
        importing = seconds_of(lambda: imported.import_ratings(path, train=False))
        ratio = seconds_of(called.event_many, rows) / importing
    report.paragraph(f"`event_many` takes {times(ratio)} as long as importing {len(rows):,} rows.")


def shop_lists(folder: Path, orders: Path) -> None:
    report.progress("the shop")
    with gzip.open(orders, "rt", encoding="utf-8") as file:
        prices = {line["StockCode"]: line["UnitPrice"] for line in csv.DictReader(file)}
    with tastesim.connect(folder / "shop.db", create=True) as db:
        db.import_ratings(orders, kind="purchase", item_col="StockCode", skip_bad=True, train=False)
        sold = list(sizes_of(db, "item_name"))
        db.import_catalog([{"item": name, "price": prices.get(name)} for name in sold], train=True)
        load_model(db)
        users = evenly_by_size(sizes_of(db, "user_name"), CALL_RUNS) * CALL_RUNS  # never too few
        candidates = sold[:: len(sold) // 1000 or 1][:1000]
        found = medians(
            {
                "A plain list": lambda run: db.recommend(users[run]),
                '`--where "price<1"`': lambda run: db.recommend(users[run], where="price<1"),
                "`--only`, 1,000 items": lambda run: db.recommend(users[run], only=candidates),
            }
        )
    report.table(["On the shop's orders", "Time"], ([n, duration(s)] for n, s in found.items()))


@click.command()
@click.argument("orders", type=FILE, required=False)
@click.option(
    "--users",
    type=click.IntRange(min=100),
    default=20_000,
    show_default=True,
    help="Of the smaller.",
)
def flatness(orders: Path | None, users: int) -> None:
    """Time single calls on generated data, and on ten times as much.

    Calls take turns in Python, and their median counts. The data has a quarter as many items as
    users, and a bestseller that everyone has rated. With ORDERS, the Online Retail file, a shop's
    lists are also timed with and without filters.
    """
    report.hardware()
    with scratch() as folder:
        at_two_sizes(folder, users)
        many_events(folder, users)
        if orders:
            shop_lists(folder, orders)

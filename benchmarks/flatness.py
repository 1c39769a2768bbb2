"""Check that single calls cost no more in a larger database, and options little more than none.

Calls are made in turns through Python, and their median counts. The first part compares two trained
databases with a bestseller that everyone has rated, one with ten times the users and items. With
ORDERS, the Online Retail file, the second part times a shop's lists.
"""

import csv
import gzip
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import tastesim
from benchmarks import report
from benchmarks.commands import scratch, sizes_of
from benchmarks.ratings import evenly_by_size
from benchmarks.report import Target, duration, times
from benchmarks.shapes import BESTSELLER, USERS, write_shape
from benchmarks.timing import in_turns, seconds_of

RUNS, BUDGET = 60, 3
Call = Callable[[int], object]
"""Takes the number of the run, so that each run can be about someone else."""


def medians(calls: Mapping[str, Call]) -> dict[str, float]:
    def timed(call: Call, runs: Iterator[int]) -> float:
        return seconds_of(partial(call, next(runs)))

    taken = in_turns(
        {name: partial(timed, call, count()) for name, call in calls.items()}, RUNS, BUDGET
    )
    return {name: median(seconds) for name, seconds in taken.items()}


def load_model(db: tastesim.Database) -> None:
    """A batch leaves the model in memory, as a process has it that has answered for a while."""
    next(iter(db.recommend_all(n=1)))


def single_calls(db: tastesim.Database) -> dict[str, Call]:
    return {
        "`recommend`": lambda run: db.recommend(f"u{run}"),
        "`recommend`, a group of three": lambda run: db.recommend(
            *(f"u{run + at}" for at in range(3))
        ),
        "`similar`": lambda run: db.similar(BESTSELLER),
        "`rate`, the bestseller": lambda run: db.rate(f"u{run}", BESTSELLER, 1 + run % 5),
        "`rate`, a new user": lambda run: db.rate(f"newcomer {run}", BESTSELLER, 4),
        "`rate`, a new item": lambda run: db.rate(f"u{run}", f"Crème brûlée {run}", 4),
        "`event`, the bestseller": lambda run: db.event(f"visitor {run}", BESTSELLER, "purchase"),
        "`event`, a little-known item": lambda run: db.event(f"browser {run}", "i1000", "purchase"),
    }


def at_two_sizes(folder: Path, users: int) -> Iterator[Target]:
    found = []
    for size in (users, 10 * users):
        report.progress(f"{size:,} users")
        with tastesim.connect(folder / f"{size}.db", create=True) as db:
            db.import_ratings(write_shape(folder, BESTSELLER, size), train=True)
            load_model(db)
            found.append(medians(single_calls(db)))
    small, large = found
    header = ["Call", f"{users:,} users", f"{10 * users:,} users"]
    report.table(header, ([name, duration(small[name]), duration(large[name])] for name in small))
    yield from (Target(f"{name}: growth", large[name] / small[name], 2, times) for name in small)
    one, group, similar, *_, popular, obscure = large.values()
    yield Target("A group of three, in lists", group / one, 5, times)
    yield Target("`similar`, in lists", similar / one, 1, times)
    yield Target("`event`: the bestseller over a little-known item", popular / obscure, 1.2, times)


def many_events(folder: Path) -> Target:
    path = write_shape(folder, "events")
    with path.open(newline="") as file:
        rows = [(r["user"], r["item"], r["kind"], 1, int(r["time"])) for r in csv.DictReader(file)]
    with (
        tastesim.connect(folder / "imported.db", create=True) as imported,
        tastesim.connect(folder / "called.db", create=True) as called,
    ):
        importing = seconds_of(lambda: imported.import_ratings(path))
        calling = seconds_of(lambda: called.event_many(rows))
    return Target(f"`event_many` over `import`, {len(rows):,} rows", calling / importing, 2, times)


def shop_lists(folder: Path, orders: Path) -> Iterator[Target]:
    report.progress("the shop")
    with gzip.open(orders, "rt", encoding="utf-8") as file:
        prices = {line["StockCode"]: line["UnitPrice"] for line in csv.DictReader(file)}
    with tastesim.connect(folder / "shop.db", create=True) as db:
        db.import_ratings(orders, kind="purchase", item_col="StockCode", skip_bad=True)
        sold = list(sizes_of(folder / "shop.db", "item_name"))
        db.import_catalog([{"item": name, "price": prices.get(name)} for name in sold])
        db.train()
        load_model(db)
        users = evenly_by_size(sizes_of(folder / "shop.db", "user_name"), RUNS)
        candidates = sold[:: len(sold) // 1000][:1000]
        found = medians(
            {
                "A plain list": lambda run: db.recommend(users[run]),
                '`--where "price<1"`': lambda run: db.recommend(users[run], where="price<1"),
                "`--only`, 1,000 items": lambda run: db.recommend(users[run], only=candidates),
            }
        )
    report.table(
        ["On the shop's orders", "Time"], ([name, duration(s)] for name, s in found.items())
    )
    plain = found.pop("A plain list")
    yield from (Target(f"{name}, in plain lists", s / plain, 3, times) for name, s in found.items())


def main() -> None:
    parser = report.parser_for("flatness", __doc__)
    parser.add_argument("orders", nargs="?", type=Path, metavar="ORDERS.csv.gz")
    parser.add_argument(
        "--users", type=report.count, default=USERS, help=f"of the smaller ({USERS})"
    )
    given = parser.parse_args()
    report.paragraph(report.hardware())
    with scratch() as folder:
        targets = [*at_two_sizes(folder, given.users), many_events(folder)]
        targets += shop_lists(folder, given.orders) if given.orders else []
    report.verdicts(targets)


if __name__ == "__main__":
    main()

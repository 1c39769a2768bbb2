"""Compare tastesim's costs on two files, of which the second has about ten times the ratings.

Import, train, batch (`recommend --all`) and evaluate are whole processes; the best run counts. They
may take 1.2 times as long for each rating, in under 1.5 GB. A warm `items` list may take 1.5 times
as long: each sampled user of the small file is paired with the large one's of the closest size.

    python -m benchmarks.generate large.csv --like small.csv --times 10
    python -m benchmarks.growth small.csv large.csv
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import tastesim
from benchmarks import commands, report
from benchmarks.ratings import evenly_by_size, ratings_file
from benchmarks.report import Target, duration, megabytes, times
from benchmarks.timing import Run, in_turns, seconds_of

TIME_PER_RATING = 1.2
PEAK_BYTES = 1.5e9
WARM_FACTOR = 1.5
BUDGET = 20  # seconds, after which a job is not run again

JOBS: dict[str, Callable[[Path, Path], Run]] = {
    "Import": commands.import_anew,
    "Train": lambda database, _: commands.tastesim(database, "train"),
    "Batch": lambda database, _: commands.tastesim(database, "recommend", "--all", "--format=csv"),
    "Evaluate": lambda database, _: commands.tastesim(database, "evaluate"),
}


def warm_seconds(databases: list[Path], sizes: list[Counter[str]]) -> list[float]:
    """The median time of a list on each database, for users of the same sizes."""
    sample = evenly_by_size(sizes[0], 40)
    by_size = {size: user for user, size in sizes[1].items()}
    alike = [by_size[min(by_size, key=lambda size: abs(size - sizes[0][u]))] for u in sample]
    with tastesim.connect(databases[0]) as small, tastesim.connect(databases[1]) as large:
        calls = {
            (side, place): partial(seconds_of, partial(db.recommend, user, method="items"))
            for place, pair in enumerate(zip(sample, alike, strict=True))
            for side, (db, user) in enumerate(zip((small, large), pair, strict=True))
        }
        taken = in_turns(calls, 7, BUDGET)
    return [median(median(taken[side, at]) for at in range(len(sample))) for side in (0, 1)]


def main() -> None:
    parser = report.parser_for("growth", __doc__)
    parser.add_argument("small", type=ratings_file, metavar="SMALL.csv")
    parser.add_argument("large", type=ratings_file, metavar="LARGE.csv")
    parser.add_argument("--runs", type=report.count, default=3, help="most runs of each job (3)")
    given = parser.parse_args()
    files, hardware = [given.small, given.large], report.hardware()
    costs: dict[str, list[tuple[float, int]]] = {}
    commands.compile_source()
    with commands.scratch() as folder:
        databases = [folder / "small.db", folder / "large.db"]
        for name, job in JOBS.items():
            report.progress(name)
            calls = {db: partial(job, db, file) for db, file in zip(databases, files, strict=True)}
            costs[name] = [
                (min(runs).seconds, max(run.peak_bytes for run in runs))
                for runs in in_turns(calls, given.runs, BUDGET).values()
            ]
        sizes = [commands.sizes_of(database, "user_name") for database in databases]
        warm = warm_seconds(databases, sizes)
    growth, rows, targets = sizes[1].total() / sizes[0].total(), [], []
    for name, both in costs.items():
        (small, _), (large, peak) = both
        rows.append([name, *(report.cost(*each) for each in both)])
        targets.append(Target(f"{name}: growth", large / small, TIME_PER_RATING * growth, times))
        targets.append(Target(f"{name}: peak memory", peak, PEAK_BYTES, megabytes))
    rows.append(["Warm `items`", *map(duration, warm)])
    targets.append(Target("Warm `items`: growth", warm[1] / warm[0], WARM_FACTOR, times))
    titles = [f"`{f.stem}`, {size.total():,} ratings" for f, size in zip(files, sizes, strict=True)]
    report.paragraph(hardware)
    report.table(["Job", *titles], rows)
    report.verdicts(targets)


if __name__ == "__main__":
    main()

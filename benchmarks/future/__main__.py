"""Measure how well tastesim predicts what people did next, beside LensKit EASE and implicit ALS.

DATA holds the folders beauty, lastfm, ml-latest-small, movietweetings and online-retail.

next    Each user's last item, or in MovieLens their last five.
date    What followed a date: trained on the first 90% of the rows, asked for the next 5%.
again   The same, but only repeat purchases count.
new     A fifth of the items are catalogued after training, and have no rows.

tastesim runs through its commands, with no settings. The peers get every row that it gets, as one
interaction each. They cannot list repeats or new items, and are scored on at most 2,000 users.
Times are of whole processes.
"""

from pathlib import Path

import pandas as pd

from benchmarks import report
from benchmarks.commands import import_anew, lists_of, scratch, tastesim
from benchmarks.future.tasks import TASKS, Task
from benchmarks.measures import mean_ndcg
from benchmarks.peers.contest import ALS, EASE, Contest
from benchmarks.peers.environment import add_env_option, ready_python
from benchmarks.ratings import Split, numbered
from benchmarks.timing import Run

PAPERS = {"beauty-next": "0.061 (BSARec)", "lastfm-next": "0.048 (TV-Rec)"}
"""nDCG@10 as reported for the same rows, from models that use no tags."""


def with_tastesim(task: Task) -> tuple[dict[str, list[str]], Run]:
    """Everyone's top 20, and the run of `train`."""
    with scratch() as folder:

        def saved(name: str, frame: pd.DataFrame) -> str:
            frame.to_csv(folder / name, index=False)
            return str(folder / name)

        database, log = folder / "tastesim.db", task.known
        catalog = saved("catalog.csv", log.catalog)
        rows = Path(saved("rows.csv", log.rows))
        import_anew(database, rows, *log.import_options, "--catalog", catalog)
        training = tastesim(database, "train")
        if len(task.later_rows):
            tastesim(database, "import", saved("later.csv", task.later_rows), *log.import_options)
        if len(task.later_items):
            tastesim(database, "import", "--catalog", saved("new.csv", task.later_items))
        return lists_of(database, "-n", 20, *task.list_options), training


def with_peers(task: Task, python: Path) -> list[str]:
    """The nDCG@10 of EASE and of ALS, and the cost of EASE's build."""
    pairs = pd.concat([task.known.rows, task.later_rows])[["user", "item"]].drop_duplicates()
    wanted = [(user, item) for user, items in task.wanted.items() for item in sorted(items)]
    rows = numbered((user, item, 1) for user, item in [*pairs.itertuples(index=False), *wanted])
    with scratch() as folder:
        split = Split(rows[: len(pairs)], rows[len(pairs) :])
        contest = Contest(split, folder, [EASE, ALS], python, users=1)
        contest.build(1, by_commands=False)
        scores = [report.score(contest.found(who, "wanted")["ndcg"]) for who in (EASE, ALS)]
    build = contest.costs["build"][EASE]
    return [*scores, report.cost(build.seconds, build.peak_bytes)]


def measure(name: str, task: Task, python: Path | None) -> list[str]:
    report.progress(name)
    lists, training = with_tastesim(task)
    ours = [report.score(mean_ndcg(lists, task.wanted, length)) for length in (10, 20)]
    untagged = ""
    if name in PAPERS:
        untagged = report.score(mean_ndcg(with_tastesim(task.without_tags())[0], task.wanted))
    *peers, build = with_peers(task, python) if python and not task.list_options else [""] * 3
    cost = report.cost(training.seconds, training.peak_bytes)
    return [f"`{name}`", *ours, untagged, PAPERS.get(name, ""), *peers, cost, build]


def main() -> None:
    parser = report.parser_for("future", __doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS, metavar="TASK")
    parser.add_argument("--no-peers", action="store_true", help="measure tastesim alone")
    add_env_option(parser)
    given = parser.parse_args()
    python = None if given.no_peers else ready_python(given.env)
    report.paragraph(report.hardware())
    try:
        rows = [measure(name, TASKS[name](given.data), python) for name in given.tasks]
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing")
    ours = ["nDCG@10", "nDCG@20", "nDCG@10, no tags"]
    report.table(["Task", *ours, "Best paper", "EASE", "ALS", "`train`", "EASE's build"], rows)


if __name__ == "__main__":
    main()

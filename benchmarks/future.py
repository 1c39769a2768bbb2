"""Predicting what people did next, on public logs."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click
import pandas as pd

import tastesim
from benchmarks import report
from benchmarks.logs import (
    Log,
    data_argument,
    described_films,
    film_ratings,
    ordered_likes,
    shop_orders,
)
from benchmarks.ratings import Lists, Split, lists_of, mean_ndcg, numbered, write_ratings
from benchmarks.speed import Contestant, peers_option
from benchmarks.timing import Commands, Run, scratch

PAPERS = {"beauty-next": "0.061 (BSARec)", "lastfm-next": "0.048 (TV-Rec)"}
"""nDCG@10 as reported for the same rows, from models that use no tags."""
MOST_SCORED = 2_000  # users of a peer; on a large catalogue, EASE takes 30 ms for each
NEW_TAG = "new"


@dataclass(frozen=True)
class Task:
    known: Log  # trained on
    wanted: dict[str, set[str]]
    later_rows: pd.DataFrame = field(default_factory=pd.DataFrame)  # stored after training
    later_items: pd.DataFrame = field(default_factory=pd.DataFrame)
    list_options: dict[str, Any] = field(default_factory=dict)

    def without_tags(self) -> "Task":
        return replace(self, known=replace(self.known, catalog=self.known.catalog.assign(tags="")))


def _task(log: Log, given: pd.Series, asked: pd.Series) -> Task:
    """Asks the users of the `given` rows for what they liked among the `asked` ones."""
    rows = log.rows
    asked = asked & rows["user"].isin(rows["user"][given]) & log.is_liked()
    wanted = rows[asked].groupby("user")["item"].agg(set).to_dict()
    return Task(replace(log, rows=rows[given]), wanted)


def _rows_after(log: Log) -> pd.Series:
    return log.rows.groupby("user").cumcount(ascending=False)


def last_one(log: Log) -> Task:
    """The papers' protocol, in which the model is not trained on the row before the last."""
    after = _rows_after(log)
    return replace(_task(log, after > 1, after == 0), later_rows=log.rows[after == 1])


def last_five(log: Log) -> Task:
    after = _rows_after(log)
    return _task(log, after >= 5, after < 5)


def after_a_date(log: Log, *, again: bool = False) -> Task:
    """Given the first 90% of the rows, and asked for the next 5%: new pairs, or repeats."""
    rows = log.rows
    cut, end = (rows["time"].iloc[int(share * len(rows))] for share in (0.9, 0.95))
    given = rows["time"] <= cut
    is_repeat = rows.groupby(["user", "item"])["time"].transform("min") <= cut
    sold = replace(log, catalog=log.catalog[log.catalog["item"].isin(rows["item"][given])])
    task = _task(sold, given, ~given & (rows["time"] <= end) & (is_repeat == again))
    return replace(task, list_options={"again": True} if again else {})


def new_items(log: Log) -> Task:
    """A fifth of the items lose all their rows, and are catalogued after training."""
    catalog = log.catalog
    used = sorted(catalog["item"][catalog["item"].isin(log.rows["item"])])
    new = random.Random(0).sample(used, len(used) // 5)
    is_new, of_new = catalog["item"].isin(new), log.rows["item"].isin(new)
    tags = (catalog["tags"] + f"|{NEW_TAG}").str.lstrip("|")
    task = _task(replace(log, catalog=catalog[~is_new]), ~of_new, of_new)
    later = catalog.assign(tags=tags)[is_new]
    return replace(task, later_items=later, list_options={"tag": NEW_TAG})


TASKS: dict[str, Callable[[Path], Task]] = {
    "beauty-next": lambda data: last_one(ordered_likes(data / "beauty")),
    "lastfm-next": lambda data: last_one(ordered_likes(data / "lastfm")),
    "toys-next": lambda data: last_one(ordered_likes(data / "toys")),
    "sports-next": lambda data: last_one(ordered_likes(data / "sports")),
    "movielens-next": lambda data: last_five(film_ratings(data / "ml-latest-small")),
    "movietweetings-date": lambda data: after_a_date(film_ratings(data / "movietweetings")),
    "retail-date": lambda data: after_a_date(shop_orders(data / "online-retail")),
    "retail-again": lambda data: after_a_date(shop_orders(data / "online-retail"), again=True),
    "beauty-new": lambda data: new_items(ordered_likes(data / "beauty")),
    "movielens-new": lambda data: new_items(film_ratings(data / "ml-latest-small")),
    "movielens-text-new": lambda data: new_items(described_films(data / "ml-latest-small")),
    "retail-new": lambda data: new_items(shop_orders(data / "online-retail")),
}


def with_tastesim(task: Task) -> tuple[Lists, Run]:
    """Everyone's top 20, and the run of `train`."""
    log = task.known
    with scratch() as folder, tastesim.connect(folder / "tastesim.db", create=True) as db:
        log.store(db, log.rows, log.catalog, train=False)
        training = Commands(folder / "tastesim.db").run("train")
        log.store(db, task.later_rows, task.later_items, train=False)
        return lists_of(db, n=20, **task.list_options), training


def with_peer(task: Task, library: str, python: Path) -> tuple[float, Run]:
    """Its nDCG@10, and the run of its build."""
    pairs = pd.concat([task.known.rows, task.later_rows])[["user", "item"]].drop_duplicates()
    asked = [(user, item) for user, items in task.wanted.items() for item in sorted(items)]
    rows = numbered((user, item, 1) for user, item in [*pairs.itertuples(index=False), *asked])
    split = Split(rows[: len(pairs)], rows[len(pairs) :])
    wanted = split.wanted()
    users = random.Random(0).sample(list(wanted), min(len(wanted), MOST_SCORED))
    with scratch() as folder:
        peer = Contestant(library, python, folder / "model")
        build = peer.run("build", write_ratings(folder / "train.csv", split.train))
        with peer.loaded() as call:
            found = call("lists", list(map(int, users)))
    lists = {user: list(map(str, items)) for user, items in zip(users, found, strict=True)}
    return mean_ndcg(lists, {user: wanted[user] for user in users}), build


def measure(name: str, task: Task, peers: Path | None) -> list[object]:
    report.progress(name)
    lists, training = with_tastesim(task)
    ours = [report.score(mean_ndcg(lists, task.wanted, length)) for length in (10, 20)]
    untagged = ease = als = ease_build = ""
    if name in PAPERS:
        untagged = report.score(mean_ndcg(with_tastesim(task.without_tags())[0], task.wanted))
    if peers and not task.list_options:
        score, build = with_peer(task, "LensKit EASE", peers)
        ease, ease_build = report.score(score), str(build)
        als = report.score(with_peer(task, "implicit ALS", peers)[0])
    return [f"`{name}`", *ours, untagged, PAPERS.get(name, ""), ease, als, training, ease_build]


@click.command()
@data_argument
@click.argument("tasks", nargs=-1, type=click.Choice(TASKS), metavar="[TASK]...")
@peers_option
def future(data: Path, tasks: tuple[str, ...], peers: Path | None) -> None:
    """Score how well lists predict what people did next.

    DATA holds the folders beauty, toys, sports, lastfm, ml-latest-small, movietweetings and
    online-retail. A task is a set and a kind, such as retail-date. All are run unless some are
    named.

    \b
    next   Each user's last item, or in MovieLens their last five.
    date   Trained on the first 90% of the rows, and asked for the next 5%.
    again  The same, but only repeat purchases count.
    new    A fifth of the items are catalogued after training, and have no rows.

    tastesim runs with no settings. The peers get every row that it gets, as one interaction each.
    They cannot list repeats or new items, and are scored on at most 2,000 users. Times are of whole
    processes.
    """
    report.hardware()
    rows = [measure(name, TASKS[name](data), peers) for name in tasks or TASKS]
    scores = ["tastesim", "At 20", "No tags", "Best paper", "LensKit EASE", "implicit ALS"]
    report.table(["Task", *scores, "`train`", "EASE's build"], rows)

"""A dated log replayed in steps, to see how good lists stay as an application goes on running."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import click
import pandas as pd

import tastesim
from benchmarks import report
from benchmarks.logs import Log, data_argument, film_ratings, shop_orders
from benchmarks.ratings import Lists, lists_of, mean_ndcg
from benchmarks.timing import scratch

LOGS = {"movietweetings": film_ratings, "online-retail": shop_orders}
MODES = ("trending", "retrained", "trained-once", "hands-off")
STEPS, SHARE_PER_STEP = 8, 0.05
WEEK = 7 * 86_400


@dataclass(frozen=True)
class Step:
    past: pd.DataFrame  # the log's rows so far
    wanted: dict[str, set[str]]


def steps_of(log: Log, start: float) -> Iterator[Step]:
    """Rows of one time stay in one step. A step in which nobody wants anything is left out."""
    rows, times = log.rows, log.rows["time"]
    shares = [start + step * SHARE_PER_STEP for step in range(STEPS + 1)]
    ends = [times.iloc[min(int(share * len(rows)), len(rows) - 1)] for share in shares]
    user_since = times.groupby(rows["user"]).transform("min")
    pair_since = times.groupby([rows["user"], rows["item"]]).transform("min")
    for now, end in pairwise(ends):
        asked = log.is_liked() & (user_since <= now) & (pair_since > now) & (times <= end)
        if asked.any():
            yield Step(rows[times <= now], rows[asked].groupby("user")["item"].agg(set).to_dict())


def trending_lists(log: Log, steps: list[Step]) -> Iterator[Lists]:
    likes = log.rows[log.is_liked()]
    for step in steps:
        now = step.past["time"].max()
        recent = likes[likes["time"].between(now - WEEK, now, "right")]
        likers = recent.groupby("item")["user"].nunique()
        ranked = list(likers.sort_values(ascending=False, kind="stable").index)
        had = step.past.groupby("user")["item"].agg(set).to_dict()
        yield {user: [item for item in ranked if item not in had[user]] for user in step.wanted}


def tastesim_lists(log: Log, steps: list[Step], mode: str) -> Iterator[Lists]:
    stored = log.rows[:0]
    with scratch() as folder, tastesim.connect(folder / "tastesim.db", create=True) as db:
        for step in steps:
            rows = step.past[len(stored) :]
            items = log.catalog[log.catalog["item"].isin({*rows["item"]} - {*stored["item"]})]
            if mode == "hands-off":
                log.store(db, rows, items)
            else:
                log.store(db, rows, items, train=mode == "retrained" or stored.empty)
            stored = step.past
            yield lists_of(db, users=list(step.wanted))


def scores_of(log: Log, steps: list[Step], mode: str) -> list[float]:
    lists = trending_lists(log, steps) if mode == "trending" else tastesim_lists(log, steps, mode)
    return [mean_ndcg(found, step.wanted) for found, step in zip(lists, steps, strict=True)]


@click.command()
@data_argument
@click.option("--log", "logs", type=click.Choice(LOGS), multiple=True, default=list(LOGS))
@click.option("--mode", "modes", type=click.Choice(MODES), multiple=True, default=MODES)
@click.option(
    "--start",
    type=click.FloatRange(0.05, 1 - STEPS * SHARE_PER_STEP),
    default=0.6,
    show_default=True,
    help="The share of the log that is imported first.",
)
def replay(data: Path, logs: tuple[str, ...], modes: tuple[str, ...], start: float) -> None:
    """Score lists as time passes, with and without training.

    DATA holds a folder for each log. After its start is imported, eight steps follow, each a
    twentieth of the log. Lists are scored against what returning users went on to like in the step
    and had not met before, and then it is imported. An item is catalogued with its first row.

    \b
    trending      No tastesim: the items that most people liked in the last week.
    retrained     Trained before every step.
    trained-once  Trained at the start, and never again.
    hands-off     Plain imports, with nothing said about training.
    """
    rows = []
    for name in logs:
        log = LOGS[name](data / name)
        steps = list(steps_of(log, start))
        for mode in modes:
            report.progress(f"{name}, {mode}")
            scores = scores_of(log, steps, mode)
            by_step = " ".join(f"{score:.3f}" for score in scores)
            rows.append([f"`{name}`", mode, report.score(fmean(scores)), by_step])
    report.table(["Log", "How it is used", "nDCG@10", "By step"], rows)

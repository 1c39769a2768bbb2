"""What a system is given of a log, and what it is asked for."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from benchmarks.future.logs import Log, film_ratings, ordered_likes, shop_orders
from benchmarks.ratings import liked_from

NEW_TAG = "new"


@dataclass(frozen=True)
class Task:
    known: Log  # trained on
    wanted: dict[str, set[str]]
    later_rows: pd.DataFrame = field(default_factory=pd.DataFrame)  # stored after training
    later_items: pd.DataFrame = field(default_factory=pd.DataFrame)
    list_options: tuple[str, ...] = ()

    def without_tags(self) -> "Task":
        return replace(self, known=replace(self.known, catalog=self.known.catalog.assign(tags="")))


def _task(log: Log, given: pd.Series, asked: pd.Series) -> Task:
    """Asks the users of the `given` rows for what they liked among the `asked` ones."""
    rows = log.rows
    asked = asked & rows["user"].isin(rows["user"][given])
    if "rating" in rows:
        asked &= rows["rating"] >= liked_from(rows["rating"])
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
    return replace(task, list_options=("--again",) if again else ())


def new_items(log: Log) -> Task:
    """A fifth of the items lose all their rows, and are catalogued after training."""
    catalog = log.catalog
    used = sorted(catalog["item"][catalog["item"].isin(log.rows["item"])])
    new = random.Random(0).sample(used, len(used) // 5)
    is_new, of_new = catalog["item"].isin(new), log.rows["item"].isin(new)
    tags = (catalog["tags"] + f"|{NEW_TAG}").str.lstrip("|")
    task = _task(replace(log, catalog=catalog[~is_new]), ~of_new, of_new)
    later = catalog.assign(tags=tags)[is_new]
    return replace(task, later_items=later, list_options=("--tag", NEW_TAG))


TASKS: dict[str, Callable[[Path], Task]] = {
    "beauty-next": lambda data: last_one(ordered_likes(data / "beauty")),
    "lastfm-next": lambda data: last_one(ordered_likes(data / "lastfm")),
    "movielens-next": lambda data: last_five(film_ratings(data / "ml-latest-small")),
    "movietweetings-date": lambda data: after_a_date(film_ratings(data / "movietweetings")),
    "retail-date": lambda data: after_a_date(shop_orders(data / "online-retail")),
    "retail-again": lambda data: after_a_date(shop_orders(data / "online-retail"), again=True),
    "beauty-new": lambda data: new_items(ordered_likes(data / "beauty")),
    "movielens-new": lambda data: new_items(film_ratings(data / "ml-latest-small")),
    "retail-new": lambda data: new_items(shop_orders(data / "online-retail")),
}

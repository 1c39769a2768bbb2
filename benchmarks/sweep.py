"""Each question and change, timed in Python and from its view, to find the slowest."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import click

import tastesim
from benchmarks import report
from benchmarks.generate import SHAPES, write_shape
from benchmarks.ratings import evenly_by_size, sizes_of
from benchmarks.timing import COUNT, FILE, in_turns, scratch, seconds_of
from benchmarks.worker import TOP_TEN_VIEW

WARM_UP, RUNS = 2, 15  # a process reads the model at its second list
BUDGET = 0.4  # seconds, after which a call is not repeated
SPARE = "a spare user"


@dataclass(frozen=True)
class Call:
    python: partial[Any]
    view: tuple[str, ...] = ()  # a statement that gives the same answer, and its values
    before: Callable[[], object] = lambda: None  # these are not timed
    after: Callable[[], object] = lambda: None

    @property
    def name(self) -> str:
        options = self.python.keywords.items()
        shown = [f"--{k} {v}" if k in ("method", "metric") else f"--{k}" for k, v in options]
        is_group = self.python.func.__name__ == "recommend" and len(self.python.args) > 1
        return f"`{' '.join([self.python.func.__name__, *shown])}`{' for two' * is_group}"

    def in_python(self) -> float:
        self.before()
        taken = seconds_of(self.python)
        self.after()
        return taken

    def seconds(self, client: sqlite3.Connection) -> list[float]:
        """The median in Python, and then that of the view if there is one."""
        ways = {"Python": self.in_python}
        if self.view:
            statement, *values = self.view
            ways["View"] = lambda: seconds_of(lambda: client.execute(statement, values).fetchall())
        in_turns(ways, WARM_UP, BUDGET)
        return [median(taken) for taken in in_turns(ways, RUNS, BUDGET).values()]


def lists(db: tastesim.Database, user: str, other: str) -> Iterator[Call]:
    yield Call(partial(db.recommend, user), (TOP_TEN_VIEW, user))
    yield Call(partial(db.recommend, user, other))
    yield Call(partial(db.recommend, user, other, variety=True))
    head = [row.item_name for row in db.top(n=1000)]
    choices: list[dict[str, Any]] = [{"method": name} for name in ("nearest", "popular", "users")]
    choices += [{"exclude": head[:10]}, {"recent": head[:3]}, {"only": head}]
    choices += [{"again": True}, {"discovery": 0.5}, {"variety": True}]
    for options in [*choices, {"shelf": "home"}, {"shelf": "home", "rotate": 7}]:
        yield Call(partial(db.recommend, user, **options))
    for listed in db.recommend(user, n=1):
        yield Call(partial(db.explain, user, listed.item_name))
    yield Call(partial(db.ask, user))


def questions(db: tastesim.Database, users: list[str], items: list[str]) -> Iterator[Call]:
    (user, other), (item, other_item) = users, items
    if given := {row.item_name: row.rating for row in db.ratings(user)}:
        yield Call(partial(db.recommend, given=given))
        yield Call(partial(db.predict, user, item))
        yield Call(partial(db.predict, user, item, method="slope-one"))
        for metric in ("manhattan", "euclidean"):
            view = f"SELECT * FROM {metric}_distances WHERE user_name = ?"
            pair, closest = f"{view} AND other_name = ?", f"{view} ORDER BY distance LIMIT 10"
            yield Call(partial(db.distance, user, other, metric=metric), (pair, user, other))
            yield Call(partial(db.neighbors, user, metric=metric), (closest, user))
    similar = "SELECT * FROM similar_items WHERE item_name = ? AND rank <= 10"
    yield Call(partial(db.similar, item), (similar, item))
    yield Call(partial(db.similar, item, metric="pearson" if given else "jaccard"))
    yield Call(partial(db.neighbors, user, metric="pearson" if given else "jaccard"))
    yield Call(partial(db.distance, item, other_item, items=True))
    yield Call(partial(db.compare, user, other))
    yield Call(partial(db.ratings, user))
    yield Call(partial(db.ratings, item=item))
    yield Call(partial(db.search, item, items=True))


def changes(db: tastesim.Database, user: str, item: str) -> Iterator[Call]:
    """Each is undone after it is timed. `forget` and `merge` work on a copy of the user."""
    theirs = [(SPARE, row.item_name, row.rating) for row in db.ratings(user, n=10**9)]
    theirs = theirs or [(SPARE, item, 5)]
    copy = partial(db.rate_many, theirs)
    # This is quicker than `forget`, which rebuilds the file.
    delete = partial(db.sql, f"DELETE FROM users WHERE name LIKE '{SPARE}%'", write=True)
    yield Call(partial(db.forget, SPARE), before=copy)
    yield Call(partial(db.merge, SPARE, f"{SPARE} too"), before=copy, after=delete)
    yield Call(partial(db.event, SPARE, item, "view"), after=delete)
    yield Call(partial(db.item, item, tag=["swept"]))
    for unrated in db.recommend(user, method="popular", n=1):
        pair = user, unrated.item_name
        rate, unrate = partial(db.rate, *pair, theirs[0][2]), partial(db.unrate, *pair)
        hide, unhide = partial(db.hide, *pair), partial(db.unhide, *pair)
        yield from (Call(rate, after=unrate), Call(unrate, before=rate))
        yield from (Call(hide, after=unhide), Call(unhide, before=hide))


def calls(db: tastesim.Database) -> Iterator[tuple[str, Call]]:
    """Each with whom it is for. A user or item is compared with the next smaller one."""
    yield "all", Call(partial(db.top), ("SELECT * FROM top_items WHERE rank <= 10",))
    yield "all", Call(partial(db.trending), ("SELECT * FROM trending_items WHERE rank <= 10",))
    yield from (("all", Call(partial(each))) for each in (db.stats, db.model_status, db.report))
    sizes = [sizes_of(db, column) for column in ("user_name", "item_name")]
    ranked = [evenly_by_size(each, len(each))[::-1] for each in sizes]
    for whom, share in (("median", 0.5), ("largest", 0)):
        users, items = (names[int(share * len(names)) :][:2] for names in ranked)
        theirs = *lists(db, *users), *questions(db, users, items), *changes(db, users[0], items[0])
        yield from ((whom, call) for call in theirs)


def timings(source: Path) -> Iterator[tuple[list[float], list[str]]]:
    with (
        scratch() as folder,
        tastesim.connect(folder / "sweep.db", create=True) as db,
        closing(sqlite3.connect(folder / "sweep.db")) as client,
    ):
        db.import_ratings(source, train=False)
        for state in ("untrained", "trained"):
            report.progress(f"{source.stem}, {state}")
            if state == "trained":
                db.train(predictor=True)
            for whom, call in calls(db):
                yield call.seconds(client), [call.name, whom, state]


@click.command()
@click.argument("files", type=FILE, nargs=-1)
@click.option("--users", type=COUNT, default=20_000, show_default=True, help="Of each shape.")
def sweep(files: tuple[Path, ...], users: int) -> None:
    """Time each question and change, slowest first.

    They are timed before and after `train --predictor`, for the median user and item and for the
    largest. Times are warm medians. With no FILES to import, it generates these shapes of data:

    \b
    bestseller  Every user has also rated one item.
    bot         One user has rated every item.
    catalogue   Most items have one rating, and there are four for each user.
    events      A year of views, carts and purchases, with a bestseller.
    """
    report.hardware()
    with scratch() as folder:
        for source in files or [write_shape(folder, shape, users) for shape in SHAPES]:
            found = sorted(timings(source), key=lambda timing: -max(timing[0]))
            rows = ([*names, *map(report.duration, seconds)] for seconds, names in found)
            report.table([f"Call, on `{source.stem}`", "For", "State", "Python", "View"], rows)

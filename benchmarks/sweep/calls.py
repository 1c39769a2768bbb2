"""What to ask. One description serves every interface, as their names are the same."""

import csv
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tastesim
from benchmarks.commands import TOP_TEN_VIEW, remove, sizes_of
from benchmarks.ratings import evenly_by_size

SPARE_USER = "a spare user"
Chore = Callable[[tastesim.Database], object]


@dataclass(frozen=True)
class Call:
    command: str
    arguments: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    remark: str = ""
    view: tuple[str, ...] = ()  # a statement, and its values
    verb: str | None = "GET"  # None where HTTP has no such route
    in_python: Chore | None = None  # where the method is not called as the command is
    before: Chore | None = None  # untimed, before each run
    after: Chore | None = None

    @property
    def name(self) -> str:
        shown = [
            f"--{name} {value}" if name in ("method", "metric") else f"--{name}"
            for name, value in self.options.items()
        ]
        return f"`{' '.join([self.command, *shown])}`{self.remark}"


@dataclass(frozen=True)
class Case:
    """A user and an item, each with the next smaller one."""

    name: str
    user: str
    other_user: str
    item: str
    other_item: str


def cases(database: Path) -> tuple[Case, Case]:
    """The median user and item, and the heaviest user and the most-rated item."""
    sizes = [sizes_of(database, column) for column in ("user_name", "item_name")]
    users, items = (evenly_by_size(each, len(each)) for each in sizes)
    user, item = len(users) // 2, len(items) // 2
    return (
        Case("median", users[user], users[user - 1], items[item], items[item - 1]),
        Case("largest", users[-1], users[-2], items[-1], items[-2]),
    )


def questions(db: tastesim.Database, case: Case, *, trained: bool) -> Iterator[Call]:
    user, item = {"user": case.user}, {"item": case.item}
    users, items = {"a": case.user, "b": case.other_user}, {"a": case.item, "b": case.other_item}
    given = {row.item_name: row.rating for row in db.ratings(case.user)}
    yield Call("recommend", user, view=(TOP_TEN_VIEW, case.user))
    for method in ("nearest", "popular", *(["users"] if trained else [])):
        yield Call("recommend", user, {"method": method})
    yield Call("recommend", {"user": [case.user, case.other_user]}, remark=" for two")
    if given:
        yield Call("recommend", options={"given": given})
    head = [row.item_name for row in db.top(n=1000)]
    for options in ({"exclude": head[:10]}, {"recent": head[:3]}, {"only": head}, {"again": True}):
        yield Call("recommend", user, options)
    yield Call("recommend", user, {"discovery": 0.5})
    for listed in db.recommend(case.user, n=1):
        yield Call("explain", {**user, "item": listed.item_name})
    if given:
        yield Call("predict", user | item)
        yield Call("predict", user | item, {"method": "slope-one"})
    for metric in ("manhattan", "euclidean") if given else ():
        view = f"SELECT * FROM {metric}_distances WHERE user_name = ?"
        pair = f"{view} AND other_name = ?", *users.values()
        yield Call("distance", users, {"metric": metric}, view=pair)
        closest = f"{view} ORDER BY distance LIMIT 10", case.user
        yield Call("neighbors", user, {"metric": metric}, view=closest)
    yield Call("neighbors", user, {"metric": "pearson" if given else "jaccard"})
    yield Call("distance", items, {"items": True})
    yield Call("compare", users)
    similar = "SELECT * FROM similar_items WHERE item_name = ? AND rank <= 10"
    yield Call("similar", item, view=(similar, case.item))
    yield Call("similar", item, {"metric": "pearson" if given else "jaccard"})
    yield Call("ask", user)
    yield Call("ratings", user)
    yield Call("ratings", options=item)
    yield Call("search", {"text": case.item}, {"items": True})


def changes(db: tastesim.Database, case: Case) -> Iterator[Call]:
    """Each is undone after it is timed. `forget` erases a copy of the user."""
    theirs = [(SPARE_USER, r.item_name, r.rating) for r in db.ratings(case.user, n=10**9)]
    theirs = theirs or [(SPARE_USER, case.item, 5)]
    yield Call("forget", {"user": SPARE_USER}, verb="POST", before=lambda db: db.rate_many(theirs))
    yield Call(
        "merge",
        {"old": SPARE_USER, "new": f"{SPARE_USER} too"},
        verb="POST",
        before=lambda db: db.rate_many(theirs),
        after=lambda db: db.forget(f"{SPARE_USER} too"),
    )
    viewing = {"user": SPARE_USER, "item": case.item, "kind": "view"}
    yield Call("event", viewing, verb="POST", after=_erase_spare_user)
    yield Call("item", {"name": case.item}, {"tag": ["swept"]}, verb="POST")
    if not (unrated := db.recommend(case.user, method="popular", n=1)):
        return
    pair = {"user": case.user, "item": unrated[0].item_name}
    rate = Call("rate", {**pair, "rating": theirs[0][2]})
    unrate, hide, unhide = (Call(name, pair) for name in ("unrate", "hide", "unhide"))
    for do, undo in ((rate, unrate), (hide, unhide)):
        yield Call(do.command, do.arguments, verb="POST", after=in_python(undo))
        yield Call(undo.command, undo.arguments, verb="POST", before=in_python(do))


def _erase_spare_user(db: tastesim.Database) -> None:
    """Sooner than `forget`, which rebuilds the file."""
    db.sql(f"DELETE FROM users WHERE name = '{SPARE_USER}'", write=True)


def quick_jobs() -> Iterator[Call]:
    yield Call("top", view=("SELECT * FROM top_items WHERE rank <= 10",))
    yield Call("trending", view=("SELECT * FROM trending_items WHERE rank <= 10",))
    yield Call("kinds")
    yield Call("stats")
    yield Call("config")
    yield Call("sql", {"statement": "SELECT count(*) FROM users"}, verb=None)
    yield Call("upgrade", verb=None)


def scoring_jobs(database: Path) -> Iterator[Call]:
    pairs = database.with_name("pairs.csv")
    with closing(sqlite3.connect(database)) as connection, pairs.open("w", newline="") as file:
        query = "SELECT user_name, item_name FROM named_ratings ORDER BY user_name LIMIT 10000"
        rated = connection.execute(query).fetchall()
        csv.writer(file).writerows([("user", "item"), *rated])
    yield Call("recommend", options={"all": True}, in_python=lambda db: list(db.recommend_all()))
    if not rated:
        return
    yield Call(
        "predict",
        options={"pairs": pairs},
        remark=", up to 10,000",
        verb=None,
        in_python=lambda db: list(db.predict_pairs(pairs)),
    )


def training_jobs() -> Iterator[Call]:
    yield Call("train", verb="POST")
    yield Call("train", options={"predictor": True}, verb="POST")


def other_jobs(database: Path) -> Iterator[Call]:
    copy = database.with_name("copy")
    for command in ("export", "backup"):
        yield Call(command, {"target": copy}, verb=None, after=lambda _: remove(copy))
    yield Call("evaluate")
    yield Call("tune", verb="POST")


def in_python(call: Call) -> Chore:
    return call.in_python or (
        lambda db: getattr(db, call.command)(*call.arguments.values(), **call.options)
    )

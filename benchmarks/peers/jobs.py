"""The jobs that are timed or scored inside a worker. Each returns what it found, for JSON."""

import json
import random
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

from benchmarks.measures import LIST_LENGTH, mean_ndcg, rmse
from benchmarks.peers.system import Lists, System
from benchmarks.ratings import Split, liked_from, read_ratings, write_ratings
from benchmarks.timing import BenchmarkError, in_turns, seconds_of

Found = dict[str, Any]
PASSES = 5
MOST_SCORED = 2_000  # users; on a large catalogue, EASE takes 30 ms for each
BUDGET = 3  # seconds, after which a job is not repeated


def warm(system: System, folder: Path) -> Found:
    """The median over the sampled users of each one's median."""
    users, lists = _plan(folder)["sample"], {}

    def timed(user: int) -> float:
        return seconds_of(lambda: lists.update({user: system.top(user)}))

    system.load()
    system.top(users[0])
    passes = in_turns({"": lambda: [timed(user) for user in users]}, PASSES, BUDGET)[""]
    each = [median(seconds) for seconds in zip(*passes, strict=True)]
    return {"seconds": median(each), "mean": fmean(each), "ndcg": _ndcg(lists, users, folder)}


def fresh(system: System, folder: Path) -> Found:
    """Each user gives the highest rating to the first item of their list."""
    plan = _plan(folder)
    users, taken = plan["sample"], []
    system.load()
    for user in users:
        for item in system.top(user)[:1]:
            started = time.perf_counter()
            after = system.rate_then_top(user, item, plan["highest"])
            taken.append(time.perf_counter() - started)
            if item in after:
                raise BenchmarkError(f"The new rating is not reflected in user {user}'s list.")
        if sum(taken) > BUDGET:
            break
    return {"seconds": median(taken)}


def batch(system: System, folder: Path) -> Found:
    """The best time of the fastest route."""
    users, lists = _plan(folder)["users"], {}

    def timed(route: Callable[[], Lists]) -> float:
        return seconds_of(lambda: lists.update(route()))

    system.load()
    routes = {name: partial(timed, route) for name, route in system.batch_routes(users).items()}
    seconds, name = min((min(each), name) for name, each in in_turns(routes, 3, BUDGET).items())
    return {"seconds": seconds, "route": name, "ndcg": _ndcg(lists, users, folder)}


def wanted(system: System, folder: Path) -> Found:
    """The lists of only those users who are scored, or of a sample of them."""
    users = list(map(int, json.loads((folder / "wanted.json").read_text())))
    users = random.Random(0).sample(users, min(len(users), MOST_SCORED))
    system.load()
    return {"ndcg": _ndcg({user: system.top(user) for user in users}, users, folder)}


def liked(system: System, folder: Path) -> Found:
    """The lists of a model that saw only the liked ratings, less the other rated items."""
    train = read_ratings(folder / "train.csv")
    threshold = liked_from(rating for _, _, rating in train)
    rated = {(int(user), int(item)) for user, item, _ in train}
    likes = [row for row in train if row[2] >= threshold]
    others = Counter(int(user) for user, _, rating in train if rating < threshold)
    system.model = folder / "liked-model"
    system.build(write_ratings(folder / "liked.csv", likes))
    system.load()
    lists = {
        user: [i for i in system.top(user, LIST_LENGTH + others[user]) if (user, i) not in rated]
        for user in {int(user) for user, _, _ in likes}
    }
    return {"ndcg": _ndcg(lists, _plan(folder)["users"], folder)}


def predict(system: System, folder: Path) -> Found:
    from benchmarks.peers.with_surprise import predictions

    test = read_ratings(folder / "test.csv")
    found = predictions(folder / "train.csv", test)
    return {name: rmse(each, [rating for _, _, rating in test]) for name, each in found.items()}


def write_plan(folder: Path, split: Split, sample: list[str]) -> None:
    plan = {
        "users": sorted({int(user) for user, _, _ in split.train}),
        # Shuffled, so that a job which stops early has met users of all sizes.
        "sample": random.Random(0).sample([int(user) for user in sample], len(sample)),
        "highest": max(rating for _, _, rating in split.train),
    }
    (folder / "plan.json").write_text(json.dumps(plan))
    (folder / "wanted.json").write_text(json.dumps(split.wanted(), default=list))


def _plan(folder: Path) -> Any:
    return json.loads((folder / "plan.json").read_text())


def _ndcg(lists: Lists, users: list[int], folder: Path) -> float | None:
    likings = json.loads((folder / "wanted.json").read_text())
    scored = {user: set(likings[user]) for user in map(str, users) if user in likings}
    named = {str(user): list(map(str, items)) for user, items in lists.items()}
    return mean_ndcg(named, scored) if scored else None


JOBS = {job.__name__: job for job in (warm, fresh, batch, wanted, liked, predict)}

"""`tastesim serve` under readers and writers."""

import json
import random
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

import click

import tastesim
from benchmarks import report
from benchmarks.ratings import Rating, read_ratings
from benchmarks.report import duration
from benchmarks.speed import other_option
from benchmarks.timing import COUNT, FILE, Commands, in_turns, scratch, seconds_of

CLIENTS = (1, 4, 16)
WRITE_SHARE = 0.3
WARM_UP, TIMED = 50, 1_000


def request(connection: HTTPConnection, verb: str, route: str, values: Mapping[str, Any]) -> None:
    """Raises an HTTPException or an OSError unless the answer is 200."""
    if verb == "GET":
        connection.request(verb, f"/api/{route}?{urlencode(values)}")
    else:
        body = json.dumps(values).encode()
        connection.request(verb, f"/api/{route}", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    text = response.read()
    if response.status != 200:
        raise HTTPException(f"{route} answered {response.status}: {text.decode()}")


@dataclass(frozen=True)
class Exchange:
    seconds: float
    failed: bool
    written: Rating | None


@dataclass(frozen=True)
class Clients:
    users: list[str]
    items: list[str]
    ratings: list[float]

    def run(self, port: int, count: int, seconds: float, write_share: float = 0) -> list[Exchange]:
        """No two clients have a user in common, so each user's writes are in order."""
        until = time.monotonic() + seconds
        shares = [self.users[first::count] for first in range(min(count, len(self.users)))]
        with ThreadPoolExecutor(count) as threads:
            done = threads.map(lambda users: [*self._one(port, users, until, write_share)], shares)
            return [exchange for exchanges in done for exchange in exchanges]

    def _one(self, port: int, users: list[str], until: float, writes: float) -> Iterator[Exchange]:
        chance = random.Random(users[0])
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            while (started := time.monotonic()) < until:
                user, written, failed = chance.choice(users), None, False
                try:
                    if chance.random() < writes:
                        written = user, chance.choice(self.items), chance.choice(self.ratings)
                        values = dict(zip(("user", "item", "rating"), written, strict=True))
                        request(connection, "POST", "rate", values)
                    else:
                        request(connection, "GET", "recommend", {"user": user})
                except (OSError, HTTPException):
                    connection.close()
                    failed = True
                yield Exchange(time.monotonic() - started, failed, written)


def overhead(db: tastesim.Database, port: int, users: list[str]) -> None:
    """Each user is asked both ways, in alternating order, so that drift and caches favour none."""
    python: list[float] = []
    http: list[float] = []
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for turn, user in enumerate(random.Random(0).choices(users, k=WARM_UP + TIMED)):
            over_http = partial(request, connection, "GET", "recommend", {"user": user})
            in_python: partial[Any] = partial(db.recommend, user)
            ways = [(python, in_python), (http, over_http)]
            for taken, call in reversed(ways) if turn % 2 else ways:
                taken.append(seconds_of(call))
    added = [b - a for a, b in zip(python, http, strict=True)]
    medians = [duration(median(each[WARM_UP:])) for each in (python, http, added)]
    report.table(["One list in Python", "Over HTTP", "What HTTP adds"], [medians])


def throughput(clients: Clients, ports: Mapping[str, int], seconds: float) -> None:
    def per_second(port: int, count: int) -> float:
        exchanges = clients.run(port, count, seconds)
        if any(each.failed for each in exchanges):
            raise click.ClickException("A request for a list failed.")
        return len(exchanges) / seconds

    for port in ports.values():
        per_second(port, max(CLIENTS))  # this lets every worker read the model
    rows = []
    for count in CLIENTS:
        calls = {name: partial(per_second, port, count) for name, port in ports.items()}
        rows.append([count, *(f"{max(each):,.0f}" for each in in_turns(calls, 3, 60).values())])
    report.table(["Lists a second, by clients", *ports], rows)


def judge_load(db: tastesim.Database, exchanges: list[Exchange], seconds: float) -> None:
    rows = []
    for kind, is_write in (("Reads", False), ("Writes", True)):
        if taken := sorted(each.seconds for each in exchanges if bool(each.written) == is_write):
            marks = median(taken), taken[len(taken) * 99 // 100], taken[-1]
            rows.append([kind, f"{len(taken) / seconds:,.0f}", *map(duration, marks)])
    report.table(["Under load", "A second", "Median", "99th percentile", "Slowest"], rows)
    last = {e.written[:2]: e.written[2] for e in exchanges if e.written and not e.failed}
    lost = sum([row.rating for row in db.ratings(*pair)] != [last[pair]] for pair in last)
    failed = sum(each.failed for each in exchanges)
    report.paragraph(
        f"Failed requests: {failed} of {len(exchanges):,}. "
        f"Acknowledged writes lost: {lost} of {len(last):,} pairs."
    )
    if failed or lost:
        raise click.ClickException("A request failed, or a write was lost.")


@click.command()
@click.argument("ratings", type=FILE)
@other_option
@click.option("--seconds", type=COUNT, default=60, show_default=True, help="Of the load.")
@click.option("--workers", type=COUNT, default=1, show_default=True, help="Under the load.")
def server(ratings: Path, other: Path | None, seconds: int, workers: int) -> None:
    """Time the HTTP server, and check that it loses no write.

    RATINGS has the header user,item,rating. First one client's lists are timed against the Python
    call. Then 1, 4 and 16 clients ask for lists, the servers take turns, and the best run counts.
    Last, 16 clients read (70%) and write, the server is killed, and every write that it
    acknowledged must be stored.
    """
    report.hardware()
    users, items, values = zip(*read_ratings(ratings), strict=True)
    clients = Clients(sorted({*users}), sorted({*items}), sorted({*values}))
    with scratch() as folder:
        ours = Commands(folder / "ours.db")
        ours.import_anew(ratings, train=True)
        with ExitStack() as stack:
            ports = {
                "One process": stack.enter_context(ours.serving()),
                "`--workers 2`": stack.enter_context(ours.serving("--workers=2")),
            }
            if other:
                theirs = Commands(folder / "theirs.db", other)
                theirs.import_anew(ratings, train=True)
                ports["The other"] = stack.enter_context(theirs.serving())
            with tastesim.connect(ours.place) as db:
                overhead(db, ports["One process"], clients.users)
            throughput(clients, ports, seconds / 20)
        with ours.serving(f"--workers={workers}") as port:
            exchanges = clients.run(port, max(CLIENTS), seconds, WRITE_SHARE)
        with tastesim.connect(ours.place) as db:
            judge_load(db, exchanges, seconds)

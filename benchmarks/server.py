"""`tastesim serve` under readers and writers."""

import json
import os
import random
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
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
TRAININGS = 3
NEW_USERS, RATINGS_EACH, BATCH_PAUSE = 10, 20, 0.1  # of the batches that make a model due
PARTS = ("speed", "load", "trainings")
_FIELDS = ("user", "item", "rating")


def request(connection: HTTPConnection, verb: str, route: str, values: Mapping[str, Any]) -> bytes:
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
    return text


@dataclass(frozen=True)
class Exchange:
    seconds: float
    failed: bool
    written: Sequence[Rating]


def exchange(
    connection: HTTPConnection, route: str, values: Mapping[str, Any], written: Sequence[Rating]
) -> Exchange:
    started, failed = time.monotonic(), False
    try:
        request(connection, "POST" if written else "GET", route, values)
    except (OSError, HTTPException) as error:
        click.echo(f"A request failed: {error!r}", err=True)
        connection.close()
        failed = True
    return Exchange(time.monotonic() - started, failed, written)


def _named(rating: Rating) -> dict[str, Any]:
    return dict(zip(_FIELDS, rating, strict=True))


@dataclass(frozen=True)
class Clients:
    users: list[str]
    items: list[str]
    ratings: list[float]

    def run(
        self,
        port: int,
        count: int,
        seconds: float,
        write_share: float = 0,
        ended: threading.Event | None = None,
    ) -> list[Exchange]:
        """No two clients have a user in common, so each user's writes are in order."""
        until = time.monotonic() + seconds

        def one(users: list[str]) -> Iterator[Exchange]:
            chance = random.Random(users[0])
            with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
                while time.monotonic() < until and not (ended and ended.is_set()):
                    user = chance.choice(users)
                    if chance.random() < write_share:
                        rating = user, chance.choice(self.items), chance.choice(self.ratings)
                        yield exchange(connection, "rate", _named(rating), [rating])
                    else:
                        yield exchange(connection, "recommend", {"user": user}, [])

        shares = [self.users[first::count] for first in range(min(count, len(self.users)))]
        with ThreadPoolExecutor(count) as threads:
            done = threads.map(lambda users: [*one(users)], shares)
            return [each for exchanges in done for each in exchanges]

    def bring_on_trainings(self, port: int, seconds: float) -> tuple[int, list[Exchange]]:
        """Add new users whenever the model is not due. Returns how often it was then trained."""
        until, chance = time.monotonic() + seconds, random.Random(0)
        models: set[str] = set()
        exchanges: list[Exchange] = []
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
            while len(models) <= TRAININGS and time.monotonic() < until:
                health = json.loads(request(connection, "GET", "health", {}))
                models.add(health["trained_at"])
                if not health["model_due"]:
                    batch = [
                        (f"new {len(exchanges)}.{user}", item, chance.choice(self.ratings))
                        for user in range(NEW_USERS)
                        for item in chance.sample(self.items, min(RATINGS_EACH, len(self.items)))
                    ]
                    body = {"ratings": [*map(_named, batch)]}
                    exchanges.append(exchange(connection, "rate_many", body, batch))
                time.sleep(BATCH_PAUSE)
        return len(models) - 1, exchanges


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
    last = {row[:2]: row[2] for each in exchanges if not each.failed for row in each.written}
    stored = db.sql("SELECT user_name, item_name, rating FROM named_ratings")
    lost = len(last) - sum(last.get((user, item)) == rating for user, item, rating in stored)
    failed = sum(each.failed for each in exchanges)
    report.paragraph(
        f"Failed requests: {failed} of {len(exchanges):,}. "
        f"Acknowledged writes lost: {lost} of {len(last):,} pairs."
    )
    if failed or lost:
        raise click.ClickException("A request failed, or a write was lost.")


def compare_speed(
    ours: Commands, other: Path | None, ratings: Path, clients: Clients, seconds: float
) -> None:
    with ExitStack() as stack:
        ports = {
            "One process": stack.enter_context(ours.serving()),
            "`--workers 2`": stack.enter_context(ours.serving("--workers=2")),
        }
        if other:
            theirs = Commands(Path(ours.place).with_name("theirs.db"), other)
            theirs.import_anew(ratings, train=True)
            ports["The other"] = stack.enter_context(theirs.serving())
        with tastesim.connect(ours.place) as db:
            overhead(db, ports["One process"], clients.users)
        throughput(clients, ports, seconds)


def through_trainings(ours: Commands, clients: Clients, limit: float) -> None:
    ended = threading.Event()
    with ours.serving("--workers=2") as port, ThreadPoolExecutor(1) as thread:
        clients.run(port, max(CLIENTS), 5)  # The second worker starts, and both read the model.
        started = time.monotonic()
        steady = thread.submit(clients.run, port, 4, limit, WRITE_SHARE, ended)
        try:
            trainings, batches = clients.bring_on_trainings(port, limit)
        finally:
            ended.set()
        exchanges, seconds = steady.result() + batches, time.monotonic() - started
    report.paragraph(
        f"Automatic trainings: {trainings} in {duration(seconds)}. The machine's load average "
        f"was then {os.getloadavg()[0]:.1f}."
    )
    with tastesim.connect(ours.place) as db:
        judge_load(db, exchanges, seconds)
    if trainings < TRAININGS:
        raise click.ClickException(f"The server trained fewer than {TRAININGS} times.")


@click.command()
@click.argument("ratings", type=FILE)
@other_option
@click.option("--seconds", type=COUNT, default=60, show_default=True, help="Of the load.")
@click.option("--workers", type=COUNT, default=1, show_default=True, help="Under the load.")
@click.option("--part", "parts", type=click.Choice(PARTS), multiple=True, help="[default: all]")
def server(
    ratings: Path, other: Path | None, seconds: int, workers: int, parts: tuple[str, ...]
) -> None:
    """Time the HTTP server, and check that it loses no write.

    RATINGS has the header user,item,rating. In the part `speed`, one client's lists are timed
    against the Python call. Then 1, 4 and 16 clients ask for lists, the servers take turns, and
    the best run counts. In `load`, 16 clients read (70%) and write. In `trainings`, 4 do so on two
    workers, and a fifth adds batches of new users, until the server has trained three times by
    itself or ten times --seconds have passed. After each of those two the server is killed, and
    every write that it acknowledged must be stored.
    """
    report.hardware()
    parts = parts or PARTS
    users, items, values = zip(*read_ratings(ratings), strict=True)
    clients = Clients(sorted({*users}), sorted({*items}), sorted({*values}))
    with scratch() as folder:
        ours = Commands(folder / "ours.db")
        ours.import_anew(ratings, train=True)
        if "speed" in parts:
            compare_speed(ours, other, ratings, clients, seconds / 20)
        if "load" in parts:
            with ours.serving(f"--workers={workers}") as port:
                exchanges = clients.run(port, max(CLIENTS), seconds, WRITE_SHARE)
            with tastesim.connect(ours.place) as db:
                judge_load(db, exchanges, seconds)
        if "trainings" in parts:
            through_trainings(ours, clients, 10 * seconds)

"""Load `tastesim serve` with readers and writers, and time HTTP against the Python call.

    python benchmarks/load.py ratings.csv

Exits 1 on a response other than 200, or an acknowledged write that is not stored.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from statistics import median
from urllib.parse import urlencode, urlsplit

import tastesim

EVERY = 2**31
WRITE_SHARE = 0.3
WARM_UP, TIMED = 50, 1_000


@dataclass
class Tally:
    statuses: Counter[int] = field(default_factory=Counter)  # 0: no response
    seconds: dict[str, list[float]] = field(default_factory=lambda: {"read": [], "write": []})
    acknowledged: dict[tuple[str, str], float] = field(default_factory=dict)


@contextmanager
def served(path: Path) -> Iterator[int]:
    """The server's port. It is killed at the end, so that only what it had committed counts."""
    program = Path(sys.executable).with_name("tastesim")
    command = [str(program), "serve", "--db", str(path), "--port", "0", "--format", "json"]
    env = {**os.environ, "TASTESIM_TOKEN": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as server:
        try:
            assert server.stdout
            yield urlsplit(json.loads(server.stdout.readline())["results"][0]["url"]).port or 0
        finally:
            server.kill()


def request(connection: HTTPConnection, path: str, body: object = None) -> int:
    try:
        if body is None:
            connection.request("GET", path)
        else:
            headers = {"Content-Type": "application/json"}
            connection.request("POST", path, json.dumps(body).encode(), headers)
        response = connection.getresponse()
        response.read()
    except (OSError, HTTPException):
        connection.close()
        return 0
    return response.status


def overhead(db: tastesim.Database, port: int, users: list[str]) -> None:
    """Each user is asked both ways, in alternating order, so that drift and caches favour none."""
    times: dict[str, list[float]] = {"Python": [], "HTTP": []}
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        for turn, user in enumerate(random.Random(0).choices(users, k=WARM_UP + TIMED)):
            for way in sorted(times, reverse=bool(turn % 2)):
                start = time.perf_counter()
                if way == "Python":
                    db.recommend(user)
                elif request(connection, f"/api/recommend?{urlencode({'user': user})}") != 200:
                    sys.exit(f"The list of {user} failed.")
                times[way].append(1000 * (time.perf_counter() - start))
    python, http = (each[WARM_UP:] for each in times.values())
    extra = median(b - a for a, b in zip(python, http, strict=True))
    print(f"One client, median of {TIMED:,}: Python {median(python):.2f} ms, ", end="")
    print(f"HTTP {median(http):.2f} ms; HTTP adds {extra:.2f} ms")


def client(
    port: int, users: list[str], items: list[str], values: tuple[float, float], until: float
) -> Tally:
    """No other client has these users, so its last acknowledged write of a pair must stand."""
    tally, chance = Tally(), random.Random(users[0])
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        while (start := time.monotonic()) < until:
            user, item, rating = chance.choice(users), chance.choice(items), chance.choice(values)
            kind = "write" if chance.random() < WRITE_SHARE else "read"
            if kind == "write":
                body = {"user": user, "item": item, "rating": rating}
                status = request(connection, "/api/rate", body)
                if status == 200:
                    tally.acknowledged[user, item] = rating
            else:
                status = request(connection, f"/api/recommend?{urlencode({'user': user})}")
            tally.statuses[status] += 1
            tally.seconds[kind].append(time.monotonic() - start)
    return tally


def report(db: tastesim.Database, tallies: list[Tally], seconds: float) -> bool:
    for kind in ("read", "write"):
        if times := sorted(1000 * each for tally in tallies for each in tally.seconds[kind]):
            print(
                f"  {len(times):,} {kind}s ({len(times) / seconds:.0f} a second): median "
                f"{median(times):.0f} ms, 99th percentile {times[len(times) * 99 // 100]:.0f} ms"
            )
    statuses = sum((tally.statuses for tally in tallies), Counter[int]())
    written = {pair: rating for tally in tallies for pair, rating in tally.acknowledged.items()}
    lost = sum([row.rating for row in db.ratings(*p)] != [rating] for p, rating in written.items())
    server_errors = sum(count for status, count in statuses.items() if status >= 500)
    print(f"  5xx: {server_errors}; other failures: ", end="")
    print(statuses.total() - statuses[200] - server_errors)
    print(f"  Acknowledged writes lost: {lost} of {len(written):,} pairs")
    return not lost and statuses.keys() == {200}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ratings", type=Path)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "load.db")
        with tastesim.connect(path, create=True) as db:
            print(f"{db.import_ratings(options.ratings).added:,} ratings")
            db.train()
            users, items = ([m.name for m in db.search(items=i, n=EVERY)] for i in (False, True))
            values = db.scale().range or (1, 1)
        clients = min(options.clients, len(users))
        with served(path) as port:
            with tastesim.connect(path) as db:
                overhead(db, port, users)
            print(f"{clients} clients for {options.seconds:g} s:", flush=True)
            until = time.monotonic() + options.seconds
            with ThreadPoolExecutor(clients) as pool:
                shares = [users[first::clients] for first in range(clients)]
                tallies = list(pool.map(lambda s: client(port, s, items, values, until), shares))
        with tastesim.connect(path) as db:
            sys.exit(0 if report(db, tallies, options.seconds) else 1)


if __name__ == "__main__":
    main()

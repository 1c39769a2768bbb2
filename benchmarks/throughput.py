"""Count the lists that `tastesim serve` answers in a second, beside another installed version.

Each program imports and trains on its own copy. Clients on open connections then ask for random
users' lists, first for a while that does not count. The servers take turns, and the best counts.
"""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from benchmarks import commands, report
from benchmarks.ratings import ratings_file, read_ratings
from benchmarks.report import Target, times
from benchmarks.timing import BenchmarkError, in_turns, run_process

CLIENTS = (1, 4, 16)
SECONDS, RUNS = 3, 3
FACTOR = 3


def rate(port: int, users: list[str], clients: int) -> float:
    until = time.monotonic() + SECONDS

    def ask(seed: int) -> int:
        chance, answered = random.Random(seed), 0
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            while time.monotonic() < until:
                path = f"/api/recommend?{urlencode({'user': chance.choice(users)})}"
                connection.request("GET", path)
                response = connection.getresponse()
                if response.status != 200 or not response.read():
                    raise BenchmarkError(f"{path} answered {response.status}.")
                answered += 1
        return answered

    with ThreadPoolExecutor(clients) as threads:
        return sum(threads.map(ask, range(clients))) / SECONDS


def main() -> None:
    parser = report.parser_for("throughput", __doc__)
    parser.add_argument("ratings", type=ratings_file, metavar="RATINGS.csv")
    parser.add_argument("--other", type=Path, metavar="PROGRAM", help="another tastesim command")
    given = parser.parse_args()
    users = sorted({user for user, _, _ in read_ratings(given.ratings)})
    servers = {"One process": (commands.PROGRAM, ()), "Two": (commands.PROGRAM, ("--workers", "2"))}
    servers |= {"The other": (given.other, ())} if given.other else {}
    report.paragraph(report.hardware())
    with commands.scratch() as folder, ExitStack() as stack:
        ports = {}
        for number, (name, (program, options)) in enumerate(servers.items()):
            database = folder / f"{number}.db"
            run_process(program, "import", given.ratings, "--train", "--db", database)
            ports[name] = stack.enter_context(commands.serving(database, *options, program=program))
            rate(ports[name], users, max(CLIENTS))
        rates = {
            clients: in_turns(
                {name: partial(rate, port, users, clients) for name, port in ports.items()},
                RUNS,
                budget=60,
            )
            for clients in CLIENTS
        }
    rows = (
        [clients, *(f"{max(runs):,.0f}" for runs in r.values())] for clients, r in rates.items()
    )
    report.table(["Clients", *servers], rows)
    if given.other:
        gains = {n: max(r["One process"]) / max(r["The other"]) for n, r in rates.items()}
        report.verdicts(
            [Target(f"{n} clients", gain, FACTOR, times, True) for n, gain in gains.items()]
        )


if __name__ == "__main__":
    main()

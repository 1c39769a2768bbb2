"""`sync` on Online Retail as the example shop's tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import click

import tastesim
from benchmarks import report
from benchmarks.logs import data_argument
from benchmarks.results import new_database, postgres_option
from benchmarks.timing import COUNT, Commands, scratch, seconds_of
from examples.shop import orders
from examples.shop.__main__ import QUERIES
from examples.shop.tables import Tables, time_text
from tastesim.importing.import_options import LoadOptions
from tastesim.importing.sync.passes import Follower
from tastesim.progress import silent

CHANGES = {
    "One order line in 100 is cancelled": "DELETE FROM order_lines WHERE rowid % 100 = 0",
    "Every price and title changes": "UPDATE products SET price = price + 1, title = title || '!'",
    "A day's orders arrive": "INSERT INTO order_lines SELECT customer_id, code, quantity, price, "
    "datetime(ordered_at, '-1 minute') FROM order_lines "
    "WHERE ordered_at > datetime('now', '-1 day')",
    "Ten accounts are deleted": "DELETE FROM customers WHERE id BETWEEN 12352 AND 12361",
}


def multiply(tables: Tables, copies: int) -> None:
    """Each copy of the orders has customers of its own, and the same products."""
    [(last,)] = tables.run("SELECT max(rowid) FROM order_lines")
    for copy in range(1, copies):
        tables.run(
            "INSERT INTO order_lines SELECT customer_id + ?, code, quantity, price, ordered_at "
            "FROM order_lines WHERE rowid <= ?",
            copy * 100_000,
            last,
        )
    tables.run(
        "INSERT OR IGNORE INTO customers SELECT customer_id FROM order_lines WHERE customer_id"
    )


def beside_writes(db: tastesim.Database, job: Callable[[], object]) -> list[object]:
    """The job's result, and the slowest of the writes that are made every 50 ms meanwhile."""
    waits = [0.0]
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(job)
        while not wait([running], 0.05).done:
            waits.append(seconds_of(db.rate, "visitor", "22423", 1 + len(waits) % 5))
    return [running.result(), report.duration(max(waits))]


def order(tables: Tables, customer: int, code: str) -> None:
    tables.run("INSERT INTO order_lines VALUES (?, ?, 1, 1, ?)", customer, code, time_text())


def one_row(db: tastesim.Database, tables: Tables, customer: int) -> float:
    """What a watcher does each second, when there is one new row."""
    options = LoadOptions.of({"sync": True})
    follower = Follower(db.store, QUERIES, options)
    follower.complete_pass(options, silent)
    taken = []
    for _ in range(21):
        order(tables, customer, "22423")
        taken.append(seconds_of(follower.quick_pass, options, silent))
    return min(taken)


@contextmanager
def watching(commands: Commands) -> Iterator[None]:
    words = [str(Path(sys.executable).with_name("tastesim")), "sync", str(QUERIES), "--watch"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, env=os.environ | commands.env) as watcher:
        try:
            next(line for line in watcher.stderr or () if b"Read " in line)
            yield
        finally:
            watcher.terminate()


def order_to_list(db: tastesim.Database, tables: Tables, customer: int) -> float:
    """The customer buys their first recommendation, which then has to leave their list."""
    first, started = db.recommend(str(customer))[0].item_name, time.monotonic()
    order(tables, customer, first)
    while db.recommend(str(customer))[0].item_name == first:
        time.sleep(0.02)
    return time.monotonic() - started


def one_pass(commands: Commands) -> str:
    before = sum(os.times()[2:4])
    run = commands.run("sync", QUERIES, "--no-train")
    return f"{run}, {report.duration(sum(os.times()[2:4]) - before)} of processor time"


def live_with(db: tastesim.Database, tables: Tables, commands: Commands, customer: int) -> None:
    commands.run("config", "training", "manual")
    rows = [["Training", *beside_writes(db, partial(commands.run, "train"))]]
    for name, statement in CHANGES.items():
        tables.run(statement)
        rows.append([name, *beside_writes(db, partial(one_pass, commands))])
    report.table(["Beside another client", "Time and memory", "Its slowest write"], rows)
    with watching(commands):
        delays = [order_to_list(db, tables, customer) for _ in range(10)]
    marks = map(report.duration, (median(delays), max(delays)))
    report.paragraph("From an order to its list: {} as a rule, and {} at most.".format(*marks))


@click.command()
@data_argument
@click.option("--copies", multiple=True, type=COUNT, default=[1, 10], show_default=True)
@postgres_option
def sync(data: Path, copies: tuple[int, ...], postgres: str | None) -> None:
    """Follow the example shop's tables, filled with so many copies of Online Retail's orders.

    Each complete pass is a new process that does not train. With one copy, the tables then change
    beside a client that keeps writing, and a watcher runs while ten orders are placed.
    """
    report.hardware()
    for count in copies:
        with scratch() as folder, new_database(postgres) as db:
            tables = Tables(folder / "shop.db")
            os.environ["SHOP_FILE"] = str(tables.path)
            orders.fill(tables, orders.read(data / "online-retail/orders.csv.gz"))
            multiply(tables, count)
            [(lines, customer)] = tables.run("SELECT count(*), max(customer_id) FROM order_lines")
            commands = Commands(postgres or str(db.store.address()), schema=db.store.schema or "")
            rows = [[name, one_pass(commands)] for name in ("The first pass", "No change")]
            rows.append(["One new row", report.duration(one_row(db, tables, customer))])
            report.table([f"{lines:,} order lines", "Time and memory"], rows)
            if count == 1:
                live_with(db, tables, commands, customer)

"""Experiments on real orders, the report's time, and what recording costs a list."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import sqlalchemy as sa

import tastesim
from benchmarks import report
from benchmarks.logs import data_argument
from benchmarks.timing import scratch, seconds_of
from tastesim.shelves.lift import Lift, Sums, lift_of
from tastesim.storage.schema.tables import impressions

START = pd.Timestamp("2011-10-01")
LOOKS = [START + pd.Timedelta(days=days) for days in range(2, 61, 2)]

postgres_option = click.option(
    "--postgres", metavar="URL", help="Keep the data there, in a schema made for the run."
)


def lift_in(y: Any, x: Any, is_treated: Any) -> Lift:
    """What the report's SQL sums, in NumPy, which is quick enough for thousands of splits."""
    caps = (np.quantile(each[each > 0], 0.98, method="inverted_cdf") for each in (y, x))
    y, x = (np.clip(each, -cap, cap) for each, cap in zip((y, x), caps, strict=True))
    terms = np.array([np.ones_like(y), y > 0, y, x, y * y, x * y, x * x])
    return lift_of(*(Sums(*terms[:, arm].sum(1).tolist()) for arm in (is_treated, ~is_treated)))


def reported(orders: pd.DataFrame, arms: pd.Series) -> tastesim.ShelfResult:
    with tastesim.connect(":memory:", create=True) as db:
        db.import_ratings(
            orders.assign(item="order"), kind="purchase", value_col="paid", train=False
        )
        rows = (f"('home', '{arm}', '{user}', NULL, NULL, '{START}')" for user, arm in arms.items())
        db.sql(f"INSERT INTO named_impressions VALUES {', '.join(rows)}", write=True)
        return db.report()[0]


@click.command()
@data_argument
@click.option("--splits", default=1_000, show_default=True)
def experiments(data: Path, splits: int) -> None:
    """Split Online Retail's customers at random, and look every second day for 60 days.

    Refunds count against their customers. The first split also goes through `report`, whose range
    must be the same.
    """
    lines = pd.read_csv(data / "online-retail/orders.csv.gz", parse_dates=["InvoiceDate"])
    lines = lines.dropna(subset="CustomerID")
    lines = lines.assign(user=lines["CustomerID"].astype(int), time=lines["InvoiceDate"])
    lines["paid"] = lines["Quantity"] * lines["UnitPrice"]
    orders = lines.groupby(["user", "time"], as_index=False)["paid"].sum()

    def spent(when: pd.Series) -> Any:
        return orders["paid"].where(when, 0).groupby(orders["user"]).sum().to_numpy()

    earlier = spent(orders["time"] < START)
    since = [spent(orders["time"].between(START, look)) for look in LOOKS]
    treated = np.random.default_rng(0).random((splits, len(earlier))) < 0.5
    equal = [[lift_in(y, earlier, split) for y in since] for split in treated]
    raised = [lift_in(since[-1] * np.where(s, 1.3, 1), earlier, s) for s in treated]

    arms = pd.Series(np.where(treated[0], "treatment", "control"), orders["user"].unique())
    row = reported(orders[orders["time"] <= LOOKS[-1]], arms)
    ours, plain = np.array([(row.lift, row.low, row.high), equal[0][-1][:3]], float)
    np.testing.assert_allclose(ours, plain, atol=1e-6)

    false = np.mean([any(look.sign for look in looks) for looks in equal])
    halves = np.diff(np.array([looks[-1][1:3] for looks in equal], float)) / 2
    found = np.mean([each.sign > 0 for each in raised])
    report.table(
        [f"{len(earlier):,} customers, {splits:,} splits", "Measured", "Target"],
        [
            ["No difference, and a range ever leaves out 0", f"{false:.1%}", "At most 5%"],
            ["Half of the last range, median", f"±{np.median(halves):.1%}", "Within ±15%"],
            [
                "Spending raised by 30%, and the last verdict is better",
                f"{found:.1%}",
                "At least 95%",
            ],
        ],
    )


@contextmanager
def new_database(postgres: str | None) -> Iterator[tastesim.Database]:
    schema = postgres and f"tastesim_benchmark_{secrets.token_hex(8)}"
    with (
        scratch() as folder,
        tastesim.connect(postgres or folder / "shop.db", schema=schema, create=True) as db,
    ):
        try:
            yield db
        finally:
            if schema:
                with db.store.engine.begin() as connection:
                    connection.execute(sa.schema.DropSchema(schema, cascade=True))


def fill(db: tastesim.Database, rows: int) -> None:
    """Each user saw five lists of ten items, and bought four items, of which two were shown."""
    random, users = np.random.default_rng(0), rows // 50
    shown = random.integers(1, 2_001, (users, 50))
    bought = np.c_[shown[:, [5, 25]], random.integers(1, 2_001, (users, 2))]
    days = pd.Timestamp.now().normalize() - pd.to_timedelta([30, 28, 26, 24, 22], "D")
    log = {"user": np.repeat(np.arange(users), 4), "item": bought.ravel()}
    log |= {"time": np.tile(days[[1, 3, 0, 4]] - pd.Timedelta("1h"), users)}
    log |= {"paid": random.lognormal(3, 1, 4 * users).round(2)}
    db.import_ratings(pd.DataFrame(log), kind="purchase", value_col="paid", train=False)
    item_ids = {int(name): id_ for name, id_ in db.sql("SELECT name, id FROM items")}
    with db.store.writing() as connection, db.store.without_triggers(connection):
        for visit, day in enumerate(days):
            items = shown[:, 10 * visit : 10 * visit + 10].ravel().tolist()
            columns: dict[str, list[Any]] = {
                "shelf": ["home"] * len(items),
                "arm": (["treatment"] * 10 + ["control"] * 10) * (users // 2),
                "user_id": np.repeat(np.arange(1, users + 1), 10).tolist(),
                "item_id": [item_ids.get(item, 1) for item in items],
                "shown_at": [str(day)] * len(items),
            }
            db.store.insert_many(connection, impressions, columns)


def lists(db: tastesim.Database, **options: Any) -> tuple[float, float]:
    """The seconds that the caller waits, and the processor's until all rows are stored."""
    started = time.process_time()
    waited = sum(seconds_of(partial(db.recommend, str(user), **options)) for user in range(3_000))
    db.sql("SELECT 1")  # This first stores the rows that are waiting.
    return waited, time.process_time() - started


@click.command()
@click.option("--rows", multiple=True, type=int, default=[1_000_000, 10_000_000], show_default=True)
@postgres_option
def shelves(rows: tuple[int, ...], postgres: str | None) -> None:
    """Time `report` on so many impressions, and 3,000 trained lists with and without a shelf.

    The lists are timed in turns, at the first size.
    """
    report.hardware()
    for count in rows:
        with new_database(postgres) as db:
            fill(db, count)
            both = (report.duration(seconds_of(db.report, shelf)) for shelf in (None, "home"))
            report.paragraph(
                "Report on {:,} impressions: {}, and {} for one shelf by name.".format(count, *both)
            )
            if count == rows[0]:
                db.train()
                times = np.array([[lists(db), lists(db, shelf="mail")] for _ in range(5)])
                waited, worked = map(report.times, np.median(times[:, 1] / times[:, 0], axis=0))
                report.paragraph(
                    f"A recorded list takes {waited} as long, and with its storing {worked} this "
                    "process's processor time."
                )

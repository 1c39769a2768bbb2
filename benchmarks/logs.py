"""Public data sets as logs, oldest row first."""

import json
import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
import pandas as pd

import tastesim
from benchmarks.ratings import liked_from

data_argument = click.argument("data", type=click.Path(True, file_okay=False, path_type=Path))


@dataclass(frozen=True)
class Log:
    rows: pd.DataFrame  # user, item, time, and perhaps rating
    catalog: pd.DataFrame  # item, title, tags, and perhaps description and vector
    import_options: dict[str, Any]

    def is_liked(self) -> pd.Series:
        """For each row: it is an event, or a rating in the top quarter of the scale."""
        if "rating" not in self.rows:
            return pd.Series(True, self.rows.index)
        return self.rows["rating"] >= liked_from(self.rows["rating"])

    def store(
        self, db: tastesim.Database, rows: pd.DataFrame, items: pd.DataFrame, **options: Any
    ) -> None:
        """Import some of the rows and some of the catalogue. Either may be empty."""
        if len(rows):
            catalog = items if len(items) else None
            db.import_ratings(rows, catalog=catalog, **self.import_options, **options)
        elif len(items):
            db.import_catalog(items, **options)


def _log(rows: pd.DataFrame, catalog: pd.DataFrame, **import_options: Any) -> Log:
    """Rows of one time are shuffled, or the file's order would give away what came next."""
    order = list(range(len(rows)))
    random.Random(0).shuffle(order)
    in_time = rows.iloc[order].sort_values("time", kind="stable", ignore_index=True)
    return Log(in_time, catalog.fillna("").sort_values("item"), import_options)


def ordered_likes(folder: Path) -> Log:
    """An Amazon set or LastFM, as S³-Rec prepared them. They have an order, and no dates."""
    lines = pd.Series((folder / "sequences.txt").read_text().splitlines()).str.split()
    rows = pd.DataFrame({"user": lines.str[0], "item": lines.str[1:]}).explode("item")
    rows["time"] = 1_400_000_000 + rows.groupby("user").cumcount()
    numbers = json.loads((folder / "attributes.json").read_text())
    tags = ["|".join(f"a{number}" for number in each) for each in numbers.values()]
    return _log(rows, pd.DataFrame({"item": list(numbers), "title": "", "tags": tags}), likes=True)


def film_ratings(folder: Path) -> Log:
    """MovieLens or MovieTweetings."""

    def read(name: str, columns: list[str]) -> pd.DataFrame:
        options = {"names": columns, "dtype": str, "keep_default_na": False}
        if (path := folder / f"{name}.csv").exists():
            return pd.read_csv(path, header=0, **options)
        return pd.read_csv(folder / f"{name}.dat", sep="::", engine="python", **options)

    rows = read("ratings", ["user", "item", "rating", "time"])
    return _log(
        rows.astype({"rating": float, "time": int}), read("movies", ["item", "title", "tags"])
    )


def described_films(folder: Path) -> Log:
    """MovieLens, with the plots in overviews.csv."""
    log = film_ratings(folder)
    plots = pd.read_csv(folder / "overviews.csv", dtype=str).set_index("movieId")["overview"]
    return replace(
        log, catalog=log.catalog.assign(description=log.catalog["item"].map(plots).fillna(""))
    )


def shop_orders(folder: Path) -> Log:
    """Online Retail, less the guests' orders and the returns."""
    lines = pd.read_csv(folder / "orders.csv.gz", dtype=str, keep_default_na=False)
    lines = lines[(lines["CustomerID"] != "") & (lines["Quantity"].astype(int) > 0)]
    seconds = pd.to_datetime(lines["InvoiceDate"]).astype("datetime64[s]").astype(int)
    user = lines["CustomerID"].str.removesuffix(".0")
    rows = pd.DataFrame({"user": user, "item": lines["StockCode"], "time": seconds})
    catalog = pd.DataFrame({"item": rows["item"], "title": lines["Description"], "tags": ""})
    return _log(
        rows.drop_duplicates().sort_values(list(rows)),
        catalog.drop_duplicates("item", keep="last"),
        kind="purchase",
    )

"""Descriptions and vectors: what they cost, and what `--variety` does to a shop's lists."""

import csv
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np

import tastesim
from benchmarks import future, report
from benchmarks.growth import medians
from benchmarks.logs import data_argument, described_films, shop_orders
from benchmarks.ratings import lists_of, mean_ndcg
from benchmarks.report import duration, times
from benchmarks.timing import COUNT, Commands, compile_source, scratch

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WORDS, TOPICS, LENGTH = 200_000, 500, 2_000
BESTSELLERS = 100


def entry(number: int) -> dict[str, str]:
    """Words follow Zipf's law. A third of an item's are drawn in the order of its topic."""
    chance = np.random.default_rng(number)
    ranks = (WORDS ** chance.random(LENGTH // 3)).astype(int)
    ranks[::3] = (ranks[::3] + 397 * chance.integers(TOPICS)) % WORDS
    words = [f"w{rank:x}" for rank in ranks.tolist()]
    return {"title": " ".join(words[:15:3]), "description": " ".join(words)[:LENGTH]}


def write_catalog(path: Path, items: int) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["item", "title", "description"])
        writer.writeheader()
        writer.writerows({"item": f"i{number}", **entry(number)} for number in range(items))
    return path


@click.command()
@click.option("--items", type=COUNT, default=10_000, show_default=True, help="Of the smaller.")
def descriptions(items: int) -> None:
    """Time a generated catalogue of 2,000-character descriptions, and one ten times as large."""
    report.hardware()
    compile_source()
    sizes = items, 10 * items

    def add(db: tastesim.Database, run: int) -> None:
        given = entry(sizes[1] + run)
        db.item(f"new{run}", title=given["title"], description=given["description"])

    with scratch() as folder:
        files = [write_catalog(folder / f"{size}.csv", size) for size in sizes]
        places = [file.with_suffix(".db") for file in files]
        runs = [
            Commands(place).run("import", "--catalog", str(file))
            for file, place in zip(files, places, strict=True)
        ]
        with tastesim.connect(places[0]) as small, tastesim.connect(places[1]) as large:
            adding = [*medians({"s": partial(add, small), "l": partial(add, large)}).values()]
    rows: list[list[object]] = [
        ["`import --catalog`, which trains", *runs, times(runs[1].seconds / runs[0].seconds)],
        ["Adding one item", *map(duration, adding), times(adding[1] / adding[0])],
    ]
    report.table(["Job", *(f"{size:,} items" for size in sizes), "Growth"], rows)


@click.command()
@data_argument
@click.option(
    "--cache",
    type=click.Path(dir_okay=False, path_type=Path),
    default="film-vectors.npy",
    show_default=True,
    help="Where the vectors are kept. Making them takes minutes.",
)
def vectors(data: Path, cache: Path) -> None:
    """Score `future`'s movielens-text-new with vectors from all-MiniLM-L6-v2 as well.

    Unless the cache is there, it needs sentence-transformers, which downloads the model.
    """
    log = described_films(data / "ml-latest-small")
    films = log.catalog
    if not cache.exists():
        from sentence_transformers import SentenceTransformer  # type: ignore[import-not-found]

        tags = films["tags"].str.replace("|", ", ")
        texts = films["title"] + ". " + tags + ". " + films["description"]
        with cache.open("wb") as file:
            np.save(file, SentenceTransformer(MODEL).encode(texts.tolist()))
    task = future.new_items(replace(log, catalog=films.assign(vector=np.load(cache).tolist())))
    lists, training = future.with_tastesim(task)
    score = report.score(mean_ndcg(lists, task.wanted))
    report.table(["Task", "nDCG@10", "`train`"], [["With vectors", score, training]])


def shares_most_words(title: str, other: str) -> bool:
    ours, theirs = (set(re.findall(r"\w+", each.lower())) for each in (title, other))
    return 2 * len(ours & theirs) > len(ours)


@click.command()
@data_argument
def variety(data: Path) -> None:
    """Count the near copies among the neighbours of Online Retail's 100 bestsellers.

    A near copy has over half of the words of the bestseller's title. nDCG@10 is that of `future`'s
    retail-date.
    """
    task = future.after_a_date(shop_orders(data / "online-retail"))
    log, rows = task.known, []
    titles = log.catalog.set_index("item")["title"]
    best = log.rows.groupby("item")["user"].nunique().nlargest(BESTSELLERS).index
    with scratch() as folder, tastesim.connect(folder / "tastesim.db", create=True) as db:
        log.store(db, log.rows, log.catalog)
        for varied in (False, True):
            copies = sum(
                shares_most_words(titles[item], row.title or "")
                for item in best
                for row in db.similar(item, variety=varied)
            )
            score = mean_ndcg(lists_of(db, n=10, variety=varied), task.wanted)
            rows.append(["`--variety`" if varied else "Plain", copies, report.score(score)])
    report.table(["Lists", "Near copies", "nDCG@10"], rows)

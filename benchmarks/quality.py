"""Lists and predictions, scored against ratings that were held out at random."""

from pathlib import Path

import click

import tastesim
from benchmarks import report
from benchmarks.ratings import Split, lists_of, mean_ndcg, numbered, read_ratings, rmse
from benchmarks.timing import FILE, scratch

METHODS = ("popular", "users", "items")


def prediction_error(db: tastesim.Database, split: Split) -> float:
    rows = db.predict_pairs([(user, item) for user, item, _ in split.test])
    return rmse([row.predicted for row in rows], [rating for _, _, rating in split.test])


def measure(path: Path) -> list[str]:
    report.progress(path.stem)
    split = Split.of(numbered(read_ratings(path)))
    with scratch() as folder, tastesim.connect(folder / "tastesim.db", create=True) as db:
        db.import_ratings(split.train, train=False)
        untrained = prediction_error(db, split)
        db.train(predictor=True)
        scores = [mean_ndcg(lists_of(db, method=name), split.wanted()) for name in METHODS]
        scores += [untrained, prediction_error(db, split)]
    return [f"`{path.stem}`", *map(report.score, scores)]


@click.command()
@click.argument("ratings", type=FILE, nargs=-1, required=True)
def quality(ratings: tuple[Path, ...]) -> None:
    """Score lists and predictions, with every fifth rating held out.

    Each file has the header user,item,rating. nDCG@10 counts a held-out item as wanted if its
    rating is in the top quarter of the scale, and averages over the users who want one. RMSE is
    over all held-out ratings.
    """
    lists = [f"nDCG@10, `{method}`" for method in METHODS]
    report.table(["Ratings", *lists, "RMSE, untrained", "RMSE, trained"], map(measure, ratings))

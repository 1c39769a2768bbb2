"""Measure tastesim's lists and predictions through its commands, with every fifth rating held out.

nDCG@10 counts a held-out item as wanted if its rating is in the top quarter of the scale, and
averages over the users who want one. RMSE is over all held-out ratings.
"""

from collections.abc import Iterable
from pathlib import Path

from benchmarks import report
from benchmarks.commands import import_anew, lists_of, rows_of, scratch, tastesim
from benchmarks.measures import mean_ndcg, rmse
from benchmarks.ratings import Split, numbered, ratings_file, read_ratings, write_ratings

METHODS = ("popular", "users", "items")


def list_quality(
    database: Path, split: Split, methods: Iterable[str] = METHODS
) -> dict[str, float]:
    """nDCG@10 by method, on a trained database."""
    wanted = split.wanted()
    return {name: mean_ndcg(lists_of(database, "--method", name), wanted) for name in methods}


def prediction_errors(database: Path, split: Split) -> dict[str, float]:
    """RMSE before and after `train --predictor`, which this runs."""
    pairs = write_ratings(database.with_name("pairs.csv"), split.test)

    def error() -> float:
        rows = rows_of(database, "predict", "--pairs", pairs)
        return rmse([float(row["predicted"]) for row in rows], [r for _, _, r in split.test])

    untrained = error()
    tastesim(database, "train", "--predictor")
    return {"untrained": untrained, "trained": error()}


def measure(path: Path) -> list[str]:
    report.progress(path.stem)
    split = Split.of(numbered(read_ratings(path)))
    with scratch() as folder:
        database = folder / "tastesim.db"
        import_anew(database, write_ratings(folder / "train.csv", split.train))
        errors = prediction_errors(database, split)
        scores = list_quality(database, split)
    return [f"`{path.stem}`", *map(report.score, [*scores.values(), *errors.values()])]


def main() -> None:
    parser = report.parser_for("quality", __doc__)
    parser.add_argument("ratings", nargs="+", type=ratings_file, metavar="RATINGS.csv")
    rows = [measure(path) for path in parser.parse_args().ratings]
    lists = [f"nDCG@10, `{method}`" for method in METHODS]
    report.table(["Ratings", *lists, "RMSE, untrained", "RMSE, trained"], rows)


if __name__ == "__main__":
    main()

"""Commands that predict ratings, train models and measure them."""

from collections.abc import Callable
from typing import Any

import click

from tastesim.cli.command import Call, Decorator, command, options
from tastesim.cli.output import Output, output_of
from tastesim.cli.questions import metric_option
from tastesim.errors import OptionError
from tastesim.results import Answer

_file = click.Path(readable=False, allow_dash=True)
_holding_out = options(
    click.option("-n", default=10, show_default=True, metavar="N", help="How long each list is."),
    click.option(
        "--split",
        default="auto",
        metavar="HOW",
        help="What to hold out. A date: all from then on. next: each user's last item. time: their "
        "newest fifth. random: any fifth.  [default: auto, by date where times allow, else random]",
    ),
    click.option("--seed", default=0, show_default=True, help="Another seed, another split."),
    click.option(
        "--liked-from",
        type=float,
        metavar="RATING",
        help="The lowest rating that counts as liked.  [default: the top quarter of the range]",
    ),
)


def _reading(*roles: str) -> Decorator:
    return options(
        *(
            click.option(f"--{role}-col", metavar="COLUMN", help=f"The file's column of {role}s.")
            for role in roles
        ),
        click.option("--sheet", metavar="NAME", help="The workbook's sheet.  [default: the first]"),
        click.option("--encoding", metavar="NAME", help="The file's encoding.  [default: UTF-8]"),
    )


@command(
    "Questions",
    "predict Hailey Phoenix",
    "predict Hailey Phoenix --method slope-one",
    "predict --pairs pairs.csv --format csv",
    shows_sql=True,
)
@click.argument("user", required=False)
@click.argument("item", required=False)
@click.option("--pairs", type=_file, metavar="FILE", help="A file with user and item columns.")
@click.option(
    "--method",
    default="default",
    metavar="NAME",
    help="baseline, neighbors, trained or slope-one.  [default: trained if it is, else neighbors]",
)
@_reading("user", "item")
def predict(
    call: Call, user: str | None, item: str | None, pairs: str | None, method: str, **reading: Any
) -> Answer[Any]:
    """The rating that a user would give an item."""
    if pairs is not None and user is None:
        return call.db.predict_pairs(pairs, method=method, progress=call.progress, **reading)
    if pairs is not None or user is None or item is None:
        raise OptionError("Say what to predict, in one way: USER ITEM, or --pairs FILE.")
    for name, value in reading.items():
        if value is not None:
            raise OptionError(f"--{name.replace('_', '-')} applies only to --pairs. Leave it out.")
    return call.db.prediction(user, item, method=method)


@command("Models", "train", "train --predictor")
@click.option("--predictor", is_flag=True, help="Also train the model for predict.")
@click.option("--if-due", is_flag=True, help="End at once unless the model is due.")
def train(call: Call, **options: bool) -> Output:
    """Learn the model for better lists."""
    return output_of(call.db.train(**options, progress=call.progress))


@command(
    "Models",
    "evaluate",
    "evaluate --metric manhattan --metric euclidean",
    "evaluate --split 2011-11-01",
    "evaluate --test held-out.csv --lists theirs=lists.csv",
)
@click.option("--test", type=_file, metavar="FILE", help="Measure on this file's rows.")
@click.option(
    "--lists",
    multiple=True,
    metavar="NAME=FILE",
    help="With --test or --split DATE: also score these lists, of user_name and item_name, best "
    "first. Repeats.",
)
@click.option(
    "--method",
    multiple=True,
    metavar="NAME",
    help="A method of recommend or of predict, or trending. Repeats.  [default: all]",
)
@metric_option("For nearest. Repeats.", multiple=True)
@_holding_out
@_reading("user", "item", "rating")
def evaluate(call: Call, lists: tuple[str, ...], **given: Any) -> Output:
    """Measure the methods on rows that they have not seen."""
    files = dict(each.partition("=")[::2] for each in lists)
    if len(files) < len(lists) or not all(name and file for name, file in files.items()):
        raise OptionError("--lists takes NAME=FILE, as in als=lists.csv, and each NAME once.")
    return _measured(call.db.evaluate(lists=files, progress=call.progress, **given))


@command("Models", "tune", "tune --save")
@click.option("--save", is_flag=True, help="Store the best settings, and train with them.")
@_holding_out
def tune(call: Call, **given: Any) -> Output:
    """Search for better settings."""
    return _measured(call.db.tune(progress=call.progress, **given))


def _measured(answer: Answer[Any]) -> Output:
    """With figures that line up, so that rows can be compared."""
    formats: dict[str, Callable[[Any], str]] = {
        **dict.fromkeys(
            ("ndcg", "recall", "coverage", "rmse", "precision", "popularity"), "{:.4f}".format
        ),
        "seconds": "{:.1f}".format,
        "best": lambda is_best: "yes" if is_best else "",
    }
    return Output(answer, columns=answer.columns, formats=formats)

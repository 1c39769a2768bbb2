"""Commands that bring ratings in and out."""

import io
import os
import sys
from contextlib import closing
from typing import Any, cast

import click

from tastesim.cli.command import Call, command, options
from tastesim.cli.output import Output, output_of
from tastesim.cli.progress_bar import ProgressBar
from tastesim.errors import OptionError
from tastesim.text import printable

_ANY_PATH = click.Path(readable=False, allow_dash=True)  # for completion; the readers check it


@command("Start", "seed", "seed thrillers", creates=True)
@click.argument("sets", nargs=-1, metavar="[SET]...")
def seed(call: Call, sets: tuple[str, ...]) -> Output:
    """Load sample ratings to try things on.

    The sets are alt-rock and indonesian-pop, and thrillers on request. It is safe to repeat, and
    keeps a rating that you changed.
    """
    return output_of(call.db.seed(*sets))


_reading = options(
    click.option("--user", metavar="NAME", help="Whose ratings these are, for one person's file."),
    *(
        click.option(f"--{role}-col", metavar="COLUMN", help=f"The column of {what}.")
        for role, what in (
            ("user", "users: a header, or a number from 1"),
            ("item", "items"),
            ("rating", "ratings"),
            ("time", "dates"),
        )
    ),
    click.option(
        "--ignore-col",
        "ignore_cols",
        multiple=True,
        metavar="COLUMN",
        help="Leave this column out. Repeats.",
    ),
    click.option(
        "--users-in",
        type=click.Choice(["rows", "columns"], case_sensitive=False),
        help="Which way round a grid is.",
    ),
    click.option(
        "--missing", multiple=True, metavar="VALUE", help="A value that means unrated. Repeats."
    ),
    click.option("--likes", is_flag=True, help="Store 1 for each pair: purchases, stars, plays."),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet.  [default: the first]"),
    click.option("--encoding", metavar="NAME", help="The text's encoding.  [default: UTF-8]"),
    click.option("--skip-bad", is_flag=True, help="Leave out and report what cannot be read."),
    click.option("--query", metavar="SQL", help="Read this SELECT from a database URL."),
)
_storing = options(
    click.option(
        "--scale",
        nargs=2,
        type=float,
        metavar="LOW HIGH",
        help="The file's scale, which is converted to the database's.",
    ),
    click.option("--update", is_flag=True, help="Overwrite stored ratings that differ."),
    click.option("--sync", is_flag=True, help="Also remove stored ratings that the source lacks."),
    click.option("--prefix", metavar="TEXT", help="Put this before each user's name."),
    click.option("--train", is_flag=True, help="Then train, in less time than `train` takes."),
    click.option("--dry-run", is_flag=True, help="Report what would happen, and write nothing."),
)


@command(
    "Start",
    "import ratings.csv --catalog movies.csv",
    "import responses.xlsx --dry-run",
    "import letterboxd.zip --user Amy",
    'import sqlite:///shop.db --query "SELECT customer, product, stars FROM reviews" --sync',
    name="import",
    creates=lambda given: not given["dry_run"],
)
@click.argument("files", nargs=-1, type=_ANY_PATH, metavar="[FILE]...")
@click.option("--catalog", type=_ANY_PATH, metavar="FILE", help="Titles and tags for items.")
@_reading
@_storing
def import_(call: Call, files: tuple[str, ...], **given: Any) -> Output:
    """Read ratings from files, all or nothing.

    A file is a table with one rating in each row, a grid, a form's responses, or an export from
    Goodreads, Letterboxd or IMDb: as text, a workbook or JSON. - is standard input.
    """
    if given["train"]:  # the database needs one core meanwhile, and BLAS spins on all of its own
        os.environ.setdefault("OPENBLAS_NUM_THREADS", str(max((os.cpu_count() or 1) - 1, 1)))
    report = call.db.import_ratings(*files, **given, progress=call.progress)
    return output_of(report, *report.lines())


@command("Upkeep", "export ratings.csv", "export --format json", "export --grid grid.csv")
@click.argument("file", default="-", type=_ANY_PATH)
@click.option("--grid", is_flag=True, help="One row for each user, one column for each item.")
def export(call: Call, file: str, grid: bool) -> None:
    """Write the ratings as CSV, JSON or a grid.

    `import` reads each back. A FILE that ends in .json gets JSON. Without one, the ratings go to
    standard output.
    """
    progress_bar = cast(ProgressBar, call.progress)
    style: Any = None if call.format == "table" else call.format
    if grid and (style == "json" or file.lower().endswith(".json")):
        raise OptionError("A grid is written as CSV. Give either --grid or JSON.")
    style = "grid" if grid else style
    if file != "-":
        report = call.db.export(file, style, progress=call.progress)
        progress_bar.stop()
        print(report.message, file=sys.stderr)
        return
    on_terminal = sys.stdout.isatty()
    if on_terminal:
        progress_bar.stop()
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    with closing(call.db.export_text(style or "csv", progress=call.progress)) as pieces:
        for text in pieces:
            sys.stdout.write("\n".join(map(printable, text.split("\n"))) if on_terminal else text)

"""Commands that bring ratings in and out."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, cast

import click

from tastesim.cli.command import Call, Decorator, command, options
from tastesim.cli.output import COMMAND_LINE, Output, ProgressBar, flag, output_of
from tastesim.errors import OptionError
from tastesim.importing.import_options import IMPORT_OPTIONS
from tastesim.importing.read_options import ImportOption
from tastesim.messages import CommandTerm, hint, option, worded
from tastesim.progress import Progress
from tastesim.text import printable

_ANY_PATH = click.Path(readable=False, allow_dash=True)  # for completion; the readers check it


@command("Start", "seed", "seed thrillers", creates=True)
@click.argument("sets", nargs=-1, metavar="[SET]...")
def seed(call: Call, sets: tuple[str, ...]) -> Output:
    """Load sample ratings to try things on.

    The sets are alt-rock and indonesian-pop, and thrillers on request. It is safe to repeat, and
    keeps a rating that you changed.
    """
    report = call.db.seed(*sets)
    first = COMMAND_LINE.command(CommandTerm("recommend", (report.user,), ())).strip("`")
    return output_of(report, f"{report.message} Try: {first}")


def _as_click_option(declared: ImportOption) -> Decorator:
    settings: dict[str, Any] = {"is_flag": True}
    if declared.choices:
        settings = {"type": click.Choice(declared.choices, case_sensitive=False)}
    elif declared.metavar:
        settings = {"metavar": declared.metavar, "nargs": len(declared.metavar.split())}
    help_text = declared.help + (" Repeats." if declared.repeats else "")
    flags = flag(declared.name)
    if declared.metavar is None and declared.default is None:  # on, off, or left to tastesim
        flags, settings = f"{flags}/{flag('no_' + declared.name)}", {"default": None}
    return click.option(flags, declared.name, multiple=declared.repeats, help=help_text, **settings)


@command(
    "Start",
    "import ratings.csv --catalog movies.csv",
    "import responses.xlsx --dry-run",
    "import orders.csv --kind purchase",
    "import letterboxd.zip --user Amy",
    'import sqlite:///shop.db --query "SELECT customer, product, stars FROM reviews" --sync',
    name="import",
    creates=lambda given: not given["dry_run"],
)
@click.argument("files", nargs=-1, type=_ANY_PATH, metavar="[FILE]...")
@click.option("--catalog", type=_ANY_PATH, metavar="FILE", help="Titles, tags and attributes.")
@options(*map(_as_click_option, IMPORT_OPTIONS))
def import_(call: Call, files: tuple[str, ...], **given: Any) -> Output:
    """Read ratings or events from files, all or nothing.

    A file is a table with one rating or event in each row, a grid, a form's responses, or an export
    from Goodreads, Letterboxd or IMDb: as text, a workbook or JSON. - is standard input.
    """
    report = call.db.import_ratings(*files, **given, progress=call.progress)
    return output_of(report, *worded(report.lines(), COMMAND_LINE))


@command("Start", "sync", "sync shop.toml --watch", creates=lambda given: not given["dry_run"])
@click.argument("file", default="tastesim.toml", type=click.Path(readable=False))
@click.option("--watch", is_flag=True, help="Keep going, until Ctrl-C or SIGTERM.")
@options(*(_as_click_option(o) for o in IMPORT_OPTIONS if o.name in ("force", "train", "dry_run")))
def sync(call: Call, file: str, watch: bool, **given: Any) -> Output | None:
    """Follow an application's tables, by a file of queries.

    FILE is tastesim.toml unless you name another. It has the application's database as `source`,
    and any of the queries `users`, `catalog`, `ratings` and, below [events], one for each kind.
    """
    if watch:
        cast(ProgressBar, call.progress).stop()
        with logging_until_stopped() as progress:
            call.db.sync(file, watch=True, **given, progress=progress)
        return None
    report = call.db.sync(file, **given, progress=call.progress)
    return output_of(report, *worded(report.lines(), COMMAND_LINE))


@contextmanager
def logging_until_stopped() -> Iterator[Progress]:
    """Print tastesim's log on standard error, until Ctrl-C, SIGTERM or the end of a server.

    A library may swallow the signal's exception, so the `Progress` that it gives raises it again.
    """
    import logging
    import multiprocessing

    signals, server = list[int](), multiprocessing.parent_process()

    def stop(number: int, frame: object) -> None:
        signals.append(number)
        raise KeyboardInterrupt

    def progress(step: str, done: float | None) -> None:
        if signals or (server and not server.is_alive()):
            raise KeyboardInterrupt

    def in_own_words(record: logging.LogRecord) -> bool:
        record.msg = printable(worded(record.msg, COMMAND_LINE))
        return True

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("tastesim").setLevel(logging.INFO)
    logging.getLogger("tastesim").addFilter(in_own_words)
    for each in (signal.SIGTERM,) if server else (signal.SIGTERM, signal.SIGINT):
        signal.signal(each, stop)
    with suppress(KeyboardInterrupt):
        yield progress


@command("Upkeep", "export ratings.csv", "export --events events.csv", "export --catalog items.csv")
@click.argument("file", default="-", type=_ANY_PATH)
@click.option("--grid", is_flag=True, help="One row for each user, one column for each item.")
@click.option("--events", is_flag=True, help="Write the events, and not the ratings.")
@click.option("--catalog", is_flag=True, help="Write the items' titles, tags and attributes.")
def export(call: Call, file: str, grid: bool, **which: bool) -> None:
    """Write the ratings, events or catalogue as CSV or JSON.

    `import` reads each back. A FILE that ends in .json gets JSON. Without one, the text goes to
    standard output.
    """
    progress_bar = cast(ProgressBar, call.progress)
    style: Any = None if call.format == "table" else call.format
    if grid and (style == "json" or file.lower().endswith(".json")):
        raise OptionError(
            "A grid is written as CSV.", hint("give " + option("grid"), "ask for JSON")
        )
    style = "grid" if grid else style
    if file != "-":
        report = call.db.export(file, style, **which, progress=call.progress)
        progress_bar.stop()
        print(worded(report.message, COMMAND_LINE), file=sys.stderr)
        return
    on_terminal = sys.stdout.isatty()
    if on_terminal:
        progress_bar.stop()
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    with closing(call.db.export_text(style or "csv", **which, progress=call.progress)) as pieces:
        for text in pieces:
            sys.stdout.write("\n".join(map(printable, text.split("\n"))) if on_terminal else text)
    if pieces.note:
        progress_bar.stop()
        print(worded(pieces.note, COMMAND_LINE), file=sys.stderr)

"""What all commands share: the database, the format, errors and exit codes."""

from __future__ import annotations

import functools
import gc
import io
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn

import click

from tastesim import __version__, memory
from tastesim.cli.names import ask
from tastesim.cli.wording import COMMAND_LINE
from tastesim.errors import OptionError, TastesimError
from tastesim.messages import worded

if TYPE_CHECKING:
    from tastesim.cli.output import Output
    from tastesim.database import Database
    from tastesim.progress import Progress
    from tastesim.results import Answer

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]
_PASSWORD = re.compile(r"(://[^\s:/]*:)\S*(?=@)|(password=)[^\s&]+")
_NO_MEMORY = "The memory ran out. Free some, raise any limit on it, or ask for less."
SECTIONS = ("Start", "Questions", "Changes", "Models", "Upkeep")


def options(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda f, add: add(f), decorators[::-1], function)


_shared = options(
    click.option(
        "--db",
        type=click.Path(readable=False),
        metavar="PATH_OR_URL",
        help="The database.  [default: $TASTESIM_DB, else ./tastesim.db]",
    ),
    click.option(
        "--schema", metavar="NAME", help="The schema, on PostgreSQL.  [default: $TASTESIM_SCHEMA]"
    ),
    click.option(
        "--format",
        type=click.Choice(["table", "csv", "json"], case_sensitive=False),
        help="How to print the answer.  [default: table]",
    ),
)


class SectionCommand(click.Command):
    def __init__(self, *arguments: Any, section: str, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.section = section


class Sectioned(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section in SECTIONS:
            rows = [
                (f"{name:<9}", each.get_short_help_str(70))
                for name, each in self.commands.items()
                if isinstance(each, SectionCommand) and each.section == section
            ]
            if rows:
                with formatter.section(section):
                    formatter.write_dl(rows)


@click.group(
    "tastesim",
    cls=Sectioned,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExample:\n  tastesim seed\n  tastesim recommend Hailey",
)
@click.version_option(__version__, prog_name="tastesim")
@_shared
def cli(**_: str | None) -> None:
    """A recommender that lives in a SQL database."""


@dataclass(frozen=True)
class Call:
    place: str
    schema: str | None
    creates: bool
    progress: Progress
    format: str
    cleanup: ExitStack

    @functools.cached_property
    def db(self) -> Database:
        return self.database()

    def database(self, **opening: Any) -> Database:
        """The database, closed when the command ends. `opening` is as for `connect`."""
        from tastesim.database import Database

        database = Database(self.place, schema=self.schema, create=self.creates, **opening)
        return self.cleanup.enter_context(database)


def command(
    section: str,
    *examples: str,
    name: str | None = None,
    creates: bool | Callable[[dict[str, Any]], bool] = False,
    shows_sql: bool = False,
    negative_numbers: bool = False,
) -> Callable[[Callable[..., Answer[Any] | Output | None]], click.Command]:
    """Make a command of a function that takes a `Call` and its own options, and returns an answer.

    `creates` says whether it may create the database, perhaps going by its options.
    """

    def register(function: Callable[..., Answer[Any] | Output | None]) -> click.Command:
        def run(show_sql: bool = False, **given: Any) -> None:
            from tastesim.cli import output, progress_bar

            outer = click.get_current_context().find_root().params
            db, schema, style = (
                outer.get(key) if (value := given.pop(key)) is None else value
                for key in ("db", "schema", "format")
            )
            place = (os.environ.get("TASTESIM_DB") or "tastesim.db") if db is None else db
            if place.startswith("postgres"):
                schema = schema or os.environ.get("TASTESIM_SCHEMA")
            create = creates(given) if callable(creates) else creates
            with ExitStack() as cleanup, progress_bar.ProgressBar() as progress:
                call = Call(place, schema, create, progress, style or "table", cleanup)
                is_question = section == "Questions"
                result = ask(function, call, given) if is_question else function(call, **given)
                if result is not None:
                    output.show(result, "sql" if show_sql else style or "table", progress)

        made = _shared(run)
        if shows_sql:
            help_text = "Print the statement behind the answer, and not the answer."
            made = click.option("--show-sql", is_flag=True, help=help_text)(made)
        return cli.command(
            name or function.__name__,
            cls=SectionCommand,
            section=section,
            params=click.command()(function).params,
            help=function.__doc__,
            epilog="\b\nExample:\n" + "\n".join(f"  tastesim {line}" for line in examples),
            context_settings={"ignore_unknown_options": negative_numbers},
        )(made)

    return register


@contextmanager
def _interruptible() -> Iterator[None]:
    """Compiled libraries report Ctrl-C as errors of their own, so note it as it comes."""
    presses = []

    def note(number: int, frame: object) -> NoReturn:
        presses.append(number)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, note)
    try:
        yield
    except Exception as error:
        if presses:
            raise KeyboardInterrupt from error
        raise


def main() -> None:
    gc.set_threshold(100_000)  # importing libraries makes many objects and no garbage
    if memory.is_limited():
        sys.meta_path.insert(0, memory.RoomCheck)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, as with >&-
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with _interruptible():
            # On Windows, Click would take the $$ or the * in a name for a variable or for files.
            code = cli.main(prog_name="tastesim", standalone_mode=False, windows_expand_args=False)
            sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        hint = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
        _fail(" ".join(error.format_message().split("\n")) + hint, 2)
    except (click.Abort, KeyboardInterrupt):
        _fail("Stopped. Nothing unfinished was stored.", 130)
    except TastesimError as error:
        _fail(worded(error.message, COMMAND_LINE), 2 if isinstance(error, OptionError) else 1)
    except MemoryError:
        _fail(_NO_MEMORY, 1)
    except RuntimeError:  # as for a thread that finds no room for its stack
        if not memory.is_limited():
            raise
        _fail(_NO_MEMORY, 1)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python flushes again as it exits
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        _fail(f"{error.strerror or error}. Check the disk and the paths, then try again.", 1)
    gc.freeze()  # or Python searches them all once more as it exits
    sys.exit(code)


def _fail(message: str, code: int) -> NoReturn:
    message = _PASSWORD.sub(r"\1\2***", message)  # Click repeats a stray argument, a URL too
    from tastesim.cli.output import for_reading

    with suppress(OSError):
        print(for_reading(f"Error: {message}", sys.stderr), file=sys.stderr)
    sys.exit(code)

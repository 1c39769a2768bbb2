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
from tastesim.cli.output import COMMAND_LINE, Output, ProgressBar, for_reading, show
from tastesim.errors import OptionError, TastesimError, UnknownNameError
from tastesim.messages import worded

if TYPE_CHECKING:
    from tastesim.database import Database
    from tastesim.progress import Progress
    from tastesim.results import Answer

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]
_PASSWORD = re.compile(r"(://[^\s:/]*:)\S*(?=@)|(password=)[^\s&]+")
SECTIONS = ("Start", "Questions", "Changes", "Models", "Results", "Upkeep")

# The parameters of questions that hold names. With --items, `a` and `b` name items.
_USERS = ("user", "users")
_ITEMS = ("item", "exclude", "only", "recent", "given")
_EITHER = ("a", "b")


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
    """One run of a command."""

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
            outer = click.get_current_context().find_root().params
            db, schema, style = (
                outer.get(key) if (value := given.pop(key)) is None else value
                for key in ("db", "schema", "format")
            )
            place = (os.environ.get("TASTESIM_DB") or "tastesim.db") if db is None else db
            if place.startswith("postgres"):
                schema = schema or os.environ.get("TASTESIM_SCHEMA")
            create = creates(given) if callable(creates) else creates
            with ExitStack() as cleanup, ProgressBar() as progress:
                call = Call(place, schema, create, progress, style or "table", cleanup)
                is_question = section == "Questions"
                result = _ask(function, call, given) if is_question else function(call, **given)
                if result is not None:
                    show(result, "sql" if show_sql else style or "table", progress)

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


def _ask(question: Function, call: Call, given: dict[str, Any]) -> Any:
    """If a name is unknown, ask once more with the stored names that the person probably meant.

    Python and HTTP take only exact names.
    """
    try:
        return question(call, **given)
    except UnknownNameError:
        meant = {key: _resolved(call, given, key) for key in given}
        if meant == given:
            raise
    return question(call, **meant)


def _resolved(call: Call, given: dict[str, Any], key: str) -> Any:
    value = given[key]
    if not value or key not in (*_USERS, *_ITEMS, *_EITHER):
        return value
    has_ratings = key == "given" or (key == "users" and given.get("given"))  # --given A=1 B=2
    is_item = key in _ITEMS or has_ratings or (key in _EITHER and given.get("items"))

    def resolved(text: str) -> str:
        name, sign, rating = text.rpartition("=") if has_ratings else (text, "", "")
        try:
            found = call.db.resolve(name, items=bool(is_item)) if name else None
        except UnknownNameError:  # the question knows whether that is an error
            return text
        if found is None or found.note is None:
            return text
        print(for_reading(found.note, sys.stderr), file=sys.stderr)
        return found.name + sign + rating

    return resolved(value) if isinstance(value, str) else tuple(map(resolved, value))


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
    gc.set_threshold(500_000)  # collect seldom, since imports make many objects that stay
    # NumPy's idle threads would spin for a tenth of a second, and take a core from the database.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # They now wait for 2**18 cycles.
    if memory.is_limited():
        sys.meta_path.insert(0, memory.RoomCheck)
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, as with >&-
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with _interruptible(), memory.room_for():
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
    except OSError as error:
        # Python flushes stdout again as it exits, which would fail in the same way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        _fail(f"{error.strerror or error}. Check the disk and the paths, then try again.", 1)
    gc.freeze()  # skip the garbage collection that Python would run as it exits
    sys.exit(code)


def _fail(message: str, code: int) -> NoReturn:
    # Click's errors repeat a stray argument, which may be a URL with a password in it.
    message = _PASSWORD.sub(r"\1\2***", message)
    with suppress(OSError):
        print(for_reading(f"Error: {message}", sys.stderr), file=sys.stderr)
    sys.exit(code)

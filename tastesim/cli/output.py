"""What the terminal shows: rows on stdout, and notes and progress on stderr."""

import io
import shlex
import shutil
import sys
import textwrap
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, TextIO

from tastesim.formats import as_text, write_csv, write_json
from tastesim.messages import CommandTerm, OptionTerm, Wording, worded
from tastesim.results import Answer, Rows
from tastesim.text import printable

if TYPE_CHECKING:
    import rich.progress

SHOWN_AFTER = 0.7  # seconds before the progress bar appears
RICH_UP_TO = 300  # rows; rich lays out only a few hundred a second
_ALIGNED_BY = 5_000  # the first rows, which decide the columns' widths
_WRAPPED_TO = 10  # characters; a column of text is never made narrower

_COMMANDS = {
    "import_ratings": "import",
    "import_catalog": "import --catalog",
    "recommend_all": "recommend --all",
    "recommend_into": "recommend --all --into",
    "predict_pairs": "predict --pairs",
    "rate_many": "rate",
    "event_many": "event",
}
"""Commands that are not named as their `Database` method is."""

_REPEATED = ("ignore_cols", "keep_cols", "words")
"""Options that are given once for each value."""


def flag(name: str) -> str:
    """The option for a Python keyword."""
    return "-n" if name == "n" else "--" + name.replace("_cols", "_col").replace("_", "-")


class CommandLineWording(Wording):
    """The command line's words for the options and commands that messages refer to."""

    def option(self, term: OptionTerm) -> str | None:
        if term.name == "create":  # only Python has this option
            return None
        values = (_typed(value) for value in term.values if value is not True)
        if term.name in _REPEATED and term.values:
            return " ".join(f"{flag(term.name)} {value}" for value in values)
        return " ".join([flag(term.name), *values])

    def command(self, term: CommandTerm) -> str:
        words = [*map(_typed, term.arguments), *filter(None, map(self.option, term.options))]
        return f"`{' '.join(['tastesim', _COMMANDS.get(term.name, term.name), *words])}`"


def _typed(value: object) -> str:
    text = str(value)
    if type(value) is not str or shlex.quote(text) == text:
        return text
    # Every shell takes double quotes, as long as they hold nothing that one would expand.
    return shlex.quote(text) if set(text) & set('"$`\\!') else f'"{text}"'


COMMAND_LINE = CommandLineWording()


class ProgressBar:
    """A `Progress`. A command that reports no steps still gets a spinner."""

    def __init__(self) -> None:
        self._step: tuple[str, float | None] = ("Working", None)
        self._display: rich.progress.Progress | None = None
        self._timer = threading.Timer(SHOWN_AFTER, self._start)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._timer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __call__(self, step: str, done: float | None) -> None:
        self._step = (step, done)
        if display := self._display:
            task = display.tasks[0]
            task.total = None if done is None else 1
            display.update(task.id, description=printable(step), completed=done or 0)

    def stop(self) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._display:
            self._display.stop()
            self._display = None

    def _start(self) -> None:
        from rich import console, progress

        display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        display.add_task("", total=None)
        display.start()
        self._display = display
        self(*self._step)


@dataclass(frozen=True)
class Output:
    """An answer that reads better, for people, as lines of text or with a part of its columns."""

    answer: Answer[Any]
    lines: Sequence[str] = ()
    columns: Sequence[str] = ()
    headers: Mapping[str, str] = field(default_factory=dict)
    formats: Mapping[str, Callable[[Any], str]] = field(default_factory=dict)


def output_of(report: Any, *lines: str) -> Output:
    """One record, told in `lines` or else in its own `message`."""
    return Output(Rows.of(worded(report, COMMAND_LINE)), lines or [report.message])


def show(result: Answer[Any] | Output, style: str, progress_bar: ProgressBar) -> None:
    told = result if isinstance(result, Output) else Output(result, columns=result.columns)
    answer, on_terminal = told.answer, sys.stdout.isatty()

    def write(text: str) -> None:
        if on_terminal:
            progress_bar.stop()
            text = "\n".join(map(printable, text.split("\n")))
        sys.stdout.write(text)

    if style != "table" and not on_terminal and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    if style == "sql":
        write(answer.sql.rstrip("; \n") + ";\n")
        return
    if style == "json":
        write_json(write, answer)
    elif style == "csv":
        write_csv(write, answer.columns, answer.values())
    else:
        if told.columns:
            _table(told, write, progress_bar)
        for line in told.lines:
            write(for_reading(line, sys.stdout) + "\n")
    progress_bar.stop()
    if answer.note:
        sys.stdout.flush()
        print(for_reading(answer.note, sys.stderr), file=sys.stderr)


def for_reading(line: str, stream: TextIO) -> str:
    """On a terminal, a long line breaks between words."""
    line, width = printable(worded(line, COMMAND_LINE)), shutil.get_terminal_size().columns
    if len(line) <= width or not stream.isatty():
        return line
    return textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False)


def shown(value: Any) -> str:
    """A value as people read it."""
    if isinstance(value, float):
        value += 0.0  # a product such as 0 * -1 is -0.0
        return f"{value:.4f}".rstrip("0").rstrip(".") if 1 <= abs(value) < 1e16 else f"{value:.4g}"
    return "-" if value is None else printable(as_text(value))


def _table(told: Output, write: Callable[[str], None], progress_bar: ProgressBar) -> None:
    rows = told.answer.values()
    head = list(islice(rows, _ALIGNED_BY))
    if not head:
        return
    places = [
        place
        for place, name in enumerate(told.answer.columns)
        if name in told.columns and (name != "title" or any(row[place] for row in head))
    ]
    names = [told.answer.columns[place] for place in places]
    headers = [printable(told.headers.get(name, name)) for name in names]
    numeric = [all(isinstance(row[p], int | float | None) for row in head) for p in places]
    writers = [(p, told.formats.get(name, shown)) for p, name in zip(places, names, strict=True)]
    cells = (
        ["-" if row[place] is None else text_of(row[place]) for place, text_of in writers]
        for row in chain(head, rows)
    )
    first = [headers, *islice(cells, _ALIGNED_BY)]
    widths = [max(map(len, column)) for column in zip(*first, strict=True)]
    # Rich cuts off what it cannot wrap into the window.
    narrowest = [w if r else min(w, _WRAPPED_TO) for r, w in zip(numeric, widths, strict=True)]
    fits = sum(narrowest) + 2 * (len(widths) - 1) <= shutil.get_terminal_size().columns
    if sys.stdout.isatty() and len(head) <= RICH_UP_TO and fits:
        progress_bar.stop()
        _rich_table(headers, numeric, first[1:])
        return
    # In a pipe no cell is wrapped, so that grep finds a whole row.
    layout = "  ".join(f"{{:{'>' if r else '<'}{w}}}" for r, w in zip(numeric, widths, strict=True))
    for line in chain(first, cells):
        write(layout.format(*line).rstrip() + "\n")


def _rich_table(headers: list[str], numeric: list[bool], cells: list[list[str]]) -> None:
    from rich import box, console, table, text

    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for header, is_number in zip(headers, numeric, strict=True):
        side: Any = "right" if is_number else "left"
        grid.add_column(text.Text(header), justify=side, no_wrap=is_number, overflow="fold")
    for line in cells:
        grid.add_row(*map(text.Text, line))
    console.Console().print(grid)

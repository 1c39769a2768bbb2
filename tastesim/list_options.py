"""One record for each option of a list.

The command's option, the Python keyword, the HTTP parameter and the page's control all come from
the record. Each is a key of a `TypedDict`, so that type checkers know the keyword too. A filter
also has a function of its name in `recommend/filters.py`. Nothing here is slow to import.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from textwrap import fill
from typing import Annotated, Any, TypedDict, TypeVar, get_args

from tastesim.errors import OptionError
from tastesim.messages import hint, option
from tastesim.options import MAX_NAMES, MAX_TAGS, METHODS, Names, names_in, whole_number
from tastesim.text import quoted

MAX_RECENT = 1_000
MAX_CAPS = 5
Function = TypeVar("Function", bound=Callable[..., Any])
TRENDING_DAYS = 7


@dataclass(frozen=True)
class Option:
    """How an option is shown and checked.

    Attributes:
        label: What a form calls it.
        help: A sentence for `--help`, docstrings and OpenAPI.
        metavar: What stands for its value in `--help`.
        kind: `str`, `int`, `float` for a share from 0 to 1, or `bool` for a switch.
        default: Its value where it is not given. For `only` that is None, as no items is a value.
        most: If it repeats, how often at most. Its value is then a tuple of text.
        least: The smallest `int`.
        choices: The values to offer.
    """

    label: str
    help: str
    metavar: str | None = None
    kind: type = str
    default: Any = None
    most: int = 0
    least: int = 1
    choices: tuple[str, ...] = ()
    name: str = ""

    def checked(self, value: Any) -> Any:
        if self.most:
            if isinstance(value, Mapping) and self.name == "max_per":  # {"brand": 2}
                value = [f"{name}={count}" for name, count in value.items()]
            return names_in(value, self.name, self.most)
        if self.kind is int:
            return whole_number(value, self.name, self.least)
        if self.kind is float and not (isinstance(value, int | float) and 0 <= value <= 1):
            raise OptionError(option(self.name) + " must be a number from 0 to 1.")
        if self.kind is bool and value not in (True, False):
            raise OptionError(option(self.name) + " must be True or False.")
        if self.kind is str and not isinstance(value, str):
            raise OptionError(option(self.name) + " must be text.")
        return self.kind(value)


def _repeating(label: str, text: str, metavar: str, most: int) -> Option:
    return Option(label, f"{text} Repeats.", metavar, default=(), most=most)


def _switch(label: str, text: str) -> Option:
    return Option(label, text, kind=bool, default=False)


class PageOptions(TypedDict, total=False):
    n: Annotated[int, Option("Rows", "How many rows.", "N", int, 10)]
    offset: Annotated[int, Option("Skip", "Skip this many rows first.", "N", int, 0, least=0)]


class MetricOptions(TypedDict, total=False):
    metric: Annotated[str | None, Option("Distance", "How closeness is measured.", "M")]
    min_shared: Annotated[
        int | None,
        Option("In common", "Count as close only those with N or more in common.", "N", int),
    ]


class MethodOptions(MetricOptions, total=False):
    method: Annotated[
        str,
        Option(
            "Method",
            "auto is nearest below 100 ratings, else items if trained, else users.",
            default="auto",
            choices=METHODS,
        ),
    ]
    k: Annotated[int | None, Option("Neighbours", "How many neighbours nearest asks.", "K", int)]


class FilterOptions(TypedDict, total=False):
    tag: Annotated[Names | None, _repeating("Tag", "Only items with this tag.", "T", MAX_TAGS)]
    any_tag: Annotated[
        Names | None,
        _repeating("Any tag", "Only items with at least one of these tags.", "T", MAX_TAGS),
    ]
    not_tag: Annotated[
        Names | None, _repeating("Without tag", "Leave out items with this tag.", "T", MAX_TAGS)
    ]
    exclude: Annotated[
        Names | None, _repeating("Leave out", "Leave this item out.", "ITEM", MAX_NAMES)
    ]
    where: Annotated[
        str | Iterable[str] | None,
        _repeating("Where", 'Only items whose attribute fits, as in "price<3".', "TEST", MAX_TAGS),
    ]
    only: Annotated[
        Names | None,
        Option(
            "Only", "Rank just these items, consumed or new too. Repeats.", "ITEM", most=MAX_NAMES
        ),
    ]
    max_per: Annotated[
        str | Iterable[str] | Mapping[str, int] | None,
        _repeating("At most", "At most N rows for each value, as in brand=2.", "NAME=N", MAX_CAPS),
    ]
    variety: Annotated[
        bool, _switch("Variety", "List only the best of items that are nearly the same.")
    ]
    ignore_unknown: Annotated[
        bool,
        _switch("Ignore unknown", "Pass over unknown items, and take an unknown user for new."),
    ]


class ListOptions(FilterOptions, PageOptions, total=False):
    """What every list of items takes."""


class TrendingOptions(ListOptions, total=False):
    """What `trending` takes."""

    days: Annotated[
        int, Option("Days", "How far back from the newest data to look.", "N", int, TRENDING_DAYS)
    ]


class NeighborOptions(MetricOptions, PageOptions, total=False):
    """What `neighbors` takes."""


class SimilarOptions(MetricOptions, ListOptions, total=False):
    """What `similar` takes."""


class ExplainOptions(MethodOptions, total=False):
    """What decides a score."""

    recent: Annotated[
        Names | None,
        _repeating("Recent", "An item of the session or cart, oldest first.", "ITEM", MAX_RECENT),
    ]
    again: Annotated[bool, _switch("Again", "Only what the user has consumed, to have again.")]
    discovery: Annotated[
        float,
        Option("Discovery", "From 0 to 1: how far to favour less-known items.", "D", float, 0.0),
    ]


class RecommendOptions(ExplainOptions, ListOptions, total=False):
    """What `recommend` takes."""


@cache
def records(group: type) -> Mapping[str, Option]:
    """The options of one of the classes above, by name."""
    hints = inspect.get_annotations(group)
    return {name: replace(get_args(each)[1], name=name) for name, each in hints.items()}


@cache
def _defaults(group: type) -> dict[str, Any]:
    return {name: record.default for name, record in records(group).items()}


def checked(group: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for every option of the group. None stands for the default."""
    known, values = records(group), _defaults(group).copy()
    for name, value in given.items():
        if name not in known:
            raise OptionError(
                f"There is no option {quoted(name)} here.", hint("use " + ", ".join(known))
            )
        if value is not None:
            values[name] = known[name].checked(value)
    return values


def not_for_everyone(name: str) -> OptionError:
    return OptionError(
        option(name) + " is about one visitor, and not for everyone's lists.", hint("leave it out")
    )


def takes(group: type) -> Callable[[Function], Function]:
    """Show a method's `**options` to `help()` as keywords, each with its line under Args."""

    def describe(function: Function) -> Function:
        signature, hints = inspect.signature(function), inspect.get_annotations(group)
        *own, _ = signature.parameters.values()
        keywords = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=record.default,
                annotation=get_args(hints[name])[0],
            )
            for name, record in records(group).items()
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *keywords])
        lines = "".join(
            fill(f"{name}: {record.help}", 88, initial_indent=" " * 4, subsequent_indent=" " * 8)
            .replace("Repeats.", f"Up to {record.most:,}.")
            .join(("\n", ""))
            for name, record in records(group).items()
        )
        text = inspect.getdoc(function) or ""
        lines = lines if "\nArgs:" in text else f"\n\nArgs:{lines}"
        function.__doc__ = text.replace("\n\nReturns:", f"{lines}\n\nReturns:", 1)
        return function

    return describe

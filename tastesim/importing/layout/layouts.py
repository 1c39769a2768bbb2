"""Which cells of a table are users, items, ratings and times."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.dates import DateReader

Side = Literal["rows", "columns"]


class LeftOut(StrEnum):
    """Why a column or a row is not read, in the report's words."""

    IGNORED = "as asked"
    UNUSED = "not needed"
    TEXT = "text, not ratings"
    FACT = "not a rating"
    SUMMARY = "sums up the others"
    QUESTION = "another question"
    ROW_NUMBERS = "row numbers"
    IN_NAME = "part of the item's name"
    NO_DATES = "not dates in a known spelling"
    UNCLEAR_DATES = "day and month cannot be told apart, so no time is stored"


@dataclass(frozen=True, slots=True)
class Times:
    column: Column
    read: DateReader


@dataclass(frozen=True, slots=True)
class SiteExport:
    """sites.toml explains the fields."""

    name: str
    headers: list[str]
    item: str
    rating: str
    times: list[str]
    scale: list[float]
    missing: list[str]
    year: str = ""
    apart: str = ""
    lasting: bool = False
    watched: str = ""


@dataclass(frozen=True, slots=True)
class LongLayout:
    """One rating or event in each row."""

    user: tuple[Column, ...]  # the parts of a name; none where an option gives it
    item: Column
    rating: Column | None  # None for likes and events
    times: Times | None
    site: SiteExport | None = None
    kind: Column | None = None
    amount: Column | None = None
    title: Column | None = None


@dataclass(frozen=True, slots=True)
class GridLayout:
    """One user in each row and one item in each column, or the other way round."""

    users_in: Side
    label: tuple[Column, ...]  # the parts of a row's name; none where rows are numbered
    names: dict[Column, str]  # of the columns that hold ratings
    times: Times | None
    is_form: bool  # then a name in two rows is one person who answered twice
    is_summary: dict[int, bool]  # by line, where a row's values overrule its name


@dataclass(frozen=True, slots=True)
class BasketLayout:
    """The items of one purchase in each row."""

    user: tuple[Column, ...]  # none where rows are numbered
    items: tuple[Column, ...]
    times: Times | None

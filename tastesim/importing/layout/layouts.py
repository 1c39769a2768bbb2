"""Which cells of a table are users, items, ratings and times."""

from dataclasses import dataclass
from typing import Literal

from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.dates import DateReader


@dataclass(frozen=True, slots=True)
class Times:
    column: Column
    read: DateReader


@dataclass(frozen=True, slots=True)
class Site:
    """A site's export; sites.toml explains the fields."""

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


@dataclass(frozen=True, slots=True)
class LongLayout:
    """One rating in each row."""

    user: tuple[Column, ...]  # the parts of a name; none where --user gives it
    item: Column
    rating: Column | None  # None for likes
    times: Times | None
    site: Site | None = None


@dataclass(frozen=True, slots=True)
class GridLayout:
    """One user in each row and one item in each column, or the other way round."""

    users_in: Literal["rows", "columns"]
    label: tuple[Column, ...]  # the parts of a row's name; none where rows are numbered
    names: dict[Column, str]  # of the columns that hold ratings
    times: Times | None
    is_form: bool = False  # then a name in two rows is one person who answered twice

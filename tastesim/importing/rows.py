"""What the readers hand to the loader."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class RatingBatch:
    """Some ratings of a source as columns of equal length, in the source's order.

    Names are clean (`text.clean_name`) and ratings are finite. Unrated cells are left out.
    """

    users: Sequence[str]
    items: Sequence[str]
    ratings: Sequence[float]
    times: Sequence[int | None] | None  # seconds since 1970, UTC; None where there is no column
    lines: Sequence[int]  # where each rating stands in the source, for messages
    between: "EventBatch | None" = None  # the next batch, where its lines stand among these


@dataclass(frozen=True, slots=True)
class EventBatch:
    """Some events of a source, in the same form. Amounts are finite and above 0."""

    users: Sequence[str]
    items: Sequence[str]
    kinds: Sequence[str]  # in lower case; one that the database lacks is the loader's to refuse
    amounts: Sequence[float]
    times: Sequence[int | None] | None
    lines: Sequence[int]


@dataclass(frozen=True, slots=True)
class CatalogEntry:
    name: str
    title: str | None
    tags: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Work:
    """A book or a film of a site's export. `mark` is its author, or the site's id for it."""

    title: str
    site: str
    mark: str

    @property
    def full_name(self) -> str:
        return f"{self.title} ({self.mark})"

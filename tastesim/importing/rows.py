"""What the readers hand to the loader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from tastesim.errors import InputError
from tastesim.storage.attributes import Kind, Value


@dataclass(frozen=True, slots=True)
class RatingBatch:
    """Some ratings of a source as columns of equal length, in the source's order.

    Names are clean (`text.clean_name`) and ratings are finite. Unrated cells are left out.
    """

    users: Sequence[str]
    items: Sequence[str]
    ratings: Sequence[float]
    times: Sequence[float | None] | None  # seconds since 1970 in UTC, to the millisecond
    lines: Sequence[int]  # where each rating stands in the source, for messages
    between: "EventBatch | None" = None  # the next batch, if its lines are mixed with these


@dataclass(frozen=True, slots=True)
class EventBatch:
    """Some events of a source, in the same form. Amounts are finite and above 0."""

    users: Sequence[str]
    items: Sequence[str]
    kinds: Sequence[str]  # in lower case; one that the database lacks is refused by the loader
    amounts: Sequence[float]
    times: Sequence[float | None] | None
    lines: Sequence[int]
    values: Sequence[float | None] | None = None  # what each was worth, and never negative


@dataclass(frozen=True, slots=True)
class CatalogEntry:
    name: str
    title: str | None
    tags: tuple[str, ...]
    marks: tuple[str, ...] = ()  # its outside ids, each as site:id
    content: Mapping[str, str] = field(default_factory=dict)  # its description and its vector


@dataclass(frozen=True, slots=True)
class Work:
    """A book, film or track. `mark` tells it from its namesakes: its author, or a site's id."""

    title: str
    site: str  # under which the mark is stored; empty if it is not
    mark: str

    @property
    def full_name(self) -> str:
        return f"{self.title} ({self.mark})"


@dataclass(frozen=True, slots=True)
class SourceReport:
    """`roles`, `headings`, `reasons`, `keepable` and each row of `preview` go by column.

    A role is one of user, item, rating, time, kind, amount, value, title, tags, description,
    vector, attribute and left_out. In a grid it may be item_ratings or user_ratings: its header
    names an item or a user.
    """

    label: str
    layout: str  # in words
    roles: tuple[str, ...]
    used: dict[str, str]  # role -> column
    columns: tuple[str, ...] = ()  # every header; "column 1" and so on where there is none
    headings: tuple[str, ...] = ()  # the headers, with a form's question cut down to its item
    reasons: tuple[str, ...] = ()  # why the column is left out, or ""
    keepable: tuple[bool, ...] = ()  # whether `keep_cols` would read it
    preview: tuple[tuple[str, ...], ...] = ()  # the first rows
    left_out: dict[str, str] = field(default_factory=dict)  # column or row -> why
    unrated: int = 0
    unrated_words: tuple[str, ...] = ()  # the first spellings that were read as unrated
    skipped: int = 0
    first_skipped: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class LayoutError(InputError):
    """A table whose layout needs an option."""

    answers: tuple[str, ...] = ()  # where the ratings are words: those that need an order


@dataclass(frozen=True, slots=True)
class FirstRows:
    """The top of a table that was refused, for a page to show. The fields are `SourceReport`'s."""

    columns: tuple[str, ...]
    headings: tuple[str, ...]
    preview: tuple[tuple[str, ...], ...]
    is_like_catalog: bool


@dataclass(frozen=True, slots=True)
class AttributeColumn:
    name: str
    kind: Kind
    values: dict[str, Value]  # by item name; a blank cell has none


@dataclass(slots=True)
class Catalog:
    """What a source says of items. An empty source has no report."""

    entries: dict[str, CatalogEntry] = field(default_factory=dict)  # by item name
    attributes: list[AttributeColumn] = field(default_factory=list)
    source: SourceReport | None = None
    is_export: bool = False  # then its items stand in the order that decides ties
    vector_places: dict[str, str] = field(default_factory=dict)  # by item, for messages

    def add(self, entry: CatalogEntry) -> None:
        """An item that comes again keeps its last title and all its tags."""
        if earlier := self.entries.get(entry.name):
            tags = tuple(dict.fromkeys(earlier.tags + entry.tags))
            content = {**earlier.content, **entry.content}
            entry = replace(entry, title=entry.title or earlier.title, tags=tags, content=content)
        self.entries[entry.name] = entry

    def renamed(self, names: Mapping[str, str]) -> "Catalog":
        attributes = [
            replace(column, values={names.get(k, k): v for k, v in column.values.items()})
            for column in self.attributes
        ]
        catalog = replace(self, entries={}, attributes=attributes)
        for name, entry in self.entries.items():
            catalog.add(replace(entry, name=names[name]) if name in names else entry)
        return catalog

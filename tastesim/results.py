"""What questions return. A row's fields are the columns of every interface."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import chain, islice, starmap
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from tastesim.errors import InputError
from tastesim.messages import Message

if TYPE_CHECKING:
    import pandas

NOTEBOOK_ROWS = 100
Row = TypeVar("Row")
Reason = Literal["no-overlap", "nothing-new", "no-ratings", "filtered-out", "control"]


class Answer(Generic[Row]):
    """Rows, and what goes with them."""

    columns: Sequence[str]
    reason: Reason | None = None
    """Why there are no rows."""
    note: str | None = None
    """That reason in words with what to try next, or a remark on the rows."""
    _write_sql: Callable[[], str]

    @property
    def sql(self) -> str:
        """The statement behind the answer, ready to paste into a SQL client."""
        return self._write_sql()

    def __iter__(self) -> Iterator[Row]:
        raise NotImplementedError

    def values(self) -> Iterator[Sequence[Any]]:
        """Each row's values, in the order of `columns`."""
        for row in self:
            yield row if isinstance(row, tuple) else tuple(getattr(row, c) for c in self.columns)

    def as_json(self) -> dict[str, Any]:
        """What `--format json` prints, and the HTTP API sends."""
        rows = [dict(zip(self.columns, values, strict=True)) for values in self.values()]
        return envelope(rows, self.reason)

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows as a data frame, which has its columns even when it is empty."""
        try:
            import pandas
        except ImportError:
            raise InputError("to_pandas() needs pandas.", "Run `pip install pandas`.") from None
        return pandas.DataFrame(list(self.values()), columns=list(self.columns))


def envelope(results: list[Any], reason: Reason | None = None) -> dict[str, Any]:
    """The form of every answer in JSON."""
    return {"results": results, "reason": reason}


class Rows(list[Row], Answer[Row]):
    """An answer that is a list."""

    def __init__(
        self, rows: Iterable[Row], columns: Sequence[str], write_sql: Callable[[], str] = str
    ) -> None:
        super().__init__(rows)
        self.columns = columns
        self._write_sql = write_sql

    @classmethod
    def of(cls, row: Row) -> "Rows[Row]":
        """One record as an answer, so that it prints like any other."""
        return cls([row], columns_of(type(row)))

    def because(self, reason: Reason, cause: str, *hints: str) -> "Rows[Row]":
        self.reason, self.note = reason, Message(cause, *hints)
        return self

    def _repr_html_(self) -> str:
        """A table, for notebooks."""

        def line(tag: str, values: Iterable[Any]) -> str:
            texts = (f"{v:.6g}" if isinstance(v, float) else "" if v is None else v for v in values)
            return f"<tr>{''.join(f'<{tag}>{escape(str(text))}</{tag}>' for text in texts)}</tr>"

        body = "".join(line("td", row) for row in islice(self.values(), NOTEBOOK_ROWS))
        cut = len(self) > NOTEBOOK_ROWS and f"The first {NOTEBOOK_ROWS} of {len(self):,} rows."
        notes = "".join(f"<p>{escape(text)}</p>" for text in (cut, self.note) if text)
        # MathJax would take what stands between two dollar signs for a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><table><thead>{line("th", self.columns)}'
            f"</thead><tbody>{body}</tbody></table>{notes}</div>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_write_sql": self.sql.__str__}  # so that answers can be cached


class Stream(Answer[Row]):
    """An answer that is computed while it is read. Its reason is known once it has been."""

    def __init__(self, row_type: type[Row]) -> None:
        self.columns = columns_of(row_type)
        self._row_type = row_type

    def batches(self) -> Iterator[Sequence[Sequence[Any]]]:
        raise NotImplementedError

    def values(self) -> Iterator[Sequence[Any]]:
        return chain.from_iterable(self.batches())

    def __iter__(self) -> Iterator[Row]:
        return starmap(self._row_type, self.values())


def columns_of(row_type: Any) -> tuple[str, ...]:
    return tuple(row_type.__dataclass_fields__)


@dataclass(frozen=True, slots=True)
class Distance:
    name: str
    other_name: str
    metric: str
    shared: int
    value: float | None


@dataclass(frozen=True, slots=True)
class Neighbor:
    rank: int
    other_name: str
    shared: int
    value: float


@dataclass(frozen=True, slots=True)
class SharedItem:
    """One `term` of a metric. `total` is the metric's value, and `largest` the most possible."""

    item_name: str
    title: str | None
    rating: float
    other_rating: float
    difference: float
    total: float | None
    largest: float
    term: float


class Comparison(Rows[SharedItem]):
    """Two users' shared ratings, and in words how they make the metric's value."""

    metric: str
    is_distance: bool
    term_meaning: str
    total_meaning: str


@dataclass(frozen=True, slots=True)
class Recommendation:
    user_name: str | None
    rank: int
    item_name: str
    title: str | None
    score: float
    method: str
    because: str


@dataclass(frozen=True, slots=True)
class GroupRecommendation(Recommendation):
    seen_by: int


@dataclass(frozen=True, slots=True)
class Contribution:
    """`kind` says what `source` is: a user, a number of people, an item, or the item's popularity.

    Behind it is a `rating`, or an `event` of some kind. `because` says that in words.
    """

    source: str
    rating: float | None
    contribution: float
    kind: str
    title: str | None
    method: str
    event: str | None
    because: str


@dataclass(frozen=True, slots=True)
class SimilarItem:
    rank: int
    item_name: str
    title: str | None
    shared: int | None
    value: float | None


@dataclass(frozen=True, slots=True)
class TopItem:
    rank: int
    item_name: str
    title: str | None
    score: float | None
    ratings: int


@dataclass(frozen=True, slots=True)
class TrendingItem:
    """`score` is None for an item of `only` that nobody has taken up lately."""

    rank: int
    item_name: str
    title: str | None
    score: float | None


@dataclass(frozen=True, slots=True)
class ItemToRate:
    rank: int
    item_name: str
    title: str | None


@dataclass(frozen=True, slots=True)
class Change:
    """What a write did. `added` names the users and items that it created."""

    action: str
    user_name: str
    item_name: str | None
    rating: float | None
    previous: float | None
    changed: bool
    message: str
    added: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Rating:
    user_name: str
    item_name: str
    title: str | None
    rating: float


@dataclass(frozen=True, slots=True)
class Match:
    """A user or an item, with its number of ratings."""

    name: str
    title: str | None
    ratings: int


@dataclass(frozen=True, slots=True)
class Stats:
    """`model_lag` counts the ratings and events written or removed since `train`.

    `outliers` counts the ratings outside the scale. It and the other findings are None where
    `health` was off. `synced_at` is the time of the last complete pass of `sync`, to within a
    minute, and `sync_error` says why a pass has failed since.
    """

    users: int
    items: int
    ratings: int
    hidden: int
    tags: int
    density: float | None
    mean_rating: float | None
    scale_low: float | None
    scale_high: float | None
    likes: bool
    method: str
    trained_at: str | None
    model_lag: int | None
    predictor_lag: int | None
    isolated_users: int | None
    constant_raters: int | None
    near_duplicate_names: int | None
    bytes: int
    advice: tuple[str, ...]
    events: int = 0
    outliers: int | None = None
    model_due: bool = False
    synced_at: str | None = None
    sync_error: str | None = None


@dataclass(frozen=True, slots=True)
class Training:
    """`trained` is false where there was nothing to learn from."""

    trained: bool
    ratings: int
    items: int
    weights: int
    predictor: bool
    seconds: float
    message: str


@dataclass(frozen=True, slots=True)
class Upgrade:
    previous: str
    revision: str
    backup: str | None
    message: str


@dataclass(frozen=True, slots=True)
class Setting:
    key: str
    value: str
    meaning: str

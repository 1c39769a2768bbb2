"""A database's history, and which of its rows a method may learn from or is judged on."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Double, case, func, literal, select

from tastesim.errors import InputError, OptionError
from tastesim.messages import Message, hint, option
from tastesim.storage.arrays import distinct, read_columns
from tastesim.storage.dialects import Expression, as_double, constant, epoch_seconds
from tastesim.storage.schema.tables import event_interests, events, ratings
from tastesim.storage.store import Store
from tastesim.text import quoted

Mask = NDArray[np.bool_]
UNDATED = -1e15  # before any date
LIKED, CONSUMED = 1, 2  # the outcomes of a pair's events: some interest, or also a purchase
_NEUTRAL = constant(0.5)  # an interest above this is a liking


def pair_keys(users: NDArray[Any], items: NDArray[Any]) -> NDArray[np.int64]:
    """One number for each pair."""
    return np.asarray((users.astype(np.int64) << 32) + items)


def _compact(column: NDArray[Any]) -> NDArray[Any]:
    """A column of one value, as where there are no times or no events, needs no memory."""
    is_one_value = len(column) > 0 and (column == column[0]).all()
    return np.broadcast_to(column[0], len(column)) if is_one_value else column


@dataclass(frozen=True)
class History:
    """One entry for each rating, and then for each event."""

    user: NDArray[np.int32]
    item: NDArray[np.int32]
    time: NDArray[np.float64]  # seconds since 1970, or UNDATED
    rating: NDArray[np.float64]  # NaN for an event
    event_id: NDArray[np.int32]  # 0 for a rating
    outcome: NDArray[np.int32]  # for an event's pair: CONSUMED, LIKED or 0

    @classmethod
    def read(cls, store: Store, connection: Connection) -> Self:
        def time(column: Expression) -> Expression:
            seconds = as_double(epoch_seconds(column))
            return func.coalesce(seconds, constant(UNDATED), type_=Double).label("time")

        pair = event_interests.c
        outcome = case(
            (pair.interest > _NEUTRAL, case((pair.consumed, CONSUMED), else_=LIKED)), else_=0
        )
        same_pair = (pair.user_id == events.c.user_id) & (pair.item_id == events.c.item_id)
        queries = (
            select(ratings.c.user_id, ratings.c.item_id, time(ratings.c.rated_at), ratings.c.rating)
            .add_columns(literal(0).label("id"), literal(0).label("outcome"))
            .order_by(ratings.c.user_id, ratings.c.item_id),
            select(events.c.user_id, events.c.item_id, time(events.c.occurred_at))
            .add_columns(constant(0).label("rating"), events.c.id, outcome.label("outcome"))
            .outerjoin_from(events, event_interests, same_pair),
        )
        rated, done = (read_columns(store, connection, query) for query in queries)
        done["rating"][:] = np.nan
        return cls(*(_compact(np.concatenate([rated[name], done[name]])) for name in rated))

    def __len__(self) -> int:
        return len(self.user)

    @property
    def pair(self) -> NDArray[np.int64]:
        """Computed at each use, so that it takes no memory while models train."""
        return pair_keys(self.user, self.item)

    def raters(self, rows: Mask | slice) -> tuple[NDArray[Any], NDArray[Any]]:
        """The items of these rows, and how many users each has."""
        items, counts = np.unique(distinct(self.pair[rows]) & 0xFFFFFFFF, return_counts=True)
        return items, counts

    @property
    def is_dated(self) -> bool:
        """Whether most rows have a time."""
        return bool(2 * np.count_nonzero(self.time > UNDATED) > len(self))

    @property
    def noun(self) -> str:
        """What a row is called."""
        if not self.event_id.any():
            return "rating"
        return "event" if self.event_id.all() else "row"


SPLITS = ("auto", "random", "next", "time")
HELD_OUT = 0.2
TRUSTED_FROM = 20  # users; with fewer, the bootstrap's range is too narrow
PLENTY = 200  # users; with so many, `auto` holds out only half as much
SAMPLED_FROM = 200_000  # rows; past this, scoring everyone takes minutes
SAMPLED_FROM_OVERLAPS = 25_000_000  # pairs of users who share an item; a bestseller makes many
SAMPLE = 1_000  # users
_DAY = 86_400


@dataclass(frozen=True)
class HeldOut:
    """What users went on to do. Unknown names have ids below 0, and events the rating NaN."""

    user: NDArray[Any]
    item: NDArray[Any]
    rating: NDArray[np.float64]
    is_liked_event: Mask

    @classmethod
    def of(
        cls, user: NDArray[Any], item: NDArray[Any], rating: NDArray[Any], outcome: NDArray[Any]
    ) -> Self:
        """Where there are purchases, it is those that count, and not the views on the way."""
        return cls(user, item, rating, outcome >= outcome.max(initial=LIKED))


@dataclass(frozen=True)
class Split:
    """`removed` marks the rows of the history that nothing may learn from."""

    kind: str  # random, next, time, date or test
    removed: Mask
    test: HeldOut
    described: str
    sample: NDArray[Any] | None = None  # the users to score, if not all


def split_named(value: object) -> str | datetime:
    """One of `SPLITS`, or a time in UTC."""
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    if text.lower() in SPLITS:
        return text.lower()
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise OptionError(
        option("split") + f" cannot be {quoted(text)}.",
        f"Give {', '.join(SPLITS)}, or a date such as 2011-11-01.",
    )


def divide(history: History, how: str | datetime, seed: int) -> Split:
    if how == "auto":
        return _automatic(history, seed)
    if how == "random":
        return _at_random(history, seed)
    if len(history) and not history.is_dated:
        raise InputError(
            f"Most {history.noun}s have no time, so they cannot be split by time.",
            hint("import a file with a time column", "use " + option("split", "random")),
        )
    if isinstance(how, datetime):
        return _by_date(history, how.timestamp(), seed)
    return _newest_of_each(history, how, seed)


def _automatic(history: History, seed: int) -> Split:
    """By date, if enough users are on both sides of a midnight near the end."""
    if not history.is_dated:
        return _at_random(history, seed, f", since most {history.noun}s have no time")
    # Where most people came once, the few who returned would not speak for the rest.
    fewest = min(PLENTY, max(TRUSTED_FROM, len(distinct(history.user)) // 5))
    for share, enough in ((HELD_OUT / 2, PLENTY), (HELD_OUT, fewest)):
        cut = np.quantile(history.time, 1 - share, method="lower") // _DAY * _DAY
        later = history.time >= cut
        returning = _on_both_sides(history, later)
        if len(returning) >= enough and later.mean() <= 2.5 * HELD_OUT:
            return _by_date(history, cut, seed)
    split = _at_random(history, seed, ", since no date has enough users on both sides")
    advice = "To measure what comes next, use " + option("split", "next") + "."
    return replace(split, described=Message(split.described, advice))


def _on_both_sides(history: History, held: Mask) -> NDArray[Any]:
    return np.intersect1d(distinct(history.user[held]), distinct(history.user[~held]))


def _by_date(history: History, cut: float, seed: int) -> Split:
    shown = str(datetime.fromtimestamp(cut, UTC).replace(tzinfo=None)).removesuffix(" 00:00:00")
    return _split(history, "date", history.time >= cut, f"by date, from {shown} on", seed)


def _at_random(history: History, seed: int, why: str = "") -> Split:
    """A pair's rating and events stay together."""
    pairs, pair = np.unique(history.pair, return_inverse=True)
    held = np.random.default_rng(seed).permutation(len(pairs)) < round(HELD_OUT * len(pairs))
    return _split(history, "random", held[pair], f"picked at random{why}", seed)


def _newest_of_each(history: History, kind: str, seed: int) -> Split:
    """Order each user's items by the time of their first row. The seed breaks ties."""
    pairs, pair = np.unique(history.pair, return_inverse=True)
    met = np.full(len(pairs), np.inf)
    np.minimum.at(met, pair, history.time)
    _, starts, user, counts = np.unique(
        pairs >> 32, return_index=True, return_inverse=True, return_counts=True
    )
    newest_first = np.lexsort((np.random.default_rng(seed).random(len(pairs)), -met, user))
    taken = (counts > 1) if kind == "next" else np.round(HELD_OUT * counts)
    held = np.zeros(len(pairs), bool)
    held[newest_first] = np.arange(len(pairs)) - starts[user] < taken[user]
    # Any later row of the user's, such as a repeat of an older item, is held out too.
    cut = np.full(len(counts), np.inf)
    np.minimum.at(cut, user[held], met[held])
    is_later = (history.time > cut[user[pair]]) & (cut[user[pair]] > UNDATED)
    described = "each user's last item" if kind == "next" else "each user's newest"
    return _split(history, kind, held[pair] | is_later, described, seed)


def _split(history: History, kind: str, held: Mask, described: str, seed: int) -> Split:
    """In a large database, only a sample of users is judged."""
    removed, sample = held, None
    users = _on_both_sides(history, held)
    _, raters = history.raters(slice(None))
    is_large = len(history) > SAMPLED_FROM or np.square(raters).sum() > SAMPLED_FROM_OVERLAPS
    if is_large and len(distinct(history.user)) > SAMPLE:
        sample = np.random.default_rng(seed).permutation(users)[:SAMPLE]
        held = held & np.isin(history.user, sample)
        removed = removed if kind == "date" else held
        described += f", for a sample of {len(sample):,} users"
    test = HeldOut.of(
        history.user[held], history.item[held], history.rating[held], history.outcome[held]
    )
    return Split(kind, removed, test, f"{described}.", sample)

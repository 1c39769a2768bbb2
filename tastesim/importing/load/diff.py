"""Incoming ratings against the stored ones: what to add, replace and remove.

It only reads, a part of the users at a time, so a dry run is the same work less the writing.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tastesim.importing.load import spool
from tastesim.importing.load.rescale import Fit
from tastesim.importing.load.spool import NO_TIME, Incoming, Records, Spool, joined

Mask = NDArray[np.bool_]
Policy = Literal["refuse", "keep", "update", "sync"]
"""What to do about a stored rating that the source gives another value."""

_LEAST_WEIGHT = 20  # of a user, in rows, which bounds the number of ids in one statement


@dataclass(frozen=True, slots=True)
class Clash:
    """One pair with two values. `earlier` is the first one's source, or None if it is stored."""

    user: int
    item: int
    old: float
    new: float
    source: int
    earlier: int | None


@dataclass(slots=True)
class Changes:
    """A replaced rating is in both `deleted` and `inserted`."""

    inserted: Spool = field(default_factory=Spool)
    deleted: Spool = field(default_factory=Spool)
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    kept: int = 0
    repeated: int = 0
    newer_replaced: int = 0
    clashes: int = 0
    first_clash: Clash | None = None
    low: float = np.inf  # of the ratings that the source leaves standing
    high: float = -np.inf

    def close(self) -> None:
        self.inserted.close()
        self.deleted.close()


@dataclass(frozen=True, slots=True)
class Comparison:
    incoming: Incoming
    user_ids: Sequence[int]  # for each incoming user, and then those whom a sync empties
    item_ids: Sequence[int]
    stored_counts: Mapping[int, int]  # by user id
    read_stored: Callable[[list[int]], Records]
    fit: Fit
    policy: Policy

    def fill(self, changes: Changes) -> Iterator[float]:
        """Work `changes` out, yielding the share that is done."""
        user_ids, item_ids = np.array(self.user_ids, np.int32), np.array(self.item_ids, np.int32)
        bounds = self._bounds()
        for (start, stop), rows in zip(
            pairwise(bounds), self.incoming.by_user(bounds), strict=True
        ):
            rows["user"], rows["item"] = user_ids[rows["user"]], item_ids[rows["item"]]
            self.fit.convert(rows)
            rows = self._one_each(_sorted(rows), changes)
            raters = [user for user in self.user_ids[start:stop] if user in self.stored_counts]
            self._compare(
                rows, _sorted(self.read_stored(raters)) if raters else joined([]), changes
            )
            yield stop / bounds[-1]

    def _bounds(self) -> list[int]:
        """Where to cut the users, so that a part's rows, incoming and stored, fit in memory."""
        weights = np.array([self.stored_counts.get(user, 0) for user in self.user_ids], np.int64)
        weights[: len(self.incoming.per_user)] += self.incoming.per_user
        parts = np.cumsum(np.maximum(weights, _LEAST_WEIGHT)) // spool.ROWS_AT_ONCE
        return [*np.flatnonzero(np.diff(parts, prepend=-1)).tolist(), len(weights)]

    def _one_each(self, rows: Records, changes: Changes) -> Records:
        again = _repeats(rows)
        if not again.any():
            return rows
        changes.repeated += int(again.sum())
        rows = _standing(rows, again & (np.diff(rows["source"], prepend=-1) == 0))
        again = _repeats(rows)
        # Sources that disagree are treated as if they were imported one after the other.
        disagree = np.flatnonzero(again & (np.diff(rows["rating"], prepend=0) != 0))
        if self.policy == "refuse" and len(disagree):
            _note_clashes(changes, rows[disagree - 1], rows[disagree], is_stored=False)
        return _standing(rows, again)

    def _compare(self, rows: Records, stored: Records, changes: Changes) -> None:
        if len(rows):
            changes.low = min(changes.low, float(rows["rating"].min()))
            changes.high = max(changes.high, float(rows["rating"].max()))
        if not len(stored):
            changes.added += len(rows)
            changes.inserted.append(rows)
            return
        places = np.searchsorted(_keys(stored), _keys(rows)).clip(max=len(stored) - 1)
        old = stored.take(places)
        known = _keys(old) == _keys(rows)
        differs = known & (old["rating"] != rows["rating"])
        replaced = np.zeros(len(rows), np.bool_)
        if self.policy == "keep":
            changes.kept += int(differs.sum())
        elif self.policy == "refuse":
            _note_clashes(changes, old[differs], rows[differs], is_stored=True)
        else:
            dated = rows["time"] != NO_TIME
            replaced = differs | (known & dated & (old["time"] != rows["time"]))
            changes.newer_replaced += int((differs & dated & (old["time"] > rows["time"])).sum())
        gone = np.full(len(stored), self.policy == "sync")
        gone[places[known]] = False
        changes.added += int((~known).sum())
        changes.updated += int(replaced.sum())
        changes.unchanged += int((known & ~differs & ~replaced).sum())
        changes.removed += int(gone.sum())
        gone[places[replaced]] = True
        changes.inserted.append(rows[replaced | ~known])
        changes.deleted.append(stored[gone])


def _keys(rows: Records) -> NDArray[np.int64]:
    keys: NDArray[np.int64] = rows["user"].astype(np.int64) << 32 | rows["item"]
    return keys


def _sorted(rows: Records) -> Records:
    return rows.take(np.argsort(_keys(rows), kind="stable"))


def _repeats(rows: Records) -> Mask:
    """Which of the sorted rows have the pair of the row before."""
    again: Mask = np.diff(_keys(rows), prepend=-1) == 0
    return again


def _standing(rows: Records, again: Mask) -> Records:
    """Of each run of repeats, the newest. The last stands among equals, or if it has no time."""
    is_last = np.append(~again[1:], True)
    times = np.where(is_last & (rows["time"] == NO_TIME), -NO_TIME, rows["time"])
    order: NDArray[np.intp] = np.lexsort((times, np.cumsum(~again)))
    standing: Records = rows[order[is_last]]
    return standing


def _note_clashes(changes: Changes, old: Records, new: Records, *, is_stored: bool) -> None:
    changes.clashes += len(new)
    if len(new) and changes.first_clash is None:
        user, item, rating, _, source = new[0].item()
        earlier = None if is_stored else int(old[0]["source"])
        changes.first_clash = Clash(user, item, float(old[0]["rating"]), rating, source, earlier)

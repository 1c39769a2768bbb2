"""Ratings and events as NumPy records: keeping more than memory holds, and matching them by key.

A rating's key is its user and item. An event's is its user, item, kind and time.
"""

import os
import tempfile
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastesim.errors import StorageError

Records = NDArray[Any]
Mask = NDArray[np.bool_]
RECORD = np.dtype(
    [
        ("user", "i4"),
        ("item", "i4"),
        ("value", "f8"),  # a rating, or an event's amount
        ("time", "i8"),  # milliseconds since 1970
        ("kind", "i4"),  # 0 for a rating
        ("source", "i4"),
        ("row", "i8"),  # its line in the source, or a stored event's id
        ("worth", "f8"),  # an event's `value`, or NaN if it has none
    ]
)
KEY = ["user", "item", "kind", "time"]
WHOLE = f"V{RECORD.itemsize}"  # a view of this type compares records in every field
SECOND, DAY = 1_000, 86_400_000
NO_TIME = -DAY * 2**32  # before any time, and unchanged when it is cut to a second or a day
ROWS_AT_ONCE = 200_000
ROWS_IN_MEMORY = 1_200_000
_LEAST_WEIGHT = 20  # of a user, in rows, which bounds the number of ids in one statement


class Spool:
    """Runs of records: the first in memory, and the rest in a temporary file."""

    def __init__(self) -> None:
        self._kept: list[Records] = []
        # With a size of 1, the file is made at the first write.
        self._file = tempfile.SpooledTemporaryFile(1)  # noqa: SIM115
        self._ends = [0]

    def __len__(self) -> int:
        return self._ends[-1]

    def __iter__(self) -> Iterator[Records]:
        return (self.read(start, stop) for start, stop in pairwise(self._ends))

    def append(self, records: Records) -> None:
        """`records` cannot be changed afterwards."""
        if not len(records):
            return
        records.flags.writeable = False
        if len(self) + len(records) <= ROWS_IN_MEMORY:
            self._kept.append(records)
        else:
            try:
                self._file.seek(0, os.SEEK_END)
                self._file.write(records.data)
                self._file.flush()
            except OSError as error:
                raise StorageError(
                    f"The temporary folder cannot hold the import ({error.strerror}), so nothing "
                    "was changed.",
                    "Free some space there, or name another folder in TMPDIR.",
                ) from error
        self._ends.append(len(self) + len(records))

    def read(self, start: int, stop: int) -> Records:
        """The records from `start` to `stop`, which lie within one run."""
        if (run := bisect(self._ends, start) - 1) < len(self._kept):
            return self._kept[run][start - self._ends[run] : stop - self._ends[run]]
        self._file.seek((start - self._ends[len(self._kept)]) * RECORD.itemsize)
        return np.frombuffer(self._file.read((stop - start) * RECORD.itemsize), RECORD)

    def close(self) -> None:
        self._kept.clear()
        self._file.close()


class UserSpool(Spool):
    """Records that come in any order, and are read back a range of users at a time."""

    def __init__(self) -> None:
        super().__init__()
        self.per_user = np.zeros(0, np.int64)
        self._waiting: list[Records] = []
        self._waiting_rows = 0

    def add(self, records: Records) -> None:
        self._waiting.append(records)
        self._waiting_rows += len(records)
        if self._waiting_rows >= ROWS_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        run = joined(self._waiting)
        self._waiting, self._waiting_rows = [], 0
        counts = np.bincount(run["user"], minlength=len(self.per_user))
        counts[: len(self.per_user)] += self.per_user
        self.per_user = counts
        self.append(run.take(np.argsort(run["user"], kind="stable")))

    def by_user(self, bounds: Sequence[int]) -> Iterator[Records]:
        """The rows of the users from each bound to the next. A user's are in the order read."""
        places = [
            (start + np.searchsorted(run["user"], bounds)).tolist()
            for start, run in zip(self._ends, self, strict=False)
        ]
        for part in range(len(bounds) - 1):
            yield joined([self.read(cut[part], cut[part + 1]) for cut in places])


class Codes(dict[str, int]):
    """Numbers names from 0, in the order in which they first appear."""

    def __missing__(self, name: str) -> int:
        code = self[name] = len(self)
        return code

    def of(self, names: Sequence[str]) -> NDArray[np.int32]:
        return np.fromiter(map(self.__getitem__, names), np.int32, len(names))


def joined(parts: Sequence[Records]) -> Records:
    # They are joined as bytes, since NumPy copies records one field at a time.
    return np.concatenate([np.zeros(0, np.uint8), *(p.view(np.uint8) for p in parts)]).view(RECORD)


def by_kind(rows: Records) -> Counter[int]:
    """How many of the rows have each kind's code."""
    return Counter(dict(enumerate(np.bincount(rows["kind"]).tolist())))


def cuts(weights: NDArray[np.int64]) -> list[int]:
    """Where to cut a list of users with so many rows each, so that a part fits in memory."""
    parts = np.cumsum(np.maximum(weights, _LEAST_WEIGHT)) // ROWS_AT_ONCE
    return [*np.flatnonzero(np.diff(parts, prepend=-1)).tolist(), len(weights)]


def keys_of(*parts: Records) -> list[NDArray[np.int64]]:
    """A number for each record of each part. Equal keys get equal numbers, in the keys' order."""
    pairs = [part["user"].astype(np.int64) << 32 | part["item"] for part in parts]
    if not any(part["kind"].any() for part in parts):
        return pairs
    rows = joined(parts)
    columns = rows["time"], rows["kind"], np.concatenate(pairs)
    order = np.lexsort(columns)
    is_new = np.any([np.diff(column[order], prepend=0) != 0 for column in columns], axis=0)
    ranks = np.empty(len(rows), np.int64)
    ranks[order] = np.cumsum(is_new)
    return np.split(ranks, np.cumsum([len(part) for part in parts[:-1]], dtype=np.int64))


def in_order(rows: Records) -> tuple[Records, Mask]:
    """The rows sorted by key, and which of them have the key of the row before."""
    (keys,) = keys_of(rows)
    order = np.argsort(keys, kind="stable")
    return rows.take(order), np.diff(keys[order], prepend=-1) == 0


def has_key_in(rows: Records, others: Records) -> Mask:
    keys, other_keys = keys_of(rows, others)
    return np.isin(keys, other_keys)


def places_in(rows: Records, ordered: Records) -> tuple[NDArray[np.intp], Mask]:
    """Where each row's key stands among rows in order, and whether it does."""
    keys, ordered_keys = keys_of(rows, ordered)
    places = np.searchsorted(ordered_keys, keys)
    return places, np.append(ordered_keys, -1)[places] == keys


def with_times(rows: Records, times: NDArray[np.int64] | int) -> Records:
    copy = joined([rows])
    copy["time"] = times
    return copy


def is_in(rows: Records, others: Records) -> Mask:
    """Which of the rows are among `others`, equal in every field."""
    return np.isin(rows.view(WHOLE), others.view(WHOLE))


def merged(rows: Records, again: Mask, combine: np.ufunc = np.add) -> Records:
    """One row for each run of repeats from `in_order`, with their values combined."""
    firsts: Records = rows[~again]
    starts = np.flatnonzero(~again)
    firsts["value"] = combine.reduceat(rows["value"], starts)
    has_worth = ~np.isnan(rows["worth"])
    worths = combine.reduceat(np.where(has_worth, rows["worth"], 0), starts)
    firsts["worth"] = np.where(np.logical_or.reduceat(has_worth, starts), worths, np.nan)
    return firsts


def newest(rows: Records, again: Mask) -> Records:
    """Of each run of repeats, the newest. The last stands among equals, or if it has no time."""
    is_last = np.append(~again[1:], True)
    times = np.where(is_last & (rows["time"] == NO_TIME), -NO_TIME, rows["time"])
    chosen: Records = rows[np.lexsort((times, np.cumsum(~again)))[is_last]]
    return chosen

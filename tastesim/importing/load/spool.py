"""Ratings and events that have been read, kept compactly until the database takes them."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastesim.errors import StorageError
from tastesim.importing.rows import EventBatch, RatingBatch

Records = NDArray[Any]
RECORD = np.dtype(
    [
        ("user", "i4"),
        ("item", "i4"),
        ("value", "f8"),  # a rating, or an event's amount
        ("time", "i8"),
        ("kind", "i4"),  # 0 for a rating
        ("source", "i4"),
        ("row", "i8"),  # its line in the source, or a stored event's id
    ]
)
NO_TIME = -(2**62)
ROWS_AT_ONCE = 200_000
ROWS_IN_MEMORY = 1_000_000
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
        parts = [
            run[max(start - first, 0) : stop - first]
            for first, run in zip(self._ends, self._kept, strict=False)
            if start - len(run) < first < stop
        ]
        kept = self._ends[len(self._kept)]
        if (count := stop - max(start, kept)) > 0:
            self._file.seek((stop - count - kept) * RECORD.itemsize)
            parts.append(np.frombuffer(self._file.read(count * RECORD.itemsize), RECORD))
        return parts[0] if len(parts) == 1 else joined(parts)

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


@dataclass(slots=True)
class Source:
    """A source that has been read."""

    label: str
    scale: tuple[float, float] | None = None  # as the caller or the site declares it
    unit: str = "line"
    ratings: int = 0
    low: float = np.inf
    high: float = -np.inf
    kinds: dict[str, int] = field(default_factory=dict)  # of its events, with the first line

    def place(self, line: int) -> str:
        return f"{self.label}, {self.unit} {line}"


class Incoming:
    """All the rows of an import. Memory holds their names and one run of rows."""

    def __init__(self) -> None:
        self.users, self.items, self.kinds = Codes(), Codes(), Codes({"": 0})
        self.sources: list[Source] = []
        self.ratings, self.events = UserSpool(), UserSpool()

    def add(self, batch: RatingBatch | EventBatch) -> None:
        """Take a batch of the last of `sources`."""
        source, count = self.sources[-1], len(batch.users)
        if isinstance(batch, RatingBatch) and batch.between:
            self._number_by_line(batch, batch.between)
        records = np.zeros(count, RECORD)
        records["user"], records["item"] = self.users.of(batch.users), self.items.of(batch.items)
        records["source"], records["time"] = len(self.sources) - 1, NO_TIME
        lines = batch.lines
        is_range = isinstance(lines, range) and lines.step == 1
        records["row"] = np.arange(count) + lines[0] if is_range and count else lines
        if batch.times is not None:  # None becomes NaN, and seconds are exact as doubles
            records["time"] = np.nan_to_num(np.array(batch.times, np.float64), nan=NO_TIME)
        if isinstance(batch, EventBatch):
            records["value"] = np.fromiter(batch.amounts, np.float64, count)
            records["kind"] = self.kinds.of(batch.kinds)
            for kind in dict.fromkeys(batch.kinds):
                source.kinds.setdefault(kind, lines[batch.kinds.index(kind)])
            self.events.add(records)
        else:
            records["value"] = ratings = np.fromiter(batch.ratings, np.float64, count) + 0.0
            source.low = float(ratings.min(initial=source.low))
            source.high = float(ratings.max(initial=source.high))
            source.ratings += count
            self.ratings.add(records)

    def _number_by_line(self, *batches: RatingBatch | EventBatch) -> None:
        """Ids break ties, so they must not depend on where a batch happens to end."""
        rows = (zip(each.lines, each.users, each.items, strict=True) for each in batches)
        _, users, items = zip(*sorted(chain(*rows)), strict=True)
        self.users.of(users)
        self.items.of(items)

    def flush(self) -> None:
        self.ratings.flush()
        self.events.flush()

    def close(self) -> None:
        self.ratings.close()
        self.events.close()


def joined(parts: Sequence[Records]) -> Records:
    # NumPy's own concatenate copies records one field at a time, which is several times slower.
    return np.frombuffer(bytearray().join(part.data for part in parts), RECORD)


def cuts(weights: NDArray[np.int64]) -> list[int]:
    """Where to cut a list of users with so many rows each, so that a part fits in memory."""
    parts = np.cumsum(np.maximum(weights, _LEAST_WEIGHT)) // ROWS_AT_ONCE
    return [*np.flatnonzero(np.diff(parts, prepend=-1)).tolist(), len(weights)]

"""Ratings that have been read, kept compactly on disk until the database takes them."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastesim.errors import StorageError
from tastesim.importing.rows import RatingBatch

Records = NDArray[Any]
RECORD = np.dtype(
    [("user", "i4"), ("item", "i4"), ("rating", "f8"), ("time", "i8"), ("source", "i8")]
)
NO_TIME = -(2**62)
ROWS_AT_ONCE = 200_000
_BYTES_IN_MEMORY = 1_000_000


class Spool:
    """Runs of records in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._ends = [0]

    def __len__(self) -> int:
        return self._ends[-1]

    def __iter__(self) -> Iterator[Records]:
        return (self.read(start, stop) for start, stop in self.runs())

    def runs(self) -> Iterable[tuple[int, int]]:
        return pairwise(self._ends)

    def append(self, records: Records) -> None:
        if len(records):
            with _temporary_space():
                self._file.seek(len(self) * RECORD.itemsize)
                self._file.write(records.data)
                self._file.flush()
            self._ends.append(len(self) + len(records))

    def read(self, start: int, stop: int) -> Records:
        self._file.seek(start * RECORD.itemsize)
        return np.frombuffer(self._file.read((stop - start) * RECORD.itemsize), RECORD)

    def close(self) -> None:
        self._file.close()


@contextmanager
def _temporary_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"The temporary folder cannot hold the import ({error.strerror}), so nothing was "
            "changed. Free some space there, or name another folder in TMPDIR."
        ) from error


class Codes(dict[str, int]):
    """Numbers names from 0, in the order in which they first appear."""

    def __missing__(self, name: str) -> int:
        code = self[name] = len(self)
        return code

    def of(self, names: Sequence[str]) -> NDArray[np.int32]:
        return np.fromiter(map(self.__getitem__, names), np.int32, len(names))


@dataclass(slots=True)
class Source:
    """A source that has been read. `low` and `high` are a rating and its line."""

    label: str
    scale: tuple[float, float] | None = None  # as the caller or the site declares it
    unit: str = "line"
    count: int = 0
    low: tuple[float, int] = (np.inf, 0)
    high: tuple[float, int] = (-np.inf, 0)

    def extremes(self) -> list[tuple[float, str]]:
        """The lowest and the highest rating, each with the opening of a message about it."""
        found = sorted({self.low, self.high}, key=lambda each: each[1]) if self.count else []
        return [(rating, f"{self.label}, {self.unit} {line}: ") for rating, line in found]


class Incoming:
    """All the ratings of an import. Memory holds their names and one run of rows."""

    def __init__(self) -> None:
        self.users, self.items = Codes(), Codes()
        self.sources: list[Source] = []
        self.per_user = np.zeros(0, np.int64)
        self._spool = Spool()
        self._waiting: list[Records] = []
        self._waiting_rows = 0

    def __len__(self) -> int:
        return len(self._spool)

    def add(self, source: Source, batches: Iterable[RatingBatch]) -> None:
        for batch in batches:
            if batch.users:
                self._waiting.append(self._records(source, batch))
                self._waiting_rows += len(batch.users)
            if self._waiting_rows >= ROWS_AT_ONCE:
                self._write_run()
        self._write_run()
        self.sources.append(source)

    def _records(self, source: Source, batch: RatingBatch) -> Records:
        ratings = np.fromiter(batch.ratings, np.float64, len(batch.ratings)) + 0.0  # no -0.0
        records = np.empty(len(ratings), RECORD)
        records["user"], records["item"] = self.users.of(batch.users), self.items.of(batch.items)
        records["rating"], records["source"] = ratings, len(self.sources)
        records["time"] = NO_TIME
        if batch.times is not None:  # None becomes NaN, and seconds are exact as doubles
            records["time"] = np.nan_to_num(np.array(batch.times, np.float64), nan=NO_TIME)
        low, high = int(ratings.argmin()), int(ratings.argmax())
        if ratings[low] < source.low[0]:
            source.low = float(ratings[low]), batch.lines[low]
        if ratings[high] > source.high[0]:
            source.high = float(ratings[high]), batch.lines[high]
        source.count += len(ratings)
        return records

    def _write_run(self) -> None:
        if not self._waiting:
            return
        run = joined(self._waiting)
        self._waiting, self._waiting_rows = [], 0
        counts = np.bincount(run["user"], minlength=len(self.users))
        counts[: len(self.per_user)] += self.per_user
        self.per_user = counts
        self._spool.append(run.take(np.argsort(run["user"], kind="stable")))

    def by_user(self, bounds: Sequence[int]) -> Iterator[Records]:
        """The rows of the users from each bound to the next. A user's are in the order read."""
        cuts = [
            (start + np.searchsorted(self._spool.read(start, stop)["user"], bounds)).tolist()
            for start, stop in self._spool.runs()
        ]
        for part in range(len(bounds) - 1):
            yield joined([self._spool.read(cut[part], cut[part + 1]) for cut in cuts])

    def close(self) -> None:
        self._spool.close()


def joined(parts: Sequence[Records]) -> Records:
    # NumPy's own concatenate copies records one field at a time, which is several times slower.
    return np.frombuffer(bytearray().join(part.data for part in parts), RECORD)

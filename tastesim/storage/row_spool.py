"""Rows kept in a temporary file until the last has come."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import Any

Batch = Sequence[Sequence[Any]]


@contextmanager
def spooled(batches: Iterable[Batch]) -> Iterator[Iterator[Batch]]:
    """The batches that hold rows, once all have been computed without an error."""
    with TemporaryFile(prefix="tastesim-") as file:
        count = 0
        for batch in filter(None, batches):
            pickle.dump([tuple(row) for row in batch], file)
            count += 1
        file.seek(0)
        yield (pickle.load(file) for _ in range(count))

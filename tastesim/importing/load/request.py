"""Everything that an import has read, before the database is locked.

Nothing here knows of files or layouts: rows of any origin can be added, then planned and stored.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from tastesim.errors import InputError
from tastesim.importing.import_options import LoadOptions
from tastesim.importing.load.records import NO_TIME, RECORD, SECOND, Codes, UserSpool
from tastesim.importing.load.stored import SyncBaseline
from tastesim.importing.rows import Catalog, EventBatch, RatingBatch, SourceReport, Work
from tastesim.model.head_start import HeadStart
from tastesim.storage.events import unknown_kind

UnreadKey = tuple[str, str | None, str, int | None]
"""A bad row's user, item, kind and time in milliseconds. None stands for any item or any time."""


@dataclass(slots=True)
class Source:
    """Where some rows came from. `ImportRequest.add` fills in what follows `unit`."""

    label: str
    scale: tuple[float, float] | None = None  # as the caller or the site declares it
    unit: str = "line"
    ratings: int = 0
    low: float = np.inf
    high: float = -np.inf
    kinds: dict[str, int] = field(default_factory=dict)  # of its events, with the first line

    def place(self, line: int) -> str:
        return f"{self.label}, {self.unit} {line}"


class ImportRequest:
    """Memory holds the rows' names, and the rows hold codes for them."""

    def __init__(
        self, options: LoadOptions, *, is_seed: bool = False, is_application: bool = False
    ) -> None:
        self.options, self.is_seed = options, is_seed
        # An application's names are never titles, and its catalogue lists all that it offers.
        self.is_application = is_application
        self.users, self.items, self.kinds = Codes(), Codes(), Codes({"": 0})
        self.ratings, self.events = UserSpool(), UserSpool()
        self.sources: list[Source] = []
        self.covered: set[str] = set()  # the stored kinds to compare with, and "" for the ratings
        self.baseline = SyncBaseline()  # filled only for a sync
        self.catalog: Catalog | None = None
        # The stored versions of rows that could not be read stay as they are.
        self.unread_rows: set[UnreadKey] = set()
        self.unread_items: set[str] = set()
        self.leaving: set[str] = set()  # users whom the caller erases, rows and all
        self.head_start: HeadStart | None = None  # for the training that may follow
        # Only a file's reader has the rest to give.
        self.understood: list[SourceReport] = []
        self.works: dict[str, Work] = {}  # by item name
        self.titles: dict[str, str] = {}  # from a column beside the items' ids
        self.numbered: dict[str, str] = {}  # for a user such as "Response 1", its source's label

    def add(self, batch: RatingBatch | EventBatch) -> None:
        """Take a batch of the last of `sources`."""
        source, count, lines = self.sources[-1], len(batch.users), batch.lines
        if isinstance(batch, RatingBatch) and batch.between:
            # Ids break ties, so names are numbered by line, wherever a batch happens to end.
            rows = (zip(b.lines, b.users, b.items, strict=True) for b in (batch, batch.between))
            _, users, items = zip(*sorted(chain(*rows)), strict=True)
            self.users.of(users)
            self.items.of(items)
        records = np.zeros(count, RECORD)
        records["user"], records["item"] = self.users.of(batch.users), self.items.of(batch.items)
        records["source"], records["time"] = len(self.sources) - 1, NO_TIME
        records["worth"] = np.nan
        records["row"] = (
            np.arange(lines.start, lines.stop, lines.step) if isinstance(lines, range) else lines
        )
        if batch.times is not None:  # None becomes NaN
            times = np.rint(np.array(batch.times, np.float64) * SECOND)
            records["time"] = np.nan_to_num(times, nan=NO_TIME)
        if isinstance(batch, EventBatch):
            records["value"], records["kind"] = batch.amounts, self.kinds.of(batch.kinds)
            records["worth"] = np.array(batch.values or None, np.float64)
            for kind in dict.fromkeys(batch.kinds):
                source.kinds.setdefault(kind, lines[batch.kinds.index(kind)])
            self.covered.update(source.kinds)
            self.events.add(records)
        else:
            records["value"] = ratings = np.fromiter(batch.ratings, np.float64) + 0.0  # never -0
            source.low = float(ratings.min(initial=source.low))
            source.high = float(ratings.max(initial=source.high))
            source.ratings += count
            self.covered.add("")
            self.ratings.add(records)

    def covers(self, user: str) -> bool:
        """Whether a sync reaches this stored user: only one whom the source could name."""
        prefix, only = self.options.prefix, self.options.reading.user
        is_named = user == prefix + only if only else user.startswith(prefix)
        return is_named and user not in self.leaving

    def require_kinds(self, known: Mapping[str, str | None]) -> None:
        for source in self.sources:
            for kind, line in source.kinds.items():
                if kind not in known:
                    error = unknown_kind(kind, known)
                    raise InputError(f"{source.place(line)}: " + error.cause, *error.hints)

    def close(self) -> None:
        for spool in (self.ratings, self.events, self.baseline.spool):
            spool.close()

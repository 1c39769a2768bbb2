"""Incoming rows against the stored ones: what to add, replace and remove.

It works on a part of the users at a time, and a dry run is the same work less the writing.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from tastesim.importing.load.records import (
    NO_TIME,
    SECOND,
    Mask,
    Records,
    Spool,
    by_kind,
    in_order,
    merged,
    newest,
    places_in,
    with_times,
)

Policy = Literal["refuse", "keep", "update", "sync"]
"""What to do about a stored rating that the source gives another value."""


@dataclass(slots=True)
class RowChanges:
    """What an import does to the ratings, or to the events.

    A replaced row is in both `deleted` and `inserted`.
    """

    policy: Policy
    numbered: list[int] = field(default_factory=list)  # stored users such as "Response 1"
    inserted: Spool = field(default_factory=Spool)
    deleted: Spool = field(default_factory=Spool)
    # By the code of each kind: the stored rows that were compared, and those that the source lacks.
    stored: Counter[int] = field(default_factory=Counter)
    lacked: Counter[int] = field(default_factory=Counter)
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    kept: int = 0
    repeated: int = 0
    overtaken: int = 0
    newer_replaced: int = 0
    numbered_rows: int = 0  # the source's rows for those users
    recognised: int = 0  # those of them that are stored already
    clashes: int = 0
    first_clash: tuple[Any, Any, bool] | None = None  # two rows, and if the first is stored
    low: float = np.inf  # of the values that the source leaves standing
    high: float = -np.inf

    @property
    def changed(self) -> int:
        return self.added + self.updated + self.removed

    def close(self) -> None:
        self.inserted.close()
        self.deleted.close()

    def one_each(self, rows: Records) -> Records:
        """The rows in the order of their keys, with one for each key."""
        rows, again = in_order(rows)
        if not again.any():
            return rows
        self.repeated += int(again.sum())
        in_one_source = again & (np.diff(rows["source"], prepend=-1) == 0)
        if rows["kind"].any():
            # Lines of one file add up. Two files are two views of one log, so the fuller stands.
            return merged(merged(rows, in_one_source), again[~in_one_source], np.maximum)
        rows, again = newest(rows, in_one_source), again[~in_one_source]
        # Sources that disagree are treated as if they were imported one after the other.
        disagree = np.flatnonzero(again & (np.diff(rows["value"], prepend=0) != 0))
        if self.policy == "refuse":
            self._note_clashes(rows[disagree - 1], rows[disagree], is_stored=False)
        return newest(rows, again)

    def compare(self, rows: Records, stored: Records) -> None:
        """Add the changes for some users. `rows` come from `one_each`."""
        self.low = float(rows["value"].min(initial=self.low))
        self.high = float(rows["value"].max(initial=self.high))
        is_numbered = np.isin(rows["user"], self.numbered)
        self.numbered_rows += int(is_numbered.sum())
        if not len(stored):
            self.added += len(rows)
            self.inserted.append(rows)
            return
        stored, again = in_order(stored)
        seen = stored
        if (stored["time"] % SECOND).any() and not (rows["time"] % SECOND).any():
            # A source in whole seconds means the stored rows of those seconds.
            seen, again = in_order(with_times(stored, stored["time"] // SECOND * SECOND))
        old = merged(seen, again)  # live events may share a key
        places, known = places_in(rows, old)
        old = old.take(places, mode="clip")
        replaced = self._replaced(rows, old, known)
        undated = (old["time"] == NO_TIME) | (rows["time"] == NO_TIME)
        is_same = (old["value"] == rows["value"]) & (undated | (old["time"] == rows["time"]))
        self.recognised += int((is_numbered & known & is_same).sum())
        # The place in `old` of each stored row tells what becomes of it.
        place = np.cumsum(~again) - 1
        gone = (self.policy == "sync") & ~np.isin(place, places[known])
        self.added += int((~known).sum())
        self.updated += int(replaced.sum())
        self.unchanged += int((known & ~replaced).sum())
        self.removed += int(gone.sum())
        self.lacked += by_kind(stored[gone])
        inserted = rows[replaced | ~known]
        # A source that gives no value takes none away.
        np.copyto(
            inserted["worth"],
            np.where(known, old["worth"], np.nan)[replaced | ~known],
            where=np.isnan(inserted["worth"]),
        )
        self.inserted.append(inserted)
        self.deleted.append(stored[gone | np.isin(place, places[replaced])])

    def replace(
        self, rows: Records, taken: Mask, stored: Records, gone: Mask
    ) -> tuple[Records, Records]:
        """Put some rows in the place of stored ones with other keys. Returns the rest of both."""
        self.updated += int(taken.sum())
        self.inserted.append(rows[taken])
        self.deleted.append(stored[gone])
        return rows[~taken], stored[~gone]

    def _replaced(self, rows: Records, old: Records, known: Mask) -> Mask:
        overwrites = self.policy in ("update", "sync")
        if rows["kind"].any():
            # A log that was cut within a day or an order has only a part of an amount.
            differs = known & ~np.isclose(old["value"], rows["value"], rtol=1e-12, atol=0)
            revalued = known & ~np.isnan(rows["worth"])
            revalued &= ~np.isclose(old["worth"], rows["worth"], rtol=1e-12, atol=0)
            is_fuller = np.where(differs, rows["value"] > old["value"], np.isnan(old["worth"]))
            grown: Mask = (differs | revalued) & (overwrites | is_fuller)
            return grown
        differs = known & (old["value"] != rows["value"])
        if self.policy == "refuse":
            self._note_clashes(old[differs], rows[differs], is_stored=True)
        if not overwrites:
            self.kept += int(differs.sum())
            self.unchanged -= int(differs.sum())
            return np.zeros_like(known)
        dated = rows["time"] != NO_TIME
        self.newer_replaced += int((differs & dated & (old["time"] > rows["time"])).sum())
        replaced: Mask = differs | (known & dated & (old["time"] != rows["time"]))
        return replaced

    def _note_clashes(self, old: Records, new: Records, *, is_stored: bool) -> None:
        self.clashes += len(new)
        if len(new) and self.first_clash is None:
            self.first_clash = old[0], new[0], is_stored

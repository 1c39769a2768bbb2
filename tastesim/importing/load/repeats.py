"""Finding a source's events among those that are stored under another time or name.

An event is known by its time, so each of these would otherwise be stored twice. The source's rows
come in the order of their keys, with one for each key.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastesim.importing.load.diff import RowChanges
from tastesim.importing.load.records import (
    DAY,
    KEY,
    NO_TIME,
    SECOND,
    Mask,
    Records,
    has_key_in,
    in_order,
    merged,
    newest,
    places_in,
    with_times,
)
from tastesim.importing.load.request import ImportRequest

Amounts = NDArray[np.float64]

_QUANTITIES = ("purchase", "refund", "cart", "remove_from_cart")  # a later order may well be larger
_HOUR = DAY // 24
_NEARLY_ALL = 0.9
_NOTHING = 1e-6  # of an amount, which is counted in millionths


class Repeats:
    def __init__(self, request: ImportRequest, upgraded_at: int, changes: RowChanges) -> None:
        self._request, self._upgraded_at, self._changes = request, upgraded_at, changes
        self._example: tuple[Any, float] | None = None
        self._like_totals = self._unlike_totals = 0
        self.namesakes: dict[int, int] = {}  # for "Intro (Muse)", the stored item "Intro"

    def settle(self, rows: Records, stored: Records) -> tuple[Records, Records]:
        """Put rows in the place of the stored events that they repeat. Returns the rest of both."""
        options, changes = self._request.options, self._changes
        if options.counts == "totals" and len(rows):
            latest = newest(rows, in_order(_undated(rows))[1])
            changes.repeated += len(rows) - len(latest)
            taken = has_key_in(_undated(latest), _undated(stored[~has_key_in(stored, latest)]))
            gone = has_key_in(_undated(stored), _undated(latest[taken]))
            return changes.replace(latest, taken, stored, gone)
        if len(stored) and self._upgraded_at != NO_TIME:
            taken, old = _refined(rows, stored, self._upgraded_at, self.namesakes)
            rows, stored = changes.replace(rows, taken, stored, has_key_in(stored, old))
            if not options.sync:  # the source may have only a part of what an event adds up
                changes.inserted.append(old[old["value"] > 0])
        if len(stored) and not (options.counts or options.sync):
            is_count = ~np.isin(rows["kind"], self._request.kinds.of(_QUANTITIES))
            if (rows["value"][is_count] > 1).any():
                self._look_for_totals(rows[is_count], stored)
        return rows, stored

    def _look_for_totals(self, rows: Records, stored: Records) -> None:
        """A running total never falls, and a file of them has one row for each user and item."""
        totals = merged(*in_order(_undated(stored)))
        places, is_known = places_in(_undated(rows), totals)
        is_known &= ~has_key_in(rows, stored) & (rows["time"] != NO_TIME)
        later, total = rows[is_known], totals["value"][places[is_known]]
        grown = np.flatnonzero((later["value"] > total) & (total > 1))  # any count passes 1
        self._like_totals += len(grown)
        self._unlike_totals += (later["value"] < total).sum() + in_order(_undated(rows))[1].sum()
        if len(grown) and self._example is None:
            self._example = later[grown[0]], total[grown[0]]

    def running_total(self) -> tuple[Any, float] | None:
        """If the amounts look like running totals, one such row and the total that is stored."""
        return self._example if self._like_totals > 10 * self._unlike_totals else None


def _undated(rows: Records) -> Records:
    return with_times(rows, NO_TIME)


def _refined(
    rows: Records, stored: Records, upgraded_at: int, namesakes: Mapping[int, int]
) -> tuple[Mask, Records]:
    """The rows that stand for events which an earlier release stored more coarsely.

    It cut times to the second, of some files it read only the date or no time, and it took works
    of one title for one item. Rows that then shared a key became one event, so one event accounts
    for rows until its amount is used up.

    Returns:
        Those rows, and the events that they stand for, each with the amount that is left of it.
    """
    old = merged(*in_order(stored))
    old = old[(old["time"] % SECOND == 0) & (old["time"] <= upgraded_at)]
    is_stored = has_key_in(rows, stored)
    is_open = ~is_stored & (rows["time"] <= upgraded_at + DAY)
    if not is_open.any():
        return is_open, old[:0]
    places = {key: place for place, key in enumerate(old[KEY].tolist())}

    def use_up(
        which: Mask, left: Amounts, coarser: Callable[[int], Iterable[int]]
    ) -> tuple[Mask, Amounts]:
        """In the order of time, each row takes from the first fitting event that has any left."""
        at, taken, left = np.flatnonzero(which), np.zeros_like(which), left.copy()
        at = at[np.argsort(rows["time"][at], kind="stable")]
        for row, (user, item, kind, time) in zip(at, rows[at][KEY].tolist(), strict=True):
            for key in product([user], (item, namesakes.get(item)), [kind], coarser(time)):
                if key in places and left[places[key]] > _NOTHING:
                    left[places[key]] -= rows["value"][row]
                    taken[row] = True
                    break
        return taken, left

    _, unchanged = use_up(is_stored, old["value"], lambda time: [time])
    taken, left = use_up(is_open, unchanged, lambda time: [time - time % SECOND])
    in_utc, left_in_utc = use_up(is_open & ~taken, left, lambda time: [time - time % DAY])
    local, left_local = use_up(is_open & ~taken, left, _dates_in_any_zone)
    # A log that goes on from the next day may fit the last stored date by chance, but only that.
    dates, is_undated = old["time"][left_local < left], old["time"] == NO_TIME
    is_old = in_utc.any() or len(set(dates)) > 1 or len(dates) >= _NEARLY_ALL * (~is_undated).sum()
    is_local = is_old and local.sum() > in_utc.sum()
    taken, left = (taken | local, left_local) if is_local else (taken | in_utc, left_in_utc)
    # An event with no time could be any row of its pair, so the file as a whole must fit.
    rest = is_open & ~taken & (rows["time"] <= upgraded_at)
    undated, left_undated = use_up(rest, left, lambda time: [NO_TIME])
    fits_source = (is_stored | taken | undated).mean() >= _NEARLY_ALL
    if fits_source or (left_undated < left).sum() >= _NEARLY_ALL * is_undated.sum():
        taken, left = taken | undated, left_undated
    old["value"] = np.where(left < _NOTHING, 0, left)
    return taken | has_key_in(rows, old[left < unchanged]), old[left < unchanged]


def _dates_in_any_zone(time: int) -> range:
    return range((time - 12 * _HOUR) // DAY * DAY, time + 14 * _HOUR + 1, DAY)

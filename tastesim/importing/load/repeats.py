"""Finding a source's events among those that are stored under another time.

An event is known by its time, so each of these would otherwise be stored twice. The source's rows
come in the order of their keys, with one for each key.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tastesim.importing.load.diff import RowChanges
from tastesim.importing.load.records import (
    DAY,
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

_QUANTITIES = ("purchase", "refund", "cart", "remove_from_cart")  # a later order may well be larger
_HOUR = DAY // 24
_NEARLY_ALL = 0.9
_NOTHING = 1e-6  # of an amount, which is counted in millionths


class Repeats:
    def __init__(self, request: ImportRequest, upgraded_at: int, changes: RowChanges) -> None:
        self._request, self._upgraded_at, self._changes = request, upgraded_at, changes
        self._example: tuple[Any, float] | None = None
        self._like_totals = self._unlike_totals = 0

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
            taken, old = _finer_times(rows, stored, self._upgraded_at)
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


def _finer_times(rows: Records, stored: Records, upgraded_at: int) -> tuple[Mask, Records]:
    """The rows that stand for events which an earlier release stored with a coarser time.

    It cut times to the second, and of some files it read only the date, or no time. Rows that then
    shared a time became one event, so one event accounts for rows until its amount is used up.

    Returns:
        Those rows, and the events that they stand for, each with the amount that is left of it.
    """
    old = merged(*in_order(stored))
    old = old[(old["time"] % SECOND == 0) & (old["time"] <= upgraded_at)]
    time, is_stored = rows["time"], has_key_in(rows, stored)
    is_finer, is_refined = np.zeros(len(rows), bool), np.zeros(len(old), bool)

    def matches(which: Mask, times: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Of these rows at these times, those that an old event accounts for, and its place."""
        at = np.flatnonzero(which & np.isin(times, old["time"]))
        places, is_known = places_in(with_times(rows[at], times[at]), old)
        at, places = at[is_known], places[is_known]
        before = np.cumsum(rows["value"][at]) - rows["value"][at]
        fits = before - before[places.searchsorted(places)] < old["value"][places] - _NOTHING
        return at[fits], places[fits]

    def take(at: NDArray[np.intp], places: NDArray[np.intp]) -> None:
        np.subtract.at(old["value"], places, rows["value"][at])
        is_finer[at] = True
        is_refined[places[~is_stored[at]]] = True

    take(*matches(is_stored, time))
    take(*matches(~is_stored & ~is_finer, time - time % SECOND))
    take(*(same_day := matches(~is_stored & ~is_finer, time - time % DAY)))
    if len(same_day[0]):  # a date may have been local, and so another than that of the time in UTC
        for local in (time - 12 * _HOUR, time + 14 * _HOUR):
            take(*matches(~is_stored & ~is_finer, local - local % DAY))
    # An event with no time could be any row of its pair, so the file as a whole must fit.
    is_open = ~is_stored & ~is_finer
    at, places = matches(is_open & (time <= upgraded_at), np.full_like(time, NO_TIME))
    fits_source = len(at) + (~is_open).sum() >= _NEARLY_ALL * len(rows)
    if fits_source or len(set(places)) >= _NEARLY_ALL * (old["time"] == NO_TIME).sum():
        take(at, places)
    old["value"][old["value"] < _NOTHING] = 0
    return (is_finer & ~is_stored) | has_key_in(rows, old[is_refined]), old[is_refined]

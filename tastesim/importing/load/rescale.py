"""Fitting the sources' ratings to the database's one scale, or refusing them by line."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from tastesim.errors import ConflictError, InputError
from tastesim.importing.load.diff import RowChanges
from tastesim.importing.load.records import Records, Spool, joined
from tastesim.importing.load.request import ImportRequest
from tastesim.importing.load.stored import StoredState
from tastesim.messages import Placeholder, command, hint, option
from tastesim.options import MAX_RATING
from tastesim.storage.scale import ENDS, SET_SCALE, Range, Scale, inlier_range, scale_for
from tastesim.storage.schema.scale_rules import STORED_FROM

_OWN_SCALE = option("scale", Placeholder("WORST"), Placeholder("BEST"))
_ELSEWHERE = " in another " + option("db")


class OutsideScaleError(InputError):
    limits: Range  # within which every rating would have been taken


class ScaleFit:
    """`scale` is the database's as the import would leave it, once `settle` has been called."""

    def __init__(self, request: ImportRequest, stored: StoredState) -> None:
        self._request, self._stored, self.scale = request, stored, stored.scale
        self._converted: dict[int, tuple[Range, Range]] = {}  # by the source's number
        self.notes: list[str] = []
        if not len(request.ratings):
            return
        if likes := request.options.reading.likes:
            _require_room_for_likes(self.scale)
        self.scale = replace(self.scale, likes=likes or (self.scale.likes and stored.ratings > 0))
        wanted = self.scale.range or self._range_of_plain()
        for number, source in enumerate(request.sources):
            if source.scale and source.ratings:
                wanted = self._take_declared(number, source.scale, wanted)
        if self._converted and request.options.sync and not self.scale.configured:
            # The automatic scale can move, and the next sync would then convert to other values.
            self.scale = replace(self.scale, configured=_spanning(wanted, self.scale.stored))
            self.notes.append("That scale is now set, so that every sync converts alike.")

    @property
    def settings(self) -> dict[str, Any]:
        low, high = self.scale.configured or (None, None)
        return {"likes": self.scale.likes, "scale_low": low, "scale_high": high}

    def _range_of_plain(self) -> Range | None:
        """In an empty database, a first source that declares no scale gives one by its ratings."""
        rated = [source for source in self._request.sources if source.ratings]
        if rated[0].scale or not any(source.scale for source in rated):
            return None
        ends = [end for source in rated if not source.scale for end in (source.low, source.high)]
        return scale_for(ends * ENDS, len(self._request.ratings)).range

    def _take_declared(self, number: int, given: Range, wanted: Range | None) -> Range:
        source = self._request.sources[number]
        if source.low < given[0] or source.high > given[1]:
            rating, where, _ = self._outside(self._request.ratings, given, number)
            raise InputError(
                f"{where}The rating {rating:g} is outside the source's scale of {_words(given)}.",
                hint("correct it or " + option("scale"), _if_unrated(rating)),
            )
        if self.scale.likes:
            raise _not_among_likes("", f"the ratings of {source.label}")
        if wanted is None:
            self.scale = replace(self.scale, configured=given)
            self.notes.append(f"The database's scale is set to {_words(given)}.")
            return given
        if wanted[0] == wanted[1]:
            raise ConflictError(
                f"Every stored rating is {wanted[0]:g}, which gives no scale to convert the "
                f"{_words(given)} of {source.label} onto.",
                hint("set one with " + SET_SCALE),
            )
        if given != wanted:
            self._converted[number] = given, wanted
            self.notes.append(
                f"The ratings of {source.label} are converted from {_words(given)} onto the "
                f"database's {_words(wanted)}."
            )
        return wanted

    def convert(self, rows: Records) -> None:
        for number, (given, wanted) in self._converted.items():
            own = rows["source"] == number
            share = (rows["value"][own] - given[0]) / (given[1] - given[0])
            # Rounding turns 2.9999999999999996 into the 3 that was meant.
            mapped = np.round(wanted[0] + share * (wanted[1] - wanted[0]), 10)
            rows["value"][own] = np.clip(mapped, *wanted) + 0.0

    def settle(self, changes: RowChanges) -> None:
        """Refuse new ratings that do not fit, and work out the scale that the rest leave."""
        scale, new = self.scale, changes.inserted
        if not len(new):
            return
        if scale.likes:
            if found := self._outside(new, (1, 1)):
                raise _not_among_likes(found[1], f"a rating of {found[0]:g}")
            self.scale = replace(scale, automatic=(1.0, 1.0))
            return
        ends = _ends(new)
        self._reach = ends[0], ends[-1]
        if limits := scale.configured or scale.accepted:
            self._require_within(
                new, limits, f"is outside the scale of {_words(scale.range or limits)}"
            )
            self.scale = replace(scale, automatic=_spanning(scale.automatic, self._reach))
            return
        self._require_within(new, (-MAX_RATING, MAX_RATING), "is too large")
        gone = Counter(value for rows in changes.deleted for value in rows["value"].tolist())
        ratings = [*ends, *(Counter(self._stored.first_ratings) - gone).elements()]
        count = self._stored.ratings + changes.added - changes.removed
        self.scale, usual = scale_for(ratings, count), inlier_range(ratings, count)
        if count >= STORED_FROM or not self._stored.ratings:
            far = f"lies far from the rest, which run from {_words(usual)}"
            self._require_within(new, self.scale.accepted or usual, far)

    def _require_within(self, rows: Spool, limits: Range, fault: str) -> None:
        if _spanning(limits, self._reach) != limits:
            rating, where, count = self._outside(rows, limits)
            more = f" So it is with {count - 1:,} more." if count > 1 else ""
            own = "give " + _OWN_SCALE + " if the source has a scale of its own"
            error = OutsideScaleError(
                f"{where}The rating {rating:g} {fault}.{more}",
                hint("correct it", _if_unrated(rating), own, "set the scale with " + SET_SCALE),
            )
            error.limits = limits
            raise error

    def _outside(self, spool: Spool, limits: Range, source: int | None = None) -> Any:
        """The first rating outside the limits, its place, and how many there are. Else None."""
        parts = (rows[(rows["value"] < limits[0]) | (rows["value"] > limits[1])] for rows in spool)
        outside = joined(list(parts))
        outside = outside if source is None else outside[outside["source"] == source]
        if not len(outside):
            return None
        first = outside[np.lexsort((outside["row"], outside["source"]))[0]]
        where = self._request.sources[first["source"]].place(first["row"])
        return float(first["value"]), f"{where}: ", len(outside)


def _ends(spool: Spool) -> list[float]:
    """The lowest and the highest ratings, in order: as many as can decide a scale."""
    ends = np.zeros(0)
    for rows in spool:
        values = rows["value"]
        if len(ends) == 2 * ENDS:
            values = values[(values < ends[ENDS - 1]) | (values > ends[ENDS])]
        ends = np.sort(np.append(ends, values))
        ends = np.delete(ends, slice(ENDS, max(ENDS, len(ends) - ENDS)))
    return list(ends.tolist())


def _spanning(*ranges: Range | None) -> Range:
    ends = [end for each in ranges if each for end in each]
    return min(ends), max(ends)


def _words(scale: Range) -> str:
    return f"{scale[0]:g} to {scale[1]:g}"


def _if_unrated(rating: float) -> str:
    return "give " + option("missing", Placeholder(f"{rating:g}")) + " if it means unrated"


def _not_among_likes(where: str, ratings: str) -> ConflictError:
    as_likes = "give " + option("likes", True) + " to count each as a like"
    cause = f"{where}This database holds likes, which do not mix with {ratings}."
    return ConflictError(cause, hint(as_likes, "keep ratings" + _ELSEWHERE))


def _require_room_for_likes(scale: Scale) -> None:
    only_ones = scale.guarded and scale.stored == (1, 1)  # likes, imported without saying so
    if scale.stored and not (scale.likes or only_ones):
        raise ConflictError(
            "This database holds ratings, which do not mix with likes.",
            hint("store them as events with " + option("kind", "like"), "keep likes" + _ELSEWHERE),
        )
    if scale.configured:
        raise ConflictError(
            "This database has a rating scale, and likes have none.",
            hint("clear it with " + command("config", "scale", "auto"), "keep likes" + _ELSEWHERE),
        )

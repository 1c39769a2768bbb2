"""Fitting the sources' ratings to the database's scale, or refusing them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tastesim.errors import ConflictError, InputError
from tastesim.importing.load.spool import Records, Source
from tastesim.options import finite_rating
from tastesim.storage.scale import Scale

Range = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Fit:
    """`scale` has the settings that hold afterwards; `converted` goes by a source's number."""

    scale: Scale
    converted: dict[int, tuple[Range, Range]]
    notes: list[str]

    def convert(self, rows: Records) -> None:
        for number, (given, wanted) in self.converted.items():
            own = rows["source"] == number
            rows["rating"][own] = _mapped(rows["rating"][own], given, wanted)

    def settings(self) -> dict[str, Any]:
        low, high = self.scale.configured or (None, None)
        return {"likes": self.scale.likes, "scale_low": low, "scale_high": high}


def fit(sources: Sequence[Source], scale: Scale, *, likes: bool, sync: bool) -> Fit:
    filled = [source for source in sources if source.count]
    if not filled:
        return Fit(scale, {}, [])
    scale = (
        _with_likes(scale) if likes else replace(scale, likes=scale.likes and bool(scale.stored))
    )
    converted, notes = {}, []
    wanted = scale.range or _range_of_plain(filled)
    for number, source in enumerate(sources):
        if not (given := source.scale) or not source.count:
            continue
        _require_within(source, given)
        if scale.likes:
            raise ConflictError(
                f"This database holds likes, which do not mix with the ratings of {source.label}. "
                "Give --likes to count each as a like, or keep ratings in another --db."
            )
        if wanted is None:
            wanted, scale = given, replace(scale, configured=given)
            notes.append(f"The database's scale is set to {in_words(given)}, as in {source.label}.")
        elif given != wanted:
            _require_width(source, given, wanted)
            converted[number] = given, wanted
            notes.append(
                f"The ratings of {source.label} are converted from {in_words(given)} onto the "
                f"database's {in_words(wanted)}."
            )
    if converted and sync and not scale.configured:
        # Removals could narrow the range, and the next sync would then convert to other values.
        scale = replace(scale, configured=wanted)
        notes.append("That scale is now set, so that every --sync converts alike.")
    for source in filled:
        for rating, where in [] if source.scale else source.extremes():
            _require_fit(scale, rating, where)
    return Fit(scale, converted, notes)


def in_words(scale: Range) -> str:
    return f"{scale[0]:g} to {scale[1]:g}"


def _mapped(ratings: Any, given: Range, wanted: Range) -> Any:
    share = (ratings - given[0]) / (given[1] - given[0])
    # Rounding turns 2.9999999999999996 into the 3 that was meant.
    return np.clip(np.round(wanted[0] + share * (wanted[1] - wanted[0]), 10), *wanted) + 0.0


def _range_of_plain(sources: Sequence[Source]) -> Range | None:
    """In an empty database, a first source that declares no scale gives one by its range."""
    if sources[0].scale:
        return None
    plain = [source for source in sources if not source.scale]
    low, high = min(each.low[0] for each in plain), max(each.high[0] for each in plain)
    return (low, high) if low < high else None


def _with_likes(scale: Scale) -> Scale:
    only_ones = scale.guarded and scale.stored == (1, 1)  # likes, imported without saying so
    if scale.stored and not (scale.likes or only_ones):
        raise ConflictError(
            "This database holds ratings, which do not mix with likes. Leave --likes out, or "
            "keep likes in another --db."
        )
    if scale.configured:
        raise ConflictError(
            "This database has a rating scale, and likes have none. Clear it with "
            "`tastesim config scale auto`, or keep likes in another --db."
        )
    return replace(scale, likes=True)


def _require_within(source: Source, given: Range) -> None:
    for rating, where in source.extremes():
        if not given[0] <= rating <= given[1]:
            raise InputError(
                f"{where}The rating {rating:g} is outside the source's scale of {in_words(given)}. "
                "Correct it or --scale, or give --missing if it means unrated."
            )


def _require_width(source: Source, given: Range, wanted: Range) -> None:
    if wanted[0] == wanted[1]:
        raise ConflictError(
            f"Every stored rating is {wanted[0]:g}, which gives no scale to convert the "
            f"{in_words(given)} of {source.label} onto. Set one with "
            "`tastesim config scale LOW HIGH`."
        )


def _require_fit(scale: Scale, rating: float, where: str) -> None:
    try:
        scale.check(finite_rating(rating))
    except InputError as error:
        way_on = " If the source has a scale of its own, --scale LOW HIGH converts it."
        if scale.likes:
            way_on = " --likes counts each rating above 0 as a like."
        raise type(error)(f"{where}{error}{way_on if scale.range else ''}") from None

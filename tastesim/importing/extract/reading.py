"""One pass over a source of ratings, and the report of what it understood."""

from collections.abc import Iterator

from tastesim.errors import InputError
from tastesim.importing.extract.grid_ratings import GridRatings
from tastesim.importing.extract.long_ratings import LongRatings
from tastesim.importing.extract.tally import Tally
from tastesim.importing.headers import is_a, meaning
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.layouts import GridLayout, LongLayout
from tastesim.importing.layout.sample import Sample
from tastesim.importing.layout.shapes import find_layout
from tastesim.importing.rows import RatingBatch
from tastesim.importing.source_report import SourceReport
from tastesim.text import counted, quoted


class Reading:
    def __init__(self, sample: Sample) -> None:
        self.label, self.unit = sample.table.label, sample.table.unit
        self._sample, self._tally = sample, Tally(sample)
        self.works = sample.works  # complete once the batches have been read
        self.titles: dict[str, str] = {}  # likewise
        self.numbered_users: set[str] = set()
        self._layout = layout = find_layout(sample) if sample.columns else None
        site = layout.site if isinstance(layout, LongLayout) else None
        self.site_scale: tuple[float, float] | None = None
        if site and not sample.options.likes:
            self.site_scale = site.scale[0], site.scale[1]
        self.scale = sample.options.scale or self.site_scale

    @property
    def item_order(self) -> list[str]:
        """The items of a grid that tastesim wrote, whose columns keep the order of ties."""
        layout = self._layout
        if isinstance(layout, GridLayout) and layout.users_in == "rows" and self._sample.is_own:
            return list(layout.names.values())
        return []

    @property
    def done(self) -> float | None:
        """The share of the source that has been read, if its size is known."""
        return self._sample.table.done()

    def batches(self) -> Iterator[RatingBatch]:
        """The ratings in the source's order. They can be read once."""
        if isinstance(self._layout, LongLayout):
            yield from LongRatings(self._sample, self._layout, self._tally)
        elif self._layout:
            yield from GridRatings(self._sample, self._layout, self._tally)
        self._check_late_keys()

    def _check_late_keys(self) -> None:
        table = self._sample.table
        for name, line in table.late_columns.items():
            if name in self._sample.options.ignore_cols or is_a("fact", name):
                continue
            role, rank = meaning(name)
            rating = self._layout.rating if isinstance(self._layout, LongLayout) else None
            if role == "rating" and rating and rating.role == role and rating.rank < rank:
                continue
            if isinstance(self._layout, GridLayout) or role in ("rating", "time"):
                raise InputError(
                    f"{table.place(line)} has the key {quoted(name)}, which none of the first "
                    "records has. Add it to the first record, as null if need be."
                )

    def understood(self) -> SourceReport:
        """Complete once the batches have been read."""
        sample, tally = self._sample, self._tally
        used, columns = self._used()
        left_out: dict[str, str] = {}
        for column, name in zip(sample.columns, sample.names, strict=True):
            if column not in columns and (column.header or column.filled):
                why = sample.reasons.get(column, "not needed")
                left_out[column.shown if name in left_out else name] = why
        left_out |= dict.fromkeys(map(quoted, sample.table.late_columns), "not needed")
        return SourceReport(
            self.label,
            self._in_words(),
            sample.names,
            used,
            left_out | sample.left_out,
            sample.preview,
            tally.unrated,
            tally.skipped,
            tuple(tally.first_skipped),
            tuple(sample.notes),
        )

    def _used(self) -> tuple[dict[str, str], set[Column]]:
        layout = self._layout
        if layout is None:
            return {}, set()
        roles: dict[str, tuple[Column, ...]]
        if isinstance(layout, LongLayout):
            rating = (layout.rating,) if layout.rating else ()
            roles = {"user": layout.user, "item": (layout.item,), "rating": rating}
        else:
            roles = {"user" if layout.users_in == "rows" else "item": layout.label}
        roles["time"] = (layout.times.column,) if layout.times else ()
        names = self._sample.names
        used = {role: " + ".join(names[c.index] for c in parts) for role, parts in roles.items()}
        columns = {column for parts in roles.values() for column in parts}
        if isinstance(layout, GridLayout):
            columns |= layout.names.keys()
        return {role: name for role, name in used.items() if name}, columns

    def _in_words(self) -> str:
        layout = self._layout
        if layout is None:
            return "an empty source"
        if isinstance(layout, LongLayout):
            if layout.site:
                return f"an export from {layout.site.name}"
            return f"one {'like' if self._sample.options.likes else 'rating'} in each row"
        kind = "a form's responses" if layout.is_form else "a grid"
        if layout.users_in == "columns":
            return f"{kind}: {counted(len(layout.names), 'user')} in columns, items in rows"
        return f"{kind}: users in rows, {counted(len(layout.names), 'item')} in columns"

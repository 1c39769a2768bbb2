"""One pass over a source of ratings or events, and the report of what it understood."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tastesim.errors import InputError
from tastesim.importing.extract.basket_events import BasketEvents
from tastesim.importing.extract.grid_ratings import GridRatings
from tastesim.importing.extract.long_ratings import LongRatings
from tastesim.importing.extract.omissions import Omissions
from tastesim.importing.headers import is_fact, meaning
from tastesim.importing.layout.columns import Column
from tastesim.importing.layout.layouts import BasketLayout, GridLayout, LeftOut, LongLayout
from tastesim.importing.layout.sample import Sample
from tastesim.importing.layout.shapes import find_layout
from tastesim.importing.rows import EventBatch, RatingBatch, SourceReport
from tastesim.text import counted, quoted


class Reading:
    """`works`, `titles` and `numbered_users` are complete once the batches have been read."""

    def __init__(self, sample: Sample) -> None:
        self.label, self.unit = sample.table.label, sample.table.unit
        self._sample, self._omitted = sample, Omissions(sample)
        self._layout = layout = find_layout(sample) if sample.columns else None
        self._site = layout.site if isinstance(layout, LongLayout) else None
        self._unrated: Mapping[str, None] = {}
        self.works = sample.works
        self.titles: dict[str, str] = {}  # by item name
        self.numbered_users: set[str] = set()  # named by their place, as "Response 1" is
        options = sample.options
        scale = options.scale or (self._site and options.wants_ratings and self._site.scale)
        scale = (1.0, float(len(options.words))) if options.words else scale
        self.scale = (min(scale), max(scale)) if scale else None  # where it is declared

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

    def batches(self) -> Iterator[RatingBatch | EventBatch]:
        """The ratings and events in the source's order. They can be read once."""
        sample, layout, omitted = self._sample, self._layout, self._omitted
        found: LongRatings | GridRatings | BasketEvents
        if isinstance(layout, LongLayout):
            found = LongRatings(sample, layout, omitted)
            self.titles, self._unrated = found.titles, found.ratings.unrated
        elif isinstance(layout, GridLayout):
            found = GridRatings(sample, layout, omitted)
            self.numbered_users, self._unrated = found.numbered, found.ratings.unrated
        elif layout:
            found = BasketEvents(sample, layout, omitted)
            self.numbered_users = found.numbered
        else:
            return
        yield from (batch for batch in found if batch.users)
        self._check_late_keys()
        yield from self._watched()

    def _watched(self) -> Iterator[RatingBatch | EventBatch]:
        options, name = self._sample.options, self._site and self._site.watched
        if name and options.wants_ratings and (table := self._sample.table.sibling(name)):
            own = replace(options, kind="watch", rating_col=None, ignore_cols=(), words=())
            reading = Reading(Sample(table, own))
            yield from reading.batches()
            self._omitted.skipped += reading._omitted.skipped
            self._omitted.first_skipped += reading._omitted.first_skipped
            self._sample.notes.append(f"The rows of {name} are watch events.")

    def _check_late_keys(self) -> None:
        table = self._sample.table
        for name, line in table.late_columns.items():
            if name in self._sample.options.ignore_cols or is_fact(name):
                continue
            role, rank = meaning(name)
            rating = self._layout.rating if isinstance(self._layout, LongLayout) else None
            if role == "rating" and rating and rating.role == role and rating.rank < rank:
                continue
            if isinstance(self._layout, GridLayout) or role in ("rating", "time", "count", "kind"):
                raise InputError(
                    f"{table.place(line)} has the key {quoted(name)}, which none of the first "
                    "records has.",
                    "Add it to the first record, as null if need be.",
                )

    def understood(self) -> SourceReport:
        """Complete once the batches have been read."""
        layout = self._layout
        names = layout.names if isinstance(layout, GridLayout) else {}
        report = describe(self._sample, self._in_words(), self._roles(), names)
        return replace(
            report,
            unrated=self._omitted.unrated,
            unrated_words=tuple(self._unrated),
            skipped=self._omitted.skipped,
            first_skipped=tuple(self._omitted.first_skipped),
        )

    def _roles(self) -> dict[Column, str]:
        layout = self._layout
        if isinstance(layout, GridLayout):
            down, across = ("user", "item") if layout.users_in == "rows" else ("item", "user")
            roles = dict.fromkeys(layout.label, down) | dict.fromkeys(
                layout.names, f"{across}_ratings"
            )
        elif isinstance(layout, BasketLayout):
            roles = dict.fromkeys(layout.user, "user") | dict.fromkeys(layout.items, "item")
        elif layout:
            found = {
                role: getattr(layout, role)
                for role in ("item", "rating", "kind", "amount", "title")
            }
            roles = dict.fromkeys(layout.user, "user") | {c: role for role, c in found.items() if c}
        else:
            return {}
        return roles | ({layout.times.column: "time"} if layout.times else {})

    def _in_words(self) -> str:
        layout, options = self._layout, self._sample.options
        if isinstance(layout, LongLayout):
            row = "event" if layout.kind or options.kind else "like" if options.likes else "rating"
            return f"an export from {layout.site.name}" if layout.site else f"one {row} in each row"
        if not isinstance(layout, GridLayout):
            return "one basket in each row" if layout else "an empty source"
        shape = "a form's responses" if layout.is_form else "a grid"
        if layout.users_in == "columns":
            return f"{shape}: {counted(len(layout.names), 'user')} in columns, items in rows"
        return f"{shape}: users in rows, {counted(len(layout.names), 'item')} in columns"


def describe(
    sample: Sample, layout: str, roles: Mapping[Column, str], names: Mapping[Column, str]
) -> SourceReport:
    """A report of the columns. `names` has a grid's columns of ratings."""
    used: dict[str, list[str]] = {}
    for column, role in roles.items():
        if column not in names:
            used.setdefault(role, []).append(sample.names[column.index])
    reasons = {c: sample.reasons.get(c, LeftOut.UNUSED) for c in sample.columns if c not in roles}
    left_out: dict[str, str] = {}
    for column, why in reasons.items():
        if column.header or column.filled:
            name = sample.names[column.index]
            left_out[column.shown if name in left_out else name] = str(why)
    left_out |= dict.fromkeys(map(quoted, sample.table.late_columns), str(LeftOut.UNUSED))
    fixed = (None, LeftOut.IGNORED, LeftOut.UNUSED)
    keepable = [
        bool(names and c.header and c.numbers) and reasons.get(c) not in fixed
        for c in sample.columns
    ]
    return SourceReport(
        sample.table.label,
        layout,
        sample.names,
        tuple(roles.get(column, "left_out") for column in sample.columns),
        tuple(
            names.get(c, name)[:200] for c, name in zip(sample.columns, sample.names, strict=True)
        ),
        tuple(str(reasons.get(column, "")) for column in sample.columns),
        tuple(keepable),
        sample.preview,
        {
            role: " + ".join(parts if len(parts) < 4 else [parts[0], "...", parts[-1]])
            for role, parts in used.items()
        },
        left_out | sample.left_out,
        notes=tuple(sample.notes),
    )

"""A shelf's list for a user: their own or the control's, less what it showed them lately."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import Text, bindparam, cast, func, literal, select

from tastesim.errors import OptionError, UnknownNameError
from tastesim.list_options import TRENDING_DAYS
from tastesim.messages import hint, option
from tastesim.options import Page, whole_number
from tastesim.progress import Progress
from tastesim.recommend import service
from tastesim.recommend.context import Options, QueryContext, Subject
from tastesim.recommend.filters import Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS
from tastesim.recommend.sql.lists import named
from tastesim.recommend.sql.ranking import LAST, is_new
from tastesim.recommend.sql.subjects import Subjects
from tastesim.recommend.sql.trending import trend_scores
from tastesim.results import Recommendation, Rows, Stream, columns_of
from tastesim.shelves.experiments import arm_of, running, shelf_name
from tastesim.shelves.recorder import KEPT_DAYS, Recorder, Visit
from tastesim.storage.dialects import Query, UserText
from tastesim.storage.names.lookup import Named, exact_matches, match_all
from tastesim.storage.schema.tables import impressions, item_attributes, items, users
from tastesim.storage.statements import fetch, prepared
from tastesim.storage.store import Store
from tastesim.storage.writes import now, present_time
from tastesim.text import checked_name, counted

_ROW = impressions.c
_SHOWN_SINCE = prepared(
    select(items.c.name, cast(func.max(_ROW.shown_at), Text))
    .join_from(impressions, items)
    .where(_ROW.user_id == bindparam("user"), _ROW.shelf == bindparam("shelf"))
    .where(_ROW.shown_at > bindparam("since"))
    .group_by(items.c.name)
)
_BY_POPULARITY = {"method": "popular", "again": False, "discovery": 0.0}
_BY_POPULARITY |= dict.fromkeys(("metric", "k", "min_shared"))


@dataclass(frozen=True, slots=True)
class Shelf:
    store: Store
    recorder: Recorder
    name: str
    rotate: int | None

    @classmethod
    def of(cls, store: Store, recorder: Recorder, name: object, rotate: object) -> "Shelf":
        if name is None:
            raise OptionError(option("rotate") + " needs " + option("shelf") + ".")
        days = None if rotate is None else whole_number(rotate, "rotate", 1)
        if days and days > KEPT_DAYS:
            raise OptionError(option("rotate") + f" must be from 1 to {KEPT_DAYS} days.")
        store.require_writable()
        return cls(store, recorder, shelf_name(name), days)

    def show(self, names: Sequence[str], options: Options) -> Rows[Recommendation]:
        if len(names) != 1:
            raise OptionError(
                option("shelf") + " records one user's list.",
                hint("name one user, and for a new visitor give " + option("ignore_unknown", True)),
            )
        rows, visit = self.list_for(names[0], options)
        self.recorder.add(visit)
        return rows

    def list_for(self, given: str, options: Options) -> tuple[Rows[Recommendation], Visit]:
        """The list, and its record, which the caller adds."""
        name, shown_at = checked_name(given, "user name"), present_time()
        # These are taken before the transaction begins, so that none is missed as it is stored.
        waiting = self.recorder.waiting_for(name) if self.rotate else []
        with self.store.reading() as connection:
            context = QueryContext(self.store, connection)
            [user], experiment = (
                match_all(connection, users, [given]),
                running(connection, self.name),
            )
            name = user.name if user else name
            arm = arm_of(experiment, name)
            control = experiment.control if experiment and arm == "control" else None
            rows = _list(context, name, control, options, self._seen(context, user, waiting))
            last_id = 0 if user else self.store.last_id(connection, users)
        shown = [(row.item_name, row.rank) for row in rows]
        user_id = user.id if user else None
        return rows, Visit(self.name, arm, name, user_id, last_id, shown_at, shown)

    def _seen(
        self, context: QueryContext, user: Named | None, waiting: list[Visit]
    ) -> dict[str, str]:
        """The items to rotate out, each with the time at which it was last shown."""
        if not self.rotate:
            return {}
        since = now() - timedelta(self.rotate)
        values = {"user": user.id if user else 0, "shelf": self.name, "since": since}
        seen = dict(fetch(context.connection, _SHOWN_SINCE, values))
        ours = (visit for visit in waiting if visit.shelf == self.name)
        latest = {item: visit.shown_at for visit in ours for item, _ in visit.shown}
        return seen | {
            item: latest[item] for item in exact_matches(context.connection, items, latest)
        }


def _list(
    context: QueryContext, name: str, control: str | None, options: Options, seen: dict[str, str]
) -> Rows[Recommendation]:
    def ranked(**changes: Any) -> Rows[Recommendation]:
        if control in (None, "popular"):
            method = _BY_POPULARITY if control else {}
            return service.recommend(context, [name], {}, {**options, **method, **changes})
        return _other_control(context, name, control, {**options, **changes})

    if not seen:
        return ranked()
    page, unseen = Page.within(options), (*options["exclude"], *seen)
    rows = ranked(exclude=unseen)
    if len(rows) == options["n"] or control == "own":
        return rows
    # Too few items remain, so those that were shown longest ago come again.
    fresh = ranked(exclude=unseen, offset=0, n=page.last) if page.offset else rows
    plain = ranked(offset=0, n=page.last + len(seen))
    again = sorted((row for row in plain if row.item_name in seen), key=lambda r: seen[r.item_name])
    both = _capped(context, [*fresh, *again], options)[page.offset : page.last]
    if len(both) > len(rows):
        note = (
            f"Too few other items remain, so {counted(len(both) - len(rows), 'item')} came again."
        )
        rows[:] = [replace(row, rank=rank) for rank, row in enumerate(both, page.offset + 1)]
        rows.reason, rows.note = None, f"{plain.note} {note}" if plain.note else note
    return rows


def _capped(
    context: QueryContext, rows: list[Recommendation], options: Options
) -> list[Recommendation]:
    """Two lists that each keep `max_per` may break it together."""
    for attribute, most in context.bound_filters(options).filters.caps:
        query = select(items.c.name, item_attributes.c.value).join_from(items, item_attributes)
        is_listed = items.c.name.in_([row.item_name for row in rows])
        query = query.where(item_attributes.c.name == attribute, is_listed)
        values, counts, kept = dict(context.connection.execute(query).all()), Counter[object](), []
        for row in rows:
            counts[value := values.get(row.item_name)] += 1
            if value is None or counts[value] <= most:
                kept.append(row)
        rows = kept
    return rows


def _other_control(
    context: QueryContext, name: str, control: str | None, options: Options
) -> Rows[Recommendation]:
    """The list for `trending` or `own`. Both arms refuse the same names and filters."""
    bound = context.bound_filters(options)
    [found] = bound.find(users, [name])
    user = Subject.user(found).with_recent(options["recent"], bound)
    rows = Rows[Recommendation]([], columns_of(Recommendation))
    if control == "own":
        rows.because("control", f"{name} is in the control group.", "Show your own list.")
    else:
        values = {**user.values, "user_name": found.name if found else None}
        rows = context.filtered(
            Recommendation,
            lambda f: _trending(user.subjects, f),
            bound,
            Page.within(options),
            **values,
        )
        if not (rows or rows.reason):
            rows.because(
                "nothing-new",
                f"{name} is in the control group, and nothing new to them is trending.",
            )
    bound.note_unknown(rows)
    return rows


@lru_cache(maxsize=64)
def _trending(subjects: Subjects, filters: Filters) -> Query:
    """The trending items that the user has neither had nor hidden, as rows of `recommend`."""
    trend = trend_scores(LIVE_STATS, literal(TRENDING_DAYS)).subquery("trend")
    scores = select(trend).where(*is_new(subjects, trend, allow_consumed=filters.only))
    listed = named(scores, filters, LAST, "score")
    return listed.with_only_columns(
        cast(bindparam("user_name", type_=UserText()), Text).label("user_name"),
        *listed.selected_columns,
        literal("trending").label("method"),
        literal("trending now").label("because"),
    )


class ShelfLists(Stream[Recommendation]):
    """The lists of `plain`'s users, which are recorded as they are read."""

    def __init__(
        self,
        shelf: Shelf,
        plain: Stream[Recommendation],
        names: Sequence[str] | None,
        options: Options,
        progress: Progress,
    ) -> None:
        super().__init__(Recommendation)
        self._shelf, self._plain, self._names = shelf, plain, names
        self._options, self._progress, self._write_sql = options, progress, lambda: plain.sql

    def batches(self) -> Iterator[Sequence[Sequence[Any]]]:
        shelf, shown_at = self._shelf, present_time()
        with shelf.store.reading() as connection:
            everyone = select(users.c.name, users.c.id).order_by(users.c.id)
            ids = dict(connection.execute(everyone).all()) if self._names is None else {}
            is_alike = not (shelf.rotate or running(connection, shelf.name))
        if is_alike and self._names is None:
            for batch in self._plain.batches():
                for name, rows in groupby(batch, itemgetter(0)):
                    shown = [(item, rank) for _, rank, item, *_ in rows]
                    shelf.recorder.add(
                        Visit(shelf.name, None, name, ids.get(name, -1), 0, shown_at, shown)
                    )
                yield batch
            self.reason, self.note = self._plain.reason, self._plain.note
        else:
            yield from self._one_by_one(list(dict.fromkeys(self._names or ids)))
        shelf.recorder.flush()

    def _one_by_one(self, names: list[str]) -> Iterator[Sequence[Sequence[Any]]]:
        found, last = False, None
        for done, name in enumerate(names):
            self._progress("Making the lists", done / len(names))
            with suppress(UnknownNameError):  # The user was erased since the lists began.
                last, visit = self._shelf.list_for(name, self._options)
                if visit.user_id or self._names:
                    self._shelf.recorder.add(visit)
                    if last:
                        found = True
                        yield [(visit.user_name, *row[1:]) for row in last.values()]
        if not found:
            self.reason, self.note = (
                (last.reason, last.note) if last is not None else ("no-ratings", None)
            )

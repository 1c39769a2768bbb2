"""What every question needs: the database's present state, checked options, and typed rows."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import starmap
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, false, select, true

from tastesim.errors import NotTrainedError, OptionError
from tastesim.messages import Message, command, hint, option
from tastesim.options import Page, method_name
from tastesim.recommend.filters import BoundFilters, bind
from tastesim.recommend.sql.again import AGAIN
from tastesim.recommend.sql.filters import Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS, mostly_events
from tastesim.recommend.sql.methods import REGISTRY, automatic_method, is_trained
from tastesim.recommend.sql.metrics import METRICS, Metric, default_metric, metric_named
from tastesim.recommend.sql.product import VERSION
from tastesim.recommend.sql.subjects import A_USER, VISITOR_ID, Subjects
from tastesim.recommend.sql.terms import Scorer
from tastesim.results import Rows, columns_of
from tastesim.storage.dialects import Query
from tastesim.storage.names.lookup import Named
from tastesim.storage.scale import has_ratings
from tastesim.storage.schema.tables import item_totals, items
from tastesim.storage.statements import fetch, prepared
from tastesim.storage.store import Store

Row = TypeVar("Row")
Words = TypeVar("Words")
AUTO: Mapping[str, Any] = {"method": "auto"}
FILTERED_OUT = Message("The filters leave nothing on the list.", hint("try with fewer"))


@dataclass(frozen=True)
class Subject:
    """The one user, item or visitor in question, and the values that stand for them."""

    subjects: Subjects
    label: str
    values: Mapping[str, Any]

    @classmethod
    def stored(cls, subjects: Subjects, found: Named) -> "Subject":
        return cls(subjects, found.label, {"subject": found.id})


NEWCOMER = Subject(A_USER, "The visitor", {"subject": VISITOR_ID})


class _State(NamedTuple):
    automatic: str
    automatic_unrated: str
    likes: bool
    trained: bool
    has_events: bool
    model: tuple[Any, ...]  # as `product.VERSION`


@cache
def _state_query() -> Query:
    methods = automatic_method(true()), automatic_method(false())
    return prepared(
        select(*methods, LIVE_STATS.likes, is_trained("items"), LIVE_STATS.has_events, *VERSION)
    )


@lru_cache(maxsize=64)
def _rated_query(subjects: Subjects) -> Query:
    return prepared(select(subjects.rated().exists()))


@dataclass(slots=True)
class QueryContext:
    """One question's transaction, which sees one state of the database."""

    store: Store
    connection: Connection
    _state: _State | None = None

    def rows(self, row_type: type[Row], query: Query, **values: Any) -> Rows[Row]:
        return self.answer(row_type, fetch(self.connection, query, values), lambda: query, values)

    def answer(
        self,
        row_type: type[Row],
        found: Iterable[tuple[Any, ...]],
        build: Callable[[], Query],
        values: Mapping[str, Any],
    ) -> Rows[Row]:
        """Rows, with the statement that defines them, which is built only if it is asked for."""
        store = self.store
        return Rows(
            starmap(row_type, found),
            columns_of(row_type),
            lambda: store.render(build().params(values)),
        )

    def page(self, row_type: type[Row], query: Query, page: Page, **values: Any) -> Rows[Row]:
        """An empty page past the end of a list says so. Callers explain any other."""
        rows = self.rows(row_type, query, skipped=page.offset, last=page.last, **values)
        if not rows and page.offset and self.rows(row_type, query, skipped=0, last=1, **values):
            note = f"The list ends before rank {page.offset + 1:,}."
            return rows.because("filtered-out", note, hint("try a smaller " + option("offset")))
        return rows

    def filtered(
        self,
        row_type: type[Row],
        build: Callable[[Filters], Query],
        bound: BoundFilters,
        page: Page,
        **values: Any,
    ) -> Rows[Row]:
        """A page of a list. An empty one has a reason if the page or the filters are the cause."""
        rows = self.page(row_type, build(bound.filters), page, **values, **bound.values)
        if rows or rows.reason or bound.filters == Filters():
            return rows
        if bound.filters.only or self.page(row_type, build(Filters()), Page.of(1), **values):
            return rows.because("filtered-out", FILTERED_OUT)
        return rows

    def why_no_data(self) -> Message | None:
        """None once there is a rating, or an event that counts."""
        if self.connection.scalar(select(item_totals.c.item_id).limit(1)) is not None:
            return None
        if self.state().has_events:
            return Message(
                "No event counts yet.", hint("see their weights with " + command("kinds"))
            )
        ways = ["add some with " + command("import_ratings")]
        if (
            self.connection.scalar(select(items.c.id).limit(1)) is None
        ):  # A catalogue may be a shop's.
            ways.append("with " + command("rate"))
        return Message("There are no ratings or events yet.", hint(*ways))

    def in_words(self, for_ratings: Words, for_events: Words) -> Words:
        """The wording that suits the data, so that a shop is not told about ratings."""
        return for_events if self.state().has_events else for_ratings

    def compares_events(self, metric: str | None, *, unrated: bool = False) -> bool:
        """Whether tastes are compared by likes and events, and not by ratings alone.

        A metric that needs ratings gets them, if there are any. `unrated` says that the user or
        the item in question has none.
        """
        state = self.state()
        if state.likes or (state.has_events and not self.connection.scalar(select(has_ratings(1)))):
            return True
        if metric is not None and not metric_named(str(metric)).suits_likes:
            return False
        return unrated or bool(state.has_events and self.connection.scalar(select(mostly_events())))

    def has_ratings(self, subject: Subject) -> bool:
        return bool(fetch(self.connection, _rated_query(subject.subjects), subject.values)[0][0])

    def state(self) -> _State:
        if self._state is None:
            [row] = fetch(self.connection, _state_query())
            self._state = _State._make((*row[: -len(VERSION)], row[-len(VERSION) :]))
        return self._state

    def scorer(self, options: Mapping[str, Any] = AUTO, *users: Subject) -> Scorer:
        """The method that the options ask for, with `auto` resolved for these users."""
        asked, state = method_name(options["method"]), self.state()
        given = [key for key in ("metric", "k", "min_shared") if options.get(key) is not None]
        has_recent = any(user.subjects.recent is not None for user in users)
        name = asked if asked != "auto" else "nearest" if given else state.automatic
        if (asked == "auto" and not given and name != state.automatic_unrated) and (
            has_recent or not all(map(self.has_ratings, users))
        ):
            name = state.automatic_unrated
        method = AGAIN if options.get("again") else REGISTRY[name]
        for key in given:
            if key not in REGISTRY[name].options:
                raise OptionError(
                    f"The {name} method cannot use " + option(key) + ".",
                    hint("leave it out", "use " + option("method", "nearest")),
                )
        if asked != "auto" and method.needs_model and not state.trained:
            raise NotTrainedError(
                f"The {name} method needs a model.",
                hint("run " + command("train"), "use " + option("method", "users")),
            )
        discovery = options.get("discovery") or 0
        if not method.options:
            return Scorer(method.name, discovery=discovery)
        implicit = has_recent or self.compares_events(options.get("metric"))
        return Scorer(
            name,
            self.metric(options.get("metric"), implicit),
            options.get("k") or 1,
            options.get("min_shared"),
            implicit=implicit,
            automatic=asked == "auto" and not given,
            discovery=discovery,
        )

    def metric(self, name: str | None, likes: bool | None = None) -> Metric:
        """A metric that can be used on ratings, or with `likes` on likes and events."""
        if likes is None:
            likes = self.state().likes
        metric = default_metric(likes=bool(likes)) if name is None else metric_named(str(name))
        if likes and not metric.suits_likes:
            usable = ", ".join(each.name for each in METRICS.values() if each.suits_likes)
            raise OptionError(
                f"Likes and events have no rating, so {metric.name} cannot tell tastes apart.",
                hint(f"use {usable}"),
            )
        if metric.power > 30:  # below that, no rating that can be stored overflows
            span = self.connection.scalar(select(LIVE_STATS.span)) or 1
            if metric.power * math.log10(span) > 290:
                raise OptionError(
                    f"{metric.name} overflows on this scale.",
                    hint("use a smaller power", "chebyshev"),
                )
        return metric

    def bound_filters(self, options: Mapping[str, Any]) -> BoundFilters:
        return bind(self.connection, options)

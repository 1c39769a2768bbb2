"""What every question needs: the database's present state, checked options, and typed rows."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import starmap
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, false, select, true

from tastesim.errors import InputError, NotTrainedError, OptionError
from tastesim.messages import Message, command, hint, option
from tastesim.options import MAX_NAMES, Page, finite_rating, method_name, names_in
from tastesim.recommend.filters import BoundFilters, Filters, bind
from tastesim.recommend.sql.again import AGAIN
from tastesim.recommend.sql.global_stats import LIVE_STATS, mostly_events
from tastesim.recommend.sql.methods import REGISTRY, automatic_method
from tastesim.recommend.sql.metrics import METRICS, Metric, default_metric, metric_named
from tastesim.recommend.sql.subjects import A_USER, VISITOR_ID, Subjects, visitor, with_recent
from tastesim.recommend.sql.terms import Scorer
from tastesim.results import Rows, columns_of
from tastesim.storage.dialects import Query
from tastesim.storage.names.lookup import Named
from tastesim.storage.row_batches import bound_values
from tastesim.storage.scale import has_ratings, read_scale
from tastesim.storage.schema.tables import item_curve, item_totals, items, models
from tastesim.storage.statements import fetch, prepared
from tastesim.storage.store import Store
from tastesim.text import quoted

Row = TypeVar("Row")
Words = TypeVar("Words")
Options = Mapping[str, Any]
AUTO: Options = {"method": "auto"}
FILTERED_OUT = Message("The filters leave nothing on the list.", hint("try with fewer"))
_HAS_RATINGS, _MOSTLY_EVENTS = select(has_ratings(1)), select(mostly_events())


@dataclass(frozen=True)
class Subject:
    """The one user, item or visitor in question, and the values that stand for them."""

    subjects: Subjects
    label: str
    values: Mapping[str, Any]

    @staticmethod
    def user(found: Named | None = None) -> "Subject":
        """A stored user, or with None a newcomer."""
        return Subject(A_USER, found.label, {"subject": found.id}) if found else NEWCOMER

    @staticmethod
    def visitor(given: Mapping[str, float], bound: BoundFilters) -> "Subject":
        """Someone who has the `given` ratings, which are not stored."""
        scale, rated = read_scale(bound.connection), dict[int, float]()
        found = bound.find(items, names_in(given, "given", MAX_NAMES))
        for item, value in zip(found, given.values(), strict=True):
            rating = finite_rating(value)
            scale.check(rating)
            if item and rated.setdefault(item.id, rating) != rating:
                raise InputError(f"{quoted(item.label)} is given two ratings.", hint("keep one"))
        if not rated:
            return NEWCOMER
        values = bound_values("given", sorted(rated.items()))
        return Subject(visitor(len(rated)), "The visitor", values)

    def with_recent(self, names: Sequence[str], bound: BoundFilters) -> "Subject":
        """The same user, with the items of a session or a cart as their newest."""
        ids = bound.ids(items, names) if names else []
        bound.vary_from(ids)
        if not (positions := {item: index for index, item in enumerate(ids)}):
            return self
        values = {**self.values, **bound_values("recent", sorted(positions.items()))}
        return Subject(with_recent(self.subjects, len(positions)), self.label, values)


NEWCOMER = Subject(A_USER, "The visitor", {"subject": VISITOR_ID})


class QueryState(NamedTuple):
    """What decides how a question is answered. One statement reads it all.

    Attributes:
        automatic, automatic_unrated: What `auto` stands for, for a user with ratings and without.
        ordered: Whether the model heeds the order of a user's items.
    """

    automatic: str
    automatic_unrated: str
    likes: bool
    has_events: bool
    ordered: bool | None
    trained_at: Any
    version: int | None

    @property
    def model_version(self) -> object:
        """It differs after any change to the model, by any client."""
        return self.ordered, self.trained_at, self.version


@cache
def _state_query() -> Query:
    methods = automatic_method(true()), automatic_method(false())
    of_model = (
        select(c).where(models.c.name == "items") for c in models.c["trained_at", "version"]
    )
    model = (each.scalar_subquery() for each in (select(item_curve.c.ordered), *of_model))
    return prepared(select(*methods, LIVE_STATS.likes, LIVE_STATS.has_events, *model))


@lru_cache(maxsize=64)
def _rated_query(subjects: Subjects) -> Query:
    return prepared(select(subjects.rated().exists()))


@lru_cache(maxsize=64)
def _plain_scorer(method: str, discovery: float) -> Scorer:
    """The same object at each call, since the caches of statements then compare no fields."""
    return Scorer(method, discovery=discovery)


@dataclass(slots=True)
class QueryContext:
    """One question's transaction, which sees one state of the database."""

    store: Store
    connection: Connection
    _state: QueryState | None = None

    def rows(self, row_type: type[Row], query: Query, **values: Any) -> Rows[Row]:
        return self.answer(row_type, fetch(self.connection, query, values), lambda: query, values)

    def answer(
        self,
        row_type: type[Row],
        found: Iterable[Sequence[Any]],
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
        """A page of a statement that takes no filters."""
        unfiltered = BoundFilters(self.connection)
        return self.filtered(row_type, lambda filters: query, unfiltered, page, **values)

    def filtered(
        self,
        row_type: type[Row],
        build: Callable[[Filters], Query],
        bound: BoundFilters,
        page: Page,
        **values: Any,
    ) -> Rows[Row]:
        """A page of the statement that `build` makes for the filters."""

        def run(filters: Filters, every_value: Mapping[str, Any]) -> Rows[Row]:
            return self.rows(row_type, build(filters), **every_value)

        return page_of(run, bound, page, values)

    def why_no_data(self) -> Message | None:
        """None once there is a rating, or an event that counts."""
        if self.connection.scalar(select(item_totals.c.item_id).limit(1)) is not None:
            return None
        if self.state().has_events:
            return Message(
                "No event counts yet.", hint("see their weights with " + command("kinds"))
            )
        ways = ["add some with " + command("import_ratings")]
        # A catalogue may be a shop's, which has no use for `rate`.
        if self.connection.scalar(select(items.c.id).limit(1)) is None:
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
        if state.likes or (state.has_events and not self._is_true(_HAS_RATINGS)):
            return True
        if metric is not None and not metric_named(str(metric)).suits_likes:
            return False
        return unrated or bool(state.has_events and self._is_true(_MOSTLY_EVENTS))

    def has_ratings(self, subject: Subject) -> bool:
        return self._is_true(_rated_query(subject.subjects), subject.values)

    def _is_true(self, query: Query, values: Mapping[str, Any] | None = None) -> bool:
        return bool(fetch(self.connection, query, values)[0][0])

    def state(self) -> QueryState:
        if self._state is None:
            [row] = fetch(self.connection, _state_query())
            self._state = QueryState(*row)
        return self._state

    def scorer(self, options: Options = AUTO, *users: Subject) -> Scorer:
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
        if asked != "auto" and method.needs_model and state.version is None:
            raise NotTrainedError(
                f"The {name} method needs a model.",
                hint("run " + command("train"), "use " + option("method", "users")),
            )
        discovery = options.get("discovery") or 0
        if not method.options:
            return _plain_scorer(method.name, discovery)
        implicit = has_recent or self.compares_events(options.get("metric"))
        return Scorer(
            name,
            self.metric(options.get("metric"), implicit),
            options.get("k") or 1,
            options.get("min_shared"),
            implicit=implicit,
            automatic=asked == "auto" and not given,
            discovery=discovery,
            anonymous=bool(options.get("anonymous")),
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
        if metric.power > 30:  # Below that, no rating that can be stored overflows.
            span = self.connection.scalar(select(LIVE_STATS.span)) or 1
            if metric.power * math.log10(span) > 290:
                raise OptionError(
                    f"{metric.name} overflows on this scale.",
                    hint("use a smaller power", "chebyshev"),
                )
        return metric

    def metric_for(self, subject: Subject, name: str | None) -> tuple[Metric, bool]:
        """The metric by which to find a subject's neighbours, and whether it reads events."""
        implicit = self.compares_events(name, unrated=not self.has_ratings(subject))
        return self.metric(name, likes=implicit), implicit

    def bound_filters(self, options: Options) -> BoundFilters:
        return bind(self.connection, options)


def page_of(
    run: Callable[[Filters, Mapping[str, Any]], Rows[Row]],
    bound: BoundFilters,
    page: Page,
    values: Mapping[str, Any],
) -> Rows[Row]:
    """One page of a list. If the page or the filters make it empty, it says so."""

    def ranks(filters: Filters, skipped: int, last: int) -> Rows[Row]:
        return run(filters, {**values, **bound.values, "skipped": skipped, "last": last})

    if rows := ranks(bound.filters, page.offset, page.last):
        return rows
    if page.offset and ranks(bound.filters, 0, 1):
        note = f"The list ends before rank {page.offset + 1:,}."
        return rows.because("filtered-out", note, hint("try a smaller " + option("offset")))
    if bound.filters != Filters() and (bound.filters.only or ranks(Filters(), 0, 1)):
        return rows.because("filtered-out", FILTERED_OUT)
    return rows

"""What every question needs: the database's present state, checked options, and typed rows."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import starmap
from typing import Any, TypeVar

from sqlalchemy import Connection, select

from tastesim.errors import NotTrainedError, OptionError
from tastesim.options import MAX_NAMES, MAX_TAGS, Method, Page, names_in
from tastesim.results import Rows, columns_of
from tastesim.scoring.global_stats import LIVE_STATS
from tastesim.scoring.methods import Plan, automatic_method, is_trained
from tastesim.scoring.metrics import METRICS, Metric, default_metric, metric_named
from tastesim.scoring.ranking import Filters
from tastesim.scoring.subjects import Subjects
from tastesim.storage.dialects import Query
from tastesim.storage.lookup import Named, find_all, find_tag
from tastesim.storage.schema.tables import items
from tastesim.storage.store import Store

Row = TypeVar("Row")
Names = str | Iterable[str]
NO_RATINGS = "There are no ratings yet. Add some with `tastesim import` or `tastesim rate`."
FILTERED_OUT = "--tag or --exclude leaves nothing on the list. Try with fewer filters."


@dataclass(frozen=True)
class BoundFilters:
    """Filters, and the values that their statement takes."""

    filters: Filters
    values: Mapping[str, Any]


@dataclass(frozen=True)
class Subject:
    """The one user, item or visitor in question, and the values that stand for them."""

    subjects: Subjects
    label: str
    values: Mapping[str, Any]

    @classmethod
    def stored(cls, subjects: Subjects, found: Named) -> "Subject":
        return cls(subjects, found.label, {"subject": found.id})


UNFILTERED = BoundFilters(Filters(), {})


@cache
def _state_query() -> Query:
    return select(automatic_method(), LIVE_STATS.likes, is_trained("items"))


@dataclass(frozen=True)
class QueryContext:
    """One question's transaction."""

    store: Store
    connection: Connection

    def rows(self, row_type: type[Row], query: Query, **values: Any) -> Rows[Row]:
        found = self.connection.execute(query, values).all()
        store = self.store
        return Rows(
            starmap(row_type, found),
            columns_of(row_type),
            lambda: store.render(query.params(values)),
        )

    def page(self, row_type: type[Row], query: Query, page: Page, **values: Any) -> Rows[Row]:
        """An empty page past the end of a list says so. Callers explain any other."""
        rows = self.rows(row_type, query, skipped=page.offset, last=page.last, **values)
        if not rows and page.offset and self.rows(row_type, query, skipped=0, last=1, **values):
            note = f"The list ends before rank {page.offset + 1:,}. Try a smaller --offset."
            return rows.because("filtered-out", note)
        return rows

    def plan(self, method: Method) -> Plan:
        automatic, likes, trained = self.connection.execute(_state_query()).one()
        name = automatic if method.name == "auto" else method.name
        if method.name == "items" and not trained:
            raise NotTrainedError(
                "The items method needs a model. Run `tastesim train`, or use --method users."
            )
        if name != "nearest":
            return Plan(name)
        return Plan(name, self.metric(method.metric, likes), method.k or 1, method.min_shared)

    def metric(self, name: str | None, likes: bool | None = None) -> Metric:
        if likes is None:
            likes = self.connection.execute(_state_query()).one()[1]
        metric = default_metric(likes=bool(likes)) if name is None else metric_named(str(name))
        if likes and not metric.suits_likes:
            usable = ", ".join(each.name for each in METRICS.values() if each.suits_likes)
            raise OptionError(
                f"Likes are all equal, so {metric.name} cannot tell tastes apart. Use {usable}."
            )
        if metric.power > 30:  # below that, no rating that can be stored overflows
            span = self.connection.scalar(select(LIVE_STATS.span)) or 1
            if metric.power * math.log10(span) > 290:
                raise OptionError(
                    f"{metric.name} overflows on this scale. Use a smaller power, or chebyshev."
                )
        return metric

    def bound_filters(self, tag: Names | None, exclude: Names | None) -> BoundFilters:
        tags = names_in(() if tag is None else tag, "--tag", MAX_TAGS)
        names = names_in(() if exclude is None else exclude, "--exclude", MAX_NAMES)
        excluded = [item.id for item in find_all(self.connection, items, names)]
        spellings = tuple(tuple(find_tag(self.connection, each)) for each in tags)
        values = {"excluded": excluded} if excluded else {}
        return BoundFilters(Filters(spellings, bool(excluded)), values)

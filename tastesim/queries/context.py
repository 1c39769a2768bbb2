"""What every question needs: the database's present state, checked options, and typed rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import starmap
from typing import Any, TypeVar

from sqlalchemy import Connection, select

from tastesim.errors import NotTrainedError, OptionError
from tastesim.messages import Message, command, hint, option
from tastesim.options import Page, method_name
from tastesim.queries.filters import BoundFilters, bind
from tastesim.results import Rows, columns_of
from tastesim.scoring.global_stats import LIVE_STATS
from tastesim.scoring.methods import REGISTRY, automatic_method, is_trained
from tastesim.scoring.metrics import METRICS, Metric, default_metric, metric_named
from tastesim.scoring.subjects import Subjects
from tastesim.scoring.terms import Scorer
from tastesim.storage.dialects import Query
from tastesim.storage.lookup import Named
from tastesim.storage.store import Store

Row = TypeVar("Row")
AUTO: Mapping[str, Any] = {"method": "auto"}
NO_RATINGS = Message(
    "There are no ratings yet.",
    hint("add some with " + command("import_ratings"), "with " + command("rate")),
)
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


UNFILTERED = BoundFilters()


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
            note = f"The list ends before rank {page.offset + 1:,}."
            return rows.because("filtered-out", note, hint("try a smaller " + option("offset")))
        return rows

    def scorer(self, options: Mapping[str, Any] = AUTO) -> Scorer:
        """The method that the options ask for, with `auto` resolved."""
        name = method_name(options["method"])
        given = [key for key in ("metric", "k", "min_shared") if options.get(key) is not None]
        automatic, likes, trained = self.connection.execute(_state_query()).one()
        method = REGISTRY[name if name != "auto" else "nearest" if given else automatic]
        for key in given:
            if key not in method.options:
                raise OptionError(
                    f"The {name} method cannot use " + option(key) + ".",
                    hint("leave it out", "use " + option("method", "nearest")),
                )
        if name != "auto" and method.needs_model and not trained:
            raise NotTrainedError(
                f"The {name} method needs a model.",
                hint("run " + command("train"), "use " + option("method", "users")),
            )
        if not method.options:
            return Scorer(method.name)
        metric = self.metric(options.get("metric"), likes)
        return Scorer(method.name, metric, options.get("k") or 1, options.get("min_shared"))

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

    def bound_filters(self, options: Mapping[str, Any]) -> BoundFilters:
        return bind(self.connection, options)

"""The engines that make a list. They give the same rows, and `service.py` chooses one.

| Engine | Good for |
|---|---|
| `DatabaseEngine`, here | Any request. It runs the statement as it is |
| `in_memory.py` | One trained list, a user's or a group's, in a process that asks again and again |
| `batch.py` | Many users' lists, on a copy in DuckDB |
| `trino.py` | Many users' lists, on a cluster |
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from sqlalchemy import Connection

from tastesim.recommend.filters import Filters
from tastesim.recommend.sql.global_stats import LIVE_STATS, GlobalStats
from tastesim.recommend.sql.groups import MEMBERS, group_recommendations
from tastesim.recommend.sql.lists import by_two_methods, recommendations
from tastesim.recommend.sql.subjects import Subjects
from tastesim.recommend.sql.terms import Scorer
from tastesim.storage.dialects import Query
from tastesim.storage.statements import fetch

Batches = Iterable[Sequence[Sequence[Any]]]

# Building a statement takes longer than running it, and one user's serves every other user.
_for_one_user = lru_cache(maxsize=256)(recommendations)


class ListRequest(NamedTuple):
    """Whose lists are wanted, by which method, and under which filters.

    Attributes:
        subjects: One user, many who each get a list, or the `MEMBERS` of a group, who share one.
        values: The statement's parameters, such as the user's id and the last rank.
        unrated_scorer: Among many users, another method for those who have no rating.
    """

    subjects: Subjects
    scorer: Scorer
    filters: Filters
    values: Mapping[str, Any]
    stats: GlobalStats = LIVE_STATS
    unrated_scorer: Scorer | None = None

    def statement(self) -> Query:
        """The SQL that defines the answer. `--show-sql` prints it."""
        if self.subjects is MEMBERS:
            return group_recommendations(self.scorer, self.filters)
        arguments = self.stats, self.subjects, self.scorer, self.filters
        if self.unrated_scorer is not None:
            return by_two_methods(*arguments, self.unrated_scorer)
        return (recommendations if self.subjects.id is None else _for_one_user)(*arguments)


class Engine(Protocol):
    def lists(self, request: ListRequest) -> Batches:
        """The rows of `request.statement()`, in one batch or several.

        It is called inside a read transaction, which may end before the batches are read.
        """
        ...


@dataclass(slots=True)
class DatabaseEngine:
    connection: Connection

    def lists(self, request: ListRequest) -> Batches:
        # For many users, `fetch` would cache a statement that never runs again.
        if request.subjects.id is None and request.subjects is not MEMBERS:
            return [self.connection.execute(request.statement(), request.values).all()]
        return [fetch(self.connection, request.statement(), request.values)]

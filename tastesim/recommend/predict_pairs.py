"""Predictions for many pairs, a block of users at a time."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    Column,
    Connection,
    FromClause,
    Integer,
    MetaData,
    Table,
    column,
    select,
    values,
)

from tastesim.errors import InputError, LimitError
from tastesim.memory import require_room
from tastesim.messages import remarks
from tastesim.progress import Progress
from tastesim.recommend.predict import Prediction, choose, predictions
from tastesim.recommend.service import DUCKDB_FROM
from tastesim.recommend.sql import global_stats
from tastesim.recommend.sql.subjects import Subjects, block_of, in_block, many
from tastesim.results import Stream
from tastesim.storage.dialects import Query, UserText
from tastesim.storage.names.lookup import match_all
from tastesim.storage.scale import has_ratings
from tastesim.storage.schema import tables
from tastesim.storage.store import Store

FEW_PAIRS = 20  # For this many, copying a large database takes longer than the answer.
MAX_INLINE = 10_000  # At most this many pairs are written into one statement.
_BATCH = 10_000
_IDS = {"position": Integer, "subject_id": Integer, "item_id": Integer}
_PAIRS = Table("asked_pairs", MetaData(), *(Column(name, kind) for name, kind in _IDS.items()))

Ids = NDArray[np.int32]
OpenPairs = Callable[[], AbstractContextManager[Iterable[tuple[str, str]]]]


class NameColumn:
    """A column of names from a file, which keeps each spelling once."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._rows = array("i")

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, name: str) -> None:
        self._rows.append(self._codes.setdefault(name, len(self._codes)))

    def extend(self, names: Iterable[str]) -> None:
        for name in names:
            self.add(name)

    def texts(self) -> NDArray[Any]:
        return np.array(list(self._codes), object).take(self._rows)

    def ids(self, connection: Connection, table: Table) -> Ids:
        """Each row's id. Unknown names get distinct ids below 0."""
        found = match_all(connection, table, list(self._codes))
        ids = [-1 - code if row is None else row.id for code, row in enumerate(found)]
        return np.array(ids, np.int32).take(self._rows)


@dataclass(frozen=True)
class Predicted:
    """The answers for some pairs, in their order."""

    rating: NDArray[np.float64]
    support: NDArray[np.int64]
    method: NDArray[Any]

    @classmethod
    def blank(cls, size: int) -> "Predicted":
        return cls(np.full(size, np.nan), np.zeros(size, np.int64), np.empty(size, object))

    def fill(self, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            position, rating, support, method = map(list, zip(*rows, strict=True))
            self.rating[position], self.support[position] = rating, support
            self.method[position] = np.array(method, object)


def _for_pairs(
    known: global_stats.GlobalStats, pairs: FromClause, method: str, *, block: bool
) -> Query:
    wanted = select(*(pairs.c[name] for name in _IDS))
    subjects = _askers(pairs)
    if block:
        subjects, wanted = subjects.narrowed(in_block), wanted.where(in_block(pairs.c.subject_id))
    return predictions(known, subjects, wanted, method)


def _askers(pairs: FromClause) -> Subjects:
    return many(lambda key: key.in_(select(pairs.c.subject_id).correlate(None)))


def predict_ids(store: Store, users: Ids, items: Ids, method: str, progress: Progress) -> Predicted:
    """A few pairs are answered in the store, and many on a snapshot of it."""
    found = Predicted.blank(len(users))
    with ExitStack() as cleanup:
        with store.reading() as connection:
            known = global_stats.read_stats(connection)
            is_large = connection.scalar(select(has_ratings(DUCKDB_FROM)))
            if len(users) <= (FEW_PAIRS if is_large else MAX_INLINE):
                query = _for_pairs(known, _inline([users, items]), method, block=False)
                found.fill(connection.execute(query).all())
                return found
            require_room("duckdb")
            from tastesim.recommend.engines.batch import WEIGHTS_PER_ITEM, blocks
            from tastesim.recommend.engines.duckdb import open_snapshot

            snapshot = cleanup.enter_context(open_snapshot())
            query = _for_pairs(known, _PAIRS, method, block=True)
            snapshot.copy_for(store, connection, select(tables.users), query)
        pairs = np.arange(len(users), dtype=np.int32), np.maximum(users, 0), items
        snapshot.load(_PAIRS, dict(zip(_IDS, pairs, strict=True)))
        reach = None if method in ("neighbors", "slope-one") else WEIGHTS_PER_ITEM
        if users.min() <= 0:  # The unknown users all have the id 0.
            found.fill(snapshot.rows(query, **block_of([0])))
        for user_ids, done in blocks(snapshot.rows, _askers(_PAIRS), reach):
            progress("Predicting", done)
            found.fill(snapshot.rows(query, **block_of(user_ids)))
    return found


class ManyPredictions(Stream[Prediction]):
    """Names come back as the source spells them, so that the rows can be joined to it."""

    def __init__(
        self, store: Store, open_pairs: OpenPairs, method: str, progress: Progress
    ) -> None:
        super().__init__(Prediction)
        self.store, self.method, self.progress = store, method, progress
        with store.reading() as connection:
            choose(connection, method)
        progress("Reading the pairs", None)
        self.users, self.items = NameColumn(), NameColumn()
        with open_pairs() as pairs:
            for user, item in pairs:
                self.users.add(user)
                self.items.add(item)
        if not self.users:
            raise InputError("There are no pairs to predict. Give rows of a user and an item.")

    @property
    def sql(self) -> str:
        if len(self.users) > MAX_INLINE:
            raise LimitError(f"The SQL holds at most {MAX_INLINE:,} pairs.", "Give fewer.")
        with self.store.reading() as connection:
            method, _ = choose(connection, self.method)
            columns = [*self._ids(connection), self.users.texts(), self.items.texts()]
        given = _inline(columns, user_name=UserText, item_name=UserText)
        found = _for_pairs(global_stats.LIVE_STATS, given, method, block=False).subquery(
            "predictions"
        )
        return self.store.render(
            select(given.c.user_name, given.c.item_name, *list(found.c)[1:])
            .join_from(given, found, found.c.position == given.c.position)
            .order_by(given.c.position)
        )

    def batches(self) -> Iterator[Sequence[Sequence[Any]]]:
        self.progress("Reading the ratings", None)
        with self.store.reading() as connection:
            (method, notes), ids = choose(connection, self.method), self._ids(connection)
        found = predict_ids(self.store, *ids, method, self.progress)
        if lacking := int(np.count_nonzero(found.support == 0)):
            notes.insert(
                0,
                f"{lacking:,} of {len(self.users):,} pairs got the baseline with support 0: "
                "a name is unknown, or nothing links the two.",
            )
        self.note = remarks(*notes)
        columns = [
            self.users.texts(),
            self.items.texts(),
            found.rating,
            found.support,
            found.method,
        ]
        for start in range(0, len(self.users), _BATCH):
            yield list(zip(*(c[start : start + _BATCH].tolist() for c in columns), strict=True))

    def _ids(self, connection: Connection) -> tuple[Ids, Ids]:
        return self.users.ids(connection, tables.users), self.items.ids(connection, tables.items)


def _inline(columns: Sequence[NDArray[Any]], **more: Any) -> FromClause:
    """Pairs written into the statement, each with its position."""
    rows = zip(range(len(columns[0])), *(each.tolist() for each in columns), strict=True)
    named = (column(name, kind) for name, kind in {**_IDS, **more}.items())
    return values(*named, literal_binds=True).data(list(rows)).cte("given")

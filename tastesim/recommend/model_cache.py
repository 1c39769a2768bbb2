"""When a process holds the learned model in memory. It is used only while it is the stored one."""

from dataclasses import dataclass, field
from threading import Lock
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from tastesim.errors import LimitError
from tastesim.memory import require_room
from tastesim.recommend.context import QueryContext
from tastesim.recommend.sql import product
from tastesim.recommend.sql.terms import Scorer
from tastesim.storage.statements import fetch
from tastesim.storage.store import Store

if TYPE_CHECKING:
    from tastesim.recommend.engines.sparse import SparseModel

# Measured on two cores: reading so many edges takes as long as one list in SQL.
EDGES_PER_LIST = 2_000
FREE_EDGES = 1_000_000  # a process's first model of this size is read at once, in under a second
MOST_EDGES = 15_000_000  # about 600 MB


@dataclass
class _Entry:
    version: Any
    credit: int  # edges that the lists answered in SQL have paid for
    sizes: tuple[Any, ...] | None = None
    model: "SparseModel | None" = None
    reading: Lock = field(default_factory=Lock)


_entries: WeakKeyDictionary[Store, _Entry] = WeakKeyDictionary()


def model_in_memory(
    context: QueryContext, scorer: Scorer, *, now: bool = False
) -> "SparseModel | None":
    """The stored model, or None where this list is quicker in SQL.

    A process that asks once never reads it. After a change it waits until the lists in SQL have
    cost as much as reading does, so a catalogue that changes all the time costs at most double.
    """
    if not product.is_product(scorer):
        return None
    version = scorer.method, context.state().model
    entry = _entries.get(context.store)
    if entry is None or entry.version != version:
        entry = _entries[context.store] = _Entry(version, 0 if entry else FREE_EDGES)
        if not now:
            return None
    if entry.model is None and entry.reading.acquire(blocking=False):  # others go on in SQL
        try:
            _read_if_due(context, scorer, entry, now)
        finally:
            entry.reading.release()
    return entry.model


def _read_if_due(context: QueryContext, scorer: Scorer, entry: _Entry, now: bool) -> None:
    if entry.sizes is None:
        [entry.sizes] = fetch(context.connection, product.model_queries(scorer).sizes)
    entry.credit += EDGES_PER_LIST
    edges, *largest = entry.sizes
    if edges <= MOST_EDGES and (now or edges <= entry.credit):
        try:
            require_room("numpy")
        except LimitError:  # the SQL gives the same list
            return
        from tastesim.recommend.product_lists import read_model

        channels = product.channels_in_use(context.state().model[-1], largest)
        entry.model = read_model(context, scorer, channels)

"""Events: what users did with items."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tastesim.database.base import Base
from tastesim.errors import OptionError
from tastesim.messages import option
from tastesim.results import Change, Rows, columns_of
from tastesim.storage import events
from tastesim.storage.events import EventKind, checked_events, kind_name
from tastesim.storage.writes import Time

__all__ = ["EventKind", "Events"]


class Events(Base):
    def event(
        self, user: str, item: str, kind: str, amount: float = 1, at: Time | None = None
    ) -> Change:
        """Store something that a user did with an item. It counts in the next answer.

        Args:
            user: A user's exact name. An unknown one is added.
            item: An item's exact name, or its title. An unknown one is added.
            kind: One of `kinds()`, such as view, cart, purchase or refund.
            amount: How many, or how much: a quantity, plays or hours. From 0 to 1e9.
            at: When, as a datetime, ISO 8601 text or seconds since 1970. A time with no zone is in
                UTC. It may be at most a day ahead. The default is now.

        Returns:
            What was stored, with the names that were added.

        Raises:
            InputError: The kind is unknown, or the amount, the time or a name cannot be used.

        Example:
            >>> db.event("Hailey", "Phoenix", "play", amount=12).message
            "Stored Hailey's play of Phoenix (12)."
        """
        return self.event_many([(user, item, kind, amount, at)])[0]

    def event_many(self, rows: Iterable[Sequence[Any] | Mapping[str, Any]]) -> Rows[Change]:
        """Store many events, all or nothing. Unlike an import, it always adds.

        Args:
            rows: For each event, the arguments of `event` as a tuple or as a dict.

        Returns:
            One row for each event, in the same order.

        Raises:
            InputError: A row cannot be used, as for `event`. Nothing is stored.

        Example:
            >>> len(db.event_many([("Ann", "Phoenix", "view"), ("Ann", "Deadmau5", "cart", 2)]))
            2
        """
        return Rows(events.add(self.store, checked_events(rows)), columns_of(Change))

    def kinds(
        self, kind: str | None = None, weight: float | None = None, *, consumes: bool | None = None
    ) -> Rows[EventKind]:
        """The kinds of event, or one. With a weight, that kind is added or changed first.

        Args:
            kind: A kind's name, in any letter case.
            weight: How much interest one such event shows, from -1000 to 1000. A view is 0.06 and a
                purchase 1. Below 0 it counts against the item. Stored events follow at once.
            consumes: Whether such an event takes the item out of the user's lists. By default a
                stored kind stays as it is, and a new one does not.

        Returns:
            The kinds, weakest first, and then those that cancel another.

        Raises:
            InputError: The kind is unknown and has no weight, or the weight cannot be used.

        Example:
            >>> db.kinds("share", 0.5)
            [EventKind(kind='share', weight=0.5, consumes=False, cancels=None)]
        """
        if not (consumes is None or isinstance(consumes, bool)):
            raise OptionError(option("consumes") + " must be True or False.")
        if weight is None and consumes is not None:
            raise OptionError(option("consumes") + " needs a kind and its weight.")
        name = None if kind is None and weight is None else kind_name(kind)
        if name and weight is not None:
            events.set_kind(self.store, name, weight, consumes)
        with self.store.reading() as connection:
            return Rows(events.read(connection, name), columns_of(EventKind))

"""Changes to ratings, events, hidden items and users."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tastesim.catalog import merging
from tastesim.database.base import Base, table_of
from tastesim.errors import OptionError, UnknownNameError
from tastesim.messages import Message, option
from tastesim.model.upkeep import renew_if_due
from tastesim.results import Change, Rows, columns_of
from tastesim.storage import classes, events, writes
from tastesim.storage.backup import erase_traces
from tastesim.storage.events import EventKind, checked_events, kind_name
from tastesim.storage.following import keep_out
from tastesim.storage.writes import Time, checked_ratings
from tastesim.text import checked_name


class Changes(Base):
    def rate(
        self, user: str, item: str, rating: float | None = None, at: Time | None = None
    ) -> Change:
        """Store a rating, in place of any that the pair has. It overrides the pair's events.

        Args:
            user: A user's exact name. An unknown one is added.
            item: An item's exact name, or its title. An unknown one is added.
            rating: A number on the database's scale. In a database of likes, leave it out.
            at: When it was given, as for `event`. The default is now.

        Returns:
            What was stored, with the previous rating and the names that were added.

        Raises:
            InputError: The rating is missing, is no number or is outside the scale, or a name or
                the time cannot be used.

        Example:
            >>> db.rate("Hailey", "Phoenix", 5).message
            'Hailey rated Phoenix 5.'
        """
        return self.rate_many([(user, item, rating, at)])[0]

    def rate_many(self, ratings: Iterable[Sequence[Any] | Mapping[str, Any]]) -> Rows[Change]:
        """Store many ratings, all or nothing.

        Args:
            ratings: For each rating, the arguments of `rate` as a tuple or as a dict. Of several
                for one pair, the last stands.

        Returns:
            One row for each rating, in the same order.

        Raises:
            InputError: A row cannot be used, as for `rate`. Nothing is stored.

        Example:
            >>> [row.added for row in db.rate_many([("Ann", "Phoenix", 4), ("Ann", "Muse", 2)])]
            [('Ann',), ('Muse',)]
        """
        checked = checked_ratings(ratings)
        if any(row[2] is None for row in checked) and not self.store.exists():
            raise writes.missing_rating()  # a refused call creates no database
        with self.store.writing_for([row[0] for row in checked]) as connection:
            changes = writes.rate(self.store, connection, checked)
        renew_if_due(self.store)
        return Rows(changes, columns_of(Change))

    def unrate(self, user: str, item: str) -> Change:
        """Remove a rating. The pair's events, if it has any, count again.

        Returns:
            What was removed. `changed` is false if the pair had no rating.

        Example:
            >>> db.unrate("Hailey", "Deadmau5").previous
            1.0
        """
        with self.store.writing_for([checked_name(user, "user name")]) as connection:
            return writes.unrate(connection, user, item)

    def hide(self, user: str, item: str) -> Change:
        """Never recommend an item to a user. This is no rating, and says nothing of their taste.

        Returns:
            What was done. `changed` is false if the item was hidden already.

        Example:
            >>> db.hide("Hailey", "Phoenix").message
            'Phoenix is now hidden from Hailey.'
        """
        with self.store.writing_for([checked_name(user, "user name")]) as connection:
            return writes.set_hidden(connection, user, item, hidden=True)

    def unhide(self, user: str, item: str) -> Change:
        """Let a hidden item be recommended again.

        Returns:
            What was done. `changed` is false if the item was not hidden.

        Example:
            >>> db.unhide("Hailey", "Phoenix").changed
            False
        """
        with self.store.writing_for([checked_name(user, "user name")]) as connection:
            return writes.set_hidden(connection, user, item, hidden=False)

    def forget(self, user: str, *, items: bool = False, ignore_unknown: bool = False) -> Change:
        """Erase a user with their ratings, events and hidden items, and wipe them from the file.

        Args:
            items: The name is an item's. It is erased with everyone's ratings and events of it.
            ignore_unknown: A name that is not stored is no error, and `changed` is false.

        Returns:
            What was erased. Its message says so if the name may stay in the file or in a copy.

        Example:
            >>> db.forget("Hailey").message
            'Erased Hailey and their 5 ratings.'
        """
        self._recorder.flush()
        try:
            with self.store.writing() as connection:
                change = merging.forget(
                    self.store, connection, table_of(items), user, ignore_unknown=ignore_unknown
                )
                caveats = [] if items else keep_out(self.store, connection, change.user_name)
        except UnknownNameError as error:
            if not items and (saved := classes.saved_with(self.store, user)):
                raise UnknownNameError(error.cause, *saved) from None
            raise
        if items:
            return change
        caveats += erase_traces(self.store) if change.changed else []
        caveats += classes.saved_with(self.store, user)
        return replace(change, message=Message(change.message, *caveats)) if caveats else change

    def event(
        self,
        user: str,
        item: str,
        kind: str,
        amount: float = 1,
        at: Time | None = None,
        value: float | None = None,
    ) -> Change:
        """Store something that a user did with an item. It counts in the next answer.

        Args:
            user: A user's exact name. An unknown one is added.
            item: An item's exact name, or its title. An unknown one is added.
            kind: One of `kinds()`, such as view, cart, purchase or refund.
            amount: How many, or how much: a quantity, plays or hours. From 0 to 1e9.
            at: When, as a datetime, ISO 8601 text or seconds since 1970. A time with no zone is in
                UTC. It may be at most a day ahead. The default is now.
            value: What it was worth in all, such as the money for an order's line. From 0 to 1e12.

        Returns:
            What was stored, with the names that were added.

        Raises:
            InputError: The kind is unknown, or a number, the time or a name cannot be used.

        Example:
            >>> db.event("Hailey", "Phoenix", "play", amount=12).message
            "Stored Hailey's play of Phoenix (12)."
        """
        return self.event_many([(user, item, kind, amount, at, value)])[0]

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
        changes = events.add(self.store, checked_events(rows))
        renew_if_due(self.store)
        return Rows(changes, columns_of(Change))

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

"""Changes to ratings, hidden items and users."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tastesim.catalog import merging
from tastesim.database.base import Base, table_of
from tastesim.errors import StorageError
from tastesim.messages import Message, command, hint
from tastesim.results import Change, Rows, columns_of
from tastesim.storage import writes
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
            return Rows(writes.rate(self.store, connection, checked), columns_of(Change))

    def unrate(self, user: str, item: str) -> Change:
        """Remove a rating. The pair's events, if it has any, count again.

        Args:
            user: A user's exact name.
            item: An item's exact name, or its title.

        Returns:
            What was removed. `changed` is false if the pair had no rating.

        Raises:
            UnknownNameError: There is no such user or item.

        Example:
            >>> db.unrate("Hailey", "Deadmau5").previous
            1.0
        """
        with self.store.writing_for([checked_name(user, "user name")]) as connection:
            return writes.unrate(connection, user, item)

    def hide(self, user: str, item: str) -> Change:
        """Never recommend an item to a user. This is no rating, and says nothing of their taste.

        Args:
            user: A user's exact name.
            item: An item's exact name, or its title.

        Returns:
            What was done. `changed` is false if the item was hidden already.

        Raises:
            UnknownNameError: There is no such user or item.

        Example:
            >>> db.hide("Hailey", "Phoenix").message
            'Phoenix is now hidden from Hailey.'
        """
        with self.store.writing_for([checked_name(user, "user name")]) as connection:
            return writes.set_hidden(connection, user, item, hidden=True)

    def unhide(self, user: str, item: str) -> Change:
        """Let a hidden item be recommended again.

        Args:
            user: A user's exact name.
            item: An item's exact name, or its title.

        Returns:
            What was done. `changed` is false if the item was not hidden.

        Raises:
            UnknownNameError: There is no such user or item.

        Example:
            >>> db.unhide("Hailey", "Phoenix").changed
            False
        """
        with self.store.writing_for([checked_name(user, "user name")]) as connection:
            return writes.set_hidden(connection, user, item, hidden=False)

    def forget(self, user: str, *, items: bool = False, ignore_unknown: bool = False) -> Change:
        """Erase a user with their ratings, events and hidden items, and wipe them from the file.

        Args:
            user: A user's exact name.
            items: The name is an item's. It is erased with everyone's ratings and events of it.
            ignore_unknown: A name that is not stored is no error, and `changed` is false.

        Returns:
            What was erased. Its message says so if traces may stay in the file for now.

        Raises:
            UnknownNameError: There is no such name.

        Example:
            >>> db.forget("Hailey").message
            'Erased Hailey and their 5 ratings.'
        """
        with self.store.writing() as connection:
            change = merging.forget(
                self.store, connection, table_of(items), user, ignore_unknown=ignore_unknown
            )
        if items or not change.changed:
            return change
        try:
            if self.store.erase_traces():
                return change
            caveat = [
                "Another client is reading: the name leaves the file when the last one closes."
            ]
        except StorageError:  # its message would say that nothing was changed
            caveat = [
                "The file is busy or its disk is full, so the name may linger in unused space.",
                hint("clear that with " + command("sql", "VACUUM", write=True)),
            ]
        return replace(change, message=Message(change.message, *caveat))

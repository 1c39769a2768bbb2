"""Changes to one rating, item or user."""

from collections.abc import Iterable
from dataclasses import replace

from tastesim.database.base import Base
from tastesim.options import finite_rating
from tastesim.results import (
    Change,
    Rows,
    columns_of,
)
from tastesim.storage import writes
from tastesim.text import clean_name


class Changes(Base):
    def rate(self, user: str, item: str, rating: float) -> Change:
        """Store a rating, adding unknown names."""
        return self.rate_many([(user, item, rating)])[0]

    def rate_many(self, ratings: Iterable[tuple[str, str, float]]) -> Rows[Change]:
        """`rate` for each, all or nothing."""
        checked = [
            (
                clean_name(str(user), "user name"),
                clean_name(str(item), "item name"),
                finite_rating(r),
            )
            for user, item, r in ratings
        ]
        with self.store.writing() as connection:
            return Rows([writes.rate(connection, *each) for each in checked], columns_of(Change))

    def unrate(self, user: str, item: str) -> Change:
        with self.store.writing() as connection:
            return writes.unrate(connection, user, item)

    def hide(self, user: str, item: str) -> Change:
        """Never recommend an item to a user. This is no rating."""
        with self.store.writing() as connection:
            return writes.set_hidden(connection, user, item, hidden=True)

    def unhide(self, user: str, item: str) -> Change:
        with self.store.writing() as connection:
            return writes.set_hidden(connection, user, item, hidden=False)

    def forget(self, user: str) -> Change:
        """Erase a user and all their rows."""
        with self.store.writing() as connection:
            change = writes.forget(connection, user, self.store.schema)
        if self.store.erase_traces():
            return change
        caveat = " Another client is reading: the name leaves the file when the last one closes."
        return replace(change, message=change.message + caveat)

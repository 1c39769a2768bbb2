"""Changes to one rating, item or user."""

import math
from collections.abc import Iterable
from dataclasses import replace

from tastesim.database.base import Base
from tastesim.errors import InputError, StorageError
from tastesim.options import finite_rating
from tastesim.results import (
    Change,
    Rows,
    columns_of,
)
from tastesim.storage import writes
from tastesim.text import clean_name


def _name(name: object, kind: str) -> str:
    """None or NaN, as from an empty cell, would otherwise be added as someone named so."""
    if name is None or isinstance(name, bytes) or (isinstance(name, float) and math.isnan(name)):
        raise InputError(f"The {kind} name is missing or is not text. Give a name.")
    return clean_name(str(name), f"{kind} name")


class Changes(Base):
    def rate(self, user: str, item: str, rating: float) -> Change:
        """Store a rating, adding unknown names."""
        return self.rate_many([(user, item, rating)])[0]

    def rate_many(self, ratings: Iterable[tuple[str, str, float]]) -> Rows[Change]:
        """`rate` for each, all or nothing."""
        checked = [
            (_name(user, "user"), _name(item, "item"), finite_rating(rating))
            for user, item, rating in ratings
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
        try:
            if self.store.erase_traces():
                return change
            caveat = (
                " Another client is reading: the name leaves the file when the last one closes."
            )
        except StorageError:  # its message would say that nothing was changed
            caveat = (
                " The file is busy or its disk is full, so the name may linger in unused space. "
                "Clear that with `tastesim sql --write VACUUM`."
            )
        return replace(change, message=change.message + caveat)

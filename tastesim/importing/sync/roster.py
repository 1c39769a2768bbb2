"""Who has joined or left an application's users since the last pass, and whose rows stay out."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from tastesim.errors import ConflictError
from tastesim.importing.load.plan import require_force
from tastesim.importing.load.request import ImportRequest
from tastesim.messages import hint, option
from tastesim.storage import following, list_tables
from tastesim.storage.following import hash_of
from tastesim.storage.row_batches import in_chunks
from tastesim.storage.schema.tables import synced_users, users
from tastesim.storage.store import Store


class ErasedMeanwhileError(ConflictError):
    """A pass would bring back a user who was erased after it began. It has to read again."""


class Roster:
    """For one pass. `salt` is None where no pass has succeeded, so that nobody is known yet."""

    def __init__(self, store: Store, request: ImportRequest, salt: str | None) -> None:
        self._store, self._request, self._salt = store, request, salt
        self._is_out: dict[str, bool] = {}
        self._joined: list[str] = []
        self._returned: set[str] = set()
        self._left: set[int] = set()  # since the last pass
        self._gone: set[int] = set()  # at any time
        self.deleted: set[str] = set()  # users who are in stored lists, and not in the database

    @property
    def has_news(self) -> bool:
        return bool(self._joined or self._left or self._request.leaving or self.deleted)

    def compare(self, names: Collection[str]) -> None:
        """Take the answer to the query `users`."""
        request, salt = self._request, self._salt or ""
        known: dict[int, tuple[bool | None, bool]] = {}
        if salt:
            with self._store.reading() as connection:
                known = {r[0]: r[1:] for r in self._store.stream(connection, select(synced_users))}
        before = sum(bool(listed) for listed, _ in known.values())
        for name in names:
            listed, erased = known.pop(hash_of(salt, name), (None, False))
            if not listed:
                self._joined.append(name)
            if listed is not None and not listed:
                self._returned.add(name)
            self._is_out[name] = bool(erased) and name not in self._returned
        self._gone = {each for each, (listed, _) in known.items() if listed is not None}
        self._left = {each for each in self._gone if known[each][0]}
        require_force(request.options, len(self._left), before, "user")
        if not names and before > 1 and not request.options.force:  # erasing cannot be undone
            raise ConflictError(
                f'The query "users" lacks all {before:,} users, so nothing was changed.',
                hint("check it", "give " + option("force", True) + " if they are meant to go"),
            )
        # A late event may have added someone again whose account was deleted long ago.
        stored = request.baseline.names[users] if self._gone else ()
        request.leaving = {name for name in stored if hash_of(salt, name) in self._gone}
        request.users.of([name for name in names if not self._is_out[name]])

    def kept_out(self, names: Collection[str]) -> set[str]:
        """Those of these users whose rows are not to be read."""
        if not self._salt:
            return set()
        if unknown := [name for name in names if name not in self._is_out]:
            with self._store.reading() as connection:
                erased = following.erased_among(connection, unknown)
            for name in unknown:
                self._is_out[name] = name in erased or hash_of(self._salt, name) in self._gone
        return {name for name in names if self._is_out[name]}

    def require_none_erased(self, connection: Connection, added: Collection[str]) -> None:
        if following.erased_among(connection, added) - self._returned:
            raise ErasedMeanwhileError("A user was erased during the pass.", "Run it again.")

    def store(self, connection: Connection, salt: str) -> None:
        """Remember the changes, and erase all who left."""
        store, leaving = self._store, self._request.leaving
        joined, returned = (
            [hash_of(salt, n) for n in each] for each in (self._joined, self._returned)
        )
        following.mark(store, connection, joined, listed=True)
        following.mark(store, connection, returned, erased=False)
        following.mark(store, connection, self._left, listed=False, erased=True)
        for names in in_chunks(leaving):
            connection.execute(users.delete().where(users.c.name.in_(names)))
        list_tables.forget(connection, leaving | self.deleted, store.schema)

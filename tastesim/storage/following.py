"""What a database remembers of following an application: its last pass, and whom it keeps out.

An erased user's name must not stay, so each name is known here by a salted hash alone.
"""

import hashlib
import secrets
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from tastesim.storage.row_batches import in_chunks
from tastesim.storage.schema.tables import settings, synced_users
from tastesim.storage.store import Store
from tastesim.storage.writes import now

_ROW = synced_users.c


class SyncState(NamedTuple):
    """`synced_at` and `salt` are None until a pass has succeeded."""

    synced_at: datetime | None = None
    error: str | None = None
    salt: str | None = None


def read_sync_state(connection: Connection) -> SyncState:
    row = connection.execute(select(*settings.c["synced_at", "sync_error", "sync_salt"])).one()
    return SyncState(*row)


def read_status(connection: Connection) -> tuple[str | None, str | None]:
    """`synced_at` and `sync_error`, as they are shown."""
    synced_at, error, _ = read_sync_state(connection)
    return str(synced_at) if synced_at else None, error


def note_pass(connection: Connection) -> str:
    """Record that a complete pass has succeeded. Returns the salt."""
    salt = func.coalesce(settings.c.sync_salt, secrets.token_hex(16))
    noting = settings.update().values(synced_at=now(), sync_error=None, sync_salt=salt)
    return str(connection.scalar(noting.returning(settings.c.sync_salt)))


def hash_of(salt: str, name: str) -> int:
    digest = hashlib.blake2b(name.encode(), digest_size=8, key=salt.encode()).digest()
    return int.from_bytes(digest, signed=True)


def erased_among(connection: Connection, names: Iterable[str]) -> set[str]:
    salt = read_sync_state(connection).salt
    by_hash = {hash_of(salt, name): name for name in names} if salt else {}
    erased = select(_ROW.hash).where(_ROW.erased)
    chunks = (erased.where(_ROW.hash.in_(chunk)) for chunk in in_chunks(by_hash))
    return {by_hash[each] for query in chunks for each in connection.scalars(query)}


def mark(store: Store, connection: Connection, hashes: Collection[int], **values: bool) -> None:
    """Set `listed` or `erased` for these users, and add those who have no row yet."""
    for chunk in in_chunks(sorted(hashes)):
        marking = synced_users.update().where(_ROW.hash.in_(chunk)).values(values)
        new = [*{*chunk}.difference(connection.scalars(marking.returning(_ROW.hash)))]
        columns = {name: [value] * len(new) for name, value in values.items()}
        store.insert_many(connection, synced_users, {"hash": new, **columns})


def keep_out(store: Store, connection: Connection, name: str) -> list[str]:
    """Keep a sync from bringing back a user whom `forget` erases. Returns what to say of that."""
    if not (salt := read_sync_state(connection).salt):
        return []
    mark(store, connection, [hash_of(salt, name)], erased=True)
    return ["They stay out: a sync will not read their rows again, even if the source keeps them."]

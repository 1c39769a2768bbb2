"""One state of some tables, set aside for a cluster to read.

A cluster reads each table several times, on connections of its own, so on the live tables a write
would show in some of those reads and not in others. Frozen copies keep no writer waiting, and a
cluster that finds their random names is sure to read this database.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, text

from tastesim.errors import StorageError
from tastesim.storage.postgresql.connections import driver, identifier
from tastesim.storage.postgresql.upgrade import GRANTEE, creating_privately
from tastesim.storage.statements import run_text
from tastesim.storage.store import Store

_COPY = re.compile(r"(tastesim_frozen_[0-9a-f]{12})_\w+")
_READERS = text(
    f"SELECT {GRANTEE} FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) "
    "WHERE oid = CAST(:name AS regclass) AND privilege_type = 'SELECT'"
)


class Freezer:
    """`connection` sees the state that `freeze` sets aside."""

    def __init__(self, connection: Connection, prefix: str) -> None:
        self.connection, self.prefix = connection, prefix
        self.schema: str = run_text(connection, "SELECT current_schema()").scalar_one()

    def freeze(self, names: Iterable[str]) -> dict[str, str]:
        """Each table's copy. Whoever may read a table may read its copy."""
        copies = {name: f"{self.prefix}_{name}" for name in names}
        for name, copy in copies.items():
            with creating_privately(self.connection):
                run_text(self.connection, f"CREATE UNLOGGED TABLE {copy} AS TABLE {name}")
            run_text(self.connection, f"ANALYZE {copy}")
            if readers := self.connection.scalars(_READERS, {"name": name}).all():
                run_text(self.connection, f"GRANT SELECT ON {copy} TO {', '.join(readers)}")
        self.connection.commit()
        return copies


@contextmanager
def freezing(store: Store) -> Iterator[Freezer]:
    store.require_writable()
    store.open()
    prefix = f"tastesim_frozen_{os.urandom(6).hex()}"
    try:
        with store.connection() as holder, store.connection() as connection:
            # This lock tells `sweep` that the copies are in use. A transaction holds it, since a
            # pooler keeps no session. At READ COMMITTED that transaction does not hold VACUUM up.
            opening = "BEGIN; " if driver(holder).autocommit else ""
            run_text(
                holder,
                f"{opening}SET TRANSACTION ISOLATION LEVEL READ COMMITTED; "
                "SET LOCAL idle_in_transaction_session_timeout = 0; "
                f"SELECT pg_advisory_xact_lock({_key(prefix)})",
            )
            store.begin(connection, write=False)
            run_text(connection, "SET TRANSACTION READ WRITE")
            yield Freezer(connection, prefix)
    finally:
        with suppress(StorageError):  # the next run sweeps too
            sweep(store)


def sweep(store: Store) -> bool:
    """Drop the copies of runs that ended or were killed. False if some are still in use."""
    with store.connection() as connection, connection.begin():
        store.begin(connection, write=False)
        run_text(connection, "SET TRANSACTION READ WRITE")
        gone = []
        for copy in filter(None, map(_COPY.fullmatch, store.table_names(connection))):
            gone.append(
                run_text(connection, f"SELECT pg_try_advisory_xact_lock({_key(copy[1])})").scalar()
            )
            if gone[-1]:
                run_text(connection, f"DROP TABLE IF EXISTS {identifier(copy[0])}")
        return all(gone)


def _key(prefix: str) -> str:
    return f"hashtext('tastesim_frozen'), hashtext('{prefix}')"

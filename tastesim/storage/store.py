"""A database that tastesim keeps its tables in: transactions, and the check of its schema."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import (
    ClauseElement,
    Connection,
    Dialect,
    Engine,
    Table,
    Text,
    column,
    select,
    table,
)
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from tastesim import deadline
from tastesim.errors import (
    MissingDatabaseError,
    ReadOnlyError,
    SchemaError,
    StorageError,
    TastesimError,
)
from tastesim.messages import command, location, option
from tastesim.storage import dialects, failures, forking, statements
from tastesim.storage.schema import REVISION, VERSION_TABLE
from tastesim.storage.schema.tables import metadata, model_views
from tastesim.text import quoted

ViewDefinitions = Callable[[Dialect], Mapping[str, dialects.Query]]
VIEWS = (
    "named_ratings",
    "named_events",
    "named_impressions",
    "item_numbers",
    "manhattan_distances",
    "euclidean_distances",
    "recommendations",
    "scores",
    "similar_items",
    "top_items",
    "trending_items",
    *model_views.tables,
)


@cache
def _revision_query(schema: str | None) -> dialects.Query:
    return select(column("version_num", Text)).select_from(table(VERSION_TABLE, schema=schema))


class Store(ABC):
    """It opens at first use, so a call that is refused before then creates nothing."""

    engine: Engine
    label: str  # where the database is, without a password
    path: Path | None = None  # of a SQLite file
    schema: str | None = None
    busy_timeout = 60.0  # seconds that a write waits for its turn
    advice_for_sharing: str  # for a database that holds another program's tables

    def __init__(self, views: ViewDefinitions, *, create: bool, read_only: bool) -> None:
        self.views = views
        self.read_only = read_only
        self._may_create = create and not read_only
        self._is_open = False
        self._opening = threading.Lock()
        forking.stores.add(self)

    @property
    def keeps_deadlines(self) -> bool:
        """Whether a read can be stopped at its deadline, and never has to wait for a writer."""
        return False

    def reading(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one state of the database."""
        if not self.keeps_deadlines:
            deadline.refuse_to_wait()
        self._open_once()
        return self.transaction(write=False)

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that waits for other writers, and commits all or nothing."""
        self.require_writable()
        self._open_once()
        return self.transaction(write=True)

    def writing_for(self, user_names: Sequence[str]) -> AbstractContextManager[Connection]:
        """`writing` for these users' rows alone. A store may let other users' writes go on."""
        return self.writing()

    @abstractmethod
    def exclusively(self, job: str, *, wait: bool = True) -> AbstractContextManager[bool]:
        """Keep every other thread and process from the same job, without blocking any write.

        It gives False if another has the job and `wait` is off. The lock ends with its process.
        """

    def require_writable(self) -> None:
        if self.read_only:
            raise ReadOnlyError(
                location(self.label) + " is open for reading only, so nothing was changed.",
                "To write, open it without " + option("read_only", True) + ".",
            )

    def open(self) -> None:
        """Check that the schema is today's. Where there is none, create it if that was asked."""
        self._open_once()

    def _open_once(self) -> None:
        if self._is_open:
            return
        with self._opening:
            revision = self.revision()
            if revision is None and self._may_create:
                with self.migrating() as connection:
                    if self.revision_in(connection) is None:  # another process may have been first
                        self.create_schema(connection)
                    revision = self.revision_in(connection)
            self.require_revision(revision)
            self._is_open, self._may_create = True, False  # one that goes missing is not made anew

    def create_schema(self, connection: Connection) -> None:
        from tastesim.storage.schema.migrate import migrate  # Alembic is slow to import

        migrate(self, connection)

    def revision(self) -> str | None:
        """The stored schema's revision, or None where tastesim has no tables yet."""
        if not self.exists():
            return None
        with self.transaction(write=False) as connection:
            return self.revision_in(connection)

    def revision_in(self, connection: Connection) -> str | None:
        names = self.table_names(connection)
        if VERSION_TABLE in names:
            return self._stored_revision(connection)
        if foreign := self.foreign_tables(names):
            listed = ", ".join(map(quoted, sorted(foreign)[:3]))
            raise SchemaError(
                location(self.label)
                + f" holds another program's tables ({listed}), so it was left alone.",
                self.advice_for_sharing,
            )
        return None

    def _stored_revision(self, connection: Connection) -> str:
        rows = statements.fetch(connection, _revision_query(self.schema))
        found = str(rows[0][0]) if rows else ""
        if not found.isdigit():
            raise self.unreadable_revision(connection)
        return found

    def unreadable_revision(self, connection: Connection) -> TastesimError:
        return SchemaError(
            location(self.label) + " does not say which tastesim wrote it "
            f"({VERSION_TABLE} was changed), so it was left alone.",
            "Restore a backup.",
        )

    def require_same_schema(self, connection: Connection) -> None:
        """A newer tastesim may have upgraded the database since it was opened here."""
        if self._is_open:
            self.require_revision(self._stored_revision(connection))

    def require_revision(self, revision: str | None) -> None:
        """Refuse a database whose schema is not today's."""
        if revision == REVISION:
            return
        if revision is None:
            raise self.missing()
        written = location(self.label) + " was written by "
        if revision < REVISION:
            raise SchemaError(
                written + f"an older tastesim (schema {quoted(revision)}).",
                "Run " + command("upgrade") + ", which takes a backup first.",
            )
        raise SchemaError(
            written + f'a newer tastesim (schema {quoted(revision)}; this one reads "{REVISION}"), '
            "so it was left alone.",
            "Install the newer tastesim.",
        )

    def foreign_tables(self, names: set[str]) -> set[str]:
        """Which of another program's tables are a reason to leave the database alone."""
        return {name for name in names if name.lower() in (*metadata.tables, *VIEWS)}

    def missing(self) -> MissingDatabaseError:
        return failures.missing(self.label)

    def transaction(self, *, write: bool) -> AbstractContextManager[Connection]:
        """A transaction with no check of the schema."""
        return self._leased(write)

    def connection(self) -> AbstractContextManager[Connection]:
        """A connection whose driver's errors come out as tastesim's."""
        return self._leased(None)

    @contextmanager
    def _leased(self, write: bool | None) -> Iterator[Connection]:
        """A connection in a write transaction, in a read transaction, or with None in neither."""
        lease = forking.Lease(self)
        try:
            lease.connection = connection = self.check_out()
            try:
                if write is not None:
                    self.begin(connection, write=write)
                yield connection
                if lease.inherited:
                    raise StorageError(
                        "A forked process cannot finish what its parent began with "
                        + location(self.label)
                        + ".",
                        "Make the call again in this process.",
                    )
                if write:
                    self.commit(connection)
                elif write is not None:
                    self.end_reading(connection)
            finally:
                if not lease.inherited:
                    self.check_in(connection)
        except DBAPIError as error:
            raise self.explain(error.orig or error) from error
        except self.engine.dialect.loaded_dbapi.Error as error:
            raise self.explain(error) from error
        except PoolTimeoutError as error:
            raise failures.busy(self.label) from error
        finally:
            lease.end()

    def commit(self, connection: Connection) -> None:
        connection.commit()

    def end_reading(self, connection: Connection) -> None:  # noqa: B027
        """Called before `check_in`, unless the transaction failed."""

    def before_fork(self) -> None:  # noqa: B027
        """Close what a child must not inherit."""

    def after_fork(self, in_use: list[Connection]) -> None:
        self._opening = threading.Lock()

    def render(self, statement: ClauseElement) -> str:
        return dialects.render(statement, self.engine.dialect, self.schema)

    def view_sql(self, query: dialects.Query) -> str:
        return self.render(query)

    def creating_privately(self, connection: Connection) -> AbstractContextManager[None]:
        """Tables that are created meanwhile start closed to the server's other roles."""
        return nullcontext()

    def roles_by_default(self) -> list[str]:
        """Roles that may use tastesim's tables, and to which the server opens every new table."""
        return []

    def exists(self) -> bool:
        """Whether there is anything to connect to."""
        return True

    @abstractmethod
    def address(self) -> str | None:
        """How another process reaches the database, password and all. None if it is in memory."""

    @abstractmethod
    def check_out(self) -> Connection:
        """A connection that is set up, and in no transaction."""

    @abstractmethod
    def check_in(self, connection: Connection) -> None:
        """Roll back what is not committed, and take the connection back."""

    @abstractmethod
    def begin(self, connection: Connection, *, write: bool) -> None: ...

    @abstractmethod
    def table_names(self, connection: Connection) -> set[str]: ...

    @abstractmethod
    def explain(self, error: BaseException) -> TastesimError:
        """The driver's error as a message with the cause and the fix."""

    @abstractmethod
    def migrating(self, replaced: Collection[str] = ()) -> AbstractContextManager[Connection]:
        """A write transaction in which tables may be created and rebuilt.

        What users built on the tables and views that are `replaced` is still there afterwards.
        """

    @abstractmethod
    def install_triggers(self, connection: Connection) -> None: ...

    @abstractmethod
    def drop_triggers(self, connection: Connection) -> None: ...

    @abstractmethod
    def without_triggers(self, connection: Connection) -> AbstractContextManager[None]:
        """For bulk writes, whose caller checks the rows and renews the totals itself.

        After an error, the transaction's rollback brings the triggers back.
        """

    @abstractmethod
    def last_id(self, connection: Connection, table: Table) -> int:
        """The last id that was given to a user or an item, who may since have been deleted."""

    @abstractmethod
    def set_last_id(self, connection: Connection, table: Table, last: int) -> None: ...

    @abstractmethod
    def insert_many(
        self, connection: Connection, table: Table, columns: Mapping[str, Sequence[Any]]
    ) -> None:
        """Insert rows, given as columns of plain Python values, the fastest way there is."""

    @abstractmethod
    def stream(self, connection: Connection, query: ClauseElement) -> Iterator[tuple[Any, ...]]:
        """A query's rows as the driver gives them, without holding them all."""

    @abstractmethod
    def run_sql(self, statement: str, *, write: bool) -> tuple[list[str], list[tuple[Any, ...]]]:
        """The columns and rows of a caller's statement, which changes nothing without `write`."""

    @abstractmethod
    def backup_before_upgrade(self, revision: str, tables: Collection[str]) -> str:
        """Copy the database as it is, and return where the copy stands."""

    @abstractmethod
    def upgrade_backups(self) -> list[str]:
        """Where the copies stand that `backup_before_upgrade` made and nobody has deleted."""

    @abstractmethod
    def erase_traces(self) -> bool:
        """Wipe deleted rows from the files. False if some remain for now."""

    @abstractmethod
    def size(self) -> int:
        """Bytes on disk."""

    @abstractmethod
    def close(self) -> None: ...

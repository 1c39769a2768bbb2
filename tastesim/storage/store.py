"""A database that tastesim keeps its tables in: transactions, and the check of its schema."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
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

from tastesim.errors import (
    MissingDatabaseError,
    ReadOnlyError,
    SchemaError,
    TastesimError,
    UnavailableError,
)
from tastesim.storage import dialects
from tastesim.storage.schema.revision import REVISION, VERSION_TABLE
from tastesim.storage.schema.tables import metadata
from tastesim.text import quoted

ViewDefinitions = Callable[[Dialect], Mapping[str, ClauseElement]]
VIEWS = (
    "named_ratings",
    "manhattan_distances",
    "euclidean_distances",
    "recommendations",
    "similar_items",
    "top_items",
)


@cache
def _revision_query(schema: str | None) -> dialects.Query:
    return select(column("version_num", Text)).select_from(table(VERSION_TABLE, schema=schema))


class Store(ABC):
    """Opens at first use, so that a call refused before then creates nothing."""

    engine: Engine
    label: str  # where the database is, without a password
    schema: str | None = None
    busy_timeout = 60.0  # seconds that a write waits for its turn

    def __init__(self, views: ViewDefinitions, *, create: bool, read_only: bool) -> None:
        self.views = views
        self.read_only = read_only
        self._create = create and not read_only
        self._is_open = False
        self._opening = threading.Lock()

    def reading(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one state of the database."""
        self.open()
        return self.transaction(write=False)

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that waits for other writers, and commits all or nothing."""
        self.require_writable()
        self.open()
        return self.transaction(write=True)

    def require_writable(self) -> None:
        if self.read_only:
            raise ReadOnlyError(
                f"{self.label} is open for reading only, so nothing was changed. "
                "Open it without the read-only option to write."
            )

    def open(self) -> None:
        """Check that the schema is today's; create it where there is none and that is wanted."""
        if self._is_open:
            return
        with self._opening:
            revision = self.revision()
            if revision is None and not self._create:
                raise self.missing()
            if revision is None:
                from tastesim.storage.schema.migrate import create_schema

                revision = create_schema(self)
            if revision != REVISION:
                raise self.other_version(revision)
            self._is_open = True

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
                f"{self.label} holds another program's tables ({listed}), so it was left alone. "
                f"{self.advice_for_sharing()}"
            )
        return None

    def _stored_revision(self, connection: Connection) -> str:
        found = str(connection.scalar(_revision_query(self.schema)))
        if not found.isdigit():
            raise SchemaError(
                f"{self.label} does not say which tastesim wrote it ({VERSION_TABLE} was changed), "
                "so it was left alone. Restore a backup."
            )
        return found

    def require_same_schema(self, connection: Connection) -> None:
        """A newer tastesim may have upgraded the database since it was opened here."""
        if self._is_open and (found := self._stored_revision(connection)) != REVISION:
            raise self.other_version(found)

    def foreign_tables(self, names: set[str]) -> set[str]:
        """Those of another program's tables that keep tastesim out."""
        return {name for name in names if name.lower() in (*metadata.tables, *VIEWS)}

    def advice_for_sharing(self) -> str:
        return "Give tastesim a file of its own with --db, and read those with `import --query`."

    def missing(self) -> MissingDatabaseError:
        return MissingDatabaseError(
            f"There is no tastesim database at {self.label}. Create one with `tastesim seed` or "
            "`tastesim import FILE`, or name another with --db."
        )

    def other_version(self, revision: str) -> SchemaError:
        if revision < REVISION:
            return SchemaError(
                f"{self.label} was written by an older tastesim (schema {quoted(revision)}). "
                "Run `tastesim upgrade`, which takes a backup first."
            )
        return SchemaError(
            f"{self.label} was written by a newer tastesim (schema {quoted(revision)}; this one "
            f'reads "{REVISION}"), so it was left alone. Install the newer tastesim.'
        )

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Connection]:
        """A transaction with no check of the schema."""
        with self.connection() as connection, connection.begin():
            self.begin(connection, write=write)
            yield connection

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """A connection whose driver's errors come out as tastesim's."""
        try:
            with self.engine.connect() as connection:
                self.prepare(connection)
                yield connection
        except DBAPIError as error:
            raise self.explain(error.orig or error) from error
        except self.engine.dialect.loaded_dbapi.Error as error:
            raise self.explain(error) from error
        except PoolTimeoutError as error:
            raise self.busy() from error

    def busy(self) -> UnavailableError:
        return UnavailableError(
            f"{self.label} is busy with another client's write, so nothing was changed. "
            "Try again once that has committed."
        )

    def render(self, statement: ClauseElement) -> str:
        return dialects.render(statement, self.engine.dialect, self.schema)

    @abstractmethod
    def exists(self) -> bool:
        """Whether there is anything to connect to."""

    @abstractmethod
    def prepare(self, connection: Connection) -> None:
        """Set a connection up, before any transaction."""

    @abstractmethod
    def begin(self, connection: Connection, *, write: bool) -> None: ...

    @abstractmethod
    def table_names(self, connection: Connection) -> set[str]: ...

    @abstractmethod
    def explain(self, error: BaseException) -> TastesimError:
        """The driver's error as a message with the cause and the fix."""

    @abstractmethod
    def migrating(self) -> AbstractContextManager[Connection]:
        """A write transaction in which tables may be created and rebuilt."""

    @abstractmethod
    def install_triggers(self, connection: Connection) -> None: ...

    @abstractmethod
    def drop_triggers(self, connection: Connection) -> None: ...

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
    def backup_before_upgrade(self, revision: str) -> str:
        """Copy the database as it is, and return where the copy stands."""

    @abstractmethod
    def erase_traces(self) -> bool:
        """Wipe deleted rows from the files. False if some remain for now."""

    @abstractmethod
    def size(self) -> int:
        """Bytes on disk."""

    @abstractmethod
    def close(self) -> None: ...

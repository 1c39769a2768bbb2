"""What the parts of `Database` share: opening it, closing it, and where it is."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from sqlalchemy import Dialect, Table

from tastesim.errors import OptionError
from tastesim.messages import option
from tastesim.recommend.context import QueryContext
from tastesim.shelves.recorder import Recorder
from tastesim.storage.dialects import Query
from tastesim.storage.opening import Place, store_at
from tastesim.storage.schema import tables


def views(dialect: Dialect) -> Mapping[str, Query]:
    from tastesim.recommend.views import view_definitions

    return view_definitions(dialect)


def table_of(items: bool) -> Table:
    return tables.items if items else tables.users


class Base:
    def __init__(
        self,
        place: Place,
        *,
        create: bool = False,
        schema: str | None = None,
        read_only: bool = False,
        busy_timeout: float = 60,
    ) -> None:
        """Name a database, without opening it yet. `tastesim.connect` explains the parameters."""
        if not isinstance(schema, str | None):
            raise OptionError(option("schema") + " must be text.")
        if not isinstance(busy_timeout, int | float) or not 0 <= busy_timeout <= 86_400:
            raise OptionError(option("busy_timeout") + " must be from 0 to 86,400 seconds.")
        self.store = store_at(place, views, schema=schema, create=create, read_only=read_only)
        self.store.busy_timeout = busy_timeout
        self._recorder = Recorder(self.store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled database opens the same one in another process. It holds any password."""
        if self.in_memory:
            raise OptionError(
                "A database in memory cannot be sent to another process.", "Use a file or a server."
            )
        store = self.store
        opening = partial(
            type(self),
            schema=store.schema,
            read_only=store.read_only,
            busy_timeout=store.busy_timeout,
        )
        return opening, (store.address(),)

    @property
    def location(self) -> str:
        """The path or the URL, without any password."""
        return self.store.label

    @property
    def read_only(self) -> bool:
        """Whether every write is refused."""
        return self.store.read_only

    @property
    def in_memory(self) -> bool:
        """Whether it is in this process's memory, out of any other's reach."""
        return self.store.address() is None

    def exists(self) -> bool:
        """Whether a tastesim database is there yet. Asking creates nothing.

        Returns:
            False where the file or the schema is missing, or is empty.

        Raises:
            StorageError: The place is out of reach, or holds something else.

        Example:
            >>> db.exists()
            True
        """
        return self.store.revision() is not None

    def open(self) -> None:
        """Open the database now, not at first use, and check that it is of today's format.

        Raises:
            MissingDatabaseError: There is none, and `create` was not given.
            SchemaError: It is another program's, or of an older or a newer tastesim.

        Example:
            >>> db.open()
        """
        self.store.open()

    def close(self) -> None:
        """Close the connections, which a `with` block does too. An `Engine` stays yours to close.

        Example:
            >>> import tastesim
            >>> tastesim.connect(":memory:", create=True).close()
        """
        try:
            self._recorder.close()
        finally:
            self.store.close()

    @contextmanager
    def _querying(self) -> Iterator[QueryContext]:
        with self.store.reading() as connection:
            yield QueryContext(self.store, connection)

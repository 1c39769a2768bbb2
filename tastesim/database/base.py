"""What the parts of `Database` share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from sqlalchemy import Dialect

from tastesim.queries.context import QueryContext
from tastesim.storage.dialects import Query
from tastesim.storage.opening import Place, store_at


def views(dialect: Dialect) -> Mapping[str, Query]:
    from tastesim.scoring.views import view_definitions

    return view_definitions(dialect)


class Base:
    def __init__(
        self,
        place: Place,
        *,
        create: bool = False,
        schema: str | None = None,
        read_only: bool = False,
    ) -> None:
        self.store = store_at(place, views, schema=schema, create=create, read_only=read_only)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    @contextmanager
    def _querying(self) -> Iterator[QueryContext]:
        with self.store.reading() as connection:
            yield QueryContext(self.store, connection)

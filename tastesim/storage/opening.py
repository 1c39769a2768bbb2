"""From a path, a URL or an engine to a store."""

import os

from sqlalchemy import Engine, make_url
from sqlalchemy.exc import ArgumentError

from tastesim.errors import OptionError
from tastesim.storage.sqlite import MEMORY, SQLiteStore
from tastesim.storage.store import Store, ViewDefinitions

Place = str | os.PathLike[str] | Engine


def store_at(
    place: Place, views: ViewDefinitions, *, schema: str | None, create: bool, read_only: bool
) -> Store:
    if not isinstance(place, Engine):
        place = os.fspath(place)
        if not place or "\0" in place:
            raise OptionError("The database has no usable name. Give --db a path or a URL.")
    if isinstance(place, Engine) or "://" in place:
        try:
            url = place.url if isinstance(place, Engine) else make_url(place)
        except (ArgumentError, ValueError):
            raise OptionError(
                "The database URL cannot be read. Write it as postgresql://USER@HOST:PORT/NAME."
            ) from None
        if url.get_backend_name() != "sqlite":
            raise OptionError(
                f"tastesim cannot keep its tables in {url.get_backend_name()}. "
                "Give --db the path of a SQLite file or a postgresql:// URL."
            )
        if not isinstance(place, Engine):
            place = url.database or MEMORY
    if schema:
        raise OptionError("--schema is for PostgreSQL. Leave it out for a SQLite file.")
    return SQLiteStore(place, views, create=create, read_only=read_only)

"""From a path, a URL or an engine to a store."""

import os
import re
from contextlib import suppress
from importlib.util import find_spec

from sqlalchemy import URL, Engine, make_url
from sqlalchemy.exc import ArgumentError

from tastesim.errors import OptionError, StorageError
from tastesim.storage.sqlite.store import MEMORY, SQLiteStore
from tastesim.storage.store import Store, ViewDefinitions

Place = str | os.PathLike[str] | Engine

# A mistyped URL is no file name: messages would show its password.
_MEANT_AS_URL = re.compile(r"://|^postgres[\w+]*:|\bpassword\s*=")


def store_at(
    place: Place, views: ViewDefinitions, *, schema: str | None, create: bool, read_only: bool
) -> Store:
    if not isinstance(place, Engine):
        place = os.fspath(place)
        if not place or "\0" in place:
            raise OptionError("The database has no usable name. Give --db a path or a URL.")
    if isinstance(place, Engine) or _MEANT_AS_URL.search(place):
        form = "postgresql://USER:PASSWORD@HOST:PORT/NAME"
        url = place.url if isinstance(place, Engine) else read_url(place, "database", form)
        if url.get_backend_name() in ("postgresql", "postgres"):
            _require_psycopg(place)
            from tastesim.storage.postgresql.store import PostgresStore

            server = place if isinstance(place, Engine) else url
            return PostgresStore(server, views, schema=schema, create=create, read_only=read_only)
        if url.get_backend_name() != "sqlite":
            raise OptionError(
                f"tastesim cannot keep its tables in {url.get_backend_name()}. "
                "Give --db the path of a SQLite file or a postgresql:// URL."
            )
        if not isinstance(place, Engine):
            place = url.database or MEMORY
    if schema:
        raise OptionError(
            "--schema and --to-schema are for PostgreSQL. Leave them out for a SQLite file. "
            "To name the schema of a backup, use --to-schema."
        )
    return SQLiteStore(place, views, create=create, read_only=read_only)


def read_url(text: str, kind: str, form: str) -> URL:
    """A parsed URL. The parser's own error is dropped, as it may quote the password."""
    with suppress(ArgumentError, ValueError):
        url = make_url(text)
        # After a bare @ in a password, the rest of it would pass for the host or the database.
        if url.password is None or text.split(":", 2)[2].count("@") == 1:
            return url
    raise OptionError(
        f"The {kind} URL cannot be read. Write it as {form}, with %40 for an @ in the password."
    )


def _require_psycopg(place: str | Engine) -> None:
    if isinstance(place, Engine) and (place.driver != "psycopg" or place.dialect.is_async):
        raise OptionError(
            f"tastesim cannot use an engine on {place.driver}. "
            "Give it the URL, or a synchronous engine on postgresql+psycopg://."
        )
    if find_spec("psycopg") is None:
        raise StorageError(
            'PostgreSQL needs its driver. Install it with: pip install "tastesim[postgres]"'
        )

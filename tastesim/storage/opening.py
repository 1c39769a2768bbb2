"""From a path, a URL or an engine to a store."""

import os
import re
from importlib.util import find_spec

from sqlalchemy import URL, Engine

from tastesim.errors import OptionError, StorageError
from tastesim.messages import hint, option
from tastesim.storage.sqlite.pools import MEMORY
from tastesim.storage.sqlite.store import SQLiteStore
from tastesim.storage.store import Store, ViewDefinitions
from tastesim.storage.urls import read_url

Place = str | os.PathLike[str] | Engine

# A mistyped URL is no file name: messages would show its password.
_MEANT_AS_URL = re.compile(r"://|^postgres[\w+]*:|\bpassword\s*=")
_NAME_ONE = hint("name the " + option("db") + " by a SQLite file's path", "by a postgresql:// URL")


def store_at(
    place: Place, views: ViewDefinitions, *, schema: str | None, create: bool, read_only: bool
) -> Store:
    target = place if isinstance(place, Engine) else _path_or_url(place)
    if not isinstance(target, str):
        url = target.url if isinstance(target, Engine) else target
        if url.get_backend_name() in ("postgresql", "postgres"):
            _require_psycopg(target)
            from tastesim.storage.postgresql.store import PostgresStore

            return PostgresStore(target, views, schema, create=create, read_only=read_only)
        if url.get_backend_name() != "sqlite":
            raise OptionError(
                f"tastesim cannot keep its tables in {url.get_backend_name()}.", _NAME_ONE
            )
    if schema:
        raise OptionError(
            option("schema") + " and " + option("to_schema") + " are for PostgreSQL.",
            "Leave them out for a SQLite file.",
            "To name the schema of a backup, use " + option("to_schema") + ".",
        )
    if isinstance(target, URL):
        target = target.database or MEMORY
    return SQLiteStore(target, views, create=create, read_only=read_only)


def _path_or_url(place: object) -> str | URL:
    name = os.fspath(place) if isinstance(place, os.PathLike) else place
    if not isinstance(name, str) or not name or "\0" in name:
        raise OptionError("The database has no usable name.", _NAME_ONE)
    return read_url(name) if _MEANT_AS_URL.search(name) else name


def _require_psycopg(place: URL | Engine) -> None:
    if isinstance(place, Engine) and (place.driver != "psycopg" or place.dialect.is_async):
        raise OptionError(
            f"tastesim cannot use an engine on {place.driver}.",
            "Give it the URL, or a synchronous engine on postgresql+psycopg://.",
        )
    if find_spec("psycopg") is None:
        raise StorageError(
            "PostgreSQL needs its driver.", 'Install it with: pip install "tastesim[postgres]"'
        )

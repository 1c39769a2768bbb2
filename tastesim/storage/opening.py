"""From a path, a URL or an engine to a store, and naming a URL without its secrets."""

import os
import re
from contextlib import suppress
from importlib.util import find_spec
from urllib.parse import unquote

from sqlalchemy import URL, Engine, make_url
from sqlalchemy.exc import ArgumentError

from tastesim.errors import OptionError, StorageError
from tastesim.messages import hint, option
from tastesim.storage.sqlite.pools import MEMORY
from tastesim.storage.sqlite.store import SQLiteStore
from tastesim.storage.store import Store, ViewDefinitions
from tastesim.text import printable

Place = str | os.PathLike[str] | Engine

# A mistyped URL must not pass for a file's name, since messages would show its password.
MEANT_AS_URL = re.compile(r"://|^postgres[\w+]*:|\bpassword\s*=")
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
    return read_url(name) if MEANT_AS_URL.search(name) else name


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


DATABASE_FORM = "postgresql://USER:PASSWORD@HOST:PORT/NAME"
# libpq takes several hosts, or a socket's folder, where SQLAlchemy takes the name of one host.
_LIBPQ_HOSTS = re.compile(r"(postgres[\w+]*://(?:[^@]*@)?)([^/?@]*[,%][^/?@]*)((?:[/?][^@]*)?)")
_HOST_AND_PORT = re.compile(r"(?:\[([^]]+)\]|([^:]*))(?::(\d+))?")


def read_url(text: str | URL, kind: str = "database", form: str = DATABASE_FORM) -> URL:
    """A parsed URL. The parser's own error is dropped, as it may quote the password."""
    with suppress(ArgumentError, ValueError):
        url = text if isinstance(text, URL) else _parsed(text)
        if url.drivername in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        return url
    raise OptionError(
        f"The {kind} URL cannot be read.", f"Write it as {form}, with %40 for an @ in the password."
    )


def _parsed(text: str) -> URL:
    several = _LIBPQ_HOSTS.fullmatch(text)
    url = make_url(several[1] + several[3] if several else text)
    # After a bare @ in a password, the rest of it would pass for the host or the database.
    if url.password is not None and text.split(":", 2)[2].count("@") != 1:
        raise ValueError
    if not several:
        return url
    hosts, ports = [], []
    for each in several[2].split(","):
        if not (found := _HOST_AND_PORT.fullmatch(each)):
            raise ValueError
        hosts.append(unquote(found[1] or found[2]))
        ports.append(found[3] or "")
    given = {"host": ",".join(hosts)} | ({"port": ",".join(ports)} if any(ports) else {})
    return url.update_query_dict(given)


def label_of(url: URL) -> str:
    """The URL without its password and its options, which may hold one too."""
    host = url.host or ",".join(url.normalized_query.get("host", ()))
    user, port = f"{url.username}@" if url.username else "", f":{url.port}" if url.port else ""
    host = f"[{host}]" if url.host and ":" in host else host
    return printable(f"{url.get_backend_name()}://{user}{host}{port}/{url.database or ''}")

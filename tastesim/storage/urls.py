"""Reading the URL of a server, and naming it without its secrets."""

import re
from contextlib import suppress
from urllib.parse import unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from tastesim.errors import OptionError
from tastesim.text import printable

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

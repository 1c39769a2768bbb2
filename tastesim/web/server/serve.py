"""Listening on an address until a signal says to stop."""

import errno
import ipaddress
import os
import signal
import socket
from collections.abc import Callable
from contextlib import closing

import uvicorn

from tastesim.database import Database
from tastesim.errors import InputError
from tastesim.text import quoted
from tastesim.web.app import create_app
from tastesim.web.server.config import ServerConfig, server_config
from tastesim.web.server.site import Site

GRACE_SECONDS = 15  # for requests under way, once told to stop


def serve(
    db: Database, host: str, port: int, announce: Callable[[str, ServerConfig], None]
) -> None:
    """`announce` gets the URL and the tokens, once the server can answer."""
    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        db.open()
        with server_config(address, os.environ) as shared, closing(Site(db, shared)) as site:
            config = uvicorn.Config(
                create_app(site),
                ws="none",
                lifespan="off",
                log_level="warning",
                access_log=False,  # URLs hold people's names
                server_header=False,
                timeout_keep_alive=75,  # longer than clients and proxies keep a connection
                timeout_graceful_shutdown=GRACE_SECONDS,
            )
            server = _Server(config, site)
            # uvicorn raises the signal again when it is done, which would skip the clean-up.
            for each in (signal.SIGINT, signal.SIGTERM):
                signal.signal(each, server.handle_exit)
            announce(url_of(address, port), shared)
            server.run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, site: Site) -> None:
        super().__init__(config)
        self.site = site

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.site.jobs.stopping.set()
        await super().shutdown(sockets)


def url_of(address: str, port: int) -> str:
    host = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address, family=family, backlog=2048)
    except (socket.gaierror, UnicodeError):
        raise InputError(
            f"{quoted(host)} is no address. Give --host one such as 127.0.0.1 or 0.0.0.0."
        ) from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use. Stop what is serving there, or give another --port."
            ) from None
        raise InputError(
            f"Cannot listen on {quoted(host)}, port {port}: {os.strerror(error.errno or 0)}. "
            "Give another --host or --port."
        ) from None
    # Connections inherit this. Without it a body waits 40 ms for the ACK of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

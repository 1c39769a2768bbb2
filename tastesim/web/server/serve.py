"""Listening on a socket and answering, in one process or several, until a signal says to stop."""

import asyncio
import errno
import gc
import ipaddress
import mimetypes
import multiprocessing
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from multiprocessing.process import BaseProcess

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tastesim.database import Database
from tastesim.errors import InputError, OptionError, TastesimError
from tastesim.messages import hint, option
from tastesim.text import quoted
from tastesim.web.app import create_app
from tastesim.web.server.site import Site
from tastesim.web.server.upkeep import Upkeep
from tastesim.web.server.visitors import ServerConfig, for_this_class, server_config

HEADER_BYTES = 65_536


class BoundedHttp(HttpToolsProtocol):
    """uvicorn's fast parser, which by itself would collect headers without end."""

    _unfinished = 0  # bytes since the last whole header block or part of a body

    def data_received(self, data: bytes) -> None:
        self._unfinished += len(data)
        super().data_received(data)
        if self._unfinished > HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The address and the headers are longer than 64 KB.")

    def on_headers_complete(self) -> None:
        self._unfinished = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unfinished = 0
        super().on_body(body)


def url_of(address: str, port: int) -> str:
    host = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address, family=family, backlog=2048)
    except (socket.gaierror, UnicodeError):
        raise InputError(
            f"{quoted(host)} is no address.",
            "Give " + option("host") + " one such as 127.0.0.1 or 0.0.0.0.",
        ) from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use.",
                hint("stop what is serving there", "give another " + option("port")),
            ) from None
        raise InputError(
            f"Cannot listen on {quoted(host)}, port {port}: {os.strerror(error.errno or 0)}.",
            "Give another " + option("host") + " or " + option("port") + ".",
        ) from None
    # Connections inherit this. Without it a body waits 40 ms for the ACK of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


GRACE_SECONDS = 15  # for requests under way, once told to stop
_TICKS_A_SECOND = 10  # uvicorn's
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def serve(
    db: Database,
    host: str,
    port: int,
    announce: Callable[[str, ServerConfig], None],
    workers: int = 1,
    proxies: Sequence[str] = (),
    beside: Sequence[Callable[[], None]] = (),
) -> None:
    """`announce` gets the URL and the tokens, once the server can answer.

    Each job in `beside` runs in a process of its own, for as long as the server does.
    """
    if workers > 1 and sys.platform == "win32":  # its event loop cannot share a listening socket
        raise OptionError(
            "On Windows the server runs as one process.", hint("leave out " + option("workers"))
        )
    if workers > 1 and db.in_memory:
        raise OptionError(
            "Workers cannot share a database in memory.",
            hint("name a file with " + option("db"), "leave out " + option("workers")),
        )
    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        with (
            server_config(address, os.environ, proxies) as config,
            closing(Site(db, config)) as site,
            closing(
                _Workers([partial(_work, db, config, listener)] * (workers - 1), beside)
            ) as children,
            closing(Upkeep(db, site.jobs.stopping)) as upkeep,
        ):
            db.open()
            server = _Server(site, children)
            children.replace_ended()
            upkeep.start()
            announce(url_of(address, port), for_this_class(config, db))
            server.run([listener])


def _work(db: Database, config: ServerConfig, listener: socket.socket) -> None:
    with db, closing(Site(db, config)) as site:
        _Server(site, None).run([listener])


class _Workers:
    """The processes beside the first. They are spawned, so they inherit no connection."""

    def __init__(self, *works: Sequence[Callable[[], None]]) -> None:
        self._works = list(chain(*works))
        self._processes: dict[int, BaseProcess] = {}

    def replace_ended(self) -> None:
        for place, work in enumerate(self._works):
            if place in self._processes and self._processes[place].is_alive():
                continue
            process = multiprocessing.get_context("spawn").Process(target=work)
            # The child inherits the ignored signal, so Ctrl-C gives no traceback while it starts.
            usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
            try:
                process.start()
            finally:
                signal.signal(signal.SIGINT, usual)
            self._processes[place] = process

    def stop(self) -> None:
        for each in self._processes.values():
            each.terminate()

    def close(self) -> None:
        self.stop()
        for each in self._processes.values():
            each.join(2 * GRACE_SECONDS)
            each.kill()


class _Server(uvicorn.Server):
    def __init__(self, site: Site, workers: _Workers | None) -> None:
        # On Windows these come from the registry, where a script is often text/plain.
        for ending, media_type in _MEDIA_TYPES.items():
            mimetypes.add_type(media_type, ending)
        config = uvicorn.Config(
            create_app(site),
            http=BoundedHttp,
            ws="none",
            lifespan="off",
            log_level="warning",
            access_log=False,  # URLs hold people's names
            server_header=False,
            forwarded_allow_ips=site.config.proxies,
            timeout_keep_alive=75,  # longer than clients and proxies keep a connection
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        super().__init__(config)
        self.site, self.workers = site, workers
        # uvicorn raises the signal again when it is done, which would skip the clean-up.
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, self.handle_exit)
        gc.freeze()  # The garbage collector then skips the objects that imports created.

    async def on_tick(self, counter: int) -> bool:
        if (parent := multiprocessing.parent_process()) and not self.workers:
            self.should_exit |= not parent.is_alive()
        if self.workers and counter % _TICKS_A_SECOND == 0 and not self.should_exit:
            self.workers.replace_ended()
        # An idle worker must let go of a replaced file too, or the others cannot open the new one.
        with suppress(TastesimError):
            await asyncio.to_thread(self.site.db.open)
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.site.jobs.stopping.set()
        if self.workers:
            self.workers.stop()
        await super().shutdown(sockets)

"""The socket that a server listens on, and the parser of what comes in."""

import errno
import ipaddress
import os
import socket

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tastesim.errors import InputError
from tastesim.messages import hint, option
from tastesim.text import quoted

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

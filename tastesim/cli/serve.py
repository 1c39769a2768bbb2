"""The `serve` command."""

import sys
import time
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import click

from tastesim.cli.command import Call, command
from tastesim.cli.output import ProgressBar, output_of, show
from tastesim.cli.transfer import logging_until_stopped
from tastesim.errors import InputError, OptionError
from tastesim.messages import option

if TYPE_CHECKING:
    from tastesim.database import Database


@dataclass(frozen=True)
class Address:
    url: str
    token: str | None  # only one that was made, and so is known to nobody yet
    guest_token: str | None  # likewise


@command(
    "Start",
    "serve",
    "serve --host 0.0.0.0 --port 8080 --read-only",
    creates=lambda given: not given["read_only"],
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any but loopback needs tokens, which are made if not set.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes any free port.",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    show_default=True,
    help="How many processes answer requests. One for each core serves the most.",
)
@click.option(
    "--proxy",
    multiple=True,
    metavar="ADDRESS",
    help="The IP address or network of a TLS proxy on another machine. Repeats.",
)
@click.option("--sync", metavar="FILE", help="Also follow an application, as sync --watch does.")
@click.option("--read-only", is_flag=True, help="Refuse every write.")
def serve(
    call: Call,
    host: str,
    port: int,
    workers: int,
    proxy: tuple[str, ...],
    sync: str | None,
    read_only: bool,
) -> None:
    """Serve the web page and the HTTP API."""
    from tastesim.web.server import serve as serving
    from tastesim.web.server.site import WRITE_WAIT_SECONDS
    from tastesim.web.server.visitors import ServerConfig

    def announce(url: str, config: ServerConfig) -> None:
        lines = [f"tastesim is at {url}{' (read-only)' if read_only else ''}. Ctrl-C stops it."]
        # A token that was given stays out of logs.
        if links := config.links(url, reveal=sys.stdout.isatty()):
            lines.append(f"The host's link, to keep to yourself: {links['host']}")
            lines.append(f"The guests' link, to share: {links['guest']}")
        made = {role: config.tokens[role] for role in config.made}
        address = Address(url, made.get("host"), made.get("guest"))
        assert isinstance(call.progress, ProgressBar)
        show(output_of(address, *lines), call.format, call.progress)
        sys.stdout.flush()

    db = call.database(read_only=read_only, busy_timeout=WRITE_WAIT_SECONDS)
    if sync is not None:
        from tastesim.importing.sync.sync_file import read_sync_file

        if read_only or db.in_memory:
            raise OptionError(option("sync") + " needs a file or a server that it may write to.")
        read_sync_file(sync)
    beside = [] if sync is None else [partial(_follow, db, sync)]
    serving.serve(db, host, port, announce, workers, proxy, beside)


def _follow(db: "Database", file: str) -> None:
    """Watch in a process of the server's. A wrong query is reported, and the server goes on."""
    import logging

    with db, logging_until_stopped() as progress:
        told = None
        while True:
            try:
                db.sync(file, watch=True, train=False, progress=progress)  # The server trains.
            except InputError as error:
                if told != (told := error.message):
                    logging.getLogger("tastesim").warning(told)
            time.sleep(5)
            progress("Waiting", None)

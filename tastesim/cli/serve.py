"""The `serve` command."""

import os
import sys
from dataclasses import dataclass

import click

from tastesim.cli.command import Call, command
from tastesim.cli.output import output_of, show
from tastesim.cli.progress_bar import ProgressBar


@dataclass(frozen=True)
class Address:
    url: str
    token: str | None  # only one that was made, and so is known to nobody yet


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
    help="The address to listen on. Any but loopback needs a token: $TASTESIM_TOKEN, or a new one.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes any free port.",
)
@click.option("--read-only", is_flag=True, help="Refuse every write.")
def serve(call: Call, host: str, port: int, read_only: bool) -> None:
    """Serve the web page and the HTTP API."""
    from tastesim.web.server import serve as serving

    def announce(url: str, made_token: str | None) -> None:
        lines = [f"tastesim is at {url}{' (read-only)' if read_only else ''}. Ctrl-C stops it."]
        if made_token:
            lines += [f"Token: {made_token}", f"This link signs in: {url}#token={made_token}"]
        assert isinstance(call.progress, ProgressBar)
        show(output_of(Address(url, made_token), *lines), call.format, call.progress)
        sys.stdout.flush()

    call.db.store.read_only = read_only
    serving.serve(call.db, host, port, os.environ.get("TASTESIM_TOKEN", "").strip(), announce)

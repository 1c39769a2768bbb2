"""`python -m examples.shop [ORDERS]` starts the shop."""

import csv
import socket
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import uvicorn

import tastesim

from . import orders
from .app import create_app


@click.command()
@click.argument("file", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), default=8001, help="0 picks a free one.")
def main(file: Path | None, port: int) -> None:
    """Start the shop on a FILE of orders, or on generated ones. Nothing is kept afterwards."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise click.ClickException(f"{error.strerror}. Choose another --port.") from None
    with (
        TemporaryDirectory() as folder,
        tastesim.connect(Path(folder, "shop.db"), create=True) as db,
    ):
        click.echo("Loading the orders, and training...", err=True)
        try:
            categories = orders.load(db, orders.read(file) if file else orders.generate())
        except (ValueError, OSError, EOFError, csv.Error, tastesim.InputError) as error:
            raise click.ClickException(f"Cannot load the orders. {error}") from None
        config = uvicorn.Config(create_app(db, categories), log_level="warning")
        click.echo(f"The shop is open at http://127.0.0.1:{listener.getsockname()[1]}")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main()

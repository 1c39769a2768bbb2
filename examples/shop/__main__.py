"""`python -m examples.shop [ORDERS]` starts the shop."""

import csv
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import uvicorn

import tastesim

from . import orders
from .app import create_app
from .tables import Tables

QUERIES = Path(__file__).with_name("tastesim.toml")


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
        tastesim.connect(Path(folder, "tastesim.db"), create=True) as db,
    ):
        click.echo("Loading the orders...", err=True)
        tables = Tables(Path(folder, "shop.db"))
        os.environ["SHOP_FILE"] = str(tables.path)
        try:
            orders.fill(tables, orders.read(file) if file else orders.generate())
            db.sync(QUERIES)  # so that the first page has its shelves
        except (ValueError, OSError, EOFError, csv.Error, tastesim.InputError) as error:
            raise click.ClickException(f"Cannot load the orders. {error}") from None
        db.experiment("home", control="trending")
        config = uvicorn.Config(create_app(tables, db), log_level="warning")
        click.echo(f"The shop is open at http://127.0.0.1:{listener.getsockname()[1]}")
        with watching(db), suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


@contextmanager
def watching(db: tastesim.Database) -> Iterator[None]:
    """Follow the tables in a thread. A real shop would run `tastesim sync --watch` beside it."""
    stopping = threading.Event()

    def until_stopped(step: str, done: float | None) -> None:
        if stopping.is_set():
            raise SystemExit

    thread = threading.Thread(target=lambda: db.sync(QUERIES, watch=True, progress=until_stopped))
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


if __name__ == "__main__":
    main()

"""Commands that bring ratings in and out."""

import click

from tastesim.cli.command import Call, command


@command("Start", "seed", creates=True)
@click.argument("sets", nargs=-1)
def seed(call: Call, sets: tuple[str, ...]) -> None:
    """Load sample ratings."""
    click.echo(f"Added {call.db.seed(*sets)} ratings.")


@command("Start", "import ratings.csv", name="import", creates=True)
@click.argument("files", nargs=-1)
@click.option("--catalog")
def import_(call: Call, files: tuple[str, ...], catalog: str | None) -> None:
    """Read ratings from files."""
    click.echo(f"Added {call.db.import_ratings(*files)} ratings.")
    if catalog:
        call.db.import_catalog(catalog)

"""The `backup` command."""

import click

from tastesim.cli.command import Call, command
from tastesim.cli.output import Output, output_of


@command("Upkeep", "backup copy.db", "backup postgresql://me@localhost/shop --to-schema tastesim")
@click.argument("target", type=click.Path(readable=False), metavar="FILE_OR_URL")
@click.option("--to-schema", metavar="NAME", help="The schema of the copy, on PostgreSQL.")
def backup(call: Call, target: str, to_schema: str | None) -> Output:
    """Copy the whole database to a new file or an empty server database."""
    return output_of(call.db.backup(target, to_schema=to_schema, progress=call.progress))

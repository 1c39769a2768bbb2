"""Commands that look after the database."""

from typing import Any

import click

from tastesim.cli.command import Call, command
from tastesim.cli.output import Output, output_of, shown
from tastesim.results import Answer
from tastesim.text import counted


@command("Upkeep", "stats")
def stats(call: Call) -> Output:
    """Size, scale and health of the data."""
    found = call.db.stats()
    scale = f"{shown(found.scale_low)} to {shown(found.scale_high)}"
    figures = {
        "Users": f"{found.users:,}",
        "Items": f"{found.items:,}"
        + (f", with {counted(found.tags, 'tag')}" if found.tags else ""),
        "Ratings": f"{found.ratings:,}"
        + (f" ({found.density:.2%} of all pairs)" if found.density else ""),
        **({"Events": f"{found.events:,}"} if found.events else {}),
        "Scale": "likes" if found.likes else "none yet" if found.scale_low is None else scale,
        "Mean": shown(found.mean_rating),
        "Hidden": f"{found.hidden:,}",
        "Method": found.method,
        "Model": _lag(found.model_lag)
        + (f" ({found.trained_at} UTC)" if found.trained_at else "")
        + ", and due" * found.model_due,
        "Predictor": _lag(found.predictor_lag),
        **({"Synced": f"{found.synced_at} UTC"} if found.synced_at else {}),
        **({"Sync error": found.sync_error} if found.sync_error else {}),
        "Size": f"{found.bytes / 1e6:,.1f} MB",
    }
    lines = [f"{name:<10} {value}" for name, value in figures.items()]
    return output_of(found, *lines, *([""] if found.advice else []), *found.advice)


def _lag(changes: int | None) -> str:
    if changes is None:
        return "not trained"
    return f"{counted(changes, 'rating')} changed since training" if changes else "up to date"


@command(
    "Upkeep",
    "config",
    "config scale 1 5",
    "config method auto",
    creates=lambda given: bool(given["values"]),
    negative_numbers=True,
)
@click.argument("key", required=False)
@click.argument("values", nargs=-1, metavar="[VALUE]...")
def config(call: Call, key: str | None, values: tuple[str, ...]) -> Answer[Any]:
    """Show the stored settings, or set one. The value auto restores a default."""
    return call.db.config(key, *values)


@command("Upkeep", "sql \"SELECT * FROM recommendations WHERE user_name = 'Hailey'\"")
@click.argument("statement")
@click.option("--write", is_flag=True, help="Allow the statement to change the database.")
def sql(call: Call, statement: str, write: bool) -> Answer[Any]:
    """Run one SQL statement, read-only without --write."""
    return call.db.sql(statement, write=write)


@command("Upkeep", "upgrade")
def upgrade(call: Call) -> Output:
    """Bring an older database up to date, after a backup."""
    return output_of(call.db.upgrade())


@command("Upkeep", "backup copy.db", "backup postgresql://me@localhost/shop --to-schema tastesim")
@click.argument("target", type=click.Path(readable=False), metavar="FILE_OR_URL")
@click.option("--to-schema", metavar="NAME", help="The schema of the copy, on PostgreSQL.")
def backup(call: Call, target: str, to_schema: str | None) -> Output:
    """Copy the whole database to a new file or an empty server database."""
    return output_of(call.db.backup(target, to_schema=to_schema, progress=call.progress))

"""Commands that change the catalogue, or mend a name."""

from typing import Any

import click

from tastesim.cli.command import Call, command
from tastesim.cli.names import require_new
from tastesim.cli.output import Output, output_of
from tastesim.errors import OptionError
from tastesim.text import quoted


@command(
    "Changes",
    'item mug-7 --title "Red mug" --tag Kitchen --set price=2.5',
    "item mug-7 --set available=no",
    creates=True,
)
@click.argument("name")
@click.option("--title", metavar="T", help='Its title. "" clears it.')
@click.option("--tag", multiple=True, metavar="T", help="Add this tag. Repeats.")
@click.option("--untag", multiple=True, metavar="T", help="Take this tag off. Repeats.")
@click.option(
    "--set",
    "pairs",
    multiple=True,
    metavar="NAME=VALUE",
    help="An attribute; NAME= clears. Repeats.",
)
@click.option("--new", is_flag=True, help="Add NAME though it differs from another only in case.")
def item(call: Call, name: str, pairs: tuple[str, ...], new: bool, **options: Any) -> Output:
    """Add an item, or show or change its title, tags and attributes."""
    values: dict[str, str] = {}
    for pair in pairs:
        attribute, sign, value = pair.partition("=")
        if not sign:
            raise OptionError(f"{quoted(pair)} is not NAME=VALUE.", "Write it as in price=2.5.")
        if values.setdefault(attribute, value) != value:
            raise OptionError(f"{quoted(attribute)} is given two values.", "Keep one.")
    if not new:
        require_new(call, None, name)
    return output_of(call.db.item(name, set=values, **options))


@command("Changes", "merge hailey Hailey", 'merge "The Strokes (band)" "The Strokes" --items')
@click.argument("old")
@click.argument("new")
@click.option("--items", is_flag=True, help="OLD and NEW are items.")
def merge(call: Call, old: str, new: str, items: bool) -> Output:
    """Move one name's rows to another, and remove the first."""
    return output_of(call.db.merge(old, new, items=items))

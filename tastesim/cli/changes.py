"""Commands that change ratings, events, users and items."""

from typing import Any

import click

from tastesim.cli.command import Call, command
from tastesim.cli.output import Output, output_of
from tastesim.errors import ConflictError, OptionError
from tastesim.messages import hint, option
from tastesim.results import Answer, Change
from tastesim.text import quoted

_new = click.option(
    "--new", is_flag=True, help="Add a name that differs from a stored one only in case."
)
_at = click.option(
    "--at", metavar="TIME", help="When, in UTC unless it names a zone.  [default: now]"
)


@command("Changes", "rate Hailey Phoenix 5", creates=True, negative_numbers=True)
@click.argument("user")
@click.argument("item")
@click.argument("rating", required=False)
@_at
@_new
def rate(call: Call, user: str, item: str, new: bool, **given: Any) -> Output:
    """Store a rating. Unknown names are added. A like needs no RATING."""
    if not new:
        _refuse_case_twins(call, user=user, item=item)
    change = call.db.rate(user, item, **given)
    return _with_typo_hints(call, change, " `tastesim unrate` takes a rating back.")


@command(
    "Changes",
    "event Hailey Phoenix play",
    'event Ann Teapot purchase --amount 2 --at "2024-03-09 18:02"',
    creates=True,
    negative_numbers=True,
)
@click.argument("user")
@click.argument("item")
@click.argument("kind")
@click.option(
    "--amount", default="1", metavar="N", help="A quantity, plays or hours.  [default: 1]"
)
@click.option("--value", metavar="N", help="What it was worth in all, such as the money paid.")
@_at
@_new
def event(call: Call, user: str, item: str, new: bool, **given: Any) -> Output:
    """Store a view, a purchase or another event. Unknown names are added."""
    if not new:
        _refuse_case_twins(call, user=user, item=item)
    return _with_typo_hints(call, call.db.event(user, item, **given))


@command(
    "Changes",
    "kinds",
    "kinds share 0.5",
    "kinds install 1 --consumes",
    creates=lambda given: given["weight"] is not None,
    negative_numbers=True,
)
@click.argument("kind", required=False)
@click.argument("weight", required=False)
@click.option(
    "--consumes/--no-consumes",
    default=None,
    help="Whether the item then leaves the user's lists.  [default: as stored, else no]",
)
def kinds(call: Call, **given: Any) -> Answer[Any]:
    """List the kinds of event, or add or change one. A purchase weighs 1."""
    return call.db.kinds(**given)


def _refuse_case_twins(call: Call, **names: str) -> None:
    """Stop a write that would add a user or an item that differs from a stored one only in case."""
    for kind, name in names.items():
        if twins := call.db.case_twins(name, items=kind == "item"):
            stored = " or ".join(map(quoted, twins[:5]))
            raise ConflictError(
                f"There is no {kind} named {quoted(name)}, but there is {stored}, so nothing was "
                "changed.",
                hint("type that name", f"add another {kind} with " + option("new", True)),
            )


def _with_typo_hints(call: Call, change: Change, way_back: str = "") -> Output:
    """Say so if a name that the write added looks like a typo of a stored one."""
    lines = [change.message]
    for name, is_item in ((change.user_name, False), (change.item_name, True)):
        if name in change.added and (meant := call.db.lookalikes(name, items=is_item)):
            lines.append(f"Did you mean {quoted(meant[0])}?{way_back}")
    return output_of(change, *lines)


@command("Changes", "unrate Hailey Deadmau5")
@click.argument("user")
@click.argument("item")
def unrate(call: Call, user: str, item: str) -> Output:
    """Remove a rating."""
    return output_of(call.db.unrate(user, item))


@command("Changes", "hide Hailey Phoenix")
@click.argument("user")
@click.argument("item")
def hide(call: Call, user: str, item: str) -> Output:
    """Never recommend an item to a user. This is no rating."""
    return output_of(call.db.hide(user, item))


@command("Changes", "unhide Hailey Phoenix")
@click.argument("user")
@click.argument("item")
def unhide(call: Call, user: str, item: str) -> Output:
    """Let a hidden item be recommended again."""
    return output_of(call.db.unhide(user, item))


@command("Changes", "forget GrungeBob", "forget Deadmau5 --items")
@click.argument("name")
@click.option("--items", is_flag=True, help="NAME is an item's.")
@click.option("--ignore-unknown", is_flag=True, help="Succeed if the name is not stored.")
def forget(call: Call, name: str, **given: bool) -> Output:
    """Erase a user, or an item, with all their rows."""
    return output_of(call.db.forget(name, **given))


@command(
    "Changes",
    'item mug-7 --title "Red mug" --tag Kitchen --set price=2.5',
    "item mug-7 --set available=no",
    creates=True,
)
@click.argument("name")
@click.option("--title", metavar="T", help='Its title. "" clears it.')
@click.option("--description", metavar="TEXT", help='What it is about. "" clears it.')
@click.option("--vector", metavar="JSON", help='Your own embedding of it. "" clears it.')
@click.option("--tag", multiple=True, metavar="T", help="Add this tag. Repeats.")
@click.option("--untag", multiple=True, metavar="T", help="Take this tag off. Repeats.")
@click.option(
    "--set",
    "pairs",
    multiple=True,
    metavar="NAME=VALUE",
    help="An attribute; NAME= clears. Repeats.",
)
@_new
def item(call: Call, name: str, pairs: tuple[str, ...], new: bool, **options: Any) -> Output:
    """Add an item, or show or change what the catalogue says of it."""
    values: dict[str, str] = {}
    for pair in pairs:
        attribute, sign, value = pair.partition("=")
        if not sign:
            raise OptionError(f"{quoted(pair)} is not NAME=VALUE.", "Write it as in price=2.5.")
        if values.setdefault(attribute, value) != value:
            raise OptionError(f"{quoted(attribute)} is given two values.", "Keep one.")
    if not new:
        _refuse_case_twins(call, item=name)
    return output_of(call.db.item(name, set=values, **options))


@command("Changes", "merge hailey Hailey", 'merge "The Strokes (band)" "The Strokes" --items')
@click.argument("old")
@click.argument("new")
@click.option("--items", is_flag=True, help="OLD and NEW are items.")
def merge(call: Call, old: str, new: str, items: bool) -> Output:
    """Move one name's rows to another, and remove the first."""
    return output_of(call.db.merge(old, new, items=items))

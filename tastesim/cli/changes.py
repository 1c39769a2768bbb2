"""Commands that change ratings, events and users."""

from typing import Any

import click

from tastesim.cli.command import Call, command
from tastesim.cli.names import require_new
from tastesim.cli.output import Output, output_of
from tastesim.options import finite_rating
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
def rate(call: Call, user: str, item: str, rating: str | None, at: str | None, new: bool) -> Output:
    """Store a rating. Unknown names are added. A like needs no RATING."""
    number = None if rating is None else finite_rating(rating)
    if not new:
        require_new(call, user, item)
    change = call.db.rate(user, item, number, at)
    return _with_slips(call, change, " `tastesim unrate` takes a rating back.")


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
@_at
@_new
def event(call: Call, user: str, item: str, new: bool, **given: Any) -> Output:
    """Store a view, a purchase or another event. Unknown names are added."""
    if not new:
        require_new(call, user, item)
    return _with_slips(call, call.db.event(user, item, **given))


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


def _with_slips(call: Call, change: Change, way_back: str = "") -> Output:
    """A name that was added may be a slip of the hand."""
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

"""Commands that change one rating, item or user."""

import click

from tastesim.cli.command import Call, command
from tastesim.cli.output import Output, output_of
from tastesim.errors import OptionError
from tastesim.options import finite_rating
from tastesim.text import quoted


@command("Changes", "rate Hailey Phoenix 5", creates=True, negative_numbers=True)
@click.argument("user")
@click.argument("item")
@click.argument("rating", required=False)
def rate(call: Call, user: str, item: str, rating: str | None) -> Output:
    """Store a rating. Unknown names are added. A like needs no RATING."""
    if rating is None and not (call.db.store.exists() and call.db.scale().likes):
        raise OptionError("The RATING is missing. Give it last, as in: rate Hailey Phoenix 5")
    change = call.db.rate(user, item, finite_rating(1 if rating is None else rating))
    lines = [change.message]
    for name, is_item in ((change.user_name, False), (change.item_name, True)):
        if name in change.added and (meant := call.db.lookalikes(name, items=is_item)):
            lines.append(f"Did you mean {quoted(meant[0])}? `tastesim unrate` takes a rating back.")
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


@command("Changes", "forget GrungeBob")
@click.argument("user")
def forget(call: Call, user: str) -> Output:
    """Erase a user and all their rows."""
    return output_of(call.db.forget(user))

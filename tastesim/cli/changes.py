"""Commands that change one rating, item or user."""

import click

from tastesim.cli.command import Call, command
from tastesim.cli.output import Said, said
from tastesim.options import finite_rating


@command("Changes", "rate Hailey Phoenix 5", creates=True, negative_numbers=True)
@click.argument("user")
@click.argument("item")
@click.argument("rating")
def rate(call: Call, user: str, item: str, rating: str) -> Said:
    """Store a rating. Unknown names are added."""
    return said(call.db.rate(user, item, finite_rating(rating)))


@command("Changes", "unrate Hailey Deadmau5")
@click.argument("user")
@click.argument("item")
def unrate(call: Call, user: str, item: str) -> Said:
    """Remove a rating."""
    return said(call.db.unrate(user, item))


@command("Changes", "hide Hailey Phoenix")
@click.argument("user")
@click.argument("item")
def hide(call: Call, user: str, item: str) -> Said:
    """Never recommend an item to a user. This is no rating."""
    return said(call.db.hide(user, item))


@command("Changes", "unhide Hailey Phoenix")
@click.argument("user")
@click.argument("item")
def unhide(call: Call, user: str, item: str) -> Said:
    """Let a hidden item be recommended again."""
    return said(call.db.unhide(user, item))


@command("Changes", "forget GrungeBob")
@click.argument("user")
def forget(call: Call, user: str) -> Said:
    """Erase a user and all their rows."""
    return said(call.db.forget(user))

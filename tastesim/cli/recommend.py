"""The `recommend` command."""

from typing import Any

import click

from tastesim.cli import parameters
from tastesim.cli.command import Call, command
from tastesim.cli.output import Output, output_of
from tastesim.errors import OptionError
from tastesim.list_options import RecommendOptions, records
from tastesim.options import Page, given_ratings
from tastesim.results import Answer


@command(
    "Questions",
    "recommend Hailey",
    "recommend Hailey Sam Veronica",
    'recommend --given Phoenix=5 --given "Norah Jones=2"',
    'recommend --recent Phoenix --recent "The Strokes"',
    "recommend --all --format csv",
    "recommend --all --into picks",
    shows_sql=True,
)
@click.argument("users", nargs=-1, metavar="[USER]...")
@click.option("--given", multiple=True, metavar="ITEM=RATING", help="A visitor's rating. Repeats.")
@click.option("--all", "everyone", is_flag=True, help="A list for every user.")
@click.option("--user", multiple=True, metavar="NAME", help="With --all: only this user. Repeats.")
@click.option("--into", metavar="TABLE", help="With --all: leave the lists in this table.")
@click.option("--engine", metavar="URL", help="With --all: compute them on trino://HOST:PORT.")
@parameters.of(RecommendOptions)
def recommend(
    call: Call,
    users: tuple[str, ...],
    given: tuple[str, ...],
    everyone: bool,
    user: tuple[str, ...],
    into: str | None,
    engine: str | None,
    **options: Any,
) -> Answer[Any] | Output:
    """What a user, a group or a visitor may like, and why."""
    if given and all("=" in name for name in users):  # --given A=1 B=2
        users, given = (), (*given, *users)
    if everyone and user:  # --all --user A B
        users, user = (), (*user, *users)
    ways = [users or (options["recent"] and not (given or everyone)), given, everyone]
    if sum(map(bool, ways)) != 1 or (user and not everyone):
        raise OptionError(
            "Say whom the list is for, in one way: USER..., --given ITEM=RATING, --recent ITEM, "
            "or --all, perhaps with --user NAME."
        )
    show_sql = click.get_current_context().params["show_sql"]
    if everyone:
        options |= {"users": user or None, "engine": engine, "progress": call.progress}
        if into is None or show_sql:
            return call.db.recommend_all(**options)
        return output_of(call.db.recommend_into(into, **options))
    for option, value in (("--into", into), ("--engine", engine)):
        if value is not None:
            raise OptionError(f"{option} is for everyone's lists. Use it with --all alone.")
    rows = None
    if len(users) == 1 and not (show_sql or call.schema) and _are_plain(options):
        from tastesim.recommend.quick_list import plain_list

        rows = plain_list(call.place, users[0], Page.of(options["n"], options["offset"]))
    rows = rows or call.db.recommend(*users, given=given_ratings(given), **options)
    return Output(rows, columns=rows.columns[1:])


def _are_plain(options: dict[str, Any]) -> bool:
    """Whether all but the page are at their defaults."""
    others = (
        each for name, each in records(RecommendOptions).items() if name not in ("n", "offset")
    )
    return all(options[each.name] == each.default for each in others)

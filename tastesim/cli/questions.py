"""Commands that answer a question, and the options that they share."""

from typing import Any

import click

from tastesim.cli.command import Call, Decorator, command, options
from tastesim.cli.output import Output, flag, output_of, shown
from tastesim.errors import OptionError
from tastesim.list_options import (
    ExplainOptions,
    ListOptions,
    NeighborOptions,
    Option,
    PageOptions,
    RecommendOptions,
    SimilarOptions,
    TrendingOptions,
    records,
)
from tastesim.options import Page, given_ratings
from tastesim.results import Answer
from tastesim.text import counted


class MetricOption(click.Option):
    """Lists the metrics only when help is asked for, since they are slow to import."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        from tastesim.database import METRIC_NAMES

        usage, text = super().get_help_record(ctx) or ("", "")
        return usage, f"One of {', '.join(METRIC_NAMES)}. {text}"


def _metrics(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    from tastesim.database import METRIC_NAMES

    return [name.removesuffix("P") for name in METRIC_NAMES if name.startswith(start)]


def metric_option(note: str = "[default: manhattan; jaccard for likes]", **more: Any) -> Decorator:
    return click.option(
        "--metric", cls=MetricOption, metavar="M", help=note, shell_complete=_metrics, **more
    )


def _from_record(record: Option, note: str | None) -> Decorator:
    if record.name == "metric":
        return metric_option() if note is None else metric_option(note)
    if record.kind is bool:
        return click.option(flag(record.name), is_flag=True, help=record.help)
    return click.option(
        flag(record.name),
        type=click.Choice(record.choices, case_sensitive=False) if record.choices else record.kind,
        multiple=bool(record.most),
        default=record.default,
        show_default=record.kind is int and bool(record.default),
        callback=(lambda _, __, value: value or record.default) if record.most else None,
        metavar=record.metavar,
        help=record.help,
    )


def list_options(group: type, metric_note: str | None = None) -> Decorator:
    """An option for each record of a class in `list_options`."""
    return options(*(_from_record(record, metric_note) for record in records(group).values()))


_paging = list_options(PageOptions)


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
@click.option("--shelf", metavar="NAME", help="Record the rows as shown on this shelf.")
@click.option(
    "--rotate", type=int, metavar="DAYS", help="Leave out what the shelf showed in those days."
)
@list_options(RecommendOptions)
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
    is_recorded = options["shelf"] is not None or options["rotate"] is not None
    if show_sql and is_recorded:
        raise OptionError("--show-sql shows nobody a list. Leave out --shelf and --rotate.")
    if everyone:
        options |= {"users": user or None, "engine": engine, "progress": call.progress}
        if into is None or show_sql:
            return call.db.recommend_all(**options)
        return output_of(call.db.recommend_into(into, **options))
    for option, value in (("--into", into), ("--engine", engine)):
        if value is not None:
            raise OptionError(f"{option} is for everyone's lists. Use it with --all alone.")
    rows = None
    if len(users) == 1 and not (show_sql or call.schema or is_recorded) and _are_plain(options):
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


@command("Questions", "explain Hailey Phoenix", shows_sql=True)
@click.argument("user")
@click.argument("item")
@list_options(ExplainOptions)
def explain(call: Call, user: str, item: str, **options: Any) -> Output:
    """The people or items behind a recommendation's score."""
    rows = call.db.explain(user, item, **options)
    total = sum(row.contribution for row in rows)
    lines = [f"Score {shown(total)}, by the {rows[0].method} method."] if rows else []
    of_events = any(row.event for row in rows)
    return Output(
        rows, lines, ("source", "because" if of_events else "rating", "contribution", "title")
    )


@command(
    "Questions",
    "distance Jordyn Sam",
    "distance Phoenix Deadmau5 --items --metric pearson",
    shows_sql=True,
)
@click.argument("a")
@click.argument("b")
@metric_option()
@click.option("--items", is_flag=True, help="A and B are items.")
def distance(call: Call, a: str, b: str, **options: Any) -> Answer[Any]:
    """How far apart two users, or two items, are."""
    return call.db.measure(a, b, **options)


@command("Questions", "neighbors Agus --metric euclidean", shows_sql=True)
@click.argument("user")
@list_options(NeighborOptions)
def neighbors(call: Call, user: str, **options: Any) -> Answer[Any]:
    """The users whose taste is closest to a user's."""
    return call.db.neighbors(user, **options)


@command("Questions", "compare Jordyn Sam", "compare Jordyn Sam --metric euclidean", shows_sql=True)
@click.argument("a")
@click.argument("b")
@metric_option()
def compare(call: Call, a: str, b: str, metric: str | None) -> Output:
    """Two users' shared ratings, and a metric's terms."""
    rows = call.db.compare(a, b, metric=metric)
    name = f"{rows.metric.capitalize()} {'distance' if rows.is_distance else 'similarity'}"
    columns, lines = ["item_name", "title", "rating", "other_rating", "difference"], []
    if rows and rows.metric != "manhattan":  # whose terms are the differences
        columns.append("term")
        lines.append(
            f"Each term is {rows.term_meaning}. They add up to "
            f"{shown(sum(row.term for row in rows))}. {name} is {rows.total_meaning}."
        )
    for row in rows[:1]:
        value = f"{shown(row.total)} of {shown(row.largest)} possible"
        value = "is undefined" if row.total is None else value
        lines.append(f"{name} {value}, over {counted(len(rows), 'shared item')}.")
    return Output(rows, lines, columns, {"rating": a, "other_rating": b})


@command("Questions", "similar Phoenix", shows_sql=True)
@click.argument("item")
@list_options(SimilarOptions, "[default: the model once trained, else affinity]")
def similar(call: Call, item: str, **options: Any) -> Answer[Any]:
    """The items that are rated most like an item."""
    return call.db.similar(item, **options)


@command("Questions", "top -n 5", shows_sql=True)
@list_options(ListOptions)
def top(call: Call, **options: Any) -> Answer[Any]:
    """The best rated items, or in a shop the most popular."""
    return call.db.top(**options)


@command("Questions", "trending", "trending --days 30", shows_sql=True)
@list_options(TrendingOptions)
def trending(call: Call, **options: Any) -> Answer[Any]:
    """The items that most people have taken up lately."""
    return call.db.trending(**options)


@command("Questions", "ask Hailey", shows_sql=True)
@click.argument("user")
@list_options(ListOptions)
def ask(call: Call, user: str, **options: Any) -> Answer[Any]:
    """Which items a user should rate next, for better lists."""
    return call.db.ask(user, **options)


@command("Questions", "search hail", "search --items norah", shows_sql=True)
@click.argument("text", default="")
@click.option("--items", is_flag=True, help="Search items, and not users.")
@_paging
def search(call: Call, text: str, **options: Any) -> Answer[Any]:
    """Find users or items by a part of their name or title."""
    return call.db.search(text, **options)


@command("Questions", "ratings Hailey", "ratings --item Phoenix", shows_sql=True)
@click.argument("user", required=False)
@click.option("--item", metavar="ITEM", help="Only the ratings of this item.")
@_paging
def ratings(call: Call, user: str | None, item: str | None, **options: Any) -> Answer[Any]:
    """A user's or an item's ratings, highest first."""
    return call.db.ratings(user, item, **options)

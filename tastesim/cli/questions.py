"""Commands that answer a question."""

from typing import Any

import click

from tastesim.cli import parameters
from tastesim.cli.command import Call, command
from tastesim.cli.output import Output, shown
from tastesim.list_options import (
    ExplainOptions,
    ListOptions,
    NeighborOptions,
    SimilarOptions,
    TrendingOptions,
)
from tastesim.results import Answer
from tastesim.text import counted


@command("Questions", "explain Hailey Phoenix", shows_sql=True)
@click.argument("user")
@click.argument("item")
@parameters.of(ExplainOptions)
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
@parameters.metric()
@click.option("--items", is_flag=True, help="A and B are items.")
def distance(call: Call, a: str, b: str, **options: Any) -> Answer[Any]:
    """How far apart two users, or two items, are."""
    return call.db.measure(a, b, **options)


@command("Questions", "neighbors Agus --metric euclidean", shows_sql=True)
@click.argument("user")
@parameters.of(NeighborOptions)
def neighbors(call: Call, user: str, **options: Any) -> Answer[Any]:
    """The users whose taste is closest to a user's."""
    return call.db.neighbors(user, **options)


@command("Questions", "compare Jordyn Sam", "compare Jordyn Sam --metric euclidean", shows_sql=True)
@click.argument("a")
@click.argument("b")
@parameters.metric()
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
@parameters.of(SimilarOptions, "[default: the model once trained, else affinity]")
def similar(call: Call, item: str, **options: Any) -> Answer[Any]:
    """The items that are rated most like an item."""
    return call.db.similar(item, **options)


@command("Questions", "top -n 5", shows_sql=True)
@parameters.of(ListOptions)
def top(call: Call, **options: Any) -> Answer[Any]:
    """The best rated items, or in a shop the most popular."""
    return call.db.top(**options)


@command("Questions", "trending", "trending --days 30", shows_sql=True)
@parameters.of(TrendingOptions)
def trending(call: Call, **options: Any) -> Answer[Any]:
    """The items that most people have taken up lately."""
    return call.db.trending(**options)


@command("Questions", "ask Hailey", shows_sql=True)
@click.argument("user")
@parameters.of(ListOptions)
def ask(call: Call, user: str, **options: Any) -> Answer[Any]:
    """Which items a user should rate next, for better lists."""
    return call.db.ask(user, **options)


@command("Questions", "search hail", "search --items norah", shows_sql=True)
@click.argument("text", default="")
@click.option("--items", is_flag=True, help="Search items, and not users.")
@parameters.paging
def search(call: Call, text: str, **options: Any) -> Answer[Any]:
    """Find users or items by a part of their name or title."""
    return call.db.search(text, **options)


@command("Questions", "ratings Hailey", "ratings --item Phoenix", shows_sql=True)
@click.argument("user", required=False)
@click.option("--item", metavar="ITEM", help="Only the ratings of this item.")
@parameters.paging
def ratings(call: Call, user: str | None, item: str | None, **options: Any) -> Answer[Any]:
    """A user's or an item's ratings, highest first."""
    return call.db.ratings(user, item, **options)

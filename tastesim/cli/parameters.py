"""Options that several commands take."""

from typing import Any

import click

from tastesim.cli.command import Decorator, options
from tastesim.options import METHODS


class MetricOption(click.Option):
    """Lists the metrics only when help is asked for, since they are slow to import."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        from tastesim.database import METRIC_NAMES

        usage, text = super().get_help_record(ctx) or ("", "")
        return usage, f"One of {', '.join(METRIC_NAMES)}. {text}"


def _metrics(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    from tastesim.database import METRIC_NAMES

    return [name.removesuffix("P") for name in METRIC_NAMES if name.startswith(start)]


def metric(note: str = "[default: manhattan; jaccard for likes]", **more: Any) -> Decorator:
    return click.option(
        "--metric", cls=MetricOption, metavar="M", help=note, shell_complete=_metrics, **more
    )


def min_shared(default: int | None) -> Decorator:
    help_text = "Count as close only those with N or more ratings in common."
    return click.option("--min-shared", type=int, default=default, metavar="N", help=help_text)


paging = options(
    click.option("-n", default=10, show_default=True, metavar="N", help="How many rows."),
    click.option("--offset", default=0, metavar="N", help="Skip this many rows first."),
)
filters = options(
    click.option("--tag", multiple=True, metavar="T", help="Only items with this tag. Repeats."),
    click.option("--exclude", multiple=True, metavar="ITEM", help="Leave this item out. Repeats."),
)
method = options(
    click.option(
        "--method",
        type=click.Choice(METHODS, case_sensitive=False),
        default="auto",
        help="auto is nearest below 100 ratings, else items if trained, else users.",
    ),
    metric("For nearest.  [default: manhattan; jaccard for likes]"),
    click.option("--k", type=int, metavar="K", help="How many neighbours vote in nearest."),
    min_shared(None),
)

"""Commands that start experiments, and report what the shelves earned."""

from typing import Any

import click

from tastesim.cli.command import Call, command
from tastesim.cli.output import Output
from tastesim.results import Answer


@command("Results", "experiment home --control trending", "experiment home --stop", "experiment")
@click.argument("shelf", required=False)
@click.option(
    "--control",
    metavar="LIST",
    help="Start one against trending, popular, or own: the application's own list.",
)
@click.option("--share", metavar="S", help="The share of users in the control.  [default: 0.5]")
@click.option("--stop", is_flag=True, help="End it.")
def experiment(call: Call, shelf: str | None, **options: Any) -> Answer[Any]:
    """Try a shelf's lists against a control, or list the experiments."""
    return call.db.experiment(shelf, **options)


@command("Results", "report", shows_sql=True)
@click.argument("shelf", required=False)
def report(call: Call, shelf: str | None) -> Output:
    """What each shelf earned, and whether it beats its control."""
    rows = call.db.report(shelf)
    formats = dict.fromkeys(("value", "value_per_user"), "{:,.2f}".format)
    formats |= dict.fromkeys(("lift", "low", "high"), "{:+.1%}".format)
    return Output(rows, columns=rows.columns, formats=formats)

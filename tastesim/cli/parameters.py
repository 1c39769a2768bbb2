"""Options that several commands take."""

from typing import Any

import click

from tastesim.cli.command import Decorator, options
from tastesim.cli.output import flag
from tastesim.list_options import Option, PageOptions, records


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


def _from_record(record: Option, note: str | None) -> Decorator:
    if record.name == "metric":
        return metric() if note is None else metric(note)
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


def of(group: type, metric_note: str | None = None) -> Decorator:
    """An option for each record of a class in `list_options`."""
    return options(*(_from_record(record, metric_note) for record in records(group).values()))


paging = of(PageOptions)

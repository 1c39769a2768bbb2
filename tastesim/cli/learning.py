"""Commands that train models and measure them."""

import click

from tastesim.cli.command import Call, command
from tastesim.cli.output import Said, said


@command("Models", "train", "train --predictor")
@click.option("--predictor", is_flag=True, help="Also train the model for predict.")
def train(call: Call, predictor: bool) -> Said:
    """Learn the model for better lists."""
    return said(call.db.train(predictor=predictor, progress=call.progress))

import click

from benchmarks import (
    asking,
    content,
    future,
    growth,
    quality,
    replay,
    results,
    server,
    speed,
    sweep,
    sync,
)

SPEED = [speed.speed, growth.growth, growth.flatness, sweep.sweep, server.server, results.shelves]
SPEED += [sync.sync, content.descriptions]
QUALITY = [quality.quality, future.future, replay.replay, asking.asking, results.experiments]
QUALITY += [content.vectors, content.variety]

main = click.Group(
    commands=[*SPEED, *QUALITY],
    help="Measure tastesim, and print the figures as Markdown. Each command's --help gives its "
    "method. Databases are made under $TMPDIR, which must be a real disk for fair times of writes.",
)

if __name__ == "__main__":
    main(prog_name="python -m benchmarks")

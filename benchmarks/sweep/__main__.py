"""Time every command through Python, the views, HTTP and the command line, worst gap first.

Questions and changes are timed before and after `train --predictor`, for the median user and item
and for the largest. Their times are medians, warm except on the command line. Jobs on the whole
database run once. A gap is the time over its limit, so above 1 is a miss:

    Python     100 ms, for the median user or item
    View       twice Python's time
    HTTP       Python's time and 3 ms, on an open connection
    evaluate   ten times import and train

--shapes makes data with a bestseller, a bot, a huge catalogue or events: see benchmarks.shapes.
For how times grow with the data, see benchmarks.growth and benchmarks.flatness.
"""

import math
from pathlib import Path

from benchmarks import report
from benchmarks.commands import scratch
from benchmarks.shapes import SHAPES, write_shape
from benchmarks.sweep.interfaces import TITLES
from benchmarks.sweep.sweeping import Timing, sweep
from tastesim.cli import cli


def urgency(timing: Timing) -> tuple[float, float]:
    gap = timing.worst.gap if timing.worst else 0
    return math.inf if timing.failure else gap, max(timing.seconds.values(), default=0)


def row(timing: Timing, names: list[str]) -> list[str]:
    seconds = [report.duration(timing.seconds[n]) if n in timing.seconds else "" for n in names]
    verdict = ["", f"**failed**: {timing.failure}" if timing.failure else ""]
    if worst := timing.worst:
        verdict = [f"{worst.gap:.2f}", f"{worst.verdict}: {worst.name}"]
    return [timing.call, timing.case, timing.state, *seconds, *verdict]


def main() -> None:
    parser = report.parser_for("sweep", __doc__)
    parser.add_argument("ratings", nargs="*", type=Path, help="files to import (the seeds)")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=(), help="generated data")
    parser.add_argument("--interfaces", nargs="+", choices=TITLES, default=TITLES)
    for option, meaning in (("--only", "time only these"), ("--skip", "leave these out")):
        parser.add_argument(
            option, nargs="+", choices=cli.commands, metavar="COMMAND", help=meaning
        )
    parser.add_argument("--quick", action="store_true", help="leave out whole-database jobs")
    parser.add_argument("--rows", type=report.count, help="print only so many of the worst")
    given = parser.parse_args()
    for path in given.ratings:
        if not path.is_file():
            parser.error(f"{path} is no file")
    names = [name for name in TITLES if name in given.interfaces]
    chosen = [name for name in given.only or cli.commands if name not in (given.skip or ())]
    report.paragraph(report.hardware())
    failures = 0
    for source in [*(path.resolve() for path in given.ratings), *given.shapes] or [None]:
        with scratch() as folder:
            path = write_shape(folder, source) if isinstance(source, str) else source
            timings = sweep(folder / "tastesim.db", path, names, chosen, slow=not given.quick)
        timings.sort(key=urgency, reverse=True)
        failures += sum(bool(timing.failure) for timing in timings)
        misses = sum(timing.worst.gap > 1 for timing in timings if timing.worst)
        data = f"`{path.stem}`" if path else "The seeds"
        report.paragraph(f"{data}: {misses} of {len(timings)} calls miss a target.")
        report.table(
            ["Call", "For", "State", *(TITLES[name] for name in names), "Gap", "Closest target"],
            (row(timing, names) for timing in timings[: given.rows]),
        )
    if failures:
        raise SystemExit(f"{failures} of the calls failed. Their rows say why.")


if __name__ == "__main__":
    main()

"""Measure tastesim beside LensKit, implicit and Surprise, with every fifth rating held out.

build      From the CSV file to a saved model for lists. Whole processes, in turns; the best run.
cold       A new process prints the median user's top 10. Timed as build is.
warm       One top 10 from a loaded model. The median over users of all sizes, the same for all.
fresh      A new rating, then a top 10 that reflects it. Only tastesim stores the rating.
batch      A top 10 for everyone from a loaded model, by the library's fastest route.
questions  tastesim's other questions about one user or item, and its views.
quality    nDCG@10 and RMSE. The peers are fed all ratings, and then only the liked ones.

Names become numbers first. Peak memory is that of a job's largest process.
"""

import sys
from pathlib import Path

from benchmarks import report
from benchmarks.commands import compile_source, scratch
from benchmarks.peers import findings
from benchmarks.peers.contest import SYSTEMS, TASTESIM, Contest
from benchmarks.peers.environment import PEERS, add_env_option, ready_python
from benchmarks.ratings import Split, numbered, ratings_file, read_ratings
from benchmarks.sweep.sweeping import median_case_targets

JOBS = (*findings.TIMED_JOBS, "questions", "quality")


def run(contest: Contest, jobs: list[str], runs: int) -> list[report.Target]:
    """Run the jobs, and return the targets of `questions`."""
    targets = []
    contest.build(runs if "build" in jobs else 1, by_commands="build" in jobs)
    if "build" not in jobs:
        del contest.costs["build"]
    if "cold" in jobs:
        contest.cold(2 * runs)
    for job in ("warm", "batch"):
        if job in jobs:
            contest.in_process(job)
    if "quality" in jobs:
        contest.quality()
    if "questions" in jobs and TASTESIM in contest.systems:
        targets = median_case_targets(contest.database)
    if "fresh" in jobs:  # last, since it changes the ratings
        contest.in_process("fresh")
    return targets


def main() -> None:
    parser = report.parser_for("peers", __doc__)
    parser.add_argument("ratings", type=ratings_file, metavar="RATINGS.csv")
    add_env_option(parser)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--runs", type=report.count, default=3, help="most builds of each (3)")
    parser.add_argument("--users", type=report.count, default=40, help="the sample's size (40)")
    parser.add_argument(
        "--quality-targets",
        nargs=3,
        type=float,
        metavar=("ITEMS", "USERS", "RMSE"),
        help="also check the nDCG@10 of two methods and the RMSE against these figures",
    )
    given = parser.parse_args()
    systems = [who for name, who in SYSTEMS.items() if name in given.systems]
    python = Path(sys.executable) if systems == [TASTESIM] else ready_python(given.env)
    split, hardware = Split.of(numbered(read_ratings(given.ratings))), report.hardware()
    compile_source()
    with scratch() as folder:
        contest = Contest(split, folder, systems, python, given.users)
        of_questions = run(contest, given.jobs, given.runs)
    report.paragraph(
        f"`{given.ratings.stem}`: {len(split.train):,} training ratings by "
        f"{len(contest.sizes):,} users. Peers: {', '.join(PEERS).replace('==', ' ')}."
    )
    report.paragraph(hardware)
    findings.print_quality(contest)
    findings.print_costs(contest)
    of_quality = findings.quality_targets(contest, given.quality_targets)
    if targets := [*of_quality, *findings.speed_targets(contest), *of_questions]:
        report.verdicts(targets)


if __name__ == "__main__":
    main()

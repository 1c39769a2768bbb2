"""A contest's figures as tables, and held against the targets."""

from collections.abc import Iterator, Sequence

from benchmarks import report
from benchmarks.peers.contest import (
    COMMANDS,
    EASE,
    IN_TWO_STEPS,
    ITEM_KNN,
    PEERS,
    SHELL,
    SURPRISE,
    TASTESIM,
    USERS,
    Contest,
    Contestant,
    Cost,
)
from benchmarks.report import Target, duration, megabytes, score, times

TIMED_JOBS = ("build", "cold", "warm", "fresh", "batch")
EVERY_PEER = tuple(PEERS.values())
LENSKIT = (ITEM_KNN, EASE)
OURS = (COMMANDS, IN_TWO_STEPS, TASTESIM, USERS, SHELL)

# The job, who does it, against the fastest of whom, and how many times as fast.
SPEED_TARGETS = (
    ("build", COMMANDS, EVERY_PEER, 1),
    ("build", IN_TWO_STEPS, EVERY_PEER, 1),
    ("build", TASTESIM, EVERY_PEER, 1),
    ("cold", COMMANDS, EVERY_PEER, 2),
    ("cold", SHELL, EVERY_PEER, 10),
    ("warm", TASTESIM, LENSKIT, 3),
    ("warm", USERS, (SURPRISE,), 5),
    ("fresh", TASTESIM, LENSKIT, 1),
    ("batch", TASTESIM, LENSKIT, 10),
)


def print_quality(contest: Contest) -> None:
    if not contest.ndcg:
        return
    report.table(
        ["Lists", "Method, or what it was fed", "nDCG@10"],
        (
            [who.library if who == TASTESIM else who.label, how, score(value)]
            for who, found in contest.ndcg.items()
            for how, value in found.items()
        ),
    )
    if contest.rmse:
        report.table(
            ["Predictions", "Predictor", "RMSE"],
            (
                [who.library if who == TASTESIM else "Surprise", how, score(value)]
                for who, found in contest.rmse.items()
                for how, value in found.items()
            ),
        )


def print_costs(contest: Contest) -> None:
    jobs = {job: contest.costs[job] for job in TIMED_JOBS if contest.costs.get(job)}
    if not jobs:
        return
    rows = [who for who in (*OURS, *EVERY_PEER) if any(who in costs for costs in jobs.values())]
    for title, shown in (("Time", _time), ("Peak memory", lambda c: megabytes(c.peak_bytes))):
        report.table(
            [title, *(job.title() for job in jobs)],
            (
                [who.label, *(shown(costs[who]) if who in costs else "" for costs in jobs.values())]
                for who in rows
            ),
        )
    ratios = [
        [job.title(), who.label, peer.label, times(costs[who].seconds / costs[peer].seconds)]
        for job, costs in jobs.items()
        for who in OURS
        if who in costs and (peer := _fastest(costs, EVERY_PEER))
    ]
    if ratios:
        report.table(["Job", "Through", "Fastest peer", "Our time / theirs"], ratios)


def _time(cost: Cost) -> str:
    return duration(cost.seconds) + (f" ({cost.note})" if cost.note else "")


def _fastest(costs: dict[Contestant, Cost], peers: Sequence[Contestant]) -> Contestant | None:
    return min(costs.keys() & peers, key=lambda peer: costs[peer].seconds, default=None)


def speed_targets(contest: Contest) -> Iterator[Target]:
    """Those for which both sides ran. Each names the peer that it was held against."""
    for job, who, peers, factor in SPEED_TARGETS:
        costs = contest.costs[job]
        if who in costs and (peer := _fastest(costs, peers)):
            how = "faster than" if factor == 1 else f"{times(factor)} as fast as"
            name = f"{job.title()} ({who.label}): {how} {peer.label}"
            yield Target(name, costs[who].seconds, costs[peer].seconds / factor)
    peaks = {who: cost.peak_bytes for who, cost in contest.costs["build"].items()}
    if lenskit := min(peaks.keys() & LENSKIT, key=peaks.__getitem__, default=None):
        for who in (COMMANDS, TASTESIM):
            if who in peaks:
                name = f"Build ({who.label}): less memory than {lenskit.label}"
                yield Target(name, peaks[who], peaks[lenskit], megabytes)


def quality_targets(contest: Contest, fixed: Sequence[float] | None) -> Iterator[Target]:
    """Against the peers of this run, and against `fixed`: items' and users' nDCG, and RMSE."""
    if TASTESIM not in contest.ndcg:
        return
    ours, error = contest.ndcg[TASTESIM], contest.rmse[TASTESIM]["trained"]
    if theirs := [
        (max(found.values()), who.label)
        for who, found in contest.ndcg.items()
        if who not in (TASTESIM, SURPRISE)  # a sample's figure is not comparable
    ]:
        best, label = max(theirs)
        yield Target(f"nDCG@10 of `items`: at least {label}", ours["items"], best, score, True)
    if SURPRISE in contest.rmse:
        best, label = min((value, name) for name, value in contest.rmse[SURPRISE].items())
        yield Target(f"RMSE: at most Surprise {label}", error, best, score)
    if fixed:
        for method, least in zip(("items", "users"), fixed, strict=False):
            yield Target(f"nDCG@10 of `{method}`: as given", ours[method], least, score, True)
        yield Target("RMSE: as given", error, fixed[2], score)

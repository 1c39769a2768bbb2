"""`tune`: a small search over the settings, in which a default wins unless clearly beaten."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from tastesim.evaluation.evaluate import Rules
from tastesim.evaluation.evaluator import open_bench, steps, too_little
from tastesim.evaluation.measurements import Trial, Tuning
from tastesim.evaluation.ranking_metrics import TRUSTED_FROM, Judged, RankingMetrics, lead
from tastesim.progress import Progress, within
from tastesim.queries.context import QueryContext
from tastesim.results import columns_of
from tastesim.scoring.methods import REGISTRY
from tastesim.scoring.terms import Scorer
from tastesim.storage.store import Store
from tastesim.text import counted
from tastesim.training.train import train


@dataclass(frozen=True)
class Setup:
    method: str
    regularization: float | None = None
    neighbors: int | None = None

    def __str__(self) -> str:
        values = {"regularization": self.regularization, "neighbors": self.neighbors}
        return self.method + "".join(f" with {k} {v:g}" for k, v in values.items() if v)


# The default leads each family, and the default method leads the families.
FAMILIES = [
    [
        Setup(method.name),
        *(Setup(method.name, **{key: v}) for key, grid in method.tuning.items() for v in grid),  # type: ignore[arg-type]
    ]
    for method in sorted(REGISTRY.values(), key=lambda m: (not m.needs_model, not m.tuning))
]


def tune(store: Store, rules: Rules, *, save: bool, progress: Progress) -> Tuning:
    if save:
        store.require_writable()
    answer = Tuning([], columns_of(Trial))
    answer.settings = {}
    with ExitStack() as reading:
        context = QueryContext(store, reading.enter_context(store.reading()))
        progress("Reading the ratings", None)
        split, metric = rules.split(context), context.metric(None)
        judge = RankingMetrics(split, rules.n, rules.liked_from)
        if lack := too_little(split, judge):
            answer.reason, answer.note = "no-ratings", lack
            return answer
        setups = [setup for family in FAMILIES for setup in family]
        shares = steps(within(progress, 0, 0.9 if save else 1), list(map(str, setups)))
        with open_bench(context, split, reading.close, cleared=["neighbors"]) as bench:
            tried = {
                setup: bench.lists(
                    judge,
                    Scorer(setup.method, metric),
                    share,
                    regularization=setup.regularization,
                    neighbors=setup.neighbors,
                )
                for setup, share in zip(setups, shares, strict=True)
            }
    winners = [_winner(family, tried, rules.seed) for family in FAMILIES]
    best = _winner(winners, tried, rules.seed)
    answer.extend(
        Trial(
            setup.method,
            setup.regularization,
            setup.neighbors,
            got.ndcg,
            got.recall,
            got.coverage,
            got.seconds,
            setup == best,
        )
        for setup, got in tried.items()
    )
    answer.settings = {
        "method": None if best.method == "items" else best.method,
        "regularization": winners[0].regularization,
        "neighbors": winners[1].neighbors,
    }
    if save:
        train(store, predictor=False, progress=within(progress, 0.9, 1), settings=answer.settings)
        answer.saved = True
    answer.note = _words(answer, best, tried, len(judge.users))
    return answer


def _winner(setups: list[Setup], tried: Mapping[Setup, Judged], seed: int) -> Setup:
    """The best of those that beat the first by more than chance, else the first."""
    usual, *others = setups
    rivals = len(tried) - 1  # any of them could lead by luck
    clear = [
        setup
        for setup in others
        if tried[setup].ndcg > tried[usual].ndcg
        and lead(tried[setup], tried[usual], picked_from=rivals, seed=seed).is_clear
    ]
    return max(clear, key=lambda setup: tried[setup].ndcg, default=usual)


def _words(answer: Tuning, best: Setup, tried: Mapping[Setup, Judged], users: int) -> str:
    usual = FAMILIES[0][0]
    if users < TRUSTED_FROM:
        words = f"{counted(users, 'user')} are too little data to tell settings apart."
    elif best == usual:
        words = "Nothing beats the default, items, by more than chance."
    else:
        words = (
            f"{best} beats the default by more than chance "
            f"(nDCG {tried[best].ndcg:.3f} against {tried[usual].ndcg:.3f})."
        )
    chosen = ", ".join(f"{key} {value or 'auto'}" for key, value in answer.settings.items())
    if answer.saved:
        return f"{words} Stored these settings and trained: {chosen}."
    return f"{words} Best settings: {chosen}. `tastesim tune --save` stores them and trains."

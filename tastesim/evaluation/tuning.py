"""`tune`: a small search over the settings, in which a default wins unless clearly beaten."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from tastesim.evaluation import Trial, Tuning
from tastesim.evaluation.evaluator import Evaluator, HoldOutOptions, private_copy, steps
from tastesim.evaluation.metrics import ListQuality, paired_difference
from tastesim.evaluation.splits import TRUSTED_FROM
from tastesim.messages import Message, command
from tastesim.model.train import train
from tastesim.progress import Progress, within
from tastesim.recommend.sql.methods import REGISTRY
from tastesim.results import columns_of
from tastesim.storage.store import Store
from tastesim.text import counted


@dataclass(frozen=True)
class Setup:
    method: str
    regularization: float | None = None
    neighbors: int | None = None

    @property
    def settings(self) -> dict[str, float | None]:
        return {"regularization": self.regularization, "neighbors": self.neighbors}

    def __str__(self) -> str:
        return self.method + "".join(f" with {k} {v:g}" for k, v in self.settings.items() if v)


# A family is one method's setups, with its default first. The default method's family is first.
FAMILIES = [
    [
        Setup(method.name),
        *(Setup(method.name, **{key: v}) for key, grid in method.tuning.items() for v in grid),  # type: ignore[arg-type]
    ]
    for method in sorted(REGISTRY.values(), key=lambda m: (not m.needs_model, not m.tuning))
]


def tune(store: Store, options: HoldOutOptions, *, save: bool, progress: Progress) -> Tuning:
    if save:
        store.require_writable()
    answer = Tuning([], columns_of(Trial))
    answer.settings, tried, seconds = {}, dict[Setup, ListQuality](), {}
    setups = [setup for family in FAMILIES for setup in family]
    shares = steps(within(progress, 0, 0.9 if save else 1), list(map(str, setups)))
    with private_copy(store, progress) as (copy, history):
        evaluator = Evaluator(copy, history, options)
        if shortage := evaluator.shortage():
            answer.reason, answer.note = "no-ratings", shortage
            return answer
        for setup, share in zip(setups, shares, strict=True):
            started = time.perf_counter()
            evaluator.configure(setup.settings)
            tried[setup] = evaluator.metrics.measure(
                evaluator.lists({"method": setup.method}, share)
            )
            seconds[setup] = time.perf_counter() - started
    winners = [_winner(family, tried, options.seed) for family in FAMILIES]
    best = _winner(winners, tried, options.seed)
    answer.extend(
        Trial(
            setup.method,
            setup.regularization,
            setup.neighbors,
            got.ndcg,
            got.recall,
            got.coverage,
            seconds[setup],
            setup == best,
            got.precision,
            got.popularity,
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
    answer.note = _words(answer, best, tried, evaluator)
    return answer


def _winner(setups: list[Setup], tried: Mapping[Setup, ListQuality], seed: int) -> Setup:
    """The best of those that beat the first by more than chance, else the first."""
    usual, *others = setups
    rivals = len(tried) - 1  # any of them could lead by luck
    clear = [
        setup
        for setup in others
        if tried[setup].ndcg > tried[usual].ndcg
        and paired_difference(tried[setup], tried[usual], picked_from=rivals, seed=seed).is_clear
    ]
    return max(clear, key=lambda setup: tried[setup].ndcg, default=usual)


def _words(
    answer: Tuning, best: Setup, tried: Mapping[Setup, ListQuality], evaluator: Evaluator
) -> Message:
    usual, users = FAMILIES[0][0], len(evaluator.metrics.users)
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
    held_out = f"The held-out {evaluator.history.noun}s were " + evaluator.split.described
    if answer.saved:
        return Message(words, held_out, f"Stored these settings and trained: {chosen}.")
    saving = command("tune", save=True) + " stores them and trains."
    return Message(words, held_out, f"Best settings: {chosen}.", saving)

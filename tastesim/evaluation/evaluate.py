"""`evaluate`: every method against ratings that it has not seen."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from typing import Any

from sqlalchemy import select

from tastesim.errors import InputError, OptionError
from tastesim.evaluation import splits, verdicts
from tastesim.evaluation.evaluator import Evaluator, open_bench, steps, too_little
from tastesim.evaluation.measurements import Evaluation, Measurement, Verdict
from tastesim.evaluation.ranking_metrics import Judged, RankingMetrics
from tastesim.evaluation.splits import Split
from tastesim.importing.read_options import ReadOptions
from tastesim.options import METHODS, Names, finite_rating, names_in, whole_number
from tastesim.progress import Progress, silent
from tastesim.queries.context import QueryContext
from tastesim.queries.predict import ONLY_LIKES, PREDICTORS, default_predictor
from tastesim.results import columns_of
from tastesim.scoring.methods import REGISTRY, is_trained
from tastesim.scoring.terms import Scorer
from tastesim.storage.arrays import read_ratings
from tastesim.storage.schema.tables import settings
from tastesim.storage.store import Store
from tastesim.text import quoted

USUAL_LISTS = ("popular", *(name for name in REGISTRY if name != "popular"))
USUAL_PREDICTORS = ("baseline", "default", "slope-one")
MAX_REPEATS = 50  # of --method or --metric


@dataclass(frozen=True)
class Rules:
    """The options that `evaluate` and `tune` share, checked."""

    n: int
    seed: int
    liked_from: float | None
    by_time: bool

    @classmethod
    def of(cls, n: int, seed: int, liked_from: float | None, split: str) -> "Rules":
        kind = str(split).strip().lower()
        if kind not in ("random", "time"):
            raise OptionError(f"--split is random or time, not {quoted(kind)}.")
        return cls(
            whole_number(n, "n", 1),
            whole_number(seed, "seed", 0),
            None if liked_from is None else finite_rating(liked_from),
            kind == "time",
        )

    def split(self, context: QueryContext) -> Split:
        if self.by_time:
            return splits.by_time(context.store, context.connection, self.seed)
        return splits.at_random(read_ratings(context.store, context.connection), self.seed)


def evaluate(
    store: Store,
    methods: Names | None,
    metrics: Names | None,
    test: Any,
    options: ReadOptions,
    rules: Rules,
    progress: Progress,
) -> Evaluation:
    if test is not None and rules.by_time:
        raise OptionError("--test and --split both say what to hold out. Give only one of them.")
    if test is None:
        options.refuse("evaluate without --test", *(each.name for each in fields(options)))
    with ExitStack() as reading:
        context = QueryContext(store, reading.enter_context(store.reading()))
        stored = context.connection.execute(select(settings)).one()
        has_model = context.connection.scalar(select(is_trained("items")))
        plans, predictors = _contenders(
            context, _listed(methods, "method"), _listed(metrics, "metric")
        )
        progress("Reading the ratings", None)
        split = (
            rules.split(context)
            if test is None
            else splits.from_source(store, context.connection, test, options)
        )
        judge = RankingMetrics(split, rules.n, rules.liked_from)
        lack = (
            too_little(split, judge if plans else None)
            if test is None
            else _unfit(split, judge, plans)
        )
        if lack:
            return _answer([], Verdict(lack))
        with open_bench(context, split, reading.close) as bench:
            shares = steps(progress, [*plans, *predictors])
            lists = {
                name: bench.lists(judge, plan, next(shares), regularization=stored.regularization)
                for name, plan in plans.items()
            }
            rows = [
                Measurement(name, each.ndcg, each.recall, each.coverage, None, each.seconds)
                for name, each in lists.items()
            ]
            for name, predictor in predictors.items():
                started = time.perf_counter()
                error = bench.rmse(predictor, next(shares))
                rows.append(
                    Measurement(name, None, None, None, error, time.perf_counter() - started)
                )
            verdict = _verdict(bench, judge, lists, rows, rules.seed)
    if verdict.beats_popular and verdict.best == "items" and not has_model:
        verdict = replace(verdict, message=f"{verdict.message} Run `tastesim train` to use items.")
    return _answer(rows, verdict)


def _listed(names: Names | None, option: str) -> list[str]:
    given = names_in(() if names is None else names, option, MAX_REPEATS)
    return [name.strip().lower() for name in given]


def _contenders(
    context: QueryContext, methods: list[str], metrics: list[str]
) -> tuple[dict[str, Scorer], dict[str, str]]:
    """The list methods and the predictors to measure, each under the name of its row."""
    likes, trained = context.connection.execute(
        select(settings.c.likes, is_trained("predictor"))
    ).one()
    if not methods and metrics:
        methods = ["popular", "nearest"]
    plans, predictors = {}, {}
    for name in methods or (*USUAL_LISTS, *(() if likes else USUAL_PREDICTORS)):
        if name in PREDICTORS and likes:
            raise InputError(ONLY_LIKES)
        if name in PREDICTORS:
            predictors[name] = default_predictor(trained=trained) if name == "default" else name
        elif name not in METHODS:
            known = ", ".join((*METHODS, *PREDICTORS))
            raise OptionError(f"There is no method {quoted(name)}. Use {known}.")
        elif metrics and name in ("auto", "nearest"):
            for metric in map(context.metric, metrics):
                plans[f"nearest ({metric.name})"] = Scorer("nearest", metric)
        else:
            plan = (
                Scorer(name)
                if name != "auto" and REGISTRY[name].needs_model
                else context.scorer({"method": name})
            )
            plans[plan.method] = plan
    if metrics and not any(plan.method == "nearest" for plan in plans.values()):
        raise OptionError("Only nearest can use --metric. Leave it out, or add --method nearest.")
    return plans, predictors


def _unfit(split: Split, judge: RankingMetrics, plans: dict[str, Scorer]) -> str | None:
    """Why a test file cannot be measured with, if so."""
    if not len(split.training["rating"]):
        return "There is too little data to learn from. Import ratings that the test file lacks."
    if plans and not len(judge.users):
        return (
            "There is too little data to measure with: no stored user has a rating of "
            f"{judge.liked_from:g} or more in the test file. Check it, or lower --liked-from."
        )
    return None


def _verdict(
    bench: Evaluator,
    judge: RankingMetrics,
    lists: dict[str, Judged],
    rows: Sequence[Measurement],
    seed: int,
) -> Verdict:
    verdict, words = Verdict(""), []
    if lists:
        popular = lists.get("popular") or bench.lists(judge, Scorer("popular"), silent)
        verdict = verdicts.on_lists(lists, popular, judge, seed)
        words.append(verdict.message)
    if errors := {row.method: row.rmse for row in rows if row.rmse is not None}:
        best, sentence = verdicts.on_predictors(errors)
        verdict = replace(verdict, best_predictor=best)
        words.append(sentence)
    message = " ".join([*words, verdicts.on_split(bench.split)])
    return replace(verdict, message=message, held_out=len(bench.split.test["rating"]))


def _answer(rows: list[Measurement], verdict: Verdict) -> Evaluation:
    answer = Evaluation(rows, columns_of(Measurement))
    answer.verdict, answer.note = verdict, verdict.message
    answer.reason = None if rows else "no-ratings"
    return answer

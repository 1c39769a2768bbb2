"""`evaluate`: every method against rows that it has not seen."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import select

from tastesim.errors import InputError, LimitError, OptionError
from tastesim.evaluation import Evaluation, Measurement, Verdict
from tastesim.evaluation.evaluator import Evaluator, HoldOutOptions, private_copy, steps
from tastesim.evaluation.given_files import GivenFiles
from tastesim.evaluation.metrics import ListQuality, Lists, RankingMetrics, paired_difference
from tastesim.evaluation.splits import TRUSTED_FROM, History
from tastesim.importing.read_options import ReadOptions
from tastesim.messages import Message, command, hint, option
from tastesim.options import METHODS, Names, names_in
from tastesim.progress import Progress, silent
from tastesim.recommend.context import QueryContext
from tastesim.recommend.predict import ONLY_LIKES, PREDICTORS, default_predictor
from tastesim.recommend.sql.methods import REGISTRY, is_trained
from tastesim.results import columns_of
from tastesim.storage.schema.tables import settings
from tastesim.storage.store import Store
from tastesim.text import clean_name, counted, quoted

USUAL_PREDICTORS = ("baseline", "default", "slope-one")
MAX_REPEATS = 50  # of methods, metrics or other systems' lists

Methods = dict[str, dict[str, str]]
"""The options of `recommend` for each row of the answer."""


def evaluate(
    store: Store,
    methods: Names | None,
    metrics: Names | None,
    test: Any,
    lists: Mapping[str, Any] | None,
    reading: ReadOptions,
    options: HoldOutOptions,
    progress: Progress,
) -> Evaluation:
    if test is None:
        reading.refuse("evaluate without " + option("test"), *(f.name for f in fields(reading)))
    elif options.split != "auto":
        cause = option("test") + " and " + option("split") + " both say what to hold out."
        raise OptionError(cause, "Give only one of them.")
    others = _named_lists({} if lists is None else lists)
    if others and test is None and not isinstance(options.split, datetime):
        raise OptionError(
            "Another system's lists can be scored only on rows that it did not see.",
            hint(
                "give those with " + option("test"),
                "give the date on which its data ends, as in " + option("split", "2011-11-01"),
            ),
        )
    with private_copy(store, progress) as (copy, history):
        with copy.reading() as connection:
            context, files = QueryContext(copy, connection), GivenFiles(connection)
            has_model = bool(connection.scalar(select(is_trained("items"))))
            asked = _lowered(methods, "method"), _lowered(metrics, "metric")
            own, predictors = _contenders(context, history, *asked)
            split = None if test is None else files.test_split(history, test, reading)
            given = files.lists(others)
        evaluator = Evaluator(copy, history, options, split)
        if shortage := evaluator.shortage(of_lists=bool(own or given)):
            return _answer([], Verdict(shortage))
        rows, qualities = _measure(evaluator, own, given, predictors, progress)
        baselines = {
            name: qualities.get(name)
            or evaluator.metrics.measure(evaluator.lists({"method": name}, silent))
            for name in (_baselines(history) if qualities else ())
        }
    verdict = _verdict(evaluator, rows, qualities, baselines, options.seed, has_model)
    return _answer(rows, verdict)


def _measure(
    evaluator: Evaluator,
    own: Methods,
    given: Mapping[str, Lists],
    predictors: Mapping[str, str],
    progress: Progress,
) -> tuple[list[Measurement], dict[str, ListQuality]]:
    test, kept = evaluator.split.test, ~evaluator.split.removed
    if np.isnan(test.rating).all() or np.isnan(evaluator.history.rating[kept]).all():
        predictors = {}
    rows, qualities, shares = [], {}, steps(progress, [*own, *predictors])
    for name in (*own, *given):
        started = time.perf_counter()
        listed = given.get(name) or evaluator.lists(own[name], next(shares))
        seconds = None if name in given else time.perf_counter() - started
        got = qualities[name] = evaluator.metrics.measure(listed)
        figures = got.ndcg, got.recall, got.coverage, None, seconds, got.precision, got.popularity
        rows.append(Measurement(name, *figures))
    for name, predictor in predictors.items():
        started = time.perf_counter()
        share = next(shares)
        share("Predicting", 0)
        error = evaluator.rmse(predictor, share)
        rows.append(Measurement(name, rmse=error, seconds=time.perf_counter() - started))
    return rows, qualities


def _baselines(history: History) -> tuple[str, ...]:
    """The lists that are the same for everyone."""
    return ("popular", "trending") if history.is_dated else ("popular",)


def _lowered(names: Names | None, keyword: str) -> list[str]:
    given = names_in(() if names is None else names, keyword, MAX_REPEATS)
    return [name.strip().lower() for name in given]


def _named_lists(lists: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(lists, Mapping):
        raise OptionError(option("lists") + " takes a name for each file or frame, in a dict.")
    if len(lists) > MAX_REPEATS:
        raise LimitError(option("lists") + f" takes at most {MAX_REPEATS} files.", "Give fewer.")
    named = {clean_name(str(name), "name of the lists"): each for name, each in lists.items()}
    for name in named:
        if name.lower().split()[0] in (*METHODS, *PREDICTORS, "trending"):
            raise OptionError(f"{quoted(name)} is one of tastesim's methods.", "Give another name.")
    return named


def _contenders(
    context: QueryContext, history: History, methods: list[str], metrics: list[str]
) -> tuple[Methods, dict[str, str]]:
    """The list methods and the predictors to measure, each under the name of its row."""
    state = select(settings.c.likes, is_trained("predictor"))
    likes, trained = context.connection.execute(state).one()
    has_ratings = not likes and history.noun != "event"
    if not methods and metrics:
        methods = [*_baselines(history), "nearest"]
    usual = [*_baselines(history), *REGISTRY, *(USUAL_PREDICTORS if has_ratings else ())]
    own: Methods = {}
    predictors = {}
    for name in methods or usual:
        if name in PREDICTORS and not has_ratings:
            raise InputError(ONLY_LIKES)
        if name in PREDICTORS:
            predictors[name] = default_predictor(trained=trained) if name == "default" else name
        elif name == "trending" and len(history) and not history.is_dated:
            raise InputError(
                f"Most {history.noun}s have no time, so nothing is trending.",
                hint("import a file with a time column", "use " + option("method", "popular")),
            )
        elif name not in (*METHODS, "trending"):
            known = ", ".join((*METHODS, "trending", *PREDICTORS))
            raise OptionError(f"There is no method {quoted(name)}.", f"Use {known}.")
        elif metrics and name in ("auto", "nearest"):
            for metric in map(context.metric, metrics):
                own[f"nearest ({metric.name})"] = {"method": "nearest", "metric": metric.name}
        else:
            name = context.scorer().method if name == "auto" else name
            own[name] = {"method": name}
    if metrics and not any("metric" in each for each in own.values()):
        raise OptionError(
            "Only nearest can use " + option("metric") + ".",
            hint("leave it out", "add " + option("method", "nearest")),
        )
    return own, predictors


def _answer(rows: list[Measurement], verdict: Verdict) -> Evaluation:
    answer = Evaluation(rows, columns_of(Measurement))
    answer.verdict, answer.note = verdict, verdict.message
    answer.reason = None if rows else "no-ratings"
    return answer


def _verdict(
    evaluator: Evaluator,
    rows: Sequence[Measurement],
    lists: Mapping[str, ListQuality],
    baselines: Mapping[str, ListQuality],
    seed: int,
    has_model: bool,
) -> Verdict:
    found = _on_lists(lists, baselines, evaluator.metrics, seed) if lists else Verdict("")
    words, split = [found.message], evaluator.split
    if errors := {row.method: row.rmse for row in rows if row.rmse is not None}:
        best = min(errors, key=errors.__getitem__)
        how = "is the best, with" if len(errors) > 1 else "has"
        words.append(f"The {best} predictor {how} RMSE {errors[best]:.3f}.")
        found = replace(found, best_predictor=best)
    held_out = len(split.test.user)
    words.append(f"Held out: {counted(held_out, evaluator.history.noun)}, " + split.described)
    if found.beats_popular and found.best == "items" and not has_model:
        words.append("Run " + command("train") + " to use items.")
    return replace(found, message=Message(*words), held_out=held_out, split=split.kind)


def _on_lists(
    lists: Mapping[str, ListQuality],
    baselines: Mapping[str, ListQuality],
    metrics: RankingMetrics,
    seed: int,
) -> Verdict:
    order = sorted(lists, key=lambda name: (-round(lists[name].ndcg, 9), name not in baselines))
    baseline = max(baselines, key=lambda name: round(baselines[name].ndcg, 9))
    best, rivals, users = order[0], len(lists.keys() - baselines.keys()), len(metrics.users)
    over = paired_difference(lists[best], baselines[baseline], picked_from=rivals, seed=seed)
    words = f"{best} makes the best lists, with" if len(lists) > 1 else f"{best} scores"
    words += f" nDCG@{metrics.n} {lists[best].ndcg:.3f} over {counted(users, 'user')}."
    figures = f"({over.gain:+.3f}, likely between {over.low:+.3f} and {over.high:+.3f})"
    if users < TRUSTED_FROM:
        words += f" That is too little data to tell a real lead over {baseline} from chance."
    elif best == baseline:
        words += " No personal method beats that one list for everyone." if rivals else ""
    elif over.is_clear:
        words += f" It beats {baseline} by more than chance {figures}."
    elif over.gain > 0:
        words += f" Its lead over {baseline} could be chance {figures}."
    else:
        words += f" It does not beat {baseline} {figures}."
    if users >= TRUSTED_FROM and len(order) > 1 and not baselines.keys() & order[:2]:
        ahead = paired_difference(lists[best], lists[order[1]], picked_from=rivals - 1, seed=seed)
        how = "is more than" if ahead.is_clear else "could be"
        words += f" Its lead over {order[1]} {how} chance."
    beats = over.is_clear if users >= TRUSTED_FROM else None
    return Verdict(words, best, beats, over.gain, over.low, over.high, baseline, users=users)

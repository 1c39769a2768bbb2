"""What the figures of `evaluate` come to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tastesim.evaluation.evaluator import Evaluator
from tastesim.evaluation.measurements import Measurement, Verdict
from tastesim.evaluation.ranking_metrics import ListQuality, RankingMetrics, paired_difference
from tastesim.evaluation.splits import TRUSTED_FROM
from tastesim.messages import Message, command
from tastesim.text import counted


def verdict(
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

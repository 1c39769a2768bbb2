"""What the figures of `evaluate` come to, in words."""

from collections.abc import Mapping

from tastesim.evaluation.measurements import Verdict
from tastesim.evaluation.ranking_metrics import TRUSTED_FROM, Judged, RankingMetrics, lead
from tastesim.evaluation.splits import Split
from tastesim.text import counted


def on_lists(
    lists: Mapping[str, Judged], popular: Judged, judge: RankingMetrics, seed: int
) -> Verdict:
    order = sorted(lists, key=lambda name: (-round(lists[name].ndcg, 9), name != "popular"))
    best, rivals = order[0], len(lists.keys() - {"popular"})
    over = lead(lists[best], popular, picked_from=rivals, seed=seed)
    users = len(judge.users)
    words = f"{best} makes the best lists, with" if len(lists) > 1 else f"{best} scores"
    words += f" nDCG@{judge.n} {lists[best].ndcg:.3f} over {counted(users, 'user')}."
    figures = f"({over.gain:+.3f}, likely between {over.low:+.3f} and {over.high:+.3f})"
    if users < TRUSTED_FROM:
        words += " That is too little data to tell a real lead over popular from chance."
    elif best == "popular":
        words += " No personal method beats that one list for everyone." if rivals else ""
    elif over.is_clear:
        words += f" It beats popular by more than chance {figures}."
    elif over.gain > 0:
        words += f" Its lead over popular could be chance {figures}."
    else:
        words += f" It does not beat popular {figures}."
    if users >= TRUSTED_FROM and len(order) > 1 and "popular" not in order[:2]:
        ahead = lead(lists[best], lists[order[1]], picked_from=rivals - 1, seed=seed)
        how = "is more than" if ahead.is_clear else "could be"
        words += f" Its lead over {order[1]} {how} chance."
    beats = over.is_clear if users >= TRUSTED_FROM else None
    return Verdict(words, best, beats, over.gain, over.low, over.high, users=users)


def on_predictors(errors: Mapping[str, float]) -> tuple[str, str]:
    best = min(errors, key=errors.__getitem__)
    how = "is the best, with" if len(errors) > 1 else "has"
    return best, f"The {best} predictor {how} RMSE {errors[best]:.3f}."


def on_split(split: Split) -> str:
    return f"Held out: {counted(len(split.test['rating']), 'rating')}, {split.described}."

"""Holding back the newest rows, so that the blend is fitted on what it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tastesim.model.ease import LIKED_FROM
from tastesim.model.interactions import COLUMNS, DAY, Interactions
from tastesim.recommend.sql.recency_weights import MOST_SOURCES, UNDATED
from tastesim.storage.arrays import Columns

NEWEST_SHARES = (0.04, 0.07)  # the first that has enough returning users; a short one is fresher
LEAST_RETURNING = 200  # users who like something after the cut; fewer make a noisy fit
MOST_EACH = 5  # rows held back from one user
ENOUGH_CASES = 5_000
# These bound the fit's time and memory, whatever the size of the data.
MOST_CASES = 10_000
MOST_ROWS = 300_000
MOST_ITEMS = 15_000


@dataclass(frozen=True)
class Holdout:
    """A case is a history and what came next. In `histories` and `wanted`, it is the `user`."""

    training: Interactions
    histories: Interactions
    wanted: Interactions


def hold_out(rows: Interactions) -> Holdout:
    by_date = filter(None, (_by_date(rows, share) for share in NEWEST_SHARES))
    return _affordable(next(by_date, None) or _last_of_each(rows))


def _by_date(rows: Interactions, share: float) -> Holdout | None:
    """A user who returns after the cut is a case as they stood at the cut.

    One who returns for several items is also a case just before their last, since lists are asked
    for in the middle of a visit too. On a shop's orders that made those lists 29% better, and the
    lists for a next visit 6% worse.
    """
    if rows.span < 7 * DAY:
        return None
    cut = float(np.quantile(rows.time[rows.time > UNDATED], 1 - share))
    training, is_later = rows.before(cut), rows.first_time > cut
    returns = is_later & np.isin(rows.user, training.user)
    is_liked = rows.interest >= min(LIKED_FROM, rows.interest.mean() - 1e-9)
    if len(np.unique(rows.user[returns & is_liked])) < LEAST_RETURNING:
        return None
    is_last = returns & (rows.later == 0) & np.roll(rows.time > cut, 1)
    at_cut = training.take(np.isin(training.user, rows.user[returns]))
    in_visit = rows.take(np.isin(rows.user, rows.user[is_last]) & ~is_last)
    wanted = rows.take(returns), rows.take(is_last)
    return Holdout(training, _as_cases([at_cut, in_visit]), _as_cases(wanted))


def _as_cases(kinds: Sequence[Interactions]) -> Interactions:
    """With a number of its own for each user in each of `kinds`."""
    cases = [rows.user * len(kinds) + kind for kind, rows in enumerate(kinds)]
    joined: Columns = {
        name: np.concatenate([getattr(rows, name) for rows in kinds]) for name in COLUMNS
    }
    joined["user"] = np.concatenate(cases)
    every = Interactions(**joined, items=kinds[0].items)
    return every.take(np.argsort(every.user, kind="stable"))


def _last_of_each(rows: Interactions) -> Holdout:
    """Each user's last row is a case. Where users are few, so are the rows before it.

    Rows with no order are shuffled, so there the choice is random.
    """
    users = np.unique(rows.user[rows.count > 1])[:MOST_CASES]  # they are in random order
    each = int(np.clip(round(ENOUGH_CASES / max(len(users), 1)), 1, MOST_EACH))
    is_chosen = np.isin(rows.user, users)
    steps = [is_chosen & (rows.count > 2 * step + 1) for step in range(each)]

    wanted = [has_case & (rows.later == step) for step, has_case in enumerate(steps)]
    histories = [rows.take(has_case & (rows.later > step)) for step, has_case in enumerate(steps)]
    training = rows.take(~np.any(wanted, axis=0))
    return Holdout(training, _as_cases(histories), _as_cases([*map(rows.take, wanted)]))


def _affordable(holdout: Holdout) -> Holdout:
    """The first cases, up to each of the limits, numbered from 0."""
    histories, wanted = holdout.histories, holdout.wanted
    cases = np.unique(histories.user)[:MOST_CASES]
    read = histories.take(histories.places[0] < MOST_SOURCES)
    firsts = np.sort(np.unique(read.item, return_index=True)[1])
    beyond = np.concatenate([read.user[MOST_ROWS:], read.user[firsts[MOST_ITEMS:]]])
    cases = cases[cases <= beyond.min(initial=np.iinfo(np.int32).max)]

    def numbered(rows: Interactions) -> Interactions:
        kept = rows.take(np.isin(rows.user, cases))
        return replace(kept, user=np.searchsorted(cases, kept.user).astype(np.int32))

    return Holdout(holdout.training, numbered(histories), numbered(wanted))

"""Holding back the newest rows, so that the blend is fitted on what it has not seen."""

from dataclasses import dataclass, replace

import numpy as np

from tastesim.scoring.fades import MOST_SOURCES, UNDATED
from tastesim.training.ease import LIKED_FROM
from tastesim.training.interactions import DAY, Interactions

NEWEST_SHARE = 0.07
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
    return _affordable(_by_date(rows) or _last_of_each(rows))


def _by_date(rows: Interactions) -> Holdout | None:
    if rows.span < 7 * DAY:
        return None
    cut = float(np.quantile(rows.time[rows.time > UNDATED], 1 - NEWEST_SHARE))
    training = rows.before(cut)
    wanted = rows.take((rows.first_time > cut) & np.isin(rows.user, training.user))
    if (
        len(np.unique(wanted.user[wanted.interest >= min(LIKED_FROM, rows.interest.mean())]))
        < LEAST_RETURNING
    ):
        return None
    return Holdout(training, training.take(np.isin(training.user, wanted.user)), wanted)


def _last_of_each(rows: Interactions) -> Holdout:
    """Each user's last row is a case. Where users are few, so are the rows before it.

    Rows with no order are shuffled, so there the choice is random.
    """
    users = np.unique(rows.user[rows.count > 1])[:MOST_CASES]  # they are in random order
    each = int(np.clip(round(ENOUGH_CASES / max(len(users), 1)), 1, MOST_EACH))
    is_chosen = np.isin(rows.user, users)
    steps = [is_chosen & (rows.count > 2 * step + 1) for step in range(each)]

    def cases(masks: list[np.ndarray]) -> Interactions:
        row, step = np.nonzero(np.transpose(masks))
        case = (rows.user[row] * each + step).astype(np.int32)
        order = np.argsort(case, kind="stable")
        return replace(rows.take(row[order]), user=case[order])

    wanted = [has_case & (rows.later == step) for step, has_case in enumerate(steps)]
    histories = [has_case & (rows.later > step) for step, has_case in enumerate(steps)]
    return Holdout(rows.take(~np.any(wanted, axis=0)), cases(histories), cases(wanted))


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

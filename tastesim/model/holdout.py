"""Holding back the newest rows, so that the blend is fitted on what it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tastesim.model.ease import LIKED_FROM
from tastesim.model.interactions import COLUMNS, Interactions
from tastesim.model.matrices import Ids
from tastesim.recommend.sql.recency_weights import MOST_SOURCES
from tastesim.recommend.sql.trending import DAY
from tastesim.storage.arrays import Columns

CUTS = 3  # A blend that is fitted at one date follows the accidents of that date.
PERIODS = (0.03, 0.05)  # The share of the visits between two cuts: the first that has enough users.
LEAST_RETURNING = 200  # Fewer users who like something after the first cut make a noisy fit.
MOST_EACH = 5  # rows held back from one user
ENOUGH_CASES = 5_000
# These bound the fit's time and memory, whatever the size of the data.
MOST_CASES = 10_000
MOST_ROWS = 300_000
MOST_ITEMS = 15_000


@dataclass(frozen=True)
class Holdout:
    """The rows to count evidence from, and the cases to fit the blend to.

    A case is a history and what came next. In `histories` and `wanted`, `user` numbers the case.
    """

    training: Interactions
    histories: Interactions
    wanted: Interactions
    cuts: Sequence[float]
    """The times at which cases are asked about, each with the popularity that items had then."""
    cut_of: Ids
    """For each case, the number of its cut."""


def hold_out(rows: Interactions) -> Holdout:
    by_date = filter(None, (_by_date(rows, share) for share in PERIODS))
    return next(by_date, None) or _last_of_each(rows)


def _by_date(rows: Interactions, share: float) -> Holdout | None:
    """A user who returns between one cut and the next is a case, as they stood at the first.

    One who returns for several items is also a case just before their last, since lists are asked
    for in the middle of a visit too.
    """
    if rows.span < 7 * DAY:
        return None
    cuts = np.quantile(rows.visit_times, 1 - share * np.arange(CUTS, 0, -1)).tolist()
    states = [*map(rows.before, cuts), rows]
    liked_from = min(LIKED_FROM, rows.interest.mean() - 1e-9)
    histories, wanted, returning = [], [], set[int]()
    for cut, (then, later) in zip(cuts, pairwise(states), strict=True):
        returns = (later.first_time > cut) & np.isin(later.user, then.user)
        returning.update(later.user[returns & (later.interest >= liked_from)].tolist())
        is_last = returns & (later.later == 0) & np.roll(later.time > cut, 1)
        histories.append(then.take(np.isin(then.user, later.user[returns])))
        histories.append(later.take(np.isin(later.user, later.user[is_last]) & ~is_last))
        wanted += [later.take(returns), later.take(is_last)]
    if len(returning) < LEAST_RETURNING:
        return None
    return _holdout(states[0], histories, wanted, cuts)


def _as_cases(kinds: Sequence[Interactions]) -> Interactions:
    """Join these sets of rows, giving each user a separate case number in each set."""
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
    return _holdout(training, histories, [*map(rows.take, wanted)], [])


def _holdout(
    training: Interactions,
    sets_of_histories: Sequence[Interactions],
    sets_of_wanted: Sequence[Interactions],
    cuts: Sequence[float],
) -> Holdout:
    """Keep as many cases as the limits allow. The sets are in the order of their cuts."""
    histories, wanted = _as_cases(sets_of_histories), _as_cases(sets_of_wanted)
    cases = np.unique(histories.user)[:MOST_CASES]
    read = histories.take(histories.places[0] < MOST_SOURCES)
    firsts = np.sort(np.unique(read.item, return_index=True)[1])
    beyond = np.concatenate([read.user[MOST_ROWS:], read.user[firsts[MOST_ITEMS:]]])
    cases = cases[cases <= beyond.min(initial=np.iinfo(np.int32).max)]

    def numbered(rows: Interactions) -> Interactions:
        kept = rows.take(np.isin(rows.user, cases))
        return replace(kept, user=np.searchsorted(cases, kept.user).astype(np.int32))

    sets = len(sets_of_wanted)
    cut_of = (cases % sets * len(cuts) // sets).astype(np.int64)
    return Holdout(training, numbered(histories), numbered(wanted), cuts, cut_of)

"""Runs the scoring statements on a snapshot that holds only the training part of a split."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from sqlalchemy import literal, null, select

from tastesim.answering.asking import Asking
from tastesim.answering.batch import blocks, votes_by_people
from tastesim.answering.predicting_pairs import predict_on
from tastesim.evaluation.measures import Judge, Judged
from tastesim.evaluation.splits import Split
from tastesim.progress import Progress, within
from tastesim.scoring import facts
from tastesim.scoring.lists import LAST, Filters, ranked
from tastesim.scoring.methods import Plan, vote_for
from tastesim.scoring.whom import A_BLOCK, many
from tastesim.storage import tables
from tastesim.storage.snapshot import Snapshot, open_snapshot
from tastesim.training.models import Model, item_model, predictor_model

MIN_RATINGS = 100
MIN_USERS = 5


class Bench:
    def __init__(self, snapshot: Snapshot, split: Split) -> None:
        self.snapshot, self.split = snapshot, split
        snapshot.load(tables.ratings, split.training)
        self.whom = A_BLOCK
        if split.sample is not None:
            snapshot.load(tables.users, {"id": split.sample})
            sampled = select(tables.users.c.id).correlate(None)
            self.whom = many(lambda key: A_BLOCK.covers(key) & key.in_(sampled))
        [known] = snapshot.rows(facts.LIVE.query())
        self.facts = facts.fixed(known)
        [(low, span)] = snapshot.rows(select(self.facts.low, self.facts.span))
        self.scale = low, low + (span or 0)

    def lists(
        self,
        judge: Judge,
        plan: Plan,
        progress: Progress,
        *,
        regularization: float | None = None,
        neighbors: int | None = None,
    ) -> Judged:
        started = time.perf_counter()
        if plan.method == "items":
            solving = within(progress, 0, 0.6)
            self._load(item_model(self.split.training, self.scale, regularization, solving))
            progress = within(progress, 0.6, 1)
        known = replace(self.facts, neighbors=literal(neighbors)) if neighbors else self.facts
        vote = vote_for(known, self.whom, plan)
        listed = ranked(known, self.whom, plan, vote, Filters(), LAST).subquery("listed")
        query = select(listed.c.whose, listed.c.item_id, listed.c.rank)
        hits, shown = np.zeros((2, len(judge.users))), set[int]()
        for block, done in blocks(
            self.snapshot.rows, by_people=votes_by_people(plan), last=judge.n
        ):
            progress("Ranking", done)
            rows = self.snapshot.columns(query, last=judge.n, **block)
            hits += judge.hits(*rows.values())
            shown.update(np.unique(rows["item_id"]).tolist())
        return judge.judged(hits, len(shown), time.perf_counter() - started)

    def rmse(self, method: str, progress: Progress) -> float:
        if method == "trained":
            self._load(predictor_model(self.split.training, within(progress, 0, 0.8)))
            progress = within(progress, 0.8, 1)
        test = self.split.test
        found = predict_on(
            self.snapshot, self.facts, test["user_id"], test["item_id"], method, progress
        )
        return float(np.sqrt(np.mean((found.rating - test["rating"]) ** 2)))

    def _load(self, model: Model) -> None:
        for table, columns in model.items():
            self.snapshot.load(table, columns)


@contextmanager
def open_bench(
    ask: Asking, split: Split, end_transaction: Callable[[], None], cleared: Sequence[str] = ()
) -> Iterator[Bench]:
    """No stored model and no stored total is copied: they have seen the held-out ratings.

    The `cleared` settings are at their defaults.
    """
    with open_snapshot() as snapshot:
        for table in (tables.settings, tables.users, tables.hidden_items):
            snapshot.copy(ask.store, ask.connection, table)
        end_transaction()
        for key in cleared:
            snapshot.rows(tables.settings.update().values({key: null()}))
        yield Bench(snapshot, split)


def too_little(split: Split, judge: Judge | None) -> str | None:
    """Why a split of the stored ratings cannot be measured, if so."""
    count = len(split.training["rating"]) + len(split.test["rating"])
    if count < MIN_RATINGS:
        return (
            f"There is too little data to measure with: it takes {MIN_RATINGS} ratings, and there "
            f"are {count}. Add more with `tastesim import`."
        )
    if judge and len(judge.users) < MIN_USERS:
        return (
            f"There is too little data to measure with: it takes {MIN_USERS} users with a held-out "
            f"rating of {judge.liked_from:g} or more, and there are {len(judge.users)}. "
            "Add ratings, or lower --liked-from."
        )
    return None


def steps(progress: Progress, names: Sequence[str]) -> Iterator[Progress]:
    """An equal share of the whole for each name."""

    def titled(name: str) -> Progress:
        return lambda step, done: progress(f"{name}: {step.lower()}", done)

    for place, name in enumerate(names):
        yield within(titled(name), place / len(names), (place + 1) / len(names))

"""Runs the scoring statements on a snapshot that holds only the training part of a split."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from sqlalchemy import literal, null, select

from tastesim.evaluation.ranking_metrics import Judged, RankingMetrics
from tastesim.evaluation.splits import Split
from tastesim.progress import Progress, within
from tastesim.queries.batch import blocks, votes_by_people
from tastesim.queries.context import QueryContext
from tastesim.queries.predict_pairs import predict_on
from tastesim.scoring import global_stats
from tastesim.scoring.filters import Filters
from tastesim.scoring.methods import terms_for
from tastesim.scoring.ranking import LAST, ranked
from tastesim.scoring.subjects import A_BLOCK, many
from tastesim.scoring.terms import Scorer
from tastesim.storage.engines.duckdb import Snapshot, open_snapshot
from tastesim.storage.schema import tables
from tastesim.training.models import Model, item_model, predictor_model

MIN_RATINGS = 100
MIN_USERS = 5


class Evaluator:
    def __init__(self, snapshot: Snapshot, split: Split) -> None:
        self.snapshot, self.split = snapshot, split
        snapshot.load(tables.ratings, split.training)
        self.subjects = A_BLOCK
        if split.sample is not None:
            snapshot.load(tables.users, {"id": split.sample})
            sampled = select(tables.users.c.id).correlate(None)
            self.subjects = many(lambda key: A_BLOCK.covers(key) & key.in_(sampled))
        [known] = snapshot.rows(global_stats.LIVE_STATS.query())
        self.stats = global_stats.fixed(known)
        [(low, span)] = snapshot.rows(select(self.stats.low, self.stats.span))
        self.scale = low, low + (span or 0)

    def lists(
        self,
        judge: RankingMetrics,
        plan: Scorer,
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
        known = replace(self.stats, neighbors=literal(neighbors)) if neighbors else self.stats
        vote = terms_for(known, self.subjects, plan)
        listed = ranked(known, self.subjects, plan, vote, Filters(), LAST).subquery("listed")
        query = select(listed.c.subject_id, listed.c.item_id, listed.c.rank)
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
            self.snapshot, self.stats, test["user_id"], test["item_id"], method, progress
        )
        return float(np.sqrt(np.mean((found.rating - test["rating"]) ** 2)))

    def _load(self, model: Model) -> None:
        for table, columns in model.items():
            self.snapshot.load(table, columns)


@contextmanager
def open_bench(
    context: QueryContext,
    split: Split,
    end_transaction: Callable[[], None],
    cleared: Sequence[str] = (),
) -> Iterator[Evaluator]:
    """No stored model and no stored total is copied: they have seen the held-out ratings.

    The `cleared` settings are at their defaults.
    """
    with open_snapshot() as snapshot:
        for table in (tables.settings, tables.users, tables.hidden_items):
            snapshot.copy(context.store, context.connection, table)
        end_transaction()
        for key in cleared:
            snapshot.rows(tables.settings.update().values({key: null()}))
        yield Evaluator(snapshot, split)


def too_little(split: Split, judge: RankingMetrics | None) -> str | None:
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

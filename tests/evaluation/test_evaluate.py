"""`evaluate` measures what the commands answer, and learns nothing from what is held out."""

import json
import math
import random
from collections import Counter
from dataclasses import astuple, replace
from statistics import fmean

import numpy as np
import pytest

import tastesim
from samples import clustered_ratings
from tastesim.evaluation import splits
from tastesim.evaluation.metrics import ListQuality, paired_difference
from tastesim.evaluation.splits import History

ROWS = clustered_ratings(users=90, each=16)
TRAINING = [row for place, row in enumerate(ROWS) if place % 5]
TEST = [*ROWS[::5], ("stranger", "i1", 5), ("u1", "unseen", 5), ("u1", "unseen too", 5), ROWS[0]]


def measures(lists, training, test, n, liked_from):
    """nDCG, recall and coverage in plain Python."""
    known, liked, listed = {row[0] for row in training}, {}, {}
    for user, item, rating in test:
        if user in known and rating >= liked_from:
            liked.setdefault(user, set()).add(item)
    for row in lists:
        listed.setdefault(row.user_name, []).append(row.item_name)
    gains = [1 / math.log2(rank + 2) for rank in range(n)]
    ndcg, recall = [], []
    for user, wanted in liked.items():
        hits = [gains[rank] for rank, item in enumerate(listed.get(user, [])) if item in wanted]
        ndcg.append(sum(hits) / sum(gains[: len(wanted)]))
        recall.append(len(hits) / len(wanted))
    shown = {item for items in listed.values() for item in items}
    return fmean(ndcg), fmean(recall), len(shown) / len({row[1] for row in training})


def figures(evaluation):
    return {row.method: pytest.approx(astuple(row)[1:5], abs=1e-9) for row in evaluation}


def plain(evaluation):
    return {row.method: astuple(row)[1:5] for row in evaluation}


@pytest.mark.parametrize(("n", "liked_from", "predictor"), [(10, None, False), (3, 5, True)])
def test_figures_are_those_of_the_real_answers(db, n, liked_from, predictor):
    db.import_ratings(TRAINING)
    db.hide("u0", "i3")
    db.hide("u3", "i0")
    db.config("neighbors", 7)
    db.config("regularization", 0.1)
    db.train(predictor=predictor)
    wanted = {}
    for method in ("popular", "nearest", "users", "items"):
        lists = db.recommend_all(method=method, n=n)
        wanted[method] = (*measures(lists, TRAINING, TEST, n, liked_from or 4), None)
    for method in ("baseline", "default", "slope-one"):
        found = db.predict_pairs([row[:2] for row in TEST], method=method)
        errors = [(got.predicted - row[2]) ** 2 for got, row in zip(found, TEST, strict=True)]
        wanted[method] = (None, None, None, math.sqrt(fmean(errors)))
    assert wanted == figures(db.evaluate(TEST, n=n, liked_from=liked_from))


def test_held_out_ratings_do_not_leak(new_place):
    """Stored or not, they change no figure: not by the models, the totals or the scale."""
    test = [*ROWS[::5], ("u1", "below the rest", 0.5)]
    results = []
    for stored in ([], test):
        with tastesim.connect(new_place(), create=True) as db:
            db.import_ratings(TRAINING + stored)
            db.train(predictor=True)
            results.append(db.evaluate(test))
    assert plain(results[0]) == figures(results[1])
    assert "Left out of the learning" in results[1].note


@pytest.mark.both_stores
def test_noise_cannot_be_learned(db):
    """Whatever had seen the held-out ratings would beat chance here."""
    chance = random.Random(4)
    db.import_ratings(
        (f"u{user}", f"i{item}", chance.choice([1, 5]))
        for user in range(150)
        for item in chance.sample(range(200), 15)
    )
    db.train(predictor=True)
    result = db.evaluate()
    assert result.verdict.beats_popular is False
    assert all(row.rmse > 1.95 if row.rmse else row.ndcg < 0.06 for row in result)


def test_a_large_database_is_measured_on_a_sample(db, monkeypatch):
    monkeypatch.setattr(splits, "SAMPLED_FROM", 100)
    monkeypatch.setattr(splits, "SAMPLE", 25)
    db.import_ratings(ROWS)
    with db.store.reading() as connection:
        held = splits.divide(History.read(db.store, connection), "random", seed=0).test
    users, items = (dict(db.sql(f"SELECT id, name FROM {side}")) for side in ("users", "items"))
    test = [
        (users[u], items[i], r) for u, i, r in zip(held.user, held.item, held.rating, strict=True)
    ]
    sampled, everyone = db.evaluate(n=2), db.evaluate(test, n=2)
    assert len({row[0] for row in test}) == 25
    assert "sample of 25 users" in sampled.note
    for few, every in zip(sampled, everyone, strict=True):
        assert (few.ndcg, few.rmse) == pytest.approx((every.ndcg, every.rmse))
    assert sampled[1].coverage < everyone[1].coverage


def test_it_is_seeded_and_only_reads(db, place):
    db.import_ratings(ROWS)
    before = db.stats()
    with tastesim.connect(place, read_only=True) as reader:
        first, again, other = (reader.evaluate(method="users", seed=seed) for seed in (1, 1, 2))
    assert plain(first) == figures(again) != plain(other)
    assert (db.stats().ratings, db.stats().trained_at) == (before.ratings, None)


def test_the_verdict_finds_a_real_lead(db):
    db.import_ratings(clustered_ratings(users=200, each=16))
    shares = []
    result = db.evaluate(progress=lambda step, done: done and shares.append(done))
    verdict = result.verdict
    assert verdict.best in ("items", "users")
    assert verdict.beats_popular
    assert 0 < verdict.low < verdict.gain < verdict.high
    assert "beats popular by more than chance" in result.note
    assert shares == sorted(shares)
    assert 0.8 < shares[-1] <= 1


def test_the_bootstrap_seldom_sees_a_lead_in_noise():
    chance = np.random.default_rng(0)
    pairs = [[ListQuality(chance.random(50)) for _ in "ab"] for _ in range(40)]
    assert sum(paired_difference(*pair, picked_from=1, seed=0).is_clear for pair in pairs) <= 3
    # It is paired: a small, steady gain shows through a wide spread between users.
    better = ListQuality(pairs[0][0].each_ndcg + 0.01)
    assert paired_difference(better, pairs[0][0], picked_from=3, seed=0).is_clear


@pytest.mark.both_stores
def test_a_split_by_time_holds_out_each_users_newest(db):
    db.import_ratings(ROWS)
    with pytest.raises(tastesim.InputError, match="no time"):
        db.evaluate(split="time")
    stamp = "'2020-01-' || (10 + item_id % 20) || ' 00:00:' || (10 + item_id / 20)"
    is_sqlite = db.store.engine.dialect.name == "sqlite"
    stamp = stamp if is_sqlite else f"CAST({stamp} AS timestamp)"
    db.sql(f"UPDATE ratings SET rated_at = {stamp}", write=True)
    by_user = {}
    for row in db.sql(
        "SELECT user_name, item_name, rating FROM named_ratings ORDER BY rated_at DESC"
    ):
        by_user.setdefault(row[0], []).append(row)
    newest = [row for rows in by_user.values() for row in rows[: round(len(rows) / 5)]]
    methods = ["users", "baseline"]
    by_time = db.evaluate(split="time", method=methods)
    assert plain(by_time) == figures(db.evaluate(newest, method=methods))


@pytest.mark.both_stores
def test_another_systems_lists_are_scored_like_our_own(db):
    db.import_ratings(TRAINING)
    ours = db.recommend_all(method="users", n=12).to_pandas()
    poor = [{"user_name": "u1", "item_name": name} for name in ("nothing", "nothing", "unseen")]
    result = db.evaluate(TEST, method="users", lists={"Copy": ours, "poor": poor})
    users, copy, worst = result
    assert (copy.method, copy.seconds) == ("Copy", None)
    assert replace(copy, method="users", seconds=users.seconds) == users
    wanted = {row[1] for row in TEST if row[0] == "u1" and row[2] >= 4}
    ideal = sum(1 / math.log2(rank + 2) for rank in range(len(wanted)))
    assert worst.ndcg * result.verdict.users == pytest.approx(1 / math.log2(3) / ideal)
    assert db.evaluate(TEST, method="popular", lists={"Copy": ours}).verdict.best == "Copy"


def test_precision_and_popularity(db):
    db.import_ratings(TRAINING)
    [row] = db.evaluate(TEST, method="users", n=5)
    lists = [(each.user_name, each.item_name) for each in db.recommend_all(method="users", n=5)]
    liked = {(user, item) for user, item, rating in TEST if rating >= 4 and user != "stranger"}
    assert row.precision == pytest.approx(len(liked & {*lists}) / 5 / len(dict(liked)))
    [(most_rated, _)] = Counter(item for _, item, _ in TRAINING).most_common(1)
    assert 0 < row.popularity == pytest.approx(fmean(item == most_rated for _, item in lists))


def test_metrics_get_a_row_each(db):
    db.import_ratings(TRAINING)
    result = db.evaluate(TEST, method="nearest", metric=["manhattan", "Pearson"])
    assert plain(result) == {
        f"nearest ({name})": pytest.approx(
            (*measures(db.recommend_all(metric=name), TRAINING, TEST, 10, 4), None)
        )
        for name in ("manhattan", "pearson")
    }


def test_likes_have_lists_and_no_predictors(db):
    training, test = ([row[:2] for row in part if row[2] >= 4] for part in (TRAINING, TEST))
    db.import_ratings(training, likes=True)
    result = plain(db.evaluate(test))
    assert list(result) == ["popular", "nearest", "users", "items"]
    wanted = measures(db.recommend_all(), training, [(*row, 1) for row in test], 10, 1)
    assert result["users"][:3] == pytest.approx(wanted)


@pytest.mark.parametrize("sets", [(), ("alt-rock", "indonesian-pop", "thrillers")])
def test_too_little_data_is_said(db, sets):
    if sets:
        db.seed(*sets)
    for result in (db.evaluate(), db.evaluate(split="time") if not sets else db.tune(save=True)):
        assert (list(result), result.reason) == ([], "no-ratings")
        assert "too little data" in result.note


def test_a_class_survey_gets_figures_and_an_honest_verdict(db):
    chance = random.Random(0)
    db.import_ratings(
        (f"u{user}", f"i{item}", chance.randint(1, 5))
        for user in range(30)
        for item in chance.sample(range(12), 8)
    )
    result = db.evaluate()
    assert len(result) == 7
    assert not result.verdict.beats_popular
    assert "too little data" in result.note


@pytest.mark.parametrize(
    "options",
    [
        {"method": "best"},
        {"method": "items", "metric": "pearson"},
        {"metric": "closeness"},
        {"n": 0},
        {"sheet": "ratings"},
        {"seed": -1},
        {"split": "user"},
        {"split": "time", "test": TEST},
        {"split": "2011-02-30"},
        {"lists": {"theirs": "lists.csv"}},
        {"lists": {"theirs": "lists.csv"}, "split": "next"},
        {"lists": {"items": "lists.csv"}, "test": TEST},
        {"lists": ["lists.csv"], "test": TEST},
    ],
)
def test_wrong_options_are_refused(options):
    with tastesim.connect("a.db", create=True) as db, pytest.raises(tastesim.OptionError):
        db.evaluate(**options)


def test_the_command(run, tmp_path):
    for name, rows in (("training.csv", TRAINING), ("test.csv", TEST)):
        lines = ["user,item,rating", *(",".join(map(str, row)) for row in rows)]
        (tmp_path / name).write_text("\n".join(lines))
    run("import", "training.csv")
    before = (tmp_path / "tastesim.db").read_bytes()
    methods = ["--method", "items", "--method", "baseline"]
    done = run("evaluate", "--test", "test.csv", *methods, "--format", "json")
    items, baseline = json.loads(done.stdout)["results"]
    assert (
        ", ".join(items) == "method, ndcg, recall, coverage, rmse, seconds, precision, popularity"
    )
    assert (items["rmse"], baseline["ndcg"]) == (None, None)
    assert "popular" in done.stderr
    assert (tmp_path / "tastesim.db").read_bytes() == before

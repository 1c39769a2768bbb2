import pytest

import oracle
from samples import SCALES, awkward_ratings

EVERYTHING = 1000


@pytest.fixture(params=range(len(SCALES)))
def world(request, db):
    rows = awkward_ratings(request.param)
    db.rate_many(rows)
    db.config("scale", min(row[2] for row in rows), max(row[2] for row in rows))
    users, items = (list(dict.fromkeys(row[side] for row in rows)) for side in (0, 1))
    return db, oracle.nested(rows), users, items


def close(rows):
    return [
        tuple(pytest.approx(v, abs=1e-9) if isinstance(v, float) else v for v in r) for r in rows
    ]


def as_listed(rows):
    return [(row.item_name, row.score, row.method) for row in rows]


@pytest.mark.both_stores(first=2)
def test_every_metric_on_both_axes(world):
    db, table, users, items = world
    by_item = oracle.transposed(table)
    for metric in oracle.METRICS:
        for user in users:
            found = [
                (r.other_name, r.value) for r in db.neighbors(user, metric=metric, n=EVERYTHING)
            ]
            assert found == close(oracle.neighbors(metric, table, user, users)), (metric, user)
            expected = oracle.metric(metric, table, user, "NA")
            assert db.distance(user, "NA", metric=metric) == pytest.approx(expected, abs=1e-9)
        for item in items[:6]:
            found = [(r.item_name, r.value) for r in db.similar(item, metric=metric, n=EVERYTHING)]
            assert found == close(oracle.neighbors(metric, by_item, item, items)), (metric, item)
            expected = oracle.metric(metric, by_item, item, "007")
            found = db.distance(item, "007", metric=metric, items=True)
            assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.both_stores(first=1)
def test_nearest(world):
    db, table, users, items = world
    for metric in oracle.METRICS:
        for k, min_shared in ((1, 1), (3, 2)):
            for user in users:
                scores = oracle.nearest(table, user, users, metric, k, min_shared)
                found = db.recommend(user, metric=metric, k=k, min_shared=min_shared, n=EVERYTHING)
                expected = oracle.listed(oracle.interests(table), user, items, "nearest", scores)
                assert as_listed(found) == close(expected), (metric, k, user)


@pytest.mark.both_stores(first=1)
def test_users_items_and_popular(world):
    db, table, users, items = world
    db.train()
    names = dict(db.sql("SELECT id, name FROM items"))
    weights = {
        (names[s], names[t]): w
        for s, t, w in db.sql("SELECT source_id, target_id, weight FROM item_weights")
    }
    priors = {
        names[item]: prior for item, prior in db.sql("SELECT item_id, prior FROM item_priors")
    }
    [(power,)] = db.sql("SELECT power FROM item_curve")
    assert weights
    for user in users:
        for method, scores in (
            ("users", oracle.by_users(oracle.interests(table), user, users)),
            ("items", oracle.by_items(oracle.interests(table), user, weights, priors, power)),
            ("popular", {}),
        ):
            found = db.recommend(user, method=method, n=EVERYTHING)
            expected = oracle.listed(oracle.interests(table), user, items, method, scores)
            assert as_listed(found) == close(expected), (method, user)


def test_the_samples_reach_both_sides_of_the_sparse_rule():
    tables = [oracle.nested(awkward_ratings(seed)) for seed in range(len(SCALES))]
    assert {sum(map(len, table.values())) / len(table) < 10 for table in tables} == {True, False}

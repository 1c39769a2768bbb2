import random

import pytest

import tastesim
from samples import clustered_ratings
from tastesim.evaluation import tuning
from tastesim.evaluation.tuning import Setup


def stored(db):
    return {row.key: row.value for row in db.config()}


def test_the_defaults_win_on_noise(db):
    chance = random.Random(1)
    db.import_ratings(
        (f"u{user}", f"i{item}", chance.randint(1, 5))
        for user in range(80)
        for item in chance.sample(range(60), 15)
    )
    db.config("neighbors", 3)
    result = db.tune()
    assert set(result.settings.values()) == {None}
    assert [(row.method, row.regularization) for row in result if row.best] == [("items", None)]
    assert (stored(db)["neighbors"], db.stats().trained_at) == ("3", None)

    db.config("neighbors", "auto")
    usual = next(row for row in result if row.method == "users" and row.neighbors is None)
    assert usual.ndcg == pytest.approx(db.evaluate(method="users")[0].ndcg)


@pytest.mark.both_stores
def test_a_clear_gain_is_saved_and_trained_with(db, monkeypatch):
    db.import_ratings(clustered_ratings(users=200, each=16))
    db.config("method", "popular")
    families = (
        [Setup("items", regularization=1000), Setup("items", regularization=0.5)],
        [Setup("users", neighbors=1), Setup("users", neighbors=50)],
    )
    monkeypatch.setattr(tuning, "FAMILIES", families)
    result = db.tune(save=True)
    assert result.saved
    assert (stored(db)["regularization"], stored(db)["neighbors"]) == ("0.5", "50")
    assert db.stats().method == next(row.method for row in result if row.best)
    saved = db.recommend("u1", method="items")
    db.train()
    assert db.recommend("u1", method="items") == saved


def test_saving_needs_a_writable_database(bands, place):
    with tastesim.connect(place, read_only=True) as reader, pytest.raises(tastesim.ReadOnlyError):
        reader.tune(save=True)

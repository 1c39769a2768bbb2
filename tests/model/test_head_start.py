"""A large first import is solved for while it is stored, with the same result."""

import threading

import pytest

from samples import clustered_ratings
from tastesim.importing.load import apply
from tastesim.model import item_model, train

RATINGS = clustered_ratings(200)


@pytest.fixture(autouse=True)
def solvers(monkeypatch):
    """Which thread solved, each time."""
    found, solve = [], item_model.item_model

    def noting(*arguments):
        found.append("main" if threading.current_thread() is threading.main_thread() else "other")
        return solve(*arguments)

    monkeypatch.setattr(apply, "ENOUGH_PAIRS", len(RATINGS))
    monkeypatch.setattr(item_model, "item_model", noting)
    monkeypatch.setattr(train, "item_model", noting)
    return found


def model_of(db):
    return [
        db.sql(f"SELECT * FROM {view} ORDER BY 1, 2") for view in ("item_weights", "item_priors")
    ]


@pytest.mark.both_stores(first=2)
@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([(user, item, rating / 3) for user, item, rating in RATINGS], {}),
        ([row[:2] for row in RATINGS], {"likes": True}),
        (RATINGS, {"scale": (-5, 20), "undoable": True}),
        (RATINGS, {"catalog": [{"item": row[1], "tags": row[1][-1]} for row in RATINGS[:12]]}),
    ],
)
def test_the_model_is_that_of_a_later_training(db, other, solvers, rows, options):
    db.import_ratings(rows, **options)
    other.import_ratings(rows, train=False, **options)
    other.train()
    assert solvers == ["other", "main"]
    assert db.sql("SELECT count(*) > 100 FROM item_weights") == [(True,)]
    assert model_of(db) == model_of(other)


@pytest.mark.parametrize(
    "change",
    [
        lambda db: db.rate("late", RATINGS[0][1], 5),
        lambda db: db.item("late", title="Late"),
        lambda db: db.config("scale", 0, 10),
    ],
)
def test_another_clients_change_is_learned_too(db, solvers, change):
    def progress(step, done):
        if step == "Reading the ratings" and db.stats().ratings:
            change(db)

    db.import_ratings(RATINGS, progress=progress)
    assert sorted(solvers) == ["main", "other"]


def test_manual_training_solves_nothing(db, solvers):
    db.config("training", "manual")
    db.import_ratings(RATINGS)
    assert solvers == []


def test_an_import_that_fails_stops_the_thread_and_stores_nothing(db, solvers):
    def progress(step, done):
        if step == "Indexing the ratings":
            raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        db.import_ratings(RATINGS, progress=progress)
    assert (solvers, threading.active_count()) == (["other"], before)
    assert db.sql("SELECT count(*) FROM ratings") == [(0,)]

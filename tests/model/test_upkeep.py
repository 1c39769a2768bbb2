"""The model keeps up with the data, and stray rows do not move its clock."""

import os
import random
import signal
from itertools import count
from types import SimpleNamespace

import pytest

import tastesim
from fault_tools import Child
from logs import at, fashions, load, names
from samples import clustered_ratings
from tastesim.model import storing, train


def customers(many, first=0):
    chance = random.Random(first)
    return [
        (f"c{user}", f"i{item}", chance.choice([2, 4, 5]))
        for user in range(first, first + many)
        for item in chance.sample(range(30), 4)
    ]


def trained_on_fashions(db):
    load(db, fashions())
    db.train()


@pytest.fixture
def shop(filled):
    """Its last day is day 100, when items 48 to 54 are in fashion."""
    return filled(trained_on_fashions)


def newcomers_list(db, **options):
    return db.recommend("nobody", ignore_unknown=True, n=3, **options)


def craze(people, day=101):
    return [
        (f"u{user}", "Craze", "purchase", 1, at(24 * day + user / 60)) for user in range(people)
    ]


def test_the_bands_and_a_class_are_never_due(bands, other):
    assert not bands.stats().model_due
    report = other.import_ratings(
        [(f"s{s}", f"i{i}", 1 + s * i % 5) for s in range(30) for i in range(12)]
    )
    assert (report.should_train, other.stats().model_due) == (False, False)
    assert not other.train(if_due=True).trained
    assert other.stats().trained_at is None


@pytest.mark.both_stores
def test_an_import_trains_when_the_model_is_due(db):
    assert db.import_ratings(customers(400)).lines()[-1].startswith("Learned")
    db.import_ratings(customers(5, 400))
    assert (db.stats().model_lag, db.stats().model_due) == (20, False)
    assert db.import_ratings(customers(40, 405), train=False).should_train
    assert db.stats().model_due
    assert db.train(if_due=True).trained
    assert (db.stats().model_lag, db.stats().model_due) == (0, False)


def test_under_manual_training_only_a_request_trains(db, run, place):
    db.config("training", "manual")
    db.import_ratings(customers(400))
    assert (db.stats().trained_at, db.stats().model_due) == (None, True)
    assert "Learned" in run("train", "--if-due", "--db", place).stdout
    assert "not due" in run("train", "--if-due", "--db", place).stdout


def test_a_training_that_nobody_asked_for_may_fail(db, monkeypatch):
    def run_out(*arguments):
        raise MemoryError

    monkeypatch.setattr(train, "item_model", run_out)
    said = " ".join(db.import_ratings(customers(400)).lines())
    assert "training failed" in said
    assert "memory ran out" in said
    assert (db.stats().ratings, db.stats().model_due) == (1600, True)
    with pytest.raises(tastesim.LimitError):
        db.import_ratings(customers(1, 400), train=True)


@pytest.mark.both_stores
def test_a_catalogue_its_edits_and_an_undone_import_make_the_model_due(db):
    db.import_ratings(clustered_ratings(), train=True)
    for word in ("first", "second"):
        db.import_catalog(
            [{"item": f"i{n}", "tags": f"{word}{n % 3}"} for n in range(9)], train=False
        )
        assert db.stats().model_due
        assert db.train(if_due=True).trained
        assert not db.stats().model_due
    db.import_ratings(customers(100), undoable=True)
    assert not db.stats().model_due
    db.undo_import()
    assert db.stats().model_due


@pytest.mark.both_stores
def test_events_alone_renew_the_trends_and_list_a_newcomer(shop):
    before, trained_at = names(newcomers_list(shop)), shop.stats().trained_at
    shop.event_many(craze(150))
    first = newcomers_list(shop)[0]
    assert (first.item_name, first.method) == ("Craze", "items")
    assert first.because == "trending: 150 people showed interest"
    view = "SELECT item_name FROM recommendations WHERE user_name = 'u400' AND rank <= 3"
    assert ("Craze",) in shop.sql(view)
    shop.event_many(
        [(f"u{u}", f"i{u % 4}", "view", 1, at(24 * 110)) for u in range(700)]
        + [(f"v{u}", f"i{u % 4}", "purchase", 1, at(24 * 111)) for u in range(700)]
    )
    assert not {"Craze", *before} & set(names(newcomers_list(shop)))
    assert shop.stats().trained_at == trained_at


@pytest.mark.both_stores
def test_after_raw_writes_nothing_old_is_called_trending_and_then_the_model_gives_way(shop):
    def write(first, many):
        rows = ", ".join(
            f"('raw{n}', 'i{n % 3}', 5, '{at(24 * 130)}')" for n in range(first, first + many)
        )
        shop.sql(f"INSERT INTO named_ratings VALUES {rows}", write=True)

    assert all(row.because.startswith("trending: ") for row in newcomers_list(shop))
    write(0, 60)
    assert not any("trending" in row.because for row in newcomers_list(shop))
    assert shop.recommend("u1")[0].method == "items"
    write(60, 900)
    assert shop.recommend("u1") == shop.recommend("u1", method="users")
    assert shop.sql("SELECT method FROM recommendations WHERE user_name = 'u1' LIMIT 1") == [
        ("users",)
    ]
    assert shop.train(if_due=True).trained
    assert shop.recommend("u1")[0].method == "items"


STRAYS = {
    "visitors years later": [
        (f"v{v}", f"i{i}", 3, at(24 * 900)) for v in range(20) for i in range(5)
    ],
    "one busy user": [("bot", f"i{n}", 5, at(24 * 900 + n)) for n in range(20)],
    "wrong dates": [(f"w{n}", "i3", 5, at(24 * 365 * 70)) for n in range(60)],
}


@pytest.mark.parametrize("stray", STRAYS)
def test_what_sells_now_leads_whatever_strays_come_on_top(shop, stray):
    trending = names(shop.trending(n=3))
    load(shop, STRAYS[stray])
    for _ in ("renewed", "trained"):
        assert all(int(name[1:]) >= 45 for name in names(newcomers_list(shop)))
        shop.train()
    assert set(trending) <= set(names(shop.trending(n=12)))


@pytest.mark.both_stores
def test_a_row_from_the_future_is_not_its_users_latest(shop):
    def scores_with(user, time):
        rows = f"('{user}', 'i10', 5, {time}), ('{user}', 'i48', 5, '{at(24 * 99)}')"
        shop.sql(f"INSERT INTO named_ratings VALUES {rows}", write=True)
        return [(row.item_name, row.score) for row in shop.recommend(user)]

    assert scores_with("a", "'2099-01-01 00:00:00'") == scores_with("b", "NULL")


def test_a_retraining_keeps_the_blend_until_much_has_changed(shop):
    def is_fitted():
        steps = []
        shop.train(progress=lambda step, done: steps.append(step))
        return "Fitting the blend" in steps

    weights = shop.sql("SELECT * FROM item_weights")
    assert not is_fitted()
    assert shop.sql("SELECT * FROM item_weights") == weights
    load(shop, [(f"later {user}", *rest) for user, *rest in fashions(300, seed=1)])
    assert is_fitted()


def test_evaluate_does_not_use_the_stored_blend(shop, other):
    load(other, fashions())
    measured = (each.evaluate(method="items")[0].ndcg for each in (shop, other))
    assert len(set(measured)) == 1


@pytest.fixture
def small_turns(monkeypatch):
    monkeypatch.setattr(storing, "ROWS_AT_ONCE", 300)
    monkeypatch.setattr(storing, "TURN_SECONDS", 0)


@pytest.mark.both_stores
def test_between_the_turns_of_a_store_others_write_and_read_a_whole_model(
    db, place, small_turns, monkeypatch
):
    db.import_ratings(clustered_ratings(), train=True)
    sums = "SELECT count(*), (SELECT count(*) FROM item_priors) FROM item_weights"
    old, seen = db.sql(sums)[0], []
    db.rate_many([(f"u{n}", "novelty", 5) for n in range(9)])
    with tastesim.connect(place, busy_timeout=0.01) as other:

        def meanwhile(seconds):
            other.hide(f"u{len(seen) % 9}", "i1")
            seen.append(other.sql(sums)[0])

        monkeypatch.setattr(
            storing, "time", SimpleNamespace(monotonic=count().__next__, sleep=meanwhile)
        )
        db.train()
    new = db.sql(sums)[0]
    assert seen == [old] * seen.count(old) + [new] * seen.count(new)
    assert min(seen.count(old), seen.count(new)) > 3
    assert db.sql("SELECT count(*) FROM tastesim_item_weights") == [new[:1]]


@pytest.mark.both_stores
def test_a_killed_training_leaves_the_old_model_and_nothing_stuck(db, place, small_turns):
    db.import_ratings(clustered_ratings(), train=True)
    before, add_rows, parts = db.recommend("u1"), storing.add_rows, count()

    def killed():
        def dying(*arguments):
            if next(parts) == 2:
                os.kill(os.getpid(), signal.SIGKILL)
            add_rows(*arguments)

        storing.add_rows = dying
        tastesim.connect(place).train()

    Child(killed).wait()
    assert db.recommend("u1") == before
    assert len(db.sql("SELECT DISTINCT generation FROM tastesim_item_weights")) == 2
    weights = db.train().weights
    assert db.sql("SELECT count(*) FROM tastesim_item_weights") == [(weights,)]
    assert db.recommend("u1") == before

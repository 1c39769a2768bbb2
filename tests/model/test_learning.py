"""`train` finds the rules that a log was made by, and no others."""

import random

import numpy as np
import pytest

import tastesim
from logs import at, fashions, load, names, shelves, walks
from samples import clustered_ratings
from tastesim.model import ease, features, holdout
from tastesim.model.content import Catalog, Entry, terms_of
from tastesim.model.interactions import arrange, shared_users
from tastesim.model.item_model import Settings, item_model
from tastesim.recommend.sql.recency_weights import UNDATED


@pytest.fixture
def db():
    """The solvers never touch the store, so one store is enough."""
    with tastesim.connect(":memory:", create=True) as database:
        yield database


def model_of(rows, catalog=None, *, predictor=False, **settings):
    """Every stored number, by the names of its items."""
    with tastesim.connect(":memory:", create=True) as db:
        load(db, rows, catalog)
        for key, value in settings.items():
            db.config(key, value)
        db.train(predictor=predictor)
        name = dict(db.sql("SELECT id, name FROM items"))
        edges = {(name[s], name[t], *rest) for s, t, *rest in db.sql("SELECT * FROM item_weights")}
        tables = ("item_priors", "predictor_items", "predictor_factors")
        return edges | {
            (name[i], *rest) for t in tables for i, *rest in db.sql(f"SELECT * FROM {t}")
        }


def columns(rows):
    users, items = (
        {n: k for k, n in enumerate(sorted({row[side] for row in rows}))} for side in (0, 1)
    )
    return {
        "user_id": np.array([users[row[0]] for row in rows]),
        "item_id": np.array([items[row[1]] for row in rows]),
        "interest": np.array([row[2] / 5 for row in rows]),
        "time": np.array([(row[3] - at(0)).total_seconds() for row in rows]),
    }


def arranged(rows):
    pairs = columns(rows)
    return arrange(pairs, np.unique(pairs["item_id"]))[0]


def test_what_follows_an_item_leads_and_a_new_event_moves_the_list_at_once(db):
    load(db, walks())
    message = db.train().message
    assert "what follows what (+" in message
    assert "latest items (+" in message
    for item in (10, 30, 50):
        db.event("visitor", f"i{item}", "purchase", at=at(200 + item))
        assert db.recommend("visitor")[0].item_name == f"i{item + 1}"


def test_events_teach_the_same_order(db):
    db.event_many([(user, item, "purchase", 1, time) for user, item, _, time in walks()])
    report = db.train(predictor=True)
    assert (report.ratings, report.predictor) == (900, False)
    assert "900 pairs with events" in report.message
    assert db.recommend(recent=["i20"])[0].item_name == "i21"


def test_shuffled_times_give_the_model_of_undated_rows(db):
    rows = walks(users=250)
    times = [row[3] for row in rows]
    random.Random(0).shuffle(times)
    shuffled = [(*row[:3], time) for row, time in zip(rows, times, strict=True)]
    assert model_of(shuffled) == model_of([row[:3] for row in rows])
    load(db, shuffled)
    assert "The times show no order and no trend" in db.train().message


def test_fashions_count_where_the_order_within_a_history_does_not(db):
    """Each user has one basket, so nothing follows anything."""
    chance = random.Random(0)
    days = {f"u{user}": chance.uniform(0, 100) for user in range(400)}
    baskets = {
        user: chance.sample(range(int(day / 3), int(day / 3) + 8), 4) for user, day in days.items()
    }
    load(
        db, [(u, f"i{item}", 5, at(24 * days[u])) for u, items in baskets.items() for item in items]
    )
    db.train()
    assert db.sql("SELECT count(*) FROM item_curve WHERE ordered") == [(0,)]
    assert db.sql("SELECT min(trend) < max(trend) / 100 FROM item_priors") == [(1,)]


def test_with_recency_off_or_one_shared_time_the_model_is_that_of_undated_rows():
    rows = walks(users=60)
    undated = model_of([row[:3] for row in rows])
    assert model_of(rows, recency="off") == undated != model_of(rows)
    assert model_of([(*row[:3], at(0)) for row in rows]) == undated


@pytest.mark.parametrize("stray", [[], [("u0", "i3", 5, at(24 * 365 * 70))]])
def test_what_sells_now_leads_even_with_a_wrongly_dated_row(db, stray):
    load(db, [row for row in fashions() if row[:2] != ("u0", "i3")] + stray)
    db.train()
    listed = db.recommend("nobody", ignore_unknown=True, n=3)
    assert all(int(row.item_name[1:]) >= 46 for row in listed)
    assert all(row.because.startswith("trending: ") for row in listed)


def test_stray_dates_do_not_stretch_the_span():
    rows = walks()
    strays = [("u0", "old", 5, at(-1e6)), ("u0", "future", 5, at(1e6))]
    assert arranged(rows + strays).span == pytest.approx(arranged(rows).span, abs=7200)


def test_content_places_an_item_that_one_stranger_rated(db):
    rows, catalog = shelves()
    rare = {"item": "rare", "title": "Odd Lantern", "tags": "lantern"}
    load(db, [*rows, ("stranger", "rare", 5)], [*catalog, rare])
    db.train()
    assert all(name.startswith("lantern") for name in names(db.recommend("stranger", n=5)))


@pytest.mark.parametrize("data", ["ratings", "walks", "catalogue"])
def test_the_order_of_a_file_changes_no_number(data, monkeypatch):
    # Small limits bring every cut and sample into play.
    monkeypatch.setattr(ease, "head_size", lambda ratings: 11)
    monkeypatch.setattr(ease, "TAIL_PAIRS", 10)
    monkeypatch.setattr(holdout, "MOST_CASES", 40)
    monkeypatch.setattr(features, "NOMINEES", 3)
    monkeypatch.setattr(features, "EMBEDDED_TARGETS", 20)
    rows, catalog = {
        "ratings": (clustered_ratings(), None),
        "walks": ([(*row[:3], row[3].replace(hour=0, minute=0)) for row in walks()], None),
        "catalogue": shelves(users=16),
    }[data]
    before = model_of(rows, catalog, predictor=True)
    for each in (rows, catalog or []):
        random.Random(1).shuffle(each)
    assert model_of(rows, catalog, predictor=True) == before


def test_a_held_out_row_is_in_no_count():
    for rows in (arranged(walks()), arranged(fashions())):
        held = holdout.hold_out(rows)
        assert 0 < len(rows) - len(held.training) < 0.51 * len(rows)
        known = set(zip(held.training.item, held.training.time, strict=True))
        last = np.maximum.reduceat(
            held.histories.time, np.flatnonzero(np.diff(held.histories.user, prepend=-1))
        )
        assert (held.wanted.time > last[held.wanted.user]).all()
        assert known.isdisjoint(zip(held.wanted.item, held.wanted.time, strict=True))
    assert held.training.time.max() < held.wanted.time.min()
    assert (last > held.training.time.max()).any()  # some cases are in the middle of a visit


def test_a_repeat_after_the_cut_stays_in_the_history_at_its_first_time():
    pairs = columns(
        [("a", "x", 5, at(9)), ("a", "y", 5, at(2)), ("a", "z", 5, at(8))] * 1 + walks(5)
    )
    pairs["first_time"] = np.where(np.arange(33) == 0, 3600, pairs["time"])
    rows, _ = arrange(pairs, np.unique(pairs["item_id"]))
    then = rows.before(5 * 3600)
    assert then.time[then.item >= rows.items - 3].tolist() == [3600, 7200]


def test_the_gradient_is_that_of_the_loss(monkeypatch):
    from tastesim.model.fitting import Shortlist

    seen, fit = [], Shortlist.fit
    monkeypatch.setattr(Shortlist, "fit", lambda *given: seen.append(given) or fit(*given))
    pairs = columns(fashions())
    catalog = Catalog.of(range(60), [Entry(f"t{n % 7}") for n in range(60)], [])
    item_model(pairs, catalog, Settings(None, None), lambda *step: None)
    shortlist, blend, _ = seen[0]
    flat, (_, gradient) = blend.to_vector(), shortlist.loss(blend)
    for step, slope in zip(np.eye(len(flat)) * 0.01, gradient.to_vector(), strict=True):
        up, down = (shortlist.loss(blend.from_vector(flat + side * step))[0] for side in (1, -1))
        assert (up - down) / 0.02 == pytest.approx(slope, rel=0.03, abs=0.1)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.filterwarnings("error")
def test_any_small_data_gives_a_finite_model(seed):
    chance = np.random.default_rng(seed)
    users, items = chance.integers(1, 9, 2)
    user, item = np.divmod(np.unique(chance.integers(0, users * items, 1 + seed)), items)
    pairs = {
        "user_id": user,
        "item_id": item + 1,
        "interest": chance.choice([[0.0], [1.0], [0, 0.5, 1]][seed % 3], len(user)),
        "time": chance.choice([UNDATED, 0, 1, 1e7, 2e7], len(user)),
    }
    terms = [sorted({*chance.choice(["a", "b", "c"], seed % 4)}) for _ in range(items + 2)]
    catalog = Catalog.of(range(1, items + 3), [Entry(tags=each) for each in terms], [])
    model = item_model(pairs, catalog, Settings(None, None), lambda *step: None)
    for table, found in model.tables.items():
        assert all(np.isfinite(v).all() for name, v in found.items() if name != "term")
        keys = list(zip(*(found[key.name] for key in table.primary_key), strict=True))
        assert len(keys) == len(set(keys))


def test_sparse_undated_data_is_fitted_only_with_enough_users(monkeypatch):
    rows = clustered_ratings(users=80, items=90)
    alone = model_of(rows)
    assert {row[3] for row in alone if len(row) == 7 and isinstance(row[1], float)} == {
        1
    }  # no factor was fitted
    monkeypatch.setattr("tastesim.model.item_model.FITTED_FROM", 80)
    assert model_of(rows) != alone
    monkeypatch.setattr("tastesim.model.item_model.DENSE_FROM", 5)
    assert model_of(rows) == alone


@pytest.mark.parametrize("pairs", [5, 3600])
def test_shared_users_are_counted_exactly_for_light_and_heavy_users(pairs):
    rows = arranged(
        walks(users=140) + [(f"b{u}", f"i{n}", 5, at(n)) for u in range(70) for n in range(u % 50)]
    )
    had = np.zeros((rows.user.max() + 1, 60), int)
    had[rows.user, rows.item] = 1
    source, target = np.divmod(np.arange(pairs), 60)
    assert (shared_users(rows, source, target) == (had.T @ had)[source, target]).all()


def test_terms_come_from_title_words_tags_and_attributes():
    terms = sorted(
        terms_of(Entry("Red TEAPOT, red", ["Gift"], [("brand", "Le Pot"), ("price", "2.95")]))
    )
    assert terms[:2] + terms[-2:] == ["#gift", "brand=le pot", "red", "teapot"]
    near, far = (terms_of(Entry(None, [], [("price", price)])) for price in ("3.1", "80"))
    assert set(near) & set(terms)
    assert not set(far) & set(terms)
    assert "<glazed" in terms_of(Entry(None, [], [("about", "A glazed pot for six")]))

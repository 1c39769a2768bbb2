"""The score of the `items` method, against its definition in plain Python."""

import random
from collections import Counter

import numpy as np
import pytest

from logs import KINDS, at, load, names, shelves, walks
from tastesim.model.features import strengths
from tastesim.model.interactions import Interactions

EVERYTHING = 1000


def channels(history, power, most=200):
    """{item: its four strengths}, from {item: (interest, time)}."""
    count, newest = len(history), sorted((time for _, time in history.values()), reverse=True)
    whole_fade = sum((b + 2) ** 0.7 - (b + 1) ** 0.7 for b in range(count))
    found = {}
    for item, (interest, time) in history.items():
        x, places = interest**power, [b for b in range(count) if newest[b] == time]
        fades = [
            (
                x * count / (count + 20),
                x**0.5 * 0.85 * 0.15**b,
                x**0.5 * 0.3 * 0.7**b,
                x * ((b + 2) ** 0.7 - (b + 1) ** 0.7) / whole_fade,
            )
            for b in places
        ]
        if places[0] < most:
            found[item] = np.mean(fades, axis=0)
    return found


def expected_scores(db, history):
    name = dict(db.sql("SELECT id, name FROM items"))
    [(power,)] = db.sql("SELECT power FROM item_curve")
    sources, totals, carried = channels(history, power), Counter(), set()
    edges = "source_id, target_id, weight, latest_weight, recent_weight, lasting_weight"
    for source, target, *weights in db.sql(f"SELECT {edges} FROM item_weights"):
        if name[source] in sources:
            term = sources[name[source]] @ weights
            totals[target] += term
            if history[name[source]][0] >= 0.5 and term > -5e-10:
                carried.add(target)
    priors = db.sql("SELECT item_id, prior + trend, factor, unaided FROM item_priors")
    return {
        name[item]: factor * (totals[item] + bonus)
        for item, bonus, factor, unaided in priors
        if (item in carried and totals[item] > 1e-12) or (unaided and totals[item] + bonus > 1e-12)
    }


def scores(rows):
    return {row.item_name: row.score for row in rows if row.method == "items"}


def without(found, items):
    return pytest.approx({k: v for k, v in found.items() if k not in items}, rel=1e-9, abs=1e-12)


@pytest.fixture
def ring(db):
    load(db, [*walks(items=130), ("critic", "i0", 1, at(0))])
    db.train()
    return db


def add_history(db, user, seed):
    """Ratings and purchases, some at one time and some undated."""
    chance, history = random.Random(seed), {}
    for item in chance.sample(range(130), chance.randint(1, 9)):
        hour = chance.choice([None, 1, 1, 2, 3, 50])
        time = "NULL" if hour is None else f"'{at(hour)}'"
        if rating := chance.choice([None, 2, 3, 5, 5]):
            row = f"named_ratings VALUES ('{user}', 'i{item}', {rating}, {time})"
        else:
            row = f"named_events VALUES ('{user}', 'i{item}', 'purchase', 1, {time}, NULL)"
        db.sql(f"INSERT INTO {row}", write=True)
    stored = (
        "SELECT item_id, (rating - 1) / 4, rated_at FROM ratings WHERE user_id = {0} UNION ALL "
        "SELECT item_id, interest, latest_at FROM event_interests WHERE user_id = {0}"
    ).format(f"(SELECT id FROM users WHERE name = '{user}')")
    name = dict(db.sql("SELECT id, name FROM items"))
    for item, interest, time in db.sql(stored):
        history[name[item]] = interest, str(time or "")
    return history


@pytest.mark.both_stores
def test_a_list_the_view_and_a_batch_give_the_defined_scores(ring):
    histories = {f"p{seed}": add_history(ring, f"p{seed}", seed) for seed in range(6)}
    batch = list(ring.recommend_all(users=list(histories), n=EVERYTHING))
    for user, history in histories.items():
        expected = without(expected_scores(ring, history), history)
        assert scores(ring.recommend(user, n=EVERYTHING)) == expected
        assert scores(row for row in batch if row.user_name == user) == expected
        view = (
            f"SELECT item_name, score FROM scores WHERE user_name = '{user}' AND method = 'items'"
        )
        assert dict(ring.sql(view)) == expected


def test_given_items_have_no_order_and_recent_ones_do(ring):
    given = {"i3": (1, 0), "i40": (0.75, 0)}
    found = ring.recommend(given={"i3": 5, "i40": 4}, n=EVERYTHING)
    assert scores(found) == without(expected_scores(ring, given), given)
    recent = {"i3": (1, 0), "i40": (1, 1)}
    found = ring.recommend(recent=["i3", "i40"], n=EVERYTHING)
    assert scores(found) == without(expected_scores(ring, recent), recent)
    assert found[0].item_name == "i41"


@pytest.mark.parametrize("count", [1, 7, 260])
def test_training_sees_the_strengths_that_lists_do(count):
    chance = np.random.default_rng(count)
    interest, time = chance.random(count), np.sort(chance.integers(0, count, count)).astype(float)
    rows = Interactions(np.zeros(count, int), np.arange(count), interest, time, time, count)
    expected = channels(dict(enumerate(zip(interest, time, strict=True))), 2.5)
    for item, found in enumerate(strengths(rows, 2.5, ordered=True)):
        assert found == pytest.approx(expected.get(item, np.zeros(4)), abs=1e-6)


def test_only_the_newest_of_a_long_history_are_sources(db):
    long = [("bot", f"i{n}", 5, at(n)) for n in range(450)]
    load(db, [*walks(items=460), *long, ("critic", "i0", 1, at(0))])
    db.train()
    history = {item: (1, time) for _, item, _, time in long}
    assert scores(db.recommend("bot", n=EVERYTHING)) == without(
        expected_scores(db, history), history
    )


def test_contributions_add_up_and_the_reason_names_a_large_one(ring):
    kinds = set()
    for user in ("u1", "u2"):
        for row in ring.recommend(user, n=60)[::4]:
            parts = ring.explain(user, row.item_name)
            assert sum(part.contribution for part in parts) == pytest.approx(row.score)
            kinds |= {part.kind for part in parts}
            if row.because.startswith("you "):
                [named] = [part for part in parts if part.because == row.because]
                assert named is parts[0] or named.contribution >= 0.1 * row.score
            elif not row.because.startswith("goes with several"):
                crowd = sum(part.contribution for part in parts if part.kind != "item")
                assert crowd > 0.5 * row.score
    assert kinds == {"item", "popularity", "trend"}


@pytest.mark.both_stores
def test_the_reason_follows_whatever_carries_the_score(ring):
    def because(prior, trend):
        is_it = "item_id = (SELECT id FROM items WHERE name = 'i4')"
        ring.sql(
            f"UPDATE tastesim_item_priors SET prior = {prior}, trend = {trend}, last_liked = 2e9 "
            f"WHERE {is_it}",
            write=True,
        )
        ring.sql("UPDATE tastesim_models SET version = version / 2", write=True)
        return ring.recommend(given={"i3": 5}, only="i4")[0].because

    assert because(0, 0) == "you rated i3 5"
    assert because(50, 1).endswith("people rated it 5 on average")
    assert because(1, 50) == "trending: " + because(50, 1)


@pytest.fixture
def shop(db):
    load(db, *shelves())
    db.train()
    return db


@pytest.mark.both_stores
def test_trained_similar_reads_the_model_with_the_counts_of_its_training(shop):
    before = shop.similar("teapot0", n=9)
    assert set(names(before)) == {f"teapot{n}" for n in range(1, 10)}
    live = {row.item_name: row.shared for row in shop.similar("teapot0", metric="jaccard")}
    assert {row.item_name: row.shared for row in before if row.shared} == live
    view = "SELECT other_name, value FROM similar_items WHERE item_name = 'teapot0' ORDER BY rank"
    assert list(shop.sql(view))[:9] == [(row.item_name, pytest.approx(row.value)) for row in before]
    shop.rate_many([("late", "teapot0", 5), ("late", before[0].item_name, 5)])
    assert shop.similar("teapot0", n=9) == before
    most = max(live.values())
    assert {row.shared for row in shop.similar("teapot0", min_shared=most)} == {most}


def test_an_item_that_the_model_lacks_gets_the_live_formula(shop):
    shop.rate_many([("u0", "novelty", 5), ("u4", "novelty", 5)])
    found = names(shop.similar("novelty"))
    assert found == names(shop.similar("novelty", metric="affinity")) != []
    view = "SELECT other_name FROM similar_items WHERE item_name = 'novelty' ORDER BY rank"
    assert [name for (name,) in shop.sql(view)] == found


@pytest.mark.both_stores
def test_under_filters_similar_goes_on_by_content_and_then_popularity(shop):
    own = "(SELECT id FROM items WHERE name = 'teapot0')"
    kept = "(SELECT id FROM items WHERE name = 'teapot1')"
    shop.sql(
        f"DELETE FROM tastesim_item_weights WHERE source_id = {own} AND target_id <> {kept}",
        write=True,
    )
    assert names(shop.similar("teapot0")) == ["teapot1"]
    found = shop.similar("teapot0", any_tag=KINDS[:2], n=30)
    assert names(found)[0] == "teapot1"
    assert all(name.startswith("teapot") for name in names(found)[:9])
    raters = Counter(item for _, item, rating in shelves()[0] for _ in range(rating - 1))
    assert [raters[name] for name in names(found)[9:]] == sorted(
        (raters[f"lantern{n}"] for n in range(10)), reverse=True
    )
    assert [row.value is None for row in found] == [False] + 18 * [True]
    assert "From rank 2, the list goes on by content" in found.note


def test_trained_similar_leaves_out_what_the_same_people_disliked(bands):
    bands.train()
    assert "PAS Band" not in names(bands.similar("SM*SH", n=100))

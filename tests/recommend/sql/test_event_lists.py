"""Lists that read events."""

import random

import pytest

import oracle
import tastesim
from event_oracle import interests_of
from samples import clustered_ratings

KINDS = ["view", "view", "cart", "purchase", "purchase", "refund", "remove_from_cart", "dislike"]


def scores(rows, field="score"):
    return [(row.item_name, pytest.approx(getattr(row, field), abs=1e-8)) for row in rows]


def change(db, chance):
    user, item = f"u{chance.randrange(7)}", f"i{chance.randrange(9)}"
    pair = f"user_name = '{user}' AND item_name = '{item}'"
    rating, kind = chance.choice([1, 3, 5]), chance.choice(KINDS)
    statement = chance.choice(
        [
            f"INSERT INTO named_ratings VALUES ('{user}', '{item}', {rating}, NULL)",
            f"DELETE FROM named_ratings WHERE {pair}",
            f"DELETE FROM named_events WHERE {pair} AND kind = '{kind}'",
            *[f"INSERT INTO named_events VALUES ('{user}', '{item}', '{kind}', 2, NULL, 5)"] * 3,
        ]
    )
    db.sql(statement, write=True)


@pytest.mark.both_stores(first=1)
@pytest.mark.parametrize("seed", range(2))
def test_lists_equal_the_oracle_under_inserts_and_deletes(db, seed, monkeypatch):
    chance = random.Random(seed)
    db.rate_many([("low", "anchor", 1), ("high", "anchor", 5)])
    db.config("method", "users")
    for _ in range(4):
        for _ in range(30):
            change(db, chance)
        users, items = (
            [n for (n,) in db.sql(f"SELECT name FROM {t} ORDER BY id")] for t in ("users", "items")
        )
        ratings = db.sql("SELECT user_name, item_name, rating FROM named_ratings")
        log, rated = (
            db.sql("SELECT user_name, item_name, kind, amount, occurred_at FROM named_events"),
            {row[:2] for row in ratings},
        )
        acted = interests_of(db.sql("SELECT * FROM event_kinds"), log, rated)
        pairs = oracle.interests(oracle.nested(ratings), [(*k, *v[:2]) for k, v in acted.items()])
        everyone, returned = [], {row[:2] for row in log if row[2] == "refund"}
        for user in users:
            for method, found in (("popular", {}), ("users", oracle.by_users(pairs, user, users))):
                expected = oracle.listed(pairs, user, items, method, found)
                expected = [row for row in expected if (user, row[0]) not in returned]
                rows = db.recommend(user, method=method, n=99)
                assert scores(rows) == [row[:2] for row in expected], (method, user)
                assert [row.method for row in rows] == [row[2] for row in expected]
            everyone += rows
        for item in items:
            assert scores(db.similar(item, n=99), "value") == oracle.similar(pairs, item, items)
    monkeypatch.setattr("tastesim.recommend.service.DUCKDB_FROM", 1)
    view = db.sql("SELECT user_name, item_name, because FROM recommendations")
    for found in (view, [(r.user_name, r.item_name, r.because) for r in db.recommend_all(n=99)]):
        assert sorted(found) == sorted((r.user_name, r.item_name, r.because) for r in everyone)


def test_with_events_alone_questions_work_as_on_likes(db):
    pairs = [row[:2] for row in clustered_ratings()]
    db.event_many((*pair, "purchase") for pair in pairs)
    with tastesim.connect("likes.db", create=True) as likes:
        likes.import_ratings(pairs, likes=True)
        for ask in (
            lambda d: d.recommend("u0"),
            lambda d: d.recommend("u0", k=3),
            lambda d: d.similar("i0"),
            lambda d: d.similar("i0", metric="jaccard"),
            lambda d: d.top(),
            lambda d: d.ask("u0"),
            lambda d: d.recommend("u0", "u3"),
        ):
            assert [row.item_name for row in ask(db)] == [row.item_name for row in ask(likes)] != []
        assert db.neighbors("u0") == likes.neighbors("u0")
        assert db.search(items=True) == likes.search(items=True)
    assert db.distance("u0", "u3") is None
    assert db.compare("u0", "u3") == db.sql("SELECT * FROM manhattan_distances") == []


def test_two_views_give_a_personal_list_in_the_words_of_events(db):
    db.event_many((*row[:2], "purchase") for row in clustered_ratings() if row[2] > 3)
    db.event_many([("new", "i1", "view"), ("new", "i4", "view")])
    for method in ("users", "items"):
        rows = db.recommend("new", n=4, exclude=["i1", "i4"])
        assert {(row.method, int(row.item_name[1:]) % 3) for row in rows} == {(method, 1)}
        assert "i1" in [row.item_name for row in db.recommend("new", n=99)]  # it is not consumed
        db.train()
    terms = [term for term in db.explain("new", rows[0].item_name) if term.kind == "item"]
    assert {term.event for term in terms} == {"view"}
    assert {term.because for term in terms} <= {"you viewed i1", "you viewed i4"}
    db.event("new", "i1", "purchase")
    assert "you bought i1" in {row.because for row in db.recommend("new")}
    assert "i1" not in [row.item_name for row in db.recommend("new", n=99)]


@pytest.mark.both_stores
def test_auto_picks_nearest_only_for_a_user_with_ratings(bands):
    bands.event("Viewer", "Phoenix", "view")
    wanted = {"Hailey": "nearest", "Viewer": "users"}
    assert {user: bands.recommend(user)[0].method for user in wanted} == wanted
    everyone = bands.recommend_all(n=1)
    for found in (
        {row.user_name: row.method for row in everyone},
        dict(bands.sql("SELECT user_name, method FROM recommendations WHERE rank = 1")),
    ):
        assert found.items() >= wanted.items()
    bands.event_many(("Viewer", f"item {n}", "view") for n in range(30))
    assert bands.recommend("Hailey")[0].method == "users"


@pytest.mark.both_stores
@pytest.mark.parametrize("duckdb_from", [1, 10**6], ids=["duckdb", "store"])
def test_again_ranks_what_was_consumed_by_how_often_and_how_lately(db, duckdb_from, monkeypatch):
    monkeypatch.setattr("tastesim.recommend.service.DUCKDB_FROM", duckdb_from)
    now, half_life_ago = "2024-12-27", "2024-06-30"
    for item, kind, at in (
        *[("tea", "purchase", half_life_ago)] * 3,
        ("mug", "purchase", half_life_ago),
        ("spoon", "view", now),
        ("pot", "purchase", half_life_ago),
        ("pot", "refund", now),
        ("sock", "dislike", now),
    ):
        db.event("Ann", item, kind, at=at)
    db.event("Bob", "mug", "purchase", at=now)
    db.import_ratings([("Ann", "book", 5, half_life_ago), ("Ann", "dud", 1, now)])
    rows = db.recommend("Ann", again=True)
    once, thrice = 0.5 + 0.5 / 1.4, 0.5 + 0.5 * 2 / 2.4
    assert scores(rows) == [
        ("tea", thrice * 1.5),
        ("mug", once * 0.5 * (1 + once) ** 0.35),
        ("book", 0.5),
    ]
    assert [row.because for row in rows] == [
        "you bought it 3 times",
        "you bought it",
        "you rated it 5",
    ]
    assert db.explain("Ann", "tea", again=True)[0].contribution == pytest.approx(rows[0].score)
    everyone = [row for row in db.recommend_all(again=True) if row.user_name == "Ann"]
    assert scores(everyone) == [(row.item_name, row.score) for row in rows]
    with pytest.raises(tastesim.OptionError, match="group"):
        db.recommend("Ann", "Bob", again=True)


@pytest.mark.parametrize("method", ["nearest", "users", "items", "popular"])
def test_a_candidate_that_the_user_has_had_says_so(bands, method, monkeypatch):
    monkeypatch.setattr("tastesim.recommend.service.DUCKDB_FROM", 1)
    bands.event_many([("Hailey", "Phoenix", "purchase"), ("Hailey", "Blues Traveler", "view")])
    bands.train()
    asked = {"method": method, "only": ["Phoenix", "Broken Bells", "Blues Traveler"]}
    for rows in (
        bands.recommend("Hailey", **asked),
        bands.recommend("Hailey", recent=["Slightly Stoopid"], **asked),
        bands.recommend_all(users=["Hailey"], **asked),
    ):
        reasons = {row.item_name: row.because for row in rows}
        assert reasons.pop("Blues Traveler") != "you viewed it"
        assert reasons == {"Phoenix": "you bought it", "Broken Bells": "you rated it 4"}
    rows = bands.recommend(given={"Phoenix": 2}, method=method, only=["Phoenix"])
    assert [row.because for row in rows] == ["you rated it 2"]

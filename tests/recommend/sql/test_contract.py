"""What every method promises."""

import pytest

import tastesim
from samples import add_tags, clustered_ratings

RATINGS = clustered_ratings()
USERS = ["u0", "u1", "u17", "loner"]
METHODS = {
    "nearest": {"method": "nearest"},
    "nearest-5": {"method": "nearest", "k": 5, "metric": "cosine-all"},
    "users": {"method": "users"},
    "items": {"method": "items"},
    "popular": {"method": "popular"},
}
pytestmark = pytest.mark.parametrize("how", METHODS.values(), ids=METHODS)


def fill_films(db, kind):
    rows = [*RATINGS, ("loner", "unshared", 5)]
    if kind == "likes":
        db.import_ratings([row[:2] for row in rows], likes=True)
    else:
        db.import_ratings(rows)
    add_tags(db)
    db.train()


@pytest.fixture(params=["ratings", "likes"])
def films(request, filled):
    return filled(fill_films, request.param)


def names(rows):
    return [row.item_name for row in rows]


def flat(rows):
    return [
        (r.user_name, r.rank, r.item_name, round(r.score, 9), r.method, r.because) for r in rows
    ]


@pytest.mark.both_stores(first=1)
def test_lists_hold_only_new_items_and_pages_join_up(films, how):
    hidden = films.recommend("u0", **how)[0].item_name
    films.hide("u0", hidden)
    assert hidden not in names(films.recommend("u0", n=1000, **how))
    for user in USERS:
        whole = films.recommend(user, n=10**30, **how)
        assert not {*names(whole)} & {*names(films.ratings(user, n=1000))}
        assert len({*names(whole)}) == len(whole)
        assert [row.rank for row in whole] == list(range(1, len(whole) + 1))
        assert all(row.because for row in whole)
        pages = [films.recommend(user, n=7, offset=start, **how) for start in range(0, 49, 7)]
        assert [row for page in pages for row in page] == whole
        assert pages[-1].reason == ("filtered-out" if whole else "no-overlap")
    films.unhide("u0", hidden)
    assert films.recommend("u0", **how)[0].item_name == hidden


def test_filters_apply_before_the_limit(films, how):
    ids = dict(films.sql("SELECT name, id FROM items"))
    for user in USERS[:3]:
        whole = names(films.recommend(user, n=1000, **how))
        even = [name for name in whole if ids[name] % 2 == 0]
        assert names(films.recommend(user, tag="EVEN", n=3, **how)) == even[:3]
        both = [name for name in even if ids[name] % 3 == 0]
        assert names(films.recommend(user, tag=["even", "third"], n=2, **how)) == both[:2]
        assert names(films.recommend(user, exclude=whole[:2], n=3, **how)) == whole[2:5]
        assert films.recommend(user, tag=["even", "odd"], **how).reason == "filtered-out"


@pytest.mark.both_stores
def test_ties_go_to_the_item_added_first(films, how):
    ids = dict(films.sql("SELECT name, id FROM items"))
    for user in USERS:
        keys = [
            (row.method != how["method"], -round(row.score, 9), ids[row.item_name])
            for row in films.recommend(user, n=1000, **how)
        ]
        assert keys == sorted(keys)


def test_contributions_add_up_to_the_score(films, how):
    for user in USERS:
        for row in films.recommend(user, n=1000, **how)[::4]:
            terms = films.explain(user, row.item_name, **how)
            assert sum(term.contribution for term in terms) == pytest.approx(row.score, abs=1e-9)
            assert {term.method for term in terms} == {row.method}
            if row.because.startswith(("u", "you")):  # it names a user or an item
                liked = [t for t in terms if t.rating and (t.rating >= 3 or films.scale().likes)]
                assert row.because == (terms if row.method == "nearest" else liked)[0].because
            elif row.method == "users":  # it counts the neighbours who like the item
                fans = [t for t in terms if t.rating >= 3 or films.scale().likes]
                assert int(row.because.split()[0]) == sum(int(t.source.split()[0]) for t in fans)
            else:
                assert row.method in ("items", "popular")


@pytest.mark.both_stores(first=6)
def test_a_visitor_gets_the_list_of_a_user_with_those_ratings(films, how):
    given = {row.item_name: row.rating for row in films.ratings("u1", n=1000)}
    before = films.stats()
    as_visitor = films.recommend(given=given, n=1000, **how)
    assert films.stats() == before
    if how["method"] in ("items", "popular"):
        stored = films.recommend("u1", n=1000, **how)
        assert flat(as_visitor) == [(None, *row[1:]) for row in flat(stored)]
    else:  # the stored user would be the visitor's closest neighbour, so they go first
        films.forget("u1")
        as_visitor = films.recommend(given=given, n=1000, **how)
        films.rate_many(("u1", item, rating) for item, rating in given.items())
        stored = films.recommend("u1", n=1000, **how)
        assert as_visitor
        assert flat(as_visitor) == [(None, *row[1:]) for row in flat(stored)]


@pytest.mark.both_stores(first=2)
@pytest.mark.parametrize("duckdb_from", [1, 10**6], ids=["duckdb", "store"])
def test_everyones_lists_equal_each_ones(films, how, duckdb_from, monkeypatch):
    monkeypatch.setattr("tastesim.recommend.service.DUCKDB_FROM", duckdb_from)
    monkeypatch.setattr("tastesim.recommend.engines.batch.ROWS_PER_BLOCK", 6_000)
    films.hide("u2", films.recommend("u2", **how)[0].item_name)
    films.sql("INSERT INTO users (name) VALUES ('newcomer')", write=True)
    everyone = [name for (name,) in films.sql("SELECT name FROM users ORDER BY id")]
    for options in ({"n": 25}, {"n": 3, "offset": 1, "tag": "odd", "exclude": ["i0"]}):
        each = [row for user in everyone for row in films.recommend(user, **how, **options)]
        assert flat(films.recommend_all(**how, **options)) == flat(each)


def test_a_group_starts_with_what_is_new_and_holds_nothing_disliked(films, how):
    group = ["u0", "u3", "u6"]
    rated = [row for user in group for row in films.ratings(user, n=1000)]
    hidden = films.recommend(*group, **how)[0].item_name
    films.hide("u3", hidden)
    rows = films.recommend(*group, n=1000, **how)
    assert [row.seen_by for row in rows] == [names(rated).count(name) for name in names(rows)]
    assert [row.seen_by for row in rows] == sorted(row.seen_by for row in rows)
    assert rows[-1].seen_by > 0
    disliked = {row.item_name for row in rated if row.rating < 3 and not films.scale().likes}
    assert not {*names(rows)} & {hidden, *disliked}
    assert {row.user_name for row in rows} == {None}
    assert films.recommend(*group, n=3, offset=2, **how) == rows[2:5]


def test_options_that_a_method_cannot_use_are_refused(bands, how):
    if how["method"] == "nearest":
        assert bands.recommend("Hailey", **how | {"k": 2})
        return
    for option in ({"k": 2}, {"metric": "pearson"}, {"min_shared": 2}):
        with pytest.raises(tastesim.OptionError, match="cannot use"):
            bands.recommend("Hailey", **how, **option)
